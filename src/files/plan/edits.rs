//! The diff that a patch's author is shown. The plan's own diff has every line of a file that is moved or deleted, which
//! whoever approves it needs, but which would hide the edits from a reader who is shown only the start.

use super::{Change, Plan, Write, diff_of};
use crate::limits::Limits;

impl Plan {
    /// The diff without deleted files, and with each moved file compared to what was at its old path. `None` if the
    /// plan has neither, so that [`Plan::diff`] is the same.
    pub fn diff_of_edits(&self, limits: &Limits) -> Option<String> {
        if !self.changes.iter().any(moves_or_deletes) {
            return None;
        }
        let mut diff = String::new();
        for change in &self.changes {
            let file_diff = match change {
                Change::Delete { .. } => continue,
                Change::Write(write) if write.moved_from().is_some() => {
                    self.diff_of_moved(write, limits, diff.len())
                }
                _ => change.diff(limits, diff.len()),
            };
            diff.push_str(&file_diff);
        }
        Some(diff)
    }

    fn diff_of_moved(&self, write: &Write, limits: &Limits, used: usize) -> String {
        let old = self.content_before(write);
        let new = Some(write.bytes.as_slice());
        if old == new {
            return String::new();
        }
        diff_of(&write.place.shown, old, new, write.hints(), limits, used)
    }
}

fn moves_or_deletes(change: &Change) -> bool {
    match change {
        Change::Write(write) => write.moved_from().is_some(),
        Change::Delete { .. } => true,
        _ => false,
    }
}
