//! Runs a snippet as the body of a function, in a new process and a new folder. This keeps runs apart from each other
//! and from the host's environment; it is not a security boundary.

mod runtime;

use std::path::Path;
use std::time::Duration;

pub use runtime::{Named, Runtimes};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::runner::temporary_folder;
use super::{Collect, Launch, MARKER, Setup, Stream, essentials};
use crate::cancel::Cancel;
use crate::error::{At, Code, Result};
use crate::files::{Intent, Policy, Root, read};
use crate::limits::Limits;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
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
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ran {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: Option<i64>,
    pub result: Option<Box<RawValue>>,
    pub timed_out: bool,
}

impl Snippet<'_> {
    pub fn run(
        &self,
        runtimes: &Runtimes,
        setup: &Setup,
        limits: &Limits,
        cancel: &Cancel,
        on_output: &dyn Fn(Stream, &str),
    ) -> Result<Ran> {
        let folder = temporary_folder()?;
        let home = folder.path().join("work");
        std::fs::create_dir(&home).at("A temporary folder")?;
        let mut setup = setup.clone();
        if let Some(sandbox) = &mut setup.sandbox {
            sandbox.writable.push(folder.path().to_owned());
        }
        let runtime = runtimes.find(self.language, &setup, &home, cancel)?;
        let args = [runtime.flags, self.write_files(folder.path())?].concat();

        let mut env = essentials(&setup.env);
        let homes: &[&str] = if cfg!(windows) {
            &["HOME", "TMPDIR", "USERPROFILE", "TEMP", "TMP"]
        } else {
            &["HOME", "TMPDIR"]
        };
        env.extend(
            homes
                .iter()
                .map(|&name| (name.into(), home.to_string_lossy().into_owned()))
                .chain(runtime.env),
        );
        setup.env = env;

        let mut running = setup.start(&Launch {
            args,
            ..Launch::new(runtime.program, &[], &home)
        })?;
        // A character is at most four bytes.
        let max_bytes = 4 * limits.code_output_chars + MARKER.len();
        let finished = running.collect(
            &Collect {
                on_output,
                ..Collect::new(self.timeout, [max_bytes; 2])
            },
            cancel,
        );
        drop(running);
        cancel.check()?;

        let place = format!("{}{}", folder.path().display(), std::path::MAIN_SEPARATOR);
        let [stdout, stderr] =
            [finished.stdout, finished.stderr].map(|text| cut(text, limits.code_output_chars));
        let mut stderr = ["snippet.", "runner."].iter().fold(stderr, |text, name| {
            text.replace(&format!("file://{place}{name}"), name)
                .replace(&format!("{place}{name}"), name)
        });
        let imports = self.language != Language::Python
            && self.code.lines().any(|line| line.starts_with("import "));
        stderr.extend((imports && finished.exit_code == Some(1)).then_some(
            "A snippet is a function body. Load modules with await import() or require().\n",
        ));
        let result = match result(folder.path(), limits) {
            Ok(result) => result,
            // The snippet ended before it returned.
            Err(error) if error.code == Code::NotFound => None,
            Err(error) => {
                let advice = if error.code == Code::TooLarge {
                    " Return less."
                } else {
                    ""
                };
                stderr += &format!("The returned value was dropped: {error}{advice}\n");
                None
            }
        };
        Ok(Ran {
            stdout,
            stderr,
            exit_code: finished.exit_code,
            result,
            timed_out: finished.timed_out,
        })
    }

    /// Gives the runtime's arguments.
    fn write_files(&self, folder: &Path) -> Result<Vec<String>> {
        let write = |name: &str, content: &str| {
            std::fs::write(folder.join(name), content)
                .at(name)
                .map(|()| folder.join(name).to_string_lossy().into_owned())
        };
        write("input.json", &self.input.to_string())?;
        if self.language == Language::Python {
            write("snippet.py", self.code)?;
            return Ok([
                "-X",
                "utf8",
                "-u",
                "-B",
                &write("runner.py", include_str!("runner.py"))?,
            ]
            .map(String::from)
            .into());
        }
        let name = if self.language == Language::Ts {
            "snippet.mts"
        } else {
            "snippet.mjs"
        };
        // On one line, so that errors give the snippet's own line numbers. The inner block lets it declare `input` anew.
        write(
            name,
            &format!(
                "export default async function (input, require) {{{{{}\n}}}}\n",
                self.code
            ),
        )?;
        Ok(vec![
            write("runner.mjs", include_str!("runner.mjs"))?,
            name.into(),
        ])
    }
}

/// The snippet could have put anything in the file's place, so it is read with the usual care.
fn result(folder: &Path, limits: &Limits) -> Result<Option<Box<RawValue>>> {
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
