//! Updates the entries of every checkpoint after a change, keeping what we did apart from what someone else did.
//!
//! Other programs take no lock, so what is on the disk after a change is not always its result. A state counts as ours
//! only if the change explains it.

use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::event::{Altered, Author, Event};
use super::journal::{ENTRIES_PER_PATH, Journal, Saved};
use super::layout::{Layout, Node};
use super::outside::OutsideChanges;
use super::state::{LastState, PathState};
use super::store::codec::AnyPath;
use super::{Checkpoint, Entry};
use crate::cancel::Cancel;
use crate::error::{Code, Error};
use crate::files::Place;

/// What a change should have left. The two layouts differ only after a failure.
pub struct Outcome<'a> {
    pub likely: &'a Layout,
    pub possible: &'a Layout,
    pub error: Option<&'a Error>,
}

/// What a change left at one path.
struct Observation {
    last: LastState,
    /// The path holds something that the change does not explain.
    is_unexplained: bool,
}

/// What a checkpoint knows about a file or folder, which goes with it when it moves.
#[derive(Default)]
struct History {
    checkpoint_path: Option<PathBuf>,
    disturbed: bool,
    is_uncertain: bool,
    is_import: bool,
}

impl Journal {
    /// Notes what a change left at each path, and gives the paths that hold something which it does not explain. This
    /// cannot fail, since the change has been made by now.
    pub fn record(&mut self, saved: Vec<Saved>, outcome: &Outcome) -> Vec<String> {
        let mut unexplained = Vec::new();
        let mut altered = Vec::new();
        for before in saved {
            let observation = outcome.observe(&before.place);
            if observation.is_unexplained {
                unexplained.push(before.place.shown.clone());
            }
            if !observation.last.is_certainly(&before.state) {
                let node = outcome.node_for(&before.place, &observation.last);
                altered.push(Altered::new(before, observation.last, node));
            }
        }
        if !altered.is_empty() {
            self.log(Event::Changed {
                author: Author::FileTool,
                paths: altered,
            });
        }
        unexplained
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Created(header) => {
                self.made += 1;
                self.checkpoints.push(Checkpoint {
                    header: header.clone(),
                    number: self.made,
                    ..Checkpoint::default()
                });
            }
            Event::Dropped { id } => {
                self.checkpoints.retain(|point| point.header.id != *id);
                let numbers: Vec<u64> = self.checkpoints.iter().map(|point| point.number).collect();
                self.outside.keep_for(&numbers);
            }
            Event::Changed { author, paths } => self.apply_change(*author, paths),
            Event::ChangedByOthers(paths) => self.apply_outside_change(paths),
            Event::Forced { id, paths } => {
                for point in self
                    .checkpoints
                    .iter_mut()
                    .filter(|point| point.header.id == *id)
                {
                    point.forget_discarded_changes(paths);
                }
            }
            Event::Missed { reason } => self.miss(reason),
        }
    }

    /// A commit was refused if it would pass the limit on paths. A command cannot be, so then only the newer checkpoints
    /// take its changes.
    fn apply_change(&mut self, author: Author, paths: &[Altered]) {
        // Only a checkpoint and those after it count, since the events of dropped ones before it are not stored.
        let mut entries = 0;
        for (age, checkpoint) in self.checkpoints.iter_mut().rev().enumerate() {
            let limit = checkpoint.header.max_paths as usize;
            entries += checkpoint.paths.len();
            let new = paths
                .iter()
                .filter(|it| !checkpoint.paths.contains_key(&it.path))
                .count();
            let is_over =
                checkpoint.paths.len() + new > limit || (entries + new) / ENTRIES_PER_PATH > limit;
            if author != Author::FileTool && age > 0 && new > 0 && is_over {
                checkpoint.missed.get_or_insert_with(|| over_limit(limit));
                continue;
            }
            entries += new;
            checkpoint.record(author, paths, &self.outside);
        }
    }

    fn apply_outside_change(&mut self, paths: &[(AnyPath, PathState)]) {
        let Some(newest) = self.checkpoints.last() else {
            return;
        };
        let number = newest.number;
        let limit = newest.header.max_paths as usize;
        for (path, before) in paths {
            self.outside.add(&path.0, before, number);
        }
        if self.outside.path_count() > limit {
            // What the agent did can still be undone. Only the state at the checkpoint is no longer known.
            self.outside = OutsideChanges::default();
            for checkpoint in &mut self.checkpoints {
                checkpoint.header.has_baseline = false;
            }
        }
    }

    fn miss(&mut self, reason: &str) {
        for checkpoint in &mut self.checkpoints {
            checkpoint.missed.get_or_insert_with(|| reason.to_owned());
        }
    }
}

