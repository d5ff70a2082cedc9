//! Finds lines by content. This module shares the files among threads and makes a page of their matches. [`filter`]
//! chooses the files, [`pattern`] says what matches, and [`scan`] searches one file.

mod backtracking;
mod columns;
mod file;
mod file_types;
mod filter;
mod pattern;
mod scan;
mod stepwise;

pub(super) use file::is_database;
use file::search_file;
use filter::FileFilter;
pub use pattern::{Pattern, Syntax};
pub use scan::{Context, Hit};
pub(super) use scan::{MULTILINE_BYTES, fill};
use scan::{Matches, Scanner, Wanted};

use super::index::Reader;
use super::skipped::Ignored;
use super::{Notes, Page, Reason, Results, Scope};
use crate::error::{At, Result, UnlessRefused};
use crate::files::walk::cache::Snapshot;
use crate::files::walk::{Entry, Status};
use crate::files::{Aliases, Kind, Place};
use crate::runtime::in_order;
use crate::text::{Charset, EncodingNotice};

const BATCH_SIZE: usize = 32;
/// The files that the index lets through are few, and most have matches to gather, so they are shared more finely.
const FILTERED_BATCH_SIZE: usize = 6;
/// A search that is cut gives its total if it is over no more files and bytes than this. The test is the size of the
/// tree and not the time taken, so that the index cannot change the answer.
const MAX_COUNTED_FILES: usize = 1000;
const MAX_COUNTED_BYTES: u64 = 32 * 1024 * 1024;

pub struct GrepQuery<'a> {
    pub pattern: &'a str,
    pub syntax: Syntax,
    /// A folder or one file.
    pub path: &'a str,
    pub glob: Option<&'a str>,
    pub file_type: Option<&'a str>,
    /// Globs for the files and folders to leave out.
    pub exclude: &'a [String],
    /// Give one item for each file, with a count, instead of one for each match.
    pub by_file: bool,
    pub context: Context,
    pub line_chars: usize,
    pub page: Page,
    /// The caller's `encoding` argument.
    pub encoding: Option<Charset>,
}

impl GrepQuery<'_> {
    fn has_filter(&self) -> bool {
        self.glob.is_some() || self.file_type.is_some() || !self.exclude.is_empty()
    }
}

/// A match, or with [`GrepQuery::by_file`] a file that has some.
#[derive(Clone)]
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

/// What one entry of the walk asks of a thread.
enum Task {
    Search(Entry),
    /// It is not searched. Its notes take their place among the files, so a page has the same ones on every run.
    Report(Box<Notes>),
}

/// What one task gave.
enum Searched {
    File {
        path: String,
        matches: Result<Matches>,
    },
    Passed(Box<Notes>),
}

/// What one walk gave.
struct Pass {
    searched: Vec<Searched>,
    notes: Notes,
    /// How many files came out of the walk, which passes over most of those that the index rules out.
    file_count: usize,
}

struct Search<'a> {
    scope: Scope<'a>,
    query: &'a GrepQuery<'a>,
    pattern: Pattern,
    start: Place,
    filter: FileFilter,
}

pub fn grep(scope: Scope, query: &GrepQuery) -> Result<Results<Found>> {
    let pattern = Pattern::new(query.pattern, query.syntax)?;
    let (start, filter) = FileFilter::new(scope.root, query)?;
    // The index knows each file's text in its detected encoding, so it can rule nothing out in another.
    let indexed_pattern = query.encoding.is_none().then_some(&pattern.hir);
    let reader = scope.reader(&start, indexed_pattern);
    let snapshot = reader.as_ref().and_then(Reader::snapshot);
    let search = Search {
        scope,
        query,
        pattern,
        start,
        filter,
    };

    let enough = query.page.enough();
    let hits = if query.by_file { 0 } else { enough };
    let pass = search.pass(snapshot, hits, enough)?;
    let file_count = pass.file_count;
    let mut results = collect_page(pass, query)?;
    if query.has_filter() && file_count == 0 {
        results.notes.had_no_files = !search.has_any_file(snapshot)?;
    }
    if results.truncated && file_count <= MAX_COUNTED_FILES && search.is_small(snapshot)? {
        search.count_all(snapshot, &mut results)?;
    }
    scope.cancel.check()?;
    Ok(results)
}

