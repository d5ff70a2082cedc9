//! The threads that calls run on. They are our own, so the host's file I/O never queues behind them; they start on
//! demand, end when idle, and never keep Node alive.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use crate::error::{At, Result, contain};
use crate::face::Lane;

const IDLE: Duration = Duration::from_secs(2);
const STACK_BYTES: usize = 8 * 1024 * 1024;

/// Waking a sleeping thread takes longer than a small read. So one that has just finished stays awake this long, in
/// case the next call follows at once.
const AWAKE: Duration = Duration::from_micros(100);

static POOLS: [Pool; 3] = [const {
    Pool {
        threads: OnceLock::new(),
        awake: Mutex::new(None),
    }
}; 3];
static HAS_SPARE_CORE: LazyLock<bool> =
    LazyLock::new(|| std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1));

struct Pool {
    threads: OnceLock<Runtime>,
    /// `Some` while a thread is staying awake, with the work that has been handed to it.
    awake: Mutex<Option<Option<Work>>>,
}

impl Pool {
    fn runtime(&self, max_threads: usize) -> Result<&Runtime> {
        if let Some(runtime) = self.threads.get() {
            return Ok(runtime);
        }
        let runtime = Builder::new_current_thread()
            .max_blocking_threads(max_threads)
            .thread_keep_alive(IDLE)
            .thread_name("toolcrib")
            .thread_stack_size(STACK_BYTES)
            .on_thread_stop(crate::memory::give_back)
            .build()
            .at("Starting a thread")?;
        Ok(self.threads.get_or_init(|| runtime))
    }

    fn next_while_awake(&self) -> Option<Work> {
        Some(self.awake.lock())
            .filter(|awake| awake.is_none() && *HAS_SPARE_CORE)?
            .replace(None);
        let end = Instant::now() + AWAKE;
        loop {
            if let Some(work) = self
                .awake
                .lock()
                .take_if(|work| work.is_some() || Instant::now() >= end)
            {
                return work;
            }
            std::thread::yield_now();
        }
    }
}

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
        on_pool(
            Lane::Waiting,
            Box::new(move || std::iter::from_fn(|| queue.next()).for_each(|work| work())),
        )?;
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
    if let Some(handed @ None) = &mut *pool.awake.lock() {
        *handed = Some(work);
        return Ok(());
    }
    // tokio panics when the system refuses it a thread.
    contain(|| {
        let threads = pool.runtime(threads)?;
        drop(threads.spawn_blocking(move || {
            std::iter::once(work)
                .chain(std::iter::from_fn(|| pool.next_while_awake()))
                .for_each(|work| work())
        }));
        Ok(())
    })
}
