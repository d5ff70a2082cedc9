use super::run_command::timeout;
use super::{Call, Effect, Outcome, PROCESS, Tool, wording};
use crate::args::{Arg, Arguments, UNBOUNDED, arguments};
use crate::error::Result;
use crate::process::background::{Progress, Until};
use crate::search::{Pattern, Syntax};

pub const TOOL: Tool = Tool {
    effect: Effect::Read,
    environment: false,
    ..Tool::command(
        "read_process",
        "Get what a process has printed since the last read, and whether it still runs.",
        Args::DECLARED,
        run,
    )
};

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

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (process, limits) = (call.kit.processes.get(&args.id)?, &call.kit.limits);
    let until = args
        .until
        .filter(|until| !until.is_empty())
        .map(|until| compile(&until))
        .transpose()?;
    let patience = timeout(
        args.timeout_ms,
        if until.is_some() {
            limits.process_wait_ms
        } else {
            0
        },
        limits,
    );
    outcome(&args.id, &process.read(until, patience, call.cancel())?)
}

fn compile(until: &str) -> Result<Until> {
    let pattern = Pattern::new(
        until,
        Syntax {
            multiline: true,
            ..Syntax::default()
        },
    )?;
    Ok(Box::new(move |text, go_on| {
        let found = pattern
            .admit(text)
            .and_then(|()| pattern.find_within(text, 0, go_on));
        Ok(found.map_err(|error| error.within("until"))?.is_some())
    }))
}

pub fn outcome(id: &str, progress: &Progress) -> Result<Outcome> {
    let status = match progress.matched {
        _ if !progress.running => format!(
            "{id} has ended. {}",
            wording::exit(progress.exit_code, progress.signal)
        ),
        Some(false) => format!(
            "{id} is still running, and until has not matched yet. Read again to wait longer."
        ),
        _ => format!("{id} is still running."),
    };
    let text = if progress.output.is_empty() {
        "(no new output)"
    } else {
        &progress.output
    };
    let cut = progress.truncated.then_some(
        "The middle of the output was dropped. Read more often, or redirect it to a file.",
    );
    Ok(Outcome::new(text, progress)?
        .noting(cut)
        .noting(Some(status)))
}
