//! Puts back modes and owners in a restore.
//!
//! A mode that the agent set, such as 000, may keep the restore itself out. So the restore first grants the owner the
//! permissions that it needs, in a [`TemporaryAccess`]. If it is then refused, it revokes them. If it goes ahead,
//! [`set_final_modes`] ends it by giving every path the mode that belongs there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Targets;
use crate::cancel::Cancel;
use crate::error::{At, Code, Result};
use crate::files::checkpoint::layout::{Layout, Step};
use crate::files::checkpoint::state::{self, PathState};
use crate::files::commit::apply;
use crate::files::folder::{Identity, Owner};
use crate::files::plan::Change;
use crate::files::{Kind, Place, Root, Stat};

const OWNER_READ: u32 = 0o400;
const OWNER_WRITE: u32 = 0o200;
const OWNER_READ_AND_ENTER: u32 = 0o500;
pub const OWNER_ALL: u32 = 0o700;

/// The permissions that a restore has added for its own use.
#[derive(Default)]
pub struct TemporaryAccess {
    /// The mode that each path had before.
    old_modes: BTreeMap<PathBuf, u32>,
    /// The same for files with hard links, where a grant shows under every name.
    old_shared_modes: HashMap<Identity, u32>,
}

impl TemporaryAccess {
    /// Lets the owner read a file, or list and enter a folder. Gives `stat` as it was before any grant.
    pub fn grant_read(&mut self, root: &Root, place: &Place, mut stat: Stat) -> Result<Stat> {
        match stat.kind {
            Kind::File => self.grant(root, place, stat, OWNER_READ)?,
            Kind::Folder => self.grant(root, place, stat, OWNER_READ_AND_ENTER)?,
            Kind::Link | Kind::Special => {}
        }
        if let Some(&mode) = self.old_shared_modes.get(&stat.identity) {
            stat.mode = mode;
        }
        Ok(stat)
    }

    /// Lets the owner change the folder of each step's path, and each folder of the restore that is on the way there or
    /// inside a tree that it moves. A command may have opened a read-only folder, and closed it again.
    pub fn grant_write(&mut self, root: &Root, steps: &[Step], targets: &Targets) -> Result<()> {
        let mut paths: BTreeSet<&Path> = BTreeSet::new();
        for path in steps.iter().flat_map(Step::paths) {
            paths.extend(path.parent());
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
                self.grant(root, &place, stat, OWNER_ALL)?;
            }
        }
        Ok(())
    }

    fn grant(&mut self, root: &Root, place: &Place, stat: Stat, bits: u32) -> Result<()> {
        let was_changed = add_permissions(root, place, stat, bits)?;
        if !was_changed {
            return Ok(());
        }
        self.old_modes
            .entry(place.real.clone())
            .or_insert(stat.mode);
        if let Some(identity) = stat.shared() {
            self.old_shared_modes.entry(identity).or_insert(stat.mode);
        }
        Ok(())
    }

    /// Sets the old modes back, for a restore that will not take place.
    pub fn revoke(&self, root: &Root) -> Result<()> {
        for (path, &mode) in self.old_modes.iter().rev() {
            set_mode(root, &root.place(path.clone(), None), mode)?;
        }
        Ok(())
    }
}

/// The content of a folder comes first, since the folder's own mode may shut us out.
pub fn set_final_modes(
    root: &Root,
    targets: &Targets,
    access: &TemporaryAccess,
    layout: &mut Layout,
) -> Result<()> {
    for (path, target) in targets.iter().rev() {
        let place = root.place(path.clone(), None);
        let mode = match target.wanted {
            // A folder that had to stay.
            PathState::Absent if layout.get(path).is_some() => access.old_modes.get(path).copied(),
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
    for (path, &mode) in access.old_modes.iter().rev() {
        if !targets.contains_key(path) {
            set_if_different(root, &root.place(path.clone(), None), mode)?;
        }
    }
    Ok(())
}

/// A read-only file cannot be replaced. The write that follows sets the mode, so there is nothing to revoke.
pub fn make_writable(root: &Root, place: &Place) -> Result<()> {
    if let Some(stat) = place.stat()?
        && stat.kind == Kind::File
    {
        add_permissions(root, place, stat, OWNER_READ | OWNER_WRITE)?;
    }
    Ok(())
}

/// True if it changed the mode.
fn add_permissions(root: &Root, place: &Place, stat: Stat, bits: u32) -> Result<bool> {
    if stat.mode & bits == bits {
        return Ok(false);
    }
    match set_mode(root, place, stat.mode | bits) {
        Ok(()) => Ok(true),
        // It is not ours, so the owner's bits do not bind us. What we may do with it shows when we try.
        Err(error) if error.code == Code::NotAllowed => Ok(false),
        Err(error) => Err(error),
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
