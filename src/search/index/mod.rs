//! The search index. It changes how long an answer takes, never the answer.
//!
//! It remembers each folder's listing, and for each file a filter that can rule the file out. A search first has
//! `state` distrust whatever the `watcher` reports, then walks a snapshot; `builder` repairs it in the background.

mod allowance;
mod builder;
mod filters;
mod grams;
mod state;
mod watcher;

use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use allowance::{Allowance, Share};
use builder::Pass;
use grams::Need;
use parking_lot::{Condvar, Mutex};
use regex_syntax::hir::Hir;
use state::State;
use watcher::Watcher;

use crate::cancel::{Cancel, TICK};
use crate::error::{Code, Result, contain};
use crate::files::walk::memory::Recall;
use crate::files::{Kind, Place, Root, STAMP_TICK};
use crate::limits::MIB;

/// An index that nobody has consulted for this long is dropped.
const IDLE: Duration = Duration::from_secs(15 * 60);
/// Changes come in bursts, and the searches that follow one should not compete with its repair.
const SETTLE: Duration = Duration::from_millis(100);
/// A search of part of the tree counts as wide when it takes this long.
const WIDE: Duration = Duration::from_millis(20);

/// The memory of all the indexes that were not given a budget of their own.
static DEFAULT_MEMORY: LazyLock<Arc<Allowance>> = LazyLock::new(|| Allowance::new(100 * MIB));

static SHARED: Mutex<Vec<Weak<Owner>>> = Mutex::new(Vec::new());

struct Index {
    /// With no deny rules: each caller's own apply when it searches.
    root: Root,
    watches: bool,
    budget: Option<usize>,
    state: Mutex<State>,
    schedule: Mutex<Schedule>,
    scheduled: Condvar,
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

/// Stops the builder when the last lease goes. The builder holds the index itself, not this.
struct Owner(Arc<Index>);

impl Drop for Owner {
    fn drop(&mut self) {
        let _schedule = self.0.schedule.lock();
        self.0.stop.cancel();
        self.0.scheduled.notify_all();
    }
}

/// One caller's share in the index of its root. The default has none.
#[derive(Default)]
pub struct Lease(Mutex<Option<Arc<Owner>>>);

impl Lease {
    /// Builds nothing yet, so that a script that searches once never pays.
    pub fn new(root: &Root, watches: bool, budget: Option<usize>) -> Self {
        let mut shared = SHARED.lock();
        shared.retain(|owner| owner.strong_count() > 0);
        let is_same = |owner: &Arc<Owner>| {
            (owner.0.root.path(), owner.0.watches, owner.0.budget) == (root.path(), watches, budget)
        };
        let owner = shared
            .iter()
            .filter_map(Weak::upgrade)
            .find(is_same)
            .unwrap_or_else(|| {
                let (state, schedule, scheduled, stop) = Default::default();
                let owner = Arc::new(Owner(Arc::new(Index {
                    root: root.without_rules(),
                    watches,
                    budget,
                    state,
                    schedule,
                    scheduled,
                    stop,
                })));
                shared.push(Arc::downgrade(&owner));
                owner
            });
        Self(Mutex::new(Some(owner)))
    }

    fn index(&self) -> Option<Arc<Index>> {
        self.0.lock().as_ref().map(|owner| owner.0.clone())
    }

    /// `pattern` is what the files' content must match, for a search that reads them.
    pub(super) fn consult(&self, start: &Place, pattern: Option<&Hir>) -> Option<Consultation> {
        let index = self
            .index()
            .filter(|_| start.kind() == Some(Kind::Folder))?;
        let need = pattern.map(Need::of).filter(|need| !need.is_nothing());
        let mut state = index.state.lock();
        let changed = match contain(|| Ok(state.top.is_some().then(|| state.catch_up(&index.root))))
        {
            Ok(None) => false,
            Ok(Some(Ok(changed))) => changed,
            // This search goes without the index, and meets the failure itself if that lasts.
            Ok(Some(Err(_))) => return None,
            // A panic halfway would leave notes that are wrong, which is worse than having none.
            Err(_) => state.top.take().is_some(),
        };
        let ruled_out = need
            .map(|need| state.holdings.filters.rule_out(&need))
            .unwrap_or_default();
        let recall = state.top.clone().map(|top| Recall {
            top,
            ruled_out,
            saw_change: changed.into(),
        });
        drop(state);
        Some(Consultation {
            is_whole_tree: start.real() == index.root.path(),
            started: Instant::now(),
            recall,
            index,
        })
    }

