//! Puts paths back as they were at a checkpoint: look at what is there, have [`order`] work out the steps, and have
//! [`perform`] take them.
//!
//! A restore that fails halfway has lost nothing, and can be run again. To every other checkpoint it is a change like
//! any other.

mod modes;
mod order;
mod perform;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use modes::Opened;
use order::Target;
use perform::Performer;

use super::journal::{Journal, Outcome, Room, Saved, layout_of};
use super::layout::{Layout, Step, rebase};
use super::state::{self, PathState};
use super::{Checkpoint, Checkpoints, touched};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result, UnlessRefused};
use crate::files::lock::Lock;
use crate::files::{Hash, Place, Root, Stat};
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

        let mut opened = Opened::default();
        match journal.prepare(root, id, only, force, &mut opened, cancel) {
            Ok(prepared) => journal.carry_out(root, id, prepared, opened),
            Err(error) => match opened.close_again(root) {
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
        opened: &mut Opened,
        cancel: &Cancel,
    ) -> Result<Prepared> {
        let checkpoint = self.get(id)?;
        let mut saved = Vec::new();
        for path in checkpoint.select(root, only)? {
            cancel.check()?;
            let place = root.place(path.to_owned(), None);
            saved.push(look_at(root, place, opened, cancel)?);
        }
        let targets = checkpoint.targets(root, &saved, cancel)?;

        let mut restored = Vec::new();
        let mut conflicts = Vec::new();
        for Saved {
            place, state: now, ..
        } in &saved
        {
            let entry = &checkpoint.paths[&place.real];
            if *now == entry.first || !(entry.first.is_leaf() || now.is_leaf()) {
                continue;
            }
            restored.push(place.shown.clone());
            if entry.last.may_be_half_written() && !entry.last.explains(now) {
                conflicts.push(format!(
                    "{} (unless the write that failed left it half done)",
                    place.shown
                ));
            } else if entry.disturbed
                || !entry.last.explains(now)
                || targets[&place.real].has_foreign_content
            {
                conflicts.push(place.shown.clone());
            }
        }
        if !conflicts.is_empty() && !force {
            return Err(conflict(conflicts));
        }

        let layout = layout_of(&saved);
        let steps = order::plan(layout.clone(), &targets);
        saved.extend(parking_places(root, layout, &steps, &targets));
        self.keep_for_later_checkpoints(&mut saved, cancel)?;
        Ok(Prepared {
            targets,
            steps,
            saved,
            restored,
        })
    }

    /// A checkpoint made after the one being restored needs the content that is about to be discarded.
    fn keep_for_later_checkpoints(&mut self, saved: &mut [Saved], cancel: &Cancel) -> Result<()> {
        for Saved { place, state, .. } in saved {
            if state.is_leaf() && self.count_lacking(&place.real) > 0 {
                let kept = self.save(vec![place.clone()], Room::Unlimited, cancel)?;
                if !kept
                    .iter()
                    .all(|kept| kept.state.equals_but_for_mode(state))
                {
                    return Err(conflict(vec![place.shown.clone()]));
                }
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
        mut opened: Opened,
    ) -> Result<Vec<String>> {
        let Prepared {
            targets,
            steps,
            saved,
            restored,
        } = prepared;
        let mut performer = Performer::new(root, &self.blobs, layout_of(&saved));
        let mut take_steps = || {
            opened.open_for_changing(root, &steps, &targets)?;
            for step in &steps {
                performer.perform(step)?;
            }
            opened.set_final_modes(root, &targets, &mut performer.layout)
        };
        let result = take_steps();

        let layout = performer.layout;
        self.record(
            saved,
            &Outcome {
                likely: &layout,
                possible: &layout,
            },
        );
        if let Some(checkpoint) = self.checkpoints.get_mut(id) {
            for entry in checkpoint.paths.values_mut() {
                if *entry.last.state() == entry.first {
                    entry.disturbed = false;
                }
            }
        }
        match result {
            Ok(()) => Ok(restored),
            Err(error) => Err(error
                .and("The restore stopped partway. Nothing is lost; restore again to finish it.")),
        }
    }
}

impl Checkpoint {
    /// The touched paths at or under `only`, with what else must change for them to be put back.
    fn select(&self, root: &Root, only: Option<&[String]>) -> Result<BTreeSet<&Path>> {
        let mut chosen = self.paths_under(root, only)?;
        if only.is_none() {
            return Ok(chosen);
        }
        // Restoring only the new end of a move would remove the file, so it goes back to its old name if that is free.
        let origins = chosen
            .iter()
            .filter_map(|&path| self.paths[path].origin.as_deref());
        let free_origins: Vec<&Path> = origins.filter(|origin| self.is_free(origin)).collect();
        chosen.extend(free_origins);

        let mut parents = Vec::new();
        for parent in chosen.iter().flat_map(|path| path.ancestors().skip(1)) {
            let Some(entry) = self.paths.get(parent) else {
                continue;
            };
            let must_come_back = entry.first.is_folder() && !entry.last.state().is_folder();
            if must_come_back || entry.first == PathState::Absent {
                parents.push(parent);
            }
        }
        chosen.extend(parents);
        Ok(chosen)
    }

    /// Whether we left nothing at `path`, and no file in place of a folder on the way to it.
    fn is_free(&self, path: &Path) -> bool {
        let last = |path: &Path| self.paths.get(path).map(|entry| entry.last.state());
        last(path) == Some(&PathState::Absent)
            && !path.ancestors().filter_map(last).any(PathState::is_leaf)
    }

    fn targets(&self, root: &Root, saved: &[Saved], cancel: &Cancel) -> Result<Targets> {
        let selected: HashSet<&Path> = saved.iter().map(|saved| saved.place.real()).collect();
        let mut targets = Targets::new();
        for Saved {
            place,
            state,
            shared,
            ..
        } in saved
        {
            let entry = &self.paths[&place.real];
            let may_go = state.is_folder()
                && !entry.first.is_folder()
                && (entry.first.is_leaf() || entry.origin.is_some());
            let target = Target {
                wanted: entry.first.clone(),
                owner: entry.owner,
                origin: entry.origin.clone(),
                has_other_names: shared.is_some(),
                has_foreign_content: may_go && holds_other_than(root, place, &selected, cancel)?,
            };
            targets.insert(place.real.clone(), target);
        }
        Ok(targets)
    }
}

/// Reads a path, with the mode that it had before it was opened up for that.
fn look_at(root: &Root, place: Place, opened: &mut Opened, cancel: &Cancel) -> Result<Saved> {
    let stat = state::stat(&place)?;
    if let Some(stat) = stat {
        opened.open_for_reading(root, &place, stat)?;
    }
    let state = PathState::from_stat(&place, stat, |place| {
        crate::files::read::hash_of(place, cancel)
    })?;
    Ok(Saved {
        place,
        state,
        owner: stat.map(|stat| stat.owner),
        shared: stat.and_then(Stat::shared),
    })
}

fn holds_other_than(
    root: &Root,
    folder: &Place,
    known: &HashSet<&Path>,
    cancel: &Cancel,
) -> Result<bool> {
    for place in touched::contents(root, folder, cancel)? {
        // A folder that we may not enter can hold anything.
        let Some(place) = place.unless_refused()? else {
            return Ok(true);
        };
        if !known.contains(place.real()) {
            return Ok(true);
        }
    }
    cancel.check()?;
    Ok(false)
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
        if let Step::Move { from, to } = step
            && !targets.contains_key(to)
        {
            for (path, _) in layout.tree(from) {
                places.push(Saved {
                    place: root.place(rebase(path, from, to), None),
                    state: PathState::Absent,
                    owner: None,
                    shared: None,
                });
            }
        }
        layout.apply(step);
    }
    places
}

fn conflict(mut paths: Vec<String>) -> Error {
    const LISTED: usize = 10;
    let more = if paths.len() > LISTED {
        format!(" and {} more", paths.len() - LISTED)
    } else {
        String::new()
    };
    paths.truncate(LISTED);
    Code::StaleRead.error(format!(
        "Someone else has changed {}{more} since the checkpoint, so nothing was restored. Set force to discard those \
         changes, or leave these paths out.",
        paths.join(", ")
    ))
}
