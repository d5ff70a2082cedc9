//! An [`OpenFile`] is safe to close. Every file of the user's is opened through this.
//!
//! On Unix, closing any descriptor for a file drops all the `fcntl` locks that the process holds on it, whoever took
//! them. If the host has a SQLite transaction open on `app.db`, merely reading that file would let a second writer in.
//! So a descriptor that it is not safe to close is handed to [`deferred`], which closes it later.

#[cfg(unix)]
mod deferred;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::mem::ManuallyDrop;
use std::ops::Deref;

use xxhash_rust::xxh3::xxh3_64;

use super::Stat;

pub(super) const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// Which opens a deferred descriptor might serve again. Comparing this costs no system call.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    name_hash: u64,
    access: Access,
}

pub struct OpenFile {
    file: ManuallyDrop<File>,
    #[cfg_attr(windows, expect(dead_code))]
    key: Key,
    /// Known once the start of the file has been read, which saves reading it again on closing.
    is_database: Option<bool>,
}

impl OpenFile {
    /// `stat` looks at the entry that `open` would open.
    pub(super) fn open(
        name: &OsStr,
        access: Access,
        stat: impl FnOnce() -> io::Result<Stat>,
        open: impl FnOnce() -> io::Result<File>,
    ) -> io::Result<Self> {
        let key = Key {
            name_hash: xxh3_64(name.as_encoded_bytes()),
            access,
        };
        let wrap = |file| Self {
            file: ManuallyDrop::new(file),
            key,
            is_database: None,
        };
        if let Some(file) = deferred::take(key, stat)? {
            let mut file = wrap(file);
            file.file.rewind()?;
            return Ok(file);
        }
        open().map(wrap)
    }
}

impl Deref for OpenFile {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        if self.is_database.is_none() {
            let head = &buffer[..length.min(SQLITE_HEADER.len())];
            self.is_database = Some(!head.is_empty() && SQLITE_HEADER.starts_with(head));
        }
        Ok(length)
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // SAFETY: this is the only place that takes the file, and `self` is not used again.
        let file = unsafe { ManuallyDrop::take(&mut self.file) };
        #[cfg(unix)]
        deferred::close_when_safe(file, self.key, self.is_database);
        #[cfg(windows)]
        drop(file);
    }
}

/// On Windows a lock belongs to the handle that took it, so closing is always safe.
#[cfg(windows)]
mod deferred {
    use super::{File, Key, Stat, io};

    pub fn take(_key: Key, _stat: impl FnOnce() -> io::Result<Stat>) -> io::Result<Option<File>> {
        Ok(None)
    }
}
