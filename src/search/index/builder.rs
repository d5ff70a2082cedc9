//! Brings the index up to date, on its own thread. Searches never wait for this: they read what it has not reached.
//!
//! A folder is watched before it is listed, and listed under the lock, so no change can fall between the two. A file is
//! read outside the lock, and its filter is kept only if no change was noted meanwhile.
//!
//! A failed system call leaves its folder stale or its file pending. Searches then go to the disk for it, and report
//! what they meet there, until a later pass succeeds.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::MutexGuard;

use super::Index;
use super::grams::Collector;
use super::state::{IndexState, Resources, collect_slots, folder_mut, make_mut, memory_cost};
use super::summary::{FileSummary, read_file};
use crate::error::{At, Result, UnlessRefused};
use crate::files::walk::cache::{CachedEntry, CachedFolder, Mark};
use crate::files::walk::{Entered, Exclusions, IGNORE_FILES, MAX_DEPTH, OwnFiles, Status};
use crate::files::{Folder, Kind, Listing, OpenFile, Stamp};
use crate::runtime::in_order;
use crate::search::grep::is_database;
use crate::text::SAMPLE_BYTES;

/// How many files are read before their filters are stored.
const FILES_AT_ONCE: usize = 512;
/// How many of those a thread takes at a time.
const BATCH_SIZE: usize = 8;

/// A folder that the pass has yet to visit.
struct Visit {
    /// Relative to the root.
    path: PathBuf,
    /// What applies to the folder before its own files are read.
    above: Arc<Exclusions>,
    /// Only a watched parent can report that this folder was replaced.
    may_watch: bool,
}

/// A file that is marked [`CachedEntry::Reading`], and waits for its filter.
struct UnreadFile {
    /// Relative to the root.
    folder: Arc<Path>,
    name: OsString,
}

/// One trip through the tree, which lists each folder that may have changed and reads each file that has no filter.
pub struct Pass<'a> {
    index: &'a Index,
    go_on: &'a (dyn Fn() -> bool + Sync),
    todo: Vec<Visit>,
    unread: Vec<UnreadFile>,
    outcome: Outcome,
}

#[derive(Clone, Copy, Default)]
pub struct Outcome {
    /// Something was too fresh to have a reliable stamp, so another pass a moment later would get further.
    pub unsettled: bool,
    /// A system call failed in a way that may pass.
    pub failed: bool,
}

impl<'a> Pass<'a> {
    /// Goes once through the tree.
    pub fn run(index: &'a Index, go_on: &'a (dyn Fn() -> bool + Sync)) -> Outcome {
        let mut pass = Self {
            index,
            go_on,
            todo: Vec::new(),
            unread: Vec::new(),
            outcome: Outcome::default(),
        };
        let above = Exclusions::above(index.skip.clone(), index.root.path(), "");
        let Some(above) = pass.note_failure(above) else {
            return pass.outcome;
        };
        pass.todo.push(Visit {
            path: PathBuf::new(),
            above,
            may_watch: true,
        });
        while let Some(visit) = pass.todo.pop() {
            if !go_on() {
                break;
            }
            let mut state = index.state.lock();
            pass.visit(&mut state, visit);
            MutexGuard::unlock_fair(state);
            while pass.unread.len() >= FILES_AT_ONCE
                || (pass.todo.is_empty() && !pass.unread.is_empty())
            {
                pass.read_files();
            }
        }
        // Only after a whole pass was every entry made under the rules that are now in force.
        if go_on()
            && let Some(tree) = &mut index.state.lock().tree
        {
            collect_slots(tree);
        }
        pass.outcome
    }

    /// `None` for a refusal, such as a missing or closed folder, and for a failure, which is noted.
    fn note_failure<T>(&mut self, result: Result<T>) -> Option<T> {
        match result.unless_refused() {
            Ok(value) => value,
            Err(_) => {
                self.outcome.failed = true;
                None
            }
        }
    }

