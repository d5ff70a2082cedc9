//! Keeps all the checkpoints of a toolkit up to date. Every change is saved before it is made, and recorded after.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::blobs::BlobStore;
use super::layout::Layout;
use super::state::{self, LastState, PathState};
use super::{Checkpoint, Entry};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::files::folder::{Identity, Owner};
use crate::files::{Place, Stat};
use crate::limits::Limits;
use crate::text::quote;

/// Each checkpoint has its own entry for a path. The limit allows for this many on average.
const ENTRIES_PER_PATH: usize = 20;

pub struct Journal {
    pub limits: Limits,
    pub checkpoints: HashMap<String, Checkpoint>,
    pub blobs: BlobStore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Room {
    Limited,
    /// For a restore: the way back must never be refused for lack of a way back from it.
    Unlimited,
}

/// A path just before a change.
pub struct Saved {
    pub place: Place,
    pub state: PathState,
    pub owner: Option<Owner>,
    pub shared: Option<Identity>,
}

/// What a change should have left. The two differ only after a failure.
pub struct Outcome<'a> {
    pub likely: &'a Layout,
    pub possible: &'a Layout,
}

/// A path that a change altered.
struct Altered {
    before: Saved,
    last: LastState,
    /// Where what is here now was before the change.
    start: Option<PathBuf>,
}

pub fn layout_of(saved: &[Saved]) -> Layout {
    Layout::new(
        saved
            .iter()
            .map(|saved| (saved.place.real.clone(), saved.state.clone())),
    )
}

impl Journal {
    pub fn new(limits: &Limits) -> Self {
        Self {
            limits: limits.clone(),
            checkpoints: HashMap::new(),
            blobs: BlobStore::default(),
        }
    }

    pub fn get(&self, id: &str) -> Result<&Checkpoint> {
        let unknown = || {
            Code::NotFound.error(format!(
                "There is no checkpoint {}. Was it dropped?",
                quote(id)
            ))
        };
        self.checkpoints.get(id).ok_or_else(unknown)
    }

    /// Reads each place, and keeps the content of those that some checkpoint does not have yet.
    pub fn save(&mut self, places: Vec<Place>, room: Room, cancel: &Cancel) -> Result<Vec<Saved>> {
        let mut max_bytes = usize::MAX / 2;
        if room == Room::Limited {
            self.check_path_limit(&places)?;
            max_bytes = self.limits.checkpoint_bytes;
        }
        let saved: Result<Vec<Saved>> = places
            .into_iter()
            .map(|place| self.save_one(place, max_bytes, cancel))
            .collect();
        if saved.is_err() {
            self.free_unused_content();
        }
        saved
    }

    fn check_path_limit(&self, places: &[Place]) -> Result<()> {
        // The oldest checkpoint has every path that the others have.
        let Some(oldest) = self
            .checkpoints
            .values()
            .max_by_key(|point| point.paths.len())
        else {
            return Ok(());
        };
        let new_paths = places
            .iter()
            .filter(|place| !oldest.paths.contains_key(&place.real))
            .count();
        let entries: usize = self
            .checkpoints
            .values()
            .map(|point| point.paths.len())
            .sum();
        let new_entries: usize = places
            .iter()
            .map(|place| self.count_lacking(&place.real))
            .sum();
        let limit = self.limits.checkpoint_paths;
        if oldest.paths.len() + new_paths > limit
            || (entries + new_entries) / ENTRIES_PER_PATH > limit
        {
            return Err(too_many_paths(limit));
        }
        Ok(())
    }

    /// How many checkpoints have no entry for `path`.
    pub fn count_lacking(&self, path: &Path) -> usize {
        self.checkpoints
            .values()
            .filter(|point| !point.paths.contains_key(path))
            .count()
    }

    fn save_one(&mut self, place: Place, max_bytes: usize, cancel: &Cancel) -> Result<Saved> {
        cancel.check()?;
        let stat = state::stat(&place)?;
        let known = self
            .checkpoints
            .values()
            .find_map(|point| point.paths.get(&place.real));
        let state = match known {
            Some(entry) if self.count_lacking(&place.real) == 0 => {
                entry.read_now(&place, cancel)?
            }
            _ => self.keep(&place, stat, max_bytes, cancel)?,
        };
        Ok(Saved {
            place,
            state,
            owner: stat.map(|stat| stat.owner),
            shared: stat.and_then(Stat::shared),
        })
    }

