//! Shares the threads fairly. Each toolkit's tasks form a group, and no group can take what another needs.
//!
//! A group has a limit on its threads, so a flood of calls queues behind its own kind. Work that keeps a core busy also
//! needs a [`HeavyPermit`]. A few of those are shared by the whole process, and each group has one of its own, so a
//! toolkit's first search never waits for another toolkit's.

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use async_task::{Runnable, ScheduleInfo, WithInfo};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::pool;

/// Fewer than a group's threads, so that searches never hold up its reads.
static SHARED_PERMITS: Semaphore = Semaphore::const_new(8);

pub struct Group {
    max_threads: usize,
    queue: Mutex<Queue>,
    own_permit: Semaphore,
}

#[derive(Default)]
struct Queue {
    ready: VecDeque<Runnable>,
    threads: usize,
}

/// Allows heavy work until it is dropped.
pub struct HeavyPermit<'a> {
    _permit: Option<SemaphorePermit<'a>>,
}

impl Group {
    pub fn new(max_threads: usize) -> Arc<Self> {
        Arc::new(Self {
            max_threads,
            queue: Mutex::default(),
            own_permit: Semaphore::new(1),
        })
    }

    /// Runs `task` to its end. It is dropped at an await if it panics, or if the system refuses the thread that it
    /// needs. So a task that someone waits for must tell them when it is dropped.
    pub fn spawn(self: &Arc<Self>, task: impl Future<Output = ()> + Send + 'static) {
        let group = self.clone();
        let schedule = move |runnable, info| group.schedule(runnable, info);
        let task = AssertUnwindSafe(task).catch_unwind().map(drop);
        let (runnable, handle) = async_task::spawn(task, WithInfo(schedule));
        handle.detach();
        runnable.schedule();
    }

    pub async fn heavy_permit(&self) -> HeavyPermit<'_> {
        let permit = tokio::select! {
            biased;
            own = self.own_permit.acquire() => own,
            shared = SHARED_PERMITS.acquire() => shared,
        };
        // Only a closed semaphore gives an error, and these are never closed.
        HeavyPermit {
            _permit: permit.ok(),
        }
    }

    fn schedule(self: &Arc<Self>, runnable: Runnable, info: ScheduleInfo) {
        let mut queue = self.queue.lock();
        queue.ready.push_back(runnable);
        // A task that woke while it ran is put back by its own thread, which is about to be free.
        if info.woken_while_running || queue.threads >= self.max_threads {
            return;
        }
        queue.threads += 1;
        drop(queue);

        let group = self.clone();
        if pool::run(Box::new(move || group.work())).is_err() {
            self.go_without_thread();
        }
    }

    fn work(&self) {
        while let Some(runnable) = self.next_or_leave() {
            runnable.run();
        }
    }

    fn next_or_leave(&self) -> Option<Runnable> {
        let mut queue = self.queue.lock();
        let next = queue.ready.pop_front();
        if next.is_none() {
            queue.threads -= 1;
        }
        next
    }

    fn go_without_thread(&self) {
        let mut queue = self.queue.lock();
        queue.threads -= 1;
        if queue.threads > 0 {
            return;
        }
        let stranded = std::mem::take(&mut queue.ready);
        // Dropping a task may wake another of this group, which takes the lock.
        drop(queue);
        drop(stranded);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use tokio::sync::oneshot;

    use super::*;
    use crate::runtime::block_on;

    #[test]
    fn a_waiting_task_leaves_its_thread_to_the_next() {
        let group = Group::new(1);
        let (wake, woken) = oneshot::channel();
        let (report, reports) = channel();
        group.spawn(async move { report.send(woken.await.unwrap()).unwrap() });
        group.spawn(async move { wake.send("second ran").unwrap() });
        assert_eq!(reports.recv().unwrap(), "second ran");
    }

    #[test]
    fn a_group_outlives_a_task_that_panics() {
        let group = Group::new(1);
        let (report, reports) = channel();
        group.spawn(async { panic!("in a task") });
        group.spawn(async move { report.send("next ran").unwrap() });
        assert_eq!(reports.recv().unwrap(), "next ran");
    }

    #[test]
    fn a_group_has_a_permit_when_another_has_taken_all_that_are_shared() {
        let busy = Group::new(16);
        let _taken: Vec<_> = (0..9).map(|_| block_on(busy.heavy_permit())).collect();
        assert!(busy.heavy_permit().now_or_never().is_none());
        assert!(Group::new(16).heavy_permit().now_or_never().is_some());
    }
}
