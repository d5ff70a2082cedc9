use serde_json::Value;

use super::{Call, Effect, Outcome, Tool};
use crate::args::{Arg, Arguments, Type, arguments};
use crate::error::Result;
use crate::job::to_json;
use crate::text::quote;

pub const TOOL: Tool = Tool {
    effect: Effect::Write,
    ..Tool::memory(
        "kv_set",
        "Store a value under a key, to last between conversations.",
        Args::DECLARED,
        run,
    )
};

pub const TTL: Arg = Arg::of(Type::TextOrNumber);

arguments! {
    struct Args {
        /// The key.
        key: String = Arg::PAYLOAD,
        /// Any value.
        value: Value = Arg::JSON,
        /// How long to keep it, such as 30s, 5m, 1h or 2d. Default: for good.
        ttl: Option<String> = TTL,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args { key, value, ttl } = call.arguments()?;
    let stored = call
        .kit
        .store()?
        .set(&key, &to_json(value)?, ttl.as_deref(), call.cancel())?;
    let until = stored
        .expires_at
        .as_ref()
        .map(|moment| format!(" until {moment}"))
        .unwrap_or_default();
    Outcome::new(format!("Stored {}{until}.", quote(&key)), stored)
}
