//! Finds files whose path matches a pattern. The pattern steers the walk, so folders that cannot match stay shut.

mod braces;
mod pattern;
mod segment;

use std::cmp::Reverse;
use std::path::Path;
use std::time::SystemTime;

pub use pattern::Glob;

use super::{Results, Scope, parallel};
use crate::error::{At, Result, UnlessRefused};
use crate::files::walk::{Entry, Walk};
use crate::files::{Intent, Kind, Place, Root};

const SPLIT_DEPTH: usize = 2;
const BATCH: usize = 8;

/// Sorts the newest first.
type Age = Reverse<Option<SystemTime>>;

pub struct GlobQuery<'a> {
    pub pattern: &'a str,
    /// The folder that the pattern is relative to.
    pub path: &'a str,
    pub newest_first: bool,
    pub limit: usize,
}

pub fn glob(scope: Scope, query: &GlobQuery) -> Result<Results<String>> {
    let folder = scope.root.resolve(query.path, Intent::Read)?;
    folder.require_folder()?;
    let (folder, pattern) = rebase(scope.root, folder, query.pattern)?;
    let glob = Glob::new(pattern)?;

    // Most of the time goes to the system's listing of folders, so the subtrees at one depth are shared among threads.
    let consultation = scope.index.and_then(|index| index.consult(&folder, None));
    let recall = consultation
        .as_ref()
        .and_then(|consultation| consultation.recall.as_ref());
    let mut walk = Walk::recalling(recall, scope.root, &folder, scope.skip, &glob, scope.cancel)?;
    let parts = std::iter::from_fn(|| {
        let entry = walk.next()?;
        let inside = (entry.depth == SPLIT_DEPTH)
            .then(|| walk.split_off(&entry))
            .flatten();
        Some(std::iter::once(entry).chain(inside.into_iter().flatten()))
    });
    let enough = if query.newest_first {
        usize::MAX
    } else {
        query.limit + 1
    };
    let parts = parallel::in_order(
        parts,
        BATCH,
        enough,
        || (),
        |(), part, matters| {
            let mut found = Results::default();
            for entry in part.take_while(|_| matters()) {
                let Some(entry) = found.admit(entry).filter(|entry| entry.depth > 0) else {
                    continue;
                };
                match rank(scope.root, &entry, query.newest_first) {
                    Ok(Some(age)) => found.items.push((age, entry.path)),
                    Ok(None) => {}
                    Err(error) => found.problem(error.message),
                }
                if found.items.len() >= enough {
                    break;
                }
                if found.items.len() > 2 * query.limit + 1000 {
                    keep_newest(&mut found.items, query.limit + 1);
                }
            }
            let weight = found.items.len();
            (!found.is_blank()).then_some((found, weight))
        },
    );
    scope.cancel.check()?;

    let (mut results, mut files) = (Results::default(), Vec::new());
    for part in parts {
        if files.len() < enough {
            files.extend(results.absorb_notes(part));
        }
    }
    keep_newest(&mut files, query.limit + 1);
    results.items = files.into_iter().map(|(_, path)| path).collect();
    Ok(results.cut(query.limit))
}

/// The sort is stable, so files of one age, or of none, stay in path order.
fn keep_newest(files: &mut Vec<(Age, String)>, most: usize) {
    files.sort_by_key(|(age, _)| *age);
    files.truncate(most);
}

/// `None` if the entry is not a file.
fn rank(root: &Root, entry: &Entry, newest_first: bool) -> Result<Option<Age>> {
    if !is_file(root, entry)? {
        return Ok(None);
    }
    let stat = if newest_first {
        entry.stat().at(&entry.path).unless_refused()?
    } else {
        None
    };
    Ok(Some(Reverse(stat.and_then(|stat| stat.modified))))
}

/// A link counts when it leads to a file that could be read through it.
fn is_file(root: &Root, entry: &Entry) -> Result<bool> {
    if entry.kind != Kind::Link {
        return Ok(entry.kind == Kind::File);
    }
    let target = root.resolve(&entry.path, Intent::Read).unless_refused()?;
    Ok(target.is_some_and(|place| place.kind() == Some(Kind::File)))
}

/// A pattern that starts with an absolute path, `~` or `..` has that part resolved like any other path.
pub(super) fn rebase<'p>(root: &Root, folder: Place, pattern: &'p str) -> Result<(Place, &'p str)> {
    // The root's own path may hold brackets.
    let known = root
        .path()
        .to_str()
        .filter(|root| pattern.starts_with(root))
        .map_or(0, str::len);
    let wild = pattern[known..]
        .find(['*', '?', '[', '{'])
        .map_or(pattern.len(), |at| known + at);
    let Some(cut) = pattern[..wild].rfind('/') else {
        return Ok((folder, pattern));
    };
    let (start, rest) = (&pattern[..=cut], &pattern[cut + 1..]);
    if Path::new(start).has_root() || start.starts_with("~/") {
        return Ok((root.resolve(start, Intent::Read)?, rest));
    }
    if start.split('/').any(|name| name == "..") {
        return Ok((
            root.resolve(&format!("{}/{start}", folder.shown()), Intent::Read)?,
            rest,
        ));
    }
    // A link is followed when it is spelt out, as it would be in `path`.
    let spelt = root.path().join(folder.shown()).join(start);
    let linked = root
        .resolve(&format!("{}/{start}", folder.shown()), Intent::Read)
        .unless_refused()?
        .filter(|place| place.kind() == Some(Kind::Folder) && place.real() != spelt);
    Ok(linked.map_or((folder, pattern), |linked| (linked, rest)))
}
