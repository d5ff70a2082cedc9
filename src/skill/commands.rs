//! The drop-in's `run_command` and `open_url`. A command runs as given, and its output comes back as printed.

use std::path::Path;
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

pub async fn run(request: &Request) -> Result<String> {
    let RunArgs { command, cwd } = read_arguments(request)?;
    let cwd = files::absolute(request, cwd.as_deref().unwrap_or("."))?;
    require_folder(&cwd)?;
    request.cancel.check()?;

    let env = &request.context.env;
    let mut running = Setup::of_host(env).start(&Shell::system(env).launch(&command, &cwd))?;
    let collect = Collect {
        late_output: LATE_OUTPUT,
        ..Collect::new(TIMEOUT, [OUTPUT_BYTES; 2])
    };
    let finished = running.collect(&collect, &request.cancel).await;
    running.abandon();

    if !finished.succeeded() {
        return Ok(failure(&command, finished));
    }
    if finished.stdout.is_empty() {
        return Ok("(no output)".into());
    }
    Ok(finished.stdout)
}

fn require_folder(cwd: &Path) -> Result<()> {
    let problem = match cwd.metadata().at(&cwd.to_string_lossy()).unless_refused()? {
        Some(found) if found.is_dir() => return Ok(()),
        Some(_) => "ENOTDIR: not a directory",
        None => "ENOENT: no such file or directory",
    };
    Err(Code::NotFound.error(format!("{problem}, cwd '{}'", cwd.display())))
}

fn failure(command: &str, finished: Finished) -> String {
    let problem = match finished.ending {
        Ending::Exited => "Command failed".into(),
        Ending::TimedOut => format!("ETIMEDOUT: command stopped after {} s", TIMEOUT.as_secs()),
        Ending::Cancelled => "Command aborted".into(),
    };
    let mut error = format!("{problem}: {command}");
    if !finished.stderr.is_empty() {
        error += "\n";
        error += &finished.stderr;
    }
    let mut answer =
        json!({ "error": error, "stdout": finished.stdout, "exitCode": finished.exit.code });
    if let Some(signal) = finished.exit.signal {
        answer["signal"] = signal.into();
    }
    answer.to_string()
}

pub async fn open(request: &Request) -> Result<String> {
    let url = match read_arguments(request) {
        Ok(OpenArgs { url }) if is_web_url(&url) => url,
        _ => {
            let problem = "Invalid URL — must start with http:// or https://";
            return Err(Code::InvalidArgument.error(problem));
        }
    };
    request.cancel.check()?;
    let answer = match open_in_browser(&url, &request.context.env, &request.cancel).await {
        Ok(()) => json!({ "ok": true, "opened": url }),
        Err(_) => {
            json!({ "ok": false, "error": format!("Could not open browser. Please visit: {url}") })
        }
    };
    Ok(answer.to_string())
}
