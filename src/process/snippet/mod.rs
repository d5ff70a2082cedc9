//! Runs a snippet as the body of a function, in a new process and a new folder. This keeps runs apart from each other
//! and from the host's environment; it is not a security boundary.

mod runtime;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use runtime::Runtime;
pub use runtime::{RuntimeOptions, Runtimes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::runner::temporary_folder;
use super::{
    Collect, Ending, Environment, Finished, Launch, Listener, MARKER, SavedOutputs, Setup, Spool,
    essentials,
};
use crate::cancel::Cancel;
use crate::error::{At, Code, Result};
use crate::files::{Intent, Policy, Root, read};
use crate::limits::Limits;

const MAX_CHAR_BYTES: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    Js,
    Ts,
    Python,
}

pub struct Snippet<'a> {
    pub language: Language,
    pub code: &'a str,
    pub input: &'a Value,
    pub timeout: Duration,
    /// Where its output may be saved.
    pub saved_outputs: Option<&'a Arc<SavedOutputs>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CodeResult {
    pub stdout: String,
    pub stderr: String,
    /// `null` when the process was killed.
    pub exit_code: Option<i64>,
    /// What the snippet returned, or `null`.
    pub result: Option<Box<RawValue>>,
    pub timed_out: bool,
    /// From `run_code`: the file that has all of the output, when that did not fit `limits.resultChars`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_path: Option<String>,
    #[serde(skip)]
    pub spool: Option<Spool>,
    /// A stream has lost its middle.
    #[serde(skip)]
    pub was_cut: bool,
}

impl Snippet<'_> {
    pub async fn run(
        &self,
        runtimes: &Runtimes,
        mut setup: Setup,
        limits: &Limits,
        cancel: &Cancel,
        listener: Option<&dyn Listener>,
    ) -> Result<CodeResult> {
        let folder = temporary_folder()?;
        let home = folder.path().join("work");
        std::fs::create_dir(&home).at("A temporary folder")?;
        if let Some(sandbox) = &mut setup.sandbox {
            sandbox.writable.push(folder.path().to_owned());
        }
        let runtime = runtimes.find(self.language, &setup, &home, cancel).await?;
        setup.env = environment(&setup.env, &runtime, &home);

        let mut launch = Launch::new(runtime.program, &[], &home);
        launch.args = [runtime.flags, self.write_files(folder.path())?].concat();
        let max_bytes = MAX_CHAR_BYTES * limits.code_output_chars + MARKER.len();
        let collect = Collect {
            listener,
            saved_outputs: self.saved_outputs,
            ..Collect::new(self.timeout, [max_bytes; 2])
        };
        let mut running = setup.start(&launch)?;
        let finished = running.collect(&collect, cancel).await;
        drop(running);
        cancel.check()?;
        Ok(self.report(finished, folder.path(), limits))
    }

    fn report(&self, finished: Finished, folder: &Path, limits: &Limits) -> CodeResult {
        let is_too_long = |text: &String| text.chars().count() > limits.code_output_chars;
        let was_cut = is_too_long(&finished.stdout) || is_too_long(&finished.stderr);
        let stderr = cut(finished.stderr, limits.code_output_chars);
        let mut stderr = without_folder(stderr, folder);
        if finished.exit.code == Some(1) && self.has_import_statement() {
            stderr +=
                "A snippet is a function body. Load modules with await import() or require().\n";
        }
        let result = match read_result(folder, limits) {
            Ok(result) => result,
            // The snippet ended before it returned.
            Err(error) if error.code == Code::NotFound => None,
            Err(mut error) => {
                if error.code == Code::TooLarge {
                    error = error.and("Return less.");
                }
                stderr += &format!("The returned value was dropped: {error}\n");
                None
            }
        };
        CodeResult {
            stdout: cut(finished.stdout, limits.code_output_chars),
            stderr,
            exit_code: finished.exit.code,
            result,
            timed_out: finished.ending == Ending::TimedOut,
            output_path: None,
            spool: finished.merged.spool,
            was_cut,
        }
    }

    fn has_import_statement(&self) -> bool {
        self.language != Language::Python
            && self.code.lines().any(|line| line.starts_with("import "))
    }

    /// Gives the runtime's arguments.
    fn write_files(&self, folder: &Path) -> Result<Vec<String>> {
        write_file(folder, "input.json", &self.input.to_string())?;
        let name = match self.language {
            Language::Js => "snippet.mjs",
            Language::Ts => "snippet.mts",
            Language::Python => {
                write_file(folder, "snippet.py", self.code)?;
                let runner = write_file(folder, "runner.py", include_str!("runner.py"))?;
                return Ok(["-X", "utf8", "-u", "-B", &runner].map(String::from).into());
            }
        };
        // The opening stays on the first line, so that errors give the snippet's own line numbers. The inner block
        // lets it declare `input` anew.
        let opening = "export default async function (input, require) {{";
        write_file(folder, name, &[opening, self.code, "\n}}\n"].concat())?;
        let runner = write_file(folder, "runner.mjs", include_str!("runner.mjs"))?;
        Ok(vec![runner, name.into()])
    }
}

/// Gives the file's path.
fn write_file(folder: &Path, name: &str, content: &str) -> Result<String> {
    let path = folder.join(name);
    std::fs::write(&path, content).at(name)?;
    Ok(path.to_string_lossy().into_owned())
}

fn environment(of_commands: &Environment, runtime: &Runtime, home: &Path) -> Environment {
    let home_variables: &[&str] = if cfg!(windows) {
        &["HOME", "TMPDIR", "USERPROFILE", "TEMP", "TMP"]
    } else {
        &["HOME", "TMPDIR"]
    };
    let mut env = essentials(of_commands);
    for &name in home_variables {
        env.insert(name.into(), home.to_string_lossy().into_owned());
    }
    env.extend(runtime.env.clone());
    env
}

/// Shortens the paths of our own files in a stack trace to their names.
fn without_folder(mut text: String, folder: &Path) -> String {
    let folder = format!("{}{}", folder.display(), std::path::MAIN_SEPARATOR);
    for name in ["snippet.", "runner."] {
        text = text.replace(&format!("file://{folder}{name}"), name);
        text = text.replace(&format!("{folder}{name}"), name);
    }
    text
}

/// The snippet could have put anything in the file's place, so it is read with the usual care.
fn read_result(folder: &Path, limits: &Limits) -> Result<Option<Box<RawValue>>> {
    let root = Root::new(&folder.to_string_lossy(), Policy::default(), &[])?;
    let bytes = read::whole(
        &root.resolve("result.json", Intent::Read)?,
        limits.code_result_bytes,
    )?;
    serde_json::from_slice(&bytes).map_err(|_| Code::Io.error("It was not written whole."))
}

fn cut(text: String, max_chars: usize) -> String {
    let chars = text.chars().count();
    if chars <= max_chars {
        return text;
    }
    let half = max_chars.saturating_sub(MARKER.len()) / 2;
    text.chars()
        .take(half)
        .chain(MARKER.chars())
        .chain(text.chars().skip(chars - half))
        .collect()
}
