//! Works out the steps of a restore, with no I/O.
//!
//! The process may die after any step, and the blob store with it. So every file that the restore keeps must be on the
//! disk, in its old version or its new one, after every step. That gives the order:
//!
//! 1. Each path is filled with what belongs there, by moving the file back if it is unchanged and from the blob store if
//!    not. A path waits while it holds the only copy of a file that belongs elsewhere.
//! 2. What still waits is part of a cycle, has a folder where a file belongs or the reverse, or has a hard-linked file
//!    that must not be written. Whatever is in its way is parked under another name in the same folder.
//! 3. Only then is anything removed.
//!
//! A file or folder has up to three paths here. Say that the agent moved `a` to `b`, and the plan so far has parked it:
//! its *destination* is `a`, its *initial path* is `b`, and its *current path* is the parking name.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Targets;
use crate::files::checkpoint::layout::{Layout, Node, Step, rebase};
use crate::files::checkpoint::state::PathState;
use crate::files::folder::{Identity, Owner};

/// One path of a restore.
pub struct Target {
    /// What belongs at the path.
    pub wanted: PathState,
    /// Who should own it.
    pub owner: Option<Owner>,
    pub occupant: Occupant,
}

/// What is known about the file or folder that is at a path when the restore starts.
#[derive(Default)]
pub struct Occupant {
    /// Where it was at the checkpoint. `None` if it is new, or nothing is there.
    pub checkpoint_path: Option<PathBuf>,
    /// It has hard links, and one of its names belongs to another file, which writing it would overwrite.
    pub has_foreign_links: bool,
    /// For a folder, some of the paths in it that are not part of this restore.
    pub foreign_content: Vec<String>,
}

struct Planner<'a> {
    targets: &'a Targets,
    /// The disk as it will be after `steps`.
    layout: Layout,
    steps: Vec<Step>,
    /// The paths that do not have what belongs there yet.
    pending: BTreeSet<&'a Path>,
    /// The destination of each entry that the restore keeps, by its initial path.
    destinations: HashMap<&'a Path, &'a Path>,
    /// The current path of each such entry, by its destination.
    current_paths: HashMap<&'a Path, PathBuf>,
    /// Hard-linked files that must not be written, because one of their names needs the content that they have.
    frozen: HashSet<Identity>,
    parked: Vec<PathBuf>,
}

pub fn plan(layout: Layout, targets: &Targets) -> Vec<Step> {
    let mut planner = Planner::new(layout, targets);
    let paths: Vec<&Path> = planner.pending.iter().copied().collect();
    for path in &paths {
        planner.fill_chain(path);
    }
    // A folder comes before its content, so after this every path is filled.
    for path in paths {
        if planner.pending.contains(path) && !planner.can_fill(path) {
            planner.park(path);
        }
        planner.fill_chain(path);
    }
    planner.remove_the_rest();
    planner.steps
}

/// A free name beside `path`, by which a person can tell what it holds.
pub fn parking_name(path: &Path) -> PathBuf {
    let prefix = parking_prefix(path);
    let number = fastrand::u32(..);
    path.with_file_name(format!("{prefix}{number:08x}.kept"))
}

/// How the parking names for `path` begin.
pub fn parking_prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    format!("{}.toolcrib-", &name[..name.floor_char_boundary(200)])
}

impl<'a> Planner<'a> {
    fn new(layout: Layout, targets: &'a Targets) -> Self {
        let mut planner = Self {
            targets,
            layout,
            steps: Vec::new(),
            pending: BTreeSet::new(),
            destinations: HashMap::new(),
            current_paths: HashMap::new(),
            frozen: HashSet::new(),
            parked: Vec::new(),
        };
        for (path, target) in targets {
            let is_filled = planner.has_wanted_content(path);
            if is_filled || target.occupant.has_foreign_links {
                planner.freeze(path);
            }
            if !is_filled && target.wanted != PathState::Absent {
                planner.pending.insert(path);
            }
        }
        for (path, target) in targets {
            if let Some(destination) = &target.occupant.checkpoint_path {
                planner.assign_destination(path, destination);
            }
        }
        planner
    }

    /// Notes that the entry at `path` belongs at `destination`, unless it is of no use there.
    fn assign_destination(&mut self, path: &'a Path, destination: &'a Path) {
        if self.has_wanted_content(path) {
            return;
        }
        if !self.pending.contains(destination) || self.current_paths.contains_key(destination) {
            return;
        }
        let kind = std::mem::discriminant(self.layout.state(path));
        if kind == std::mem::discriminant(&self.targets[destination].wanted) {
            self.destinations.insert(path, destination);
            self.current_paths.insert(destination, path.to_owned());
        }
    }

    /// Fills `path` if it can be, then the path that this frees, and so on.
    fn fill_chain(&mut self, path: &Path) {
        let mut next = Some(path.to_owned());
        while let Some(path) = next {
            if !self.pending.contains(path.as_path()) || !self.can_fill(&path) {
                break;
            }
            next = self.current_paths.get(path.as_path()).cloned();
            if self.targets[&path].wanted.is_folder() {
                self.fill_folder(&path);
            } else {
                self.fill_leaf(&path);
            }
        }
    }

