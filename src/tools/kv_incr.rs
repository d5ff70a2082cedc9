use super::kv_set::TTL;
use super::{Call, Effect, Outcome, Tool};
use crate::args::{Arg, Arguments, Type, arguments};
use crate::error::Result;

pub const TOOL: Tool = Tool {
    effect: Effect::Write,
    ..Tool::memory(
        "kv_incr",
        "Add to a stored number, starting from 0, and get the sum.",
        Args::DECLARED,
        run,
    )
};

arguments! {
    pub struct Args {
        /// The key.
        key: String = Arg::PAYLOAD,
        /// Default 1.
        by: Option<f64> = Arg::of(Type::Number),
        /// How long to keep a new key, such as 30s, 5m, 1h or 2d.
        ttl: Option<String> = TTL,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args { key, by, ttl } = call.arguments()?;
    let sum = call
        .kit
        .store()?
        .incr(&key, by.unwrap_or(1.0), ttl.as_deref(), call.cancel())?;
    Outcome::new(sum.get(), &sum)
}
