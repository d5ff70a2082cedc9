//! What a caller wants a walk to leave out. [`super::Exclusions`] applies that to each folder.

use std::ffi::OsStr;
use std::sync::Arc;

use crate::files::Kind;
use crate::files::git::Git;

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

/// These hold nothing of the project's own. So tracking a file does not open them, and the project's rules do not apply
/// inside them: a package's code is often all in its `dist`.
pub const FOREIGN_FOLDERS: &[&str] = &["node_modules", ".git"];

#[derive(Clone)]
pub struct Skip {
    /// The names of the heavy folders.
    folders: Option<Arc<[String]>>,
    /// With this, ignore files count, and what git tracks is never left out.
    pub git: Option<Arc<Git>>,
}

impl Skip {
    pub const NOTHING: Self = Self {
        folders: None,
        git: None,
    };

    /// Only the folders that have one of these names.
    pub fn folders(names: &[impl AsRef<str>]) -> Self {
        let names = names.iter().map(|name| name.as_ref().to_owned());
        Self {
            folders: Some(names.collect()),
            git: None,
        }
    }

    /// The same, and what git ignores.
    pub fn and_ignored(self, git: Git) -> Self {
        Self {
            git: Some(Arc::new(git)),
            ..self
        }
    }

    /// What a search skips when it is asked to include what is ignored.
    pub fn only_git_folders() -> Self {
        Self::folders(&[".git"])
    }

    pub fn heavy_folders(&self) -> &[String] {
        self.folders.as_deref().unwrap_or_default()
    }

    pub fn is_nothing(&self) -> bool {
        self.folders.is_none() && self.git.is_none()
    }

    /// Whether the two leave out the same entries of a root.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let locations = self.git.as_deref().map(Git::locations);
        self.folders == other.folders && locations == other.git.as_deref().map(Git::locations)
    }

    /// Frees what is remembered of git's files. They are read again if they are needed.
    pub fn forget_git(&self) {
        if let Some(git) = &self.git {
            git.forget();
        }
    }

    #[inline]
    pub fn is_heavy(&self, name: &OsStr, kind: Kind) -> bool {
        // In a worktree or a submodule, `.git` is a file.
        let is_named = |heavy: &String| name == heavy.as_str();
        (kind == Kind::Folder || name == ".git") && self.heavy_folders().iter().any(is_named)
    }

    pub(super) fn remove_heavy(&mut self, name: &OsStr) {
        let others = self.heavy_folders().iter();
        let others = others.filter(|heavy| name != heavy.as_str());
        self.folders = Some(others.cloned().collect());
    }
}