    fn can_fill(&self, path: &Path) -> bool {
        if path
            .ancestors()
            .skip(1)
            .any(|parent| self.pending.contains(parent))
        {
            return false;
        }
        let Some(occupant) = self.layout.get(path) else {
            return true;
        };
        if !occupant.state.is_file() || !self.targets[path].wanted.is_file() {
            return false;
        }
        if self.has_wanted_content(path) {
            return true;
        }
        match self.destination_of(occupant) {
            Some(destination) if destination == path => {
                occupant.shared.is_none() || self.is_written_in_place(occupant)
            }
            Some(_) => self.swap_partner(path).is_some(),
            // Writing over a hard-linked file would put this path's old content under its other names.
            None => occupant.shared.is_none(),
        }
    }

    fn fill_folder(&mut self, path: &Path) {
        match self.current_paths.get(path).cloned() {
            Some(from) if self.can_move_whole(&from, path) => {
                self.push(Step::Move {
                    from,
                    to: path.to_owned(),
                });
                for (moved, node) in self.layout.tree(path) {
                    self.pending.remove(moved.as_path());
                    self.frozen.extend(node.shared);
                }
            }
            _ => {
                self.put(path, None);
                self.pending.remove(path);
            }
        }
    }

    /// Whether all that is in the folder `from` belongs, as it is, at the same place under `to`.
    fn can_move_whole(&self, from: &Path, to: &Path) -> bool {
        self.layout.tree(from).all(|(path, node)| {
            let new_path = rebase(path, from, to);
            if self.destination_of(node) != Some(&new_path) || self.has_foreign_content(node) {
                return false;
            }
            node.state
                .equals_but_for_mode(&self.targets[&new_path].wanted)
        })
    }

    fn fill_leaf(&mut self, path: &Path) {
        // A hard-linked file may have been written through another of its names.
        if !self.has_wanted_content(path) {
            self.bring_back(path);
        }
        self.pending.remove(path);
        self.freeze(path);
    }

    fn bring_back(&mut self, path: &Path) {
        if let Some(partner) = self.swap_partner(path) {
            self.push(Step::Swap(path.to_owned(), partner));
        } else if let Some(from) = self.move_source(path) {
            self.push(Step::Move {
                from,
                to: path.to_owned(),
            });
        }
        if !self.has_wanted_content(path) {
            // The written file takes over from the edited one, wherever that is.
            let edited = self
                .current_paths
                .get(path)
                .and_then(|current| self.layout.get(current));
            let initial_path = edited.and_then(|node| node.initial_path.clone());
            self.put(path, initial_path);
        }
    }

    /// The current path of the file that belongs at `destination`, if it should come back by moving. One that was edited
    /// is written from the blob store instead, unless it has hard links, which need their old content back too.
    fn move_source(&self, destination: &Path) -> Option<PathBuf> {
        let current = self.current_paths.get(destination)?;
        if current == destination {
            return None;
        }
        let node = self.layout.get(current)?;
        let wanted = &self.targets[destination].wanted;
        if node.state.equals_but_for_mode(wanted) || self.is_written_in_place(node) {
            Some(current.clone())
        } else {
            None
        }
    }

    /// The other path, if two files have only traded names.
    fn swap_partner(&self, path: &Path) -> Option<PathBuf> {
        let partner = self.move_source(path)?;
        let occupant = self.layout.get(path)?;
        if self.destination_of(occupant) != Some(&partner) {
            return None;
        }
        self.move_source(&partner)?;
        Some(partner)
    }

    fn park(&mut self, path: &Path) {
        let to = parking_name(path);
        self.parked.push(to.clone());
        self.push(Step::Move {
            from: path.to_owned(),
            to,
        });
    }

    /// Removes entries one by one, a folder after its content, so that nothing goes which the plan has not seen.
    fn remove_the_rest(&mut self) {
        let mut unwanted = BTreeSet::new();
        for (path, target) in self.targets {
            if target.wanted == PathState::Absent && self.layout.get(path).is_some() {
                unwanted.insert(path);
            }
        }
        for top in &self.parked {
            unwanted.extend(self.layout.tree(top).map(|(path, _)| path));
        }
        for path in unwanted.into_iter().rev() {
            self.steps.push(Step::Remove(path.clone()));
        }
    }

    fn put(&mut self, path: &Path, initial_path: Option<PathBuf>) {
        self.push(Step::Put {
            path: path.to_owned(),
            state: self.targets[path].wanted.clone(),
            initial_path,
        });
    }

    fn push(&mut self, step: Step) {
        self.layout.apply(&step);
        if matches!(step, Step::Move { .. } | Step::Swap(..)) {
            for top in step.paths() {
                for (path, node) in self.layout.tree(top) {
                    if let Some(destination) = self.destination_of(node) {
                        self.current_paths.insert(destination, path.clone());
                    }
                }
            }
        }
        self.steps.push(step);
    }