    fn keep(
        &mut self,
        place: &Place,
        stat: Option<Stat>,
        max_bytes: usize,
        cancel: &Cancel,
    ) -> Result<PathState> {
        let size = stat.map_or(0, |stat| stat.size);
        let keep_content = |place: &Place| self.blobs.keep(place, size, max_bytes, cancel);
        let state = PathState::from_stat(place, stat, keep_content)?;
        if state == PathState::Special {
            return Err(Code::Unsupported.error(format!(
                "{} is a pipe, socket or device, which a checkpoint cannot bring back, so nothing was changed.",
                place.shown
            )));
        }
        Ok(state)
    }

    /// Notes what a change left at each path. This cannot fail, since the change has been made by now.
    pub fn record(&mut self, saved: Vec<Saved>, outcome: &Outcome) {
        let altered: Vec<Altered> = saved
            .into_iter()
            .filter_map(|before| Altered::find(before, outcome))
            .collect();
        for checkpoint in self.checkpoints.values_mut() {
            // All are looked up first, since one path may have taken what another is giving up.
            let origins: Vec<_> = altered
                .iter()
                .map(|path| checkpoint.origin_of(path.start.as_deref()))
                .collect();
            for (path, origin) in altered.iter().zip(origins) {
                checkpoint.record(path, origin);
            }
        }
    }

    pub fn free_unused_content(&mut self) {
        let mut used = HashSet::new();
        for checkpoint in self.checkpoints.values() {
            for entry in checkpoint.paths.values() {
                if let PathState::File { content, .. } = entry.first {
                    used.insert(content);
                }
            }
        }
        // A failure leaves the blob store as it was, and the next call tries again.
        let _ = self.blobs.retain(&used);
    }
}

impl Altered {
    /// `None` if the path is as it was.
    fn find(before: Saved, outcome: &Outcome) -> Option<Self> {
        let path = before.place.real.as_path();
        let likely = outcome.likely.state(path);
        let possible = outcome.possible.state(path);
        let last = match PathState::read(&before.place, &Cancel::default()) {
            Ok(state) => LastState::Seen(state),
            Err(_) => LastState::Predicted {
                likely: likely.clone(),
                possible: possible.clone(),
            },
        };
        let layout = if last.state().equals_but_for_mode(likely) {
            outcome.likely
        } else {
            outcome.possible
        };
        let start = layout.get(path).and_then(|node| node.start.clone());
        let is_same = match &last {
            LastState::Seen(state) => *state == before.state,
            LastState::Predicted { .. } => *likely == before.state && *possible == before.state,
        };
        if is_same {
            None
        } else {
            Some(Self {
                before,
                last,
                start,
            })
        }
    }
}

impl Checkpoint {
    /// Where the entry that is at `path` was when this checkpoint was made.
    fn origin_of(&self, path: Option<&Path>) -> Option<PathBuf> {
        let path = path?;
        match self.paths.get(path) {
            Some(entry) => entry.origin.clone(),
            None => Some(path.to_owned()),
        }
    }

    fn record(&mut self, Altered { before, last, .. }: &Altered, origin: Option<PathBuf>) {
        let path = &before.place.real;
        // The content of a path that is known already was not kept again, so only its first state can stand for it.
        let mut first = self
            .paths
            .get(path)
            .map_or(&before.state, |entry| &entry.first)
            .clone();
        if let Some(identity) = before.shared
            && first.is_file()
        {
            first = self.shared.entry(identity).or_insert(first).clone();
        }
        let entry = self.paths.entry(path.clone()).or_insert_with(|| Entry {
            first,
            last: LastState::Seen(before.state.clone()),
            origin: None,
            disturbed: false,
            owner: before.owner,
            shared: None,
        });
        entry.disturbed |= !entry.last.explains(&before.state);
        entry.last = last.clone();
        entry.shared = before.shared.or(entry.shared);
        entry.origin = match last.state() {
            PathState::Absent => None,
            state if origin.is_none() && *state == entry.first => Some(path.clone()),
            _ => origin,
        };

        // Writing a file through one of its names changed what is under the others.
        if before.shared.is_some() && last.state().is_file() {
            for twin in self.paths.values_mut() {
                if twin.shared == before.shared && twin.last.explains(&before.state) {
                    twin.last = last.clone();
                }
            }
        }
    }
}

impl Entry {
    /// What is at this entry's path. If its mode keeps us from reading it, it is taken to be as we left it.
    pub fn read_now(&self, place: &Place, cancel: &Cancel) -> Result<PathState> {
        match PathState::read(place, cancel) {
            Err(error) if error.code == Code::NotAllowed => Ok(self.last.state().clone()),
            result => result,
        }
    }
}

pub fn too_many_paths(limit: usize) -> Error {
    Code::TooLarge.error(format!(
        "Undoing this would take the checkpoints past their limit of {limit} paths, so nothing was changed. Ask the \
         user to make this change, or to drop a checkpoint."
    ))
}
