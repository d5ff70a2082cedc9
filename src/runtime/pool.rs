//! The threads that tasks are polled on.

use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use crate::error::{At, Result, contain};

/// How long a thread with nothing to do lives on.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_THREADS: usize = 512;
const STACK_BYTES: usize = 8 * 1024 * 1024;

/// Waking a sleeping thread takes longer than a small read. So one that has just finished stays awake this long, in
/// case more work follows at once.
const STAY_AWAKE: Duration = Duration::from_micros(100);

static RUNTIME: OnceLock<Runtime> = OnceLock::new();
static HANDOFF: Mutex<Handoff> = Mutex::new(Handoff::Idle);
static HAS_SPARE_CORE: LazyLock<bool> =
    LazyLock::new(|| std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1));

type Work = Box<dyn FnOnce() + Send>;

/// The state of the one thread that may be staying awake.
enum Handoff {
    Idle,
    Waiting,
    Given(Work),
}

/// Starts `work` on a thread. This fails only if there is none and the system refuses a new one.
pub(super) fn run(work: Work) -> Result<()> {
    let mut handoff = HANDOFF.lock();
    if matches!(*handoff, Handoff::Waiting) {
        *handoff = Handoff::Given(work);
        return Ok(());
    }
    drop(handoff);

    let runtime = runtime()?;
    // tokio panics when the system refuses it a thread.
    contain(|| {
        runtime.spawn_blocking(move || {
            work();
            while let Some(work) = stay_awake() {
                work();
            }
        });
        Ok(())
    })
}

/// It has no I/O driver, and so needs no descriptor.
fn runtime() -> Result<&'static Runtime> {
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let runtime = Builder::new_current_thread()
        .max_blocking_threads(MAX_THREADS)
        .thread_keep_alive(IDLE_TIMEOUT)
        .thread_name("toolcrib")
        .thread_stack_size(STACK_BYTES)
        .on_thread_stop(crate::memory::give_back)
        .build()
        .at("Starting a thread")?;
    Ok(RUNTIME.get_or_init(|| runtime))
}

/// Gives the work that was handed to this thread in time.
fn stay_awake() -> Option<Work> {
    let mut handoff = HANDOFF.lock();
    if !*HAS_SPARE_CORE || !matches!(*handoff, Handoff::Idle) {
        return None;
    }
    *handoff = Handoff::Waiting;

    let deadline = Instant::now() + STAY_AWAKE;
    while matches!(*handoff, Handoff::Waiting) && Instant::now() < deadline {
        drop(handoff);
        std::thread::yield_now();
        handoff = HANDOFF.lock();
    }
    match std::mem::replace(&mut *handoff, Handoff::Idle) {
        Handoff::Given(work) => Some(work),
        Handoff::Idle | Handoff::Waiting => None,
    }
}
