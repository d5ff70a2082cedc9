use std::time::Duration;

use super::{Call, Outcome, PROCESS, Tool, read_process};
use crate::args::{Arguments, arguments};
use crate::error::Result;

pub const TOOL: Tool = Tool {
    environment: false,
    ..Tool::command(
        "stop_process",
        "Stop a process and all that it started, and get its last output.",
        Args::DECLARED,
        run,
    )
};

arguments! {
    pub struct Args {
        /// From start_process.
        id: String = PROCESS,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args { id } = call.arguments()?;
    let process = call.kit.processes.get(&id)?;
    process.stop();
    read_process::outcome(&id, &process.read(None, Duration::ZERO, call.cancel())?)
}
