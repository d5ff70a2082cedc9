use super::{Call, Handler, Outcome, Tool, search_notes};
use crate::args::{Arg, Type, arguments};
use crate::error::Result;
use crate::operations::files::FOLDER;
use crate::operations::search::GlobResult;
use crate::search::{GlobQuery, Results, glob};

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
        limit: args.limit.unwrap_or(max_matches).min(max_matches),
    };
    let _permit = call.request.start_heavy_read().await?;
    let found = glob(call.scope(args.include_ignored), &query)?;
    Ok(word(&query, found, max_matches))
}

fn word(query: &GlobQuery, found: Results<String>, max_matches: usize) -> Outcome<GlobResult> {
    let mut text = found.items.join("\n");
    let mut note = None;
    if found.items.is_empty() {
        text = format!("No files match.{}", hint(query.pattern));
        note = search_notes::skipped(&found.skipped);
    } else if found.truncated {
        let limit = query.limit;
        let raise = if limit < max_matches {
            "raise limit, or "
        } else {
            ""
        };
        note = Some(format!(
            "Cut at {limit} files. For the rest, {raise}narrow the pattern or path."
        ));
    }
    let problems = search_notes::problems(&found.problems);
    Outcome::new(text, GlobResult::new(query.pattern, found))
        .with_notes(note)
        .with_notes(problems)
}

fn hint(pattern: &str) -> String {
    match search_notes::glob_hint(pattern) {
        Some(hint) => hint.into(),
        None if pattern.contains('/') || pattern.starts_with("**") => String::new(),
        None => format!(" To look in subfolders too, use **/{pattern}"),
    }
}
