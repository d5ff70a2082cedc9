//! Reads what a search needs to know from git's own files: where a repository is, what it ignores and what it tracks.
//!
//! No `git` is started. These files may lie outside the root, so nothing but patterns and names is taken from them, and
//! no message quotes them. Everything is kept in a [`cache`] that checks its files on each use.

mod cache;
mod config;
mod index_file;
mod index_layout;
mod locations;
mod patterns;
mod repository;
mod tracked;

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use cache::if_reachable;
use cache::{Cache, Sources};
pub use locations::Locations;
pub use patterns::{MAX_FILE_BYTES, Patterns, text_of, unknown_rules, with_plain_braces};
pub use repository::Repository;
pub use tracked::Tracked;

use super::OpenFile;
use crate::error::{At, Code, Error, Result};
use crate::limits::MIB;

pub struct Git {
    /// Messages name files relative to this.
    root: PathBuf,
    locations: Locations,
    repositories: Cache<Option<Arc<Repository>>>,
    /// A damaged index is remembered too, so that it is not parsed again for every search.
    indexes: Cache<Result<Arc<Tracked>>>,
    outer_patterns: Cache<Option<Arc<Patterns>>>,
}

impl Git {
    /// Reads nothing yet.
    pub fn new(root: &Path, locations: Locations) -> Self {
        Self {
            root: root.to_owned(),
            locations,
            repositories: Cache::default(),
            indexes: Cache::default(),
            outer_patterns: Cache::default(),
        }
    }

    pub fn locations(&self) -> &Locations {
        &self.locations
    }

    pub fn forget(&self) {
        self.repositories.clear();
        self.indexes.clear();
        self.outer_patterns.clear();
    }

    /// The repository whose top is the folder `top`, which has a `.git`.
    pub fn repository_at(&self, top: &Path) -> Result<Option<Arc<Repository>>> {
        let load = |sources: &mut Sources| Repository::load(top, &self.locations, sources);
        let repository = self.repositories.get(top, &self.root, load);
        repository.map_err(unknown_rules)
    }

    /// The innermost of `folder` and the folders above it that has a `.git`.
    pub fn nearest_top<'a>(&self, folder: &'a Path) -> Result<Option<&'a Path>> {
        for top in folder.ancestors() {
            let dot_git = top.join(".git");
            let found = if_reachable(dot_git.symlink_metadata());
            let found = found.map_err(|error| Error::io(&error, &show(&self.root, &dot_git)));
            if found.map_err(unknown_rules)?.is_some() {
                return Ok(Some(top));
            }
        }
        Ok(None)
    }

    /// The patterns of an ignore file above the root.
    pub fn outer_patterns(&self, path: &Path) -> Result<Option<Arc<Patterns>>> {
        let patterns = self.outer_patterns.get(path, &self.root, |sources| {
            let found = if_reachable(path.symlink_metadata()).at(&sources.show(path))?;
            // Like git, this does not follow a link.
            if found.is_some_and(|metadata| metadata.is_symlink()) {
                sources.expire();
                return Ok(None);
            }
            sources.read_patterns(path)
        });
        patterns.map_err(unknown_rules)
    }

    /// The error is worded to follow "Not searched:".
    pub fn tracked(&self, repository: &Repository) -> Result<Arc<Tracked>> {
        let load = |sources: &mut Sources| index_file::load(repository, sources);
        // The configuration decides how the index is read, so a change there must not find the old value.
        let key = repository.git_dir.join(repository.index_flavour());
        let tracked = self.indexes.get(&key, &self.root, load).flatten();
        tracked.map_err(|error| {
            error.within("Any tracked files that are ignored or in heavy folders, as git's index cannot be read")
        })
    }

    /// Gives `visit` the path from `top` of each folder below it that has a tracked file directly inside, perhaps more
    /// than once. It covers the repository that `top` is in, the one that `inner` is in, and their submodules.
    pub fn for_each_tracked_folder(
        &self,
        top: &Path,
        inner: &Path,
        visit: &mut dyn FnMut(&str),
    ) -> Result<()> {
        let mut todo = Vec::new();
        for folder in [top, inner] {
            todo.extend(self.nearest_top(folder)?.map(Path::to_owned));
        }
        let mut seen = HashSet::new();
        while let Some(repository_top) = todo.pop() {
            let Some(repository) = self.repository_at(&repository_top)? else {
                continue;
            };
            if !seen.insert(repository.git_dir.clone()) {
                continue;
            }
            let tracked = self.tracked(&repository)?;
            // Of these two, one at least is empty.
            let way_to_top = way_down(&repository_top, top);
            let way_to_repository = way_down(top, &repository_top);
            let mut previous = None;
            for path in tracked.paths_in(&way_to_top) {
                let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
                if previous.replace(folder) != Some(folder) {
                    visit(&[&way_to_repository, folder].concat());
                }
                if path.ends_with('/') {
                    todo.push(repository_top.join([&way_to_top, folder].concat()));
                }
            }
        }
        Ok(())
    }
}

/// The way from `above` down to `below`, ending in `/`. It is empty if there is none.
fn way_down(above: &Path, below: &Path) -> String {
    let names = below.strip_prefix(above).into_iter().flatten();
    names.map(|name| name.to_string_lossy() + "/").collect()
}

/// All that is in `file`, which may not be more than `max_bytes`.
pub fn read_up_to(file: OpenFile, size: u64, max_bytes: usize, shown: &str) -> Result<Vec<u8>> {
    let too_large = || {
        let megabytes = max_bytes / MIB;
        Code::TooLarge.error(format!("{shown} is over the limit of {megabytes} MB."))
    };
    if size > max_bytes as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(max_bytes as u64 + 1)
        .read_to_end(&mut bytes)
        .at(shown)?;
    if bytes.len() > max_bytes {
        return Err(too_large());
    }
    Ok(bytes)
}

/// Relative to `root` if it is inside, and otherwise in full.
fn show(root: &Path, path: &Path) -> String {
    let shown = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    if cfg!(windows) {
        shown.replace('\\', "/")
    } else {
        shown.into_owned()
    }
}
