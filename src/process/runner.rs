//! How one toolkit runs things: its shell, its environment, its sandbox, and what its commands have left running.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tempfile::TempDir;

use super::clean::Cleaner;
use super::running::Leftovers;
use super::{Capture, Ending, Environment, Launch, Running, Sandbox, Shell, Stream, essentials, find_program, safe};
use crate::cancel::Cancel;
use crate::error::{At, Result};
use crate::limits::Limits;

/// Nobody is there to page, edit or answer, and output should arrive as it is printed.
const UNATTENDED: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PIP_NO_INPUT", "1"),
    ("PYTHONUNBUFFERED", "1"),
    ("NO_COLOR", "1"),
    ("TERM", "dumb"),
];

#[derive(Clone)]
pub struct Settings {
    pub shell: Shell,
    /// `None` removes a name.
    pub env: BTreeMap<String, Option<String>>,
    pub inherit_env: bool,
    pub safe_commands: bool,
    pub sandbox: Option<Sandbox>,
}

pub struct Runner {
    pub settings: Settings,
    pub(super) leftovers: Arc<Leftovers>,
    /// The sandbox's temporary folder.
    private: Mutex<Option<TempDir>>,
}

/// The circumstances of one call.
pub struct Setup {
    pub env: Environment,
    pub sandbox: Option<Sandbox>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finished {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: Option<i64>,
    pub signal: Option<&'static str>,
    pub timed_out: bool,
    pub truncated: bool,
    /// Part of stdout was taken for a progress line, which data with a stray CR in it can look like.
    #[serde(skip)]
    pub overwrote: bool,
}

impl Runner {
    pub fn new(settings: Settings) -> Self {
        Self { settings, leftovers: Arc::default(), private: Mutex::default() }
    }

    /// `writable_root` is the root, if the toolkit may write there just now.
    pub fn setup(&self, host: &Environment, writable_root: Option<&Path>) -> Result<Setup> {
        let mut env = if self.settings.inherit_env { host.clone() } else { essentials(host) };
        let mut set = |name: &str, value: Option<&str>| {
            env.retain(|known, _| known != name && !(cfg!(windows) && known.eq_ignore_ascii_case(name)));
            env.extend(value.map(|value| (name.to_owned(), value.to_owned())));
        };
        UNATTENDED.iter().for_each(|&(name, value)| set(name, Some(value)));
        self.settings.env.iter().for_each(|(name, value)| set(name, value.as_deref()));
        let mut sandbox = self.settings.sandbox.clone();
        if let Some(sandbox) = &mut sandbox {
            let private = self.private_folder()?;
            ["TMPDIR", "TMP", "TEMP"].into_iter().for_each(|name| set(name, private.to_str()));
            sandbox.writable.extend(writable_root.map(Path::to_owned).into_iter().chain([private]));
        }
        Ok(Setup { env, sandbox })
    }

    fn private_folder(&self) -> Result<PathBuf> {
        let mut private = self.private.lock();
        let folder = private.take().filter(|folder| folder.path().is_dir()).map_or_else(temporary_folder, Ok)?;
        Ok(private.insert(folder).path().to_owned())
    }

    /// The command with the heavy folders excluded, if it is a search that can safely be told so. `cwd` is relative
    /// to the root.
    pub fn rewrite(&self, command: &str, cwd: &str, setup: &Setup) -> Option<String> {
        let applies = self.settings.safe_commands && self.settings.shell.is_posix() && !safe::names_heavy_folder(cwd);
        // BusyBox's grep has no --exclude-dir.
        let is_busybox = || {
            find_program("grep", &setup.env)
                .and_then(|grep| grep.canonicalize().ok())
                .is_some_and(|grep| grep.ends_with("busybox"))
        };
        applies
            .then(|| safe::rewrite(command))
            .flatten()
            .filter(|rewritten| !rewritten.contains("--exclude-dir") || !is_busybox())
    }

    pub fn start(&self, command: &str, cwd: &Path, setup: &Setup, takes_input: bool) -> Result<Running> {
        let launch = self.settings.shell.launch(command, cwd, &setup.env);
        Running::start(&Launch { sandbox: setup.sandbox.as_ref(), takes_input, ..launch })
    }

    pub fn finish(
        &self,
        mut running: Running,
        timeout: Duration,
        limits: &Limits,
        cancel: &Cancel,
        on_output: &dyn Fn(Stream, &str),
    ) -> Result<Finished> {
        let mut streams =
            [limits.stdout_bytes, limits.stderr_bytes].map(|most| (Cleaner::default(), Capture::new(most), false));
        let (ending, exit) = running.watch(Some(timeout), cancel, &mut |stream, text| {
            let (cleaner, capture, mid_line) = &mut streams[stream as usize];
            let cleaned = cleaner.feed(text);
            cleaned.add_to(capture);
            // What was streamed cannot be taken back, so a new drawing goes on a new line.
            on_output(stream, if cleaned.redraws && *mid_line { "\n" } else { "" });
            on_output(stream, cleaned.text);
            *mid_line = cleaned.text.chars().last().map_or(*mid_line, |last| last != '\n');
        });
        self.leftovers.adopt(running);
        if ending == Ending::Cancelled {
            cancel.check()?;
        }
        let truncated = streams.iter().any(|(_, capture, _)| capture.is_truncated());
        let overwrote = streams[Stream::Stdout as usize].0.overwrote;
        let [stdout, stderr] = streams.map(|(_, mut capture, _)| capture.take());
        Ok(Finished {
            stdout,
            stderr,
            exit_code: exit.code,
            signal: exit.signal,
            timed_out: ending == Ending::TimedOut,
            truncated,
            overwrote,
        })
    }

    /// Ends what commands left running, and waits for that.
    pub fn close(&self) {
        self.leftovers.stop();
        self.leftovers.wait();
        self.private.lock().take();
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.leftovers.stop();
    }
}

/// One that only this user can enter.
pub fn temporary_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("toolcrib-").tempdir().at("A temporary folder")
}
