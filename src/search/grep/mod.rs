//! Finds lines by content. This module chooses the files and shares them among threads; [`pattern`] says what matches,
//! and [`scan`] searches one file.

mod backtracking;
mod pattern;
mod scan;
mod stepwise;

use std::io::Seek;

pub use pattern::{Pattern, Syntax};

use scan::{Hit, Matches, Scanner, Wanted};
pub(super) use scan::{MULTILINE_BYTES, fill};

use super::glob::{Glob, rebase};
use super::index::Reader;
use super::{Results, Scope, Skipped, parallel};
use crate::error::{At, Code, Result};
use crate::files::walk::cache::Snapshot;
use crate::files::walk::{Entry, Status, Walk};
use crate::files::{Aliases, Intent, Kind, OpenFile, Place, Root, Stat};
use crate::text::{Charset, Content, EncodingNotice, Hint, SAMPLE_BYTES, sniff};

const BATCH_SIZE: usize = 32;

pub struct GrepQuery<'a> {
    pub pattern: &'a str,
    pub syntax: Syntax,
    /// A folder or one file.
    pub path: &'a str,
    pub glob: Option<&'a str>,
    /// Give one item for each file, with a count, instead of one for each match.
    pub by_file: bool,
    pub context: usize,
    pub line_chars: usize,
    pub offset: usize,
    pub limit: usize,
    /// The caller's `encoding` argument.
    pub encoding: Option<Charset>,
}

/// A match, or with [`GrepQuery::by_file`] a file that has some.
pub struct Found {
    pub path: String,
    pub hit: Option<Hit>,
    pub count: Option<usize>,
    pub encoding: Option<EncodingNotice>,
}

impl Results<Found> {
    pub fn encoding_note(&self) -> Option<String> {
        let files = self
            .items
            .iter()
            .map(|found| (found.path.as_str(), found.encoding));
        EncodingNotice::note_for_files(files)
    }
}

/// What searching one file gave.
struct Searched {
    path: String,
    matches: Result<Matches>,
}

impl GrepQuery<'_> {
    /// How many items fill the page, and show whether there is another.
    fn enough(&self) -> usize {
        self.offset + self.limit + 1
    }
}

pub fn grep(scope: Scope, query: &GrepQuery) -> Result<Results<Found>> {
    let pattern = Pattern::new(query.pattern, query.syntax)?;
    let (start, filter) = start_and_filter(scope.root, query)?;
    // The index knows each file's text in its detected encoding, so it can rule nothing out in another.
    let indexed_pattern = query.encoding.is_none().then_some(&pattern.hir);
    let reader = scope
        .index
        .and_then(|index| index.reader(&start, indexed_pattern));
    let snapshot = reader.as_ref().and_then(Reader::snapshot);
    let walk = Walk::with_snapshot(
        snapshot,
        scope.root,
        &start,
        scope.skip,
        &filter,
        scope.cancel,
    )?;

    let mut skipped = Skipped::default();
    let mut has_files = false;
    let files = walk.filter(|entry| {
        skipped.note(entry);
        let is_candidate = may_have_text(entry);
        has_files |= is_candidate;
        is_candidate
    });
    let searched = search_files(scope, query, &pattern, snapshot, files);

    let mut had_no_files = query.glob.is_some() && !has_files;
    if had_no_files && snapshot.is_some() {
        // The walk above passed over the files that the index ruled out.
        had_no_files = !has_any_file(scope, &start, &filter)?;
    }
    scope.cancel.check()?;

    let mut results = collect_page(searched, query)?;
    results.skipped = skipped;
    results.had_no_files = had_no_files;
    Ok(results)
}

/// Where the walk starts, and which files under it are searched.
fn start_and_filter(root: &Root, query: &GrepQuery) -> Result<(Place, Glob)> {
    let start = root.resolve(query.path, Intent::Read)?;
    let glob = match query.glob {
        Some(glob) if start.kind() == Some(Kind::Folder) => glob,
        _ => return Ok((start, Glob::everything())),
    };
    let (folder, rest) = rebase(root, start, glob)?;
    let was_rebased = rest.len() < glob.len();
    let filter = if was_rebased {
        Glob::new(rest)?
    } else {
        Glob::filter(glob, folder.shown())?
    };
    Ok((folder, filter))
}

