//! What a walk leaves out: heavy folders, and what the ignore rules hide.

use std::ffi::OsStr;

use super::Status;
use crate::files::Kind;

/// Dependencies, build output and caches: large, and rarely what is being looked for.
pub const HEAVY_FOLDERS: &[&str] = &[
    "node_modules",
    ".git",
    ".next",
    ".nuxt",
    "dist",
    "build",
    ".output",
    "__pycache__",
    ".venv",
    "venv",
    ".tox",
    "vendor",
    ".bundle",
    "coverage",
    ".cache",
    ".turbo",
    ".parcel-cache",
];

#[derive(Clone, Copy)]
pub struct Skip {
    pub folders: &'static [&'static str],
    /// Whether `.gitignore` files and `.git/info/exclude` count.
    pub ignored: bool,
}

impl Skip {
    pub const NOTHING: Self = Self {
        folders: &[],
        ignored: false,
    };

    /// What a model's searches skip.
    pub const CLUTTER: Self = Self {
        folders: HEAVY_FOLDERS,
        ignored: true,
    };

    pub fn is_heavy(self, name: &OsStr, kind: Kind) -> bool {
        // In a worktree or a submodule, `.git` is a file.
        (kind == Kind::Folder || name == ".git") && self.folders.iter().any(|heavy| name == *heavy)
    }

    /// What is still skipped inside a skipped folder that the caller asked for by name.
    pub fn lifted(self) -> Self {
        if self.folders.is_empty() {
            return Self::NOTHING;
        }
        Self {
            folders: &[".git"],
            ignored: false,
        }
    }

    /// Whether an entry is included, heavy or ignored. `is_ignored` is asked only if its answer matters.
    pub(super) fn status(
        self,
        name: &OsStr,
        kind: Kind,
        is_ignored: impl FnOnce() -> bool,
    ) -> Status {
        if self.is_heavy(name, kind) {
            Status::Heavy
        } else if self.ignored && is_ignored() {
            Status::Ignored
        } else {
            Status::Included
        }
    }
}
