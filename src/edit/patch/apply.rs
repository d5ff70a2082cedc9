//! Places a file's hunks and turns them into splices. Context lines are only looked for, never rewritten.

use std::cell::LazyCell;
use std::ops::Range;

use super::{Hunk, Line};
use crate::edit::Source;
use crate::edit::find::{Haystack, Slack, line_end};
use crate::edit::miss::{ambiguous, no_match};
use crate::edit::splice::splice;
use crate::error::{Code, Error, Result};
use crate::text::quote;

/// Gives the new bytes, or the index of the hunk that failed and why.
pub fn apply(source: Source, hunks: &[Hunk]) -> std::result::Result<Vec<u8>, (usize, Error)> {
    let text = source.encoding.decode(source.bytes);
    let exact = Haystack::new(&text, Slack::Ending);
    let loose = LazyCell::new(|| Haystack::new(&text, Slack::TrailingSpace));
    let mut changes = Vec::new();
    let mut cursor = 0;
    for (index, hunk) in hunks.iter().enumerate() {
        let named = |error: Error| {
            (
                index,
                error.within(format!("Hunk {} of {}", index + 1, hunks.len())),
            )
        };
        let start = match hunk.anchors.is_empty() && hunk.old_lines().is_empty() {
            true => place_addition(&text, hunks, index, cursor),
            false => place(source, &text, hunk, cursor, &exact, || &loose),
        };
        let start = start.map_err(named)?;
        cursor = collect(&text, hunk, start, &mut changes);
    }
    changes.sort_by_key(|(range, _)| (range.start, range.end));
    if changes
        .windows(2)
        .any(|pair| pair[0].0.end > pair[1].0.start)
    {
        return Err((
            0,
            Code::InvalidArgument.error(format!(
                "Two hunks change the same lines of {}. Merge them.",
                source.path
            )),
        ));
    }
    keep_final_newline(&text, &mut changes);
    splice(
        source,
        &text,
        changes
            .iter()
            .map(|(range, new)| (range.clone(), new.as_str())),
    )
    .map_err(|error| (0, error))
}

/// A hunk of added lines alone follows a hunk of context alone, or else ends the file.
fn place_addition(text: &str, hunks: &[Hunk], index: usize, cursor: usize) -> Result<usize> {
    let hunk = &hunks[index];
    match index.checked_sub(1).map(|before| &hunks[before]) {
        _ if hunk.at_end || text.is_empty() => Ok(text.len()),
        Some(before) if before.is_context_only() => Ok(cursor),
        _ if !hunk.is_numbered && index + 1 == hunks.len() => Ok(text.len()),
        _ => Err(Code::AmbiguousMatch.error(
            "It only adds lines, and does not show where. Give an unchanged line next to them.",
        )),
    }
}

/// The offset of the hunk's first line. Like an edit, a hunk must fit one place only; anchors, the end-of-file mark
/// and the hunk before it narrow the choice.
fn place<'h>(
    source: Source,
    text: &str,
    hunk: &Hunk,
    cursor: usize,
    exact: &Haystack,
    loose: impl Fn() -> &'h Haystack<'h>,
) -> Result<usize> {
    source.cancel.check()?;
    let anchors = find_anchors(source, text, &hunk.anchors)?;
    let mut old_lines = hunk.old_lines();
    // Models take a file's final newline for one more, empty, line.
    if hunk.lines.last() == Some(&Line::Keep(""))
        && old_lines.len() > 1
        && loose().find_lines(&old_lines.join("\n")).next().is_none()
    {
        old_lines.pop();
    }
    let old = old_lines.join("\n");
    let choose = |haystack: &Haystack, cursor: usize| -> Vec<usize> {
        let ends_file = |&start: &usize| {
            (0..old_lines.len()).fold(start, |at, _| next_line(text, at)) == text.len()
        };
        let all: Vec<usize> = haystack.find_lines(&old).collect();
        let from = |offset: usize| &all[all.partition_point(|&start| start < offset)..];
        // The hunk before may have been under the same anchor.
        let open = &anchors[anchors
            .partition_point(|&anchor| anchor < cursor)
            .saturating_sub(1)..];
        // The first place is the one meant, unless the anchor's block holds a second.
        let under = |&anchor: &usize| {
            let mut places = from(anchor.max(cursor)).iter().copied();
            let first = places
                .next()
                .filter(|&start| !leaves_block(&text[anchor..start]));
            let second = places.next().filter(|&start| {
                first.is_some() && stays_in_block(&text[anchor..line_end(text, start)])
            });
            first.into_iter().chain(second)
        };
        match () {
            () if hunk.at_end => all.last().copied().filter(ends_file).into_iter().collect(),
            () if anchors.is_empty() => from(cursor).to_vec(),
            () => open.iter().flat_map(under).take(100).collect(),
        }
    };
    // Under an anchor the nearest lines are meant, even if later ones match more exactly.
    let exactly = |cursor| Some(choose(exact, cursor)).filter(|places| !places.is_empty());
    let search = |cursor| {
        anchors
            .is_empty()
            .then(|| exactly(cursor))
            .flatten()
            .unwrap_or_else(|| choose(loose(), cursor))
    };
    let mut places = match old_lines.is_empty() {
        true if hunk.at_end => vec![text.len()],
        true => anchors
            .iter()
            .map(|&anchor| next_line(text, anchor))
            .collect(),
        false => Some(search(cursor))
            .filter(|places| !places.is_empty() || cursor == 0)
            .unwrap_or_else(|| search(0)),
    };
    places.dedup();
    match places[..] {
        [only] => Ok(only),
        [] if loose().find_lines(&old).next().is_some() => {
            let place = if hunk.at_end { "at the end of the file" } else { "in the block of the @@ line" };
            Err(Code::NoMatch
                .error(format!("Its lines are in {}, but not {place}. Correct or remove that mark.", source.path)))
        }
        [] if exact.find(&old, false).next().is_some() => Err(Code::NoMatch.error(format!(
            "{} has this text only as part of longer lines. Give each line whole, with its indentation.",
            source.path
        ))),
        [] => Err(no_match(source, text, &old, &hunk.new_lines().join("\n"))),
        _ => Err(ambiguous(source.path, text, places.into_iter())),
    }
}

