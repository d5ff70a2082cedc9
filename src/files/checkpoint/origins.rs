//! Works out where each file that a command left has come from: it was edited, moved, made, or moved in from a place
//! that is not covered. The last kind is an *import*. It looks new, but removing it would lose someone's only copy.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::event::{Altered, Author};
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
    /// When anything of the agent's was running.
    pub busy: Stretches,
    /// When a command, a snippet or a custom tool was. What was born then is the agent's, wherever it was made.
    pub executing: Stretches,
    /// What the agent has taken out of the covered files, and may bring back.
    departed: HashSet<EntryId>,
    imports: HashSet<EntryId>,
}

/// Stretches of time. Each leaves out its start.
#[derive(Default)]
pub struct Stretches {
    /// The start of the one that is not over yet.
    pub since: Option<Moment>,
    over: Vec<RangeInclusive<Moment>>,
}

impl Stretches {
    pub fn start(&mut self, moment: Moment) {
        self.since.get_or_insert(moment);
    }

    pub fn end(&mut self) {
        if let Some(start) = self.since.take() {
            self.over.push(start + 1..=clock::now());
        }
    }

    fn contain(&self, moment: Moment) -> bool {
        self.since.is_some_and(|start| moment > start)
            || self.over.iter().any(|stretch| stretch.contains(&moment))
    }
}

/// Where an entry was before a change.
struct Provenance {
    initial_path: Option<PathBuf>,
    was_seen_to_move: bool,
}

impl Origins {
    /// `before` is the tree that the differences are from.
    pub fn attribute(
        &mut self,
        author: Author,
        differences: Vec<Difference>,
        before: &Tree,
    ) -> Vec<Attributed> {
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
        for (difference, provenance) in differences.into_iter().zip(initial_paths) {
            let has_arrived = !provenance.was_seen_to_move && !difference.is_same_entry();
            let mut is_import = false;
            if let Some(node) = difference.new.as_ref().filter(|_| has_arrived) {
                let id = node.facts.id();
                // A hard link to a covered file has an old time of birth too.
                let mut was_covered = || {
                    covered_before
                        .get_or_insert_with(|| covered_ids(before))
                        .contains(&id)
                };
                is_import = self.imports.contains(&id)
                    || !(self.is_accounted_for(author, node) || was_covered());
                if is_import {
                    self.imports.insert(id);
                }
            }
            attributed.push(Attributed {
                difference,
                initial_path: provenance.initial_path,
                is_import,
            });
        }
        attributed
    }

    /// Whether removing it would lose nothing but the author's own work.
    fn is_accounted_for(&self, author: Author, node: &Node) -> bool {
        let times = match author {
            Author::Uncertain => &self.busy,
            _ => &self.executing,
        };
        node.uncovered().is_some()
            || times.contain(node.facts.born)
            || self.departed.contains(&node.facts.id())
    }
}

/// For each difference, where its new entry was before.
fn initial_paths(differences: &[Difference]) -> Vec<Provenance> {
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
        paths.push(Provenance {
            initial_path: initial_path.map(Path::to_owned),
            was_seen_to_move: source.is_some(),
        });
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
