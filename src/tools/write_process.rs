use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::commands::PROCESS;
use super::handler::Values;
use super::{Call, Handler, Outcome, Tool};
use crate::args::{Arg, arguments};
use crate::error::Result;
use crate::process::background::Process;
use crate::text::counted;

pub fn tool() -> Tool {
    let description = "Send text to a process's standard input.";
    Tool {
        uses_environment: false,
        ..Tool::command(
            "write_process",
            description,
            Handler::prepare_then_run(prepare, run),
        )
    }
}

arguments! {
    struct Args {
        /// From start_process.
        id: String = PROCESS,
        /// Sent exactly as given: end a line with a line break.
        input: String = Arg::ANY_TEXT,
        /// Then end its input.
        close: Option<bool> = Arg::FLAG,
    }
}

#[derive(Serialize, JsonSchema)]
struct WriteProcessResult {
    id: String,
    bytes: usize,
}

fn prepare(call: &Call, args: Args, _shown: &mut Values) -> Result<(Args, Arc<Process>)> {
    let process = call.context().processes.get(&args.id)?;
    Ok((args, process))
}

async fn run(
    _call: Call,
    (args, process): (Args, Arc<Process>),
) -> Result<Outcome<WriteProcessResult>> {
    let Args { id, input, close } = args;
    let close = close == Some(true);
    let bytes = input.len();
    let mut note = None;
    if !close && !input.ends_with('\n') {
        note = Some("There was no line break at the end; most programs wait for one.");
    }
    process.write(input, close)?;
    let size = counted(bytes, "byte");
    let text = format!("Sent {size} to {id}. Call read_process for the answer.");
    Ok(Outcome::new(text, WriteProcessResult { id, bytes }).with_notes(note))
}
