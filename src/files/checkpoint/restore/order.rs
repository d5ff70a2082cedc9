//! Works out the steps of a restore, with no I/O.
//!
//! The process may die after any step, and the blob store with it. So every file that the restore keeps must be on the
//! disk, in its old version or its new one, after every step. That gives the order:
//!
//! 1. Each path gets what belongs there, by moving the file back if it is unchanged and from the blob store if not. A
//!    path waits while it holds the only version of a file that belongs elsewhere.
//! 2. What still waits is part of a circle, or has a folder where a file belongs or the reverse. Whatever is in its way
//!    is parked under another name in the same folder.
//! 3. Only then is anything removed.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::Targets;
use crate::files::checkpoint::layout::{Layout, Node, Step, rebase};
use crate::files::checkpoint::state::PathState;
use crate::files::folder::Owner;

/// One path of a restore. All but the first two fields describe what is there when the restore starts.
pub struct Target {
    pub wanted: PathState,
    pub owner: Option<Owner>,
    /// Where it was at the checkpoint.
    pub origin: Option<PathBuf>,
    /// It is a file with hard links, so writing to it changes those too.
    pub has_other_names: bool,
    /// It is a folder that holds something which is not part of this restore.
    pub has_foreign_content: bool,
}

struct Planner<'a> {
    targets: &'a Targets,
    layout: Layout,
    steps: Vec<Step>,
    /// The paths that do not have what belongs there yet.
    pending: BTreeSet<&'a Path>,
    /// For an entry, known by its start, the pending path that it is a version of.
    homes: HashMap<&'a Path, &'a Path>,
    /// For a pending path, where its current version is now.
    versions: HashMap<&'a Path, PathBuf>,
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
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(
        "{}.toolcrib-{:08x}.kept",
        &name[..name.floor_char_boundary(200)],
        fastrand::u32(..)
    ))
}

impl<'a> Planner<'a> {
    fn new(layout: Layout, targets: &'a Targets) -> Self {
        let is_right =
            |path: &Path, target: &Target| layout.state(path).equals_but_for_mode(&target.wanted);
        let mut pending = BTreeSet::new();
        for (path, target) in targets {
            if target.wanted != PathState::Absent && !is_right(path, target) {
                pending.insert(path.as_path());
            }
        }
        let mut homes = HashMap::new();
        let mut versions = HashMap::new();
        for (path, target) in targets {
            let Some(home) = target.origin.as_deref() else {
                continue;
            };
            if is_right(path, target) || !pending.contains(home) || versions.contains_key(home) {
                continue;
            }
            let state = layout.state(path);
            let wanted = &targets[home].wanted;
            if std::mem::discriminant(state) == std::mem::discriminant(wanted) {
                homes.insert(path.as_path(), home);
                versions.insert(home, path.clone());
            }
        }
        Self {
            targets,
            layout,
            steps: Vec::new(),
            pending,
            homes,
            versions,
            parked: Vec::new(),
        }
    }