    /// Returns when the index is built and up to date.
    pub fn warm(&self, cancel: &Cancel) -> Result<()> {
        cancel.check()?;
        let Some(index) = self.index() else {
            return Ok(());
        };
        let mut schedule = index.schedule.lock();
        (schedule.is_urgent, schedule.consulted) = (true, Some(Instant::now()));
        let pass = index.ask(&mut schedule);
        while schedule.is_running && schedule.finished < pass {
            cancel.check()?;
            index.scheduled.wait_for(&mut schedule, TICK);
        }
        let is_complete = schedule.finished >= pass && !schedule.has_failed;
        if is_complete || index.stop.is_cancelled() {
            return Ok(());
        }
        Err(Code::Io
            .error("The system failed while the index was being built. Searches still work, and will complete it."))
    }

    /// If this was the last lease, the memory has gone back to the system when it returns.
    pub fn release(&self) {
        let index = self.index();
        self.0.lock().take();
        if let Some(index) = index.filter(|index| index.stop.is_cancelled()) {
            index
                .scheduled
                .wait_while(&mut index.schedule.lock(), |schedule| schedule.is_running);
        }
    }
}

/// One search's use of the index. When it ends, the builder is woken if there is work for it.
pub(super) struct Consultation {
    pub recall: Option<Recall>,
    index: Arc<Index>,
    is_whole_tree: bool,
    started: Instant,
}

impl Drop for Consultation {
    fn drop(&mut self) {
        let mut schedule = self.index.schedule.lock();
        schedule.consulted = Some(Instant::now());
        schedule.wide_searches += usize::from(self.is_whole_tree || self.started.elapsed() > WIDE);
        let has_work = match self.recall.take() {
            Some(recall) => recall.saw_change.into_inner(),
            None => schedule.wide_searches >= 2,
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
            schedule.is_running = std::thread::Builder::new()
                .name("toolcrib-index".into())
                .spawn(move || index.serve())
                .is_ok();
        }
        schedule.asked += 1;
        self.scheduled.notify_all();
        schedule.asked
    }

    fn serve(&self) {
        let memory = self
            .budget
            .map_or_else(|| DEFAULT_MEMORY.clone(), Allowance::new);
        self.state.lock().holdings.memory = Share::of(&memory);
        // An abort or a panic ends the index. Searches go on without it, and a later one starts it again.
        let _ = contain(|| {
            while let Some((number, is_urgent)) = self.next_request() {
                let failed = if is_urgent {
                    self.repair(&|| false)
                } else {
                    self.repair_politely()
                }?;
                crate::memory::give_back();
                let mut schedule = self.schedule.lock();
                schedule.finished = number;
                schedule.has_failed = failed;
                self.scheduled.notify_all();
            }
            Ok(())
        });
        let spent = std::mem::take(&mut *self.state.lock());
        drop(spent);
        allowance::note_ended_index();
        crate::memory::give_back();
        let mut schedule = self.schedule.lock();
        (schedule.is_running, schedule.wide_searches) = (false, 0);
        self.scheduled.notify_all();
    }

    /// True if a failure kept it from finishing, even on a second try.
    fn repair(&self, gives_way: &(dyn Fn() -> bool + Sync)) -> Result<bool> {
        let first = self.pass(gives_way);
        if !first.unsettled && !first.failed {
            return Ok(false);
        }
        self.stop.sleep(STAMP_TICK)?;
        Ok(self.pass(gives_way).failed)
    }

    fn pass(&self, gives_way: &(dyn Fn() -> bool + Sync)) -> builder::Outcome {
        let mut state = self.state.lock();
        if self.watches && state.holdings.watcher.is_none() {
            state.holdings.watcher = Watcher::new();
        }
        if state.catch_up(&self.root).is_err() {
            return builder::Outcome {
                unsettled: false,
                failed: true,
            };
        }
        drop(state);
        Pass::run(self, &|| !self.stop.is_cancelled() && !gives_way())
    }

    /// A thread cannot take back the priority that it gives up, so one is made for this, and it gives way to `warm`.
    fn repair_politely(&self) -> Result<bool> {
        std::thread::scope(|scope| {
            let polite = scope.spawn(|| {
                // On Linux this lowers only the calling thread, and the threads that it starts.
                #[cfg(target_os = "linux")]
                let _ = rustix::process::nice(10);
                self.repair(&|| self.schedule.lock().is_urgent)
            });
            polite
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// The pass's number, and whether someone is waiting for it. `None` when it is time to end.
    fn next_request(&self) -> Option<(u64, bool)> {
        let mut schedule = self.schedule.lock();
        while schedule.finished == schedule.asked && !self.stop.is_cancelled() {
            let idle_at = schedule
                .consulted
                .map(|consulted| consulted + IDLE)
                .filter(|&idle_at| idle_at > Instant::now())?;
            self.scheduled.wait_until(&mut schedule, idle_at);
        }
        self.scheduled.wait_while_for(
            &mut schedule,
            |schedule| !schedule.is_urgent && !self.stop.is_cancelled(),
            SETTLE,
        );
        (!self.stop.is_cancelled())
            .then_some((schedule.asked, std::mem::take(&mut schedule.is_urgent)))
    }
}
