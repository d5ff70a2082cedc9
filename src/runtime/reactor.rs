//! The thread that watches timers, pipes and sockets, and wakes the tasks that wait for them. It runs no task itself.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{Builder, EnterGuard, Handle, Runtime};
use tokio::time::Sleep;

use super::pool::IDLE_TIMEOUT;

static RUNNING: Mutex<Option<Reactor>> = Mutex::new(None);

/// Keeps the thread running. Whoever has a timer, a pipe or a socket with it must hold one of these just as long. Soon
/// after the last one has gone, the thread ends and closes its descriptors.
#[derive(Clone)]
pub struct Reactor(Arc<Handle>);

impl Reactor {
    pub fn get() -> io::Result<Self> {
        let mut running = RUNNING.lock();
        if let Some(reactor) = &*running {
            return Ok(reactor.clone());
        }
        let runtime = Builder::new_current_thread()
            .enable_io()
            .enable_time()
            .thread_name("toolcrib-dns")
            .thread_keep_alive(IDLE_TIMEOUT)
            .build()?;
        let reactor = Self(Arc::new(runtime.handle().clone()));
        std::thread::Builder::new()
            .name("toolcrib-events".into())
            .spawn(move || drive(runtime))?;
        *running = Some(reactor.clone());
        Ok(reactor)
    }

    /// What tokio makes on this thread belongs to this reactor, until the guard is dropped.
    pub fn enter(&self) -> EnterGuard<'_> {
        self.0.enter()
    }

    /// Awaits code that makes tokio timers or sockets as it goes.
    pub async fn within<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            let _entered = self.enter();
            work.as_mut().poll(context)
        })
        .await
    }

    pub fn sleep(&self, duration: Duration) -> Sleep {
        let _entered = self.enter();
        tokio::time::sleep(duration)
    }
}

fn drive(runtime: Runtime) {
    runtime.block_on(async {
        loop {
            tokio::time::sleep(IDLE_TIMEOUT).await;
            if retire_if_unused() {
                break;
            }
        }
    });
    // A name lookup cannot be interrupted, and one may have been left behind.
    runtime.shutdown_background();
}

fn retire_if_unused() -> bool {
    let mut running = RUNNING.lock();
    let is_used = running
        .as_ref()
        .is_some_and(|reactor| Arc::strong_count(&reactor.0) > 1);
    if !is_used {
        *running = None;
    }
    !is_used
}
