//! The drop-in's `run_command` and `open_url`. A command runs as given, and its output comes back as printed.

use std::time::Duration;

use serde_json::json;

use super::{files, read_arguments};
use crate::args::{Arg, arguments};
use crate::error::{At, Code, Result, UnlessRefused};
use crate::face::Request;
use crate::limits::KIB;
use crate::process::{Collect, Ending, Finished, Setup, Shell, is_web_url, open_in_browser};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The original waits until nothing holds the command's pipes, so a server started with `&` costs it the whole timeout
/// and an error. This is long enough for a quick background job, and short enough for a server.
const LATE_OUTPUT: Duration = Duration::from_secs(2);
const OUTPUT_BYTES: usize = 64 * KIB;

arguments! {
    pub struct RunArgs {
        /// The command line.
        command: String = Arg::PAYLOAD,
        /// The folder to run it in. Default: the workspace.
        cwd: Option<String> = Arg::PATH,
    }
}

arguments! {
    pub struct OpenArgs {
        /// An http or https URL.
        url: String = Arg::PAYLOAD,
    }
}

pub fn run(request: &Request) -> Result<String> {
    let RunArgs { command, cwd } = read_arguments(request)?;
    let (cwd, env) = (
        files::absolute(request, cwd.as_deref().unwrap_or("."))?,
        &request.context.env,
    );
    let found = cwd.metadata().at(&cwd.to_string_lossy()).unless_refused()?;
    if !found.as_ref().is_some_and(|found| found.is_dir()) {
        let problem = if found.is_some() {
            "ENOTDIR: not a directory"
        } else {
            "ENOENT: no such file or directory"
        };
        return Err(Code::NotFound.error(format!("{problem}, cwd '{}'", cwd.display())));
    }
    request.cancel().check()?;
    let mut running = Setup::of_host(env).start(&Shell::system(env).launch(&command, &cwd))?;
    let collect = Collect {
        late_output: LATE_OUTPUT,
        ..Collect::new(TIMEOUT, [OUTPUT_BYTES; 2])
    };
    let Finished {
        stdout,
        stderr,
        exit_code,
        signal,
        ending,
        ..
    } = running.collect(&collect, request.cancel());
    running.abandon();

    let problem = match ending {
        Ending::Exited if exit_code == Some(0) => {
            return Ok(if stdout.is_empty() {
                "(no output)".into()
            } else {
                stdout
            });
        }
        Ending::Exited => "Command failed".into(),
        Ending::TimedOut => format!("ETIMEDOUT: command stopped after {} s", TIMEOUT.as_secs()),
        Ending::Cancelled => "Command aborted".into(),
    };
    let gap = if stderr.is_empty() { "" } else { "\n" };
    let mut answer = json!({ "error": format!("{problem}: {command}{gap}{stderr}"), "stdout": stdout, "exitCode": exit_code });
    if let Some(signal) = signal {
        answer["signal"] = signal.into();
    }
    Ok(answer.to_string())
}

pub fn open(request: &Request) -> Result<String> {
    let Some(OpenArgs { url }) = read_arguments::<OpenArgs>(request)
        .ok()
        .filter(|args| is_web_url(&args.url))
    else {
        return Err(
            Code::InvalidArgument.error("Invalid URL — must start with http:// or https://")
        );
    };
    request.cancel().check()?;
    let answer = match open_in_browser(&url, &request.context.env, request.cancel()) {
        Ok(()) => json!({ "ok": true, "opened": url }),
        Err(_) => {
            json!({ "ok": false, "error": format!("Could not open browser. Please visit: {url}") })
        }
    };
    Ok(answer.to_string())
}
