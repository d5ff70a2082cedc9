//! The flag by which a caller stops work in progress. Long loops check it; sleepers are woken by it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result};

/// How long a wait on something else may last before it looks at the flag again.
pub const TICK: Duration = Duration::from_millis(25);

#[derive(Default)]
pub struct Cancel {
    cancelled: AtomicBool,
    sleepers: Mutex<()>,
    wake: Condvar,
}

impl Cancel {
    pub fn cancel(&self) {
        let _sleepers = self.sleepers.lock();
        self.cancelled.store(true, Ordering::Relaxed);
        self.wake.notify_all();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            Err(Error::aborted())
        } else {
            Ok(())
        }
    }

    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let end = Instant::now() + duration;
        let mut sleepers = self.sleepers.lock();
        while !self.is_cancelled() && !self.wake.wait_until(&mut sleepers, end).timed_out() {}
        self.check()
    }
}
