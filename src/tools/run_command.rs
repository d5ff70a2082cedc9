use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::commands::{self, COMMAND, CWD, Command};
use super::handler::Values;
use super::tracked::Tracked;
use super::{Call, Handler, LongText, OnTimeout, Outcome, Session, Tool, printed, wording};
use crate::args::{Arg, arguments};
use crate::error::Result;
use crate::face::Native;
use crate::files::Execution;
use crate::process::{Collect, Ending, Finished, Mode};
use crate::text::has_word;

/// A shell's exit code for a program that it cannot find.
const NOT_FOUND: i64 = 127;

pub fn tool() -> Tool {
    let description =
        "Run a shell command to its end and get its output. It gets no input and no terminal";
    Tool {
        details: Some(details),
        takes_command: true,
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
    /// With `onTimeout: 'background'`: the process that it has become.
    #[serde(skip_serializing_if = "Option::is_none")]
    process_id: Option<String>,
    /// With `shellState`: the folder in which the next command runs, if this one changed that.
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<String>,
    /// Some output is missing from `stdout`, `stderr` or the result's text.
    truncated: bool,
    /// The file that has all of the output, when that did not fit `limits.resultChars`.
    #[serde(skip_serializing_if = "Option::is_none")]
    output_path: Option<String>,
    #[serde(flatten)]
    tracked: Tracked,
    /// The notes at the end of the text, for OpenAI's shell, which shows the streams in its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    notes: Option<Vec<String>>,
}

fn details(session: &dyn Session) -> String {
    let context = session.context();
    let settings = &context.runner.settings;
    let shell = &settings.shell.name;
    let seconds = context.limits.command_timeout_ms as f64 / 1000.0;
    let carried = if settings.carries_state {
        "; the folder and exported variables carry over"
    } else {
        ", and nothing carries over between calls"
    };
    let mut text = format!(
        "{carried}. For a server or a watcher, use start_process. The shell is {shell}; the default timeout is {seconds} s."
    );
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
        if sandbox.readable.is_some() {
            text += " Most of the home folder cannot be read.";
        }
        if sandbox.is_strict {
            text += " It cannot signal another call's processes; use stop_process.";
        }
    }
    text
}

/// A command that is ready to run.
struct Prepared {
    given: String,
    command: Command,
    timeout: Duration,
}

/// What became of a command, besides what it printed.
#[derive(Default)]
struct Aftermath {
    process_id: Option<String>,
    cwd: Option<String>,
    tracked: Tracked,
    notes: Vec<String>,
}

fn prepare(call: &Call, args: Args, shown: &mut Values) -> Result<Prepared> {
    let limits = call.limits();
    Ok(Prepared {
        command: Command::prepare(call, &args.command, args.cwd.as_deref(), shown)?,
        timeout: commands::timeout(args.timeout_ms, limits.command_timeout_ms, limits),
        given: args.command,
    })
}

async fn run(call: Call, prepared: Prepared) -> Result<Outcome<CommandResult>> {
    let Prepared {
        given,
        command,
        timeout,
    } = prepared;
    let context = call.context();
    let limits = call.limits();
    let collect = Collect {
        // A provider's tool has no way to read a process.
        outlives_timeout: context.on_timeout == OnTimeout::Background && call.native().is_none(),
        listener: call.request.listener(),
        merges_streams: context.merges_streams,
        saved_outputs: context.saved_outputs.as_ref(),
        ..Collect::new(timeout, [limits.stdout_bytes, limits.stderr_bytes])
    };
    let execution = call.start_execution().await?;
    let (mut running, started) = command.start(&call, Mode::Unattended)?;
    running.hold(execution.as_ref().map(Execution::background));
    let (mut finished, unfinished) = context
        .runner
        .finish(running, &collect, call.cancel())
        .await?;

    let mut after = Aftermath::default();
    after.notes.extend(command.note().map(String::from));
    if let Some(running) = unfinished {
        // The room must not be held across a wait.
        let kept = match context.processes.reserve(limits) {
            Ok(room) => Ok(room.fill(&given, None, running, context.saved_outputs.as_ref())),
            Err(error) => Err((running, error)),
        };
        match kept {
            Ok(process) => after.process_id = Some(process.id().to_owned()),
            Err((running, error)) => {
                finished.exit = running.stop_after_all().await;
                after
                    .notes
                    .push(format!("It could not be kept running: {error}"));
            }
        }
    }
    if let Some(report) = &finished.report {
        let folder = || context.runner.state.lock().folder.clone();
        let old_folder = folder();
        after
            .notes
            .extend(command.carry_over(&call, &started, report));
        if folder() != old_folder {
            after.cwd = Some(folder().unwrap_or_else(|| ".".into()));
        }
    } else if expects_state(&call) && may_change_state(&given) {
        after
            .notes
            .push("Its folder and variables do not carry over.".into());
    }
    let (tracked, changes_note) = Tracked::finish(execution, &call).await?;
    after.tracked = tracked;
    after.notes.extend(changes_note);
    Ok(word(&call, finished, timeout, after))
}

fn expects_state(call: &Call) -> bool {
    call.carries_state() || call.native() == Some(Native::Bash)
}

fn may_change_state(command: &str) -> bool {
    ["cd", "export", "source"]
        .iter()
        .any(|word| has_word(command, word))
}

fn word(
    call: &Call,
    mut finished: Finished,
    timeout: Duration,
    after: Aftermath,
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
    let mut notes = Vec::from_iter(ending_note(
        call,
        &finished,
        timeout,
        after.process_id.as_deref(),
    ));
    notes.extend(finished.report.as_ref().and_then(commands::pipeline_note));
    if finished.exit.code == Some(NOT_FOUND) && call.context().runner.lacks_login_path() {
        notes.push(
            "The login shell did not give its PATH, so a program may need its full path.".into(),
        );
    }
    notes.extend(output_notes(&finished, has_gap && spool.is_none()));
    notes.extend(after.notes);
    let separate_notes = (call.native() == Some(Native::Shell)).then(|| notes.clone());
    let long_text = LongText {
        sections,
        has_gap,
        notes,
        suggests_tools: call.native().is_none(),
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
        process_id: after.process_id,
        cwd: after.cwd,
        tracked: after.tracked,
        notes: separate_notes,
    };
    Outcome::new(shown.text, result)
}

fn ending_note(
    call: &Call,
    finished: &Finished,
    timeout: Duration,
    process_id: Option<&str>,
) -> Option<String> {
    if let Some(id) = process_id {
        let seconds = timeout.as_secs_f64();
        return Some(format!(
            "Still running after {seconds} s, now as process {id}. Call read_process with until_exit for the rest, or stop_process."
        ));
    }
    if finished.ending == Ending::TimedOut {
        let advice = match call.native() {
            None => " Raise timeout_ms, or use start_process.",
            Some(_) => " Run a long job in the background, with its output in a file.",
        };
        return Some(wording::timed_out(timeout) + advice);
    }
    let has_field_for_code = call.native() == Some(Native::Shell);
    (finished.exit.code != Some(0) && !has_field_for_code)
        .then(|| wording::exit(finished.exit.code, finished.exit.signal))
}

fn output_notes(finished: &Finished, is_middle_lost: bool) -> Vec<String> {
    let mut notes = Vec::new();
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
