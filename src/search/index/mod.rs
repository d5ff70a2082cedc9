//! The search index. It changes how long a search takes, and must never change the answer.
//!
//! The index caches each folder's listing and keeps, for each file, a Bloom filter of the text ([`grams`],
//! [`filters`]). A search opens a [`Reader`], which applies the changes that the change feed has reported ([`state`])
//! and takes a snapshot. The walker reads that snapshot, and goes to the disk for whatever it lacks. A search never
//! repairs the index: the [`builder`] does that on a thread of its own, which this module schedules.
//!
//! # Invariants
//!
//! Missing knowledge is always safe, since it only sends the walk to the disk, and matches always come from scanning
//! the file itself. The one danger is trusting something that is out of date. That fails silently: a new file is not
//! listed, or a file that now matches is never opened. So a search must see every change that was complete before it
//! began, and these rules together make sure of it:
//!
//! 1. **A filter never rules out a file that matches.** `summary::read_file` decodes a file as the scanner does, and
//!    keeps no filter unless it read all of the text. `GramQuery::of` asks only for sequences that every match
//!    contains, folded as the file's were. If the two sides disagreed, even an unchanged file would lose matches.
//! 2. **Whatever is trusted has a watch or a matching stamp.** The walker uses a listing only if the folder is watched
//!    or its stamp matches (`walk::cache`), and a filter marked `needs_check` only if the file's stamp matches
//!    (`Entry::is_ruled_out`). A stamp taken within a clock tick of a change matches nothing, because a second write in
//!    that tick would leave the same times.
//! 3. **A watch is relied on only where it reports everything.** The feed refuses network and FUSE file systems. The
//!    builder watches a folder only if its parent is watched, or replacing the folder would go unseen. It marks a file
//!    with several hard links `needs_check`, since a write is reported only under the name that it was made through.
//! 4. **Events are applied before the snapshot is taken.** [`Lease::reader`] calls `IndexState::catch_up` and clones
//!    the tree under one hold of the lock, and inotify has queued an event by the time the call that caused it returns.
//!    After lost events, a mount or a new hard link, `catch_up` falls back on stamps. If it fails, the search goes
//!    without the index. Otherwise a search could miss an edit that was made just before it.
//! 5. **No change falls between reading and recording.** The builder watches a folder before it lists it, and lists it
//!    under the lock. It reads a file outside the lock, so it first marks the entry `Reading`, and keeps the filter
//!    only if no event has cleared the mark. Otherwise the old text's filter would outlive the event that should remove
//!    it.
//! 6. **A snapshot never changes, and a summary never outlives its parts.** Every change to the tree goes through
//!    `state::make_mut`, which copies a folder that a search still holds and clears its `slots`. The filters are
//!    tested under the same lock as the snapshot is taken. Otherwise a slot that was given to another file could rule
//!    out the wrong one, or an old summary could hide a whole subtree.
//! 7. **What is cached as ignored holds only under the same rules.** Each folder records the `rules_id` that it was
//!    listed under, and the walker decides afresh when its own differs. Otherwise an edit to a `.gitignore` would leave
//!    the folders below it searched by the old rules. The id covers the rules from above the root and from git's
//!    configuration too, which every search checks for itself.
//! 8. **What git tracks is never cached here.** An entry that is ignored or has a heavy name carries a `Mark`, and no
//!    walk passes over a marked entry without asking git's index. The builder asks too, but only to choose what is
//!    worth a filter. So `git add` needs no event.
//!
//! inotify leaves two gaps, which `{ watch: false }` closes. It reports a write through a memory mapping only when that
//! is closed. And it misses a write through a hard link made after the file was indexed, if that link is outside the
//! root, in a skipped folder or already removed.

mod builder;
mod filters;
mod grams;
mod state;
mod summary;

use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use builder::Pass;
use grams::GramQuery;
use parking_lot::{Condvar, Mutex};
use regex_syntax::hir::Hir;
use state::IndexState;
use tokio::sync::Notify;

