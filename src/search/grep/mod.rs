//! Finds lines by content: `pattern` says what matches and `scan` searches one file.

mod backtracking;
mod pattern;
mod scan;
mod stepwise;

use std::io::Seek;

pub use pattern::{Pattern, Syntax};

use scan::{Hit, Matches, Scanner, Wanted};
pub(super) use scan::{MULTILINE_BYTES, fill};

use super::glob::{Glob, rebase};
use super::{Results, Scope, Skipped, parallel};
use crate::error::{At, Code, Result};
use crate::files::walk::{Entry, Status, Walk};
use crate::files::{Aliases, Intent, Kind, Stat};
use crate::text::{Charset, Content, EncodingNotice, SAMPLE_BYTES, sniff};

const BATCH: usize = 32;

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
#[derive(serde::Serialize)]
pub struct Found {
    pub path: String,
    #[serde(flatten)]
    pub hit: Option<Hit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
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

pub fn grep(scope: Scope, query: &GrepQuery) -> Result<Results<Found>> {
    let pattern = Pattern::new(query.pattern, query.syntax)?;
    let mut start = scope.root.resolve(query.path, Intent::Read)?;
    let mut filter = Glob::everything();
    if let Some(glob) = query.glob.filter(|_| start.kind() == Some(Kind::Folder)) {
        let (folder, rest) = rebase(scope.root, start, glob)?;
        filter = if rest.len() < glob.len() {
            Glob::new(rest)
        } else {
            Glob::filter(glob, folder.shown())
        }?;
        start = folder;
    }

    // The index knows each file's text in its detected encoding, so it can rule nothing out in another.
    let indexed_pattern = query.encoding.is_none().then_some(&pattern.hir);
    let consultation = scope
        .index
        .and_then(|index| index.consult(&start, indexed_pattern));
    let recall = consultation
        .as_ref()
        .and_then(|consultation| consultation.recall.as_ref());
    let (mut skipped, mut has_files) = (Skipped::default(), false);
    let files = Walk::recalling(
        recall,
        scope.root,
        &start,
        scope.skip,
        &filter,
        scope.cancel,
    )?
    .filter(|entry| {
        skipped.note(entry);
        let may_have_text = is_searched(entry) || matches!(entry.status, Status::Unreadable(_));
        has_files |= may_have_text;
        may_have_text
    });
    let enough = query.offset + query.limit + 1;
    let wanted = Wanted {
        hits: if query.by_file { 0 } else { enough },
        context: query.context,
        line_chars: query.line_chars,
        encoding: query.encoding,
    };
    let aliases = Aliases::of(scope.root);
    let searched = parallel::in_order(
        files,
        BATCH,
        enough,
        || Scanner::new(&pattern, wanted, scope.cancel),
        |scanner, entry, matters| {
            if recall.is_some_and(|recall| entry.is_ruled_out(recall)) {
                return None;
            }
            let found = search(scanner, &entry, &aliases, &|| {
                matters() && !scope.cancel.is_cancelled()
            });
            let weight = match &found {
                Ok(Matches { count: 0, .. }) => return None,
                Ok(matches) => matches.hits.len().max(1),
                Err(error) if scan::is_fatal(error) => enough,
                Err(_) => 0,
            };
            Some(((entry.path, found), weight))
        },
    );
    let mut had_no_files = query.glob.is_some() && !has_files;
    if had_no_files && recall.is_some() {
        // The walk above passed over the files that the index ruled out.
        let consultation = scope.index.and_then(|index| index.consult(&start, None));
        let recall = consultation
            .as_ref()
            .and_then(|consultation| consultation.recall.as_ref());
        let mut walk = Walk::recalling(
            recall,
            scope.root,
            &start,
            scope.skip,
            &filter,
            scope.cancel,
        )?;
        had_no_files =
            !walk.any(|entry| is_searched(&entry) || matches!(entry.status, Status::Unreadable(_)));
    }
    scope.cancel.check()?;

    let mut results = Results {
        skipped,
        had_no_files,
        ..Results::default()
    };
    for (path, found) in searched {
        match found {
            _ if results.items.len() >= enough => break,
            Ok(matches) if query.by_file => results.items.push(Found {
                path,
                hit: None,
                count: Some(matches.count),
                encoding: matches.encoding,
            }),
            Ok(matches) => results
                .items
                .extend(matches.hits.into_iter().map(|hit| Found {
                    path: path.clone(),
                    hit: Some(hit),
                    count: None,
                    encoding: matches.encoding,
                })),
            Err(error) if scan::is_fatal(&error) => return Err(error),
            Err(error) => results.problem(error.message),
        }
    }
    results.items.drain(..query.offset.min(results.items.len()));
    Ok(results.cut(query.limit))
}

fn is_searched(entry: &Entry) -> bool {
    matches!((&entry.status, entry.kind), (Status::Included, Kind::File))
}

fn search(
    scanner: &mut Scanner,
    entry: &Entry,
    aliases: &Aliases,
    go_on: &dyn Fn() -> bool,
) -> Result<Matches> {
    if let Status::Unreadable(error) = &entry.status {
        return Err(error.clone());
    }
    if is_database(entry.name()) {
        let refusal = || {
            Code::BinaryFile.error(format!(
                "{} is named like a database, so it is never searched.",
                entry.path
            ))
        };
        return if entry.depth == 0 {
            Err(refusal())
        } else {
            Ok(Matches::default())
        };
    }
    let mut file = match entry.open().at(&entry.path) {
        Err(error) if error.code == Code::NotFound => return Ok(Matches::default()),
        opened => opened?,
    };
    if entry.depth == 0 {
        let mut head = vec![0; SAMPLE_BYTES];
        let length = fill(&mut file, &mut head)
            .and_then(|length| file.rewind().map(|()| length))
            .at(&entry.path)?;
        if sniff(&head[..length], scanner.hint()) != Content::Text {
            return Err(Code::BinaryFile.error(format!("{} is a binary file.", entry.path)));
        }
    }
    let matches = scanner.scan(&mut file, &entry.path, go_on)?;
    Ok(
        if matches.count > 0 && aliases.hides(&Stat::of(&file).at(&entry.path)?)? {
            Matches::default()
        } else {
            matches
        },
    )
}

/// Such a file has no lines to find, and a descriptor on it cannot be closed while the host has it open.
pub fn is_database(name: &str) -> bool {
    let name = name
        .strip_suffix("-wal")
        .or(name.strip_suffix("-shm"))
        .unwrap_or(name);
    name.rsplit_once('.').is_some_and(|(_, ending)| {
        ["sqlite", "sqlite3", "db"]
            .iter()
            .any(|known| ending.eq_ignore_ascii_case(known))
    })
}
