//! What the index knows, and how it stops trusting what has changed. Nothing here reads a file or repairs anything, so
//! it is quick enough to run at the start of every search.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::allowance::{self, Share};
use super::filters::{Filter, Filters};
use super::watcher::{Change, Event, Watcher};
use crate::cancel::Cancel;
use crate::error::{At, Result, UnlessRefused};
use crate::files::walk::memory::{Note, Remembered};
use crate::files::walk::{Depth, Skip, Walk};
use crate::files::{Folder, Identity, Intent, Kind, Root};

/// How many new entries a search looks at for hard links, before it assumes that there is one.
const MAX_NEW_ENTRIES: usize = 10_000;

#[derive(Default)]
pub struct State {
    pub top: Option<Arc<Remembered>>,
    /// Of the folder that `top` describes.
    pub identity: Option<Identity>,
    pub holdings: Holdings,
}

/// What the notes refer to, and must give back when they go.
#[derive(Default)]
pub struct Holdings {
    pub filters: Filters,
    pub watcher: Option<Watcher>,
    /// The folder of each watch, relative to the root. A folder that moves is forgotten, so these never change.
    watches: HashMap<i32, PathBuf>,
    /// For the filters and the folders.
    pub memory: Share,
    /// Set on going without memory, to the count of ended indexes at that time.
    went_short_at: Option<usize>,
}

impl Holdings {
    pub fn has_room(&mut self) -> bool {
        if self.memory.room() == 0 {
            self.note_shortage();
        }
        self.memory.room() > 0
    }

    fn note_shortage(&mut self) {
        self.went_short_at
            .get_or_insert_with(allowance::ended_indexes);
    }

    pub fn keep(&mut self, filter: Filter) -> Option<u32> {
        let before = self.filters.bytes();
        let slot = self.filters.insert(filter, self.memory.room());
        self.memory.add(self.filters.bytes() - before);
        if slot.is_none() {
            self.note_shortage();
        }
        slot
    }

    pub fn watch(&mut self, folder: &Folder, path: &Path) -> Option<i32> {
        // One folder has one watch, so a second way to it, such as a bind mount, goes without.
        let watch = self
            .watcher
            .as_mut()?
            .add(folder, |watch| !self.watches.contains_key(&watch))?;
        self.watches.insert(watch, path.to_owned());
        Some(watch)
    }

    pub fn unwatch(&mut self, watch: Option<i32>) {
        if let (Some(watch), Some(watcher)) = (watch, &mut self.watcher) {
            self.watches.remove(&watch);
            watcher.remove(watch);
        }
    }

    pub fn release(&mut self, note: &Note) {
        match note {
            Note::Filtered { slot, .. } => {
                let before = self.filters.bytes();
                self.filters.remove(*slot);
                self.memory.remove(before - self.filters.bytes());
            }
            Note::Folder(folder) => {
                self.unwatch(folder.watch);
                self.memory.remove(cost(folder));
                folder.notes.iter().for_each(|note| self.release(note));
            }
            _ => {}
        }
    }

    /// From now on everything in the folder must show its stamp. With `unwatch`, so must the folders.
    fn distrust(&mut self, folder: &mut Remembered, unwatch: bool) {
        if unwatch {
            self.unwatch(folder.watch.take());
        }
        for note in &mut folder.notes {
            match note {
                Note::Filtered { must_check, .. } => *must_check = true,
                Note::Reading => *note = Note::Pending,
                Note::Folder(child) => self.distrust(to_change(child), unwatch),
                _ => {}
            }
        }
    }
}

/// Roughly, with its watch's path, its slots in the folders above and the allocator's share.
pub fn cost(folder: &Remembered) -> usize {
    400 + folder.listing.bytes()
        + 2 * size_of_val(&folder.notes[..])
        + folder
            .ignore_source
            .as_ref()
            .map_or(0, |source| source.len())
}

/// The only way to change a folder.
pub fn to_change(folder: &mut Arc<Remembered>) -> &mut Remembered {
    let folder = Arc::make_mut(folder);
    folder.slots = None;
    folder
}

/// Fills in [`Remembered::slots`] wherever it holds, which lets a search pass over whole subtrees.
pub fn sum_up(folder: &mut Arc<Remembered>) -> Option<Arc<[u32]>> {
    if folder.slots.is_some() || folder.watch.is_none() {
        return folder.slots.clone();
    }
    let folder = to_change(folder);
    let (mut slots, mut is_whole) = (Vec::new(), !folder.is_stale && !folder.ignore_is_unwatched);
    for ((name, kind), note) in folder.listing.iter().zip(&mut folder.notes) {
        match note {
            Note::Filtered {
                slot,
                must_check: false,
                ..
            } => slots.push(*slot),
            Note::Folder(child) => {
                is_whole &= sum_up(child)
                    .map(|below| slots.extend_from_slice(&below))
                    .is_some()
            }
            Note::Pending => {
                is_whole &= matches!(kind, Kind::Link | Kind::Special)
                    && !Skip::CLUTTER.is_heavy(name, kind)
            }
            _ => is_whole = false,
        }
    }
    folder.slots = is_whole.then(|| slots.into());
    folder.slots.clone()
}

