//! Finds files whose path matches a pattern. The pattern steers the walk, so folders that cannot match stay shut.

mod braces;
mod pattern;
mod segment;

use std::cmp::Reverse;
use std::path::Path;

pub use pattern::Glob;

use super::{Results, Scope};
use crate::error::Result;
use crate::files::walk::{Entry, Walk};
use crate::files::{Intent, Kind, Place, Root};

pub struct GlobQuery<'a> {
    pub pattern: &'a str,
    /// The folder that the pattern is relative to.
    pub path: &'a str,
    pub newest_first: bool,
    pub most: usize,
}

pub fn glob(scope: Scope, query: &GlobQuery) -> Result<Results<String>> {
    let folder = scope.root.resolve(query.path, Intent::Read)?;
    folder.require_folder()?;
    let (folder, pattern) = rebase(scope.root, folder, query.pattern)?;
    let glob = Glob::new(pattern)?;

    let mut results = Results::default();
    let mut found = Vec::new();
    for entry in Walk::new(scope.root, &folder, scope.skip, &glob, scope.cancel)? {
        let Some(entry) = results.admit(entry).filter(|entry| entry.depth > 0 && is_file(scope.root, entry)) else {
            continue;
        };
        let modified = query.newest_first.then(|| entry.stat().ok()).flatten().and_then(|stat| stat.modified);
        found.push((Reverse(modified), entry.path));
        if found.len() > query.most && !query.newest_first {
            break;
        }
        if found.len() > 2 * query.most + 1000 {
            found.sort_by_key(|(age, _)| *age);
            found.truncate(query.most + 1);
        }
    }
    scope.cancel.check()?;
    // The sort is stable, so files of one age stay in path order.
    found.sort_by_key(|(age, _)| *age);
    results.items = found.into_iter().map(|(_, path)| path).collect();
    Ok(results.cut(query.most))
}

/// A link counts when it leads to a file that could be read through it.
fn is_file(root: &Root, entry: &Entry) -> bool {
    let leads_to_file = || root.resolve(&entry.path, Intent::Read).is_ok_and(|place| place.kind() == Some(Kind::File));
    entry.kind == Kind::File || (entry.kind == Kind::Link && leads_to_file())
}

/// A pattern that starts with an absolute path, `~` or `..` has that part resolved like any other path.
pub(super) fn rebase<'p>(root: &Root, folder: Place, pattern: &'p str) -> Result<(Place, &'p str)> {
    // The root's own path may hold brackets.
    let known = root.path().to_str().filter(|root| pattern.starts_with(root)).map_or(0, str::len);
    let wild = pattern[known..].find(['*', '?', '[', '{']).map_or(pattern.len(), |at| known + at);
    let Some(cut) = pattern[..wild].rfind('/') else { return Ok((folder, pattern)) };
    let (start, rest) = (&pattern[..=cut], &pattern[cut + 1..]);
    if Path::new(start).has_root() || start.starts_with("~/") {
        return Ok((root.resolve(start, Intent::Read)?, rest));
    }
    if start.split('/').any(|name| name == "..") {
        return Ok((root.resolve(&format!("{}/{start}", folder.shown()), Intent::Read)?, rest));
    }
    Ok((folder, pattern))
}
