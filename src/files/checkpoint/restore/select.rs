//! Chooses the paths of a restore, and reads what is at each.
//!
//! The paths that the caller names may need others: a file needs its folders, and a moved file needs its old name, or
//! restoring the new name would remove its only copy. Each added path can need more in turn. Whether they may all be
//! changed is for [`super::conflicts`] to say.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::modes::TemporaryAccess;
use super::order::parking_prefix;
use crate::cancel::Cancel;
use crate::error::{Code, Result};
use crate::files::checkpoint::Checkpoint;
use crate::files::checkpoint::covered::Coverage;
use crate::files::checkpoint::journal::Saved;
use crate::files::checkpoint::state::{self, PathState};
use crate::files::{Intent, Kind, Root, read};

#[derive(Default)]
pub struct Selection {
    /// Every path of the restore, as it is now. The checkpoint has an entry for each.
    pub paths: BTreeMap<PathBuf, Saved>,
    /// Those that the caller did not name, but that a named path needs.
    pub added: BTreeSet<PathBuf>,
    /// Files and links that we never touched, in the place of a folder that the restore needs.
    pub obstacles: Vec<String>,
}

/// What the caller has asked for.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub only: Option<&'a [String]>,
    pub force: bool,
}

struct Selector<'a> {
    coverage: Coverage<'a>,
    checkpoint: &'a Checkpoint,
    root: &'a Root,
    access: &'a mut TemporaryAccess,
    cancel: &'a Cancel,
    selection: Selection,
    /// The selected paths whose needs have not been looked at yet.
    queue: Vec<PathBuf>,
    checked_parents: HashSet<PathBuf>,
}

pub fn select(
    coverage: Coverage,
    choice: Choice,
    access: &mut TemporaryAccess,
    cancel: &Cancel,
) -> Result<Selection> {
    let Coverage {
        checkpoint, root, ..
    } = coverage;
    let mut selector = Selector {
        coverage,
        checkpoint,
        root,
        access,
        cancel,
        selection: Selection::default(),
        queue: Vec::new(),
        checked_parents: HashSet::new(),
    };
    let mut named = HashSet::new();
    for path in choice.only.unwrap_or_default() {
        named.insert(checkpoint.locate(root, path, Intent::Unlink)?.real);
    }
    for path in checkpoint.paths_under(root, choice.only)? {
        let entry = &checkpoint.paths[path];
        let is_named = named.contains(path);
        match coverage.why_not(path) {
            Some(reason) if is_named && !entry.last.state().is_folder() => {
                return Err(Code::Unsupported.error(format!(
                    "{} is not covered, since {reason}, so nothing was restored. Leave it out of paths.",
                    root.show(path)
                )));
            }
            Some(_) => {}
            None if entry.is_uncertain && !choice.force && !is_named => {}
            None => selector.include(path)?,
        }
    }
    while let Some(path) = selector.queue.pop() {
        selector.include_parked(&path)?;
        selector.add_parents(&path)?;
        selector.add_checkpoint_path(&path)?;
    }
    selector.include_new_folders()?;
    Ok(selector.selection)
}

