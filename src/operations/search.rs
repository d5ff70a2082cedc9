//! Listing and searching.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::args::{self, Arg, Switch, options};
use crate::error::Result;
use crate::files::Root;
use crate::search::{Found, Lease, Listed, Results};
use crate::text::EncodingNotice;

/// The search index, which changes how long an answer takes and never the answer. It is on by default, and is built in
/// the background from the second wide search on.
#[derive(Deserialize, JsonSchema)]
pub struct IndexOption(#[schemars(with = "Switch<IndexOptions>")] Value);

options! {
    #[schemars(inline)]
    struct IndexOptions {
        /// With `false`, changes are found by checking every file's times, as on macOS and Windows.
        watch: Option<bool> = Arg::FLAG,
        /// Files that do not fit are simply read. By default all the indexes of a process share 100 MB.
        memory_bytes: Option<usize> = Arg::POSITIVE,
    }
}

pub fn open_index(root: &Root, option: Option<IndexOption>) -> Result<Lease> {
    let given = match option {
        Some(IndexOption(Value::Bool(false))) => return Ok(Lease::default()),
        Some(IndexOption(Value::Bool(true))) | None => Value::Null,
        Some(IndexOption(options)) => options,
    };
    let options: IndexOptions = args::exactly(given, "index")?;
    let watches = options.watch != Some(false);
    Ok(Lease::new(root, watches, options.memory_bytes))
}

#[derive(Serialize, JsonSchema)]
pub struct Partiality {
    /// Set only when something was left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
    /// Why some folders or files could not be looked at.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<String>,
}

impl Partiality {
    fn of<T>(results: &Results<T>) -> Self {
        Self {
            truncated: results.truncated,
            problems: results.problems.clone(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ListResult {
    path: String,
    entries: Vec<Listed>,
    #[serde(flatten)]
    partiality: Partiality,
}

impl ListResult {
    pub fn new(path: &str, results: Results<Listed>) -> Self {
        Self {
            path: path.into(),
            partiality: Partiality::of(&results),
            entries: results.items,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct GlobResult {
    pattern: String,
    matches: Vec<String>,
    #[serde(flatten)]
    partiality: Partiality,
}

impl GlobResult {
    pub fn new(pattern: &str, results: Results<String>) -> Self {
        Self {
            pattern: pattern.into(),
            partiality: Partiality::of(&results),
            matches: results.items,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Match {
    path: String,
    line: usize,
    text: String,
    /// With `context`.
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Vec<String>>,
    /// With `context`.
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Vec<String>>,
    /// The encoding that was used, if it was a guess or if a BOM overrode the `encoding` argument.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<EncodingNotice>,
}

fn matches_of(items: Vec<Found>) -> Vec<Match> {
    let mut matches = Vec::with_capacity(items.len());
    for found in items {
        let Some(hit) = found.hit else { continue };
        matches.push(Match {
            path: found.path,
            line: hit.line,
            text: hit.text,
            before: hit.before,
            after: hit.after,
            encoding: found.encoding,
        });
    }
    matches
}

#[derive(Serialize, JsonSchema)]
pub struct SearchResult {
    pattern: String,
    matches: Vec<Match>,
    #[serde(flatten)]
    partiality: Partiality,
}

impl SearchResult {
    pub fn new(pattern: &str, results: Results<Found>) -> Self {
        Self {
            pattern: pattern.into(),
            partiality: Partiality::of(&results),
            matches: matches_of(results.items),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct FileCount {
    path: String,
    count: usize,
    /// The encoding that was used, if it was a guess or if a BOM overrode the `encoding` argument.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<EncodingNotice>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GrepResult {
    pattern: String,
    /// With `output: 'content'`.
    #[serde(skip_serializing_if = "Option::is_none")]
    matches: Option<Vec<Match>>,
    /// With `output: 'files'` or `'count'`.
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<FileCount>>,
    #[serde(flatten)]
    partiality: Partiality,
    /// The `offset` that gives the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
}

impl GrepResult {
    pub fn new(pattern: &str, results: Results<Found>, by_file: bool) -> Self {
        let mut result = Self {
            pattern: pattern.into(),
            matches: None,
            files: None,
            partiality: Partiality::of(&results),
            next_offset: None,
        };
        if by_file {
            let count = |found: Found| FileCount {
                path: found.path,
                count: found.count.unwrap_or(0),
                encoding: found.encoding,
            };
            result.files = Some(results.items.into_iter().map(count).collect());
        } else {
            result.matches = Some(matches_of(results.items));
        }
        result
    }
}
