use super::{Call, Effect, Outcome, Tool, wording};
use crate::error::Result;
use crate::process::background::Summary;
use crate::text::quote;

pub const TOOL: Tool = Tool {
    effect: Effect::Read,
    environment: false,
    ..Tool::command(
        "list_processes",
        "List the processes from start_process, with their ids and states.",
        &[],
        run,
    )
};

fn run(call: &mut Call) -> Result<Outcome> {
    let processes = call.kit.processes.list();
    let line = |process: &Summary| {
        let state = if process.running {
            "running".into()
        } else {
            wording::exit(process.exit_code, None).to_lowercase()
        };
        format!("{} ({state}): {}", process.id, quote(&process.command))
    };
    let lines: Vec<String> = processes.iter().map(line).collect();
    Outcome::new(
        if lines.is_empty() {
            "No process has been started.".into()
        } else {
            lines.join("\n")
        },
        processes,
    )
}
