//! Prints grep's matches and their context.

use std::fmt::Write;

use crate::search::{Found, Hit};

/// As ripgrep prints them: `:` around a match's line number, `-` around a context line's, and `--` at a gap.
pub fn matched_lines(items: &[Found]) -> String {
    let mut printer = Printer::default();
    for (index, Found { path, hit, .. }) in items.iter().enumerate() {
        let Some(hit) = hit else { continue };
        if let Some(before) = &hit.before {
            let first = hit.line - before.len();
            printer.mark_gap_before(path, first);
            for (number, line) in (first..).zip(before) {
                printer.print(path, number, '-', line);
            }
        }
        for (number, line) in (hit.line..).zip(hit.text.split('\n')) {
            printer.print(path, number, ':', line);
        }
        // Context stops at the next match, which is printed as a match.
        let next_hit = match items.get(index + 1) {
            Some(next) if next.path == *path => next.hit.as_ref(),
            _ => None,
        };
        let end = next_hit.map_or(usize::MAX, |next| next.line);
        for (number, line) in (hit.last_line + 1..end).zip(hit.after.iter().flatten()) {
            printer.print(path, number, '-', line);
        }
    }
    printer.text.pop();
    printer.text
}

/// Where the matches are on the lines that are cut, so that each can be read.
pub fn columns_note(items: &[Found]) -> Option<String> {
    let mut places = Vec::new();
    for Found { path, hit, .. } in items {
        let Some(hit) = hit else { continue };
        let Some(columns) = &hit.columns else {
            continue;
        };
        let starts: Vec<String> = columns.starts.iter().map(usize::to_string).collect();
        let noun = if starts.len() == 1 {
            "column"
        } else {
            "columns"
        };
        let more = if columns.is_complete {
            ""
        } else {
            " and maybe more"
        };
        places.push(format!(
            "{path}:{} at {noun} {}{more}",
            hit.line,
            starts.join(", ")
        ));
    }
    if places.is_empty() {
        return None;
    }
    let places = places.join("; ");
    Some(format!(
        "Long lines are cut; read_file takes offset and column. Matches: {places}."
    ))
}

/// How many lines `hit` has on its longer side, past its first line.
pub fn reach(hit: &Hit) -> usize {
    let before = hit.before.as_ref().map_or(0, Vec::len);
    let after = hit.after.as_ref().map_or(0, Vec::len);
    before.max(hit.text.matches('\n').count() + after)
}

/// Keeps the first line of `hit`, and up to `reach` lines on each side of that.
pub fn narrow(hit: &mut Hit, reach: usize) {
    if let Some(before) = &mut hit.before {
        before.drain(..before.len().saturating_sub(reach));
    }
    let later_lines = hit.text.matches('\n').count();
    if let Some((end, _)) = hit.text.match_indices('\n').nth(reach) {
        hit.text.truncate(end);
    }
    if let Some(after) = &mut hit.after {
        after.truncate(reach.saturating_sub(later_lines));
    }
}

#[derive(Default)]
struct Printer<'a> {
    text: String,
    last_path: &'a str,
    last_line: usize,
}

impl<'a> Printer<'a> {
    fn mark_gap_before(&mut self, path: &str, number: usize) {
        let follows_on = path == self.last_path && number <= self.last_line + 1;
        if !self.text.is_empty() && !follows_on {
            self.text.push_str("--\n");
        }
    }

    /// A line that has been printed already is left out.
    fn print(&mut self, path: &'a str, number: usize, mark: char, line: &str) {
        if path == self.last_path && number <= self.last_line {
            return;
        }
        // A file is taken for text by its start, so a later line may hold a NUL.
        let line = line.replace('\0', "\u{2400}");
        let _ = writeln!(self.text, "{path}{mark}{number}{mark}{line}");
        self.last_path = path;
        self.last_line = number;
    }
}