pub fn descend<'a>(
    top: &'a mut Option<Arc<Remembered>>,
    path: &Path,
) -> Option<&'a mut Remembered> {
    path.iter()
        .try_fold(to_change(top.as_mut()?), |folder, name| {
            match note_mut(folder, name)? {
                Note::Folder(child) => Some(to_change(child)),
                _ => None,
            }
        })
}

pub fn note_mut<'a>(folder: &'a mut Remembered, name: &OsStr) -> Option<&'a mut Note> {
    folder
        .listing
        .position(name)
        .and_then(|index| folder.notes.get_mut(index))
}

impl State {
    /// Takes in every change made up to this moment. True if there was any. After an error the notes may be out of
    /// date, and must not be used.
    pub fn catch_up(&mut self, root: &Root) -> Result<bool> {
        let identity = root.top().stat()?.map(|stat| stat.identity);
        let is_replaced = std::mem::replace(&mut self.identity, identity) != identity;
        // An index that went short starts again once another has ended and made room.
        let has_room_now = self.holdings.memory.has_ample_room()
            && self
                .holdings
                .went_short_at
                .take_if(|ended| *ended != allowance::ended_indexes())
                .is_some();
        let starts_again = is_replaced || has_room_now;
        if starts_again {
            self.forget();
        }
        let events = self
            .holdings
            .watcher
            .as_ref()
            .map(Watcher::drain)
            .unwrap_or_default();
        let (changed, mut appeared) = (starts_again || !events.is_empty(), HashSet::new());
        for event in events {
            match event {
                Event::Lost => self.distrust(Path::new(""), true),
                Event::Folder(watch) => self
                    .holdings
                    .watches
                    .get(&watch)
                    .cloned()
                    .into_iter()
                    .for_each(|path| self.distrust(&path, true)),
                Event::Entry {
                    watch,
                    name,
                    change,
                } => appeared.extend(self.entry_changed(watch, &name, change)),
            }
        }
        // What could not be looked at may be a hard link.
        if has_hard_link(root, &appeared).unwrap_or(true) {
            self.distrust(Path::new(""), false);
        }
        Ok(changed)
    }

    fn forget(&mut self) {
        if let Some(top) = self.top.take() {
            self.holdings.release(&Note::Folder(top));
        }
    }

    fn distrust(&mut self, path: &Path, unwatch: bool) {
        if let Some(folder) = descend(&mut self.top, path) {
            self.holdings.distrust(folder, unwatch);
        }
    }

    /// Gives the entry's path if it is new.
    fn entry_changed(&mut self, watch: i32, name: &OsStr, change: Change) -> Option<PathBuf> {
        let path = self.holdings.watches.get(&watch)?;
        let (folder, appeared) = (
            descend(&mut self.top, path)?,
            (change == Change::Appeared).then(|| path.join(name)),
        );
        let is_renamed = change != Change::Modified;
        folder.is_stale |= is_renamed || name == ".gitignore";
        match note_mut(folder, name) {
            // A folder's own watch reports what happens to it.
            Some(Note::Folder(child)) if !is_renamed && child.watch.is_some() => {}
            Some(Note::Ignored) | None => {}
            Some(note) => self.holdings.release(&std::mem::take(note)),
        }
        appeared
    }
}

/// A write is reported only under the name that it was made through, so a new hard link may hide one to any file.
fn has_hard_link(root: &Root, appeared: &HashSet<PathBuf>) -> Result<bool> {
    let never = Cancel::default();
    let skip = Skip {
        ignored: false,
        ..Skip::CLUTTER
    };
    let mut seen = 0;
    for path in appeared {
        let Some(text) = path.to_str() else {
            return Ok(true);
        };
        let Some(place) = root.resolve(text, Intent::Unlink).unless_refused()? else {
            continue;
        };
        if place
            .kind()
            .is_none_or(|kind| skip.is_heavy(path.file_name().unwrap_or_default(), kind))
        {
            continue;
        }
        for entry in Walk::new(root, &place, skip, Depth::ANY, &never)
            .unless_refused()?
            .into_iter()
            .flatten()
        {
            entry.require_included().unless_refused()?;
            let stat = if entry.kind == Kind::File {
                entry.stat().at(&entry.path).unless_refused()?
            } else {
                None
            };
            seen += 1;
            if seen > MAX_NEW_ENTRIES || stat.is_some_and(|stat| stat.links > 1) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
