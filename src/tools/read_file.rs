use std::fmt::Write;

use super::{Call, Handler, Outcome, Tool, image};
use crate::args::{Arg, UNBOUNDED, arguments};
use crate::error::{Code, Result};
use crate::files::Intent;
use crate::files::read::{self, Body, Page, Position, Request};
use crate::operations::files::{FILE, ReadResult};
use crate::text::{Charset, EncodingNotice, counted, fold_spelling};

pub fn tool() -> Tool {
    let description = "Read a text file, or view a PNG, JPEG, GIF or WebP image. \
        A long file comes in pages, each saying how to get the next.";
    Tool::reader("read_file", description, Handler::run(run))
}

arguments! {
    struct Args {
        /// The file, relative to the project root.
        path: String = FILE,
        /// First line to return, counting from 1.
        offset: Option<usize> = Arg::count(0, UNBOUNDED).or(&["start_line"]),
        /// Most lines to return.
        limit: Option<usize> = Arg::POSITIVE,
        /// Character of the first line to start at, for a line that was cut.
        column: Option<usize> = Arg::POSITIVE,
        /// Put its number before each line.
        line_numbers: Option<bool> = Arg::FLAG,
        /// Such as shift_jis. Usually detected.
        encoding: Option<Charset> = Arg::WORD,
        end_line: Option<usize> = Arg::POSITIVE,
    }
}

async fn run(call: Call, args: Args) -> Result<Outcome<ReadResult>> {
    let context = call.context();
    let from = Position {
        line: args.offset.unwrap_or(1).max(1),
        column: args.column.unwrap_or(1),
    };
    let request = Request {
        from,
        max_lines: max_lines(&args, from.line)?,
        max_bytes: context.limits.read_bytes,
        image_bytes: context.limits.image_file_bytes,
        wants_hash: call.session.may_write(),
        encoding: args.encoding,
    };
    let place = match context.root.resolve(&args.path, Intent::Read) {
        Ok(place) => place,
        Err(refusal) => context.skills.resolve(&args.path, refusal)?,
    };
    let (body, hash) = read::page(&place, &request, call.cancel())?;
    let page = match &body {
        Body::Text(page) => Some(page),
        _ => None,
    };
    context.guard.saw(&place, hash, page);

    let path = place.shown();
    let outcome = match body {
        Body::Text(page) => word_text(path, page, from, args.line_numbers == Some(true)),
        Body::Image { length } => image::show_file(&call, &place, length).await?,
        Body::Binary(error) => return Err(error),
    };
    Ok(outcome.with_notes(respelling_note(&args.path, path)))
}

fn max_lines(args: &Args, first: usize) -> Result<usize> {
    let Some(last) = args.end_line else {
        return Ok(args.limit.unwrap_or(usize::MAX));
    };
    match (last + 1).saturating_sub(first) {
        0 => Err(Code::InvalidArgument.error(format!(
            "end_line is before line {first}, where the read starts. Use offset and limit."
        ))),
        lines if args.limit.is_some_and(|limit| limit != lines) => {
            Err(Code::InvalidArgument.error("end_line and limit disagree. Send only limit."))
        }
        lines => Ok(lines),
    }
}

fn word_text(path: &str, page: Page, from: Position, is_numbered: bool) -> Outcome<ReadResult> {
    let note = paging_note(path, &page, from);
    let text = if is_numbered {
        numbered(&page.content, from.line)
    } else {
        page.content.clone()
    };
    let mut result = ReadResult {
        path: path.into(),
        content: page.content,
        lines: page.lines,
        encoding: page.encoding,
        ..ReadResult::default()
    };
    if let Some(next) = page.next {
        result.mark_rest(next);
    }
    Outcome::new(text, result)
        .with_notes(note)
        .with_notes(page.encoding.map(EncodingNotice::note))
}

fn numbered(content: &str, first: usize) -> String {
    let mut text = String::new();
    for (number, line) in (first..).zip(content.split_inclusive('\n')) {
        let _ = write!(text, "{number}\t{line}");
    }
    text
}

fn paging_note(path: &str, page: &Page, from: Position) -> Option<String> {
    let lines = page.lines;
    match page.next {
        Some(Position { line, column: 1 }) => Some(format!(
            "Lines {}-{} of {lines}. For more, call read_file with offset {line}.",
            from.line,
            line - 1
        )),
        Some(Position { line, column }) => Some(format!(
            "Line {line} of {lines} is cut here. For the rest, call read_file with offset {line} and column {column}."
        )),
        None if lines == 0 => Some(format!("{path} is empty.")),
        None if page.content.is_empty() => Some(format!(
            "That is past the end of {path}, which has {}.",
            counted(lines, "line")
        )),
        None => None,
    }
}

/// For a name that only looks like the file's, as with a decomposed accent.
fn respelling_note(given: &str, path: &str) -> Option<String> {
    let is_respelt = !given.contains(path) && fold_spelling(given).contains(&fold_spelling(path));
    is_respelt.then(|| format!("The file's exact name is {path}"))
}