    /// Brings one folder's listing up to date, and queues the work that is left in it.
    fn visit(&mut self, state: &mut IndexState, mut visit: Visit) {
        let IndexState {
            tree, resources, ..
        } = state;
        let Some(cached) = find_or_add_folder(tree, resources, &mut visit) else {
            return;
        };
        let prefix: String = visit
            .path
            .iter()
            .map(|name| format!("{}/", name.to_string_lossy()))
            .collect();
        let real = self.index.root.path().join(&visit.path);
        let mut entered = None;
        if !cached.is_stale {
            entered = self.note_failure(visit.above.enter(&cached.own_files, &real, &prefix));
        }
        let is_current = |entered: &Entered| !needs_refresh(cached, &entered.exclusions);
        if !entered.as_ref().is_some_and(is_current) {
            entered = self.refresh(cached, resources, &visit, &prefix);
        }
        let Some(entered) = entered else { return };
        if entered.worktree.is_some() && !prefix.is_empty() {
            for entry in &mut cached.entries {
                leave_out(entry, resources);
            }
            return;
        }
        self.queue_entries(cached, resources, &visit, &entered.exclusions, &prefix);
    }

    /// Queues the subfolders to be visited, and the files that have no filter to be read.
    fn queue_entries(
        &mut self,
        cached: &mut CachedFolder,
        resources: &mut Resources,
        visit: &Visit,
        exclusions: &Arc<Exclusions>,
        prefix: &str,
    ) {
        let path: Arc<Path> = visit.path.as_path().into();
        for (index, (name, kind)) in cached.listing.iter().enumerate() {
            let mark = cached.mark(index);
            let entry = &mut cached.entries[index];
            let mut below = None;
            if mark != Mark::Plain {
                let shown = [prefix, &name.to_string_lossy()].concat();
                let verdict = exclusions.judge(name, &shown, kind, mark == Mark::Ignored);
                if !matches!(verdict.status, Status::Included) {
                    leave_out(entry, resources);
                    continue;
                }
                below = Some(exclusions.below(&verdict));
            }
            if matches!(entry, CachedEntry::Skipped) {
                *entry = CachedEntry::Pending;
            }
            match (kind, &entry) {
                (Kind::Folder, CachedEntry::Pending | CachedEntry::Folder(_))
                    if path.iter().count() + 1 < MAX_DEPTH =>
                {
                    self.todo.push(Visit {
                        path: path.join(name),
                        above: below.unwrap_or_else(|| exclusions.clone()),
                        may_watch: visit.may_watch,
                    });
                }
                // A file still marked as being read was left by a pass that stopped early.
                (Kind::File, CachedEntry::Pending | CachedEntry::Reading)
                    if resources.has_room() && !is_database(&name.to_string_lossy()) =>
                {
                    *entry = CachedEntry::Reading;
                    self.unread.push(UnreadFile {
                        folder: path.clone(),
                        name: name.to_owned(),
                    });
                }
                _ => {}
            }
        }
    }

