use super::{Call, Effect, Outcome, Tool};
use crate::args::{Arg, Arguments, arguments};
use crate::error::Result;
use crate::text::quote;

pub const TOOL: Tool = Tool {
    effect: Effect::Write,
    ..Tool::memory(
        "kv_delete",
        "Remove a key from the store.",
        Args::DECLARED,
        run,
    )
};

arguments! {
    pub struct Args {
        /// The key.
        key: String = Arg::PAYLOAD,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args { key } = call.arguments()?;
    let removed = call.kit.store()?.delete(&key, call.cancel())?;
    Outcome::new(
        format!(
            "{} {}.",
            quote(&key),
            if removed.deleted {
                "was deleted"
            } else {
                "was not set"
            }
        ),
        removed,
    )
}
