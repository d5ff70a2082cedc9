//! Places a file's hunks and turns them into splices. Context lines are only looked for, never rewritten.

use std::cell::OnceCell;
use std::ops::Range;

use super::{Hunk, Line};
use crate::edit::Source;
use crate::edit::find::{Haystack, Tolerance, line_end, next_line, skip_lines, without_ending};
use crate::edit::miss::{ambiguous, no_match};
use crate::edit::splice::splice;
use crate::error::{Code, Error, Result};
use crate::text::quote;

/// A second place already makes a hunk ambiguous. More are collected only to be listed in the error.
const MAX_ANCHORED_PLACES: usize = 100;

/// A line that starts with one of these continues the block above it.
const CONTINUATIONS: &[&str] = &[
    "else", "elif", "except", "catch", "finally", "where", "case", "default", "public:", "private:",
];

struct Replacement {
    range: Range<usize>,
    new: String,
}

/// Gives the new bytes, or the index of the hunk that failed and why.
pub fn apply(source: Source, hunks: &[Hunk]) -> std::result::Result<Vec<u8>, (usize, Error)> {
    let text = source.encoding.decode(source.bytes);
    let locator = Locator::new(source, &text);
    let mut replacements = Vec::new();
    let mut cursor = 0;
    for (index, hunk) in hunks.iter().enumerate() {
        let start = if hunk.anchors.is_empty() && hunk.old_lines().is_empty() {
            place_addition(&text, hunks, index, cursor)
        } else {
            locator.place(hunk, cursor)
        };
        let start = start.map_err(|error| {
            let name = format!("Hunk {} of {}", index + 1, hunks.len());
            (index, error.within(name))
        })?;
        cursor = add_replacements(&text, hunk, start, &mut replacements);
    }
    apply_replacements(source, &text, replacements).map_err(|error| (0, error))
}

fn apply_replacements(
    source: Source,
    text: &str,
    mut replacements: Vec<Replacement>,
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
    keep_final_newline(text, &mut replacements);
    let changes = replacements
        .iter()
        .map(|replacement| (replacement.range.clone(), replacement.new.as_str()));
    splice(source, text, changes)
}

/// A hunk of added lines alone follows a hunk of context alone, or else ends the file.
fn place_addition(text: &str, hunks: &[Hunk], index: usize, cursor: usize) -> Result<usize> {
    let hunk = &hunks[index];
    if hunk.at_end || text.is_empty() {
        return Ok(text.len());
    }
    if index > 0 && hunks[index - 1].is_context_only() {
        return Ok(cursor);
    }
    if !hunk.is_numbered && index + 1 == hunks.len() {
        return Ok(text.len());
    }
    Err(Code::AmbiguousMatch
        .error("It only adds lines, and does not show where. Give an unchanged line next to them."))
}

/// Finds where hunks go in one file. A place is the offset of a hunk's first line.
struct Locator<'a> {
    source: Source<'a>,
    text: &'a str,
    exact: Haystack<'a>,
    /// Ignores trailing white space. It is a copy of the text, so it is made only when needed.
    loose: OnceCell<Haystack<'a>>,
}

/// What one hunk looks for.
struct Target {
    /// The hunk's old lines, joined by LF.
    old: String,
    line_count: usize,
    /// The lines that its last `@@` may mean.
    anchors: Vec<usize>,
    at_end: bool,
}

impl<'a> Locator<'a> {
    fn new(source: Source<'a>, text: &'a str) -> Self {
        Self {
            source,
            text,
            exact: Haystack::new(text, Tolerance::Ending),
            loose: OnceCell::new(),
        }
    }

