//! Works out where each file that a command left has come from: it was edited, moved, made, or moved in from a place
//! that is not covered. The last kind is an *import*. It looks new, but removing it would lose someone's only copy.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::event::Altered;
use super::state::{LastState, PathState};
use super::store::codec::AnyPath;
use crate::files::clock::{self, Moment};
use crate::files::mirror::Difference;
use crate::files::mirror::tree::{EntryId, Node, Tree};

/// A difference that is the agent's, or may be.
#[derive(Clone)]
pub struct Attributed {
    pub difference: Difference,
    pub initial_path: Option<PathBuf>,
    pub is_import: bool,
}

/// What has happened since the newest checkpoint.
#[derive(Default)]
pub struct Origins {
    /// Since when something of the agent's has been running.
    busy_since: Option<Moment>,
    /// The earlier such stretches. What was born within one is the agent's, wherever it was made.
    busy_times: Vec<RangeInclusive<Moment>>,
    /// What the agent has taken out of the covered files, and may bring back.
    departed: HashSet<EntryId>,
}

impl Origins {
    pub fn busy_since(&self) -> Option<Moment> {
        self.busy_since
    }

    pub fn resume(busy_since: Option<Moment>) -> Self {
        Self {
            busy_since,
            ..Self::default()
        }
    }

    /// Holds the thread for up to a tick of the clock, so that what is born from now on can be told from what was before.
    pub fn become_busy(&mut self) {
        if self.busy_since.is_none() {
            let now = clock::now();
            clock::wait_past(now);
            self.busy_since = Some(now);
        }
    }

    pub fn become_idle(&mut self) {
        if let Some(start) = self.busy_since.take() {
            self.busy_times.push(start..=clock::now());
        }
    }

    /// For a checkpoint that was made at `created`.
    pub fn start_afresh(&mut self, created: Moment, is_busy: bool) {
        *self = Self::resume(is_busy.then_some(created));
    }

    /// `before` is the tree that the differences are from.
    pub fn attribute(&mut self, differences: Vec<Difference>, before: &Tree) -> Vec<Attributed> {
        let initial_paths = initial_paths(&differences);
        for difference in &differences {
            let gone = difference
                .old
                .as_ref()
                .filter(|_| !difference.is_same_entry());
            let covered = gone.filter(|node| node.uncovered().is_none());
            self.departed.extend(covered.map(|node| node.facts.id()));
        }
        let mut covered_before = None;
        let mut attributed = Vec::new();
        for (difference, (initial_path, was_moved)) in differences.into_iter().zip(initial_paths) {
            let arrival = difference
                .new
                .as_ref()
                .filter(|_| !was_moved && !difference.is_same_entry());
            let is_import = arrival.is_some_and(|node| {
                !self.is_accounted_for(node)
                    && !covered_before
                        .get_or_insert_with(|| covered_ids(before))
                        .contains(&node.facts.id())
            });
            attributed.push(Attributed {
                difference,
                initial_path,
                is_import,
            });
        }
        attributed
    }

    /// Whether removing it would lose nothing but the agent's own work.
    fn is_accounted_for(&self, node: &Node) -> bool {
        let born = node.facts.born;
        node.facts.is_shared
            || node.uncovered().is_some()
            || self.busy_since.is_some_and(|start| born > start)
            || self
                .busy_times
                .iter()
                .any(|time| born > *time.start() && time.contains(&born))
            || self.departed.contains(&node.facts.id())
    }
}

/// For each difference, where its new entry was before, and whether that was seen to move from there.
fn initial_paths(differences: &[Difference]) -> Vec<(Option<PathBuf>, bool)> {
    let mut sources: HashMap<EntryId, &Path> = HashMap::new();
    for difference in differences.iter().filter(|it| !it.is_same_entry()) {
        if let Some(old) = &difference.old {
            sources.insert(old.facts.id(), &difference.path);
        }
    }
    let mut moved_from = Vec::new();
    for difference in differences {
        let arrival = difference
            .new
            .as_ref()
            .filter(|_| !difference.is_same_entry());
        moved_from.push(arrival.and_then(|new| sources.remove(&new.facts.id())));
    }
    let moved_away: HashSet<&Path> = moved_from.iter().flatten().copied().collect();

    let mut paths = Vec::new();
    for (difference, source) in differences.iter().zip(moved_from) {
        // Many programs edit a file by putting a new one in its place.
        let is_edit = match (&difference.old, &difference.new) {
            (Some(old), Some(new)) => {
                old.is_folder() == new.is_folder()
                    && !moved_away.contains(difference.path.as_path())
            }
            _ => false,
        };
        let initial_path = source.or(is_edit.then_some(&difference.path));
        paths.push((initial_path.map(Path::to_owned), source.is_some()));
    }
    paths
}

fn covered_ids(tree: &Tree) -> HashSet<EntryId> {
    let mut ids = HashSet::new();
    tree.for_each(&mut |node| {
        if node.uncovered().is_none() {
            ids.insert(node.facts.id());
        }
    });
    ids
}

impl Attributed {
    /// For when no checkpoint needs to know the origin.
    pub fn plain(difference: Difference) -> Self {
        Self {
            difference,
            initial_path: None,
            is_import: false,
        }
    }

    pub fn into_altered(self) -> Altered {
        let Difference { path, old, new, .. } = self.difference;
        let facts = old.as_ref().map(|node| node.facts);
        Altered {
            path,
            before: PathState::of_node(old.as_ref()),
            owner: facts.map(|facts| facts.owner),
            shared: facts
                .filter(|facts| facts.is_shared)
                .map(|facts| facts.identity),
            // Only a checkpoint that has no baseline asks, and it cannot know.
            unrecorded_change: Moment::MAX,
            last: LastState::Seen(PathState::of_node(new.as_ref())),
            initial_path: self.initial_path.map(AnyPath),
            is_import: self.is_import,
        }
    }
}
