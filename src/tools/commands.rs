//! What the tools for commands and background processes share.

use std::time::Duration;

use super::handler::Values;
use super::{Budget, Call, LongText, Outcome, printed, wording};
use crate::args::{Arg, Type};
use crate::error::{Code, Result};
use crate::files::{Intent, Place};
use crate::limits::Limits;
use crate::process::Running;
use crate::process::background::ProcessOutput;

pub const COMMAND: Arg = Arg::PAYLOAD.or(&["cmd"]);
pub const CWD: Arg = Arg::PATH.or(&["workdir"]);
pub const PROCESS: Arg = Arg::of(Type::TextOrNumber).or(&["process_id"]);

const REWRITTEN: &str = "The search was rewritten to exclude heavy folders, such as those of dependencies. \
    Name one to search it.";

/// A command as it will run.
pub struct Command {
    line: String,
    cwd: Place,
    is_rewritten: bool,
}

impl Command {
    pub fn prepare(
        call: &Call,
        given: &str,
        cwd: Option<&str>,
        shown: &mut Values,
    ) -> Result<Self> {
        let context = call.context();
        let cwd = context.root.resolve(cwd.unwrap_or("."), Intent::Read)?;
        cwd.require_folder()?;
        let rewritten = call.rewrite_search(given, &cwd)?;
        let is_rewritten = rewritten.is_some();
        let line = rewritten.unwrap_or_else(|| given.to_owned());

        shown.insert("command".into(), line.as_str().into());
        if let Some(given) = shown.get_mut("cwd") {
            *given = cwd.shown().into();
        }
        Ok(Self {
            line,
            cwd,
            is_rewritten,
        })
    }

    pub fn start(&self, call: &Call, takes_input: bool) -> Result<Running> {
        let context = call.context();
        let folder = self.cwd.shown();
        // The approval may have taken long enough for the folder to change.
        if context.root.resolve(folder, Intent::Read)?.real() != self.cwd.real() {
            return Err(Code::NotADirectory.error(format!(
                "{folder} became a link while the call waited, so nothing was run."
            )));
        }
        context
            .runner
            .start(&self.line, self.cwd.real(), &call.setup()?, takes_input)
    }

    pub fn note(&self) -> Option<&'static str> {
        self.is_rewritten.then_some(REWRITTEN)
    }
}

pub fn timeout(asked_ms: Option<usize>, default_ms: usize, limits: &Limits) -> Duration {
    let max_ms = limits.max_timeout_ms.max(default_ms);
    Duration::from_millis(asked_ms.unwrap_or(default_ms).min(max_ms) as u64)
}

/// Once a call has said that a process has ended, no later change may be taken for its work.
pub async fn settle(call: &Call) {
    // After a failure, the next scan finds the same changes.
    let _ = call.context().checkpoints.settle(call.cancel()).await;
}

pub fn word_output(id: &str, mut read: ProcessOutput, budget: Budget) -> Outcome<ProcessOutput> {
    let spool = read.spool.take();
    let mut notes = Vec::new();
    if read.truncated && spool.is_none() {
        notes.push(
            "The middle of the output was dropped. Read more often, or redirect it to a file."
                .into(),
        );
    }
    if read.may_have_missed {
        notes.push(missed_note(spool.is_some()));
    }
    notes.push(state_note(id, &read));
    let output = match read.output.as_str() {
        "" => "(no new output)",
        output => output,
    };
    let long_text = LongText {
        sections: vec![printed::plain(output)],
        has_gap: read.truncated,
        notes,
    };
    let shown = long_text.show(budget, spool);
    read.truncated = shown.is_cut;
    read.output_path = shown.path;
    Outcome::new(shown.text, read)
}

fn missed_note(is_saved: bool) -> String {
    let advice = if is_saved {
        " Look for it in the saved output with grep before you wait again."
    } else {
        ""
    };
    format!(
        "until did not match, but its line may be in the middle, which was cut before this wait began.{advice}"
    )
}

fn state_note(id: &str, read: &ProcessOutput) -> String {
    if !read.running {
        let exit = wording::exit(read.exit_code, read.signal);
        format!("{id} has ended. {exit}")
    } else if read.matched == Some(false) && !read.may_have_missed {
        format!("{id} is still running, and until has not matched yet. Read again to wait longer.")
    } else {
        format!("{id} is still running.")
    }
}
