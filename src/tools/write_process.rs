use serde_json::json;

use super::{Call, Outcome, PROCESS, Tool};
use crate::args::{Arg, Arguments, arguments};
use crate::error::Result;
use crate::text::counted;

pub const TOOL: Tool = Tool {
    environment: false,
    ..Tool::command(
        "write_process",
        "Send text to a process's standard input.",
        Args::DECLARED,
        run,
    )
};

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

fn run(call: &mut Call) -> Result<Outcome> {
    let Args { id, input, close } = call.arguments()?;
    let (process, close, bytes) = (
        call.kit.processes.get(&id)?,
        close == Some(true),
        input.len(),
    );
    call.approve_exec()?;
    let unfinished = (!close && !input.ends_with('\n'))
        .then_some("There was no line break at the end; most programs wait for one.");
    process.write(input, close)?;
    let text = format!(
        "Sent {} to {id}. Call read_process for the answer.",
        counted(bytes, "byte")
    );
    Ok(Outcome::new(text, json!({ "id": id, "bytes": bytes }))?.noting(unfinished))
}
