//! Opens a URL in the user's browser. The URL is one argument to the opener; no shell sees it.

use std::time::Duration;

use super::{Environment, Launch, Setup, find_program};
use crate::cancel::Cancel;
use crate::error::{Code, Result};

/// Some openers last as long as the browser does. One that has not failed by now has worked.
const TIMEOUT: Duration = Duration::from_secs(2);

pub fn is_web_url(url: &str) -> bool {
    let starts = |scheme: &str| {
        url.get(..scheme.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    (starts("http://") || starts("https://")) && !url.contains('\0')
}

pub async fn open_in_browser(url: &str, env: &Environment, cancel: &Cancel) -> Result<()> {
    let (opener, args): (_, &[&str]) = match std::env::consts::OS {
        "macos" => ("open", &[url]),
        // `start` is part of cmd.exe, which would read the URL as a command line.
        "windows" => ("rundll32", &["url.dll,FileProtocolHandler", url]),
        _ => ("xdg-open", &[url]),
    };
    let failed =
        |why: &str| Code::Unsupported.error(format!("Could not open a browser: {opener} {why}."));
    let program = find_program(opener, env).ok_or_else(|| failed("is not installed"))?;
    let anywhere = program.ancestors().last().unwrap_or(&program);
    // The browser is the user's own, and cannot work inside a sandbox.
    let mut running = Setup::of_host(env).start(&Launch::new(&program, args, anywhere))?;
    let exit = running.wait_briefly(TIMEOUT, cancel).await;
    running.abandon();
    cancel.check()?;
    if exit.is_none_or(|exit| exit.code == Some(0)) {
        Ok(())
    } else {
        Err(failed("failed"))
    }
}
