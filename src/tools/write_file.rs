use super::wording::WithDiff;
use super::{Call, FILE, Outcome, Tool};
use crate::args::{Arg, Arguments, arguments};
use crate::error::Result;
use crate::text::{Charset, EncodingNotice, counted};

pub const TOOL: Tool = Tool::writer(
    "write_file",
    "Create a file, with any missing folders, or replace all of its content. Read an existing file first.",
    Args::DECLARED,
    run,
);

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

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (plan, change) = call
        .planner()
        .with_encoding(args.encoding)
        .write(&args.path, &args.content)?;
    let diff = call.commit(plan)?;
    let verb = if change.created {
        "Created"
    } else {
        "Overwrote"
    };
    let note = change.encoding.map(EncodingNotice::note);
    Ok(Outcome::new(
        format!(
            "{verb} {} ({}).",
            change.path,
            counted(change.bytes, "byte")
        ),
        WithDiff { change, diff },
    )?
    .noting(note))
}
