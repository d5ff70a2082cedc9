use super::budget::Budget;
use super::grep_lines::{self, matched_lines};
use super::search_notes::{self, Cut};
use super::{Call, Handler, Outcome, Tool, wording};
use crate::args::{Arg, Type, UNBOUNDED, arguments};
use crate::error::{Code, Result};
use crate::limits::Limits;
use crate::operations::files::FOLDER;
use crate::operations::search::{GrepResult, MAX_OFFSET, OFFSET};
use crate::search::{Context, Found, GrepQuery, Page, Results, Syntax, grep};
use crate::text::Charset;

pub fn tool() -> Tool {
    let description = "Search the text of files. Returns path:line:text. \
        Skips binary files, and ignored files and folders such as node_modules unless you name them.";
    Tool::search("grep", description, Handler::run(run))
}

const LINES: Arg = Arg::count(0, UNBOUNDED);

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
        /// Only this language, such as py.
        r#type: Option<String> = Arg::WORD.or(&["file_type", "-t"]),
        /// Globs of files and folders to leave out.
        exclude: Option<Vec<String>> = Arg::of(Type::Strings),
        /// Take the pattern as plain text.
        literal: Option<bool> = Arg::FLAG.or(&["-F", "fixed_strings"]),
        /// Ignore upper and lower case.
        ignore_case: Option<bool> = Arg::FLAG.or(&["-i", "case_insensitive"]),
        /// Let a match span lines, and . match a line break.
        multiline: Option<bool> = Arg::FLAG,
        /// Lines to show before and after each match.
        context: Option<usize> = LINES.or(&["-C"]),
        /// Lines before only.
        before: Option<usize> = LINES.or(&["-B", "before_context"]),
        /// Lines after only.
        after: Option<usize> = LINES.or(&["-A", "after_context"]),
        /// files lists the files that match; count adds how many lines.
        output: Option<Output> = OUTPUT.or(&["output_mode"]),
        /// Also search what is ignored.
        include_ignored: Option<bool> = Arg::FLAG,
        /// Results to skip, for the next page.
        offset: Option<usize> = OFFSET,
        /// Most results to return.
        limit: Option<usize> = Arg::POSITIVE.or(&["head_limit"]),
        /// Such as shift_jis. Usually detected.
        encoding: Option<Charset> = Arg::WORD,
        line_numbers: Option<bool> = Arg::FLAG.or(&["-n"]),
    }
}

async fn run(call: Call, args: Args) -> Result<Outcome<GrepResult>> {
    let query = query(&args, call.limits())?;
    let _permit = call.request.start_heavy_read().await?;
    let mut found = grep(call.scope(args.include_ignored), &query)?;
    cut_to_context_limit(&mut found, call.limits().read_bytes);

    let budget = call.budget;
    let first = |count| word(&args, &query, found.first(count), budget);
    let outcome = budget.fill(1, found.items.len(), first);
    if budget.fits(outcome.text()) {
        return Ok(outcome);
    }
    Ok(word_part_of_match(&args, &query, &found, budget).unwrap_or(outcome))
}

impl Args {
    fn context(&self) -> Context {
        Context {
            before: self.before.or(self.context).unwrap_or(0),
            after: self.after.or(self.context).unwrap_or(0),
        }
    }
}