use crate::cancel::Cancel;
use crate::error::{Code, Result, contain};
use crate::files::feed::Subscription;
use crate::files::walk::Skip;
use crate::files::walk::cache::Snapshot;
use crate::files::{Kind, Place, Root, STAMP_TICK};
use crate::limits::MIB;
use crate::quota::{Quota, Share};
use crate::runtime;

/// An index that no search has used for this long is dropped.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15 * 60);
/// Changes come in bursts, and the searches that follow one should not compete with its repair.
const REPAIR_DELAY: Duration = Duration::from_millis(100);
/// A search of part of the tree counts as wide when it takes this long.
const WIDE_SEARCH_TIME: Duration = Duration::from_millis(20);
/// An index is first built after this many wide searches.
const WIDE_SEARCHES_BEFORE_BUILD: usize = 2;

/// The memory of all the indexes that were not given a budget of their own.
static DEFAULT_MEMORY: LazyLock<Arc<Quota>> = LazyLock::new(|| Quota::new(100 * MIB));

/// Every index in the process, so that leases with the same root and options share one.
static INDEXES: Mutex<Vec<Weak<StopOnDrop>>> = Mutex::new(Vec::new());

struct Index {
    /// With no deny rules: each caller's own apply when it searches.
    root: Root,
    /// What is not worth indexing. A search may skip less than this, but no folder whose name is not heavy here.
    skip: Skip,
    watches: bool,
    budget: Option<usize>,
    state: Mutex<IndexState>,
    schedule: Mutex<Schedule>,
    /// Wakes the builder.
    scheduled: Condvar,
    /// Tells callers that the builder has finished a pass, or has ended.
    progressed: Notify,
    stop: Cancel,
}

#[derive(Default)]
struct Schedule {
    is_running: bool,
    wide_searches: usize,
    consulted: Option<Instant>,
    /// Counts of the passes asked for and finished.
    asked: u64,
    finished: u64,
    /// Someone is waiting for the pass.
    is_urgent: bool,
    /// The last pass met a failure, so the next search asks for another.
    has_failed: bool,
}

/// A pass that the builder has been asked for.
struct Request {
    number: u64,
    /// Someone is waiting for it.
    is_urgent: bool,
}

/// Stops the builder when the last lease goes. The builder holds the index itself, not this.
struct StopOnDrop(Arc<Index>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        let _schedule = self.0.schedule.lock();
        self.0.stop.cancel();
        self.0.scheduled.notify_all();
    }
}

/// One caller's share in the index of its root. The default has none.
#[derive(Default)]
pub struct Lease(Mutex<Option<Arc<StopOnDrop>>>);

impl Lease {
    /// Builds nothing yet, so that a script that searches once never pays.
    pub fn new(root: &Root, skip: &Skip, watches: bool, budget: Option<usize>) -> Self {
        let mut indexes = INDEXES.lock();
        indexes.retain(|owner| owner.strong_count() > 0);
        for owner in indexes.iter().filter_map(Weak::upgrade) {
            let index = &owner.0;
            if index.root.path() == root.path()
                && index.skip.is_same_as(skip)
                && index.watches == watches
                && index.budget == budget
            {
                return Self(Mutex::new(Some(owner)));
            }
        }
        let index = Index {
            root: root.without_rules(),
            skip: skip.clone(),
            watches,
            budget,
            state: Mutex::default(),
            schedule: Mutex::default(),
            scheduled: Condvar::new(),
            progressed: Notify::new(),
            stop: Cancel::default(),
        };
        let owner = Arc::new(StopOnDrop(Arc::new(index)));
        indexes.push(Arc::downgrade(&owner));
        Self(Mutex::new(Some(owner)))
    }

    fn index(&self) -> Option<Arc<Index>> {
        self.0.lock().as_ref().map(|owner| owner.0.clone())
    }

