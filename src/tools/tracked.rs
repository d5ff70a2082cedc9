//! Says which files a command or a snippet changed.

use schemars::JsonSchema;
use serde::Serialize;

use super::Call;
use crate::error::{Error, Result};
use crate::files::plan::ChangeKind;
use crate::files::{CommandChange, Execution};
use crate::text::clip_around;

const MAX_NAMED: usize = 8;
const MAX_PATH_CHARS: usize = 80;
const MAX_LISTED: usize = 10_000;

/// With `undoCommands`, what changed under the root while it ran.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tracked {
    /// With `undoCommands`: the files that changed under the root while it ran, up to 10,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<CommandChange>>,
    /// How many more there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    more_changes: Option<usize>,
    /// In place of `changes`: why they are not known, and checkpoints do not cover them.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_covered: Option<String>,
}

impl Call {
    /// Whatever changes from now until [`Tracked::finish`] is the agent's.
    pub async fn start_execution(&self) -> Result<Option<Execution>> {
        self.context()
            .checkpoints
            .start_execution(self.cancel())
            .await
    }
}

impl Tracked {
    /// Gives the note for the model too, if there is anything to say.
    pub async fn finish(
        execution: Option<Execution>,
        call: &Call,
    ) -> Result<(Self, Option<String>)> {
        let mut tracked = Self::default();
        let Some(execution) = execution else {
            return Ok((tracked, None));
        };
        let finished = execution.finish(call.cancel()).await;
        call.cancel().check()?;
        let note = match finished {
            Ok(mut changes) => {
                let note = changes_note(&changes);
                tracked.more_changes = changes
                    .len()
                    .checked_sub(MAX_LISTED)
                    .filter(|&more| more > 0);
                changes.truncate(MAX_LISTED);
                tracked.changes = Some(changes);
                note
            }
            Err(error) => {
                let note = not_covered_note(&error);
                tracked.not_covered = Some(error.message);
                Some(note)
            }
        };
        Ok((tracked, note))
    }
}

pub fn not_covered_note(error: &Error) -> String {
    format!("Changes to files by this are not covered by undo. {error}")
}

fn changes_note(changes: &[CommandChange]) -> Option<String> {
    let shown: Vec<&CommandChange> = changes
        .iter()
        .filter(|change| !change.is_for_host_only)
        .collect();
    if shown.is_empty() {
        return None;
    }
    let named: Vec<String> = shown
        .iter()
        .take(MAX_NAMED)
        .map(|change| describe(change))
        .collect();
    let mut note = format!("Changed: {}", named.join(", "));
    if shown.len() > MAX_NAMED {
        note += &format!(" and {} more", shown.len() - MAX_NAMED);
    }
    Some(note)
}

fn describe(change: &CommandChange) -> String {
    // A name may hold a line break, and the note is one line.
    let path = change.path.replace(char::is_control, "?");
    let path = clip_around(&path, path.len(), MAX_PATH_CHARS);
    match change.kind {
        ChangeKind::Added => format!("{path} (new)"),
        ChangeKind::Deleted => format!("{path} (deleted)"),
        ChangeKind::Modified => path.into_owned(),
    }
}
