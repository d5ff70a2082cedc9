use std::time::Duration;

use super::{Call, Outcome, Session, Tool, wording};
use crate::args::{Arg, Arguments, arguments};
use crate::error::{Code, Result};
use crate::files::Intent;
use crate::limits::Limits;
use crate::process::{Collect, Finished, Running, Stream};

pub const TOOL: Tool = Tool {
    details: Some(details),
    ..Tool::command(
        "run_command",
        "Run a shell command to its end and get its output. It gets no input and no terminal, and nothing carries over \
         between calls. For a server or a watcher, use start_process.",
        Args::DECLARED,
        run,
    )
};

pub const COMMAND: Arg = Arg::PAYLOAD.or(&["cmd"]);
pub const CWD: Arg = Arg::PATH.or(&["workdir"]);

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

fn details(session: &dyn Session) -> String {
    let kit = session.kit();
    let sandbox = kit.runner.settings.sandbox.as_ref().map(|sandbox| {
        let place = if session.may_write() {
            "the project and $TMPDIR"
        } else {
            "$TMPDIR"
        };
        format!(
            " It can write only in {place}{}.",
            if sandbox.network {
                ""
            } else {
                ", and has no network"
            }
        )
    });
    let seconds = kit.limits.command_timeout_ms as f64 / 1000.0;
    format!(
        " The shell is {}; the default timeout is {seconds} s.{}",
        kit.runner.settings.shell.name,
        sandbox.unwrap_or_default()
    )
}

pub fn timeout(asked: Option<usize>, default: usize, limits: &Limits) -> Duration {
    Duration::from_millis(asked.map_or(default, |asked| {
        asked.min(limits.max_timeout_ms.max(default))
    }) as u64)
}

/// Rewrites a command and has it approved. Gives the way to start it, and a note if it was rewritten.
pub fn prepare<'a>(
    call: &mut Call<'a>,
    command: &str,
    cwd: Option<&str>,
) -> Result<(
    impl FnOnce(bool) -> Result<Running> + use<'a>,
    Option<&'static str>,
)> {
    let (kit, cwd) = (
        call.kit,
        call.kit.root.resolve(cwd.unwrap_or("."), Intent::Read)?,
    );
    cwd.require_folder()?;
    let rewritten = kit.runner.rewrite(command, cwd.shown(), &call.setup()?);
    let note = rewritten.as_ref().map(|_| "The search was rewritten to exclude node_modules, .git, dist and other heavy folders. Name one to search it.");
    let command = rewritten.unwrap_or_else(|| command.to_owned());
    call.values
        .insert("command".into(), command.as_str().into());
    call.values
        .entry("cwd")
        .and_modify(|given| *given = cwd.shown().into());
    call.approve_exec()?;
    // The approval may have taken long enough for the folder, or the toolkit's access, to change.
    if call.session.asks() && kit.root.resolve(cwd.shown(), Intent::Read)?.real() != cwd.real() {
        let folder = cwd.shown();
        return Err(Code::NotADirectory.error(format!(
            "{folder} became a link while the call waited, so nothing was run."
        )));
    }
    let setup = call.setup()?;
    Ok((
        move |takes_input| kit.runner.start(&command, cwd.real(), &setup, takes_input),
        note,
    ))
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (start, rewritten) = prepare(call, &args.command, args.cwd.as_deref())?;
    let (limits, request) = (&call.kit.limits, call.request);
    let timeout = timeout(args.timeout_ms, limits.command_timeout_ms, limits);
    let on_output = &|stream: Stream, text: &str| request.output(stream, text);
    let collect = Collect {
        on_output,
        ..Collect::new(timeout, [limits.stdout_bytes, limits.stderr_bytes])
    };
    let finished = call
        .kit
        .runner
        .finish(start(false)?, &collect, call.cancel())?;

    let Finished {
        stdout,
        stderr,
        exit_code,
        signal,
        timed_out,
        truncated,
        overwrote,
        ..
    } = &finished;
    let status = match exit_code {
        _ if *timed_out => Some(format!(
            "Timed out after {} s and was stopped. Raise timeout_ms, or use start_process.",
            timeout.as_secs_f64()
        )),
        Some(0) => None,
        _ => Some(wording::exit(*exit_code, *signal)),
    };
    let text = Some(wording::streams(stdout, stderr))
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "(no output)".into());
    let cut = truncated.then_some(
        "The middle of the output was cut. To see it, redirect it to a file and read that.",
    );
    Ok(Outcome::new(text, &finished)?.noting(status).noting(cut).noting(overwrote.then_some("Text before a carriage return was dropped as a redraw. To see it, pipe through cat -v.")).noting(rewritten))
}
