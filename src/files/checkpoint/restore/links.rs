//! Decides which hard-linked files a restore may write in place.
//!
//! Writing in place keeps the links, and gives the old content back to the names outside the root too. But it changes
//! every name, so it is right only if they all were this same file at the checkpoint. If not, each path that is restored
//! gets a file of its own.

use std::collections::HashMap;
use std::path::Path;

use super::Targets;
use super::order::Target;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::files::checkpoint::Checkpoint;
use crate::files::checkpoint::hard_links::HardLinks;
use crate::files::checkpoint::journal::Saved;
use crate::files::{Identity, Place, Root};

/// A hard-linked file whose content or mode the restore may change.
pub struct LinkedFile {
    identity: Identity,
    /// The file under one of its names.
    saved: Saved,
    names: Vec<Place>,
}

pub fn find(
    hard_links: &mut HardLinks,
    root: &Root,
    saved: &[Saved],
    targets: &Targets,
    cancel: &Cancel,
) -> Result<Vec<LinkedFile>> {
    let mut files = HashMap::new();
    for file in saved {
        if let Some(identity) = file.shared
            && may_modify(targets, file)
        {
            files.insert(identity, file);
        }
    }
    let places: Vec<&Place> = files.values().map(|file| &file.place).collect();
    let mut names = hard_links.names_of(root, &places, cancel)?;
    let mut linked = Vec::new();
    for (identity, file) in files {
        let only_name = || vec![file.place.clone()];
        linked.push(LinkedFile {
            identity,
            saved: file.clone(),
            names: names.remove(&identity).unwrap_or_else(only_name),
        });
    }
    Ok(linked)
}

/// Whether the restore may give a file another content or mode, where it is or back under its old name.
fn may_modify(targets: &Targets, file: &Saved) -> bool {
    let here = &targets[file.place.real()];
    let old_name = here.occupant.checkpoint_path.as_ref();
    let there = old_name.and_then(|path| targets.get(path));
    let is_different = |target: &Target| target.wanted.is_file() && target.wanted != file.state;
    is_different(here) || there.is_some_and(is_different)
}

/// Sets `has_foreign_links` for the files that must not be written in place.
pub fn mark_foreign(checkpoint: &Checkpoint, linked: &[LinkedFile], targets: &mut Targets) {
    for file in linked {
        let is_own_name =
            |name: &Place| old_identity(checkpoint, name.real()) == Some(file.identity);
        if let Some(target) = targets.get_mut(file.saved.place.real()) {
            target.occupant.has_foreign_links = !file.names.iter().all(is_own_name);
        }
    }
}

/// The identity that the file now at `path` had at the checkpoint, if it is known to have had hard links then.
fn old_identity(checkpoint: &Checkpoint, path: &Path) -> Option<Identity> {
    let old_name = checkpoint.paths.get(path)?.checkpoint_path.as_ref()?;
    checkpoint.paths.get(old_name)?.shared
}

/// The names that are not part of the restore. It may change them all the same, so they are recorded with it.
pub fn outside(linked: Vec<LinkedFile>, targets: &Targets) -> Vec<Saved> {
    let mut others = Vec::new();
    for file in linked {
        for place in file.names {
            if !targets.contains_key(place.real()) {
                others.push(Saved {
                    place,
                    ..file.saved.clone()
                });
            }
        }
    }
    others
}
