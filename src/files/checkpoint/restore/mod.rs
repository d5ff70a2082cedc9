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

use select::Choice;

use super::contents::{Contents, Room};
use super::covered::Coverage;
use super::event::{Event, Intent};
use super::hard_links::HardLinks;
use super::journal::{Journal, Saved, layout_of};
use super::layout::{Layout, Step};
use super::notices::{self, Leaves};
use super::record::Outcome;
use super::session::Session;
use super::state::{self, PathState};
use super::store::codec::AnyPath;
use super::{Checkpoint, Checkpoints, Entry};
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::files::Root;
use crate::files::lock::Lock;
use crate::files::root::Denials;
use crate::memory::Reservation;

type Targets = BTreeMap<PathBuf, Target>;

/// A restore that is ready to start.
struct Prepared {
    targets: Targets,
    steps: Vec<Step>,
    /// Every path that the restore may touch, as it is now.
    saved: Vec<Saved>,
    /// The files that will change, as the caller sees them.
    restored: Vec<String>,
    /// A command can change a denied file, and the rules must not keep that from being undone.
    has_denied_path: bool,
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
        id: &str,
        only: Option<&[String]>,
        force: bool,
        cancel: &Cancel,
    ) -> Result<Vec<String>> {
        let root = &*self.settings.root;
        let largest_file = self.session(cancel).await?.state.journal.largest_kept(id)?;
        let _memory = Reservation::for_estimate(largest_file, cancel).await?;
        let _lock = Lock::on_trees(root.writable_tops(), cancel).await?;
        let mut session = self.caught_up_session(cancel).await?;

        let mut access = TemporaryAccess::default();
        let prepared = match session.prepare(id, Choice { only, force }, &mut access, cancel) {
            Ok(prepared) => prepared,
            Err(error) => return Err(refused(error, &access, root)),
        };
        let result = session.carry_out(id, prepared, force, access, cancel);
        session.end_intents();
        result
    }
}

impl Session<'_> {
    fn prepare(
        &mut self,
        id: &str,
        choice: Choice,
        access: &mut TemporaryAccess,
        cancel: &Cancel,
    ) -> Result<Prepared> {
        let root = &*self.owner.settings.root;
        let mut hard_links = std::mem::take(&mut self.state.journal.hard_links);
        let coverage = self.state.coverage(root, id);
        let prepared = coverage
            .and_then(|coverage| prepare(coverage, &mut hard_links, choice, access, cancel));
        let is_lasting = self.is_lasting();
        let journal = &mut self.state.journal;
        journal.hard_links = hard_links;

        let prepared = prepared?;
        prepared.verify_content(&journal.blobs, cancel)?;
        if let Err(error) = journal.keep_discarded(&prepared.saved, is_lasting, cancel) {
            journal.free_unused_content();
            return Err(error);
        }
        self.store_intent(|| prepared.intent())?;
        Ok(prepared)
    }

    /// Half a restore helps nobody, so an abort stops this only while it waits for another process.
    fn carry_out(
        &mut self,
        id: &str,
        mut prepared: Prepared,
        force: bool,
        mut access: TemporaryAccess,
        cancel: &Cancel,
    ) -> Result<Vec<String>> {
        let root = &*self.owner.settings.root;
        let journal = &mut self.state.journal;
        let folders = journal.folders.before_commit(root, &mut prepared.saved);
        let progress = prepared.take_steps(root, &journal.blobs, &mut access, cancel);

        let mut with_failed_step = progress.layout.clone();
        if let Some(step) = progress.failed_step {
            with_failed_step.apply(step);
        }
        let outcome = Outcome {
            likely: &progress.layout,
            possible: &with_failed_step,
            error: progress.result.as_ref().err(),
        };
        let unexplained = journal.record(prepared.saved.clone(), &outcome);
        journal.folders.after_commit(root, folders);
        if force {
            let paths = prepared.targets.keys().cloned().map(AnyPath).collect();
            journal.log(Event::Forced {
                id: id.to_owned(),
                paths,
            });
        }
        let paths: Vec<PathBuf> = prepared
            .saved
            .iter()
            .map(|path| path.place.real.clone())
            .collect();
        self.absorb(&paths);

        if let Err(error) = progress.result {
            return Err(conflicts::stopped_partway(error, &unexplained));
        }
        let parked = still_parked(root, &progress.layout, &prepared.steps, &prepared.targets);
        Ok([prepared.restored, parked].concat())
    }

    /// Restores a checkpoint that is in no journal, and records nothing.
    pub(super) fn take_back(&mut self, checkpoint: &Checkpoint, cancel: &Cancel) -> Result<()> {
        let root = &*self.owner.settings.root;
        let coverage = Coverage {
            checkpoint,
            root,
            tree: None,
        };
        let choice = Choice {
            only: None,
            force: true,
        };
        let mut access = TemporaryAccess::default();
        let prepared = prepare(
            coverage,
            &mut HardLinks::default(),
            choice,
            &mut access,
            cancel,
        );
        let prepared = prepared.and_then(|prepared| {
            prepared.verify_content(&self.state.journal.blobs, cancel)?;
            self.store_intent(|| prepared.intent())?;
            Ok(prepared)
        });
        let prepared = prepared.map_err(|error| refused(error, &access, root))?;
        prepared
            .take_steps(root, &self.state.journal.blobs, &mut access, cancel)
            .result
    }
}

