//! Says where the matches are on a line that is too long to show whole.

use std::ops::Range;

use super::pattern::Pattern;

const MAX_COLUMNS: usize = 10;

#[derive(Clone)]
pub struct Columns {
    /// The character at which each match starts, counted from 1 as `read_file` counts it.
    pub starts: Vec<usize>,
    /// The rest of the line is known to have no match.
    pub is_complete: bool,
}

impl Columns {
    /// `first` is the first match, in bytes. It may go on past the end of `line`.
    pub fn of(
        pattern: &Pattern,
        line: &str,
        first: Range<usize>,
        go_on: &dyn Fn() -> bool,
    ) -> Self {
        let mut starts = Vec::new();
        let mut found = first;
        let mut column = 1;
        let mut counted_to = 0;
        let is_complete = loop {
            let start = found.start.min(line.len());
            column += line[counted_to..start].chars().count();
            counted_to = start;
            starts.push(column);

            let from = found.end.max(found.start + 1);
            if from >= line.len() {
                break true;
            }
            match pattern.find_within(line, line.ceil_char_boundary(from), go_on) {
                Ok(None) => break true,
                Ok(Some(next)) if starts.len() < MAX_COLUMNS => found = next,
                // The line matches all the same if the pattern is too slow on the rest of it.
                Ok(Some(_)) | Err(_) => break false,
            }
        };
        Self {
            starts,
            is_complete,
        }
    }
}
