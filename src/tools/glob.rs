use super::{Call, Category, FOLDER, Outcome, Tool, wording};
use crate::args::{Arg, Arguments, Type, arguments};
use crate::error::Result;
use crate::face::Lane;
use crate::search::{GlobQuery, glob};

pub const TOOL: Tool = Tool {
    category: Category::Search,
    lane: Lane::Compute,
    ..Tool::reader(
        "glob",
        "Find files by name. Returns paths. Skips ignored files and folders such as node_modules unless you name them.",
        Args::DECLARED,
        run,
    )
};

arguments! {
    struct Args {
        /// Such as src/**/*.{ts,tsx}. Only ** crosses folders.
        pattern: String = Arg::PAYLOAD.or(&["glob"]),
        /// The folder to look in. Default: the project root.
        path: Option<String> = FOLDER,
        /// modified puts the newest first.
        sort: Option<String> = Arg::of(Type::Choice(&["path", "modified"], &[("name", "path"), ("mtime", "modified")])),
        /// Also look in what is skipped.
        include_ignored: Option<bool> = Arg::FLAG,
        /// Most paths to return.
        limit: Option<usize> = Arg::POSITIVE.or(&["head_limit"]),
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (pattern, cap) = (args.pattern.as_str(), call.kit.limits.glob_matches);
    let (most, newest_first) = (
        args.limit.unwrap_or(cap).min(cap),
        args.sort.as_deref() == Some("modified"),
    );
    let query = GlobQuery {
        pattern,
        path: args.path.as_deref().unwrap_or("."),
        newest_first,
        limit: most,
    };
    let found = glob(call.scope(args.include_ignored), &query)?;

    let (text, note) = if found.items.is_empty() {
        let deeper = || {
            (!pattern.contains('/') && !pattern.starts_with("**"))
                .then(|| format!(" To look in subfolders too, use **/{pattern}"))
        };
        let hint = wording::glob_hint(pattern)
            .map(String::from)
            .or_else(deeper);
        (
            format!("No files match.{}", hint.unwrap_or_default()),
            wording::skipped(&found.skipped),
        )
    } else {
        let raise = if most < cap { "raise limit, or " } else { "" };
        (
            found.items.join("\n"),
            found.truncated.then(|| {
                format!("Cut at {most} files. For the rest, {raise}narrow the pattern or path.")
            }),
        )
    };
    Ok(
        Outcome::new(text, found.report(("pattern", pattern), "matches"))?
            .noting(note)
            .noting(wording::problems(&found.problems)),
    )
}
