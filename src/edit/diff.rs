//! Unified diffs, in bounded time and size.

use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};

use super::find::skip_lines;
use super::splice::{common_prefix, common_suffix};
use crate::text::{line_number_at, line_start};

const CONTEXT: usize = 3;
const CUT_MARK: &str = "\n... [truncated]\n";
/// After this long the diff stays correct but may no longer be the shortest.
const TIMEOUT: Duration = Duration::from_millis(200);
/// How many lines of each side are compared at a time.
const WINDOW_LINES: usize = 20_000;

/// The diff from `old` to `new`, where `None` is a file that does not exist. It is cut at `max_bytes`, and says so.
pub fn unified_diff(path: &str, old: Option<&str>, new: Option<&str>, max_bytes: usize) -> String {
    let old_name = side_name('a', path, old);
    let new_name = side_name('b', path, new);
    let mut diff = format!("--- {old_name}\n+++ {new_name}\n");
    let mut old = Side::new(old);
    let mut new = Side::new(new);
    let deadline = Instant::now() + TIMEOUT;

    // Of the end that both sides share, only the first lines can be context.
    let suffix_start = old.rest.len() - common_suffix(old.rest, new.rest);
    let unchanged = old.rest.len() - skip_lines(old.rest, suffix_start, 2 * CONTEXT + 1);
    old.rest = &old.rest[..old.rest.len() - unchanged];
    new.rest = &new.rest[..new.rest.len() - unchanged];

    while old.rest != new.rest {
        let mut head = line_start(old.rest, common_prefix(old.rest, new.rest));
        for _ in 0..CONTEXT {
            head = line_start(old.rest, head.saturating_sub(1));
        }
        old.skip(head);
        new.skip(head);
        if !compare_window(&mut old, &mut new, deadline, &mut diff, max_bytes) {
            diff.truncate(diff.floor_char_boundary(max_bytes));
            diff.push_str(CUT_MARK);
            break;
        }
    }
    diff
}

/// No line of a diff starts with a dot, so content cannot pass for the mark.
pub fn is_cut(diff: &str) -> bool {
    diff.ends_with(CUT_MARK)
}

fn side_name(prefix: char, path: &str, text: Option<&str>) -> String {
    match text {
        Some(_) => format!("{prefix}/{path}"),
        None => "/dev/null".into(),
    }
}

/// The part of the old or the new text that is still to be compared.
struct Side<'a> {
    rest: &'a str,
    lines_before: usize,
}

impl<'a> Side<'a> {
    fn new(text: Option<&'a str>) -> Self {
        Self {
            rest: text.unwrap_or_default(),
            lines_before: 0,
        }
    }

    fn skip(&mut self, bytes: usize) {
        self.lines_before += line_number_at(self.rest, bytes) - 1;
        self.rest = &self.rest[bytes..];
    }

    fn window(&self) -> Vec<&'a str> {
        self.rest.split_inclusive('\n').take(WINDOW_LINES).collect()
    }

    /// Lines of the window as a hunk's header gives them. An empty range is named by the line before it.
    fn header_range(&self, lines: Range<usize>) -> String {
        let first = self.lines_before + lines.start + usize::from(!lines.is_empty());
        format!("{first},{}", lines.len())
    }
}

/// Whether `op` is a run of equal lines that is long enough to separate two hunks.
fn is_gap(op: &DiffOp) -> bool {
    op.tag() == DiffTag::Equal && op.old_range().len() > 2 * CONTEXT
}

/// Writes the hunks of the next window and moves both sides past them. False when the diff is full.
fn compare_window(
    old: &mut Side,
    new: &mut Side,
    deadline: Instant,
    diff: &mut String,
    max_bytes: usize,
) -> bool {
    let old_lines = old.window();
    let new_lines = new.window();
    let mut ops =
        capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, Some(deadline));
    // What differs at the edge of a window may be only the edge. It is left for the next one.
    if old_lines.len().max(new_lines.len()) == WINDOW_LINES
        && let Some(last_gap) = ops.iter().rposition(is_gap)
        && last_gap > 0
    {
        ops.truncate(last_gap + 1);
    }
    let ends_in_gap = ops.last().is_some_and(is_gap);
    let mut old_done = old_lines.len();
    let mut new_done = new_lines.len();
    for hunk in group_diff_ops(ops, CONTEXT) {
        let Some(first) = hunk.first() else { continue };
        let last = hunk.last().unwrap_or(first);
        let old_range = old.header_range(first.old_range().start..last.old_range().end);
        let new_range = new.header_range(first.new_range().start..last.new_range().end);
        let _ = writeln!(diff, "@@ -{old_range} +{new_range} @@");
        for op in &hunk {
            let fits = if op.tag() == DiffTag::Equal {
                write_lines(' ', &old_lines[op.old_range()], diff, max_bytes)
            } else {
                write_lines('-', &old_lines[op.old_range()], diff, max_bytes)
                    && write_lines('+', &new_lines[op.new_range()], diff, max_bytes)
            };
            if !fits {
                return false;
            }
        }
        if ends_in_gap {
            old_done = last.old_range().end;
            new_done = last.new_range().end;
        }
    }
    old.skip(skip_lines(old.rest, 0, old_done));
    new.skip(skip_lines(new.rest, 0, new_done));
    true
}

/// False when the diff is full.
fn write_lines(sign: char, lines: &[&str], diff: &mut String, max_bytes: usize) -> bool {
    for line in lines {
        diff.push(sign);
        diff.push_str(&line[..line.ceil_char_boundary(max_bytes)]);
        if diff.len() > max_bytes {
            return false;
        }
        if !line.ends_with('\n') {
            diff.push_str("\n\\ No newline at end of file\n");
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_far_apart_get_a_hunk_each() {
        let old: String = (1..=100_000).map(|n| format!("{n}\n")).collect();
        let new = old
            .replace("\n5\n", "\nfive\n5\n")
            .replace("\n90000\n", "\n");
        let expected = "--- a/f\n+++ b/f\n@@ -2,6 +2,7 @@\n 2\n 3\n 4\n+five\n 5\n 6\n 7\n\
                        @@ -89997,7 +89998,6 @@\n 89997\n 89998\n 89999\n-90000\n 90001\n 90002\n 90003\n";
        assert_eq!(unified_diff("f", Some(&old), Some(&new), 10_000), expected);
    }

    #[test]
    fn a_new_file_and_a_missing_final_newline_are_marked() {
        let expected =
            "--- /dev/null\n+++ b/f\n@@ -0,0 +1,1 @@\n+a\n\\ No newline at end of file\n";
        assert_eq!(unified_diff("f", None, Some("a"), 100), expected);
    }

    #[test]
    fn a_long_diff_is_cut_and_says_so() {
        let diff = unified_diff("f", Some(""), Some(&"é\n".repeat(1000)), 100);
        assert!(diff.len() < 120 && diff.ends_with("... [truncated]\n"));
    }
}