fn over_limit(limit: usize) -> String {
    format!(
        "Commands have changed more paths than the checkpoints keep track of ({limit}, limits.checkpointPaths)."
    )
}

impl Outcome<'_> {
    /// What the change is taken to have left at `place`, which holds `last`.
    fn node_for(&self, place: &Place, last: &LastState) -> Option<&Node> {
        let path = place.real();
        if last.state().equals_but_for_mode(self.likely.state(path)) {
            self.likely.get(path)
        } else {
            self.possible.get(path)
        }
    }

    fn observe(&self, place: &Place) -> Observation {
        let likely = self.likely.state(&place.real);
        let possible = self.possible.state(&place.real);
        let predicted = LastState::Predicted {
            likely: likely.clone(),
            possible: possible.clone(),
        };
        let Ok(now) = PathState::read(place, &Cancel::default()) else {
            return Observation {
                last: predicted,
                is_unexplained: false,
            };
        };
        // A swap that takes several renames leaves a name free if it fails between them.
        let is_vacated = likely != possible && now == PathState::Absent;
        if predicted.explains(&now) || is_vacated {
            return Observation {
                last: LastState::Seen(now),
                is_unexplained: false,
            };
        }
        let is_system_failure = self.error.is_some_and(|error| error.code == Code::Io);
        let last = if is_system_failure && predicted.may_be_half_written() {
            predicted
        } else {
            LastState::Predicted {
                likely: likely.clone(),
                possible: likely.clone(),
            }
        };
        Observation {
            last,
            // A folder is made for a file that needs one, and a restore never removes what is in it.
            is_unexplained: !now.is_folder() || likely.is_leaf(),
        }
    }
}

impl Altered {
    /// `node` is what the change was to leave at the path.
    pub fn new(before: Saved, last: LastState, node: Option<&Node>) -> Self {
        Self {
            path: before.place.real,
            before: before.state,
            owner: before.owner,
            shared: before.shared,
            unrecorded_change: before.unrecorded_change,
            last,
            initial_path: node.and_then(|node| node.initial_path.clone()).map(AnyPath),
            is_import: false,
        }
    }
}

impl Checkpoint {
    fn record(&mut self, author: Author, altered: &[Altered], outside: &OutsideChanges) {
        for path in altered {
            self.record_before(author, path, outside);
        }
        // All are looked up first, since one path may have taken what another is giving up.
        let histories: Vec<History> = altered.iter().map(|path| self.history_of(path)).collect();
        for (path, history) in altered.iter().zip(histories) {
            if let Some(entry) = self.paths.get_mut(&path.path) {
                entry.record_after(author, path, history);
            }
        }
    }

    /// After a forced restore, the paths that it put back no longer hold anyone else's work.
    fn forget_discarded_changes(&mut self, paths: &[AnyPath]) {
        for path in paths {
            let Some(entry) = self.paths.get_mut(&path.0) else {
                continue;
            };
            if let Some(state) = entry
                .before_uncertain
                .take_if(|state| entry.last.is_certainly(state))
            {
                entry.first = state;
            }
            if let Some(earlier) = entry
                .earlier
                .take_if(|earlier| entry.last.is_certainly(earlier))
            {
                entry.first = earlier;
            }
            if entry.last.is_certainly(&entry.first) {
                entry.disturbed = false;
                entry.is_uncertain = false;
            }
        }
    }