    /// Fills `path` if it can be, then the path that this frees, and so on.
    fn fill_chain(&mut self, path: &Path) {
        let mut next = Some(path.to_owned());
        while let Some(path) = next {
            if !self.pending.contains(path.as_path()) || !self.can_fill(&path) {
                break;
            }
            next = self.versions.get(path.as_path()).cloned();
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
        match self.home_of(occupant) {
            Some(home) => home == path || self.swap_partner(path).is_some(),
            // Writing over it would put this path's old content under its other names.
            None => !self.has_other_names(occupant),
        }
    }

    fn fill_folder(&mut self, path: &Path) {
        match self.versions.get(path).cloned() {
            Some(from) if self.can_move_whole(&from, path) => {
                self.push(Step::Move {
                    from,
                    to: path.to_owned(),
                });
                for (moved, _) in self.layout.tree(path) {
                    self.pending.remove(moved.as_path());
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
            let destination = rebase(path, from, to);
            let has_foreign_content = self
                .target_of(node)
                .is_some_and(|target| target.has_foreign_content);
            self.home_of(node) == Some(&destination)
                && node
                    .state
                    .equals_but_for_mode(&self.targets[&destination].wanted)
                && !has_foreign_content
        })
    }

    fn fill_leaf(&mut self, path: &Path) {
        if let Some(partner) = self.swap_partner(path) {
            self.push(Step::Swap(path.to_owned(), partner));
        } else if let Some(from) = self.movable_version(path) {
            self.push(Step::Move {
                from,
                to: path.to_owned(),
            });
        }
        if !self
            .layout
            .state(path)
            .equals_but_for_mode(&self.targets[path].wanted)
        {
            let version = self.versions.get(path).and_then(|at| self.layout.get(at));
            self.put(path, version.and_then(|node| node.start.clone()));
        }
        self.pending.remove(path);
    }

    /// Where the file of `path` is, if it is elsewhere and should come back by moving. One that was edited is written
    /// from the blob store instead, unless it has hard links, which need their old content back too.
    fn movable_version(&self, path: &Path) -> Option<PathBuf> {
        let at = self.versions.get(path).filter(|at| *at != path)?;
        let node = self.layout.get(at)?;
        let is_unchanged = node.state.equals_but_for_mode(&self.targets[path].wanted);
        (is_unchanged || self.has_other_names(node)).then(|| at.clone())
    }

    /// The other path, if two files have only traded names.
    fn swap_partner(&self, path: &Path) -> Option<PathBuf> {
        let partner = self.movable_version(path)?;
        let belongs_there = self.home_of(self.layout.get(path)?) == Some(&partner);
        (belongs_there && self.movable_version(&partner).is_some()).then_some(partner)
    }

    fn park(&mut self, path: &Path) {
        let to = parking_name(path);
        self.parked.push(to.clone());
        self.push(Step::Move {
            from: path.to_owned(),
            to,
        });
    }

    fn remove_the_rest(&mut self) {
        let mut removals = Vec::new();
        for (path, _) in self.layout.iter().rev() {
            if self
                .targets
                .get(path)
                .is_some_and(|target| target.wanted == PathState::Absent)
            {
                removals.push(Step::Remove(path.clone()));
            }
        }
        for path in &self.parked {
            if self.layout.get(path).is_some() {
                removals.push(Step::RemoveTree(path.clone()));
            }
        }
        self.steps.extend(removals);
    }

    fn put(&mut self, path: &Path, start: Option<PathBuf>) {
        self.push(Step::Put {
            path: path.to_owned(),
            state: self.targets[path].wanted.clone(),
            start,
        });
    }

    fn push(&mut self, step: Step) {
        self.layout.apply(&step);
        if matches!(step, Step::Move { .. } | Step::Swap(..)) {
            for top in step.paths() {
                for (path, node) in self.layout.tree(top) {
                    if let Some(home) = self.home_of(node) {
                        self.versions.insert(home, path.clone());
                    }
                }
            }
        }
        self.steps.push(step);
    }

    /// The path that still waits for this entry.
    fn home_of(&self, node: &Node) -> Option<&'a Path> {
        let home = *self.homes.get(node.start.as_deref()?)?;
        self.pending.contains(home).then_some(home)
    }

    fn target_of(&self, node: &Node) -> Option<&'a Target> {
        self.targets.get(node.start.as_deref()?)
    }

    fn has_other_names(&self, node: &Node) -> bool {
        self.target_of(node)
            .is_some_and(|target| target.has_other_names)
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
        let start = layout.get(&path).and_then(|node| node.start.clone());
        let step = match random.u8(..12) {
            0..3 if is_free || layout.state(&path).is_file() => Step::Put {
                path,
                state: file(random.u128(..)),
                start,
            },
            3 if is_free => Step::Put {
                path,
                state: PathState::Folder { mode: 0o755 },
                start,
            },
            4 if may_move && random.bool() => Step::RemoveTree(path),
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
            Step::RemoveTree(path) => layout.get(path).is_some(),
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
            let mut now = Layout::new(states(&then));
            for _ in 0..random.usize(..200) {
                change(&mut now, &mut random, true);
            }

            let target = |path: &PathBuf| Target {
                wanted: then.state(path).clone(),
                owner: None,
                origin: now.get(path).and_then(|node| node.start.clone()),
                has_other_names: false,
                has_foreign_content: false,
            };
            let targets = then
                .iter()
                .chain(now.iter())
                .map(|(path, _)| (path.clone(), target(path)))
                .collect();
            let files = now.iter().filter(|(_, node)| node.state.is_file());
            let versions: Vec<[&PathState; 2]> = files
                .filter_map(|(_, node)| Some([&node.state, then.state(node.start.as_ref()?)]))
                .collect();

            let mut disk = Layout::new(states(&now));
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
