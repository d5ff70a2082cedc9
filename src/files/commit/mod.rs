//! Carries out a plan, all of it or none: lock, check again, save for the checkpoints, then write.

mod remove;
mod replace;

use std::ffi::OsString;
use std::io::ErrorKind;

use replace::Replacement;

use super::checkpoint::Checkpoints;
use super::lock::Lock;
use super::plan::{Before, Change, Plan, is_respelling, present};
use super::{Kind, Place, ReadGuard, Root, reserved, sys};
use crate::cancel::Cancel;
use crate::error::{At, Error, Result};

/// Who keeps track of changes.
#[derive(Clone, Copy, Default)]
pub struct Books<'a> {
    pub guard: Option<&'a ReadGuard>,
    pub checkpoints: Option<&'a Checkpoints>,
}

pub fn commit(root: &Root, plan: Plan, books: Books, cancel: &Cancel) -> Result<()> {
    let Plan { changes, lock } = plan;
    let _lock = lock.map_or_else(|| Lock::on(changes.iter().flat_map(Change::places), cancel), Ok)?;
    cancel.check()?;
    match books.checkpoints {
        Some(checkpoints) => checkpoints.around(root, &changes, cancel, || apply(root, &changes, cancel)),
        None => apply(root, &changes, cancel),
    }?;
    if let Some(guard) = books.guard {
        changes.iter().for_each(|change| guard.note(change));
    }
    Ok(())
}

/// The caller holds the lock.
pub(super) fn apply(root: &Root, changes: &[Change], cancel: &Cancel) -> Result<()> {
    changes.iter().flat_map(Change::places).try_for_each(|place| reserved::check(place, true))?;
    let mut done = Done::default();
    // The slow part, which is also the part that runs out of room, comes first and is not yet visible.
    let mut replacements = Vec::new();
    for change in changes {
        cancel.check()?;
        for folder in change.creates().map(|place| missing_parents(root, place)).transpose()?.unwrap_or_default() {
            done.make_folder(folder)?;
        }
        if let Change::Write(write) = change {
            replacements.push(Replacement::prepare(write)?);
        }
    }
    // The last look comes as late as it can, since other programs take no lock.
    changes.iter().try_for_each(|change| change.check(root, cancel))?;

    for replacement in replacements {
        let write = replacement.write;
        replacement.finish()?;
        done.steps.push(Step::Wrote(&write.place, &write.before));
    }
    for change in changes {
        match change {
            Change::Write(_) => {}
            Change::Delete { place, .. } if changes.len() > 1 => done.set_aside(place)?,
            Change::Delete { place, .. } => remove::remove(root, &present(place)?)?,
            Change::MakeFolder(place) => done.make_folder(place.clone())?,
            Change::MakeLink { place, target } => {
                sys::make_link(&place.parent().at(&place.shown)?.dir, place.name(), target).at(&place.shown)?
            }
            Change::Move { from, to } => rename(from, to)?,
            Change::SetMode { place, mode } => {
                sys::set_mode(&place.parent().at(&place.shown)?.dir, place.name(), *mode).at(&place.shown)?
            }
        }
    }
    done.keep();
    Ok(())
}

/// The folders that must be made for `place` to exist, outermost first.
pub(super) fn missing_parents(root: &Root, place: &Place) -> Result<Vec<Place>> {
    let mut missing = Vec::new();
    for real in place.real.ancestors().skip(1) {
        let folder = root.place(real.to_owned(), None);
        if folder.stat()?.is_some() {
            break;
        }
        if real == root.path() {
            return Err(Error::missing("The root folder"));
        }
        missing.push(folder);
    }
    missing.reverse();
    Ok(missing)
}

fn rename(from: &Place, to: &Place) -> Result<()> {
    let (source, target) = (from.parent().at(&from.shown)?, to.parent().at(&to.shown)?);
    match source.rename_new(from.name(), &target, to.name()) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && is_respelling(from, to) => {
            source.dir.rename(from.name(), &target.dir, to.name()).at(&from.shown)
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(Error::io(&error, &to.shown)),
        result => result.at(&from.shown),
    }
}

fn temporary_name() -> OsString {
    format!(".toolcrib-{:016x}.tmp", fastrand::u64(..)).into()
}

enum Step<'a> {
    MadeFolder(Place),
    Wrote(&'a Place, &'a Before),
    SetAside(&'a Place, OsString),
}

/// The steps taken so far. Dropping this takes them back.
#[derive(Default)]
struct Done<'a> {
    steps: Vec<Step<'a>>,
}

impl<'a> Done<'a> {
    fn make_folder(&mut self, place: Place) -> Result<()> {
        match place.parent().and_then(|parent| parent.dir.create_dir(place.name())) {
            Ok(()) => self.steps.push(Step::MadeFolder(place)),
            // A parallel write into the same new folder got there first.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(Error::io(&error, &place.shown)),
        }
        Ok(())
    }

    /// Deletes in a way that can be taken back, by a rename.
    fn set_aside(&mut self, place: &'a Place) -> Result<()> {
        let (parent, aside) = (place.parent().at(&place.shown)?, temporary_name());
        parent.rename_new(place.name(), &parent, &aside).at(&place.shown)?;
        self.steps.push(Step::SetAside(place, aside));
        Ok(())
    }

    fn keep(mut self) {
        for step in std::mem::take(&mut self.steps) {
            if let Step::SetAside(place, aside) = step {
                let _ = place.parent().and_then(|parent| parent.remove(&aside, Kind::File));
            }
        }
    }
}

impl Drop for Done<'_> {
    fn drop(&mut self) {
        // The caller hears of the failure that led here; one step that cannot be undone must not stop the rest.
        for step in self.steps.drain(..).rev() {
            let remove =
                |place: &Place, kind| drop(place.parent().and_then(|parent| parent.remove(place.name(), kind)));
            match step {
                Step::MadeFolder(place) => remove(&place, Kind::Folder),
                Step::Wrote(place, Before::Nothing) => remove(place, Kind::File),
                Step::Wrote(place, Before::Content(bytes)) => drop(replace::put_back(place, bytes)),
                Step::Wrote(..) => {}
                Step::SetAside(place, aside) => {
                    drop(place.parent().and_then(|parent| parent.rename_new(&aside, &parent, place.name())))
                }
            }
        }
    }
}
