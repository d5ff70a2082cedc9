//! Puts paths back as they were at a checkpoint. [`select`] chooses the paths and reads them, [`conflicts`] refuses what
//! would lose someone's work, [`order`] works out the steps, and [`perform`] takes them.
//!
//! A restore that fails halfway has lost nothing, and can be run again. To every other checkpoint it is a change like
//! any other.

mod conflicts;
mod modes;
mod order;
mod perform;
mod select;

use std::collections::BTreeMap;
use std::path::PathBuf;

use modes::TemporaryAccess;
use order::{Occupant, Target};
use perform::Performer;
use select::Selection;

use super::journal::{Journal, Saved, layout_of};
use super::layout::{Layout, Step};
use super::record::Outcome;
use super::state::{self, PathState};
use super::{Checkpoint, Checkpoints, Entry, touched};
use crate::cancel::Cancel;
use crate::error::{Result, UnlessRefused};
use crate::files::lock::Lock;
use crate::files::plan::present;
use crate::files::walk::{Depth, Skip, Status, Walk};
use crate::files::{Hash, Place, Root};
use crate::memory::Reservation;

/// The way back must never be refused for lack of room for a way back from it.
const NO_BYTE_LIMIT: usize = usize::MAX / 2;
/// How many of someone else's files in one folder an error names.
const MAX_FOREIGN_PATHS: usize = 5;

type Targets = BTreeMap<PathBuf, Target>;

/// A restore that is ready to start.
struct Prepared {
    targets: Targets,
    steps: Vec<Step>,
    /// Every path that the restore may touch, as it is now.
    saved: Vec<Saved>,
    /// The files that will change, as the caller sees them.
    restored: Vec<String>,
    force: bool,
}

/// How far a restore got.
struct Progress<'a> {
    layout: Layout,
    failed_step: Option<&'a Step>,
    result: Result<()>,
}

impl Checkpoints {
    /// Gives the files that it changed. `only` may name files or folders.
    pub async fn restore(
        &self,
        root: &Root,
        id: &str,
        only: Option<&[String]>,
        force: bool,
        cancel: &Cancel,
    ) -> Result<Vec<String>> {
        let largest_file = self.read(cancel).await?.largest_kept(id)?;
        let _memory = Reservation::for_estimate(largest_file, cancel).await?;
        let _lock = Lock::on_tree(&root.top(), cancel).await?;
        let mut journal = self.write(cancel).await?;

        let mut access = TemporaryAccess::default();
        match journal.prepare(root, id, only, force, &mut access, cancel) {
            Ok(prepared) => journal.carry_out(root, id, prepared, access),
            Err(error) => match access.revoke(root) {
                Ok(()) => Err(error),
                Err(failure) => Err(error.and(format!("A mode could not be set back: {failure}"))),
            },
        }
    }
}

impl Journal {
    fn largest_kept(&self, id: &str) -> Result<usize> {
        let size = |content: Hash| self.blobs.size(content) as usize;
        let sizes = self.get(id)?.paths.values().map(|entry| match entry.first {
            PathState::File { content, .. } => size(content),
            _ => 0,
        });
        Ok(sizes.max().unwrap_or(0))
    }

    fn prepare(
        &mut self,
        root: &Root,
        id: &str,
        only: Option<&[String]>,
        force: bool,
        access: &mut TemporaryAccess,
        cancel: &Cancel,
    ) -> Result<Prepared> {
        let checkpoint = self.get(id)?;
        let selection = select::select(checkpoint, root, only, access, cancel)?;
        let targets = checkpoint.targets(root, &selection, cancel)?;
        conflicts::check(checkpoint, &selection, &targets, force)?;

        let mut saved: Vec<Saved> = selection.paths.into_values().collect();
        let mut restored = Vec::new();
        for path in &saved {
            if checkpoint.paths[path.place.real()].restores_a_file(&path.state) {
                restored.push(path.place.shown.clone());
            }
        }

        let layout = layout_of(&saved);
        let steps = order::plan(layout.clone(), &targets);
        let other_names = self.other_names(root, &saved, &targets, cancel)?;
        saved.extend(other_names);
        saved.extend(parking_places(root, layout, &steps, &targets));
        if let Err(error) = self.keep_for_later_checkpoints(&saved, cancel) {
            self.free_unused_content();
            return Err(error);
        }
        Ok(Prepared {
            targets,
            steps,
            saved,
            restored,
            force,
        })
    }