/// The error of a restore that will not take place.
fn refused(error: Error, access: &TemporaryAccess, root: &Root) -> Error {
    match access.revoke(root) {
        Ok(()) => error,
        Err(failure) => error.and(format!("A mode could not be set back: {failure}")),
    }
}

fn prepare(
    coverage: Coverage,
    hard_links: &mut HardLinks,
    choice: Choice,
    access: &mut TemporaryAccess,
    cancel: &Cancel,
) -> Result<Prepared> {
    let forced = choice.force.then(|| coverage.checkpoint.forced());
    let coverage = Coverage {
        checkpoint: forced.as_ref().unwrap_or(coverage.checkpoint),
        ..coverage
    };
    let Coverage {
        checkpoint, root, ..
    } = coverage;
    let selection = select::select(coverage, choice, access, cancel)?;
    let mut targets = targets::of(checkpoint, root, &selection, choice.force, cancel)?;
    conflicts::check(checkpoint, &selection, &targets, choice.force)?;

    let mut saved: Vec<Saved> = selection.paths.into_values().collect();
    let mut restored = Vec::new();
    let mut denials = Denials::of(root);
    let mut has_denied_path = false;
    for path in &saved {
        if checkpoint.paths[path.place.real()].restores_a_file(&path.state) {
            restored.push(path.place.shown.clone());
        }
        let is_folder = path.state.is_folder() || targets[path.place.real()].wanted.is_folder();
        has_denied_path = has_denied_path || denials.covers(path.place.real(), is_folder);
    }

    let linked = links::find(hard_links, root, &saved, &targets, cancel)?;
    links::mark_foreign(checkpoint, &linked, &mut targets);

    let layout = layout_of(&saved);
    let steps = order::plan(layout.clone(), &targets);
    saved.extend(links::outside(linked, &targets));
    saved.extend(parking_places(root, layout, &steps, &targets));
    Ok(Prepared {
        targets,
        steps,
        saved,
        restored,
        has_denied_path,
    })
}

impl Journal {
    fn largest_kept(&self, id: &str) -> Result<usize> {
        let mut largest = 0;
        for content in self
            .get(id)?
            .paths
            .values()
            .filter_map(|entry| entry.first.content())
        {
            largest = largest.max(self.blobs.size(content)?);
        }
        Ok(largest as usize)
    }

