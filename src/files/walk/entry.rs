//! One file or folder that a walk yields.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;

use super::cache::{LazyFolder, Snapshot};
use crate::error::{At, Error, Result};
use crate::files::git::if_reachable;
use crate::files::{Folder, Kind, OpenFile, Place, Stamp, Stat, root};

#[derive(Clone)]
pub enum Status {
    Included,
    /// One of [`super::Skip::heavy_folders`].
    Heavy {
        /// Git would leave it out too.
        is_ignored: bool,
    },
    Ignored,
    /// A linked worktree.
    Worktree {
        /// It belongs to the repository that it lies in, so it repeats what is searched anyway.
        is_copy: bool,
    },
    Denied,
    /// A folder that could not be entered.
    Unreadable(Error),
}

pub struct Entry {
    pub(super) parent: Arc<LazyFolder>,
    pub(in crate::files) name: OsString,
    /// Relative to the root, with `/`.
    pub path: String,
    pub kind: Kind,
    /// 1 for a child of the starting folder.
    pub depth: usize,
    pub status: Status,
    /// It is what the [`super::Select`] is looking for, and not only on the way there.
    pub fits: bool,
    /// The [`super::Select`] would go into it, if it is a folder.
    pub is_wanted_inside: bool,
    /// What could not be read of git's files, and may have changed the status or what is found inside.
    pub problem: Option<Box<Error>>,
    /// The index rules this file out, provided that it still has this stamp.
    pub(super) ruled_out_if: Option<Stamp>,
}

impl Entry {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn require_included(&self) -> Result<()> {
        match &self.status {
            Status::Unreadable(error) => Err(error.clone()),
            Status::Denied => Err(root::denied(&self.path)),
            _ => Ok(()),
        }
    }

    /// The folder that it is in.
    pub(in crate::files) fn folder(&self) -> io::Result<&Folder> {
        self.parent.folder()
    }

    pub fn stat(&self) -> io::Result<Stat> {
        self.folder()?.stat(&self.name)
    }

    /// Whether this is a link that leads to a folder, wherever that is.
    pub fn is_linked_folder(&self) -> Result<bool> {
        if self.kind != Kind::Link {
            return Ok(false);
        }
        let link = self.parent.real.join(&self.name);
        let target = if_reachable(link.metadata()).at(&self.path)?;
        Ok(target.is_some_and(|target| target.is_dir()))
    }

    pub fn open(&self) -> io::Result<OpenFile> {
        self.folder()?.open_file(&self.name)
    }

    /// Whether the index shows that this file cannot match. Checking the stamp costs a system call, so it is left to
    /// the thread that would otherwise read the file.
    pub fn is_ruled_out(&self, snapshot: &Snapshot) -> bool {
        let Some(stamp) = self.ruled_out_if else {
            return false;
        };
        let is_unchanged = self
            .folder()
            .is_ok_and(|folder| stamp.matches_entry(folder, &self.name));
        if !is_unchanged {
            snapshot.note_change();
        }
        is_unchanged
    }

    pub(in crate::files) fn place(&self) -> Place {
        Place {
            real: self.parent.real.join(&self.name),
            shown: self.path.clone(),
            kind: Some(self.kind),
        }
    }
}
