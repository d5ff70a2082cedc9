//! Puts paths back as they were at a checkpoint. [`select`] chooses the paths and reads them, [`targets`] and [`links`]
//! say what belongs at each, [`conflicts`] refuses what would lose someone's work, [`order`] works out the steps, and
//! [`perform`] takes them.
//!
//! A restore that fails halfway has lost nothing, and can be run again. To every other checkpoint it is a change like
//! any other.

mod conflicts;
mod links;
mod modes;
mod order;
mod perform;
mod select;
mod targets;

use std::collections::BTreeMap;
use std::path::PathBuf;

use modes::TemporaryAccess;
use order::Target;
use perform::Performer;

use super::journal::{Journal, Saved, layout_of};
use super::layout::{Layout, Step};
use super::record::Outcome;
use super::state::{self, PathState};
use super::{Checkpoint, Checkpoints, Entry};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::files::lock::Lock;
use crate::files::{Hash, Root};
use crate::memory::Reservation;

/// The way back must never be refused for lack of room for a way back from it.
const NO_BYTE_LIMIT: usize = usize::MAX / 2;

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
        let _lock = Lock::on_trees(root.writable_tops(), cancel).await?;
        let mut journal = self.write(cancel).await?;

        let mut access = TemporaryAccess::default();
        match journal.prepare(root, id, only, force, &mut access, cancel) {
            Ok(prepared) => journal.carry_out(root, id, prepared, access, cancel),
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
        let mut targets = targets::of(checkpoint, root, &selection, cancel)?;
        conflicts::check(checkpoint, &selection, &targets, force)?;

        let mut saved: Vec<Saved> = selection.paths.into_values().collect();
        let mut restored = Vec::new();
        for path in &saved {
            if checkpoint.paths[path.place.real()].restores_a_file(&path.state) {
                restored.push(path.place.shown.clone());
            }
        }

        let linked = links::find(&mut self.hard_links, root, &saved, &targets, cancel)?;
        links::mark_foreign(self.get(id)?, &linked, &mut targets);

        let layout = layout_of(&saved);
        let steps = order::plan(layout.clone(), &targets);
        saved.extend(links::outside(linked, &targets));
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

    /// Half a restore helps nobody, so an abort stops this only while it waits for another process.
    fn carry_out(
        &mut self,
        root: &Root,
        id: &str,
        prepared: Prepared,
        mut access: TemporaryAccess,
        cancel: &Cancel,
    ) -> Result<Vec<String>> {
        let Prepared {
            targets,
            steps,
            saved,
            mut restored,
            force,
        } = prepared;
        let layout = layout_of(&saved);
        let progress = self.take_steps(root, layout, &steps, &targets, &mut access, cancel);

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
        cancel: &Cancel,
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
            if let Err(error) = performer.perform(step, cancel) {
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