/// The lines that are not blank, each with its indentation apart.
fn indented(stretch: &str) -> impl Iterator<Item = (usize, &str)> {
    stretch
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| (line.len() - line.trim_start().len(), line.trim_start()))
}

/// Whether all of `stretch` is indented under its first line.
fn stays_in_block(stretch: &str) -> bool {
    let mut lines = indented(stretch);
    lines
        .next()
        .is_some_and(|(level, _)| lines.all(|(indent, _)| indent > level))
}

/// Whether `stretch`, which starts at an anchor that opens an indented block, goes on into the next such block.
fn leaves_block(stretch: &str) -> bool {
    let mut lines = indented(stretch);
    let (Some((level, _)), Some((inner, _))) = (lines.next(), lines.next()) else {
        return false;
    };
    let continues = |line: &str| {
        [
            "else", "elif", "except", "catch", "finally", "where", "case", "default", "public:",
            "private:",
        ]
        .iter()
        .any(|word| line.starts_with(word))
    };
    inner > level
        && lines.any(|(indent, line)| {
            indent <= level
                && line.starts_with(char::is_alphabetic)
                && !continues(line)
                && line.trim_end().ends_with([':', '{', '('])
        })
}

/// The lines that the last anchor may mean: for each place of an anchor, the next place of the one after it.
fn find_anchors(source: Source, text: &str, anchors: &[&str]) -> Result<Vec<usize>> {
    let mut places: Vec<usize> = Vec::new();
    for anchor in anchors {
        source.cancel.check()?;
        let lines = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
            let mut end = 0;
            let starts = text.split_inclusive('\n').map(|line| {
                end += line.len();
                (end - line.len(), line.trim())
            });
            starts
                .filter(|(_, line)| test(line))
                .map(|(start, _)| start)
                .collect()
        };
        // Models often give only the start of a definition, as in `@@ def run`.
        let opens = |line: &str| {
            line.strip_prefix(anchor)
                .is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
        };
        let all = Some(lines(&|line| line == *anchor))
            .filter(|all| !all.is_empty())
            .unwrap_or_else(|| lines(&opens));
        let next = |&outer: &usize| {
            all.get(all.partition_point(|&start| start <= outer))
                .copied()
        };
        places = if places.is_empty() {
            all
        } else {
            places.iter().filter_map(next).collect()
        };
        if places.is_empty() {
            return Err(Code::NoMatch.error(format!(
                "{} has no line {} where this hunk could follow. After @@, put a line copied from the file, or nothing.",
                source.path,
                quote(anchor)
            )));
        }
    }
    Ok(places)
}

fn next_line(text: &str, at: usize) -> usize {
    (line_end(text, at) + 1).min(text.len())
}

/// Adds one change for each run of removed and added lines, and gives the offset after the hunk.
fn collect(
    text: &str,
    hunk: &Hunk,
    start: usize,
    changes: &mut Vec<(Range<usize>, String)>,
) -> usize {
    let is_kept = |line: &Line| matches!(line, Line::Keep(_));
    let mut at = start;
    for run in hunk.lines.chunk_by(|a, b| is_kept(a) == is_kept(b)) {
        let (from, mut new) = (at, String::new());
        for line in run {
            match line {
                Line::Add(added) => new.extend([added, "\n"]),
                Line::Keep(_) | Line::Remove(_) => at = next_line(text, at),
            }
        }
        if !run.iter().any(is_kept) {
            changes.push((from..at, new));
        }
    }
    at
}

/// A file that has no final newline has none after its last lines change.
fn keep_final_newline(text: &str, changes: &mut Vec<(Range<usize>, String)>) {
    if text.is_empty() || text.ends_with('\n') {
        return;
    }
    let (mut start, mut new) = (text.len(), String::new());
    let count = changes.len();
    while let Some((range, earlier)) = changes.pop_if(|(range, _)| range.end == start) {
        (start, new) = (range.start, earlier + &new);
    }
    if changes.len() == count {
        return;
    }
    let without_ending = |text: &str| {
        text.strip_suffix('\n')
            .map_or(text, |line| line.strip_suffix('\r').unwrap_or(line))
            .len()
    };
    if new.is_empty() {
        start = without_ending(&text[..start]);
    } else if start == text.len() {
        new.insert(0, '\n');
    }
    new.truncate(without_ending(&new));
    changes.push((start..text.len(), new));
}