/// Searches `files` on several threads until there are enough matches. A file that has none gives nothing.
fn search_files(
    scope: Scope,
    query: &GrepQuery,
    pattern: &Pattern,
    snapshot: Option<&Snapshot>,
    files: impl Iterator<Item = Entry> + Send,
) -> Vec<Searched> {
    let enough = query.enough();
    let wanted = Wanted {
        hits: if query.by_file { 0 } else { enough },
        context: query.context,
        line_chars: query.line_chars,
        encoding: query.encoding,
    };
    let aliases = Aliases::of(scope.root);
    parallel::in_order(
        files,
        BATCH_SIZE,
        enough,
        || Scanner::new(pattern, wanted, scope.cancel),
        |scanner, entry, is_needed| {
            if snapshot.is_some_and(|snapshot| entry.is_ruled_out(snapshot)) {
                return None;
            }
            let go_on = || is_needed() && !scope.cancel.is_cancelled();
            let matches = search_file(scanner, &entry, &aliases, &go_on);
            let weight = match &matches {
                Ok(Matches { count: 0, .. }) => return None,
                Ok(matches) => matches.hits.len().max(1),
                Err(error) if scan::is_fatal(error) => enough,
                Err(_) => 0,
            };
            let path = entry.path;
            Some((Searched { path, matches }, weight))
        },
    )
}

/// Whether `filter` lets any file through, whatever is in it.
fn has_any_file(scope: Scope, start: &Place, filter: &Glob) -> Result<bool> {
    let reader = scope.index.and_then(|index| index.reader(start, None));
    let snapshot = reader.as_ref().and_then(Reader::snapshot);
    let mut walk = Walk::with_snapshot(
        snapshot,
        scope.root,
        start,
        scope.skip,
        filter,
        scope.cancel,
    )?;
    Ok(walk.any(|entry| may_have_text(&entry)))
}

/// Turns each file's matches into items, and keeps those that the query's offset and limit ask for.
fn collect_page(searched: Vec<Searched>, query: &GrepQuery) -> Result<Results<Found>> {
    let mut results = Results::default();
    for Searched { path, matches } in searched {
        if results.items.len() >= query.enough() {
            break;
        }
        match matches {
            Ok(matches) if query.by_file => results.items.push(Found {
                path,
                hit: None,
                count: Some(matches.count),
                encoding: matches.encoding,
            }),
            Ok(matches) => {
                let items = matches.hits.into_iter().map(|hit| Found {
                    path: path.clone(),
                    hit: Some(hit),
                    count: None,
                    encoding: matches.encoding,
                });
                results.items.extend(items);
            }
            Err(error) if scan::is_fatal(&error) => return Err(error),
            Err(error) => results.problem(error.message),
        }
    }
    let before_page = query.offset.min(results.items.len());
    results.items.drain(..before_page);
    Ok(results.truncate(query.limit))
}

/// A folder that cannot be read counts too, so that it is reported in its place among the files.
fn may_have_text(entry: &Entry) -> bool {
    match entry.status {
        Status::Included => entry.kind == Kind::File,
        Status::Unreadable(_) => true,
        _ => false,
    }
}

fn search_file(
    scanner: &mut Scanner,
    entry: &Entry,
    aliases: &Aliases,
    go_on: &dyn Fn() -> bool,
) -> Result<Matches> {
    if let Status::Unreadable(error) = &entry.status {
        return Err(error.clone());
    }
    // A file that cannot be searched is passed over in silence, unless it is the one that the caller named.
    let is_named = entry.depth == 0;
    if is_database(entry.name()) {
        if is_named {
            return Err(Code::BinaryFile.error(format!(
                "{} is named like a database, so it is never searched.",
                entry.path
            )));
        }
        return Ok(Matches::default());
    }
    let mut file = match entry.open().at(&entry.path) {
        Err(error) if error.code == Code::NotFound => return Ok(Matches::default()),
        opened => opened?,
    };
    if is_named {
        require_text(&mut file, &entry.path, scanner.hint())?;
    }
    let matches = scanner.scan(&mut file, &entry.path, go_on)?;
    if matches.count > 0 {
        let stat = Stat::of(&file).at(&entry.path)?;
        if aliases.is_denied(&stat)? {
            return Ok(Matches::default());
        }
    }
    Ok(matches)
}

/// Leaves the file at its start.
fn require_text(file: &mut OpenFile, path: &str, hint: Hint) -> Result<()> {
    let mut head = vec![0; SAMPLE_BYTES];
    let length = fill(file, &mut head).at(path)?;
    file.rewind().at(path)?;
    if sniff(&head[..length], hint) != Content::Text {
        let advice = crate::text::utf16_advice(&head[..length]);
        return Err(Code::BinaryFile.error(format!("{path} is a binary file.{advice}")));
    }
    Ok(())
}

/// Such a file has no lines to find, and a descriptor on it cannot be closed while the host has it open.
pub fn is_database(name: &str) -> bool {
    let name = name
        .strip_suffix("-wal")
        .or(name.strip_suffix("-shm"))
        .unwrap_or(name);
    let Some((_, extension)) = name.rsplit_once('.') else {
        return false;
    };
    ["sqlite", "sqlite3", "db"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}
