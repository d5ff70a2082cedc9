use super::wording::{WithDiff, above_diff};
use super::{Call, EditStyle, FILE, Need, Outcome, Tool};
use crate::args::{Arg, Arguments, Type, arguments};
use crate::edit::Edit;
use crate::error::{Code, Result};
use crate::text::{Charset, EncodingNotice, counted};

pub const TOOL: Tool = Tool {
    needs: Need::Editing(EditStyle::Replace),
    ..Tool::writer(
        "edit_file",
        "Replace exact text in a file and get the diff. Read the file before each call. For several changes to one file, \
         use edits: they apply in order, all or none.",
        Args::DECLARED,
        run,
    )
};

pub const OLD: Arg = Arg::ANY_TEXT.or(&["old_string", "old", "old_str", "old_text", "search"]);
pub const NEW: Arg = Arg::ANY_TEXT.or(&["new_string", "new", "new_str", "new_text", "replace"]);
pub const ALL: Arg = Arg::FLAG.or(&["replace_all", "all"]);

arguments! {
    struct Args {
        /// The file, relative to the project root.
        path: String = FILE,
        /// The text to replace, exactly as in the file, white space included. It must occur once.
        old_string: Option<String> = OLD,
        /// The text to put in its place. Empty deletes.
        new_string: Option<String> = NEW,
        /// Replace every occurrence.
        replace_all: Option<bool> = ALL,
        /// Several replacements, instead of old_string and new_string.
        edits: Option<Vec<One>> = Arg::of(Type::List(One::DECLARED)),
        /// Such as shift_jis. Usually detected.
        encoding: Option<Charset> = Arg::WORD,
    }
}

arguments! {
    struct One {
        /// The text to replace.
        old_string: String = OLD,
        /// Its replacement.
        new_string: String = NEW,
        /// Replace every occurrence.
        replace_all: Option<bool> = ALL,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args {
        path,
        old_string,
        new_string,
        replace_all,
        edits,
        encoding,
    } = call.arguments()?;
    // Models that fill in every field send empty strings beside their list.
    let is_unused = |text: &Option<String>| text.as_deref().is_none_or(str::is_empty);
    let edits = match (edits, old_string, new_string) {
        (Some(edits), old, new) if is_unused(&old) && is_unused(&new) => edits,
        (Some(_), ..) => {
            return Err(Code::InvalidArgument
                .error("Send either edits, or old_string and new_string, not both."));
        }
        (None, Some(old_string), Some(new_string)) => vec![One {
            old_string,
            new_string,
            replace_all,
        }],
        (None, Some(_), None) => {
            return Err(Code::MissingArgument
                .error("edit_file needs new_string. To delete the text, send \"\"."));
        }
        (None, None, _) => {
            return Err(Code::MissingArgument.error("edit_file needs old_string and new_string, or edits. To replace a whole file, use write_file."));
        }
    };
    let edit = |one: One| Edit {
        old: one.old_string,
        new: one.new_string,
        all: one.replace_all.or(replace_all) == Some(true),
    };
    let (plan, change) = call
        .planner()
        .with_encoding(encoding)
        .edit(&path, &edits.into_iter().map(edit).collect::<Vec<_>>())?;
    let diff = call.commit(plan)?;
    let summary = format!(
        "Edited {} ({}).",
        change.path,
        counted(change.replacements, "replacement")
    );
    let note = change.encoding.map(EncodingNotice::note);
    Ok(Outcome::new(above_diff(&summary, &diff), WithDiff { change, diff })?.noting(note))
}
