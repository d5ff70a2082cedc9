//! Turns a file's hunks into splices. Context lines are only looked for, never rewritten.

use std::ops::Range;

use super::hunk::{Hunk, Line};
use super::place::{Locator, Placement};
use crate::edit::Source;
use crate::edit::find::{next_line, without_ending};
use crate::edit::splice::splice;
use crate::error::{Code, Error, Result};

pub struct Applied {
    pub bytes: Vec<u8>,
    /// The index of a hunk that went at the end of the file for want of a place, though other changes follow it.
    pub appended_early: Option<usize>,
}

struct Replacement {
    range: Range<usize>,
    new: String,
}

/// An error comes with the index of the hunk that failed.
pub fn apply(source: Source, hunks: &[Hunk]) -> std::result::Result<Applied, (usize, Error)> {
    let text = source.encoding.decode(source.bytes);
    let mut locator = Locator::new(source, &text, hunks).map_err(|error| (0, error))?;
    let mut replacements = Vec::new();
    let mut appended = Vec::new();
    let mut appended_early = None;
    let mut final_newline = text.is_empty() || text.ends_with('\n');
    for (index, hunk) in hunks.iter().enumerate() {
        let placement = locator.place(hunk).map_err(|error| {
            let name = format!("Hunk {} of {}", index + 1, hunks.len());
            (index, error.within(name))
        })?;
        let end = match placement {
            Placement::At(start) => {
                appended_early = appended.first().copied();
                add_replacements(&text, hunk, start, &mut replacements)
            }
            Placement::Appended => {
                appended.push(index);
                text.len()
            }
            Placement::Nowhere => continue,
        };
        if end == text.len() {
            final_newline = hunk.final_newline.unwrap_or(final_newline);
        }
    }
    for index in appended {
        add_replacements(&text, &hunks[index], text.len(), &mut replacements);
    }
    let bytes = apply_replacements(source, &text, replacements, final_newline);
    Ok(Applied {
        bytes: bytes.map_err(|error| (0, error))?,
        appended_early,
    })
}

fn apply_replacements(
    source: Source,
    text: &str,
    mut replacements: Vec<Replacement>,
    final_newline: bool,
) -> Result<Vec<u8>> {
    replacements.sort_by_key(|replacement| (replacement.range.start, replacement.range.end));
    let has_overlap = replacements
        .windows(2)
        .any(|pair| pair[0].range.end > pair[1].range.start);
    if has_overlap {
        return Err(Code::InvalidArgument.error(format!(
            "Two hunks change the same lines of {}. Merge them.",
            source.path
        )));
    }
    end_file(text, &mut replacements, final_newline);
    let changes = replacements
        .iter()
        .map(|replacement| (replacement.range.clone(), replacement.new.as_str()));
    splice(source, text, changes)
}

/// Adds one replacement for each run of removed and added lines, and gives the offset after the hunk.
fn add_replacements(
    text: &str,
    hunk: &Hunk,
    start: usize,
    replacements: &mut Vec<Replacement>,
) -> usize {
    let mut at = start;
    for run in hunk.lines.chunk_by(|a, b| a.is_kept() == b.is_kept()) {
        let run_start = at;
        let mut new = String::new();
        for line in run {
            match line {
                Line::Add(added) => new.extend([added, "\n"]),
                Line::Keep(_) | Line::Remove(_) => at = next_line(text, at),
            }
        }
        if !run.iter().any(Line::is_kept) {
            replacements.push(Replacement {
                range: run_start..at,
                new,
            });
        }
    }
    at
}

/// Replacements are of whole lines, each with its newline. This corrects those at the end of a file that has no final
/// newline, or is to have none.
fn end_file(text: &str, replacements: &mut Vec<Replacement>, final_newline: bool) {
    let reaches_end = replacements
        .last()
        .is_some_and(|last| last.range.end == text.len());
    let has_open_line = !text.is_empty() && !text.ends_with('\n');
    if !reaches_end || (final_newline && !has_open_line) {
        return;
    }
    // The replacements that run without a gap to the end of the file become one.
    let mut start = text.len();
    let mut new = String::new();
    while let Some(earlier) = replacements.pop_if(|last| last.range.end == start) {
        start = earlier.range.start;
        new = earlier.new + &new;
    }
    if start == text.len() && has_open_line {
        new.insert(0, '\n');
    }
    if !final_newline {
        if new.is_empty() {
            start = without_ending(&text[..start]).len();
        }
        new.truncate(without_ending(&new).len());
    }
    replacements.push(Replacement {
        range: start..text.len(),
        new,
    });
}
