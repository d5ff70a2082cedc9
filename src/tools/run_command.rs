use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::commands::{self, COMMAND, CWD, Command};
use super::handler::Values;
use super::{Call, Handler, Outcome, Session, Tool, wording};
use crate::args::{Arg, arguments};
use crate::error::Result;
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
    truncated: bool,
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
    let limits = call.limits();
    let collect = Collect {
        listener: call.request.listener(),
        ..Collect::new(timeout, [limits.stdout_bytes, limits.stderr_bytes])
    };
    let running = command.start(&call, false)?;
    let finished = call
        .context()
        .runner
        .finish(running, &collect, call.cancel())
        .await?;
    Ok(word(finished, timeout).with_notes(command.note()))
}

fn word(finished: Finished, timeout: Duration) -> Outcome<CommandResult> {
    let result = CommandResult {
        stdout: finished.stdout,
        stderr: finished.stderr,
        exit_code: finished.exit.code,
        signal: finished.exit.signal,
        timed_out: finished.ending == Ending::TimedOut,
        truncated: finished.stdout_was_cut || finished.stderr_was_cut,
    };
    let mut text = wording::streams(&result.stdout, &result.stderr);
    if text.is_empty() {
        text += "(no output)";
    }

    let mut notes = Vec::new();
    if result.timed_out {
        notes.push(wording::timed_out(timeout) + " Raise timeout_ms, or use start_process.");
    } else if result.exit_code != Some(0) {
        notes.push(wording::exit(result.exit_code, result.signal));
    }
    if result.truncated {
        notes.push(
            "The middle of the output was cut. To see it, redirect it to a file and read that."
                .into(),
        );
    }
    if finished.overwrote {
        notes.push("Text before a carriage return was dropped as a redraw. To see it, pipe through cat -v.".into());
    }
    Outcome::new(text, result).with_notes(notes)
}
