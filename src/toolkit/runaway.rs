//! Notices a model that keeps making the same failing call. It is first warned, and `run()` then gives up on it.

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Code, Error, Result};
use crate::face::Request;

/// A run stops after this many warnings in a row.
const MAX_WARNINGS: usize = 3;

pub struct Runaway {
    /// Which identical failure in a row gets the first warning.
    limit: usize,
    streak: Mutex<Streak>,
}

/// The latest calls, if they failed.
#[derive(Clone, Copy, Default)]
struct Streak {
    fingerprint: u64,
    failures: usize,
    warnings: usize,
}

/// One call in progress.
pub struct Attempt<'a> {
    runaway: &'a Runaway,
    /// A custom tool may call other tools, and their success must not hide that it keeps failing itself.
    streak_at_start: Streak,
}

impl Runaway {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            streak: Mutex::default(),
        }
    }

    pub fn begin(&self) -> Attempt<'_> {
        Attempt {
            runaway: self,
            streak_at_start: *self.streak.lock(),
        }
    }

    /// Warnings from before a run do not count against it.
    pub fn begin_run(&self) {
        self.streak.lock().warnings = 0;
    }

    pub fn must_stop_run(&self) -> bool {
        self.streak.lock().warnings >= MAX_WARNINGS
    }
}

impl Attempt<'_> {
    /// Passes the result on, with a warning if it is one failure too many.
    pub fn end<T>(self, tool: &str, request: &Request, result: Result<T>) -> Result<T> {
        let mut error = match result {
            Err(error) if error.code != Code::Aborted => error,
            other => {
                *self.runaway.streak.lock() = Streak::default();
                return other;
            }
        };
        let fingerprint = fingerprint(tool, request, &error);
        let mut streak = self.runaway.streak.lock();
        if streak.fingerprint != fingerprint {
            if self.streak_at_start.fingerprint == fingerprint {
                *streak = self.streak_at_start;
            } else {
                streak.fingerprint = fingerprint;
                streak.failures = 0;
            }
        }
        streak.failures += 1;
        if streak.failures < self.runaway.limit {
            streak.warnings = 0;
            return Err(error);
        }
        streak.warnings += 1;
        error.code = Code::Runaway;
        Err(error.and(format!(
            "This same call has now failed {} times in a row. Do not repeat it: change the arguments, use another \
             tool, or tell the user what is in the way.",
            streak.failures
        )))
    }
}

/// The order of the arguments does not make a call different.
fn fingerprint(tool: &str, request: &Request, error: &Error) -> u64 {
    let arguments = match request.value() {
        Ok(mut value) => {
            value.sort_all_objects();
            value.to_string()
        }
        Err(_) => format!("{}{}", request.input, error.message),
    };
    xxh3_64(tool.as_bytes()) ^ xxh3_64(arguments.as_bytes()).rotate_left(1)
}
