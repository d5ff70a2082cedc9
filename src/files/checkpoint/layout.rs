//! Models the paths that one commit or restore touches, with no I/O. Playing the steps on it tells where each entry
//! came from, and what should be at each path afterwards.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::state::PathState;
use crate::files::Identity;

/// An absent path has no node.
#[derive(Clone, Default)]
pub struct Layout {
    nodes: BTreeMap<PathBuf, Node>,
}

#[derive(Clone)]
pub struct Node {
    pub state: PathState,
    /// Where this entry was before the first step. An edited file is still the same entry; a new one has no such path.
    pub initial_path: Option<PathBuf>,
    /// The identity of a file with hard links. Nodes with the same one are one file, and change together.
    pub shared: Option<Identity>,
}

#[derive(Debug)]
pub enum Step {
    /// Makes an entry, or replaces a file's content.
    Put {
        path: PathBuf,
        state: PathState,
        initial_path: Option<PathBuf>,
    },
    /// Moves an entry with all that is in it. A file may replace a file.
    Move { from: PathBuf, to: PathBuf },
    /// Two files trade names.
    Swap(PathBuf, PathBuf),
    /// Removes an entry with all that is in it. A restore empties a folder first.
    Remove(PathBuf),
}

impl Step {
    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Put { path, .. } | Self::Remove(path) => vec![path],
            Self::Move {
                from: one,
                to: other,
            }
            | Self::Swap(one, other) => vec![one, other],
        }
    }
}

impl Layout {
    /// Adds what is at `path` before the first step.
    pub fn add(&mut self, path: &Path, state: &PathState, shared: Option<Identity>) {
        if *state == PathState::Absent {
            return;
        }
        let node = Node {
            state: state.clone(),
            initial_path: Some(path.to_owned()),
            shared,
        };
        self.nodes.insert(path.to_owned(), node);
    }

    pub fn get(&self, path: &Path) -> Option<&Node> {
        self.nodes.get(path)
    }

    pub fn state(&self, path: &Path) -> &PathState {
        self.get(path)
            .map_or(&PathState::Absent, |node| &node.state)
    }

    /// In path order, so a folder comes before its content.
    #[cfg(test)]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&PathBuf, &Node)> {
        self.nodes.iter()
    }

    /// The node at `top`, and all below it.
    pub fn tree<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Node)> {
        let from_top = self
            .nodes
            .range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        from_top.take_while(move |(path, _)| path.starts_with(top))
    }

    pub fn set_mode(&mut self, path: &Path, mode: u32) {
        let Some(node) = self.nodes.get_mut(path) else {
            return;
        };
        if node.state.mode() != Some(mode) {
            node.state.set_mode(mode);
            for name in self.names_of(path) {
                name.state.set_mode(mode);
            }
        }
    }

    pub fn apply(&mut self, step: &Step) {
        match step {
            Step::Put {
                path,
                state,
                initial_path,
            } => self.put(path, state, initial_path),
            Step::Move { from, to } => {
                let moved = self.take_tree(from);
                self.put_tree(moved, from, to);
            }
            Step::Swap(one, other) => {
                let from_one = self.take_tree(one);
                let from_other = self.take_tree(other);
                self.put_tree(from_one, one, other);
                self.put_tree(from_other, other, one);
            }
            Step::Remove(path) => {
                self.take_tree(path);
            }
        }
    }

    fn put(&mut self, path: &Path, state: &PathState, initial_path: &Option<PathBuf>) {
        let Some(old) = self.get(path).filter(|old| old.shared.is_some()) else {
            let node = Node {
                state: state.clone(),
                initial_path: initial_path.clone(),
                shared: None,
            };
            self.nodes.insert(path.to_owned(), node);
            return;
        };
        // A file with hard links is written in place, so what is moved onto one of its names arrives under all of them.
        let is_moved_in = old.initial_path != *initial_path;
        for name in self.names_of(path) {
            name.state = state.clone();
            if is_moved_in {
                name.initial_path = initial_path.clone();
            }
        }
    }

    /// The nodes for all the names of the file at `path`. Empty unless it has hard links.
    fn names_of(&mut self, path: &Path) -> Vec<&mut Node> {
        let Some(identity) = self.get(path).and_then(|node| node.shared) else {
            return Vec::new();
        };
        let nodes = self.nodes.values_mut();
        nodes.filter(|node| node.shared == Some(identity)).collect()
    }

    fn take_tree(&mut self, top: &Path) -> Vec<(PathBuf, Node)> {
        let paths: Vec<PathBuf> = self.tree(top).map(|(path, _)| path.clone()).collect();
        paths
            .iter()
            .filter_map(|path| self.nodes.remove_entry(path))
            .collect()
    }

    fn put_tree(&mut self, nodes: Vec<(PathBuf, Node)>, from: &Path, to: &Path) {
        for (path, node) in nodes {
            self.nodes.insert(rebase(&path, from, to), node);
        }
    }
}

/// Where `path`, which is at or below `from`, ends up when `from` moves to `to`.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> PathBuf {
    to.iter()
        .chain(path.iter().skip(from.iter().count()))
        .collect()
}
