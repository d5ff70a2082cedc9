//! Refuses a restore that would discard something which the caller has not agreed to lose.
//!
//! Naming a path agrees to lose our own changes there, and `force` agrees to lose someone else's. Nothing agrees to
//! lose what is at a path that was not named.

use super::Targets;
use super::order::{Occupant, parking_prefix};
use super::select::Selection;
use crate::error::{Code, Error, Result};
use crate::files::checkpoint::journal::Saved;
use crate::files::checkpoint::state::PathState;
use crate::files::checkpoint::{Checkpoint, Entry};

/// How many paths an error lists.
const MAX_LISTED: usize = 10;

pub fn check(
    checkpoint: &Checkpoint,
    selection: &Selection,
    targets: &Targets,
    force: bool,
) -> Result<()> {
    if !selection.obstacles.is_empty() {
        return Err(Code::StaleRead.error(format!(
            "Someone else has replaced a folder with a file or a link at {}, or what is there is not covered, so nothing \
             was restored. Move it away, and restore again.",
            list(&selection.obstacles)
        )));
    }
    check_added_paths(checkpoint, selection)?;
    if force {
        return Ok(());
    }
    let mut conflicts = Vec::new();
    for (path, saved) in &selection.paths {
        if !selection.added.contains(path) {
            let occupant = &targets[path].occupant;
            conflicts.extend(describe(&checkpoint.paths[path], saved, occupant));
        }
    }
    if conflicts.is_empty() {
        Ok(())
    } else {
        Err(changed_by_someone_else(&conflicts))
    }
}

fn check_added_paths(checkpoint: &Checkpoint, selection: &Selection) -> Result<()> {
    let mut taken = Vec::new();
    let mut needs_force = false;
    for path in &selection.added {
        let entry = &checkpoint.paths[path];
        let saved = &selection.paths[path];
        if !is_free(checkpoint, entry, &saved.state) {
            taken.push(saved.place.shown.clone());
            needs_force |= entry.has_outside_change(&saved.state);
        }
    }
    if taken.is_empty() {
        return Ok(());
    }
    let paths = list(&taken);
    let error = if needs_force {
        Code::StaleRead.error(format!(
            "These paths cannot be restored without discarding someone else's change to {paths}, so nothing was \
             restored. Add {paths} to paths and set force, or move {paths} away."
        ))
    } else {
        Code::AlreadyExists.error(format!(
            "These paths cannot be restored without discarding what is now at {paths}, so nothing was restored. Add \
             {paths} to paths, or move {paths} away."
        ))
    };
    Err(error)
}

/// Whether a path that holds `now` can be restored without losing anything.
fn is_free(checkpoint: &Checkpoint, entry: &Entry, now: &PathState) -> bool {
    if *now == PathState::Absent || *now == entry.first {
        return true;
    }
    if !now.is_leaf() || entry.has_outside_change(now) {
        return false;
    }
    // A file that was only moved here moves back.
    let Some(old_name) = &entry.checkpoint_path else {
        return false;
    };
    let original = checkpoint.paths.get(old_name);
    original.is_some_and(|original| original.first == *now)
}

/// How to name a path in the error, if restoring it needs `force`.
fn describe(entry: &Entry, saved: &Saved, occupant: &Occupant) -> Option<String> {
    let shown = &saved.place.shown;
    let now = &saved.state;
    if !entry.restores_a_file(now) {
        let sets_mode = now.is_folder() && entry.first.is_folder() && *now != entry.first;
        let is_conflict = sets_mode && entry.is_by_command && entry.has_outside_change(now);
        return is_conflict.then(|| shown.clone());
    }
    if !occupant.foreign_content.is_empty() {
        return Some(format!(
            "{shown} (now a folder with {}, which force keeps in {}*.kept)",
            list(&occupant.foreign_content),
            parking_prefix(saved.place.real())
        ));
    }
    if entry.last.may_be_half_written() && !entry.last.explains(now) {
        return Some(format!(
            "{shown} (unless the write that failed left it half done)"
        ));
    }
    entry.is_conflict(now).then(|| shown.clone())
}

pub fn changed_by_someone_else(paths: &[String]) -> Error {
    Code::StaleRead.error(format!(
        "Someone else has changed {} since the checkpoint, so nothing was restored. Set force to discard those \
         changes, or leave these paths out.",
        list(paths)
    ))
}

/// Adds advice to the error of a restore that had begun. `unexplained` are the paths that it found changed afterwards.
pub fn stopped_partway(error: Error, unexplained: &[String]) -> Error {
    if unexplained.is_empty() {
        return error
            .and("The restore stopped partway. Nothing is lost; restore again to finish it.");
    }
    error.and(format!(
        "The restore stopped partway, and {} changed while it ran. To finish it, restore again and set force to \
         discard those changes, or leave these paths out.",
        list(unexplained)
    ))
}

fn list(paths: &[String]) -> String {
    if paths.len() <= MAX_LISTED {
        return paths.join(", ");
    }
    let listed = paths[..MAX_LISTED].join(", ");
    format!("{listed} and {} more", paths.len() - MAX_LISTED)
}
