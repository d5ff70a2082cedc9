//! Checkpoints. Each holds, for every path that a commit has touched since, what was there first and what the last
//! commit left, so that anyone else's change to it shows.

mod restore;
mod review;
mod state;
mod vault;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use parking_lot::RwLock;
use state::State;
use vault::Vault;

use super::commit::missing_parents;
use super::folder::{Identity, Owner};
use super::plan::{Change, present};
use super::walk::{Depth, Skip, Status, Walk};
use super::{Place, Root, Stat};
use crate::cancel::Cancel;
use crate::error::{Code, Result};
use crate::limits::Limits;
use crate::text::quote;

const MOST_CHECKPOINTS: usize = 10_000;
/// Each checkpoint has its own entry for a path. The limit allows for this many on average.
const ENTRIES_PER_PATH: usize = 20;

pub struct Checkpoints {
    journal: RwLock<Journal>,
}

struct Journal {
    limits: Limits,
    checkpoints: HashMap<String, Checkpoint>,
    vault: Vault,
}

#[derive(Default)]
struct Checkpoint {
    /// In path order, so a folder comes before its content.
    paths: BTreeMap<PathBuf, Touched>,
    /// The first state of each file with several names, which is the same whichever name is touched later.
    shared: HashMap<Identity, State>,
}

struct Touched {
    first: State,
    left: State,
    /// Someone else changed it between two of our changes.
    disturbed: bool,
    owner: Option<Owner>,
    shared: Option<Identity>,
}

/// A path just before a change.
struct Saved {
    place: Place,
    state: State,
    owner: Option<Owner>,
    shared: Option<Identity>,
}

impl Checkpoints {
    pub fn new(limits: &Limits) -> Self {
        Self {
            journal: RwLock::new(Journal {
                limits: limits.clone(),
                checkpoints: HashMap::new(),
                vault: Vault::default(),
            }),
        }
    }

    pub fn create(&self) -> Result<String> {
        let mut journal = self.journal.write();
        if journal.checkpoints.len() >= MOST_CHECKPOINTS {
            return Err(
                Code::TooLarge.error(format!("There are {MOST_CHECKPOINTS} checkpoints already. Drop some first."))
            );
        }
        let id = format!("cp_{:012x}", fastrand::u64(..1 << 48));
        journal.checkpoints.insert(id.clone(), Checkpoint::default());
        Ok(id)
    }

    pub fn remove(&self, id: &str) -> Result<()> {
        let mut journal = self.journal.write();
        journal.get(id)?;
        journal.checkpoints.remove(id);
        journal.sweep();
        Ok(())
    }

    pub fn clear(&self) {
        let mut journal = self.journal.write();
        (journal.checkpoints, journal.vault) = Default::default();
    }

    /// Runs `apply` once there is a way back from `changes`, and not at all if there can be none.
    pub(super) fn around(
        &self,
        root: &Root,
        changes: &[Change],
        cancel: &Cancel,
        apply: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let journal = self.journal.read();
        if journal.checkpoints.is_empty() {
            return apply();
        }
        drop(journal);
        let mut journal = self.journal.write();
        let places = touched(root, changes, journal.limits.checkpoint_paths, cancel)?;
        journal.record(places, cancel, apply)
    }
}

impl Journal {
    fn get(&self, id: &str) -> Result<&Checkpoint> {
        self.checkpoints
            .get(id)
            .ok_or_else(|| Code::NotFound.error(format!("There is no checkpoint {}. Was it dropped?", quote(id))))
    }

    fn record(&mut self, places: Vec<Place>, cancel: &Cancel, apply: impl FnOnce() -> Result<()>) -> Result<()> {
        let saved = self.save(places, true, cancel).inspect_err(|_| self.sweep())?;
        let result = apply();
        // Even a failure is recorded, in case part of it stands.
        saved.into_iter().for_each(|saved| self.note(saved));
        result.inspect_err(|_| self.sweep())
    }