    /// Gives the path an entry, or notes that someone else has changed it since our last change.
    fn record_before(&mut self, author: Author, altered: &Altered, outside: &OutsideChanges) {
        let Altered { path, before, .. } = altered;
        if let Some(entry) = self.paths.get_mut(path) {
            entry.disturbed = entry.has_outside_change(before);
            if entry.is_only_uncertain && author != Author::Uncertain {
                entry.start_after_uncertain(altered);
            }
            return;
        }
        let mut entry = Entry::new(before);
        entry.is_only_uncertain = author == Author::Uncertain;
        entry.is_late = altered.unrecorded_change > self.header.created;
        if self.header.has_baseline {
            entry.earlier = outside.before_first_since(path, self.number).cloned();
        }
        if *before != PathState::Absent {
            if self.rules_out(path, before) {
                entry.disturbed = true;
            } else {
                entry.first = before.clone();
                entry.checkpoint_path = Some(path.clone());
                entry.owner = altered.owner;
                entry.shared = altered.shared;
            }
        }
        self.paths.insert(path.clone(), entry);
    }

    /// Whether `state` cannot be put back at `path`, because a file would have to be inside a file. Someone else must
    /// then have made it since the checkpoint.
    fn rules_out(&self, path: &Path, state: &PathState) -> bool {
        for parent in path.ancestors().skip(1) {
            match self.paths.get(parent) {
                Some(entry) if entry.first.is_leaf() => return true,
                Some(entry) if entry.first.is_folder() => break,
                _ => {}
            }
        }
        state.is_leaf() && self.had_content_in(path)
    }

    /// Whether something below `folder` is to be put back.
    pub(super) fn had_content_in(&self, folder: &Path) -> bool {
        self.paths
            .range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded))
            .take_while(|(path, _)| path.starts_with(folder))
            .any(|(_, entry)| entry.first != PathState::Absent)
    }

    /// The history of what the change left at a path.
    fn history_of(&self, altered: &Altered) -> History {
        let Some(AnyPath(initial_path)) = &altered.initial_path else {
            return History::default();
        };
        match self.paths.get(initial_path) {
            Some(entry) => History {
                checkpoint_path: entry.checkpoint_path.clone(),
                disturbed: entry.disturbed,
                is_uncertain: entry.is_uncertain,
                is_import: entry.is_import,
            },
            None => History {
                checkpoint_path: Some(initial_path.clone()),
                ..History::default()
            },
        }
    }
}

impl Entry {
    /// The agent is about to change what may be a person's work, so that becomes what a restore brings back.
    fn start_after_uncertain(&mut self, altered: &Altered) {
        self.is_only_uncertain = false;
        let is_covered = self.first.uncovered().is_none() && altered.before.uncovered().is_none();
        if !is_covered || self.is_import || self.first == altered.before {
            return;
        }
        self.before_uncertain = Some(std::mem::replace(&mut self.first, altered.before.clone()));
        self.checkpoint_path = (self.first != PathState::Absent).then(|| altered.path.clone());
        self.owner = altered.owner;
        self.shared = altered.shared;
        self.is_uncertain = false;
        self.disturbed = false;
    }

    /// The agent's own changes have been undone, so only the uncertain ones are left.
    fn return_to_uncertain(&mut self) {
        if let Some(state) = self.before_uncertain.take() {
            self.first = state;
            self.is_uncertain = true;
            self.is_only_uncertain = true;
        }
    }

    fn record_after(&mut self, author: Author, altered: &Altered, history: History) {
        self.last = altered.last.clone();
        self.is_by_command = author != Author::FileTool;
        // The path keeps its own mark too, since restoring a later checkpoint can bring back what was here.
        self.disturbed |= history.disturbed;

        let state = self.last.state();
        let is_as_at_first = *state == self.first;
        self.is_uncertain |= history.is_uncertain || author == Author::Uncertain;
        self.is_uncertain &= !is_as_at_first;
        let has_returned = state.content().is_some() && state.content() == self.imported_content;
        self.is_import =
            (altered.is_import || history.is_import || has_returned) && !is_as_at_first;
        if self.is_import {
            self.imported_content = state.content();
        }
        self.checkpoint_path = if *state == PathState::Absent {
            None
        } else if history.checkpoint_path.is_none() && is_as_at_first {
            // A new file that equals the old one stands for it.
            Some(altered.path.clone())
        } else {
            history.checkpoint_path
        };
        if is_as_at_first {
            self.return_to_uncertain();
        }
    }
}
