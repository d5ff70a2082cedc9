use super::commands::{PROCESS, settle, timeout, word_output};
use super::{Call, Handler, Outcome, Tool};
use crate::args::{Arg, UNBOUNDED, arguments};
use crate::error::Result;
use crate::face::Effect;
use crate::process::background::{ProcessOutput, Until};
use crate::search::{Pattern, Syntax};

pub fn tool() -> Tool {
    let description =
        "Get what a process has printed since the last read, and whether it still runs.";
    Tool {
        effect: Effect::Read,
        uses_environment: false,
        ..Tool::command("read_process", description, Handler::run(run))
    }
}

arguments! {
    struct Args {
        /// From start_process.
        id: String = PROCESS,
        /// Wait until the new output matches this regex, or the process ends.
        until: Option<String> = Arg::ANY_TEXT,
        /// The longest wait for until (default 30000), or without it for any output (default 0).
        timeout_ms: Option<usize> = Arg::count(0, UNBOUNDED),
    }
}

async fn run(call: Call, args: Args) -> Result<Outcome<ProcessOutput>> {
    let process = call.context().processes.get(&args.id)?;
    let until = match args.until.as_deref() {
        None | Some("") => None,
        Some(pattern) => Some(compile(pattern)?),
    };
    let limits = call.limits();
    let default_ms = if until.is_some() {
        limits.process_wait_ms
    } else {
        0
    };
    let timeout = timeout(args.timeout_ms, default_ms, limits);
    let read = process.read(until, timeout, call.cancel()).await?;
    settle(&call).await;
    Ok(word_output(&args.id, read, call.budget))
}

fn compile(until: &str) -> Result<Until> {
    let syntax = Syntax {
        multiline: true,
        ..Syntax::default()
    };
    let pattern = Pattern::new(until, syntax)?;
    Ok(Box::new(move |text, go_on| {
        let found = pattern
            .admit(text)
            .and_then(|()| pattern.find_within(text, 0, go_on));
        Ok(found.map_err(|error| error.within("until"))?.is_some())
    }))
}
