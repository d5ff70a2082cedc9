//! The threads that calls run on. They are our own, so the host's file I/O never queues behind them; they start on
//! demand, end when idle, and never keep Node alive.

use std::sync::OnceLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use crate::error::{Code, Result};
use crate::face::Lane;

const IDLE: Duration = Duration::from_secs(2);
const STACK_BYTES: usize = 8 * 1024 * 1024;

static POOLS: [OnceLock<Option<Runtime>>; 3] = [const { OnceLock::new() }; 3];

pub fn spawn(lane: Lane, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let start = || {
        let threads = match lane {
            Lane::Files => 16,
            Lane::Compute => 8,
            Lane::Waiting => 2048,
        };
        let mut builder = Builder::new_current_thread();
        builder
            .max_blocking_threads(threads)
            .thread_keep_alive(IDLE)
            .thread_name("toolcrib")
            .thread_stack_size(STACK_BYTES);
        builder.on_thread_stop(return_memory).build().ok()
    };
    let pool = POOLS[lane as usize]
        .get_or_init(start)
        .as_ref()
        .ok_or_else(|| Code::Io.error("No thread could be started."))?;
    drop(pool.spawn_blocking(work));
    Ok(())
}

/// glibc keeps freed memory until it is asked for it.
fn return_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer and may be called from any thread.
    unsafe {
        libc::malloc_trim(0);
    }
}
