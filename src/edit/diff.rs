//! Unified diffs, in bounded time and size.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline, group_diff_ops};

use super::find::line_end;
use super::splice::{common_prefix, common_suffix};
use crate::text::{line_number_at, line_start};

const CONTEXT: usize = 3;
/// After this long the diff stays correct but may no longer be the shortest.
const TIMEOUT: Duration = Duration::from_millis(200);
/// How many lines of each side are compared at a time.
const WINDOW_LINES: usize = 20_000;

/// The diff from `old` to `new`, where `None` is a file that does not exist. It is cut at `max_bytes`, and says so.
pub fn unified_diff(path: &str, old: Option<&str>, new: Option<&str>, max_bytes: usize) -> String {
    let name = |side: Option<&str>, prefix| {
        side.map_or("/dev/null".to_owned(), |_| format!("{prefix}/{path}"))
    };
    let mut diff = format!("--- {}\n+++ {}\n", name(old, 'a'), name(new, 'b'));
    let (mut old, mut new) = (Side::new(old), Side::new(new));
    let deadline = Instant::now() + TIMEOUT;

    let tail = common_suffix(old.rest, new.rest);
    let unchanged = tail - after_lines(&old.rest[old.rest.len() - tail..], 2 * CONTEXT + 1);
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
            diff.push_str("\n... [truncated]\n");
            break;
        }
    }
    diff
}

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

    fn span(&self, start: usize, end: usize) -> String {
        format!(
            "{},{}",
            self.lines_before + start + usize::from(end > start),
            end - start
        )
    }
}

fn after_lines(text: &str, lines: usize) -> usize {
    (0..lines).fold(0, |at, _| (line_end(text, at) + 1).min(text.len()))
}

/// Writes the hunks of the next window and moves both sides past them. False when the diff is full.
fn compare_window(
    old: &mut Side,
    new: &mut Side,
    deadline: Instant,
    diff: &mut String,
    max_bytes: usize,
) -> bool {
    let (old_lines, new_lines) = (old.window(), new.window());
    let mut ops =
        capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, Some(deadline));
    // What differs at the edge of a window may be only the edge. It is left for the next one.
    if old_lines.len().max(new_lines.len()) == WINDOW_LINES
        && let Some(calm) = ops
            .iter()
            .rposition(|op| op.tag() == DiffTag::Equal && op.old_range().len() > 2 * CONTEXT)
        && calm > 0
    {
        ops.truncate(calm + 1);
    }
    let mut done = (old_lines.len(), new_lines.len());
    let ends_calm = ops
        .last()
        .is_some_and(|op| op.tag() == DiffTag::Equal && op.old_range().len() > 2 * CONTEXT);
    for hunk in group_diff_ops(ops, CONTEXT) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else {
            continue;
        };
        let (old_start, new_start) = (first.old_range().start, first.new_range().start);
        let (old_end, new_end) = (last.old_range().end, last.new_range().end);
        let _ = writeln!(
            diff,
            "@@ -{} +{} @@",
            old.span(old_start, old_end),
            new.span(new_start, new_end)
        );
        for (tag, old_range, new_range) in hunk.iter().map(|op| op.as_tag_tuple()) {
            let (sign, added) = if tag == DiffTag::Equal {
                (' ', 0..0)
            } else {
                ('-', new_range)
            };
            let lines = old_lines[old_range].iter().map(|line| (sign, line));
            for (sign, line) in lines.chain(new_lines[added].iter().map(|line| ('+', line))) {
                diff.push(sign);
                diff.push_str(&line[..line.ceil_char_boundary(max_bytes)]);
                if diff.len() > max_bytes {
                    return false;
                }
                diff.extend((!line.ends_with('\n')).then_some("\n\\ No newline at end of file\n"));
            }
        }
        if ends_calm {
            done = (old_end, new_end);
        }
    }
    old.skip(after_lines(old.rest, done.0));
    new.skip(after_lines(new.rest, done.1));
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