impl Selector<'_> {
    /// Reads a path into the selection. A folder must come before its content, since its mode may shut us out.
    fn include(&mut self, path: &Path) -> Result<()> {
        if self.selection.paths.contains_key(path) {
            return Ok(());
        }
        self.cancel.check()?;
        let place = self.root.place(path.to_owned(), None);
        let stat = match state::stat(&place)? {
            Some(stat) => Some(self.access.grant_read(self.root, &place, stat)?),
            None => None,
        };
        let state = PathState::from_stat(&place, stat, |file| read::hash_of(file, self.cancel))?;
        let saved = Saved::new(place, state, stat);
        self.selection.paths.insert(path.to_owned(), saved);
        self.queue.push(path.to_owned());
        Ok(())
    }

    /// Includes a path that the caller did not name.
    fn add(&mut self, path: &Path) -> Result<()> {
        if !self.selection.paths.contains_key(path) {
            self.selection.added.insert(path.to_owned());
        }
        self.include(path)
    }

    /// Includes what a failed restore of `path` left under a parking name, so that the same call finishes the job.
    fn include_parked(&mut self, path: &Path) -> Result<()> {
        let prefix = path.with_file_name(parking_prefix(path));
        let prefix_bytes = prefix.as_os_str().as_encoded_bytes();
        for (parked, entry) in self.checkpoint.paths.range(prefix.clone()..) {
            let bytes = parked.as_os_str().as_encoded_bytes();
            if !bytes.starts_with(prefix_bytes) {
                break;
            }
            if entry.first == PathState::Absent {
                self.include(parked)?;
            }
        }
        Ok(())
    }

    /// Adds the folders that must come back for `path` to come back.
    fn add_parents(&mut self, path: &Path) -> Result<()> {
        if self.checkpoint.paths[path].first == PathState::Absent {
            return Ok(());
        }
        for parent in parents_below(self.root, path) {
            let is_new = self.checked_parents.insert(parent.to_owned());
            if !is_new || self.selection.paths.contains_key(parent) {
                continue;
            }
            let kind = self.kind_on_disk(parent)?;
            if kind == Some(Kind::Folder) {
                continue;
            }
            let is_free_to_change = kind.is_none() || self.coverage.why_not(parent).is_none();
            if self.checkpoint.paths.contains_key(parent) && is_free_to_change {
                self.add(parent)?;
            } else if kind.is_some() {
                let place = self.root.place(parent.to_owned(), None);
                self.selection.obstacles.push(place.shown);
            }
        }
        Ok(())
    }

    /// Adds the old name of the file or folder at `path`, if it was moved here and is about to go.
    fn add_checkpoint_path(&mut self, path: &Path) -> Result<()> {
        let entry = &self.checkpoint.paths[path];
        let now = &self.selection.paths[path].state;
        let Some(old_name) = &entry.checkpoint_path else {
            return Ok(());
        };
        if *now == PathState::Absent || now.equals_but_for_mode(&entry.first) {
            return Ok(());
        }
        if self.selection.paths.contains_key(old_name)
            || !self.checkpoint.paths.contains_key(old_name)
        {
            return Ok(());
        }
        if now.is_folder() && self.kind_on_disk(old_name)? == Some(Kind::Folder) {
            return Ok(());
        }
        self.add(old_name)
    }

    /// Includes the folders that we made around the selected paths. Each goes only if the restore leaves it empty.
    fn include_new_folders(&mut self) -> Result<()> {
        let mut parents = BTreeSet::new();
        for path in self.selection.paths.keys() {
            for parent in path.ancestors().skip(1) {
                if self.selection.paths.contains_key(parent) {
                    break;
                }
                parents.insert(parent.to_owned());
            }
        }
        for parent in parents {
            if self.is_removable_folder(&parent)? {
                self.include(&parent)?;
            }
        }
        Ok(())
    }

    fn is_removable_folder(&self, path: &Path) -> Result<bool> {
        let Some(entry) = self.checkpoint.paths.get(path) else {
            return Ok(false);
        };
        if entry.first != PathState::Absent || self.kind_on_disk(path)? != Some(Kind::Folder) {
            return Ok(false);
        }
        if self.coverage.why_not(path).is_some() {
            return Ok(false);
        }
        // A moved folder stays until it is back under its old name.
        match &entry.checkpoint_path {
            Some(old_name) if !self.selection.paths.contains_key(old_name) => {
                Ok(self.kind_on_disk(old_name)? == Some(Kind::Folder))
            }
            _ => Ok(true),
        }
    }

    fn kind_on_disk(&self, path: &Path) -> Result<Option<Kind>> {
        let stat = state::stat(&self.root.place(path.to_owned(), None))?;
        Ok(stat.map(|stat| stat.kind))
    }
}

/// The folders between the top folder and `path`, outermost first.
fn parents_below<'a>(root: &Root, path: &'a Path) -> Vec<&'a Path> {
    let parents = path.ancestors().skip(1);
    let mut parents: Vec<&Path> = parents.take_while(|parent| !root.is_top(parent)).collect();
    parents.reverse();
    parents
}