impl Search<'_> {
    /// Searches on several threads until there are `enough` items, and keeps up to `hits` matches of each file.
    fn pass(&self, snapshot: Option<&Snapshot>, hits: usize, enough: usize) -> Result<Pass> {
        let Self { scope, query, .. } = *self;
        let walk = scope.walk(snapshot, &self.start, &self.filter)?;
        let mut notes = Notes::starting_with(walk.problem_at_start());
        let mut ignored = Ignored::default();
        let mut file_count = 0;
        let tasks = walk.filter_map(|entry| {
            if is_searched(&entry) {
                file_count += 1;
                return Some(Task::Search(entry));
            }
            ignored.note(&entry);
            let mut notes = Notes::default();
            notes.note_omission(&entry);
            (!notes.is_empty()).then(|| Task::Report(Box::new(notes)))
        });

        let wanted = Wanted {
            hits,
            context: query.context,
            line_chars: query.line_chars,
            encoding: query.encoding,
        };
        let is_filtered = snapshot.is_some_and(Snapshot::rules_out_any);
        let batch_size = if is_filtered {
            FILTERED_BATCH_SIZE
        } else {
            BATCH_SIZE
        };
        let aliases = Aliases::of(scope.root);
        let searched = in_order(
            tasks,
            batch_size,
            enough,
            || Scanner::new(&self.pattern, wanted, scope.cancel),
            |scanner, task, is_needed| {
                let entry = match task {
                    Task::Search(entry) => entry,
                    Task::Report(notes) => return Some((Searched::Passed(notes), 0)),
                };
                if snapshot.is_some_and(|snapshot| entry.is_ruled_out(snapshot)) {
                    return None;
                }
                let go_on = || is_needed() && !scope.cancel.is_cancelled();
                let matches = search_file(scanner, &entry, &aliases, &go_on);
                let weight = match &matches {
                    Ok(Matches { count: 0, .. }) => return None,
                    Ok(matches) if matches.is_only_mentioned => 0,
                    Ok(matches) => matches.hits.len().max(1),
                    Err(error) if scan::is_fatal(error) => enough,
                    Err(_) => 0,
                };
                let path = entry.path;
                Some((Searched::File { path, matches }, weight))
            },
        );
        scope.cancel.check()?;
        notes.ignored = ignored;
        Ok(Pass {
            searched,
            notes,
            file_count,
        })
    }

    /// Every file that the filter lets through, whatever is in it, and every folder that could not be read.
    fn all_files<'s>(
        &'s self,
        snapshot: Option<&'s Snapshot>,
    ) -> Result<impl Iterator<Item = Entry> + 's> {
        let walk = self.scope.walk(snapshot, &self.start, &self.filter)?;
        Ok(
            walk.filter(|entry| {
                is_searched(entry) || matches!(entry.status, Status::Unreadable(_))
            }),
        )
    }

    fn has_any_file(&self, snapshot: Option<&Snapshot>) -> Result<bool> {
        let unfiltered = snapshot.map(Snapshot::without_filters);
        Ok(self.all_files(unfiltered.as_ref())?.next().is_some())
    }

    /// Whether searching every file to its end is cheap.
    fn is_small(&self, snapshot: Option<&Snapshot>) -> Result<bool> {
        let unfiltered = snapshot.map(Snapshot::without_filters);
        let mut files = self.all_files(unfiltered.as_ref())?;
        if files.nth(MAX_COUNTED_FILES).is_some() {
            return Ok(false);
        }
        let mut bytes = 0;
        for entry in self.all_files(unfiltered.as_ref())? {
            let stat = entry.stat().at(&entry.path).unless_refused()?;
            bytes += stat.map_or(0, |stat| stat.size);
        }
        Ok(bytes <= MAX_COUNTED_BYTES)
    }

    /// Searches to the end, for the total and for all that is skipped. There is no total if anything is not searched.
    fn count_all(&self, snapshot: Option<&Snapshot>, results: &mut Results<Found>) -> Result<()> {
        let Pass {
            searched,
            mut notes,
            ..
        } = self.pass(snapshot, 0, usize::MAX)?;
        let mut total = 0;
        for searched in searched {
            let Ok(found) = searched.into_matches(&mut notes) else {
                return Ok(());
            };
            if let Some((_, matches)) = found {
                total += if self.query.by_file { 1 } else { matches.count };
            }
        }
        if notes.problems.is_empty() {
            results.total = Some(total);
            results.notes.skipped = notes.skipped;
        }
        Ok(())
    }
}

impl Searched {
    /// The file's path and matches, if there are any to show. Anything else that there is to say goes to `notes`.
    fn into_matches(self, notes: &mut Notes) -> Result<Option<(String, Matches)>> {
        match self {
            Self::Passed(passed) => notes.absorb(*passed),
            Self::File { path, matches } => match matches {
                Ok(matches) if matches.is_only_mentioned => notes.skipped.add(&path, Reason::Nul),
                Ok(matches) => return Ok(Some((path, matches))),
                Err(error) if scan::is_fatal(&error) => return Err(error),
                Err(error) => notes.problem(error.message),
            },
        }
        Ok(None)
    }
}

/// Turns each file's matches into items, and keeps those that the query's page asks for.
fn collect_page(pass: Pass, query: &GrepQuery) -> Result<Results<Found>> {
    let mut notes = pass.notes;
    let mut items = Vec::new();
    for searched in pass.searched {
        if items.len() >= query.page.enough() {
            break;
        }
        let Some((path, matches)) = searched.into_matches(&mut notes)? else {
            continue;
        };
        if matches.has_stray_nul {
            notes.shown_despite_nul = Some(path.clone());
        }
        if query.by_file {
            items.push(Found {
                path,
                hit: None,
                count: Some(matches.count),
                encoding: matches.encoding,
            });
            continue;
        }
        items.extend(matches.hits.into_iter().map(|hit| Found {
            path: path.clone(),
            hit: Some(hit),
            count: None,
            encoding: matches.encoding,
        }));
    }
    Ok(Results::new(items, query.page, notes))
}

#[inline]
fn is_searched(entry: &Entry) -> bool {
    entry.kind == Kind::File && matches!(entry.status, Status::Included)
}