    /// A restore is not limited: the way back must never be refused for lack of a way back from it.
    fn save(&mut self, places: Vec<Place>, is_limited: bool, cancel: &Cancel) -> Result<Vec<Saved>> {
        let lacking =
            |place: &Place| self.checkpoints.values().filter(|point| !point.paths.contains_key(&place.real)).count();
        // The oldest checkpoint has every path that the others have.
        let oldest = self.checkpoints.values().max_by_key(|point| point.paths.len()).map(|point| &point.paths);
        let distinct = oldest
            .map_or(0, |paths| paths.len() + places.iter().filter(|place| !paths.contains_key(&place.real)).count());
        let entries =
            self.checkpoints.values().map(|point| point.paths.len()).chain(places.iter().map(lacking)).sum::<usize>();
        if is_limited && distinct.max(entries / ENTRIES_PER_PATH) > self.limits.checkpoint_paths {
            return Err(too_many_paths(self.limits.checkpoint_paths));
        }
        let most_bytes = if is_limited { self.limits.checkpoint_bytes } else { usize::MAX / 2 };
        let save = |place: Place| {
            cancel.check()?;
            let stat = place.stat().ok().flatten();
            let owner = stat.map(|stat| stat.owner);
            let shared = stat.and_then(Stat::shared);
            if lacking(&place) == 0 {
                return Ok(Saved { state: State::now(&place), place, owner, shared });
            }
            match State::of(&place, |place, stat| self.vault.keep(place, stat.size, most_bytes, cancel))? {
                State::Unknown => Err(Code::Unsupported.error(format!(
                    "{} is a pipe, socket or device, which a checkpoint cannot bring back, so nothing was changed.",
                    place.shown
                ))),
                state => Ok(Saved { place, state, owner, shared }),
            }
        };
        places.into_iter().map(save).collect()
    }

    fn note(&mut self, Saved { place, state, owner, shared }: Saved) {
        let now = State::now(&place);
        if now == state {
            return;
        }
        for checkpoint in self.checkpoints.values_mut() {
            // The content of a path that is known already was not kept again, so only its first state can stand for it.
            let earliest = checkpoint.paths.get(&place.real).map_or(&state, |touched| &touched.first).clone();
            let first = shared
                .filter(|_| matches!(earliest, State::File { .. }))
                .map_or(&earliest, |file| checkpoint.shared.entry(file).or_insert_with(|| earliest.clone()))
                .clone();
            let touched = checkpoint.paths.entry(place.real.clone());
            let touched =
                touched.or_insert_with(|| Touched { first, left: state.clone(), disturbed: false, owner, shared });
            touched.disturbed |= touched.left != state;
            (touched.left, touched.shared) = (now.clone(), shared.or(touched.shared));
            if shared.is_some() && matches!(now, State::File { .. }) {
                let twins = checkpoint.paths.values_mut().filter(|twin| twin.shared == shared && twin.left == state);
                twins.for_each(|twin| twin.left = now.clone());
            }
        }
    }

    /// Frees the content that no checkpoint refers to.
    fn sweep(&mut self) {
        let firsts = self.checkpoints.values().flat_map(|checkpoint| checkpoint.paths.values());
        let content =
            |touched: &Touched| if let State::File { content, .. } = touched.first { Some(content) } else { None };
        // If there is no room to compact in, the space is freed by a later sweep.
        let _ = self.vault.retain(&firsts.filter_map(content).collect::<HashSet<_>>());
    }
}

/// Every path whose state `changes` may alter.
fn touched(root: &Root, changes: &[Change], limit: usize, cancel: &Cancel) -> Result<Vec<Place>> {
    let mut places = Vec::new();
    for change in changes {
        places.extend(change.creates().map(|place| missing_parents(root, place)).transpose()?.unwrap_or_default());
        places.extend(change.places().cloned());
        let (tree, new_top) = match change {
            Change::Delete { place, recursive: true, .. } => (place, None),
            Change::Move { from, to } => (from, Some(to)),
            _ => continue,
        };
        for entry in
            Walk::new(root, &present(tree)?, Skip::NOTHING, Depth::ANY, cancel)?.filter(|entry| entry.depth > 0)
        {
            let place = entry.place();
            if let Status::Unreadable(error) = entry.status {
                return Err(error);
            }
            let below = place.real.strip_prefix(&tree.real).ok();
            places.extend(new_top.zip(below).map(|(top, below)| root.place(top.real.join(below), None)));
            places.push(place);
            if places.len() > limit {
                return Err(too_many_paths(limit));
            }
        }
    }
    places.sort_by(|a, b| a.real.cmp(&b.real));
    places.dedup_by(|a, b| a.real == b.real);
    cancel.check().map(|()| places)
}

fn too_many_paths(limit: usize) -> crate::error::Error {
    Code::TooLarge.error(format!(
        "Undoing this would take the checkpoints past their limit of {limit} paths, so nothing was changed. Ask the user \
         to make this change, or to drop a checkpoint."
    ))
}
