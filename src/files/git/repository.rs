//! Finds a repository's folders from its `.git`, and reads the settings and excludes files that bear on a search.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cache::{Sources, if_reachable};
use super::tracked::Folding;
use super::{Locations, Patterns, config};
use crate::error::{At, Error, Result};

pub struct Repository {
    /// Holds the index. Each worktree has its own.
    pub(super) git_dir: PathBuf,
    /// Holds what all the worktrees share.
    common_dir: PathBuf,
    pub(super) hash: gix_hash::Kind,
    pub(super) folding: Folding,
    /// The user's excludes file, then `info/exclude`, which outranks it.
    pub excludes: Vec<Arc<Patterns>>,
    /// Why a configuration file was left out.
    pub problem: Option<Error>,
}

impl Repository {
    /// `None` if the folder `top` has no `.git` that is a folder or names one.
    pub(super) fn load(
        top: &Path,
        locations: &Locations,
        sources: &mut Sources,
    ) -> Result<Option<Arc<Self>>> {
        let Some(git_dir) = find_git_dir(top, sources)? else {
            // A folder that appears there would change no file that has been looked at.
            sources.expire();
            return Ok(None);
        };
        let common_dir = match sources.read_line(&git_dir.join("commondir"))? {
            Some(named) => without_links(git_dir.join(named), sources)?,
            None => git_dir.clone(),
        };
        let config = config::load(&git_dir, &common_dir, locations, sources)?;

        let user_excludes = match config.text("core", "excludesfile") {
            Some(given) => locations.resolve(given, top),
            None => locations.default_excludes.clone(),
        };
        let mut excludes = Vec::new();
        for path in user_excludes
            .iter()
            .chain([&common_dir.join("info/exclude")])
        {
            excludes.extend(sources.read_patterns(path)?);
        }
        let hash = match config.text("extensions", "objectformat") {
            Some("sha256") => gix_hash::Kind::Sha256,
            _ => gix_hash::Kind::Sha1,
        };
        let folding = Folding {
            case: config.flag("core", "ignorecase"),
            accents: config.flag("core", "precomposeunicode"),
        };
        Ok(Some(Arc::new(Self {
            git_dir,
            common_dir,
            hash,
            folding,
            excludes,
            problem: config.problem,
        })))
    }

    pub fn ignores_case(&self) -> bool {
        self.folding.case
    }

    /// Whether `git worktree add` made it. A submodule has a `.git` file too, but shares nothing.
    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Whether the two are worktrees of one repository.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.common_dir == other.common_dir
    }

    /// A name for the settings that decide how the index is read.
    pub(super) fn index_flavour(&self) -> String {
        let Folding { case, accents } = self.folding;
        format!("{}-{case}-{accents}", self.hash)
    }
}

fn find_git_dir(top: &Path, sources: &mut Sources) -> Result<Option<PathBuf>> {
    let dot_git = top.join(".git");
    let found = if_reachable(dot_git.symlink_metadata()).at(&sources.show(&dot_git))?;
    if found.is_some_and(|metadata| metadata.is_symlink()) {
        // The link can be pointed elsewhere while every file behind it stays as it was.
        sources.expire();
    }
    if let Some(line) = sources.read_line(&dot_git)? {
        let Some(named) = line.strip_prefix("gitdir:") else {
            return Ok(None);
        };
        return without_links(top.join(named.trim()), sources).map(Some);
    }
    let found = if_reachable(dot_git.metadata()).at(&sources.show(&dot_git))?;
    if !found.is_some_and(|metadata| metadata.is_dir()) {
        return Ok(None);
    }
    without_links(dot_git, sources).map(Some)
}

/// A path that leads nowhere is kept as it is. Reading the index then says so.
fn without_links(path: PathBuf, sources: &Sources) -> Result<PathBuf> {
    let real = if_reachable(dunce::canonicalize(&path)).at(&sources.show(&path))?;
    Ok(real.unwrap_or(path))
}