    /// A checkpoint that lacks a path needs the content that is about to be discarded there. With `keeps_all`, so does
    /// taking the restore back after a kill. The way back must never be refused for lack of room for a way back from it.
    fn keep_discarded(&mut self, saved: &[Saved], keeps_all: bool, cancel: &Cancel) -> Result<()> {
        for Saved { place, state, .. } in saved {
            let is_needed = self.count_lacking(&place.real) > 0 || (keeps_all && state.is_file());
            if !state.is_leaf() || !is_needed {
                continue;
            }
            cancel.check()?;
            let kept = self.keep(place, state::stat(place)?, Room::Unlimited, cancel)?;
            if !kept.equals_but_for_mode(state) {
                let path = std::slice::from_ref(&place.shown);
                return Err(conflicts::changed_by_someone_else(path));
            }
        }
        Ok(())
    }
}

impl Prepared {
    /// Damaged content must stop the restore before it has changed anything.
    fn verify_content(&self, blobs: &Contents, cancel: &Cancel) -> Result<()> {
        for step in &self.steps {
            if let Step::Put { state, .. } = step
                && let Some(content) = state.content()
            {
                cancel.check()?;
                blobs.verify(content)?;
            }
        }
        Ok(())
    }

    fn intent(&self) -> Intent {
        let mut after = layout_of(&self.saved);
        for step in &self.steps {
            after.apply(step);
        }
        for (path, target) in &self.targets {
            if let Some(mode) = target.wanted.mode() {
                after.set_mode(path, mode);
            }
        }
        Intent::new(
            &self.saved,
            &after,
            true,
            self.steps.iter().flat_map(Step::paths),
        )
    }

    fn take_steps(
        &self,
        root: &Root,
        blobs: &Contents,
        access: &mut TemporaryAccess,
        cancel: &Cancel,
    ) -> Progress<'_> {
        let without_rules = self.has_denied_path.then(|| root.without_rules());
        let root = without_rules.as_ref().unwrap_or(root);
        let _announcement = notices::announce(|| self.notices());
        let layout = layout_of(&self.saved);
        if let Err(error) = access.grant_write(root, &self.steps, &self.targets) {
            return Progress {
                layout,
                failed_step: None,
                result: Err(error),
            };
        }
        let mut performer = Performer::new(root, blobs, layout);
        for step in &self.steps {
            if let Err(error) = performer.perform(step, cancel) {
                return Progress {
                    layout: performer.into_layout(),
                    failed_step: Some(step),
                    result: Err(error),
                };
            }
        }
        let mut layout = performer.into_layout();
        let result = modes::set_final_modes(root, &self.targets, access, &mut layout);
        Progress {
            layout,
            failed_step: None,
            result,
        }
    }

    fn notices(&self) -> Vec<(PathBuf, Leaves)> {
        let notice = |(path, target): (&PathBuf, &Target)| {
            let leaves = match target.wanted {
                PathState::Absent => Leaves::Nothing,
                PathState::File { content, .. } => Leaves::Content {
                    new: content,
                    old: None,
                },
                PathState::Link(_) => Leaves::Something,
                _ => return None,
            };
            Some((path.clone(), leaves))
        };
        self.targets.iter().filter_map(notice).collect()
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

    /// Whether restoring this path, which holds `now`, would discard someone else's change.
    pub(super) fn is_conflict(&self, now: &PathState) -> bool {
        self.has_outside_change(now) || self.before_both_changed(now).is_some()
    }

    /// The file at the checkpoint, if someone else changed it before we did. Where we have since deleted it, or taken it
    /// back to the checkpoint, their version is what we destroyed, so a restore brings that back.
    fn before_both_changed(&self, now: &PathState) -> Option<&PathState> {
        let earlier = self.earlier.as_ref()?;
        let are_all_files = earlier.is_file() && self.first.is_file() && now.is_file();
        let are_all_different = *earlier != self.first && earlier != now && *now != self.first;
        (are_all_files && are_all_different).then_some(earlier)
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
