//! The common ways to wait. None of them holds a thread.

use std::time::Duration;

use tokio::sync::Notify;

use super::Reactor;
use crate::cancel::Cancel;
use crate::error::{At, Result};

pub async fn sleep(duration: Duration, cancel: &Cancel) -> Result<()> {
    cancel.check()?;
    cancel.race(timer(duration)).await?
}

/// `None` if the time ran out. No timer is made for a result that is ready.
pub async fn timeout<T>(duration: Duration, wait: impl Future<Output = T>) -> Result<Option<T>> {
    tokio::select! {
        biased;
        value = wait => Ok(Some(value)),
        ended = timer(duration) => ended.map(|()| None),
    }
}

async fn timer(duration: Duration) -> Result<()> {
    if !duration.is_zero() {
        let reactor = Reactor::get().at("Starting a timer")?;
        reactor.sleep(duration).await;
    }
    Ok(())
}

/// For a lock that another process holds, which gives no sign when it lets go. The length is random, so that two
/// processes that backed off together do not meet again.
pub async fn pause_before_retry(cancel: &Cancel) -> Result<()> {
    sleep(Duration::from_micros(fastrand::u64(100..2000)), cancel).await
}

/// Returns once `is_ready`. Whoever changes what it looks at must then call `notify_waiters` on `changed`.
pub async fn wait_until(changed: &Notify, mut is_ready: impl FnMut() -> bool) {
    loop {
        // This is made before the check, so that a change between the two is not missed.
        let notified = changed.notified();
        if is_ready() {
            return;
        }
        notified.await;
    }
}

/// The pauses between checks of something that cannot be awaited. Each is twice the last, up to a limit.
#[derive(Clone, Copy)]
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self {
            next: first,
            longest,
        }
    }

    pub fn next_pause(&mut self) -> Duration {
        let pause = self.next;
        self.next = (pause * 2).min(self.longest);
        pause
    }
}
