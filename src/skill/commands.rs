//! The drop-in's `run_command` and `open_url`. A command runs as given, and its output comes back as printed.

use std::time::Duration;

use serde_json::json;

use super::{files, read_arguments};
use crate::args::{Arg, arguments};
use crate::error::{Code, Result};
use crate::face::Request;
use crate::limits::KIB;
use crate::process::{Capture, Ending, Running, Shell, is_web_url, open_in_browser};

const TIMEOUT: Duration = Duration::from_secs(30);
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
    let (cwd, env) = (files::absolute(request, cwd.as_deref().unwrap_or("."))?, &request.context.env);
    if !cwd.is_dir() {
        let problem = if cwd.exists() { "ENOTDIR: not a directory" } else { "ENOENT: no such file or directory" };
        return Err(Code::NotFound.error(format!("{problem}, cwd '{}'", cwd.display())));
    }
    request.cancel().check()?;
    let mut running = Running::start(&Shell::system(env).launch(&command, &cwd, env))?;
    let mut output = [Capture::new(OUTPUT_BYTES), Capture::new(OUTPUT_BYTES)];
    let (ending, exit) =
        running.watch(Some(TIMEOUT), request.cancel(), &mut |stream, text| output[stream as usize].push(text));
    running.abandon();

    let [stdout, stderr] = output.map(|mut capture| capture.take());
    let problem = match ending {
        Ending::Exited if exit.code == Some(0) => {
            return Ok(if stdout.is_empty() { "(no output)".into() } else { stdout });
        }
        Ending::Exited => "Command failed".into(),
        Ending::TimedOut => format!("ETIMEDOUT: command stopped after {} s", TIMEOUT.as_secs()),
        Ending::Cancelled => "Command aborted".into(),
    };
    let gap = if stderr.is_empty() { "" } else { "\n" };
    let mut answer =
        json!({ "error": format!("{problem}: {command}{gap}{stderr}"), "stdout": stdout, "exitCode": exit.code });
    if let Some(signal) = exit.signal {
        answer["signal"] = signal.into();
    }
    Ok(answer.to_string())
}

pub fn open(request: &Request) -> Result<String> {
    let Some(OpenArgs { url }) = read_arguments::<OpenArgs>(request).ok().filter(|args| is_web_url(&args.url)) else {
        return Err(Code::InvalidArgument.error("Invalid URL — must start with http:// or https://"));
    };
    request.cancel().check()?;
    let answer = match open_in_browser(&url, &request.context.env, request.cancel()) {
        Ok(()) => json!({ "ok": true, "opened": url }),
        Err(_) => json!({ "ok": false, "error": format!("Could not open browser. Please visit: {url}") }),
    };
    Ok(answer.to_string())
}
