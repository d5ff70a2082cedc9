//! A folder that a walk is inside of, and how the walk gets there.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::cache::{CachedEntry, FolderView, Known, LazyFolder, Mark, Snapshot};
use super::exclusions::{Entered, Exclusions, Verdict};
use super::own_files::OwnFiles;
use super::{Entry, MAX_DEPTH, Select, Skip};
use crate::error::{At, Result, UnlessRefused};
use crate::files::{Folder, Kind, Place, Root};

pub struct Frame<FolderState> {
    pub view: FolderView,
    /// The index in the listing of the next entry to look at.
    pub next: usize,
    /// The folder's path: empty, or ending in `/`.
    pub prefix: String,
    pub state: FolderState,
    pub exclusions: Arc<Exclusions>,
    /// The cache decided what is ignored under these same rules, or this walk ignores nothing.
    pub trusts_cache: bool,
    /// Whether the [`Select`] may choose any file here. It is asked when the frame is first used.
    wants_files: Option<bool>,
}

/// How a walk comes to a folder, before it has read the folder's own files.
pub struct Approach {
    exclusions: Arc<Exclusions>,
    is_named: bool,
    /// The folder would have been skipped, wholly or in part, had it not been named.
    is_lifted: bool,
}

impl Approach {
    /// To the folder at `path`, which got `verdict` from `parent`.
    pub fn new(
        parent: &Arc<Exclusions>,
        name: &OsStr,
        path: &str,
        verdict: &Verdict,
        is_named: bool,
    ) -> Self {
        let is_lifted = is_named && verdict.hides_something();
        let exclusions = if is_lifted {
            parent.below_named(name, path)
        } else {
            parent.below(verdict)
        };
        Self {
            exclusions,
            is_named,
            is_lifted,
        }
    }

    /// To `start`, from the top of its tree. Every folder on the way counts as named.
    fn from_top(root: &Root, start: &Place, skip: Skip) -> Result<Self> {
        let top = root.top_of(start);
        let mut prefix = prefix_of(&top);
        let mut real = top.real;
        let is_plain = skip.is_nothing();
        let mut approach = Self {
            exclusions: Exclusions::above(skip, &real, &prefix)?,
            is_named: false,
            is_lifted: false,
        };
        if is_plain {
            return Ok(approach);
        }
        let Ok(relative) = start.real.strip_prefix(&real) else {
            return Ok(approach);
        };
        for name in relative {
            let mut own = OwnFiles::default();
            if approach.exclusions.uses_rules() {
                let folder = Folder::open(&real).at(&start.shown)?;
                let listing = folder.list().at(&start.shown).unless_refused()?;
                own = OwnFiles::read(&folder, &listing.unwrap_or_default(), &prefix)?;
            }
            let parent = approach.enter(&own, &real, &prefix)?.exclusions;
            prefix.push_str(&name.to_string_lossy());
            let is_ignored = parent.rules.ignores(&prefix, true);
            let verdict = parent.judge(name, &prefix, Kind::Folder, is_ignored);
            approach = Self::new(&parent, name, &prefix, &verdict, true);
            prefix.push('/');
            real.push(name);
        }
        Ok(approach)
    }

    fn enter(&self, own: &OwnFiles, real: &Path, prefix: &str) -> Result<Entered> {
        let mut entered = self.exclusions.enter(own, real, prefix)?;
        if self.is_lifted {
            entered.exclusions = entered.exclusions.without_blanket_rules(prefix);
        }
        if self.is_named && entered.worktree.take().is_some() {
            Arc::make_mut(&mut entered.exclusions).is_lifted = true;
        }
        Ok(entered)
    }

    /// Whether the folder has the same exclusions as the way to it, as most have.
    #[inline]
    fn changes_nothing(&self, own: &OwnFiles) -> bool {
        own.is_empty() && !self.is_lifted
    }

    #[inline]
    fn own_files(&self, view: &FolderView, prefix: &str) -> Result<OwnFiles> {
        if !self.exclusions.uses_rules() {
            return Ok(OwnFiles::default());
        }
        view.own_files(prefix)
    }
}

fn prefix_of(folder: &Place) -> String {
    if folder.shown == "." {
        return String::new();
    }
    format!("{}/", folder.shown.trim_end_matches('/'))
}