    fn loose(&self) -> &Haystack<'a> {
        self.loose
            .get_or_init(|| Haystack::new(self.text, Tolerance::TrailingSpace))
    }

    fn has_lines(&self, lines: &str) -> bool {
        self.loose().find_lines(lines).next().is_some()
    }

    /// Like an edit, a hunk must fit one place only. Anchors, the end-of-file mark and `cursor`, which is where the
    /// hunk before it ended, narrow the choice.
    fn place(&self, hunk: &Hunk, cursor: usize) -> Result<usize> {
        self.source.cancel.check()?;
        let target = self.target(hunk)?;
        let mut places = self.places(&target, cursor);
        places.dedup();
        match places[..] {
            [only] => Ok(only),
            [] => Err(self.not_found(hunk, &target.old)),
            _ => Err(ambiguous(self.source, self.text, places.into_iter())),
        }
    }

    fn target(&self, hunk: &Hunk) -> Result<Target> {
        let anchors = find_anchors(self.source, self.text, &hunk.anchors)?;
        let mut old_lines = hunk.old_lines();
        // Models take a file's final newline for one more, empty, line.
        if hunk.lines.last() == Some(&Line::Keep(""))
            && old_lines.len() > 1
            && !self.has_lines(&old_lines.join("\n"))
        {
            old_lines.pop();
        }
        Ok(Target {
            old: old_lines.join("\n"),
            line_count: old_lines.len(),
            anchors,
            at_end: hunk.at_end,
        })
    }

    fn places(&self, target: &Target, cursor: usize) -> Vec<usize> {
        if target.line_count == 0 {
            if target.at_end {
                return vec![self.text.len()];
            }
            return target
                .anchors
                .iter()
                .map(|&anchor| next_line(self.text, anchor))
                .collect();
        }
        let places = self.places_from(target, cursor);
        if places.is_empty() && cursor > 0 {
            // Hunks may be out of order.
            return self.places_from(target, 0);
        }
        places
    }

    fn places_from(&self, target: &Target, cursor: usize) -> Vec<usize> {
        // Under an anchor the nearest lines are meant, even if later ones match more exactly.
        if target.anchors.is_empty() {
            let places = self.places_in(&self.exact, target, cursor);
            if !places.is_empty() {
                return places;
            }
        }
        self.places_in(self.loose(), target, cursor)
    }

    fn places_in(&self, haystack: &Haystack, target: &Target, cursor: usize) -> Vec<usize> {
        let matches: Vec<usize> = haystack.find_lines(&target.old).collect();
        if target.at_end {
            let ends_file =
                |start| skip_lines(self.text, start, target.line_count) == self.text.len();
            return match matches.last() {
                Some(&last) if ends_file(last) => vec![last],
                _ => Vec::new(),
            };
        }
        if target.anchors.is_empty() {
            return at_or_after(&matches, cursor).to_vec();
        }

        // The hunk before may have been under the same anchor, so the last one before the cursor counts too.
        let passed = target.anchors.partition_point(|&anchor| anchor < cursor);
        let mut places = Vec::new();
        for &anchor in &target.anchors[passed.saturating_sub(1)..] {
            let candidates = at_or_after(&matches, anchor.max(cursor));
            places.extend(self.under_anchor(anchor, candidates));
            if places.len() >= MAX_ANCHORED_PLACES {
                break;
            }
        }
        places
    }

    /// The first candidate is the one meant, unless the anchor's block holds a second.
    fn under_anchor<'c>(&self, anchor: usize, candidates: &'c [usize]) -> &'c [usize] {
        let Some(&first) = candidates.first() else {
            return &[];
        };
        if leaves_block(&self.text[anchor..first]) {
            return &[];
        }
        if let Some(&second) = candidates.get(1)
            && stays_in_block(&self.text[anchor..line_end(self.text, second)])
        {
            return &candidates[..2];
        }
        &candidates[..1]
    }

    fn not_found(&self, hunk: &Hunk, old: &str) -> Error {
        let path = self.source.path;
        if self.has_lines(old) {
            let place = if hunk.at_end {
                "at the end of the file"
            } else {
                "in the block of the @@ line"
            };
            return Code::NoMatch.error(format!(
                "Its lines are in {path}, but not {place}. Correct or remove that mark."
            ));
        }
        if self.exact.find(old, false).next().is_some() {
            return Code::NoMatch.error(format!(
                "{path} has this text only as part of longer lines. Give each line whole, with its indentation."
            ));
        }
        no_match(self.source, self.text, old, &hunk.new_lines().join("\n"))
    }
}

/// The part of `offsets`, which are in order, from `start` on.
fn at_or_after(offsets: &[usize], start: usize) -> &[usize] {
    &offsets[offsets.partition_point(|&offset| offset < start)..]
}

