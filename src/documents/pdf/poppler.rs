//! Reads pages with `pdftotext`. It gets a private copy of the bytes that passed the root's checks, never their path.

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;

use crate::documents::Budget;
use crate::error::{Code, Result};
use crate::process::{Ending, Environment, Launch, Running, Stream, find_program};
use crate::text::quote;

const COPY: &str = "document.pdf";
/// It has no budget of its own, and a page whose forms multiply would keep it busy for hours.
const PATIENCE: Duration = Duration::from_secs(3);
const PATIENCE_PER_PAGE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub enum Pdftotext {
    Off,
    #[default]
    IfInstalled,
    Program(String),
}

pub struct Poppler<'a> {
    program: PathBuf,
    folder: TempDir,
    env: &'a Environment,
}

impl<'a> Poppler<'a> {
    /// None if it is not installed, or there is nowhere to put the copy.
    pub fn find(choice: &Pdftotext, bytes: &[u8], env: &'a Environment) -> Result<Option<Self>> {
        let program = match choice {
            Pdftotext::Off => None,
            Pdftotext::IfInstalled => find_program("pdftotext", env),
            Pdftotext::Program(name) => Some(find_program(name, env).ok_or_else(|| {
                let problem = format!(
                    "the program {} was not found. Correct the pdftotext option, or leave it out.",
                    quote(name)
                );
                Code::Unsupported.error(problem)
            })?),
        };
        Ok(program.and_then(|program| {
            let folder = tempfile::Builder::new().prefix("toolcrib-pdf-").tempdir().ok()?;
            let mut options = std::fs::File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            options.write(true).create_new(true).open(folder.path().join(COPY)).ok()?.write_all(bytes).ok()?;
            Some(Self { program, folder, env })
        }))
    }

    /// The text of each page, or None if it failed. It leaves most of the time for the other reader.
    pub fn read(&self, pages: RangeInclusive<usize>, budget: &Budget) -> Result<Option<Vec<String>>> {
        let (first, last) = (pages.start().to_string(), pages.end().to_string());
        let args = ["-q", "-enc", "UTF-8", "-eol", "unix", "-f", &first, "-l", &last, COPY, "-"];
        let Ok(mut running) = Running::start(&Launch::new(&self.program, &args, self.folder.path(), self.env)) else {
            return Ok(None);
        };
        let count = pages.count();
        let timeout = (PATIENCE + PATIENCE_PER_PAGE * count as u32).min(budget.time_left() / 3);
        let mut output = String::new();
        let (ending, exit) = running.watch(Some(timeout), budget.cancel, &mut |stream, text| {
            if stream == Stream::Stdout && budget.allow_output(output.len()).is_ok() {
                output.push_str(text);
            }
        });
        budget.check()?;
        budget.allow_output(output.len())?;
        let is_done = ending == Ending::Exited && exit.code == Some(0) && !output.is_empty();
        let texts = output.split_terminator('\u{C}').take(count + 1);
        Ok(is_done.then(|| texts.map(|page| page.trim().into()).collect()))
    }
}
