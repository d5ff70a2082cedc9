use std::fmt::Write;

use super::{Call, Category, FOLDER, Outcome, Tool, wording};
use crate::args::{Arg, Arguments, Type, UNBOUNDED, arguments};
use crate::error::{Code, Result};
use crate::face::Lane;
use crate::search::{Found, GrepQuery, Syntax, grep};
use crate::text::Charset;

pub const TOOL: Tool = Tool {
    category: Category::Search,
    lane: Lane::Compute,
    ..Tool::reader(
        "grep",
        "Search the text of files. Returns path:line:text. Skips binary files, and ignored files and folders such as \
         node_modules unless you name them.",
        Args::DECLARED,
        run,
    )
};

/// The matches before the offset are found and held too.
const LARGEST_OFFSET: u64 = 100_000;

arguments! {
    struct Args {
        /// A regular expression, unless literal is set.
        pattern: String = Arg::PAYLOAD.or(&["query"]),
        /// The folder or file to search. Default: the project root.
        path: Option<String> = FOLDER,
        /// Only files that match this, such as *.ts.
        glob: Option<String> = Arg::WORD.or(&["include"]),
        /// Take the pattern as plain text.
        literal: Option<bool> = Arg::FLAG.or(&["-F", "fixed_strings"]),
        /// Ignore upper and lower case.
        ignore_case: Option<bool> = Arg::FLAG.or(&["-i", "case_insensitive"]),
        /// Let a match span lines, and . match a line break.
        multiline: Option<bool> = Arg::FLAG,
        /// Lines to show before and after each match.
        context: Option<usize> = Arg::count(0, UNBOUNDED).or(&["-C"]),
        /// files lists the files that match; count adds how often.
        output: Option<String> = Arg::of(Type::Choice(&["content", "files", "count"], &[("files_with_matches", "files")])).or(&["output_mode"]),
        /// Also search what is ignored.
        include_ignored: Option<bool> = Arg::FLAG,
        /// Results to skip, for the next page.
        offset: Option<usize> = Arg::count(0, LARGEST_OFFSET),
        /// Most results to return.
        limit: Option<usize> = Arg::POSITIVE.or(&["head_limit"]),
        /// Such as shift_jis. Usually detected.
        encoding: Option<Charset> = Arg::WORD,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (limits, output) = (
        &call.kit.limits,
        args.output.as_deref().unwrap_or("content"),
    );
    let [literal, ignore_case, multiline] =
        [args.literal, args.ignore_case, args.multiline].map(|flag| flag == Some(true));
    let query = GrepQuery {
        pattern: &args.pattern,
        syntax: Syntax {
            literal,
            ignore_case,
            multiline,
        },
        path: args.path.as_deref().unwrap_or("."),
        glob: args.glob.as_deref(),
        by_file: output != "content",
        context: args.context.unwrap_or(0).min(limits.grep_context_lines),
        line_chars: limits.grep_line_chars,
        offset: args.offset.unwrap_or(0),
        limit: args.limit.unwrap_or(usize::MAX).min(limits.grep_matches),
        encoding: args.encoding,
    };
    if query.offset * query.context > LARGEST_OFFSET as usize {
        return Err(Code::TooLarge.error("That offset is too far to page with so much context. Narrow the search, or lower context."));
    }
    let mut found = grep(call.scope(args.include_ignored), &query)?;
    let mut context_bytes = 0;
    let fits = |found: &&Found| {
        let fitted = context_bytes <= limits.read_bytes;
        context_bytes += found
            .hit
            .iter()
            .flat_map(|hit| [&hit.before, &hit.after])
            .flatten()
            .flatten()
            .map(String::len)
            .sum::<usize>();
        fitted
    };
    let kept = found.items.iter().take_while(fits).count();
    found.truncated |= kept < found.items.len();
    found.items.truncate(kept);

    let text = match output {
        _ if found.had_no_files => {
            let hint = query
                .glob
                .and_then(wording::glob_hint)
                .unwrap_or(" It is matched against whole names, as *.ts is.");
            format!("No matches: no file fits glob, so nothing was searched.{hint}")
        }
        _ if found.items.is_empty() => nothing(&query),
        "content" => lines(&found.items),
        "files" => found
            .items
            .iter()
            .map(|file| file.path.as_str())
            .collect::<Vec<_>>()
            .join("\n"),
        _ => found
            .items
            .iter()
            .map(|file| format!("{}:{}", file.path, file.count.unwrap_or(0)))
            .collect::<Vec<_>>()
            .join("\n"),
    };
    let next = found.truncated.then_some(query.offset + kept);
    let mut report = found.report(
        ("pattern", query.pattern),
        if query.by_file { "files" } else { "matches" },
    );
    report.next_offset = next;
    Ok(Outcome::new(text, report)?
        .noting(next.map(|next| {
            format!("There are more. Narrow the search, or call grep again with offset {next}.")
        }))
        .noting(
            args.context
                .filter(|&asked| asked > query.context)
                .map(|_| {
                    format!(
                        "Context is cut to {} lines; use read_file for more.",
                        query.context
                    )
                }),
        )
        .noting(found.encoding_note())
        .noting(wording::skipped(&found.skipped).filter(|_| found.items.is_empty()))
        .noting(wording::problems(&found.problems)))
}

fn nothing(query: &GrepQuery) -> String {
    let looks_like_code = ["()", "[]", "[0]", "$", "?.", "++"]
        .iter()
        .any(|sign| query.pattern.trim_end_matches('$').contains(sign));
    match query.offset {
        0 if query.pattern.contains("\\|") && !query.syntax.literal => {
            "No matches. For alternatives, write a|b; \\| matches a bar.".into()
        }
        0 if looks_like_code && !query.syntax.literal && !query.pattern.contains('\\') => {
            "No matches. The pattern was read as a regex; for this exact text, set literal: true."
                .into()
        }
        0 => "No matches.".into(),
        offset => format!("No matches after the first {offset}."),
    }
}

/// As ripgrep prints them: `:` around a match's line number, `-` around a context line's, and `--` at a gap.
fn lines(found: &[Found]) -> String {
    let (mut text, mut shown) = (String::new(), ("", 0));
    for (index, Found { path, hit, .. }) in found.iter().enumerate() {
        let Some(hit) = hit else { continue };
        let (before, after) = (
            hit.before.as_deref().unwrap_or_default(),
            hit.after.as_deref().unwrap_or_default(),
        );
        let first = hit.line - before.len();
        if hit.before.is_some() && index > 0 && (shown.0 != path || first > shown.1 + 1) {
            text.push_str("--\n");
        }
        let next_match = found
            .get(index + 1)
            .filter(|next| next.path == *path)
            .and_then(|next| Some(next.hit.as_ref()?.line));
        let after = (hit.last_line + 1..next_match.unwrap_or(usize::MAX)).zip(after);
        let matched = (hit.line..)
            .zip(hit.text.split('\n'))
            .map(|(number, line)| (number, ':', line));
        let [before, after]: [Vec<_>; 2] = [(first..).zip(before).collect(), after.collect()];
        let context = |lines: Vec<(usize, _)>| {
            lines
                .into_iter()
                .map(|(number, line)| (number, '-', String::as_str(line)))
        };
        for (number, mark, line) in context(before).chain(matched).chain(context(after)) {
            if shown.0 != path || number > shown.1 {
                let _ = writeln!(text, "{path}{mark}{number}{mark}{line}");
                shown = (path, number);
            }
        }
    }
    text.pop();
    text
}
