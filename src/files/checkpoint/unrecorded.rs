//! Tells from a path's times whether it has changed since a checkpoint, in a way that no event tells of. Where there is
//! no baseline, this is what keeps `original` from giving the new text for the old.
//!
//! A missing file has no times, so its folder's count. Our own commits change those too, which is why each is noted.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::journal::Saved;
use super::state::{self, PathState};
use crate::error::{At, Result};
use crate::files::clock::{Moment, moment_of};
use crate::files::{Folder, Kind, Root, Stat};
use crate::limits::KIB;

/// A folder that takes more than this is not listed for every commit.
const MAX_LISTED_BYTES: u64 = 256 * KIB as u64;
/// What could not be looked at may have changed at any time.
const UNKNOWN: Moment = Moment::MAX;

#[derive(Default)]
pub struct FolderLog {
    folders: HashMap<PathBuf, Known>,
}

/// A folder that we have changed.
struct Known {
    /// As our last change left it.
    version: Version,
    unrecorded_change: Moment,
}

/// Two changes within a tick may leave the same time, so the names count too.
#[derive(PartialEq, Eq)]
struct Version {
    changed: Moment,
    names: u64,
}

/// The folders that a commit will change, each with its last unrecorded change.
pub struct Pending(HashMap<PathBuf, Moment>);

impl FolderLog {
    /// Gives each absent path the time of its folder.
    pub fn before_commit(&self, root: &Root, saved: &mut [Saved]) -> Pending {
        let mut pending = HashMap::new();
        let mut time_of = |folder: &Path| {
            let time = || self.unrecorded_change_in(root, folder).unwrap_or(UNKNOWN);
            *pending.entry(folder.to_owned()).or_insert_with(time)
        };
        for path in saved {
            let real = path.place.real();
            let of_parent = time_of(real.parent().unwrap_or(real));
            match path.state {
                PathState::Absent => path.unrecorded_change = of_parent,
                // Moving a folder or setting its mode changes its own time too.
                PathState::Folder { .. } => {
                    time_of(real);
                }
                _ => {}
            }
        }
        Pending(pending)
    }

    pub fn after_commit(&mut self, root: &Root, pending: Pending) {
        for (folder, unrecorded_change) in pending.0 {
            // A folder that is not noted counts as changed by someone else.
            let stat = folder_stat(root, &folder).ok().flatten();
            let Some(Ok(version)) = stat.map(|stat| version_of(&folder, stat)) else {
                self.folders.remove(&folder);
                continue;
            };
            let known = Known {
                version,
                unrecorded_change,
            };
            self.folders.insert(folder, known);
        }
    }

    /// When the names in `folder` last changed, or if it is missing, those in the nearest folder above it.
    pub fn unrecorded_change_in(&self, root: &Root, folder: &Path) -> Result<Moment> {
        for folder in folder.ancestors() {
            let Some(stat) = folder_stat(root, folder)? else {
                continue;
            };
            return Ok(match self.folders.get(folder) {
                Some(known) if known.version == version_of(folder, stat)? => {
                    known.unrecorded_change
                }
                _ => stat.changed,
            });
        }
        Ok(UNKNOWN)
    }
}

/// Renaming a folder changes nothing in it, but leaves its own time of change later than its time of writing.
pub fn may_have_moved_since(root: &Root, folder: &Path, moment: Moment) -> Result<bool> {
    let Some(stat) = folder_stat(root, folder)? else {
        return Ok(false);
    };
    Ok(stat.changed > moment && stat.modified.map(moment_of) != Some(stat.changed))
}

fn folder_stat(root: &Root, folder: &Path) -> Result<Option<Stat>> {
    let stat = state::stat(&root.place(folder.to_owned(), None))?;
    Ok(stat.filter(|stat| stat.kind == Kind::Folder))
}

fn version_of(folder: &Path, stat: Stat) -> Result<Version> {
    let mut names = 0;
    if stat.size <= MAX_LISTED_BYTES {
        let listing = Folder::open(folder).and_then(|folder| folder.list());
        for (name, _) in listing.at("A folder")?.iter() {
            names ^= xxh3_64(name.as_encoded_bytes());
        }
    }
    Ok(Version {
        changed: stat.changed,
        names,
    })
}