fn query<'a>(args: &'a Args, limits: &Limits) -> Result<GrepQuery<'a>> {
    let asked = args.context();
    let query = GrepQuery {
        pattern: &args.pattern,
        syntax: Syntax {
            literal: args.literal == Some(true),
            ignore_case: args.ignore_case == Some(true),
            multiline: args.multiline == Some(true),
        },
        path: args.path.as_deref().unwrap_or("."),
        glob: args.glob.as_deref(),
        file_type: args.r#type.as_deref(),
        exclude: args.exclude.as_deref().unwrap_or_default(),
        by_file: args.output.unwrap_or_default() != Output::Content,
        context: Context {
            before: asked.before.min(limits.grep_context_lines),
            after: asked.after.min(limits.grep_context_lines),
        },
        line_chars: limits.grep_line_chars,
        page: Page {
            offset: args.offset.unwrap_or(0),
            limit: args.limit.unwrap_or(usize::MAX).min(limits.grep_matches),
        },
        encoding: args.encoding,
    };
    if query.page.offset * query.context.widest() > MAX_OFFSET as usize {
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

/// For a first match that does not fit the budget with all its lines. `None` if it has only one.
fn word_part_of_match(
    args: &Args,
    query: &GrepQuery,
    found: &Results<Found>,
    budget: Budget,
) -> Option<Outcome<GrepResult>> {
    let hit = found.items.first()?.hit.as_ref()?;
    let most = grep_lines::reach(hit).checked_sub(1)?;
    let narrowed = |reach| {
        let mut first = found.first(1);
        for hit in first.items.iter_mut().flat_map(|item| &mut item.hit) {
            grep_lines::narrow(hit, reach);
        }
        word(args, query, first, budget)
            .with_notes(["Lines around this one are cut to fit; use read_file for more."])
    };
    Some(budget.fill(0, most, narrowed))
}

fn word(
    args: &Args,
    query: &GrepQuery,
    found: Results<Found>,
    budget: Budget,
) -> Outcome<GrepResult> {
    let text = match args.output.unwrap_or_default() {
        _ if found.notes.had_no_files => no_files(query, found.notes.ignored.file_count > 0),
        _ if found.items.is_empty() => no_matches(query),
        Output::Content => matched_lines(&found.items),
        Output::Files => wording::lines(&found.items, |file| file.path.clone()),
        Output::Count => wording::lines(&found.items, |file| {
            format!("{}:{}", file.path, file.count.unwrap_or(0))
        }),
    };

    let cut = Cut::of(&found, query.page);
    let more = cut.as_ref().map(|cut| {
        let sentence = cut.sentence(if query.by_file { "files" } else { "matches" });
        let next = cut.next_offset;
        format!("{sentence} Narrow the search, or call grep again with offset {next}.")
    });
    let lines = query.context.widest();
    let less_context = (args.context() != query.context)
        .then(|| format!("Context is cut to {lines} lines; use read_file for more."));
    let columns = grep_lines::columns_note(&found.items);
    let numbers = (args.line_numbers == Some(false) && !query.by_file)
        .then(|| "Lines are always numbered.".to_owned());
    let nul = found.notes.shown_despite_nul.as_ref().map(|path| {
        format!("For its NUL bytes, {path} is a binary file to read_file. Use context to see more.")
    });
    let notes = [
        columns,
        more,
        less_context,
        numbers,
        nul,
        found.encoding_note(),
    ];
    let omissions = search_notes::omissions(&found, budget);

    let mut result = GrepResult::new(query.pattern, found, query.by_file);
    result.next_offset = cut.map(|cut| cut.next_offset);
    Outcome::new(text, result)
        .with_notes(notes.into_iter().flatten())
        .with_notes(omissions)
}

fn no_files(query: &GrepQuery, fits_ignored: bool) -> String {
    let filters = [
        query.glob.map(|_| "glob"),
        query.file_type.map(|_| "type"),
        query.exclude.first().map(|_| "exclude"),
    ];
    let filters: Vec<&str> = filters.into_iter().flatten().collect();
    let filters = filters.join(" and ");
    if fits_ignored {
        return format!("No matches: only ignored files fit {filters}, so nothing was searched.");
    }
    let hint = match query.glob {
        Some(glob) => search_notes::glob_hint(glob)
            .unwrap_or(" It is matched against whole names, as *.ts is."),
        None => "",
    };
    format!("No matches: no file fits {filters}, so nothing was searched.{hint}")
}

fn no_matches(query: &GrepQuery) -> String {
    let offset = query.page.offset;
    if offset > 0 {
        return format!("No matches after the first {offset}.");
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
