//! A [`Mirror`] remembers what is under a root, so that each scan can say exactly what has changed since the last.
//!
//! A scan has three steps. The [`survey`] looks at the entries that may have changed, which [`dirty`] learns from the
//! change feed; where there is no watch, that is all of them. Then [`content`] reads the files that did change, and
//! [`compare`] lists the differences. Each step makes a new [`tree`] that shares what is unchanged with the old one, so
//! a scan that fails or is aborted leaves the mirror as it was.
//!
//! # What is covered
//!
//! A search's exclusions decide for an entry when it is first seen, and small ignored files count too. An entry that is
//! covered stays so, even if a rule comes to hide it. Otherwise a command could put a folder out of the reach of undo by
//! adding a line to `.gitignore`. Anything else is one node that is never read or entered.

mod compare;
mod content;
mod coverage;
mod dirty;
mod entry;
mod equality;
mod survey;
pub mod tree;
mod watches;

use std::path::PathBuf;
use std::sync::Arc;

pub use compare::Difference;
pub use content::{Keeper, Progress, Reading};
use dirty::Dirty;
use survey::{Extent, Survey};
use tree::Tree;
use watches::Watches;

use super::Root;
use super::walk::Skip;
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::limits::Limits;
use crate::text::human_size;

/// How many times the limit on paths a root may grow to.
const MAX_GROWTH: usize = 2;

/// What is mirrored, and how much of it.
#[derive(Clone)]
pub struct Scope {
    pub root: Arc<Root>,
    pub skip: Skip,
    pub may_watch: bool,
    pub max_paths: usize,
    pub max_bytes: u64,
    pub max_file_bytes: u64,
    pub max_ignored_file_bytes: u64,
}

impl Scope {
    pub fn new(root: Arc<Root>, skip: Skip, may_watch: bool, limits: &Limits) -> Self {
        Self {
            root,
            skip,
            may_watch,
            max_paths: limits.undo_paths,
            max_bytes: limits.undo_bytes as u64,
            max_file_bytes: limits.undo_file_bytes as u64,
            max_ignored_file_bytes: limits.undo_ignored_file_bytes as u64,
        }
    }

    fn too_many_paths(&self) -> Error {
        Code::TooLarge.error(format!(
            "The root has over {} files and folders (limits.undoPaths).",
            self.max_paths
        ))
    }

    fn too_many_bytes(&self) -> Error {
        Code::TooLarge.error(format!(
            "The root's files take over {} (limits.undoBytes).",
            human_size(self.max_bytes)
        ))
    }
}

pub struct Mirror {
    scope: Scope,
    /// `None` before the first scan.
    tree: Option<Arc<Tree>>,
    watches: Watches,
    /// The events cannot be relied on, so the next scan looks at every entry.
    needs_sweep: bool,
    /// Folders that are never entered, besides any `.git`.
    private_folders: Vec<PathBuf>,
    /// The next scan decides afresh what is covered.
    forgets_hidden: bool,
}

impl Mirror {
    /// `tree` is what an earlier mirror of this root knew.
    pub fn new(scope: Scope, tree: Option<Arc<Tree>>) -> Result<Self> {
        Ok(Self {
            watches: Watches::new(scope.root.path(), scope.may_watch),
            private_folders: scope.root.git_target(&scope.root)?.into_iter().collect(),
            scope,
            tree,
            needs_sweep: true,
            forgets_hidden: false,
        })
    }

    pub fn tree(&self) -> Option<&Arc<Tree>> {
        self.tree.as_ref()
    }

    pub fn leave_out(&mut self, folder: PathBuf) {
        self.private_folders.push(folder);
    }

    /// Lets the next scan stop covering what rules have come to hide.
    pub fn forget_hidden(&mut self) {
        self.forgets_hidden = true;
        self.needs_sweep = true;
    }

    /// Takes in every change up to this moment. The first scan has no differences to give.
    pub fn scan(&mut self, reading: &Reading, cancel: &Cancel) -> Result<Vec<Difference>> {
        let reported = self.watches.take_dirty();
        // The events are gone now, so if this scan fails the next must do without them.
        let had_to_sweep = std::mem::replace(&mut self.needs_sweep, true);
        let mut surveyed = None;
        if !had_to_sweep && let Some(dirty) = reported {
            surveyed = self.survey(Extent::Reported, &dirty, cancel)?;
        }
        if surveyed.is_none() {
            surveyed = self.survey(Extent::Everything, &Dirty::default(), cancel)?;
        }
        let differences = self.finish(surveyed, reading, cancel)?;
        self.needs_sweep = false;
        self.forgets_hidden = false;
        Ok(differences)
    }

    /// The same for some paths only, each with all that is new in it. It does nothing before the first scan.
    pub fn scan_paths(
        &mut self,
        paths: &[PathBuf],
        reading: &Reading,
        cancel: &Cancel,
    ) -> Result<Vec<Difference>> {
        let mut dirty = Dirty::default();
        for path in paths {
            if let Ok(relative) = path.strip_prefix(self.scope.root.path()) {
                dirty.at(relative).is_touched = true;
            }
        }
        if self.tree.is_none() || dirty.names.is_empty() {
            return Ok(Vec::new());
        }
        let had_to_sweep = std::mem::replace(&mut self.needs_sweep, true);
        let surveyed = self.survey(Extent::Named, &dirty, cancel)?;
        let differences = self.finish(surveyed, reading, cancel)?;
        self.needs_sweep = had_to_sweep;
        Ok(differences)
    }

    /// `None` if what it found shows that the events may have missed something.
    fn survey(&self, extent: Extent, dirty: &Dirty, cancel: &Cancel) -> Result<Option<Arc<Tree>>> {
        Survey::new(self, extent, cancel).run(dirty)
    }

    /// Once there is a baseline, giving it up would lose the way back. So a root may grow well past the limits, and
    /// only the content that does not fit is left out.
    fn check_size(&self, surveyed: &Tree, reading: &Reading) -> Result<()> {
        let totals = surveyed.totals();
        let has_baseline = self
            .tree
            .as_ref()
            .is_some_and(|old| !old.totals().has_unstored_file);
        if matches!(reading, Reading::Store { .. })
            && !has_baseline
            && totals.bytes > self.scope.max_bytes
        {
            return Err(self.scope.too_many_bytes());
        }
        if totals.paths > MAX_GROWTH * self.scope.max_paths {
            return Err(self.scope.too_many_paths());
        }
        Ok(())
    }

    fn finish(
        &mut self,
        surveyed: Option<Arc<Tree>>,
        reading: &Reading,
        cancel: &Cancel,
    ) -> Result<Vec<Difference>> {
        let Some(surveyed) = surveyed else {
            return Ok(Vec::new());
        };
        self.check_size(&surveyed, reading)?;
        let tree = content::read(&self.scope, surveyed, reading, cancel)?;
        let mut differences = Vec::new();
        if let Some(old) = &self.tree {
            differences = compare::differences(self.scope.root.path(), old, &tree);
        }
        if self
            .tree
            .as_ref()
            .is_none_or(|old| !Arc::ptr_eq(old, &tree))
        {
            self.watches.keep_those_of(&tree);
        }
        self.tree = Some(tree);
        Ok(differences)
    }
}
