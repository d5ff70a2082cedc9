//! Patches, in the format that OpenAI's models write or as a unified diff.
//!
//! `parse` reads a patch into one [`FilePatch`] for each file. `place` finds where each hunk goes, and `apply` makes
//! the new bytes.

mod anchor;
mod apply;
mod block;
mod hunk;
mod numbers;
mod parse;
mod place;
mod reader;
mod unified;

pub use apply::apply;
pub use hunk::Hunk;
pub use parse::{is_marker, named_paths, parse};

use std::borrow::Cow;

#[derive(Debug, PartialEq, Eq)]
pub struct FilePatch<'a> {
    pub path: Cow<'a, str>,
    pub action: Action<'a>,
    /// The permissions that a git diff asks for, in octal. They are not applied.
    pub mode: Option<&'a str>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Action<'a> {
    Add {
        content: String,
    },
    Delete {
        /// A unified diff lists the lines of the file that it deletes.
        hunks: Vec<Hunk<'a>>,
    },
    Update {
        move_to: Option<Cow<'a, str>>,
        hunks: Vec<Hunk<'a>>,
    },
}

impl FilePatch<'_> {
    /// Where the file moves to, unless that is where it is.
    pub fn destination(&self) -> Option<&str> {
        match &self.action {
            Action::Update {
                move_to: Some(to), ..
            } if *to != self.path => Some(to),
            _ => None,
        }
    }

    pub fn is_context_only(&self) -> bool {
        match &self.action {
            Action::Update { hunks, .. } => {
                self.destination().is_none() && hunks.iter().all(Hunk::is_context_only)
            }
            _ => false,
        }
    }
}
