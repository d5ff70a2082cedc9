use serde_json::Value;
use serde_json::value::RawValue;

use super::{Call, Handler, Outcome, Tool, wording};
use crate::args::{Arg, arguments};
use crate::error::Result;
use crate::face::{Effect, to_json};
use crate::text::quote;

pub fn tool() -> Tool {
    let description = "Get a value from the store that lasts between conversations.";
    Tool::store("kv_get", description, Effect::Read, Handler::run(run))
}

arguments! {
    struct Args {
        /// The key.
        key: String = Arg::PAYLOAD,
        /// What to return if the key is not set.
        default: Option<Value> = Arg::JSON,
    }
}

async fn run(call: Call, args: Args) -> Result<Outcome<Box<RawValue>>> {
    let store = call.context().store()?;
    let mut note = None;
    let value = match store.get(&args.key, call.cancel()).await? {
        Some(value) => value,
        None => {
            note = Some(format!("{} is not set.", quote(&args.key)));
            to_json(args.default)?
        }
    };
    let text = wording::clipped(value.get(), call.limits().read_bytes);
    Ok(Outcome::new(text, value).with_notes(note))
}
