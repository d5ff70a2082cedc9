use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Call, Handler, Outcome, Tool};
use crate::error::Result;
use crate::operations::wait::{DESCRIPTION, WaitArgs};
use crate::runtime;

pub fn tool() -> Tool {
    Tool::meta("wait", DESCRIPTION, Handler::run(run))
}

#[derive(Serialize, JsonSchema)]
struct WaitResult {
    /// In seconds.
    waited: f64,
    reason: String,
}

async fn run(call: Call, args: WaitArgs) -> Result<Outcome<WaitResult>> {
    let seconds = args.seconds(call.limits().wait_seconds);
    runtime::sleep(Duration::from_secs_f64(seconds), call.cancel()).await?;
    let result = WaitResult {
        waited: seconds,
        reason: args.reason().into(),
    };
    Ok(Outcome::new(format!("Waited {seconds} s."), result))
}
