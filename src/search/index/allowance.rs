//! What all the indexes of a process share: memory, and the user's inotify watches and instances. Whichever index asks
//! first is served. One that gets too little is slower, and as right as any other.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Counts the indexes that have ended, so that one that went short can tell when there may be room again.
static ENDED_INDEXES: AtomicUsize = AtomicUsize::new(0);

pub fn note_ended_index() {
    ENDED_INDEXES.fetch_add(1, Relaxed);
}

pub fn ended_indexes() -> usize {
    ENDED_INDEXES.load(Relaxed)
}

#[derive(Default)]
pub struct Allowance {
    limit: usize,
    used: AtomicUsize,
}

impl Allowance {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            used: AtomicUsize::new(0),
        })
    }
}

/// One index's part of an allowance, which it gives back when dropped.
#[derive(Default)]
pub struct Share {
    allowance: Arc<Allowance>,
    held: usize,
}

impl Share {
    pub fn of(allowance: &Arc<Allowance>) -> Self {
        Self {
            allowance: allowance.clone(),
            held: 0,
        }
    }

    pub fn room(&self) -> usize {
        self.allowance
            .limit
            .saturating_sub(self.allowance.used.load(Relaxed))
    }

    pub fn has_ample_room(&self) -> bool {
        self.room() > self.allowance.limit / 8
    }

    /// False if there is no room.
    #[cfg(target_os = "linux")]
    pub fn try_take_one(&mut self) -> bool {
        let Allowance { limit, used } = &*self.allowance;
        let is_taken = used
            .fetch_update(Relaxed, Relaxed, |used| (used < *limit).then_some(used + 1))
            .is_ok();
        self.held += usize::from(is_taken);
        is_taken
    }

    pub fn add(&mut self, amount: usize) {
        self.held += amount;
        self.allowance.used.fetch_add(amount, Relaxed);
    }

    pub fn remove(&mut self, amount: usize) {
        self.held -= amount;
        self.allowance.used.fetch_sub(amount, Relaxed);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.remove(self.held);
    }
}
