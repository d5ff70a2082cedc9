//! One file or folder that a walk yields.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;

use super::cache::{LazyFolder, Snapshot};
use crate::error::{Error, Result};
use crate::files::{Folder, Kind, OpenFile, Place, Stamp, Stat, root};

pub enum Status {
    Included,
    /// One of [`super::Skip::folders`].
    Heavy,
    Ignored,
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
