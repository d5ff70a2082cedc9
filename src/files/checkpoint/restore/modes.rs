//! Puts back modes and owners in a restore. A mode that the agent set may keep the restore itself out, so such entries
//! are opened to their owner first, and every mode is set for good at the end.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Targets;
use crate::cancel::Cancel;
use crate::error::{At, Code, Result};
use crate::files::checkpoint::layout::{Layout, Step};
use crate::files::checkpoint::state::{self, PathState};
use crate::files::commit::apply;
use crate::files::folder::Owner;
use crate::files::plan::Change;
use crate::files::{Kind, Place, Root, Stat};

const OWNER_READ: u32 = 0o400;
const OWNER_WRITE: u32 = 0o200;
const OWNER_READ_AND_ENTER: u32 = 0o500;
pub const OWNER_ALL: u32 = 0o700;

/// The entries that were opened up, with the modes that they had.
#[derive(Default)]
pub struct Opened {
    old_modes: BTreeMap<PathBuf, u32>,
}

impl Opened {
    pub fn open_for_reading(&mut self, root: &Root, place: &Place, stat: Stat) -> Result<()> {
        match stat.kind {
            Kind::File => self.open(root, place, stat, OWNER_READ),
            Kind::Folder => self.open(root, place, stat, OWNER_READ_AND_ENTER),
            Kind::Link | Kind::Special => Ok(()),
        }
    }

    /// Opens each folder of the restore that is on the way to a step's path, or inside a tree that it moves.
    pub fn open_for_changing(
        &mut self,
        root: &Root,
        steps: &[Step],
        targets: &Targets,
    ) -> Result<()> {
        let mut paths: BTreeSet<&Path> = BTreeSet::new();
        for path in steps.iter().flat_map(Step::paths) {
            paths.extend(path.ancestors().filter(|path| targets.contains_key(*path)));
            let from_here = targets
                .range(path.to_owned()..)
                .map(|(inside, _)| inside.as_path());
            paths.extend(from_here.take_while(|inside| inside.starts_with(path)));
        }
        for path in paths {
            let place = root.place(path.to_owned(), None);
            if let Some(stat) = state::stat(&place)?
                && stat.kind == Kind::Folder
            {
                self.open(root, &place, stat, OWNER_ALL)?;
            }
        }
        Ok(())
    }

    fn open(&mut self, root: &Root, place: &Place, stat: Stat, needed: u32) -> Result<()> {
        if stat.mode & needed == needed {
            return Ok(());
        }
        match set_mode(root, place, stat.mode | needed) {
            Ok(()) => {
                self.old_modes
                    .entry(place.real.clone())
                    .or_insert(stat.mode);
            }
            // It is not ours, so the owner's bits do not bind us. What we may do with it shows when we try.
            Err(error) if error.code == Code::NotAllowed => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// For a restore that will not take place.
    pub fn close_again(&self, root: &Root) -> Result<()> {
        for (path, &mode) in self.old_modes.iter().rev() {
            set_mode(root, &root.place(path.clone(), None), mode)?;
        }
        Ok(())
    }

    /// The content of a folder comes first, since the folder's own mode may shut us out.
    pub fn set_final_modes(
        &self,
        root: &Root,
        targets: &Targets,
        layout: &mut Layout,
    ) -> Result<()> {
        for (path, target) in targets.iter().rev() {
            let place = root.place(path.clone(), None);
            let mode = match target.wanted {
                // A folder that had to stay.
                PathState::Absent if layout.get(path).is_some() => {
                    self.old_modes.get(path).copied()
                }
                _ => target.wanted.mode(),
            };
            if let Some(owner) = target.owner
                && target.wanted != PathState::Absent
            {
                set_owner(&place, owner)?;
            }
            if let Some(mode) = mode {
                set_if_different(root, &place, mode)?;
                layout.set_mode(path, mode);
            }
        }
        Ok(())
    }
}

/// A read-only file cannot be replaced.
pub fn make_writable(root: &Root, place: &Place) -> Result<()> {
    match place.stat()? {
        Some(stat) if stat.kind == Kind::File => {
            Opened::default().open(root, place, stat, OWNER_READ | OWNER_WRITE)
        }
        _ => Ok(()),
    }
}

pub fn set_if_different(root: &Root, place: &Place, mode: u32) -> Result<()> {
    if place.stat()?.is_some_and(|stat| stat.mode != mode) {
        set_mode(root, place, mode)
    } else {
        Ok(())
    }
}

fn set_mode(root: &Root, place: &Place, mode: u32) -> Result<()> {
    let place = place.clone();
    apply(root, &[Change::SetMode { place, mode }], &Cancel::default())
}

fn set_owner(place: &Place, owner: Owner) -> Result<()> {
    if place.stat()?.is_none_or(|stat| stat.owner == owner) {
        return Ok(());
    }
    let result = place
        .parent()
        .and_then(|parent| parent.set_owner(place.name(), owner));
    match result {
        // Only root may give a file away. For anyone else the content is still worth having back.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::PermissionDenied | ErrorKind::InvalidInput
            ) =>
        {
            Ok(())
        }
        result => result.at(&place.shown),
    }
}
