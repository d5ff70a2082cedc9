//! Lists folders, finds files by name and finds lines by content.
//!
//! All three searches run on the walker in `files::walk`, give their results in path order, and stop as soon as they
//! have enough. `glob` and `grep` share their work among threads, and use the index when there is one.

mod glob;
mod grep;
mod index;
mod list;
mod parallel;

pub use glob::{GlobQuery, glob};
pub use grep::{Found, GrepQuery, Pattern, Syntax, grep};
pub use index::Lease;
pub use list::{Listed, list};

use crate::cancel::Cancel;
use crate::files::walk::{Entry, Skip, Status};
use crate::files::{Kind, Root};

/// Where a search runs.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub root: &'a Root,
    pub index: Option<&'a Lease>,
    pub skip: Skip,
    pub cancel: &'a Cancel,
}

pub struct Results<T> {
    pub items: Vec<T>,
    /// Something that matched was left out.
    pub truncated: bool,
    /// Why some of what comes before the cut could not be searched.
    pub problems: Vec<String>,
    /// Complete only when the search ran to its end.
    pub skipped: Skipped,
    /// grep's `glob` let no file through.
    pub had_no_files: bool,
}

impl<T> Default for Results<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            truncated: false,
            problems: Vec::new(),
            skipped: Skipped::default(),
            had_no_files: false,
        }
    }
}

impl<T> Results<T> {
    fn problem(&mut self, message: String) {
        const MAX_PROBLEMS: usize = 20;
        match self.problems.len() {
            ..MAX_PROBLEMS => self.problems.push(message),
            MAX_PROBLEMS => self.problems.push("There are more.".into()),
            _ => {}
        }
    }

    /// Records why an entry is left out of the search.
    fn note_excluded(&mut self, entry: &Entry) {
        match &entry.status {
            Status::Unreadable(error) => self.problem(error.message.clone()),
            _ => self.skipped.note(entry),
        }
    }

    fn is_empty(&self) -> bool {
        self.items.is_empty()
            && self.problems.is_empty()
            && self.skipped.folder_count + self.skipped.file_count == 0
    }

    /// Takes over what a later part of the search noted, and gives that part's items.
    fn absorb_notes<U>(&mut self, part: Results<U>) -> Vec<U> {
        for problem in part.problems {
            self.problem(problem);
        }
        self.skipped.folders.extend(part.skipped.folders);
        self.skipped.folders.truncate(Skipped::MAX_NAMED);
        self.skipped.folder_count += part.skipped.folder_count;
        self.skipped.file_count += part.skipped.file_count;
        part.items
    }

    fn truncate(mut self, limit: usize) -> Self {
        self.truncated = self.items.len() > limit;
        self.items.truncate(limit);
        self
    }
}

/// What the skip rules kept a search from looking at.
#[derive(Default)]
pub struct Skipped {
    /// The first few.
    pub folders: Vec<String>,
    pub folder_count: usize,
    pub file_count: usize,
}

impl Skipped {
    const MAX_NAMED: usize = 8;

    fn note(&mut self, entry: &Entry) {
        if !matches!(entry.status, Status::Heavy | Status::Ignored) || entry.name() == ".git" {
            return;
        }
        if entry.kind != Kind::Folder {
            self.file_count += 1;
            return;
        }
        self.folder_count += 1;
        if self.folders.len() < Self::MAX_NAMED {
            self.folders.push(entry.path.clone());
        }
    }
}
