use super::changed::{Planned, WithDiff};
use super::{Call, Handler, Outcome, Tool};
use crate::args::{Arg, arguments};
use crate::error::Result;
use crate::files::Plan;
use crate::files::plan::WriteResult;
use crate::operations::files::FILE;
use crate::text::{Charset, EncodingNotice, counted};

pub fn tool() -> Tool {
    let description = "Create a file, with any missing folders, or replace all of its content. \
        Read an existing file first.";
    Tool::writer(
        "write_file",
        description,
        Handler::plan_then_word(plan, word),
    )
}

arguments! {
    struct Args {
        /// The file, relative to the project root.
        path: String = FILE,
        /// The whole content, exactly as it should be.
        content: String = Arg::ANY_TEXT.or(&["file_text", "contents"]),
        /// Default: the file's own, or utf-8.
        encoding: Option<Charset> = Arg::WORD,
    }
}

async fn plan(call: Call, args: Args) -> Result<(Plan, Planned<WriteResult>)> {
    let planner = call.planner().with_encoding(args.encoding);
    let planned = planner.write(&args.path, &args.content).await;
    Planned::review(&call, args.encoding, planned)
}

fn word(planned: Planned<WriteResult>, diff: String) -> Outcome<WithDiff<WriteResult>> {
    let change = &planned.change;
    let verb = if change.created {
        "Created"
    } else {
        "Overwrote"
    };
    let size = counted(change.bytes, "byte");
    let summary = format!("{verb} {} ({size}).", change.path);
    let note = change.encoding.map(EncodingNotice::note);
    let text = planned.text(&summary, "", note.as_slice());
    Outcome::new(text, planned.with_diff(diff))
}