    /// Opens the index for one search from `start`. A search that reads files gives the `pattern` that they must match.
    pub(super) fn reader(&self, start: &Place, pattern: Option<&Hir>) -> Option<Reader> {
        let index = self.index()?;
        if start.kind() != Some(Kind::Folder) {
            return None;
        }
        let query = pattern.map(GramQuery::of);

        let mut state = index.state.lock();
        let mut has_changed = false;
        if state.tree.is_some() {
            match contain(|| Ok(state.catch_up(&index.root))) {
                Ok(Ok(changed)) => has_changed = changed,
                // This search goes without the index, and meets the failure itself if that lasts.
                Ok(Err(_)) => return None,
                // A panic halfway would leave a tree that is wrong, which is worse than having none.
                Err(_) => state.tree = None,
            }
        }
        let ruled_out = match query {
            Some(query) if !query.is_empty() => state.resources.filters.rule_out(&query),
            _ => Vec::new(),
        };
        let snapshot = state.tree.clone().map(|tree| Snapshot {
            tree,
            ruled_out,
            saw_change: has_changed.into(),
        });
        drop(state);

        Some(Reader {
            is_whole_tree: start.real() == index.root.path(),
            started: Instant::now(),
            snapshot,
            index,
        })
    }

    /// Returns when the index is built and up to date.
    pub async fn warm(&self, cancel: &Cancel) -> Result<()> {
        cancel.check()?;
        let Some(index) = self.index() else {
            return Ok(());
        };
        let pass = {
            let mut schedule = index.schedule.lock();
            schedule.is_urgent = true;
            schedule.consulted = Some(Instant::now());
            index.ask(&mut schedule)
        };
        let is_over = || {
            let schedule = index.schedule.lock();
            !schedule.is_running || schedule.finished >= pass
        };
        cancel
            .race(runtime::wait_until(&index.progressed, is_over))
            .await?;

        let schedule = index.schedule.lock();
        let is_complete = schedule.finished >= pass && !schedule.has_failed;
        if is_complete || index.stop.is_cancelled() {
            return Ok(());
        }
        Err(Code::Io
            .error("The system failed while the index was being built. Searches still work, and will complete it."))
    }

    /// If this was the last lease, the memory has gone back to the system when it returns.
    pub async fn release(&self) {
        let Some(index) = self.index() else { return };
        *self.0.lock() = None;
        if index.stop.is_cancelled() {
            let has_ended = || !index.schedule.lock().is_running;
            runtime::wait_until(&index.progressed, has_ended).await;
        }
    }
}

/// One search's use of the index. When it ends, the builder is woken if there is work for it.
pub(super) struct Reader {
    snapshot: Option<Snapshot>,
    index: Arc<Index>,
    is_whole_tree: bool,
    started: Instant,
}

impl Reader {
    /// `None` until the builder has started on the tree.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref()
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let mut schedule = self.index.schedule.lock();
        schedule.consulted = Some(Instant::now());
        if self.is_whole_tree || self.started.elapsed() > WIDE_SEARCH_TIME {
            schedule.wide_searches += 1;
        }
        let has_work = match self.snapshot.take() {
            Some(snapshot) => snapshot.saw_change.into_inner(),
            None => schedule.wide_searches >= WIDE_SEARCHES_BEFORE_BUILD,
        };
        if has_work || std::mem::take(&mut schedule.has_failed) {
            self.index.ask(&mut schedule);
        }
    }
}

impl Index {
    /// Asks for a pass, and gives its number.
    fn ask(self: &Arc<Self>, schedule: &mut Schedule) -> u64 {
        if !schedule.is_running && !self.stop.is_cancelled() {
            let index = self.clone();
            let spawned = std::thread::Builder::new()
                .name("toolcrib-index".into())
                .spawn(move || index.run_builder());
            schedule.is_running = spawned.is_ok();
        }
        schedule.asked += 1;
        self.scheduled.notify_all();
        schedule.asked
    }

