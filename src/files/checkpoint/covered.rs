//! Decides which of a checkpoint's paths a restore may touch, and what is known of any path at the checkpoint.

use std::path::Path;

use super::outside::OutsideChanges;
use super::state::PathState;
use super::{Checkpoint, Entry};
use crate::files::Root;
use crate::files::mirror::tree::{Tree, Uncovered};

pub const IMPORTED: &str = "it came from a place that is not covered";
const OUT_OF_REACH: &str = "it is in a place that tools may not change";
/// How far a chain of files that took each other's names is followed.
const MAX_MOVES: usize = 64;

/// A checkpoint, with what is known of the root as it is now.
#[derive(Clone, Copy)]
pub struct Coverage<'a> {
    pub checkpoint: &'a Checkpoint,
    pub root: &'a Root,
    pub tree: Option<&'a Tree>,
}

impl Coverage<'_> {
    /// Why a restore must leave `path`, which has an entry, as it is.
    pub fn why_not(&self, path: &Path) -> Option<&'static str> {
        let mut current = path;
        let mut entry = self.checkpoint.paths.get(path)?;
        if let Some(reason) = self.own_reason(path, entry) {
            return Some(reason);
        }
        // A moved file stays where it is if it cannot go back, or a restore would remove its only copy.
        for _ in 0..MAX_MOVES {
            let old_name = entry.checkpoint_path.as_deref()?;
            if old_name == current || old_name == path {
                return None;
            }
            current = old_name;
            entry = self.checkpoint.paths.get(old_name)?;
            if self.own_reason(old_name, entry).is_some() {
                return Some(IMPORTED);
            }
        }
        None
    }

    fn own_reason(&self, path: &Path, entry: &Entry) -> Option<&'static str> {
        let mut uncovered = entry.last.state().uncovered().or(entry.first.uncovered());
        if entry.is_by_command {
            uncovered = uncovered.or_else(|| self.uncovered_now(path));
        }
        if let Some(uncovered) = uncovered {
            Some(uncovered.reason.words())
        } else if !self.root.may_change(path) {
            Some(OUT_OF_REACH)
        } else {
            entry.is_import.then_some(IMPORTED)
        }
    }

    /// Of the path itself, or of a folder that it is in.
    fn uncovered_now(&self, path: &Path) -> Option<Uncovered> {
        let (node, is_at_path) = self.tree?.find(path.strip_prefix(self.root.path()).ok()?)?;
        node.uncovered()
            .filter(|uncovered| is_at_path || uncovered.is_folder)
    }

    /// Whether every change to `path` since the checkpoint has been noticed, whoever made it.
    pub fn is_followed(&self, path: &Path, outside: &OutsideChanges) -> bool {
        let checkpoint = self.checkpoint;
        if !checkpoint.is_complete() || self.tree.is_none() || !path.starts_with(self.root.path()) {
            return false;
        }
        let was_uncovered = |path: &Path| {
            let state = checkpoint.recorded_state(path, outside);
            state.is_some_and(|state| state.uncovered().is_some())
        };
        let is_recorded = checkpoint.recorded_state(path, outside).is_some();
        let parent = path.parent().unwrap_or(path);
        let looked_at = if is_recorded { parent } else { path };
        self.uncovered_now(looked_at).is_none() && !parent.ancestors().any(was_uncovered)
    }
}

impl Entry {
    /// The old states that it keeps, oldest first.
    pub fn versions(&self) -> impl Iterator<Item = &PathState> {
        self.earlier
            .iter()
            .chain(&self.before_uncertain)
            .chain([&self.first])
    }
}

impl Checkpoint {
    /// This checkpoint as a forced restore sees it. That undoes uncertain changes too, and brings back a file that an
    /// import has replaced.
    pub fn forced(&self) -> Self {
        let mut forced = self.clone();
        for entry in forced.paths.values_mut() {
            if let Some(state) = entry.before_uncertain.take() {
                entry.first = state;
            }
            entry.is_import &= !entry.first.is_leaf();
        }
        forced
    }

    /// It has a baseline, and nothing has been missed since.
    pub fn is_complete(&self) -> bool {
        self.header.has_baseline && self.missed.is_none()
    }

    /// What `path` held before the first change to it that was noticed.
    pub fn recorded_state<'a>(
        &'a self,
        path: &Path,
        outside: &'a OutsideChanges,
    ) -> Option<&'a PathState> {
        match self.paths.get(path) {
            Some(entry) => entry.versions().next(),
            None => outside.before_first_since(path, self.number),
        }
    }
}
