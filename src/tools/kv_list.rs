use super::{Call, Outcome, Tool};
use crate::args::{Arg, Arguments, arguments};
use crate::error::Result;
use crate::kv::Item;
use crate::text::clip_around;

pub const TOOL: Tool = Tool::memory(
    "kv_list",
    "List stored keys in order, with the start of each value.",
    Args::DECLARED,
    run,
);

const SHOWN_CHARS: usize = 200;

arguments! {
    pub struct Args {
        /// Only keys that start with this.
        prefix: Option<String> = Arg::ANY_TEXT,
        /// Most keys to return. Default 100.
        limit: Option<usize> = Arg::POSITIVE,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args { prefix, limit } = call.arguments()?;
    let (items, more) =
        call.kit
            .store()?
            .list(&prefix.unwrap_or_default(), limit, call.cancel())?;
    let line = |item: &Item| {
        format!(
            "{}: {}",
            serde_json::Value::from(item.key.as_str()),
            clip_around(item.value.get(), 0, SHOWN_CHARS)
        )
    };
    let text = if items.is_empty() {
        "No keys.".into()
    } else {
        items.iter().map(line).collect::<Vec<_>>().join("\n")
    };
    let is_cut = items
        .iter()
        .any(|item| item.value.get().chars().nth(SHOWN_CHARS).is_some());
    Ok(Outcome::new(text, items)?
        .noting(is_cut.then_some("Values that end in … are cut; use kv_get."))
        .noting(more.then_some("There are more keys. Raise limit, or give a longer prefix.")))
}