    /// Lists the folder again, keeping every entry that still holds. Gives what applies inside it, or `None` if
    /// it could not be listed and so stays stale.
    fn refresh(
        &mut self,
        cached: &mut CachedFolder,
        resources: &mut Resources,
        visit: &Visit,
        prefix: &str,
    ) -> Option<Entered> {
        cached.is_stale = true;
        let real = self.index.root.path().join(&visit.path);
        let folder = self.note_failure(Folder::open(&real).at(prefix))?;
        if cached.watch.is_none() && visit.may_watch {
            cached.watch = resources.watch(&folder, &visit.path);
        }
        let stamp = Stamp::of_folder(&folder);
        let listing = self.note_failure(folder.list().at(prefix))?.compact();
        let own_files = self.note_failure(OwnFiles::read(&folder, &listing, prefix))?;
        let entered = self.note_failure(visit.above.enter(&own_files, &real, prefix))?;
        let exclusions = &entered.exclusions;
        let marks = marks_of(&listing, cached, exclusions, prefix);
        resources.memory.remove(memory_cost(cached));

        let is_watched = cached.watch.is_some();
        let mut entries = Vec::with_capacity(listing.iter().count());
        for (name, kind) in listing.iter() {
            let old = take_entry(cached, name, kind).unwrap_or_default();
            entries.push(revalidate(old, &folder, name, is_watched, resources));
        }
        // What was not taken above belongs to names that have gone.
        for gone in &cached.entries {
            resources.release(gone);
        }

        if !is_watched && !stamp.is_reliable() {
            self.outcome.unsettled = true;
        }
        // A hard link can be written through its other name.
        let ignore_is_unwatched = IGNORE_FILES.iter().any(|name| {
            listing.kind_of(name).is_some() && may_have_other_names(&folder, name.as_ref())
        });
        *cached = CachedFolder {
            listing: Arc::new(listing),
            entries,
            marks,
            own_files,
            ignore_is_unwatched,
            rules_id: exclusions.rules.id(),
            stamp,
            watch: cached.watch,
            is_stale: false,
            slots: None,
        };
        resources.memory.add(memory_cost(cached));
        Some(entered)
    }

    /// Reads the files that were queued last, on several threads, and stores their filters.
    fn read_files(&mut self) {
        let index = self.index;
        let first = self.unread.len().saturating_sub(FILES_AT_ONCE);
        let files = self.unread.split_off(first);
        let results = in_order(
            files.into_iter().take_while(|_| (self.go_on)()),
            BATCH_SIZE,
            usize::MAX,
            || (Collector::new(), vec![0; SAMPLE_BYTES]),
            |(collector, block), file, _| {
                let summary = open(index, &file)
                    .and_then(|opened| read_file(opened, collector, block, index));
                Some(((file, summary.at("A file").unless_refused()), 0))
            },
        );
        for (file, summary) in results {
            // After a failure the file stays marked as being read, so the next pass takes it up again.
            let Some(summary) = self.note_failure(summary) else {
                continue;
            };
            let mut state = index.state.lock();
            self.store(&mut state, &file, summary.unwrap_or_default());
            MutexGuard::unlock_fair(state);
        }
    }

    /// Records what was read, unless a change to the file has cleared its mark meanwhile.
    fn store(&mut self, state: &mut IndexState, file: &UnreadFile, summary: FileSummary) {
        let Some(folder) = folder_mut(&mut state.tree, &file.folder) else {
            return;
        };
        let needs_check = folder.watch.is_none() || summary.links > 1;
        let Some(entry @ CachedEntry::Reading) = folder.entry_mut(&file.name) else {
            return;
        };
        let stamp = summary.stamp;
        let Some(filter) = summary.filter else {
            *entry = CachedEntry::Unindexable(stamp);
            return;
        };
        if needs_check && !stamp.is_reliable() {
            self.outcome.unsettled = true;
        }
        *entry = match state.resources.add_filter(filter) {
            Some(slot) => CachedEntry::Indexed {
                slot,
                stamp,
                needs_check,
            },
            None => CachedEntry::Unindexable(stamp),
        };
    }
}

/// The cached folder that `visit` is for, which is added to the tree if it is new and there is room. If its parent has
/// no watch, this clears `visit.may_watch`.
fn find_or_add_folder<'a>(
    tree: &'a mut Option<Arc<CachedFolder>>,
    resources: &mut Resources,
    visit: &mut Visit,
) -> Option<&'a mut CachedFolder> {
    if let Some(parent) = visit.path.parent()
        && let Some(name) = visit.path.file_name()
    {
        let parent = folder_mut(tree, parent)?;
        visit.may_watch &= parent.watch.is_some();
        let is_new = matches!(
            parent.known(name, Kind::Folder)?.entry,
            CachedEntry::Pending
        );
        if is_new && resources.has_room() {
            let entry = parent.entry_mut(name)?;
            *entry = CachedEntry::Folder(unlisted_folder(resources));
        }
    } else if tree.is_none() {
        *tree = Some(unlisted_folder(resources));
    }
    folder_mut(tree, &visit.path)
}

