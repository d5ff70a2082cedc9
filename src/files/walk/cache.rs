//! The search index's copy of a tree, in the form that the walker reads.
//!
//! The index builds and invalidates these types; the walker only reads them. It uses a cached listing or filter when a
//! watch or a matching stamp shows that it is still current, and goes to the disk for everything else.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::OwnFiles;
use crate::error::{At, Result};
use crate::files::{Folder, Kind, Listing, Stamp};

/// What the index knows of one folder. Walks share these, so a change copies the folders on the way to it.
#[derive(Clone, Default)]
pub struct CachedFolder {
    pub listing: Arc<Listing>,
    /// One for each name in the listing, in the same order.
    pub entries: Vec<CachedEntry>,
    /// One for each name in the listing, or none if all are [`Mark::Plain`].
    pub marks: Box<[Mark]>,
    pub own_files: OwnFiles,
    /// The ignore files can change without an event in this folder, so every walk reads them again.
    pub ignore_is_unwatched: bool,
    /// The [`super::rules::Rules::id`] of the rules that decided which entries are ignored.
    pub rules_id: u64,
    pub stamp: Stamp,
    /// Set while every change in the folder is being reported.
    pub watch: Option<i32>,
    /// The listing is known to be out of date. The entries still hold for the names that remain.
    pub is_stale: bool,
    /// The filter slots of every file at any depth below. It is set only while that whole subtree is watched, current
    /// and indexed, with no link and no mark. Any change in the subtree clears it.
    pub slots: Option<Arc<[u32]>>,
}

/// What the index knows of one name in a folder.
#[derive(Clone, Default)]
pub enum CachedEntry {
    /// Not skipped, and not yet looked into.
    #[default]
    Pending,
    /// The index left it out. A walk decides for itself, and goes to the disk if it wants the entry.
    Skipped,
    /// The file is being read. Its filter is kept only if this mark is still here afterwards.
    Reading,
    /// The file has no filter, and is not tried again until it changes.
    Unindexable(Stamp),
    Indexed {
        /// Where the file's filter is kept.
        slot: u32,
        stamp: Stamp,
        /// The file can change without an event, so the filter holds only while the stamp matches.
        needs_check: bool,
    },
    Folder(Arc<CachedFolder>),
}

/// Why an entry may be left out. Whether it is depends on what git tracks, which is never cached here: every walk looks
/// at every marked entry, and asks git's index as it is then.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mark {
    #[default]
    Plain,
    /// It has a heavy folder's name, and the ignore rules do not match it.
    Heavy,
    /// The ignore rules match it.
    Ignored,
}

/// What the index has for one name.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub entry: &'a CachedEntry,
    pub mark: Mark,
}

impl CachedFolder {
    #[inline]
    pub fn mark(&self, index: usize) -> Mark {
        self.marks.get(index).copied().unwrap_or_default()
    }

    #[inline]
    fn known_at(&self, index: usize) -> Option<Known<'_>> {
        Some(Known {
            entry: self.entries.get(index)?,
            mark: self.mark(index),
        })
    }

    /// What is known of that name, if the listing has it with that kind.
    pub fn known(&self, name: &OsStr, kind: Kind) -> Option<Known<'_>> {
        let index = self.listing.position(name)?;
        let (_, listed_kind) = self.listing.get(index)?;
        if listed_kind != kind {
            return None;
        }
        self.known_at(index)
    }

    pub fn entry_mut(&mut self, name: &OsStr) -> Option<&mut CachedEntry> {
        let index = self.listing.position(name)?;
        self.entries.get_mut(index)
    }

    fn child(&self, name: &OsStr) -> Option<&Arc<Self>> {
        match self.known(name, Kind::Folder)?.entry {
            CachedEntry::Folder(child) => Some(child),
            _ => None,
        }
    }
}

/// What the index knew at the start of one search.
pub struct Snapshot {
    pub tree: Arc<CachedFolder>,
    /// A bit for each filter slot whose file cannot match.
    pub ruled_out: Vec<u64>,
    /// The walk found something that the index has not caught up with.
    pub saw_change: AtomicBool,
}

impl Snapshot {
    #[inline]
    pub(super) fn rules_out(&self, slot: u32) -> bool {
        self.ruled_out
            .get(slot as usize / 64)
            .is_some_and(|bits| bits >> (slot % 64) & 1 == 1)
    }

    /// Whether a walk passes over some files without so much as a look at their stamps.
    pub fn rules_out_any(&self) -> bool {
        self.tree.watch.is_some() && self.ruled_out.iter().any(|&bits| bits != 0)
    }

    /// The cached folder at `path`, which is relative to the root.
    pub(super) fn folder(&self, path: &Path) -> Option<&Arc<CachedFolder>> {
        let mut folder = &self.tree;
        for name in path {
            folder = folder.child(name)?;
        }
        Some(folder)
    }