    /// The paths outside the restore that it will change, because they are hard links to one of its files.
    fn other_names(
        &mut self,
        root: &Root,
        saved: &[Saved],
        targets: &Targets,
        cancel: &Cancel,
    ) -> Result<Vec<Saved>> {
        let mut files = BTreeMap::new();
        for file in saved {
            if let Some(identity) = file.shared
                && may_modify(targets, file)
            {
                files.insert(identity, file);
            }
        }
        let places: Vec<&Place> = files.values().map(|file| &file.place).collect();
        let mut others = Vec::new();
        for (identity, names) in self.hard_links.names_of(root, &places, cancel)? {
            let Some(&file) = files.get(&identity) else {
                continue;
            };
            for place in names {
                if !targets.contains_key(place.real()) {
                    others.push(Saved {
                        place,
                        ..file.clone()
                    });
                }
            }
        }
        Ok(others)
    }

    /// A checkpoint that lacks a path needs the content that is about to be discarded there.
    fn keep_for_later_checkpoints(&mut self, saved: &[Saved], cancel: &Cancel) -> Result<()> {
        for Saved { place, state, .. } in saved {
            if !state.is_leaf() || self.count_lacking(&place.real) == 0 {
                continue;
            }
            cancel.check()?;
            let kept = self.keep(place, state::stat(place)?, NO_BYTE_LIMIT, cancel)?;
            if !kept.equals_but_for_mode(state) {
                let path = std::slice::from_ref(&place.shown);
                return Err(conflicts::changed_by_someone_else(path));
            }
        }
        Ok(())
    }

    /// Half a restore helps nobody, so this is not cancelled.
    fn carry_out(
        &mut self,
        root: &Root,
        id: &str,
        prepared: Prepared,
        mut access: TemporaryAccess,
    ) -> Result<Vec<String>> {
        let Prepared {
            targets,
            steps,
            saved,
            mut restored,
            force,
        } = prepared;
        let progress = self.take_steps(root, layout_of(&saved), &steps, &targets, &mut access);

        let mut with_failed_step = progress.layout.clone();
        if let Some(step) = progress.failed_step {
            with_failed_step.apply(step);
        }
        let outcome = Outcome {
            likely: &progress.layout,
            possible: &with_failed_step,
            error: progress.result.as_ref().err(),
        };
        let unexplained = self.record(saved, &outcome);
        if force && let Some(checkpoint) = self.checkpoints.get_mut(id) {
            checkpoint.forget_discarded_changes(&targets);
        }

        if let Err(error) = progress.result {
            return Err(conflicts::stopped_partway(error, &unexplained));
        }
        restored.extend(still_parked(root, &progress.layout, &steps, &targets));
        Ok(restored)
    }

    fn take_steps<'a>(
        &self,
        root: &Root,
        layout: Layout,
        steps: &'a [Step],
        targets: &Targets,
        access: &mut TemporaryAccess,
    ) -> Progress<'a> {
        if let Err(error) = access.grant_write(root, steps, targets) {
            return Progress {
                layout,
                failed_step: None,
                result: Err(error),
            };
        }
        let mut performer = Performer::new(root, &self.blobs, layout);
        for step in steps {
            if let Err(error) = performer.perform(step) {
                return Progress {
                    layout: performer.into_layout(),
                    failed_step: Some(step),
                    result: Err(error),
                };
            }
        }
        let mut layout = performer.into_layout();
        let result = modes::set_final_modes(root, targets, access, &mut layout);
        Progress {
            layout,
            failed_step: None,
            result,
        }
    }
}

