//! Replaces exact text. Each edit applies to the result of the one before, and if one fails there is no result.

use std::borrow::Cow;

use super::Source;
use super::find::Haystack;
use super::miss::{Sought, ambiguous, no_match};
use super::splice::splice;
use crate::error::{Cause, Code, Error, Result};

pub struct Edit {
    pub old: String,
    pub new: String,
    pub all: bool,
}

/// Each edit goes through the whole file.
const MAX_EDITS: usize = 1000;

/// Refuses edits that could not apply to any file.
pub fn check_edits(edits: &[Edit]) -> Result<()> {
    if edits.len() > MAX_EDITS {
        return Err(Code::TooLarge.error(format!(
            "One call takes at most {MAX_EDITS} edits. Send the rest in another."
        )));
    }
    for (index, edit) in edits.iter().enumerate() {
        let problem = if edit.old.is_empty() {
            "The old text is empty. To insert, give a nearby line as the old text and repeat it in the new. \
             To fill a new or empty file, write it."
        } else if edit.old == edit.new {
            "The old and new text are the same. Put the change in the new text."
        } else {
            continue;
        };
        return Err(numbered(Code::InvalidArgument.error(problem), index, edits));
    }
    Ok(())
}

fn numbered(error: Error, index: usize, edits: &[Edit]) -> Error {
    if edits.len() == 1 {
        error
    } else {
        error.within(format!(
            "Edit {} of {} failed, so none was applied",
            index + 1,
            edits.len()
        ))
    }
}

/// Gives the new bytes and the number of replacements, or the index of the edit that failed and why.
pub fn replace(
    source: Source,
    edits: &[Edit],
) -> std::result::Result<(Vec<u8>, usize), (usize, Error)> {
    let mut bytes = Cow::Borrowed(source.bytes);
    let mut replacements = 0;
    for (index, edit) in edits.iter().enumerate() {
        let current = Source {
            bytes: &bytes,
            ..source
        };
        let (changed, count) = apply(current, edit).map_err(|mut error| {
            // The lines that it shows, and their numbers, are not those of the file on disk.
            if index > 0 && matches!(error.code, Code::NoMatch | Code::AmbiguousMatch) {
                error = error.within("with the edits before it made");
            }
            (index, numbered(error, index, edits))
        })?;
        bytes = Cow::Owned(changed);
        replacements += count;
    }
    Ok((bytes.into_owned(), replacements))
}

/// Gives the new bytes and the number of replacements.
fn apply(source: Source, edit: &Edit) -> Result<(Vec<u8>, usize)> {
    source.cancel.check()?;
    let text = source.encoding.decode(source.bytes);
    let haystack = Haystack::for_needle(&text, &edit.old);
    let mut matches = haystack
        .find(&edit.old, !edit.all)
        .take_while(|_| !source.cancel.is_cancelled());
    let Some(first) = matches.next() else {
        source.cancel.check()?;
        return Err(no_match(source, &text, &edit.old, &edit.new, Sought::Text));
    };
    if !edit.all
        && let Some(second) = matches.next()
    {
        let starts = [first, second]
            .into_iter()
            .chain(matches)
            .map(|range| range.start);
        return Err(ambiguous(source, &text, starts, Sought::Text).because(Cause::Repeated));
    }

    let mut count = 0;
    let changes = std::iter::once(first).chain(matches).map(|range| {
        count += 1;
        (range, edit.new.as_str())
    });
    let bytes = splice(source, &text, changes)?;
    source.cancel.check()?;
    if bytes == source.bytes {
        return Err(Code::InvalidArgument.error(
            "The old and new text differ only in line endings, which an edit keeps. \
             To convert them, write the whole file.",
        ));
    }
    Ok((bytes, count))
}
