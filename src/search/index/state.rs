//! Holds what the index knows, and invalidates the parts that have changed.
//!
//! Nothing here reads a file or repairs anything, so [`IndexState::catch_up`] is quick enough to run at the start of
//! every search. The builder fills in again what is invalidated here.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::filters::{Filter, Filters};
use crate::cancel::Cancel;
use crate::error::{At, Result, UnlessRefused};
use crate::files::feed::{Change, Event, Subscription};
use crate::files::walk::cache::{CachedEntry, CachedFolder, Mark};
use crate::files::walk::{Depth, Entry, FOREIGN_FOLDERS, IGNORE_FILES, Skip, Walk};
use crate::files::{Folder, Identity, Intent, Kind, Root};
use crate::quota::Share;

/// How many new entries a search looks at for hard links, before it assumes that there is one.
const MAX_NEW_ENTRIES: usize = 10_000;

/// Counts the indexes that have ended, so that one that ran out of memory can tell when there may be room again.
static ENDED_INDEXES: AtomicUsize = AtomicUsize::new(0);

pub fn note_ended_index() {
    ENDED_INDEXES.fetch_add(1, Relaxed);
}

#[derive(Default)]
pub struct IndexState {
    /// The root folder, and through it all that is cached.
    pub tree: Option<Arc<CachedFolder>>,
    /// The identity of the root folder, which shows when it has been replaced.
    root_identity: Option<Identity>,
    pub resources: Resources,
}

/// The filters, watches and memory that the tree uses. An entry that leaves the tree must be passed to `release`.
#[derive(Default)]
pub struct Resources {
    pub filters: Filters,
    pub feed: Option<Subscription>,
    /// The folder of each watch, relative to the root. A folder that moves is forgotten, so these never change.
    watches: HashMap<i32, PathBuf>,
    /// Counts the bytes of the filters and the folders.
    pub memory: Share,
    /// If this index has run out of memory, how many indexes had ended when it first did.
    ended_at_shortage: Option<usize>,
}

impl Resources {
    pub fn has_room(&mut self) -> bool {
        if self.memory.room() == 0 {
            self.note_shortage();
        }
        self.memory.room() > 0
    }

    fn note_shortage(&mut self) {
        if self.ended_at_shortage.is_none() {
            self.ended_at_shortage = Some(ENDED_INDEXES.load(Relaxed));
        }
    }

    /// Whether this index ran out of memory, and another has since ended and made room. It is true once per shortage.
    fn take_regained_room(&mut self) -> bool {
        let Some(ended) = self.ended_at_shortage else {
            return false;
        };
        if !self.memory.has_ample_room() || ended == ENDED_INDEXES.load(Relaxed) {
            return false;
        }
        self.ended_at_shortage = None;
        true
    }

    /// Gives the filter's slot, or `None` if there is no room for it.
    pub fn add_filter(&mut self, filter: Filter) -> Option<u32> {
        let before = self.filters.bytes();
        let slot = self.filters.insert(filter, self.memory.room());
        self.memory.add(self.filters.bytes() - before);
        if slot.is_none() {
            self.note_shortage();
        }
        slot
    }

    pub fn watch(&mut self, folder: &Folder, path: &Path) -> Option<i32> {
        let watch = self.feed.as_mut()?.add(folder)?;
        // One folder has one watch, so a second way to it, such as a bind mount, goes without.
        if self.watches.contains_key(&watch) {
            return None;
        }
        self.watches.insert(watch, path.to_owned());
        Some(watch)
    }

    fn unwatch(&mut self, watch: Option<i32>) {
        if let Some(watch) = watch
            && let Some(feed) = &mut self.feed
        {
            self.watches.remove(&watch);
            feed.remove(watch);
        }
    }

