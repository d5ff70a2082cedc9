use std::fmt::Write;

use super::{Call, Handler, Outcome, Tool, search_notes, wording};
use crate::args::{Arg, Type, UNBOUNDED, arguments};
use crate::error::{Code, Result};
use crate::limits::Limits;
use crate::operations::files::FOLDER;
use crate::operations::search::GrepResult;
use crate::search::{Found, GrepQuery, Results, Syntax, grep};
use crate::text::Charset;

pub fn tool() -> Tool {
    let description = "Search the text of files. Returns path:line:text. \
        Skips binary files, and ignored files and folders such as node_modules unless you name them.";
    Tool::search("grep", description, Handler::run(run))
}

/// The matches before the offset are found and held too.
const MAX_OFFSET: u64 = 100_000;

const OUTPUT: Arg = Arg::of(Type::Choice(
    &["content", "files", "count"],
    &[("files_with_matches", "files")],
));

#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Output {
    #[default]
    Content,
    Files,
    Count,
}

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
        output: Option<Output> = OUTPUT.or(&["output_mode"]),
        /// Also search what is ignored.
        include_ignored: Option<bool> = Arg::FLAG,
        /// Results to skip, for the next page.
        offset: Option<usize> = Arg::count(0, MAX_OFFSET),
        /// Most results to return.
        limit: Option<usize> = Arg::POSITIVE.or(&["head_limit"]),
        /// Such as shift_jis. Usually detected.
        encoding: Option<Charset> = Arg::WORD,
    }
}

async fn run(call: Call, args: Args) -> Result<Outcome<GrepResult>> {
    let query = query(&args, call.limits())?;
    let _permit = call.request.start_heavy_read().await?;
    let mut found = grep(call.scope(args.include_ignored), &query)?;
    cut_to_context_limit(&mut found, call.limits().read_bytes);
    Ok(word(&args, &query, found))
}

fn query<'a>(args: &'a Args, limits: &Limits) -> Result<GrepQuery<'a>> {
    let query = GrepQuery {
        pattern: &args.pattern,
        syntax: Syntax {
            literal: args.literal == Some(true),
            ignore_case: args.ignore_case == Some(true),
            multiline: args.multiline == Some(true),
        },
        path: args.path.as_deref().unwrap_or("."),
        glob: args.glob.as_deref(),
        by_file: args.output.unwrap_or_default() != Output::Content,
        context: args.context.unwrap_or(0).min(limits.grep_context_lines),
        line_chars: limits.grep_line_chars,
        offset: args.offset.unwrap_or(0),
        limit: args.limit.unwrap_or(usize::MAX).min(limits.grep_matches),
        encoding: args.encoding,
    };
    if query.offset * query.context > MAX_OFFSET as usize {
        return Err(Code::TooLarge.error(
            "That offset is too far to page with so much context. Narrow the search, or lower context.",
        ));
    }
    Ok(query)
}

/// Ends the page after the match whose context passes `max_bytes`.
fn cut_to_context_limit(found: &mut Results<Found>, max_bytes: usize) {
    let mut bytes = 0;
    for (index, item) in found.items.iter().enumerate() {
        if bytes > max_bytes {
            found.items.truncate(index);
            found.truncated = true;
            return;
        }
        if let Some(hit) = &item.hit {
            let context = hit.before.iter().chain(&hit.after).flatten();
            bytes += context.map(String::len).sum::<usize>();
        }
    }
}

fn word(args: &Args, query: &GrepQuery, found: Results<Found>) -> Outcome<GrepResult> {
    let text = match args.output.unwrap_or_default() {
        _ if found.had_no_files => no_files(query),
        _ if found.items.is_empty() => no_matches(query),
        Output::Content => matched_lines(&found.items),
        Output::Files => wording::lines(&found.items, |file| file.path.clone()),
        Output::Count => wording::lines(&found.items, |file| {
            format!("{}:{}", file.path, file.count.unwrap_or(0))
        }),
    };

    let next_offset = found.truncated.then_some(query.offset + found.items.len());
    let more = next_offset.map(|next| {
        format!("There are more. Narrow the search, or call grep again with offset {next}.")
    });
    let lines = query.context;
    let less_context = (args.context.unwrap_or(0) > lines)
        .then(|| format!("Context is cut to {lines} lines; use read_file for more."));
    let mut skipped = None;
    if found.items.is_empty() {
        skipped = search_notes::skipped(&found.skipped);
    }
    let problems = search_notes::problems(&found.problems);
    let notes = [more, less_context, found.encoding_note(), skipped, problems];

    let mut result = GrepResult::new(query.pattern, found, query.by_file);
    result.next_offset = next_offset;
    Outcome::new(text, result).with_notes(notes.into_iter().flatten())
}

fn no_files(query: &GrepQuery) -> String {
    let hint = query.glob.and_then(search_notes::glob_hint);
    let hint = hint.unwrap_or(" It is matched against whole names, as *.ts is.");
    format!("No matches: no file fits glob, so nothing was searched.{hint}")
}

fn no_matches(query: &GrepQuery) -> String {
    if query.offset > 0 {
        return format!("No matches after the first {}.", query.offset);
    }
    let pattern = query.pattern;
    let signs_of_code = ["()", "[]", "[0]", "$", "?.", "++"];
    let has_sign = |sign: &&str| pattern.trim_end_matches('$').contains(sign);
    let hint = if query.syntax.literal {
        ""
    } else if pattern.contains("\\|") {
        " For alternatives, write a|b; \\| matches a bar."
    } else if signs_of_code.iter().any(has_sign) && !pattern.contains('\\') {
        " The pattern was read as a regex; for this exact text, set literal: true."
    } else {
        ""
    };
    format!("No matches.{hint}")
}

/// As ripgrep prints them: `:` around a match's line number, `-` around a context line's, and `--` at a gap.
fn matched_lines(items: &[Found]) -> String {
    let mut printer = Printer::default();
    for (index, Found { path, hit, .. }) in items.iter().enumerate() {
        let Some(hit) = hit else { continue };
        if let Some(before) = &hit.before {
            let first = hit.line - before.len();
            printer.mark_gap_before(path, first);
            for (number, line) in (first..).zip(before) {
                printer.print(path, number, '-', line);
            }
        }
        for (number, line) in (hit.line..).zip(hit.text.split('\n')) {
            printer.print(path, number, ':', line);
        }
        // Context stops at the next match, which is printed as a match.
        let next_hit = match items.get(index + 1) {
            Some(next) if next.path == *path => next.hit.as_ref(),
            _ => None,
        };
        let end = next_hit.map_or(usize::MAX, |next| next.line);
        for (number, line) in (hit.last_line + 1..end).zip(hit.after.iter().flatten()) {
            printer.print(path, number, '-', line);
        }
    }
    printer.text.pop();
    printer.text
}

#[derive(Default)]
struct Printer<'a> {
    text: String,
    last_path: &'a str,
    last_line: usize,
}

impl<'a> Printer<'a> {
    fn mark_gap_before(&mut self, path: &str, number: usize) {
        let follows_on = path == self.last_path && number <= self.last_line + 1;
        if !self.text.is_empty() && !follows_on {
            self.text.push_str("--\n");
        }
    }

    /// A line that has been printed already is left out.
    fn print(&mut self, path: &'a str, number: usize, mark: char, line: &str) {
        if path == self.last_path && number <= self.last_line {
            return;
        }
        let _ = writeln!(self.text, "{path}{mark}{number}{mark}{line}");
        self.last_path = path;
        self.last_line = number;
    }
}
