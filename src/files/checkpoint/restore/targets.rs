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
use crate::files::{Kind, Place, Root};

/// How many of someone else's files in one folder an error names.
const MAX_FOREIGN_PATHS: usize = 5;

pub fn of(
    checkpoint: &Checkpoint,
    root: &Root,
    selection: &Selection,
    force: bool,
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
            wanted: wanted(checkpoint, entry, saved, force),
            owner: entry.owner,
            occupant,
        };
        targets.insert(path.clone(), target);
    }
    Ok(targets)
}

fn wanted(checkpoint: &Checkpoint, entry: &Entry, now: &Saved, force: bool) -> PathState {
    if force && let Some(earlier) = entry.before_both_changed(&now.state) {
        return earlier.clone();
    }
    if entry.first.uncovered().is_some() {
        // Such a path is selected only as the missing folder of a file that comes back.
        return touched::NEW_FOLDER;
    }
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
        let is_denied = matches!(entry.status, Status::Denied);
        let is_selected = selection.paths.contains_key(entry.place().real());
        // A folder that we may not enter can hold anything.
        let is_open = entry.require_included().unless_refused()?.is_some();
        if is_selected && (is_open || (is_denied && entry.kind != Kind::Folder)) {
            continue;
        }
        // An error must not give away a denied name.
        foreign.push(if is_denied {
            "a denied path".into()
        } else {
            entry.path
        });
        if foreign.len() == MAX_FOREIGN_PATHS {
            break;
        }
    }
    cancel.check()?;
    Ok(foreign)
}
