use super::budget::Budget;
use super::search_notes::{self, Cut};
use super::{Call, Handler, Outcome, Tool};
use crate::args::{Arg, Type, arguments};
use crate::error::Result;
use crate::operations::files::FOLDER;
use crate::operations::search::{GlobResult, OFFSET};
use crate::search::{GlobQuery, Page, Results, glob};

pub fn tool() -> Tool {
    let description = "Find files by name. Returns paths. \
        Skips ignored files and folders such as node_modules unless you name them.";
    Tool::search("glob", description, Handler::run(run))
}

const SORT: Arg = Arg::of(Type::Choice(
    &["path", "modified"],
    &[("name", "path"), ("mtime", "modified")],
));

arguments! {
    struct Args {
        /// Such as src/**/*.{ts,tsx}. Only ** crosses folders.
        pattern: String = Arg::PAYLOAD.or(&["glob"]),
        /// The folder to look in. Default: the project root.
        path: Option<String> = FOLDER,
        /// modified puts the newest first.
        sort: Option<String> = SORT,
        /// Also look in what is skipped.
        include_ignored: Option<bool> = Arg::FLAG,
        /// Paths to skip, for the next page.
        offset: Option<usize> = OFFSET,
        /// Most paths to return.
        limit: Option<usize> = Arg::POSITIVE.or(&["head_limit"]),
    }
}

async fn run(call: Call, args: Args) -> Result<Outcome<GlobResult>> {
    let max_matches = call.limits().glob_matches;
    let query = GlobQuery {
        pattern: &args.pattern,
        path: args.path.as_deref().unwrap_or("."),
        newest_first: args.sort.as_deref() == Some("modified"),
        page: Page {
            offset: args.offset.unwrap_or(0),
            limit: args.limit.unwrap_or(max_matches).min(max_matches),
        },
    };
    let _permit = call.request.start_heavy_read().await?;
    let found = glob(call.scope(args.include_ignored), &query)?;
    let first = |count| word(&query, found.first(count), call.budget);
    Ok(call.budget.fill(1, found.items.len(), first))
}

fn word(query: &GlobQuery, found: Results<String>, budget: Budget) -> Outcome<GlobResult> {
    let text = if found.items.is_empty() {
        no_files(query, &found)
    } else {
        found.items.join("\n")
    };
    let cut = Cut::of(&found, query.page);
    let more = cut.as_ref().map(|cut| {
        let sentence = cut.sentence("files");
        let next = cut.next_offset;
        format!("{sentence} Narrow the pattern or path, or call glob again with offset {next}.")
    });
    let omissions = search_notes::omissions(&found, budget);

    let mut result = GlobResult::new(query.pattern, found);
    result.next_offset = cut.map(|cut| cut.next_offset);
    Outcome::new(text, result)
        .with_notes(more)
        .with_notes(omissions)
}

fn no_files(query: &GlobQuery, found: &Results<String>) -> String {
    if let Some(total @ 1..) = found.total {
        return format!("No files after the first {total}.");
    }
    let folders = &found.notes.fitting_folders;
    if folders.is_empty() {
        return format!("No files match.{}", hint(query.pattern));
    }
    let folders = folders.join("/, ");
    let pattern = query.pattern.trim_end_matches('/');
    // Such a pattern has looked inside them already.
    let advice = if pattern.ends_with("**") || pattern != query.pattern {
        String::new()
    } else {
        format!(" For the files in them, use {pattern}/**")
    };
    format!("No files match, only folders, such as {folders}/.{advice}")
}

fn hint(pattern: &str) -> String {
    match search_notes::glob_hint(pattern) {
        Some(hint) => hint.into(),
        None if pattern.contains('/') || pattern.starts_with("**") => String::new(),
        None => format!(" To look in subfolders too, use **/{pattern}"),
    }
}
