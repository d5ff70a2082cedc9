//! The one way in which a file's content is replaced: write a temporary file, sync it, and rename it over the old.
//!
//! A rename would cut a file off from its other hard links or change its owner, and is impossible over a bind mount or
//! in a folder that cannot be written. There the space is reserved and the file is written in place.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write as _};

use super::temporary_name;
use crate::error::{At, Result};
use crate::files::folder::{Folder, Kind, Stat};
use crate::files::plan::{Before, Write, changed_since};
use crate::files::{Place, sys};

/// New content that is ready to take its place. Dropping it leaves no trace.
pub struct Replacement<'a> {
    pub write: &'a Write,
    way: Way,
}

enum Way {
    Create(Temporary),
    Rename(Temporary),
    InPlace(File),
}

impl<'a> Replacement<'a> {
    pub fn prepare(write: &'a Write) -> Result<Self> {
        Ok(Self { write, way: choose_way(write).at(&write.place.shown)? })
    }

    pub fn finish(self) -> Result<()> {
        let Write { place, bytes, before, .. } = self.write;
        let result = match self.way {
            Way::Create(mut temporary) => match temporary.become_new(place) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
                Err(_) if !matches!(before, Before::Anything) => {
                    return Err(changed_since(place, "this change was prepared"));
                }
                Err(_) => temporary.replace(place),
                Ok(()) => Ok(()),
            },
            Way::Rename(mut temporary) => match temporary.replace(place) {
                Err(error) if sys::is_busy(&error) => {
                    drop(temporary);
                    place
                        .parent()
                        .and_then(|parent| parent.open_to_change(place.name()))
                        .and_then(|file| overwrite(&file, bytes))
                }
                result => result,
            },
            Way::InPlace(file) => overwrite(&file, bytes),
        };
        result.at(&place.shown)
    }
}

pub fn put_back(place: &Place, bytes: &[u8]) -> Result<()> {
    let write =
        Write { place: place.clone(), bytes: bytes.to_vec(), before: Before::Anything, mode: None, edit_of: None };
    Replacement::prepare(&write)?.finish()
}

fn choose_way(Write { place, bytes, mode, edit_of, .. }: &Write) -> io::Result<Way> {
    let folder = place.parent()?;
    // Opening it for writing lets the system say whether we may; a rename would never ask.
    let old = match folder.open_to_change(place.name()) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let temporary = Temporary::holding(folder, bytes, mode.is_some())?;
            // A patch is moving this file here. Only root can give a file away, so others end up owning it.
            if let Some((origin, _)) = edit_of.as_ref().and_then(|origin| origin.open().ok()) {
                let _ = sys::copy_attributes(&origin, &temporary.file);
            }
            mode.map_or(Ok(()), |mode| sys::set_file_mode(&temporary.file, mode))?;
            return temporary.file.sync_all().map(|()| Way::Create(temporary));
        }
        // A running program cannot be written to, but it can be replaced.
        Err(error) if error.kind() == ErrorKind::ExecutableFileBusy => folder.open_file(place.name())?,
        opened => opened?,
    };
    let stat = Stat::of(&old)?;
    if stat.kind != Kind::File {
        return Err(io::Error::other("it is no longer a regular file"));
    }
    if stat.links == 1 {
        match Temporary::holding(folder, bytes, true) {
            Ok(temporary) if sys::copy_attributes(&old, &temporary.file).is_ok() => {
                mode.map_or(Ok(()), |mode| sys::set_file_mode(&temporary.file, mode))?;
                return temporary.file.sync_all().map(|()| Way::Rename(temporary));
            }
            Err(error) if !matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
                return Err(error);
            }
            _ => {}
        }
    }
    sys::reserve(&old, bytes.len() as u64)?;
    Ok(Way::InPlace(old))
}

/// Writes only from the first byte that differs, and puts the old bytes back if that fails.
fn overwrite(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    sys::reserve(file, bytes.len() as u64)?;
    let (mut old, old_size) = (Vec::new(), file.metadata()?.len());
    file.take(bytes.len() as u64).read_to_end(&mut old)?;
    let same = old.iter().zip(bytes).take_while(|(old, new)| old == new).count();
    let mut put = |bytes: &[u8], size: u64| {
        file.seek(SeekFrom::Start(same as u64))?;
        file.write_all(&bytes[same..])?;
        file.set_len(size)
    };
    put(bytes, bytes.len() as u64).inspect_err(|_| drop(put(&old, old_size)))?;
    file.sync_all()
}

struct Temporary {
    folder: Folder,
    file: File,
    /// Set while a name for the file exists that must not outlast it.
    name: Option<OsString>,
}

impl Temporary {
    fn holding(folder: Folder, bytes: &[u8], private: bool) -> io::Result<Self> {
        let mut temporary = match sys::create_unnamed(&folder.dir, private) {
            Some(file) => Self { folder, file, name: None },
            None => {
                let name = temporary_name();
                Self { file: sys::create_named(&folder.dir, &name, private)?, folder, name: Some(name) }
            }
        };
        temporary.file.write_all(bytes)?;
        Ok(temporary)
    }

    fn become_new(&mut self, place: &Place) -> io::Result<()> {
        match &self.name {
            None => sys::give_name(&self.file, &self.folder.dir, place.name())?,
            Some(name) => self.folder.rename_new(name, &self.folder, place.name())?,
        }
        self.name = None;
        Ok(())
    }

    fn replace(&mut self, place: &Place) -> io::Result<()> {
        let name = self.name.clone().unwrap_or_else(temporary_name);
        if self.name.is_none() {
            sys::give_name(&self.file, &self.folder.dir, &name)?;
            self.name = Some(name.clone());
        }
        self.folder.dir.rename(name, &self.folder.dir, place.name())?;
        self.name = None;
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            let _ = self.folder.remove(name, Kind::File);
        }
    }
}
