//! The threads that calls run on. They are our own, so the host's file I/O never queues behind them; they start on
//! demand, end when idle, and never keep Node alive.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Code, Result, contain};
use crate::face::Lane;

const IDLE: Duration = Duration::from_secs(2);
const STACK_BYTES: usize = 8 * 1024 * 1024;

static POOLS: [OnceLock<Option<Runtime>>; 3] = [const { OnceLock::new() }; 3];

type Work = Box<dyn FnOnce() + Send>;

/// One face's ordered calls. `None` while no thread is working through them.
#[derive(Clone, Default)]
pub struct Queue(Arc<Mutex<Option<VecDeque<Work>>>>);

impl Queue {
    fn next(&self) -> Option<Work> {
        let mut waiting = self.0.lock();
        let work = waiting.as_mut()?.pop_front();
        waiting.take_if(|_| work.is_none());
        work
    }
}

pub fn spawn(lane: Lane, queue: &Queue, work: Work) -> Result<()> {
    if lane != Lane::Ordered {
        return on_pool(lane, work);
    }
    let mut waiting = queue.0.lock();
    if waiting.is_none() {
        let queue = queue.clone();
        on_pool(Lane::Waiting, Box::new(move || std::iter::from_fn(|| queue.next()).for_each(|work| work())))?;
    }
    waiting.get_or_insert_default().push_back(work);
    Ok(())
}

fn on_pool(lane: Lane, work: Work) -> Result<()> {
    let (pool, threads) = match lane {
        Lane::Files => (&POOLS[0], 16),
        Lane::Compute => (&POOLS[1], 8),
        Lane::Waiting | Lane::Ordered => (&POOLS[2], 2048),
    };
    let start = || {
        let mut builder = Builder::new_current_thread();
        builder
            .max_blocking_threads(threads)
            .thread_keep_alive(IDLE)
            .thread_name("toolcrib")
            .thread_stack_size(STACK_BYTES);
        builder.on_thread_stop(crate::memory::give_back).build().ok()
    };
    // tokio panics when the system refuses it a thread.
    contain(|| {
        let pool = pool.get_or_init(start).as_ref().ok_or_else(|| Code::Io.error("No thread could be started."))?;
        drop(pool.spawn_blocking(work));
        Ok(())
    })
}
