//! Updates the entries of every checkpoint after a change, keeping what we did apart from what someone else did.
//!
//! Other programs take no lock, so what is on the disk after a change is not always its result. A state counts as ours
//! only if the change explains it.

use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::journal::{Journal, Saved};
use super::layout::Layout;
use super::state::{LastState, PathState};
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

/// A path that a change altered.
struct Altered {
    before: Saved,
    last: LastState,
    /// Where what is here now was before the change.
    initial_path: Option<PathBuf>,
}

/// What a checkpoint knows about a file or folder, which goes with it when it moves.
#[derive(Default)]
struct History {
    checkpoint_path: Option<PathBuf>,
    disturbed: bool,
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
                altered.push(Altered::new(before, observation.last, outcome));
            }
        }
        for checkpoint in self.checkpoints.values_mut() {
            checkpoint.record(&altered);
        }
        unexplained
    }
}

impl Outcome<'_> {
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
    fn new(before: Saved, last: LastState, outcome: &Outcome) -> Self {
        let path = before.place.real();
        let is_likely = last.state().equals_but_for_mode(outcome.likely.state(path));
        let node = if is_likely {
            outcome.likely.get(path)
        } else {
            outcome.possible.get(path)
        };
        Self {
            initial_path: node.and_then(|node| node.initial_path.clone()),
            before,
            last,
        }
    }
}

impl Checkpoint {
    fn record(&mut self, altered: &[Altered]) {
        for path in altered {
            self.record_before(&path.before);
        }
        // All are looked up first, since one path may have taken what another is giving up.
        let histories: Vec<History> = altered.iter().map(|path| self.history_of(path)).collect();
        for (path, history) in altered.iter().zip(histories) {
            if let Some(entry) = self.paths.get_mut(path.before.place.real()) {
                entry.record_after(path, history);
            }
        }
    }

    /// Gives the path an entry, or notes that someone else has changed it since our last change.
    fn record_before(&mut self, before: &Saved) {
        let path = before.place.real();
        if let Some(entry) = self.paths.get_mut(path) {
            entry.disturbed = entry.has_outside_change(&before.state);
            return;
        }
        let mut entry = Entry {
            first: PathState::Absent,
            last: LastState::Seen(before.state.clone()),
            checkpoint_path: None,
            disturbed: false,
            owner: None,
            shared: None,
        };
        if before.state != PathState::Absent {
            if self.rules_out(path, &before.state) {
                entry.disturbed = true;
            } else {
                entry.first = before.state.clone();
                entry.checkpoint_path = Some(path.to_owned());
                entry.owner = before.owner;
                entry.shared = before.shared;
            }
        }
        self.paths.insert(path.to_owned(), entry);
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
        let Some(initial_path) = &altered.initial_path else {
            return History::default();
        };
        match self.paths.get(initial_path) {
            Some(entry) => History {
                checkpoint_path: entry.checkpoint_path.clone(),
                disturbed: entry.disturbed,
            },
            None => History {
                checkpoint_path: Some(initial_path.clone()),
                disturbed: false,
            },
        }
    }
}

impl Entry {
    fn record_after(&mut self, altered: &Altered, history: History) {
        self.last = altered.last.clone();
        // The path keeps its own mark too, since restoring a later checkpoint can bring back what was here.
        self.disturbed |= history.disturbed;

        let state = self.last.state();
        self.checkpoint_path = if *state == PathState::Absent {
            None
        } else if history.checkpoint_path.is_none() && *state == self.first {
            // A new file that equals the old one stands for it.
            Some(altered.before.place.real.clone())
        } else {
            history.checkpoint_path
        };
    }
}
