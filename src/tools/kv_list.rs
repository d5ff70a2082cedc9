use serde_json::Value;

use super::{Call, Handler, Outcome, Tool, wording};
use crate::error::Result;
use crate::face::Effect;
use crate::kv::{KeyPage, KeyValue};
use crate::operations::store::ListArgs;
use crate::text::clip_around;

pub fn tool() -> Tool {
    let description = "List stored keys in order, with the start of each value.";
    Tool::store("kv_list", description, Effect::Read, Handler::run(run))
}

const SHOWN_CHARS: usize = 200;

async fn run(call: Call, args: ListArgs) -> Result<Outcome<Vec<KeyValue>>> {
    let store = call.context().store()?;
    let prefix = args.prefix.unwrap_or_default();
    Ok(word(store.list(&prefix, args.limit, call.cancel()).await?))
}

fn word(page: KeyPage) -> Outcome<Vec<KeyValue>> {
    if page.items.is_empty() {
        return Outcome::new("No keys.", page.items);
    }
    let text = wording::lines(&page.items, |item| {
        let key = Value::from(item.key.as_str());
        format!("{key}: {}", clip_around(item.value.get(), 0, SHOWN_CHARS))
    });
    let mut notes = Vec::new();
    let is_cut = |item: &KeyValue| item.value.get().chars().nth(SHOWN_CHARS).is_some();
    if page.items.iter().any(is_cut) {
        notes.push("Values that end in … are cut; use kv_get.");
    }
    if page.has_more {
        notes.push("There are more keys. Raise limit, or give a longer prefix.");
    }
    Outcome::new(text, page.items).with_notes(notes)
}
