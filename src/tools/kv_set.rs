use serde_json::Value;

use super::{Call, Handler, Outcome, Tool};
use crate::args::{Arg, arguments};
use crate::error::Result;
use crate::face::{Effect, to_json};
use crate::kv::SetResult;
use crate::operations::store::TTL;
use crate::text::quote;

pub fn tool() -> Tool {
    let description = "Store a value under a key, to last between conversations.";
    Tool::store("kv_set", description, Effect::Write, Handler::run(run))
}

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

async fn run(call: Call, args: Args) -> Result<Outcome<SetResult>> {
    let store = call.context().store()?;
    let value = to_json(args.value)?;
    let stored = store
        .set(args.key, &value, args.ttl.as_deref(), call.cancel())
        .await?;
    let key = quote(&stored.key);
    let text = match &stored.expires_at {
        Some(moment) => format!("Stored {key} until {moment}."),
        None => format!("Stored {key}."),
    };
    Ok(Outcome::new(text, stored))
}