    /// Gives back all that `entry`, and anything below it, was using.
    pub fn release(&mut self, entry: &CachedEntry) {
        match entry {
            CachedEntry::Indexed { slot, .. } => {
                let before = self.filters.bytes();
                self.filters.remove(*slot);
                self.memory.remove(before - self.filters.bytes());
            }
            CachedEntry::Folder(folder) => {
                self.unwatch(folder.watch);
                self.memory.remove(memory_cost(folder));
                for child in &folder.entries {
                    self.release(child);
                }
            }
            _ => {}
        }
    }

    /// Makes searches check the stamps of what is in `folder`, at any depth, until the builder has been there again.
    fn invalidate(&mut self, folder: &mut CachedFolder, what: Invalidate) {
        if what == Invalidate::FilesAndFolders {
            self.unwatch(folder.watch.take());
        }
        for entry in &mut folder.entries {
            match entry {
                CachedEntry::Indexed { needs_check, .. } => *needs_check = true,
                CachedEntry::Reading => *entry = CachedEntry::Pending,
                CachedEntry::Folder(child) => self.invalidate(make_mut(child), what),
                _ => {}
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Invalidate {
    Files,
    /// The folders lose their watches too.
    FilesAndFolders,
}

/// Roughly the bytes that one folder takes, with its watch's path, its slots in the folders above and the allocator's
/// overhead.
pub fn memory_cost(folder: &CachedFolder) -> usize {
    let entry_bytes = size_of_val(&folder.entries[..]);
    let rule_bytes = folder.own_files.bytes() + folder.marks.len();
    440 + folder.listing.bytes() + 2 * entry_bytes + rule_bytes
}

/// The only way to change a folder. It copies one that a search still holds, and clears the summary of its subtree.
pub fn make_mut(folder: &mut Arc<CachedFolder>) -> &mut CachedFolder {
    let folder = Arc::make_mut(folder);
    folder.slots = None;
    folder
}

/// Fills in [`CachedFolder::slots`] wherever it holds, which lets a search pass over whole subtrees.
pub fn collect_slots(folder: &mut Arc<CachedFolder>) -> Option<Arc<[u32]>> {
    if folder.slots.is_some() || folder.watch.is_none() {
        return folder.slots.clone();
    }
    let folder = make_mut(folder);
    let mut slots = Vec::new();
    let is_plain = folder.marks.iter().all(|&mark| mark == Mark::Plain);
    let mut is_complete = is_plain && !folder.is_stale && !folder.ignore_is_unwatched;
    for ((_, kind), entry) in folder.listing.iter().zip(&mut folder.entries) {
        match entry {
            CachedEntry::Indexed {
                slot,
                needs_check: false,
                ..
            } => slots.push(*slot),
            CachedEntry::Folder(child) => match collect_slots(child) {
                Some(below) => slots.extend_from_slice(&below),
                None => is_complete = false,
            },
            // A special file is never searched. Nor is a link, but a search reports one that leads to a folder.
            CachedEntry::Pending if kind == Kind::Special => {}
            _ => is_complete = false,
        }
    }
    if is_complete {
        folder.slots = Some(slots.into());
    }
    folder.slots.clone()
}

/// The folder at `path`, ready to be changed. Every folder on the way to it passes through [`make_mut`].
pub fn folder_mut<'a>(
    tree: &'a mut Option<Arc<CachedFolder>>,
    path: &Path,
) -> Option<&'a mut CachedFolder> {
    let mut folder = make_mut(tree.as_mut()?);
    for name in path {
        let CachedEntry::Folder(child) = folder.entry_mut(name)? else {
            return None;
        };
        folder = make_mut(child);
    }
    Some(folder)
}

impl IndexState {
    /// Takes in every change made up to this moment. True if there was any. After an error the tree may be out of
    /// date, and must not be used.
    pub fn catch_up(&mut self, root: &Root) -> Result<bool> {
        let identity = root.top().stat()?.map(|stat| stat.identity);
        let is_replaced = identity != self.root_identity;
        self.root_identity = identity;
        let has_regained_room = self.resources.take_regained_room();
        let starts_again = is_replaced || has_regained_room;
        if starts_again {
            self.clear();
        }

        let events = match &self.resources.feed {
            Some(feed) => feed.drain(),
            None => Vec::new(),
        };
        let has_changed = starts_again || !events.is_empty();
        let mut new_paths = HashSet::new();
        for event in events {
            self.apply(event, &mut new_paths);
        }
        // What could not be looked at may be a hard link.
        if has_hard_link(root, &new_paths).unwrap_or(true) {
            self.invalidate(Path::new(""), Invalidate::Files);
        }
        Ok(has_changed)
    }

    fn clear(&mut self) {
        if let Some(tree) = self.tree.take() {
            self.resources.release(&CachedEntry::Folder(tree));
        }
    }

    /// Invalidates what `event` is about. If that is a new entry, its path is added to `new_paths`.
    fn apply(&mut self, event: Event, new_paths: &mut HashSet<PathBuf>) {
        match event {
            Event::Lost => self.invalidate(Path::new(""), Invalidate::FilesAndFolders),
            Event::Folder(watch) => {
                if let Some(path) = self.resources.watches.get(&watch).cloned() {
                    self.invalidate(&path, Invalidate::FilesAndFolders);
                }
            }
            Event::Entry {
                watch,
                name,
                change,
            } => {
                self.invalidate_entry(watch, &name, change, new_paths);
            }
        }
    }

    fn invalidate(&mut self, path: &Path, what: Invalidate) {
        if let Some(folder) = folder_mut(&mut self.tree, path) {
            self.resources.invalidate(folder, what);
        }
    }

    fn invalidate_entry(
        &mut self,
        watch: i32,
        name: &OsStr,
        change: Change,
        new_paths: &mut HashSet<PathBuf>,
    ) {
        let Some(path) = self.resources.watches.get(&watch) else {
            return;
        };
        let Some(folder) = folder_mut(&mut self.tree, path) else {
            return;
        };
        if change == Change::Appeared {
            new_paths.insert(path.join(name));
        }
        let changes_listing = change != Change::Modified;
        if changes_listing || IGNORE_FILES.iter().any(|file| name == *file) {
            folder.is_stale = true;
        }
        match folder.entry_mut(name) {
            // A folder's own watch reports what happens to it.
            Some(CachedEntry::Folder(child)) if !changes_listing && child.watch.is_some() => {}
            Some(CachedEntry::Skipped) | None => {}
            Some(entry) => {
                let old = std::mem::replace(entry, CachedEntry::Pending);
                self.resources.release(&old);
            }
        }
    }
}

/// Whether any file at or under `new_paths` may have a second name. A write is reported only under the name that it was
/// made through, so a new hard link may hide a write to any file.
fn has_hard_link(root: &Root, new_paths: &HashSet<PathBuf>) -> Result<bool> {
    let never = Cancel::default();
    // Any other heavy folder may hold tracked files, and so be indexed.
    let skip = Skip::folders(FOREIGN_FOLDERS);
    let mut seen = 0;
    for path in new_paths {
        let Some(text) = path.to_str() else {
            return Ok(true);
        };
        let Some(place) = root.resolve(text, Intent::Unlink).unless_refused()? else {
            continue;
        };
        let name = path.file_name().unwrap_or_default();
        if place.kind().is_none_or(|kind| skip.is_heavy(name, kind)) {
            continue;
        }
        let walk = Walk::new(root, &place, skip.clone(), Depth::ANY, &never);
        let Some(walk) = walk.unless_refused()? else {
            continue;
        };
        for entry in walk {
            entry.require_included().unless_refused()?;
            seen += 1;
            if is_hard_link(&entry)? || seen > MAX_NEW_ENTRIES {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn is_hard_link(entry: &Entry) -> Result<bool> {
    if entry.kind != Kind::File {
        return Ok(false);
    }
    let stat = entry.stat().at(&entry.path).unless_refused()?;
    Ok(stat.is_some_and(|stat| stat.links > 1))
}
