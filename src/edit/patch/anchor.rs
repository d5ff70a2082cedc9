//! Finds the lines that a hunk's `@@` lines name. A line may be in the file many times, so an anchor has a list of places.

use super::block::{block_end, starts_with_words};
use crate::edit::Source;
use crate::edit::find::next_line;
use crate::error::{Code, Result};
use crate::text::quote;

/// A place that the next hunk follows: that of an `@@` line, or of a hunk of context only.
#[derive(Clone, Copy)]
pub struct Anchor {
    pub start: usize,
    pub end: usize,
    /// The line whose block is meant.
    pub head: usize,
    /// A hunk may change the line that its `@@` names, but follows context that stands before it.
    pub is_context: bool,
}

/// The places that the last of `lines` may mean: for each place of one anchor, the next place of the one after it.
pub fn find_anchors(
    source: Source,
    text: &str,
    context: Vec<Anchor>,
    lines: &[&str],
) -> Result<Vec<Anchor>> {
    let mut anchors = context;
    for &line in lines {
        source.cancel.check()?;
        let found = lines_like(text, line);
        let is_in_file = !found.is_empty();
        anchors = if anchors.is_empty() {
            found
        } else {
            nest(text, &anchors, &found)
        };
        if !anchors.is_empty() {
            continue;
        }
        let (path, line) = (source.path, quote(line));
        let problem = if is_in_file {
            format!("{path} has no line {line} after the lines that the patch gives before it.")
        } else {
            format!("{path} has no line {line}.")
        };
        let error = Code::NoMatch
            .error(problem)
            .and("After @@, put a line from above the change, copied from the file, or nothing.");
        return Err(source.with_encoding_note(error));
    }
    Ok(anchors)
}

/// For each place of `outer`, the next place of `inner`. After a hunk of context, an `@@` line may also name the block
/// that this context is in.
fn nest(text: &str, outer: &[Anchor], inner: &[Anchor]) -> Vec<Anchor> {
    let count_before = |anchor: &Anchor| inner.partition_point(|line| line.start < anchor.end);
    let mut nested = Vec::new();
    // Places between the same two inner lines are taken together, so that no text is searched twice.
    for group in outer.chunk_by(|a, b| count_before(a) == count_before(b)) {
        let (before, after) = inner.split_at(count_before(&group[0]));
        if let Some(&Anchor { head, .. }) = before.last() {
            let group_end = group[group.len() - 1].end;
            let end = block_end(&text[..group_end], head);
            let enclosed = group
                .iter()
                .filter(|anchor| anchor.is_context && anchor.start < end);
            nested.extend(enclosed.map(|&anchor| Anchor { head, ..anchor }));
        }
        nested.extend(after.first());
    }
    nested.sort_by_key(|anchor| anchor.end);
    nested
}

/// The lines that are `wanted` once they are trimmed, or failing that start with it, as in `@@ def run`.
pub fn lines_like(text: &str, wanted: &str) -> Vec<Anchor> {
    let whole = lines_where(text, |line| line == wanted);
    if !whole.is_empty() {
        return whole;
    }
    lines_where(text, |line| starts_with_words(line, wanted))
}

/// The lines that pass `test` once they are trimmed.
fn lines_where(text: &str, test: impl Fn(&str) -> bool) -> Vec<Anchor> {
    let mut anchors = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let end = next_line(text, start);
        if test(text[start..end].trim()) {
            anchors.push(Anchor {
                start,
                end,
                head: start,
                is_context: false,
            });
        }
        start = end;
    }
    anchors
}