impl<FolderState> Frame<FolderState> {
    /// The frame for the folder that a walk starts in.
    pub fn first(
        root: &Root,
        start: &Place,
        skip: Skip,
        state: FolderState,
        snapshot: Option<&Snapshot>,
    ) -> Result<Self> {
        let approach = Approach::from_top(root, start, skip)?;
        let mut cached = None;
        if let Some(snapshot) = snapshot
            && let Ok(relative) = start.real.strip_prefix(root.path())
        {
            cached = snapshot.folder(relative).cloned();
        }
        let folder = LazyFolder::unopened(start.real.clone());
        let view = FolderView::of(&folder, ".".as_ref(), cached, snapshot).at(&start.shown)?;
        let prefix = prefix_of(start);
        let own = approach.own_files(&view, &prefix)?;
        let exclusions = approach.enter(&own, &start.real, &prefix)?.exclusions;
        Ok(Self::new(view, prefix, state, exclusions, snapshot))
    }

    /// The frame for `folder`. It is `None` for a linked worktree, and the entry's status then says so.
    #[inline]
    pub fn inside(
        folder: &mut Entry,
        approach: Approach,
        known: Option<Known>,
        state: FolderState,
        snapshot: Option<&Snapshot>,
    ) -> Result<Option<Self>> {
        if folder.depth >= MAX_DEPTH {
            let too_deep = io::Error::other(format!("it is more than {MAX_DEPTH} folders deep"));
            return Err(too_deep).at(&folder.path);
        }
        let cached = match known.map(|known| known.entry) {
            Some(CachedEntry::Folder(cached)) => Some(cached.clone()),
            _ => None,
        };
        let view =
            FolderView::of(&folder.parent, &folder.name, cached, snapshot).at(&folder.path)?;
        let prefix = [&folder.path, "/"].concat();
        let own = approach.own_files(&view, &prefix)?;
        let exclusions = if approach.changes_nothing(&own) {
            approach.exclusions
        } else {
            let entered = approach.enter(&own, &view.folder.real, &prefix)?;
            if let Some(status) = entered.worktree {
                folder.status = status;
                return Ok(None);
            }
            if let Some(problem) = entered.problem {
                folder.problem = Some(Box::new(problem));
            }
            entered.exclusions
        };
        Ok(Some(Self::new(view, prefix, state, exclusions, snapshot)))
    }

    fn new(
        view: FolderView,
        prefix: String,
        state: FolderState,
        exclusions: Arc<Exclusions>,
        snapshot: Option<&Snapshot>,
    ) -> Self {
        let trusts_cache = match &view.cached {
            Some(cached) if exclusions.uses_rules() => cached.rules_id == exclusions.rules.id(),
            _ => true,
        };
        if !trusts_cache
            && !exclusions.is_lifted
            && let Some(snapshot) = snapshot
        {
            snapshot.note_change();
        }
        Self {
            view,
            next: 0,
            prefix,
            state,
            exclusions,
            trusts_cache,
            wants_files: None,
        }
    }

    /// Moves past a run of entries that `select` or the index can reject in bulk.
    #[inline]
    pub fn skip_unwanted(
        &mut self,
        select: &impl Select<FolderState = FolderState>,
        snapshot: Option<&Snapshot>,
    ) {
        let listing = &self.view.listing;
        let wants_files = *self
            .wants_files
            .get_or_insert_with(|| select.may_choose_files(&self.state, listing.packed_names()));
        if !wants_files {
            self.next += listing.files_from(self.next);
        }
        if let Some(snapshot) = snapshot
            && self.trusts_cache
            && !snapshot.ruled_out.is_empty()
        {
            self.next += self.view.ruled_out_from(self.next, snapshot);
        }
    }

    /// Whether the ignore rules match an entry of this folder.
    #[inline]
    pub fn is_ignored(&self, path: &str, kind: Kind, known: Option<Known>) -> bool {
        if !self.exclusions.uses_rules() {
            return false;
        }
        match known {
            Some(known) if self.trusts_cache => known.mark == Mark::Ignored,
            _ => self.exclusions.rules.ignores(path, kind == Kind::Folder),
        }
    }

    /// Whether the index left out an entry that it would now take in, as after `git add`.
    #[inline]
    pub fn is_newly_included(&self, known: Option<Known>) -> bool {
        known.is_some_and(|known| matches!(known.entry, CachedEntry::Skipped))
            && self.exclusions.uses_rules()
            && !self.exclusions.is_lifted
    }
}
