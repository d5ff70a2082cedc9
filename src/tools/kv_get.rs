use serde_json::Value;

use super::{Call, Outcome, Tool, wording};
use crate::args::{Arg, Arguments, arguments};
use crate::error::Result;
use crate::text::quote;

pub const TOOL: Tool = Tool::memory(
    "kv_get",
    "Get a value from the store that lasts between conversations.",
    Args::DECLARED,
    run,
);

arguments! {
    struct Args {
        /// The key.
        key: String = Arg::PAYLOAD,
        /// What to return if the key is not set.
        default: Option<Value> = Arg::JSON,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args { key, default } = call.arguments()?;
    let max_bytes = call.kit.limits.read_bytes;
    match call.kit.store()?.get(&key, call.cancel())? {
        Some(value) => Outcome::new(wording::clipped(value.get(), max_bytes), value),
        None => {
            let default = default.unwrap_or_default();
            Ok(
                Outcome::new(wording::clipped(&default.to_string(), max_bytes), default)?
                    .noting(Some(format!("{} is not set.", quote(&key)))),
            )
        }
    }
}
