//! Compares moments with the times that files carry.
//!
//! A file system reads a clock that moves in ticks, so a file that is changed just after some moment may carry a time
//! just before it. [`wait_past`] closes that gap: once it has returned, every change gets a later time than the moment,
//! and every change before the moment has one that is not later.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Nanoseconds since 1970.
pub type Moment = u64;

const CHECK_INTERVAL: Duration = Duration::from_micros(200);
/// Longer than any tick. It ends the wait if the clock has been set back.
const MAX_CHECKS: usize = 100;

pub fn now() -> Moment {
    moment_of(SystemTime::now())
}

pub fn moment_of(time: SystemTime) -> Moment {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    Moment::try_from(since.as_nanos()).unwrap_or(Moment::MAX)
}

/// Holds the thread for at most one tick, which is 1 to 4 ms on most Linux systems and 16 ms on Windows.
pub fn wait_past(moment: Moment) {
    for _ in 0..MAX_CHECKS {
        if earliest_file_time() > moment {
            return;
        }
        std::thread::sleep(CHECK_INTERVAL);
    }
}

/// No file that changes from now on gets an earlier time than this.
#[cfg(target_os = "linux")]
fn earliest_file_time() -> Moment {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::RealtimeCoarse);
    time.tv_sec as Moment * 1_000_000_000 + time.tv_nsec as Moment
}

#[cfg(not(target_os = "linux"))]
fn earliest_file_time() -> Moment {
    let tick = if cfg!(windows) { 16_000_000 } else { 1000 };
    now().saturating_sub(tick)
}
