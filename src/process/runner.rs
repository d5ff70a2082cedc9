//! How one toolkit runs things: its shell, its environment, its sandbox, and what its commands have left running.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::leftovers::Leftovers;
use super::{
    Collect, Ending, Environment, Finished, Launch, Running, Sandbox, Shell, essentials,
    is_same_variable,
};
use crate::cancel::Cancel;
use crate::error::{At, Error, Result, UnlessRefused};
use crate::files::{Root, private_folder};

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
    leftovers: Leftovers,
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
            leftovers: Leftovers::default(),
            private: Mutex::default(),
        }
    }

    /// `writable_root` is the root, if the toolkit may write just now.
    pub fn setup(&self, host: &Environment, writable_root: Option<&Root>) -> Result<Setup> {
        let mut env = if self.settings.inherit_env {
            host.clone()
        } else {
            essentials(host)
        };
        for (name, value) in UNATTENDED {
            set_variable(&mut env, name, Some(value));
        }
        for (name, value) in &self.settings.env {
            set_variable(&mut env, name, value.as_deref());
        }
        let mut sandbox = self.settings.sandbox.clone();
        if let Some(sandbox) = &mut sandbox {
            let private = self.private_folder()?;
            for name in ["TMPDIR", "TMP", "TEMP"] {
                set_variable(&mut env, name, private.to_str());
            }
            if let Some(root) = writable_root {
                for top in root.writable_tops() {
                    sandbox.writable.push(top.real().to_owned());
                }
            }
            sandbox.writable.push(private);
        }
        Ok(Setup { env, sandbox })
    }

    /// It is made again if a command has deleted it.
    fn private_folder(&self) -> Result<PathBuf> {
        let mut private = self.private.lock();
        if let Some(folder) = &*private {
            let found = folder.path().metadata().at("A temporary folder");
            if found.unless_refused()?.is_some_and(|found| found.is_dir()) {
                return Ok(folder.path().to_owned());
            }
        }
        let folder = private.insert(temporary_folder()?);
        Ok(folder.path().to_owned())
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
    pub async fn finish(
        &self,
        mut running: Running,
        options: &Collect<'_>,
        cancel: &Cancel,
    ) -> Result<Finished> {
        let finished = running.collect(options, cancel).await;
        self.leftovers.adopt(running);
        if finished.ending == Ending::Cancelled {
            return Err(Error::aborted());
        }
        Ok(finished)
    }

    /// Ends what commands left running, and waits for that.
    pub async fn close(&self) {
        self.leftovers.stop().await;
        *self.private.lock() = None;
    }
}

/// `None` removes the variable.
fn set_variable(env: &mut Environment, name: &str, value: Option<&str>) {
    env.retain(|known, _| !is_same_variable(known, name));
    if let Some(value) = value {
        env.insert(name.to_owned(), value.to_owned());
    }
}

/// One that only this user can enter.
pub fn temporary_folder() -> Result<TempDir> {
    private_folder::make_in(&std::env::temp_dir(), "toolcrib-").at("A temporary folder")
}
