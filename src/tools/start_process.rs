use schemars::JsonSchema;
use serde::Serialize;

use super::commands::{COMMAND, CWD, Command};
use super::handler::Values;
use super::tracked::not_covered_note;
use super::{Call, Handler, Outcome, Tool};
use crate::args::arguments;
use crate::error::Result;

pub fn tool() -> Tool {
    let description = "Start a shell command that keeps running, such as a dev server, and get its id at once. \
        Do not add &.";
    Tool::command(
        "start_process",
        description,
        Handler::prepare_then_run(prepare, run),
    )
}

arguments! {
    struct Args {
        /// The command line.
        command: String = COMMAND,
        /// The folder to run it in. Default: the project root.
        cwd: Option<String> = CWD,
    }
}

#[derive(Serialize, JsonSchema)]
struct StartProcessResult {
    id: String,
}

fn prepare(call: &Call, args: Args, shown: &mut Values) -> Result<(Args, Command)> {
    let command = Command::prepare(call, &args.command, args.cwd.as_deref(), shown)?;
    Ok((args, command))
}

async fn run(call: Call, (args, command): (Args, Command)) -> Result<Outcome<StartProcessResult>> {
    let context = call.context();
    let saved_outputs = context.saved_outputs.as_ref();
    let (background, problem) = context
        .checkpoints
        .start_background(call.cancel())
        .await?
        .unzip();
    let spawn = || {
        let mut running = command.start(&call, true)?;
        running.hold(background);
        Ok(running)
    };
    let id = context
        .processes
        .start(&args.command, call.limits(), saved_outputs, spawn)?;
    let text = format!(
        "Started process {id}. Call read_process for its output; set until to wait for a line."
    );
    Ok(Outcome::new(text, StartProcessResult { id })
        .with_notes(command.note())
        .with_notes(problem.flatten().as_ref().map(not_covered_note)))
}