fn unlisted_folder(resources: &mut Resources) -> Arc<CachedFolder> {
    let folder = CachedFolder {
        is_stale: true,
        ..CachedFolder::default()
    };
    resources.memory.add(memory_cost(&folder));
    Arc::new(folder)
}

/// The marks for a folder's new `listing`. `old` spares asking the rules again about a name, if they are the same.
fn marks_of(
    listing: &Listing,
    old: &CachedFolder,
    exclusions: &Exclusions,
    prefix: &str,
) -> Box<[Mark]> {
    let has_same_rules = old.rules_id == exclusions.rules.id();
    let mark_of = |(name, kind): (&OsStr, Kind)| {
        if has_same_rules && let Some(known) = old.known(name, kind) {
            return known.mark;
        }
        let path = [prefix, &name.to_string_lossy()].concat();
        if exclusions.rules.ignores(&path, kind == Kind::Folder) {
            Mark::Ignored
        } else if exclusions.skip.is_heavy(name, kind) {
            Mark::Heavy
        } else {
            Mark::Plain
        }
    };
    let marks: Box<[Mark]> = listing.iter().map(mark_of).collect();
    if marks.iter().all(|&mark| mark == Mark::Plain) {
        return Box::default();
    }
    marks
}

fn leave_out(entry: &mut CachedEntry, resources: &mut Resources) {
    let old = std::mem::replace(entry, CachedEntry::Skipped);
    resources.release(&old);
}

/// False only if a watch shows that everything cached for the folder is current.
fn needs_refresh(cached: &CachedFolder, exclusions: &Exclusions) -> bool {
    let needs_check = |entry: &CachedEntry| {
        matches!(
            entry,
            CachedEntry::Indexed {
                needs_check: true,
                ..
            }
        )
    };
    cached.is_stale
        || cached.watch.is_none()
        || cached.ignore_is_unwatched
        || cached.rules_id != exclusions.rules.id()
        || cached.entries.iter().any(needs_check)
}

/// Takes out the entry of that name and kind, and leaves [`CachedEntry::Pending`] in its place.
fn take_entry(cached: &mut CachedFolder, name: &OsStr, kind: Kind) -> Option<CachedEntry> {
    cached.known(name, kind)?;
    cached.entry_mut(name).map(std::mem::take)
}

/// Keeps `old` as the entry for `name` if it still holds. Otherwise it is released, and the name is pending again.
fn revalidate(
    old: CachedEntry,
    folder: &Folder,
    name: &OsStr,
    is_watched: bool,
    resources: &mut Resources,
) -> CachedEntry {
    match old {
        CachedEntry::Indexed {
            needs_check: false, ..
        } => old,
        CachedEntry::Indexed { slot, stamp, .. } if stamp.matches_entry(folder, name) => {
            let needs_check = !is_watched || may_have_other_names(folder, name);
            CachedEntry::Indexed {
                slot,
                stamp,
                needs_check,
            }
        }
        CachedEntry::Unindexable(stamp) if stamp.matches_entry(folder, name) => old,
        CachedEntry::Folder(mut child) => {
            // What it ignores may be about to change, so its summary must go.
            make_mut(&mut child);
            CachedEntry::Folder(child)
        }
        _ => {
            resources.release(&old);
            CachedEntry::Pending
        }
    }
}

fn may_have_other_names(folder: &Folder, name: &OsStr) -> bool {
    match folder.stat(name) {
        Ok(stat) => stat.links != 1,
        Err(_) => true,
    }
}

fn open(index: &Index, file: &UnreadFile) -> std::io::Result<OpenFile> {
    let folder = Folder::open(&index.root.path().join(&file.folder))?;
    folder.open_file(&file.name)
}
