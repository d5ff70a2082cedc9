//! Knows what of the agent's is running, and so whose a change is.
//!
//! A scan cannot tell when a change was made, only that it was since the scan before. So there is a scan whenever a
//! command starts or ends, and each gives all that it finds to whoever was running since the last.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::event::Author;
use super::origins::Attributed;
use crate::files::mirror::Difference;

#[derive(Default)]
pub struct Activity {
    /// How many commands, snippets and custom tools are running.
    executing: usize,
    /// How many process groups are alive.
    background: usize,
    /// Who has been running since the last scan. `None` for nobody.
    author: Option<Author>,
    /// A scan has failed, so the next finds the changes of more than one stretch of time.
    is_mixed: bool,
    /// What each execution has changed so far.
    summaries: HashMap<u64, Summary>,
    next_id: u64,
}

/// For each path, what it held at first and what it holds now.
pub type Summary = BTreeMap<PathBuf, Attributed>;

impl Activity {
    pub fn is_idle(&self) -> bool {
        self.running().is_none()
    }

    pub fn is_executing(&self) -> bool {
        self.executing > 0
    }

    /// Nothing runs any more, but something has since the last scan.
    pub fn needs_scan(&self) -> bool {
        self.author != self.running()
    }

    fn running(&self) -> Option<Author> {
        if self.executing > 0 {
            Some(Author::Command)
        } else if self.background > 0 {
            Some(Author::Uncertain)
        } else {
            None
        }
    }

    pub fn start_execution(&mut self) -> u64 {
        self.executing += 1;
        self.author = Some(Author::Command);
        self.next_id += 1;
        self.summaries.insert(self.next_id, Summary::new());
        self.next_id
    }

    /// Its summary still gets what the next scan finds.
    pub fn end_execution(&mut self) {
        self.executing -= 1;
    }

    pub fn take_summary(&mut self, id: u64) -> Summary {
        self.summaries.remove(&id).unwrap_or_default()
    }

    pub fn start_background(&mut self) {
        self.background += 1;
        self.author.get_or_insert(Author::Uncertain);
    }

    pub fn end_background(&mut self) {
        self.background -= 1;
    }

    /// The next scan finds changes that may be anybody's.
    pub fn mix(&mut self) {
        self.is_mixed = true;
    }

    /// For a conversation that ended while something was running.
    pub fn assume_interrupted(&mut self) {
        self.author.get_or_insert(Author::Uncertain);
    }

    /// Whose the changes since the last scan are.
    pub fn author(&self) -> Option<Author> {
        match self.author {
            Some(_) if self.is_mixed => Some(Author::Uncertain),
            author => author,
        }
    }

    /// The same, for a scan of the whole root that begins now.
    pub fn take_author(&mut self) -> Option<Author> {
        let author = self.author();
        self.author = self.running();
        self.is_mixed = false;
        author
    }

    /// For a scan that did not finish.
    pub fn put_back(&mut self, author: Option<Author>) {
        if author.is_none() {
            return;
        }
        if author == Some(Author::Uncertain) && self.author == Some(Author::Command) {
            // The next scan finds the command's changes together with the uncertain ones.
            self.is_mixed = true;
        } else {
            self.author = author;
        }
    }

    pub fn add_to_summaries(&mut self, changes: &[Attributed]) {
        for summary in self.summaries.values_mut() {
            for change in changes {
                let path = &change.difference.path;
                let old = match summary.remove(path) {
                    Some(earlier) => earlier.difference.old,
                    None => change.difference.old.clone(),
                };
                let difference = Difference {
                    old,
                    ..change.difference.clone()
                };
                summary.insert(
                    path.clone(),
                    Attributed {
                        difference,
                        ..change.clone()
                    },
                );
            }
        }
    }
}