    /// The same listings, for a walk that must see every file.
    pub fn without_filters(&self) -> Self {
        Self {
            tree: self.tree.clone(),
            ruled_out: Vec::new(),
            saw_change: AtomicBool::new(false),
        }
    }

    pub fn note_change(&self) {
        self.saw_change.store(true, Relaxed);
    }
}

/// A folder that is opened only when something in it is.
pub(super) struct LazyFolder {
    pub real: PathBuf,
    open: OnceLock<Folder>,
}

impl LazyFolder {
    pub fn unopened(real: PathBuf) -> Self {
        Self {
            real,
            open: OnceLock::new(),
        }
    }

    pub fn opened(folder: Folder) -> Self {
        Self {
            real: folder.real.clone(),
            open: folder.into(),
        }
    }

    pub fn folder(&self) -> io::Result<&Folder> {
        if let Some(folder) = self.open.get() {
            return Ok(folder);
        }
        let folder = Folder::open(&self.real)?;
        Ok(self.open.get_or_init(|| folder))
    }
}

/// A folder's content for one walk, taken from the cache or from the disk.
pub(super) struct FolderView {
    pub folder: Arc<LazyFolder>,
    pub listing: Arc<Listing>,
    /// What the index has for this folder, even if its listing is out of date.
    pub cached: Option<Arc<CachedFolder>>,
}

impl FolderView {
    /// Views the folder `name` in `parent`, or `parent` itself when `name` is `.`.
    pub fn of(
        parent: &LazyFolder,
        name: &OsStr,
        cached: Option<Arc<CachedFolder>>,
        snapshot: Option<&Snapshot>,
    ) -> io::Result<Self> {
        if let Some(current) = &cached
            && let Some(folder) = folder_if_unchanged(parent, name, current)?
        {
            return Ok(Self {
                folder: Arc::new(folder),
                listing: current.listing.clone(),
                cached,
            });
        }
        let (folder, listing) = parent.folder()?.enter(name)?;
        if let Some(snapshot) = snapshot
            && let Some(cached) = &cached
            && (cached.stamp.is_reliable() || *cached.listing != listing)
        {
            snapshot.note_change();
        }
        Ok(Self {
            folder: Arc::new(LazyFolder::opened(folder)),
            listing: Arc::new(listing),
            cached,
        })
    }

    /// The cached folder, if this view uses its listing. Only then do its entries line up with the listing's.
    #[inline]
    fn current(&self) -> Option<&CachedFolder> {
        self.cached
            .as_deref()
            .filter(|cached| Arc::ptr_eq(&cached.listing, &self.listing))
    }

    /// How many entries in a row, from `index` on, certainly hold no match.
    #[inline]
    pub fn ruled_out_from(&self, index: usize, snapshot: &Snapshot) -> usize {
        let Some(current) = self.current() else {
            return 0;
        };
        let is_ruled_out = |entry: &CachedEntry| match entry {
            CachedEntry::Indexed {
                slot,
                needs_check: false,
                ..
            } => snapshot.rules_out(*slot),
            CachedEntry::Folder(folder) => match &folder.slots {
                Some(slots) => slots.iter().all(|&slot| snapshot.rules_out(slot)),
                None => false,
            },
            _ => false,
        };
        let rest = current.entries.get(index..).unwrap_or_default();
        rest.iter()
            .zip(index..)
            .take_while(|&(entry, at)| current.mark(at) == Mark::Plain && is_ruled_out(entry))
            .count()
    }

    /// What the index knows of `name`, which is at `index` in this view's listing.
    #[inline]
    pub fn known(&self, index: usize, name: &OsStr, kind: Kind) -> Option<Known<'_>> {
        match self.current() {
            Some(current) => current.known_at(index),
            None => self.cached.as_ref()?.known(name, kind),
        }
    }

    /// `prefix` is this folder's path.
    #[inline]
    pub fn own_files(&self, prefix: &str) -> Result<OwnFiles> {
        match self.current() {
            Some(current) if current.watch.is_some() && !current.ignore_is_unwatched => {
                Ok(current.own_files.clone())
            }
            _ => OwnFiles::read(self.folder.folder().at(prefix)?, &self.listing, prefix),
        }
    }
}

/// The folder `name` in `parent`, if its cached listing is still current. A watched folder is not even opened.
fn folder_if_unchanged(
    parent: &LazyFolder,
    name: &OsStr,
    cached: &CachedFolder,
) -> io::Result<Option<LazyFolder>> {
    if cached.is_stale {
        return Ok(None);
    }
    if cached.watch.is_some() {
        let real = Folder::path_of(&parent.real, name);
        return Ok(Some(LazyFolder::unopened(real)));
    }
    match parent.folder()?.child(name) {
        Ok(folder) if cached.stamp.matches_folder(&folder) => Ok(Some(LazyFolder::opened(folder))),
        // If the folder cannot be opened, the caller's attempt to list it reports why.
        _ => Ok(None),
    }
}