    fn freeze(&mut self, path: &Path) {
        if let Some(node) = self.layout.get(path) {
            self.frozen.extend(node.shared);
        }
    }

    fn has_wanted_content(&self, path: &Path) -> bool {
        let wanted = &self.targets[path].wanted;
        self.layout.state(path).equals_but_for_mode(wanted)
    }

    /// `None` once the destination has been filled.
    fn destination_of(&self, node: &Node) -> Option<&'a Path> {
        let initial_path = node.initial_path.as_deref()?;
        let destination = *self.destinations.get(initial_path)?;
        self.pending.contains(destination).then_some(destination)
    }

    fn has_foreign_content(&self, node: &Node) -> bool {
        let Some(initial_path) = &node.initial_path else {
            return false;
        };
        let occupant = &self.targets[initial_path].occupant;
        !occupant.foreign_content.is_empty()
    }

    fn is_written_in_place(&self, node: &Node) -> bool {
        node.shared
            .is_some_and(|identity| !self.frozen.contains(&identity))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(content: u128) -> PathState {
        PathState::File {
            content,
            mode: 0o644,
        }
    }

    fn random_path(random: &mut fastrand::Rng) -> PathBuf {
        (0..random.usize(1..4))
            .map(|_| ["a", "b", "c"][random.usize(..3)])
            .collect()
    }

    fn has_parent(layout: &Layout, path: &Path) -> bool {
        path.parent()
            .is_some_and(|parent| parent == Path::new("") || layout.state(parent).is_folder())
    }

    /// Does one thing that an agent might, if it can be done.
    fn change(layout: &mut Layout, random: &mut fastrand::Rng, may_move: bool) {
        let path = random_path(random);
        let other = random_path(random);
        let is_free = layout.get(&path).is_none() && has_parent(layout, &path);
        let initial_path = layout.get(&path).and_then(|node| node.initial_path.clone());
        let step = match random.u8(..12) {
            0..3 if is_free || layout.state(&path).is_file() => Step::Put {
                path,
                state: file(random.u128(..)),
                initial_path,
            },
            3 if is_free => Step::Put {
                path,
                state: PathState::Folder { mode: 0o755 },
                initial_path,
            },
            4 if may_move && random.bool() => Step::Remove(path),
            5.. if may_move
                && is_free
                && layout.get(&other).is_some()
                && !path.starts_with(&other) =>
            {
                Step::Move {
                    from: other,
                    to: path,
                }
            }
            _ => return,
        };
        layout.apply(&step);
    }

    fn states(layout: &Layout) -> Vec<(PathBuf, PathState)> {
        layout
            .iter()
            .map(|(path, node)| (path.clone(), node.state.clone()))
            .collect()
    }

    /// The same states, with each entry's present path as its initial path.
    fn start_from(layout: &Layout) -> Layout {
        let mut fresh = Layout::default();
        for (path, node) in layout.iter() {
            fresh.add(path, &node.state, None);
        }
        fresh
    }

    fn assert_possible(layout: &Layout, step: &Step) {
        let can_take = |path: &Path, state: &PathState| {
            has_parent(layout, path)
                && (layout.get(path).is_none() || (layout.state(path).is_file() && state.is_file()))
        };
        let is_possible = match step {
            Step::Put { path, state, .. } => can_take(path, state),
            Step::Move { from, to } => {
                layout.get(from).is_some() && can_take(to, layout.state(from))
            }
            Step::Swap(one, other) => layout.state(one).is_file() && layout.state(other).is_file(),
            Step::Remove(path) => layout.tree(path).count() == 1,
        };
        assert!(is_possible, "{step:?}");
    }

    #[test]
    fn after_every_step_each_file_is_there_in_one_of_its_versions() {
        for seed in 0..5000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut then = Layout::default();
            for _ in 0..60 {
                change(&mut then, &mut random, false);
            }
            let mut now = start_from(&then);
            for _ in 0..random.usize(..200) {
                change(&mut now, &mut random, true);
            }

            let target = |path: &PathBuf| Target {
                wanted: then.state(path).clone(),
                owner: None,
                occupant: Occupant {
                    checkpoint_path: now.get(path).and_then(|node| node.initial_path.clone()),
                    ..Occupant::default()
                },
            };
            let targets = then
                .iter()
                .chain(now.iter())
                .map(|(path, _)| (path.clone(), target(path)))
                .collect();
            let files = now.iter().filter(|(_, node)| node.state.is_file());
            let versions: Vec<[&PathState; 2]> = files
                .filter_map(|(_, node)| {
                    Some([&node.state, then.state(node.initial_path.as_ref()?)])
                })
                .collect();

            let mut disk = start_from(&now);
            for step in plan(disk.clone(), &targets) {
                assert_possible(&disk, &step);
                disk.apply(&step);
                for versions in &versions {
                    assert!(
                        disk.iter().any(|(_, node)| versions.contains(&&node.state)),
                        "seed {seed}: {step:?}"
                    );
                }
            }
            assert_eq!(states(&disk), states(&then), "seed {seed}");
        }
    }
}
