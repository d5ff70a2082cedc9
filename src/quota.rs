//! Limits what a whole process uses of something: the indexes' memory, and the user's inotify watches and instances.
//!
//! Whoever asks first is served. One that gets too little is slower, but its answers are the same.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub struct Quota {
    limit: usize,
    used: AtomicUsize,
}

impl Quota {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            used: AtomicUsize::new(0),
        })
    }
}

/// One holder's part of a quota, which it gives back when dropped.
#[derive(Default)]
pub struct Share {
    quota: Arc<Quota>,
    held: usize,
}

impl Share {
    pub fn of(quota: &Arc<Quota>) -> Self {
        Self {
            quota: quota.clone(),
            held: 0,
        }
    }

    pub fn room(&self) -> usize {
        let used = self.quota.used.load(Relaxed);
        self.quota.limit.saturating_sub(used)
    }

    pub fn has_ample_room(&self) -> bool {
        self.room() > self.quota.limit / 8
    }

    /// False if there is no room.
    #[cfg(target_os = "linux")]
    pub fn try_take_one(&mut self) -> bool {
        let Quota { limit, used } = &*self.quota;
        let is_taken = used
            .fetch_update(Relaxed, Relaxed, |used| (used < *limit).then_some(used + 1))
            .is_ok();
        if is_taken {
            self.held += 1;
        }
        is_taken
    }

    pub fn add(&mut self, amount: usize) {
        self.held += amount;
        self.quota.used.fetch_add(amount, Relaxed);
    }

    pub fn remove(&mut self, amount: usize) {
        self.held -= amount;
        self.quota.used.fetch_sub(amount, Relaxed);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.remove(self.held);
    }
}
