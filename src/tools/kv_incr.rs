use super::{Call, Handler, Outcome, Tool};
use crate::error::Result;
use crate::face::Effect;
use crate::kv::Sum;
use crate::operations::store::IncrArgs;

pub fn tool() -> Tool {
    let description = "Add to a stored number, starting from 0, and get the sum.";
    Tool::store("kv_incr", description, Effect::Write, Handler::run(run))
}

async fn run(call: Call, args: IncrArgs) -> Result<Outcome<Sum>> {
    let store = call.context().store()?;
    let by = args.by.unwrap_or(1.0);
    let sum = store
        .incr(&args.key, by, args.ttl.as_deref(), call.cancel())
        .await?;
    Ok(Outcome::new(sum.0.to_string(), sum))
}
