//! The `wait` tool, which the toolkit and the drop-in both have.

use crate::args::{Arg, Type, arguments};

pub const DESCRIPTION: &str = "Pause, to give something else time to finish.";
const DEFAULT_SECONDS: f64 = 5.0;

arguments! {
    pub struct WaitArgs {
        /// From 1 to 300. Default 5.
        seconds: Option<f64> = Arg::of(Type::Number),
        /// What you are waiting for.
        reason: Option<String> = Arg::ANY_TEXT,
    }
}

impl WaitArgs {
    pub fn seconds(&self, limit: usize) -> f64 {
        let asked = match self.seconds {
            None | Some(0.0) => DEFAULT_SECONDS,
            Some(seconds) => seconds,
        };
        asked.clamp(1.0, limit as f64)
    }

    pub fn reason(&self) -> &str {
        match self.reason.as_deref() {
            None | Some("") => "async operation",
            Some(reason) => reason,
        }
    }
}
