//! Holds all the checkpoints of a toolkit, and saves what is at a path before a change alters it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::blobs::BlobStore;
use super::hard_links::HardLinks;
use super::layout::Layout;
use super::state::{self, PathState};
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
    pub hard_links: HardLinks,
}

/// A path just before a change.
#[derive(Clone)]
pub struct Saved {
    pub place: Place,
    pub state: PathState,
    pub owner: Option<Owner>,
    /// The identity of a file with hard links.
    pub shared: Option<Identity>,
}

impl Saved {
    pub fn new(place: Place, state: PathState, stat: Option<Stat>) -> Self {
        Self {
            place,
            state,
            owner: stat.map(|stat| stat.owner),
            shared: stat.and_then(Stat::shared),
        }
    }
}

pub fn layout_of(saved: &[Saved]) -> Layout {
    let mut layout = Layout::default();
    for path in saved {
        layout.add(&path.place.real, &path.state, path.shared);
    }
    layout
}

impl Journal {
    pub fn new(limits: &Limits) -> Self {
        Self {
            limits: limits.clone(),
            checkpoints: HashMap::new(),
            blobs: BlobStore::default(),
            hard_links: HardLinks::default(),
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

    /// Reads each place, and keeps the content of those that some checkpoint does not have yet. If one fails or would
    /// pass a limit, nothing is kept.
    pub fn save(&mut self, places: Vec<Place>, cancel: &Cancel) -> Result<Vec<Saved>> {
        self.check_path_limit(&places)?;
        let mut saved = Vec::new();
        for place in places {
            match self.save_one(place, cancel) {
                Ok(path) => saved.push(path),
                Err(error) => {
                    self.free_unused_content();
                    return Err(error);
                }
            }
        }
        Ok(saved)
    }

    fn save_one(&mut self, place: Place, cancel: &Cancel) -> Result<Saved> {
        cancel.check()?;
        let stat = state::stat(&place)?;
        let state = match self.entry_if_all_have(&place.real) {
            // Each checkpoint has the content that it needs, so the path is only read.
            Some(entry) => entry.read_now(&place, cancel)?,
            None => self.keep(&place, stat, self.limits.checkpoint_bytes, cancel)?,
        };
        Ok(Saved::new(place, state, stat))
    }

    /// One checkpoint's entry for `path`, provided that every checkpoint has one.
    fn entry_if_all_have(&self, path: &Path) -> Option<&Entry> {
        if self.count_lacking(path) > 0 {
            return None;
        }
        self.checkpoints.values().next()?.paths.get(path)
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

    /// Reads a place, and copies a file's content to the blob store, which may grow to `max_bytes`.
    pub fn keep(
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

impl Entry {
    /// Whether `now`, which is what is at this entry's path, may hold someone else's work.
    pub fn has_outside_change(&self, now: &PathState) -> bool {
        self.disturbed || !self.last.explains(now)
    }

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
