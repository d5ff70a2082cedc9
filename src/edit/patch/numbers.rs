//! Places hunks by a unified diff's line numbers. Models make these up, so they are believed only if every hunk that has
//! them is where they say.

use super::Hunk;
use crate::cancel::Cancel;
use crate::edit::find::skip_lines;
use crate::error::Result;
use crate::text::count_lines;

pub fn numbers_hold(text: &str, hunks: &[Hunk], cancel: &Cancel) -> Result<bool> {
    for hunk in hunks {
        cancel.check()?;
        if hunk.numbers.is_some() && numbered_place(text, hunk).is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Where a hunk's line numbers put it, if its old lines are there.
pub fn numbered_place(text: &str, hunk: &Hunk) -> Option<usize> {
    let numbers = hunk.numbers?;
    let old = hunk.old_lines();
    if numbers.old_count == 0 && old.is_empty() {
        let is_in_file = numbers.first <= count_lines(text);
        return is_in_file.then(|| skip_lines(text, 0, numbers.first));
    }
    let mut expected = vec![""; hunk.edges.before];
    expected.extend(&old);
    let counted_after = numbers.old_count.saturating_sub(expected.len());
    expected.extend(std::iter::repeat_n("", counted_after.min(hunk.edges.after)));
    if expected.is_empty() {
        return None;
    }
    let start = skip_lines(text, 0, numbers.first.checked_sub(1)?);
    let real = text[start..].lines().take(expected.len());
    let is_there = real
        .map(str::trim_end)
        .eq(expected.iter().map(|line| line.trim_end()));
    is_there.then(|| skip_lines(text, start, hunk.edges.before))
}
