//! Keeps what was made from git's files for as long as those files stay the same.
//!
//! A loader reads through [`Sources`], which records each path that it looked at, whether or not a file was there. The
//! value is used again only after every one of those paths has been checked, at one system call each. So it is never
//! stale, and it needs no watch.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::{MAX_FILE_BYTES, Patterns, text_of};
use crate::error::{At, IfFound, Result};
use crate::files::{Folder, OpenFile, Stamp, Stat, sys};

/// A cache that grows past this many values starts again.
const MAX_VALUES: usize = 1024;

pub struct Cache<T>(Mutex<HashMap<PathBuf, Arc<Loaded<T>>>>);

struct Loaded<T> {
    value: T,
    seen: Vec<Seen>,
}

struct Seen {
    path: PathBuf,
    /// `None` if no file was there.
    stamp: Option<Stamp>,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Cache<T> {
    /// Messages name files relative to `root`. An error is not kept.
    pub fn get(
        &self,
        key: &Path,
        root: &Path,
        load: impl FnOnce(&mut Sources) -> Result<T>,
    ) -> Result<T> {
        let known = self.0.lock().get(key).cloned();
        if let Some(known) = known
            && known.seen.iter().all(Seen::is_current)
        {
            return Ok(known.value.clone());
        }
        let mut sources = Sources {
            root,
            seen: Vec::new(),
        };
        let value = load(&mut sources)?;
        let loaded = Loaded {
            value: value.clone(),
            seen: sources.seen,
        };
        let mut values = self.0.lock();
        if values.len() >= MAX_VALUES {
            values.clear();
        }
        values.insert(key.to_owned(), Arc::new(loaded));
        Ok(value)
    }

    pub fn clear(&self) {
        *self.0.lock() = HashMap::new();
    }
}

impl Seen {
    fn is_current(&self) -> bool {
        match self.stamp {
            Some(stamp) => stamp.matches_path(&self.path),
            None => is_file(&self.path).is_ok_and(|is_file| !is_file),
        }
    }
}

/// The files that one value is made from.
pub struct Sources<'a> {
    root: &'a Path,
    seen: Vec<Seen>,
}

impl Sources<'_> {
    /// The content of the regular file that `path` leads to, if there is one. It is copied, never mapped: a mapped file
    /// that someone truncates would kill the host.
    pub fn read(&mut self, path: &Path, max_bytes: usize) -> Result<Option<Vec<u8>>> {
        let shown = self.show(path);
        let opened = open(path).at(&shown);
        let stamp = match &opened {
            Ok(Some(file)) => Some(Stamp::of_file(file)),
            Ok(None) => None,
            // A loader that goes on after this must be run again next time.
            Err(_) => Some(Stamp::default()),
        };
        self.seen.push(Seen {
            path: path.to_owned(),
            stamp,
        });
        match opened? {
            Some(file) => {
                let size = Stat::of(&file).at(&shown)?.size;
                super::read_up_to(file, size, max_bytes, &shown).map(Some)
            }
            None => Ok(None),
        }
    }

    /// The first line of a small file, such as `HEAD`.
    pub fn read_line(&mut self, path: &Path) -> Result<Option<String>> {
        let Some(bytes) = self.read(path, MAX_FILE_BYTES)? else {
            return Ok(None);
        };
        let text = String::from_utf8_lossy(&bytes);
        Ok(Some(text.lines().next().unwrap_or_default().to_owned()))
    }

    pub fn read_patterns(&mut self, path: &Path) -> Result<Option<Arc<Patterns>>> {
        let Some(bytes) = self.read(path, MAX_FILE_BYTES)? else {
            return Ok(None);
        };
        Ok(text_of(&bytes, &self.show(path))?.map(Patterns::new))
    }

    /// Makes the value good for one use only.
    pub fn expire(&mut self) {
        self.seen.push(Seen {
            path: PathBuf::new(),
            stamp: Some(Stamp::default()),
        });
    }

    pub fn show(&self, path: &Path) -> String {
        super::show(self.root, path)
    }
}

fn open(path: &Path) -> io::Result<Option<OpenFile>> {
    // Merely opening a device can set it going, and `/dev/null` is the usual way to say that there is no file.
    if !is_file(path)? {
        return Ok(None);
    }
    let Some(real) = dunce::canonicalize(path).if_found()? else {
        return Ok(None);
    };
    let (Some(parent), Some(name)) = (real.parent(), real.file_name()) else {
        return Ok(None);
    };
    Folder::open(parent)
        .and_then(|folder| folder.open_file(name))
        .if_found()
}

fn is_file(path: &Path) -> io::Result<bool> {
    let metadata = if_reachable(path.metadata())?;
    Ok(metadata.is_some_and(|metadata| metadata.is_file()))
}

/// To git, nothing is at a path that this user cannot follow, such as one in another user's home.
pub fn if_reachable<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    let is_dead_end = |error: &io::Error| {
        matches!(
            error.kind(),
            ErrorKind::PermissionDenied | ErrorKind::InvalidFilename | ErrorKind::InvalidInput
        ) || sys::is_link_loop(error)
    };
    match result {
        Err(error) if is_dead_end(&error) => Ok(None),
        result => result.if_found(),
    }
}