impl Checkpoint {
    fn targets(&self, root: &Root, selection: &Selection, cancel: &Cancel) -> Result<Targets> {
        let mut targets = Targets::new();
        for (path, saved) in &selection.paths {
            let entry = &self.paths[path];
            let mut occupant = Occupant {
                checkpoint_path: entry.checkpoint_path.clone(),
                has_foreign_links: saved.shared.is_some() && saved.shared != entry.shared,
                foreign_content: Vec::new(),
            };
            if saved.state.is_folder() && entry.may_move_its_folder() {
                occupant.foreign_content = foreign_content(root, &saved.place, selection, cancel)?;
            }
            // Someone else's file in a folder that we made needs a folder to come back to.
            let needs_folder = entry.first == PathState::Absent
                && saved.state.is_leaf()
                && self.had_content_in(path);
            let wanted = if needs_folder {
                touched::NEW_FOLDER
            } else {
                entry.first.clone()
            };
            let target = Target {
                wanted,
                owner: entry.owner,
                occupant,
            };
            targets.insert(path.clone(), target);
        }
        Ok(targets)
    }

    /// After a forced restore, the paths that it put back no longer hold anyone else's work.
    fn forget_discarded_changes(&mut self, targets: &Targets) {
        for path in targets.keys() {
            if let Some(entry) = self.paths.get_mut(path)
                && entry.last.is_certainly(&entry.first)
            {
                entry.disturbed = false;
            }
        }
    }
}

impl Entry {
    /// Whether a restore adds, removes or changes a file or a link at this path, which holds `now`.
    fn restores_a_file(&self, now: &PathState) -> bool {
        if *now == self.first {
            return false;
        }
        self.first.is_leaf() || now.is_leaf()
    }

    /// Whether a folder at this path may be moved with all that is in it: out of a file's way, or back to its old name.
    fn may_move_its_folder(&self) -> bool {
        match self.first {
            PathState::Folder { .. } => false,
            PathState::Absent => self.checkpoint_path.is_some(),
            _ => true,
        }
    }
}

/// Whether the restore may give a file another content or mode, where it is or back under its old name.
fn may_modify(targets: &Targets, file: &Saved) -> bool {
    let here = &targets[file.place.real()];
    let old_name = here.occupant.checkpoint_path.as_ref();
    let there = old_name.and_then(|path| targets.get(path));
    let is_different = |target: &Target| target.wanted.is_file() && target.wanted != file.state;
    is_different(here) || there.is_some_and(is_different)
}

/// The first few paths in `folder` that are not part of the restore.
fn foreign_content(
    root: &Root,
    folder: &Place,
    selection: &Selection,
    cancel: &Cancel,
) -> Result<Vec<String>> {
    let folder = present(folder)?;
    let mut foreign = Vec::new();
    for entry in Walk::new(root, &folder, Skip::NOTHING, Depth::ANY, cancel)? {
        if entry.depth == 0 {
            continue;
        }
        // A folder that we may not enter can hold anything.
        let is_closed = entry.require_included().unless_refused()?.is_none();
        if matches!(entry.status, Status::Denied) {
            // An error must not give away a denied name.
            foreign.push("a denied path".into());
        } else if is_closed || !selection.paths.contains_key(entry.place().real()) {
            foreign.push(entry.path);
        }
        if foreign.len() == MAX_FOREIGN_PATHS {
            break;
        }
    }
    cancel.check()?;
    Ok(foreign)
}

/// Where a step parks an entry, if it does.
fn parking_path<'a>(step: &'a Step, targets: &Targets) -> Option<&'a PathBuf> {
    match step {
        Step::Move { to, .. } if !targets.contains_key(to) => Some(to),
        _ => None,
    }
}

/// The paths that the steps use on the way. They are recorded like any other, so that if the restore fails while
/// something is parked, the next one knows what it is.
fn parking_places(
    root: &Root,
    mut layout: Layout,
    steps: &[Step],
    targets: &Targets,
) -> Vec<Saved> {
    let mut places = Vec::new();
    for step in steps {
        layout.apply(step);
        let Some(top) = parking_path(step, targets) else {
            continue;
        };
        for (path, _) in layout.tree(top) {
            let place = root.place(path.clone(), None);
            places.push(Saved::new(place, PathState::Absent, None));
        }
    }
    places
}

/// The parked folders that stay after a restore, because they hold someone else's files.
fn still_parked(root: &Root, layout: &Layout, steps: &[Step], targets: &Targets) -> Vec<String> {
    steps
        .iter()
        .filter_map(|step| parking_path(step, targets))
        .filter(|path| layout.get(path).is_some())
        .map(|path| root.place(path.clone(), None).shown)
        .collect()
}
