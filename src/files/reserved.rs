//! Keeps the rest of `files` away from the files that this process has open as a database. Closing any other descriptor
//! on one would drop SQLite's locks on it, and changing one would corrupt it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use parking_lot::RwLock;

use super::Place;
use crate::error::{Code, Result};

static RESERVED: RwLock<Vec<PathBuf>> = RwLock::new(Vec::new());

/// While this lives, a database and the files that SQLite keeps beside it cannot be opened or changed.
pub struct ReservedDatabase([PathBuf; 4]);

impl ReservedDatabase {
    pub fn new(database: &Place) -> Self {
        let paths = ["", "-wal", "-shm", "-journal"].map(|suffix| database.beside(suffix).real);
        RESERVED.write().extend(paths.clone());
        Self(paths)
    }
}

impl Drop for ReservedDatabase {
    fn drop(&mut self) {
        let mut reserved = RESERVED.write();
        for path in &self.0 {
            // Another store may hold the same file.
            if let Some(index) = reserved.iter().position(|held| held == path) {
                reserved.swap_remove(index);
            }
        }
    }
}

pub(super) fn holds(folder: &Path, name: &OsStr) -> bool {
    RESERVED
        .read()
        .iter()
        .any(|path| path.file_name() == Some(name) && path.parent() == Some(folder))
}

/// Refuses a reserved file, and with `contents` a folder that has one in it.
pub(super) fn check(place: &Place, contents: bool) -> Result<()> {
    let is_hit =
        |path: &PathBuf| *path == place.real || (contents && path.starts_with(&place.real));
    if RESERVED.read().iter().any(is_hit) {
        return Err(Code::NotAllowed.error(format!(
            "{} holds a key-value store that is in use. Reach it through the store.",
            place.shown
        )));
    }
    Ok(())
}
