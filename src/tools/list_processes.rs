use super::{Call, Handler, Outcome, Tool, wording};
use crate::args::arguments;
use crate::error::Result;
use crate::face::Effect;
use crate::process::background::ProcessInfo;
use crate::text::quote;

pub fn tool() -> Tool {
    let description = "List the processes from start_process, with their ids and states.";
    Tool {
        effect: Effect::Read,
        uses_environment: false,
        ..Tool::command("list_processes", description, Handler::run(run))
    }
}

arguments! {
    struct Args {}
}

async fn run(call: Call, _args: Args) -> Result<Outcome<Vec<ProcessInfo>>> {
    let processes = call.context().processes.list();
    if processes.is_empty() {
        return Ok(Outcome::new("No process has been started.", processes));
    }
    Ok(Outcome::new(wording::lines(&processes, line), processes))
}

fn line(process: &ProcessInfo) -> String {
    let state = if process.running {
        "running".into()
    } else {
        wording::exit(process.exit_code, None).to_lowercase()
    };
    format!("{} ({state}): {}", process.id, quote(&process.command))
}
