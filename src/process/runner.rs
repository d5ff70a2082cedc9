//! How one toolkit runs things: its shell, its environment, its sandbox, and what its commands have left running.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;

use super::running::Leftovers;
use super::{
    Collect, Ending, Environment, Finished, Launch, Running, Sandbox, Shell, essentials,
    find_program, safe,
};
use crate::cancel::Cancel;
use crate::error::{At, Error, Result, UnlessRefused};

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

/// The environment and the sandbox for the children of one call.
#[derive(Clone)]
pub struct Setup {
    pub env: Environment,
    pub(super) sandbox: Option<Sandbox>,
}

impl Setup {
    /// For a caller that has no toolkit, and so no settings. Anything that a toolkit runs takes [`Runner::setup`].
    pub fn of_host(env: &Environment) -> Self {
        Self {
            env: env.clone(),
            sandbox: None,
        }
    }

    pub fn start(&self, launch: &Launch) -> Result<Running> {
        Running::start(launch, self)
    }
}

impl Runner {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            leftovers: Arc::default(),
            private: Mutex::default(),
        }
    }

    /// `writable_root` is the root, if the toolkit may write there just now.
    pub fn setup(&self, host: &Environment, writable_root: Option<&Path>) -> Result<Setup> {
        let mut env = if self.settings.inherit_env {
            host.clone()
        } else {
            essentials(host)
        };
        let mut set = |name: &str, value: Option<&str>| {
            env.retain(|known, _| {
                known != name && !(cfg!(windows) && known.eq_ignore_ascii_case(name))
            });
            env.extend(value.map(|value| (name.to_owned(), value.to_owned())));
        };
        UNATTENDED
            .iter()
            .for_each(|&(name, value)| set(name, Some(value)));
        self.settings
            .env
            .iter()
            .for_each(|(name, value)| set(name, value.as_deref()));
        let mut sandbox = self.settings.sandbox.clone();
        if let Some(sandbox) = &mut sandbox {
            let private = self.private_folder()?;
            ["TMPDIR", "TMP", "TEMP"]
                .into_iter()
                .for_each(|name| set(name, private.to_str()));
            sandbox.writable.extend(
                writable_root
                    .map(Path::to_owned)
                    .into_iter()
                    .chain([private]),
            );
        }
        Ok(Setup { env, sandbox })
    }

    fn private_folder(&self) -> Result<PathBuf> {
        let mut private = self.private.lock();
        if let Some(folder) = &*private
            && folder
                .path()
                .metadata()
                .at("A temporary folder")
                .unless_refused()?
                .is_some_and(|found| found.is_dir())
        {
            return Ok(folder.path().to_owned());
        }
        Ok(private.insert(temporary_folder()?).path().to_owned())
    }

    /// The command with the heavy folders excluded, if it is a search that can safely be told so. `cwd` is relative
    /// to the root.
    pub fn rewrite(&self, command: &str, cwd: &str, setup: &Setup) -> Option<String> {
        let applies = self.settings.safe_commands
            && self.settings.shell.is_posix()
            && !safe::names_heavy_folder(cwd);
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

    pub fn start(
        &self,
        command: &str,
        cwd: &Path,
        setup: &Setup,
        takes_input: bool,
    ) -> Result<Running> {
        setup.start(&Launch {
            takes_input,
            cleans_output: true,
            ..self.settings.shell.launch(command, cwd)
        })
    }

    /// Waits for a command, and takes charge of what it leaves running.
    pub fn finish(
        &self,
        mut running: Running,
        options: &Collect,
        cancel: &Cancel,
    ) -> Result<Finished> {
        let mut finished = running.collect(options, cancel);
        if let Err(error) = self.leftovers.adopt(running) {
            finished.stderr +=
                &format!("\n[What this left in the background was stopped. {error}]\n");
        }
        if finished.ending == Ending::Cancelled {
            return Err(Error::aborted());
        }
        Ok(finished)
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
    builder
        .prefix("toolcrib-")
        .tempdir()
        .at("A temporary folder")
}
