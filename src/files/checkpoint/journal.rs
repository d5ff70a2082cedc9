//! Holds all the checkpoints of a toolkit, and saves what is at a path before a change alters it.

use std::collections::HashSet;
use std::path::Path;

use super::contents::{Contents, Room};
use super::event::Event;
use super::hard_links::HardLinks;
use super::layout::Layout;
use super::outside::OutsideChanges;
use super::state::{self, PathState};
use super::unrecorded::FolderLog;
use super::{Checkpoint, Entry};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::files::clock::Moment;
use crate::files::folder::{Identity, Owner};
use crate::files::{Hash, Place, Stat};
use crate::limits::Limits;
use crate::text::quote;

/// Each checkpoint has its own entry for a path. The limit allows for this many on average.
pub const ENTRIES_PER_PATH: usize = 20;

pub struct Journal {
    pub limits: Limits,
    /// Oldest first.
    pub checkpoints: Vec<Checkpoint>,
    /// How many there have been.
    pub made: u64,
    pub outside: OutsideChanges,
    pub blobs: Contents,
    pub hard_links: HardLinks,
    pub folders: FolderLog,
    /// The events that the store does not have yet.
    pub unsaved: Vec<Event>,
}

/// A path just before a change.
#[derive(Clone)]
pub struct Saved {
    pub place: Place,
    pub state: PathState,
    pub owner: Option<Owner>,
    /// The identity of a file with hard links.
    pub shared: Option<Identity>,
    /// When the path last changed in a way that no event tells of.
    pub unrecorded_change: Moment,
}

impl Saved {
    pub fn new(place: Place, state: PathState, stat: Option<Stat>) -> Self {
        Self {
            place,
            state,
            owner: stat.map(|stat| stat.owner),
            shared: stat.and_then(Stat::shared),
            unrecorded_change: stat.map_or(0, |stat| stat.changed),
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
    pub fn new(limits: &Limits, blobs: Contents) -> Self {
        Self {
            limits: limits.clone(),
            checkpoints: Vec::new(),
            made: 0,
            outside: OutsideChanges::default(),
            blobs,
            hard_links: HardLinks::default(),
            folders: FolderLog::default(),
            unsaved: Vec::new(),
        }
    }

    pub fn get(&self, id: &str) -> Result<&Checkpoint> {
        let unknown = || {
            Code::NotFound.error(format!(
                "There is no checkpoint {}. Was it dropped?",
                quote(id)
            ))
        };
        let mut checkpoints = self.checkpoints.iter().rev();
        checkpoints
            .find(|point| point.header.id == id)
            .ok_or_else(unknown)
    }

    /// Applies an event, and has it saved if there is a store.
    pub fn log(&mut self, event: Event) {
        if self.checkpoints.is_empty() && !matches!(event, Event::Created(_)) {
            return;
        }
        self.apply(&event);
        if matches!(self.blobs, Contents::Stored(_)) {
            self.unsaved.push(event);
        }
    }

    /// For a command that runs while the root is not mirrored.
    pub fn note_missed(&mut self, reason: String) {
        if self
            .checkpoints
            .last()
            .is_some_and(|newest| newest.missed.is_none())
        {
            self.log(Event::Missed { reason });
        }
    }

    /// Gives the size of the content that only this checkpoint needed.
    pub fn drop_checkpoint(&mut self, id: &str) -> Result<u64> {
        let used_before = self.used_content();
        self.log(Event::Dropped { id: id.to_owned() });
        if self.checkpoints.is_empty() {
            self.hard_links.clear();
            self.folders = FolderLog::default();
        }
        let used = self.used_content();
        let mut freed_bytes = 0;
        for &hash in used_before.difference(&used) {
            freed_bytes += self.blobs.size(hash)?;
        }
        self.blobs.free_all_but(|| used);
        Ok(freed_bytes)
    }

    /// Reads each place, and keeps the content of those that some checkpoint does not have yet, or with
    /// `keeps_all` of every one. If one fails or would pass a limit, nothing is kept.
    pub fn save(
        &mut self,
        places: Vec<Place>,
        keeps_all: bool,
        cancel: &Cancel,
    ) -> Result<Vec<Saved>> {
        self.check_path_limit(&places)?;
        let mut saved = Vec::new();
        for place in places {
            match self.save_one(place, keeps_all, cancel) {
                Ok(path) => saved.push(path),
                Err(error) => {
                    self.free_unused_content();
                    return Err(error);
                }
            }
        }
        Ok(saved)
    }

    fn save_one(&mut self, place: Place, keeps_all: bool, cancel: &Cancel) -> Result<Saved> {
        cancel.check()?;
        let stat = state::stat(&place)?;
        let room = Room::Limited(self.limits.checkpoint_bytes);
        let state = match self.entry_if_all_have(&place.real) {
            // Each checkpoint has the content that it needs, so the path is only read.
            Some(entry) if !keeps_all => entry.read_now(&place, cancel)?,
            _ => match self.keep(&place, stat, room, cancel) {
                Err(error) if error.code == Code::NotAllowed => {
                    let entry = self.entry_if_all_have(&place.real).ok_or(error)?;
                    entry.read_now(&place, cancel)?
                }
                kept => kept?,
            },
        };
        Ok(Saved::new(place, state, stat))
    }

    /// One checkpoint's entry for `path`, provided that every checkpoint has one.
    fn entry_if_all_have(&self, path: &Path) -> Option<&Entry> {
        if self.count_lacking(path) > 0 {
            return None;
        }
        self.checkpoints.first()?.paths.get(path)
    }

    fn check_path_limit(&self, places: &[Place]) -> Result<()> {
        // The oldest checkpoint has every path that the others have.
        let Some(oldest) = self
            .checkpoints
            .iter()
            .max_by_key(|point| point.paths.len())
        else {
            return Ok(());
        };
        let new_paths = places
            .iter()
            .filter(|place| !oldest.paths.contains_key(&place.real))
            .count();
        let entries: usize = self.checkpoints.iter().map(|point| point.paths.len()).sum();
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
            .iter()
            .filter(|point| !point.paths.contains_key(path))
            .count()
    }

    /// Reads a place, and keeps a file's content.
    pub fn keep(
        &mut self,
        place: &Place,
        stat: Option<Stat>,
        room: Room,
        cancel: &Cancel,
    ) -> Result<PathState> {
        let size = stat.map_or(0, |stat| stat.size);
        let keep_content = |place: &Place| self.blobs.keep(place, size, room, cancel);
        let state = PathState::from_stat(place, stat, keep_content)?;
        if state == PathState::Special {
            return Err(Code::Unsupported.error(format!(
                "{} is a pipe, socket or device, which a checkpoint cannot bring back, so nothing was changed.",
                place.shown
            )));
        }
        Ok(state)
    }

    pub fn used_content(&self) -> HashSet<Hash> {
        used_content(&self.checkpoints, &self.outside)
    }

    pub fn free_unused_content(&mut self) {
        self.blobs
            .free_all_but(|| used_content(&self.checkpoints, &self.outside));
    }
}

fn used_content(checkpoints: &[Checkpoint], outside: &OutsideChanges) -> HashSet<Hash> {
    let entries = checkpoints.iter().flat_map(|point| point.paths.values());
    let states = entries.flat_map(Entry::versions);
    states
        .chain(outside.states())
        .filter_map(PathState::content)
        .collect()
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
