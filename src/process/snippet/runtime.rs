//! Finds the program that runs a language.
//!
//! A snippet gets a new `HOME`, which breaks the shims of version managers. So each runtime is first asked, in the
//! environment that commands get, where it really is.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Language;
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result, UnlessRefused};
use crate::process::{Collect, Environment, Launch, Setup, find_program, variable};

/// Prints the program's path, then the flag with which it runs TypeScript: empty if it needs none, `-` if it cannot.
const ASK_JS: &str = "console.log(process.execPath); console.log(process.versions.bun ? '' : \
    ['transform', 'strip'].map((how) => `--experimental-${how}-types`).find((flag) => process.allowedNodeEnvironmentFlags.has(flag)) \
    ?? (process.features.typescript ? '' : '-'))";
const ASK_PYTHON: &str = "import sys; print(sys.executable); print()";
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuntimeOptions {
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
    named: HashMap<Language, RuntimeOptions>,
    /// The host's own Node, unless the host is Electron.
    fallback: Option<String>,
    /// By language and `PATH`.
    found: Mutex<HashMap<(Language, String), Runtime>>,
}

impl Runtimes {
    pub fn new(named: HashMap<Language, RuntimeOptions>, fallback: Option<String>) -> Self {
        Self {
            named,
            fallback,
            found: Mutex::default(),
        }
    }

    /// `cwd` is an empty folder, since runtimes load settings, and through them code, from where they start.
    pub async fn find(
        &self,
        language: Language,
        setup: &Setup,
        cwd: &Path,
        cancel: &Cancel,
    ) -> Result<Runtime> {
        let search_path = variable(&setup.env, "PATH").unwrap_or_default();
        let key = (language, search_path.to_owned());
        let cached = self.found.lock().get(&key).cloned();
        if let Some(runtime) = cached
            && runtime.program.exists()
        {
            return Ok(runtime);
        }
        let named = self.named.get(&language);
        for name in self.candidates(language) {
            let Some(program) = find_program(name, &setup.env) else {
                continue;
            };
            let answer = ask(&program, language, named, setup, cwd, cancel).await?;
            cancel.check()?;
            if let Some(runtime) = answer {
                self.found.lock().insert(key, runtime.clone());
                return Ok(runtime);
            }
        }
        Err(not_found(language, named))
    }

    fn candidates(&self, language: Language) -> Vec<&str> {
        if let Some(named) = self.named.get(&language) {
            return vec![&named.path];
        }
        if language == Language::Python {
            return vec!["python3", "python"];
        }
        let mut names = vec!["bun", "node"];
        if let Some(host) = &self.fallback {
            names.push(host);
        }
        names
    }
}

fn not_found(language: Language, named: Option<&RuntimeOptions>) -> Error {
    if let Some(RuntimeOptions { path, .. }) = named {
        return Code::Unsupported.error(format!(
            "The runtime {path} is missing or cannot run this language. Correct the runtimes option."
        ));
    }
    Code::Unsupported.error(match language {
        Language::Js => {
            "No JavaScript runtime was found. Install bun or node, or name one in the runtimes option."
        }
        Language::Ts => {
            "No TypeScript runtime was found. Install bun, or Node 22.6 or later, or write JavaScript."
        }
        Language::Python => {
            "Python was not found. Install python3, or name it in the runtimes option."
        }
    })
}

/// `None` if the program cannot run this language. A failure to ask is an error, or the next program in line would be
/// chosen, and remembered.
async fn ask(
    program: &Path,
    language: Language,
    named: Option<&RuntimeOptions>,
    setup: &Setup,
    cwd: &Path,
    cancel: &Cancel,
) -> Result<Option<Runtime>> {
    let mut runtime = Runtime {
        program: program.to_owned(),
        flags: Vec::new(),
        env: named.map(|named| named.env.clone()).unwrap_or_default(),
    };
    // What the host named is run as named: it may be a wrapper that matters.
    let is_kept = named.is_some() && !program.iter().any(|part| part == "shims");
    if is_kept && language != Language::Ts {
        return Ok(Some(runtime));
    }

    let mut setup = setup.clone();
    setup.env.extend(runtime.env.clone());
    let question = match language {
        Language::Python => ["-c", ASK_PYTHON],
        Language::Js | Language::Ts => ["-e", ASK_JS],
    };
    let started = setup.start(&Launch::new(program, &question, cwd));
    let Some(mut running) = started.unless_refused()? else {
        return Ok(None);
    };
    let collect = Collect::new(TIMEOUT, [8192, 0]);
    let answer = running.collect(&collect, cancel).await;
    if !answer.succeeded() {
        return Ok(None);
    }
    // A shim may print lines of its own first.
    let lines: Vec<&str> = answer.stdout.lines().collect();
    let [.., real_path, flag] = lines[..] else {
        return Ok(None);
    };

    if language == Language::Ts {
        match flag {
            "" => {}
            "-" => return Ok(None),
            flag => runtime.flags = vec![flag.into(), "--no-warnings".into()],
        }
    }
    if !is_kept && Path::new(real_path).is_file() {
        runtime.program = real_path.into();
    }
    Ok(Some(runtime))
}
