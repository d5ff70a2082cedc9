//! The flag by which a caller stops work in progress. Long loops check it, and every wait races against it.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

use crate::error::{Error, Result};

#[derive(Default)]
pub struct Cancel {
    is_cancelled: AtomicBool,
    waiters: Notify,
}

impl Cancel {
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
        self.waiters.notify_waiters();
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::aborted());
        }
        Ok(())
    }

    /// Returns once the flag is set.
    pub async fn cancelled(&self) {
        // This is made before the check, so that a cancellation between the two is not missed.
        let notified = self.waiters.notified();
        if !self.is_cancelled() {
            notified.await;
        }
    }

    /// Awaits `wait`, or drops it when the flag is set. A result that is ready wins.
    pub async fn race<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            value = wait => Ok(value),
            () = self.cancelled() => Err(Error::aborted()),
        }
    }
}
