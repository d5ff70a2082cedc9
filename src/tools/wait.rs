use std::time::Duration;

use serde_json::{Value, json};

use super::{Call, Outcome, Tool};
use crate::args::{Arg, Arguments, Type, arguments};
use crate::error::Result;
use crate::face::Lane;

pub const TOOL: Tool = Tool {
    lane: Lane::Waiting,
    ..Tool::meta(
        "wait",
        "Pause, to give something else time to finish.",
        Args::DECLARED,
        run,
    )
};

arguments! {
    pub struct Args {
        /// From 1 to 300. Default 5.
        seconds: Option<f64> = Arg::of(Type::Number),
        /// What you are waiting for.
        reason: Option<String> = Arg::ANY_TEXT,
    }
}

impl Args {
    pub fn seconds(&self, most: usize) -> f64 {
        self.seconds
            .filter(|&seconds| seconds != 0.0)
            .unwrap_or(5.0)
            .clamp(1.0, most as f64)
    }

    pub fn reason(&self) -> &str {
        self.reason
            .as_deref()
            .filter(|reason| !reason.is_empty())
            .unwrap_or("async operation")
    }
}

/// Written as JavaScript would: `2`, not `2.0`.
pub fn number(seconds: f64) -> Value {
    if seconds.fract() == 0.0 {
        (seconds as u64).into()
    } else {
        seconds.into()
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let seconds = args.seconds(call.kit.limits.wait_seconds);
    call.cancel().sleep(Duration::from_secs_f64(seconds))?;
    Outcome::new(
        format!("Waited {seconds} s."),
        json!({ "waited": number(seconds), "reason": args.reason() }),
    )
}
