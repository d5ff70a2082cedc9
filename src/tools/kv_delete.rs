use super::{Call, Handler, Outcome, Tool};
use crate::error::Result;
use crate::face::Effect;
use crate::kv::DeleteKeyResult;
use crate::operations::store::DeleteArgs;
use crate::text::quote;

pub fn tool() -> Tool {
    let description = "Remove a key from the store.";
    Tool::store("kv_delete", description, Effect::Write, Handler::run(run))
}

async fn run(call: Call, args: DeleteArgs) -> Result<Outcome<DeleteKeyResult>> {
    let store = call.context().store()?;
    let result = store.delete(args.key, call.cancel()).await?;
    let what = if result.deleted {
        "was deleted"
    } else {
        "was not set"
    };
    Ok(Outcome::new(
        format!("{} {what}.", quote(&result.key)),
        result,
    ))
}