/// The lines that are not blank, each as the length of its indentation and the text after that.
fn indented(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| (line.len() - line.trim_start().len(), line.trim_start()))
}

/// Whether all of `text` is indented under its first line.
fn stays_in_block(text: &str) -> bool {
    let mut lines = indented(text);
    let Some((level, _)) = lines.next() else {
        return false;
    };
    lines.all(|(indent, _)| indent > level)
}

/// Whether `text`, which starts at an anchor that opens an indented block, goes on into the next such block.
fn leaves_block(text: &str) -> bool {
    let mut lines = indented(text);
    let Some((level, _)) = lines.next() else {
        return false;
    };
    let is_block = lines.next().is_some_and(|(indent, _)| indent > level);
    is_block && lines.any(|(indent, line)| indent <= level && opens_block(line))
}

fn opens_block(line: &str) -> bool {
    line.starts_with(char::is_alphabetic)
        && !CONTINUATIONS.iter().any(|word| line.starts_with(word))
        && line.trim_end().ends_with([':', '{', '('])
}

/// The lines that the last anchor may mean: for each place of an anchor, the next place of the one after it.
fn find_anchors(source: Source, text: &str, anchors: &[&str]) -> Result<Vec<usize>> {
    let mut places: Vec<usize> = Vec::new();
    for &anchor in anchors {
        source.cancel.check()?;
        let mut matches = lines_where(text, |line| line == anchor);
        if matches.is_empty() {
            // Models often give only the start of a definition, as in `@@ def run`.
            matches = lines_where(text, |line| starts_with_words(line, anchor));
        }
        if places.is_empty() {
            places = matches;
        } else {
            let next_match = |&outer: &usize| at_or_after(&matches, outer + 1).first().copied();
            places = places.iter().filter_map(next_match).collect();
        }
        if places.is_empty() {
            let error = Code::NoMatch.error(format!(
                "{} has no line {} where this hunk could follow. After @@, put a line copied from the file, or \
                 nothing.",
                source.path,
                quote(anchor)
            ));
            return Err(source.with_encoding_note(error));
        }
    }
    Ok(places)
}

/// The offsets of the lines that pass `test` once they are trimmed.
fn lines_where(text: &str, test: impl Fn(&str) -> bool) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if test(line.trim()) {
            starts.push(start);
        }
        start += line.len();
    }
    starts
}

fn starts_with_words(line: &str, words: &str) -> bool {
    line.strip_prefix(words)
        .is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

/// Adds one replacement for each run of removed and added lines, and gives the offset after the hunk.
fn add_replacements(
    text: &str,
    hunk: &Hunk,
    start: usize,
    replacements: &mut Vec<Replacement>,
) -> usize {
    let is_kept = |line: &Line| matches!(line, Line::Keep(_));
    let mut at = start;
    for run in hunk.lines.chunk_by(|a, b| is_kept(a) == is_kept(b)) {
        let run_start = at;
        let mut new = String::new();
        for line in run {
            match line {
                Line::Add(added) => new.extend([added, "\n"]),
                Line::Keep(_) | Line::Remove(_) => at = next_line(text, at),
            }
        }
        if !run.iter().any(is_kept) {
            replacements.push(Replacement {
                range: run_start..at,
                new,
            });
        }
    }
    at
}

/// A file that has no final newline has none after its last lines change.
fn keep_final_newline(text: &str, replacements: &mut Vec<Replacement>) {
    let reaches_end = replacements
        .last()
        .is_some_and(|last| last.range.end == text.len());
    if text.is_empty() || text.ends_with('\n') || !reaches_end {
        return;
    }
    // The replacements that run without a gap to the end of the file become one.
    let mut start = text.len();
    let mut new = String::new();
    while let Some(earlier) = replacements.pop_if(|last| last.range.end == start) {
        start = earlier.range.start;
        new = earlier.new + &new;
    }
    if new.is_empty() {
        start = without_ending(&text[..start]).len();
    } else if start == text.len() {
        new.insert(0, '\n');
    }
    new.truncate(without_ending(&new).len());
    replacements.push(Replacement {
        range: start..text.len(),
        new,
    });
}
