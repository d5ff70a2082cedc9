//! Says what belongs at each path of a restore, and what is known about the entry that is there now.

use super::Targets;
use super::order::{Occupant, Target};
use super::select::Selection;
use crate::cancel::Cancel;
use crate::error::{Result, UnlessRefused};
use crate::files::checkpoint::journal::Saved;
use crate::files::checkpoint::state::PathState;
use crate::files::checkpoint::{Checkpoint, Entry, touched};
use crate::files::plan::present;
use crate::files::walk::{Depth, Skip, Status, Walk};
use crate::files::{Place, Root};

/// How many of someone else's files in one folder an error names.
const MAX_FOREIGN_PATHS: usize = 5;

pub fn of(
    checkpoint: &Checkpoint,
    root: &Root,
    selection: &Selection,
    cancel: &Cancel,
) -> Result<Targets> {
    let mut targets = Targets::new();
    for (path, saved) in &selection.paths {
        let entry = &checkpoint.paths[path];
        let mut occupant = Occupant {
            checkpoint_path: entry.checkpoint_path.clone(),
            ..Occupant::default()
        };
        if saved.state.is_folder() && may_move_folder(entry) {
            occupant.foreign_content = foreign_content(root, &saved.place, selection, cancel)?;
        }
        let target = Target {
            wanted: wanted(checkpoint, entry, saved),
            owner: entry.owner,
            occupant,
        };
        targets.insert(path.clone(), target);
    }
    Ok(targets)
}

fn wanted(checkpoint: &Checkpoint, entry: &Entry, now: &Saved) -> PathState {
    let is_new_file = entry.first == PathState::Absent && now.state.is_leaf();
    if is_new_file && checkpoint.had_content_in(now.place.real()) {
        // Someone else's file was in a folder that we made here, and needs a folder to come back to.
        return touched::NEW_FOLDER;
    }
    entry.first.clone()
}

/// Whether a folder at this entry's path may be moved with all that is in it: out of a file's way, or back to its old
/// name.
fn may_move_folder(entry: &Entry) -> bool {
    match entry.first {
        PathState::Folder { .. } => false,
        PathState::Absent => entry.checkpoint_path.is_some(),
        _ => true,
    }
}

/// The first few paths in `folder` that are not part of the restore.
fn foreign_content(
    root: &Root,
    folder: &Place,
    selection: &Selection,
    cancel: &Cancel,
) -> Result<Vec<String>> {
    let folder = present(folder)?;
    let mut foreign = Vec::new();
    for entry in Walk::new(root, &folder, Skip::NOTHING, Depth::ANY, cancel)? {
        if entry.depth == 0 {
            continue;
        }
        // A folder that we may not enter can hold anything.
        let is_closed = entry.require_included().unless_refused()?.is_none();
        if matches!(entry.status, Status::Denied) {
            // An error must not give away a denied name.
            foreign.push("a denied path".into());
        } else if is_closed || !selection.paths.contains_key(entry.place().real()) {
            foreign.push(entry.path);
        }
        if foreign.len() == MAX_FOREIGN_PATHS {
            break;
        }
    }
    cancel.check()?;
    Ok(foreign)
}
