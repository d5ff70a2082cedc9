//! Notices a model that keeps making the same failing call.

use parking_lot::Mutex;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Code, Error, Result};
use crate::face::Request;

#[derive(Default)]
pub struct Runaway {
    /// The last call, if it failed, and how many times in a row it has.
    streak: Mutex<(u64, usize)>,
}

impl Runaway {
    pub fn watch<T>(&self, request: &Request, limit: usize, result: Result<T>) -> Result<T> {
        let error = match result {
            Err(error) if error.code != Code::Aborted => error,
            other => {
                *self.streak.lock() = (0, 0);
                return other;
            }
        };
        let call = fingerprint(request, &error);
        let mut streak = self.streak.lock();
        *streak = (call, if streak.0 == call { streak.1 + 1 } else { 1 });
        Err(match streak.1 {
            count if count < limit => error,
            count => Code::Runaway.error(error.message).and(format!(
                "This same call has now failed {count} times in a row. Do not repeat it: change the arguments, use another \
                 tool, or tell the user what is in the way."
            )),
        })
    }
}

/// The order of the arguments does not make a call different.
fn fingerprint(request: &Request, error: &Error) -> u64 {
    let sorted = |mut value: Value| {
        value.sort_all_objects();
        value.to_string()
    };
    let arguments = request
        .value()
        .map_or_else(|_| [request.input, &error.message].concat(), sorted);
    xxh3_64(request.method.as_bytes()) ^ xxh3_64(arguments.as_bytes()).rotate_left(1)
}
