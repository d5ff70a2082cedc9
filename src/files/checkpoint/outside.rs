//! What paths held before someone else changed them. With the checkpoints' own entries, this gives every covered path's
//! state at every checkpoint.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::state::PathState;

#[derive(Default)]
pub struct OutsideChanges {
    /// Oldest first. A path has one record for each checkpoint after which it was first changed.
    records: HashMap<PathBuf, Vec<Record>>,
}

struct Record {
    /// Of the checkpoint that was the newest then.
    number: u64,
    before: PathState,
}

impl OutsideChanges {
    pub fn path_count(&self) -> usize {
        self.records.len()
    }

    pub fn add(&mut self, path: &Path, before: &PathState, newest: u64) {
        let records = self.records.entry(path.to_owned()).or_default();
        if records.last().is_none_or(|last| last.number < newest) {
            records.push(Record {
                number: newest,
                before: before.clone(),
            });
        }
    }

    /// What `path` held before someone first changed it after the checkpoint of that number, if someone has.
    pub fn before_first_since(&self, path: &Path, number: u64) -> Option<&PathState> {
        let mut records = self.records.get(path)?.iter();
        records
            .find(|record| record.number >= number)
            .map(|record| &record.before)
    }

    /// Forgets what none of these checkpoints can ask for. Their `numbers` ascend.
    pub fn keep_for(&mut self, numbers: &[u64]) {
        self.records.retain(|_, records| {
            // A record answers for the checkpoints that came before it, but after the record before it.
            let mut answered = 0;
            records.retain(|record| {
                let earlier = numbers.partition_point(|&number| number <= record.number);
                let is_needed = earlier > answered;
                answered = earlier;
                is_needed
            });
            !records.is_empty()
        });
    }

    pub fn states(&self) -> impl Iterator<Item = &PathState> {
        self.records.values().flatten().map(|record| &record.before)
    }
}
