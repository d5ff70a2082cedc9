use serde_json::json;

use super::run_command::{COMMAND, CWD, prepare};
use super::{Call, Outcome, Tool};
use crate::args::{Arguments, arguments};
use crate::error::Result;

pub const TOOL: Tool = Tool::command(
    "start_process",
    "Start a shell command that keeps running, such as a dev server, and get its id at once. Do not add &.",
    Args::DECLARED,
    run,
);

arguments! {
    struct Args {
        /// The command line.
        command: String = COMMAND,
        /// The folder to run it in. Default: the project root.
        cwd: Option<String> = CWD,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (start, rewritten) = prepare(call, &args.command, args.cwd.as_deref())?;
    let id = call
        .kit
        .processes
        .start(&args.command, &call.kit.limits, || start(true))?;
    let text = format!(
        "Started process {id}. Call read_process for its output; set until to wait for a line."
    );
    Ok(Outcome::new(text, json!({ "id": id }))?.noting(rewritten))
}
