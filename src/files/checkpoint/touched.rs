//! Works out which paths a commit's changes touch, and what they should leave there.

use std::path::Path;

use super::hard_links::HardLinks;
use super::journal::too_many_paths;
use super::layout::{Layout, Step, rebase};
use super::state::PathState;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::files::commit::missing_parents;
use crate::files::plan::{Change, present};
use crate::files::walk::{Depth, Skip, Status, Walk};
use crate::files::{Place, Root, hash};

/// The system decides a new entry's mode. These stand in for it until the entry is read.
const NEW_FILE_MODE: u32 = 0o644;
pub const NEW_FOLDER: PathState = PathState::Folder { mode: 0o755 };

/// Every path whose state `changes` may alter, in path order.
pub fn places(
    root: &Root,
    changes: &[Change],
    hard_links: &mut HardLinks,
    limit: usize,
    cancel: &Cancel,
) -> Result<Vec<Place>> {
    let mut places = Vec::new();
    let modified: Vec<&Place> = changes.iter().filter_map(modified_file).collect();
    for names in hard_links.names_of(root, &modified, cancel)?.into_values() {
        places.extend(names);
    }
    for change in changes {
        if let Some(place) = change.creates() {
            places.extend(missing_parents(root, place)?);
        }
        places.extend(change.places().cloned());
        let (tree, new_top) = match change {
            Change::Delete {
                place,
                recursive: true,
                ..
            } => (place, None),
            Change::Move { from, to } => (from, Some(to)),
            _ => continue,
        };
        for place in contents(root, tree, cancel)? {
            let place = place?;
            if let Some(new_top) = new_top {
                places.push(root.place(rebase(&place.real, &tree.real, &new_top.real), None));
            }
            places.push(place);
            if places.len() > limit {
                return Err(too_many_paths(limit));
            }
        }
    }
    cancel.check()?;
    places.sort_by(|a, b| a.real.cmp(&b.real));
    places.dedup_by(|a, b| a.real == b.real);
    Ok(places)
}

/// The place whose content or mode `change` alters, which shows under all of a file's names.
fn modified_file(change: &Change) -> Option<&Place> {
    match change {
        Change::Write(write) => Some(&write.place),
        Change::SetMode { place, .. } => Some(place),
        _ => None,
    }
}

/// Everything below `top`. It ends early when cancelled.
fn contents<'a>(
    root: &'a Root,
    top: &Place,
    cancel: &'a Cancel,
) -> Result<impl Iterator<Item = Result<Place>> + use<'a>> {
    let walk = Walk::new(root, &present(top)?, Skip::NOTHING, Depth::ANY, cancel)?;
    Ok(walk
        .filter(|entry| entry.depth > 0)
        .map(|entry| match entry.status {
            Status::Unreadable(error) => Err(error),
            _ => Ok(entry.place()),
        }))
}

/// The layout after `changes`, if they all succeed.
pub fn predict(before: &Layout, changes: &[Change]) -> Layout {
    let mut after = before.clone();
    for change in changes {
        if let Some(place) = change.creates() {
            add_parents(&mut after, &place.real);
        }
        let new = |place: &Place, state| Step::Put {
            path: place.real.clone(),
            state,
            initial_path: None,
        };
        match change {
            Change::Write(write) => {
                let path = write.place.real.clone();
                let mode = write
                    .mode
                    .or(before.state(&path).mode())
                    .unwrap_or(NEW_FILE_MODE);
                let initial_path = before
                    .get(write.moved_from().unwrap_or(&path))
                    .and_then(|node| node.initial_path.clone());
                after.apply(&Step::Put {
                    path,
                    state: PathState::File {
                        content: hash(&write.bytes),
                        mode,
                    },
                    initial_path,
                });
            }
            Change::Delete { place, .. } => after.apply(&Step::Remove(place.real.clone())),
            Change::MakeFolder(place) => after.apply(&new(place, NEW_FOLDER)),
            Change::MakeLink { place, target } => {
                after.apply(&new(place, PathState::Link(target.clone())))
            }
            Change::Move { from, to } => after.apply(&Step::Move {
                from: from.real.clone(),
                to: to.real.clone(),
            }),
            Change::SetMode { place, mode } => after.set_mode(&place.real, *mode),
        }
    }
    after
}

/// This adds folders that exist already too, which does no harm: only the touched paths are looked up later.
fn add_parents(layout: &mut Layout, path: &Path) {
    for parent in path.ancestors().skip(1) {
        if layout.get(parent).is_none() {
            layout.apply(&Step::Put {
                path: parent.to_owned(),
                state: NEW_FOLDER,
                initial_path: None,
            });
        }
    }
}