    /// The body of the builder's thread. The index holds memory and watches only while this runs.
    fn run_builder(&self) {
        let quota = match self.budget {
            Some(bytes) => Quota::new(bytes),
            None => DEFAULT_MEMORY.clone(),
        };
        self.state.lock().resources.memory = Share::of(&quota);
        // An abort or a panic ends the index. Searches go on without it, and a later one starts it again.
        let _ = contain(|| self.serve_requests());

        // Freeing a large index takes a while, so it is done after the lock is released.
        let old_state = std::mem::take(&mut *self.state.lock());
        drop(old_state);
        self.skip.forget_git();
        state::note_ended_index();
        crate::memory::give_back();

        let mut schedule = self.schedule.lock();
        schedule.is_running = false;
        schedule.wide_searches = 0;
        drop(schedule);
        self.progressed.notify_waiters();
    }

    fn serve_requests(&self) -> Result<()> {
        while let Some(request) = self.next_request() {
            let has_failed = if request.is_urgent {
                self.repair(&|| false)?
            } else {
                self.repair_at_low_priority()?
            };
            crate::memory::give_back();
            let mut schedule = self.schedule.lock();
            schedule.finished = request.number;
            schedule.has_failed = has_failed;
            drop(schedule);
            self.progressed.notify_waiters();
        }
        Ok(())
    }

    /// Brings the index up to date, unless `should_yield` stops it. True if a failure remained after a second try.
    fn repair(&self, should_yield: &(dyn Fn() -> bool + Sync)) -> Result<bool> {
        let first = self.pass(should_yield);
        if !first.unsettled && !first.failed {
            return Ok(false);
        }
        let goes_on = |_: &mut Schedule| !self.stop.is_cancelled();
        self.scheduled
            .wait_while_for(&mut self.schedule.lock(), goes_on, STAMP_TICK);
        self.stop.check()?;
        Ok(self.pass(should_yield).failed)
    }

    fn pass(&self, should_yield: &(dyn Fn() -> bool + Sync)) -> builder::Outcome {
        let mut state = self.state.lock();
        if self.watches && state.resources.feed.is_none() {
            state.resources.feed = Subscription::new(self.root.path());
        }
        if state.catch_up(&self.root).is_err() {
            return builder::Outcome {
                unsettled: false,
                failed: true,
            };
        }
        drop(state);
        Pass::run(self, &|| !self.stop.is_cancelled() && !should_yield())
    }

    /// A thread cannot take back the priority that it gives up, so one is made for this, and it gives way to `warm`.
    fn repair_at_low_priority(&self) -> Result<bool> {
        std::thread::scope(|scope| {
            let thread = scope.spawn(|| {
                // On Linux this lowers only the calling thread, and the threads that it starts.
                #[cfg(target_os = "linux")]
                let _ = rustix::process::nice(10);
                self.repair(&|| self.schedule.lock().is_urgent)
            });
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Waits until a pass is asked for. `None` when the index has been stopped, or has been idle for too long.
    fn next_request(&self) -> Option<Request> {
        let mut schedule = self.schedule.lock();
        while schedule.finished == schedule.asked && !self.stop.is_cancelled() {
            let idle_at = schedule.consulted? + IDLE_TIMEOUT;
            if idle_at <= Instant::now() {
                return None;
            }
            self.scheduled.wait_until(&mut schedule, idle_at);
        }
        let can_wait = |schedule: &mut Schedule| !schedule.is_urgent && !self.stop.is_cancelled();
        self.scheduled
            .wait_while_for(&mut schedule, can_wait, REPAIR_DELAY);
        let is_urgent = std::mem::take(&mut schedule.is_urgent);
        if self.stop.is_cancelled() {
            return None;
        }
        Some(Request {
            number: schedule.asked,
            is_urgent,
        })
    }
}
