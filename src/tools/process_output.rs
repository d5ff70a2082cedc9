//! What the tools that read a process share: what they wait for, and the words for what they get.

use std::time::Duration;

use super::commands::{pipeline_note, timeout};
use super::excerpt::Section;
use super::{Budget, Call, LongText, Outcome, printed, wording};
use crate::error::Result;
use crate::process::background::{Goal, ProcessOutput, Until};
use crate::search::{Pattern, Syntax};

const SILENT: &str = "It has printed nothing. Many programs buffer their output on a pipe, or prompt only on a terminal: \
    if you expected some, start it with terminal: true.";

/// A read's goal, and how long it may wait.
pub fn waiting(
    call: &Call,
    until: Option<&str>,
    until_exit: bool,
    timeout_ms: Option<usize>,
) -> Result<(Goal, Duration)> {
    let goal = match until {
        Some(pattern) if !pattern.is_empty() => Goal::Match(compile(pattern)?),
        _ if until_exit => Goal::Exit,
        _ => Goal::Output,
    };
    let limits = call.limits();
    let default_ms = match goal {
        Goal::Output => 0,
        Goal::Match(_) | Goal::Exit => limits.process_wait_ms,
    };
    Ok((goal, timeout(timeout_ms, default_ms, limits)))
}

fn compile(until: &str) -> Result<Until> {
    let syntax = Syntax {
        multiline: true,
        ..Syntax::default()
    };
    let pattern = Pattern::new(until, syntax)?;
    Ok(Box::new(move |text, go_on| {
        let found = pattern
            .admit(text)
            .and_then(|()| pattern.find_within(text, 0, go_on));
        Ok(found.map_err(|error| error.within("until"))?.is_some())
    }))
}

/// Once a call has said that a process has ended, no later change may be taken for its work.
pub async fn settle(call: &Call) {
    // After a failure, the next scan finds the same changes.
    let _ = call.context().checkpoints.settle(call.cancel()).await;
}

/// `data` makes the result's data of the read.
pub fn word_output<D: serde::Serialize + Send + 'static>(
    id: &str,
    mut read: ProcessOutput,
    budget: Budget,
    data: impl FnOnce(ProcessOutput) -> D,
) -> Outcome<D> {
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
    notes.extend(read.report.as_ref().and_then(pipeline_note));
    if read.is_oddly_silent {
        notes.push(SILENT.into());
    }
    notes.push(state_note(id, &read));
    let mut sections = vec![printed::plain(&read.output)];
    if let Some(screen) = &read.screen {
        sections.push(Section {
            heading: "[screen]\n",
            ..printed::plain(if screen.is_empty() { "(empty)" } else { screen })
        });
    } else if read.output.is_empty() {
        sections = vec![printed::plain("(no new output)")];
    }
    let long_text = LongText {
        sections,
        has_gap: read.truncated,
        notes,
        suggests_tools: true,
    };
    let shown = long_text.show(budget, spool);
    read.truncated = shown.is_cut;
    read.output_path = shown.path;
    Outcome::new(shown.text, data(read))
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
