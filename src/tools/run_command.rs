use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::commands::{self, COMMAND, CWD, Command};
use super::handler::Values;
use super::tracked::Tracked;
use super::{Call, Handler, LongText, Outcome, Session, Tool, printed, wording};
use crate::args::{Arg, arguments};
use crate::error::Result;
use crate::files::Execution;
use crate::process::{Collect, Ending, Finished};

pub fn tool() -> Tool {
    let description = "Run a shell command to its end and get its output. It gets no input and no terminal, \
        and nothing carries over between calls. For a server or a watcher, use start_process.";
    Tool {
        details: Some(details),
        ..Tool::command(
            "run_command",
            description,
            Handler::prepare_then_run(prepare, run),
        )
    }
}

arguments! {
    struct Args {
        /// The command line.
        command: String = COMMAND,
        /// The folder to run it in. Default: the project root.
        cwd: Option<String> = CWD,
        /// When to stop it, in milliseconds.
        timeout_ms: Option<usize> = Arg::POSITIVE,
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CommandResult {
    stdout: String,
    stderr: String,
    exit_code: Option<i64>,
    /// Such as `'SIGTERM'`.
    signal: Option<&'static str>,
    timed_out: bool,
    /// Some output is missing from `stdout`, `stderr` or the result's text.
    truncated: bool,
    /// The file that has all of the output, when that did not fit `limits.resultChars`.
    #[serde(skip_serializing_if = "Option::is_none")]
    output_path: Option<String>,
    #[serde(flatten)]
    tracked: Tracked,
}

fn details(session: &dyn Session) -> String {
    let context = session.context();
    let settings = &context.runner.settings;
    let shell = &settings.shell.name;
    let seconds = context.limits.command_timeout_ms as f64 / 1000.0;
    let mut text = format!(" The shell is {shell}; the default timeout is {seconds} s.");
    if let Some(sandbox) = &settings.sandbox {
        let project = if session.may_write() {
            "the project and "
        } else {
            ""
        };
        let network = if sandbox.network {
            ""
        } else {
            ", and has no network"
        };
        text += &format!(" It can write only in {project}$TMPDIR{network}.");
    }
    text
}

fn prepare(call: &Call, args: Args, shown: &mut Values) -> Result<(Command, Duration)> {
    let command = Command::prepare(call, &args.command, args.cwd.as_deref(), shown)?;
    let limits = call.limits();
    let timeout = commands::timeout(args.timeout_ms, limits.command_timeout_ms, limits);
    Ok((command, timeout))
}

async fn run(
    call: Call,
    (command, timeout): (Command, Duration),
) -> Result<Outcome<CommandResult>> {
    let context = call.context();
    let limits = call.limits();
    let collect = Collect {
        listener: call.request.listener(),
        merges_streams: context.merges_streams,
        saved_outputs: context.saved_outputs.as_ref(),
        ..Collect::new(timeout, [limits.stdout_bytes, limits.stderr_bytes])
    };
    let execution = call.start_execution().await?;
    let mut running = command.start(&call, false)?;
    running.hold(execution.as_ref().map(Execution::background));
    let finished = context
        .runner
        .finish(running, &collect, call.cancel())
        .await?;
    let tracked = Tracked::finish(execution, &call).await?;
    Ok(word(&call, &command, finished, timeout, tracked))
}

fn word(
    call: &Call,
    command: &Command,
    mut finished: Finished,
    timeout: Duration,
    (tracked, changes_note): (Tracked, Option<String>),
) -> Outcome<CommandResult> {
    let spool = finished.merged.spool.take();
    let is_data_cut = finished.stdout_was_cut || finished.stderr_was_cut;
    let (sections, has_gap) = if finished.stdout.is_empty() && finished.stderr.is_empty() {
        (vec![printed::plain("(no output)")], false)
    } else if call.context().merges_streams {
        let merged = &finished.merged;
        (vec![printed::plain(&merged.text)], merged.was_cut)
    } else {
        let streams = printed::streams(&finished.stdout, &finished.stderr);
        (streams, is_data_cut)
    };
    let mut notes = notes(&finished, timeout, has_gap && spool.is_none());
    notes.extend(command.note().map(String::from));
    notes.extend(changes_note);
    let long_text = LongText {
        sections,
        has_gap,
        notes,
    };
    let shown = long_text.show(call.budget, spool);

    let result = CommandResult {
        stdout: finished.stdout,
        stderr: finished.stderr,
        exit_code: finished.exit.code,
        signal: finished.exit.signal,
        timed_out: finished.ending == Ending::TimedOut,
        truncated: shown.is_cut || is_data_cut,
        output_path: shown.path,
        tracked,
    };
    Outcome::new(shown.text, result)
}

fn notes(finished: &Finished, timeout: Duration, is_middle_lost: bool) -> Vec<String> {
    let mut notes = Vec::new();
    if finished.ending == Ending::TimedOut {
        notes.push(wording::timed_out(timeout) + " Raise timeout_ms, or use start_process.");
    } else if finished.exit.code != Some(0) {
        notes.push(wording::exit(finished.exit.code, finished.exit.signal));
    }
    if is_middle_lost {
        notes.push(
            "The middle of the output was cut. To see it, redirect it to a file and read that."
                .into(),
        );
    }
    let is_all_text = || printed::plain(&finished.stdout).text == finished.stdout;
    if finished.overwrote && is_all_text() {
        notes.push("Text before a carriage return was dropped as a redraw. To see it, pipe through cat -v.".into());
    }
    notes
}
