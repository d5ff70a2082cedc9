//! Finds the program that runs a language.
//!
//! A snippet gets a new `HOME`, which breaks the shims of version managers. So each runtime is first asked, in the
//! environment that commands get, where it really is.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;

use super::Language;
use crate::cancel::Cancel;
use crate::error::{Code, Result, UnlessRefused};
use crate::process::{Collect, Environment, Launch, Setup, find_program, variable};

/// Prints the program's path, then the flag with which it runs TypeScript: empty if it needs none, `-` if it cannot.
const ASK_JS: &str = "console.log(process.execPath); console.log(process.versions.bun ? '' : \
    ['transform', 'strip'].map((how) => `--experimental-${how}-types`).find((flag) => process.allowedNodeEnvironmentFlags.has(flag)) \
    ?? (process.features.typescript ? '' : '-'))";
const ASK_PYTHON: &str = "import sys; print(sys.executable); print()";
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    path: String,
    #[serde(default)]
    env: Environment,
}

#[derive(Clone)]
pub struct Runtime {
    pub program: PathBuf,
    pub flags: Vec<String>,
    pub env: Environment,
}

#[derive(Default)]
pub struct Runtimes {
    named: HashMap<Language, Named>,
    /// The host's own Node, unless the host is Electron.
    fallback: Option<String>,
    /// By language and `PATH`.
    found: Mutex<HashMap<(Language, String), Runtime>>,
}

impl Runtimes {
    pub fn new(named: HashMap<Language, Named>, fallback: Option<String>) -> Self {
        Self {
            named,
            fallback,
            found: Mutex::default(),
        }
    }

    /// `cwd` is an empty folder, since runtimes load settings, and through them code, from where they start.
    pub fn find(
        &self,
        language: Language,
        setup: &Setup,
        cwd: &Path,
        cancel: &Cancel,
    ) -> Result<Runtime> {
        let env = &setup.env;
        let key = (
            language,
            variable(env, "PATH").unwrap_or_default().to_owned(),
        );
        if let Some(known) = self
            .found
            .lock()
            .get(&key)
            .filter(|known| known.program.exists())
        {
            return Ok(known.clone());
        }
        let named = self.named.get(&language);
        let candidates: Vec<&str> = match (named, language) {
            (Some(named), _) => vec![&named.path],
            (None, Language::Python) => vec!["python3", "python"],
            (None, _) => ["bun", "node"]
                .into_iter()
                .chain(self.fallback.as_deref())
                .collect(),
        };
        let mut found = None;
        for program in candidates
            .into_iter()
            .filter_map(|name| find_program(name, env))
        {
            found = ask(&program, language, named, setup, cwd, cancel)?;
            if found.is_some() {
                break;
            }
        }
        cancel.check()?;
        let runtime = found.ok_or_else(|| {
            Code::Unsupported.error(match (named, language) {
                (Some(named), _) => format!(
                    "The runtime {} is missing or cannot run this language. Correct the runtimes option.",
                    named.path
                ),
                (None, Language::Js) => {
                    "No JavaScript runtime was found. Install bun or node, or name one in the runtimes option.".into()
                }
                (None, Language::Ts) => {
                    "No TypeScript runtime was found. Install bun, or Node 22.6 or later, or write JavaScript.".into()
                }
                (None, Language::Python) => {
                    "Python was not found. Install python3, or name it in the runtimes option.".into()
                }
            })
        })?;
        self.found.lock().insert(key, runtime.clone());
        Ok(runtime)
    }
}

/// `None` if the program cannot run this language. A failure to ask is an error, or the next program in line would be
/// chosen, and remembered.
fn ask(
    program: &Path,
    language: Language,
    named: Option<&Named>,
    setup: &Setup,
    cwd: &Path,
    cancel: &Cancel,
) -> Result<Option<Runtime>> {
    let own_env = named.map(|named| named.env.clone()).unwrap_or_default();
    let mut runtime = Runtime {
        program: program.to_owned(),
        flags: Vec::new(),
        env: own_env.clone(),
    };
    // What the host named is run as named: it may be a wrapper that matters.
    let is_kept = named.is_some() && !program.iter().any(|part| part == "shims");
    if is_kept && language != Language::Ts {
        return Ok(Some(runtime));
    }
    let mut setup = setup.clone();
    setup.env.extend(own_env);
    let question = if language == Language::Python {
        ["-c", ASK_PYTHON]
    } else {
        ["-e", ASK_JS]
    };
    let Some(mut running) = setup
        .start(&Launch::new(program, &question, cwd))
        .unless_refused()?
    else {
        return Ok(None);
    };
    let answer = running.collect(&Collect::new(TIMEOUT, [8192, 0]), cancel);
    let mut lines = answer.stdout.lines().rev();
    let (true, Some(flag), Some(real)) = (answer.succeeded(), lines.next(), lines.next()) else {
        return Ok(None);
    };
    match flag {
        _ if language != Language::Ts || flag.is_empty() => {}
        "-" => return Ok(None),
        flag => runtime.flags = vec![flag.into(), "--no-warnings".into()],
    }
    if !is_kept && Path::new(real).is_file() {
        runtime.program = real.into();
    }
    Ok(Some(runtime))
}
