use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::changed::above_diff;
use super::handler::Values;
use super::{Call, EditStyle, Handler, Need, Outcome, Tool};
use crate::args::{Arg, arguments};
use crate::edit::patch::{self, Action};
use crate::error::Result;
use crate::files::Plan;
use crate::files::plan::{ChangeKind, PatchedFile};
use crate::text::Charset;

const DESCRIPTION: &str = "Add, change, move or delete files, all or none, and get the diff. Read each existing file before each call. Format:\n\
    *** Begin Patch\n\
    *** Add File: path\n\
    +each line\n\
    *** Delete File: path\n\
    *** Update File: path\n\
    *** Move to: path (optional)\n\
    @@ an earlier line, such as the function's (optional)\n \
    unchanged line; give enough to match one place\n\
    -removed line\n\
    +added line\n\
    *** End Patch";

pub fn tool() -> Tool {
    Tool {
        needs: Need::Editing(EditStyle::Patch),
        paths_of_call: Some(paths),
        ..Tool::writer(
            "apply_patch",
            DESCRIPTION,
            Handler::plan_then_word(plan, word),
        )
    }
}

arguments! {
    struct Args {
        /// The whole patch.
        patch: String = Arg::PAYLOAD.or(&["input", "patch_text"]),
        /// Of every file, such as shift_jis. Usually detected.
        encoding: Option<Charset> = Arg::WORD,
    }
}

#[derive(Serialize, JsonSchema)]
struct PatchResult {
    files: Vec<PatchedFile>,
    diff: String,
}

/// A patch that cannot be parsed names none, and fails when it is planned.
fn paths(values: &Values) -> Vec<String> {
    let text = values.get("patch").and_then(Value::as_str);
    let mut paths = Vec::new();
    for section in patch::parse(text.unwrap_or_default()).unwrap_or_default() {
        paths.push(section.path.into());
        if let Action::Update {
            move_to: Some(to), ..
        } = section.action
        {
            paths.push(to.into());
        }
    }
    paths
}

async fn plan(call: Call, args: Args) -> Result<(Plan, Vec<PatchedFile>)> {
    let planner = call.planner().with_encoding(args.encoding);
    planner.patch(&args.patch).await
}

fn word(files: Vec<PatchedFile>, diff: String) -> Outcome<PatchResult> {
    let done: Vec<String> = files.iter().map(describe).collect();
    let text = above_diff(&format!("Applied the patch: {}.", done.join(", ")), &diff);
    let note = PatchedFile::encoding_note(&files);
    Outcome::new(text, PatchResult { files, diff }).with_notes(note)
}

fn describe(file: &PatchedFile) -> String {
    let path = &file.path;
    match (&file.from, file.kind) {
        (Some(from), _) => format!("moved {from} to {path}"),
        (None, ChangeKind::Added) => format!("added {path}"),
        (None, ChangeKind::Modified) => format!("modified {path}"),
        (None, ChangeKind::Deleted) => format!("deleted {path}"),
    }
}
