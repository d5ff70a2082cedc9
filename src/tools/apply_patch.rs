use serde_json::json;

use super::wording::above_diff;
use super::{Call, EditStyle, Need, Outcome, Tool};
use crate::args::{Arg, Arguments, arguments};
use crate::error::Result;
use crate::files::plan::Patched;
use crate::text::Charset;

pub const TOOL: Tool = Tool {
    needs: Need::Editing(EditStyle::Patch),
    ..Tool::writer(
        "apply_patch",
        "Add, change, move or delete files, all or none, and get the diff. Read each existing file before each call. Format:\n\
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
         *** End Patch",
        Args::DECLARED,
        run,
    )
};

arguments! {
    struct Args {
        /// The whole patch.
        patch: String = Arg::PAYLOAD.or(&["input", "patch_text"]),
        /// Of every file, such as shift_jis. Usually detected.
        encoding: Option<Charset> = Arg::WORD,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (plan, files) = call
        .planner()
        .with_encoding(args.encoding)
        .patch(&args.patch)?;
    let diff = call.commit(plan)?;
    let done = files.iter().map(|file| match &file.from {
        Some(from) => format!("moved {from} to {}", file.path),
        None => format!("{} {}", file.kind, file.path),
    });
    let summary = format!(
        "Applied the patch: {}.",
        done.collect::<Vec<_>>().join(", ")
    );
    Ok(Outcome::new(
        above_diff(&summary, &diff),
        json!({ "files": files, "diff": diff }),
    )?
    .noting(Patched::encoding_note(&files)))
}
