//! Temporary folders that only this user can enter.
//!
//! A host that is killed cannot remove its folder. So a [`PrivateFolder`] has a lock file that its owner holds, and whoever
//! makes a folder removes those beside it whose lock is free.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{At, IfFound, Result};

const PREFIX: &str = "toolcrib-private-";
/// It is empty until it has been locked.
const LOCK_NAME: &str = ".lock";
const NAME: &str = "A private temporary folder";

/// Dropping this removes the folder.
pub struct PrivateFolder {
    /// Comes first, since Windows cannot remove a folder that has an open file in it.
    _lock: File,
    folder: TempDir,
}

impl PrivateFolder {
    /// Makes the folder in a temporary folder that is under none of `avoided`, if there is such a one.
    pub fn outside(avoided: &[PathBuf]) -> Result<Self> {
        let parent = choose_parent(avoided).at(NAME)?;
        let folder = make_in(&parent, PREFIX).at(NAME)?;
        let mut lock = File::create_new(folder.path().join(LOCK_NAME)).at(NAME)?;
        // Where the file system has no locks, the file stays empty, and nobody else removes the folder.
        if lock.lock().is_ok() {
            lock.write_all(b"\n").at(NAME)?;
        }
        // What is not removed now is tried again for the next folder.
        let _ = remove_abandoned(&parent, folder.path());
        Ok(Self {
            _lock: lock,
            folder,
        })
    }

    /// It has no link in it.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn exists(&self) -> Result<bool> {
        let lock = self.path().join(LOCK_NAME).symlink_metadata();
        Ok(lock.if_found().at(NAME)?.is_some())
    }
}

/// One that is removed only when it is dropped.
pub fn make_in(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent)
}

fn choose_parent(avoided: &[PathBuf]) -> io::Result<PathBuf> {
    let usual = dunce::canonicalize(std::env::temp_dir())?;
    let is_avoided = |path: &Path| avoided.iter().any(|top| path.starts_with(top));
    if !is_avoided(&usual) || cfg!(windows) {
        return Ok(usual);
    }
    for other in ["/tmp", "/var/tmp"] {
        if let Some(other) = dunce::canonicalize(other).if_found()?
            && !is_avoided(&other)
        {
            return Ok(other);
        }
    }
    Ok(usual)
}

fn remove_abandoned(parent: &Path, own: &Path) -> io::Result<()> {
    let own_metadata = own.metadata()?;
    for entry in fs::read_dir(parent)? {
        let entry = entry?;
        let path = entry.path();
        if !entry.file_name().to_string_lossy().starts_with(PREFIX) || path == own {
            continue;
        }
        // One folder that cannot be judged or removed must not keep the others.
        if matches!(is_abandoned(&path, &own_metadata), Ok(true)) {
            let _ = fs::remove_dir_all(&path);
        }
    }
    Ok(())
}

fn is_abandoned(folder: &Path, own: &Metadata) -> io::Result<bool> {
    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() || !has_same_owner(&metadata, own) {
        return Ok(false);
    }
    let lock_path = folder.join(LOCK_NAME);
    let lock = lock_path.symlink_metadata()?;
    if !lock.is_file() || lock.len() == 0 {
        return Ok(false);
    }
    Ok(File::open(lock_path)?.try_lock().is_ok())
}

#[cfg(unix)]
fn has_same_owner(one: &Metadata, other: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    one.uid() == other.uid()
}

/// Each user has a temporary folder of their own.
#[cfg(windows)]
fn has_same_owner(_one: &Metadata, _other: &Metadata) -> bool {
    true
}
