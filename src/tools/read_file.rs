use std::fmt::Write;

use super::outcome::add_notes;
use super::{Budget, Call, Handler, Outcome, Session, Tool, image};
use crate::args::{Arg, UNBOUNDED, arguments};
use crate::error::{Code, Result};
use crate::files::Intent;
use crate::files::read::{self, Body, Page, Part, Position, Request};
use crate::operations::files::{FILE, ReadResult};
use crate::text::{Charset, EncodingNotice, counted, fold_spelling};

pub fn tool() -> Tool {
    let description = "Read a text file, or view a PNG, JPEG, GIF or WebP image. \
        A long file comes in pages, each saying how to get the next.";
    Tool {
        details: Some(details),
        ..Tool::reader("read_file", description, Handler::run(run))
    }
}

arguments! {
    struct Args {
        /// The file, relative to the project root.
        path: String = FILE,
        /// First line to return, counting from 1.
        offset: Option<usize> = Arg::count(0, UNBOUNDED).or(&["start_line"]),
        /// Most lines to return.
        limit: Option<usize> = Arg::POSITIVE,
        /// Return only this many lines from the end.
        tail: Option<usize> = Arg::count(0, UNBOUNDED),
        /// Character of the first line to start at, for a line that was cut.
        column: Option<usize> = Arg::POSITIVE,
        /// Put its number before each line.
        line_numbers: Option<bool> = Arg::FLAG,
        /// Such as shift_jis. Usually detected.
        encoding: Option<Charset> = Arg::WORD,
        end_line: Option<usize> = Arg::POSITIVE,
    }
}

fn details(session: &dyn Session) -> String {
    let context = session.context();
    let mut text = String::new();
    if context.numbers_lines {
        text += " Each line comes after its number and a tab, which are not in the file.";
    }
    let mut folders = Vec::new();
    for extra in context.root.extras() {
        let is_read_only = session.may_write() && !extra.is_writable;
        let limit = if is_read_only { " (read-only)" } else { "" };
        folders.push(format!("{}{limit}", extra.root.path().display()));
    }
    if !folders.is_empty() {
        let folders = folders.join(", ");
        text += &format!(" File tools also take absolute paths in {folders}.");
    }
    text
}

async fn run(call: Call, args: Args) -> Result<Outcome<ReadResult>> {
    let context = call.context();
    let request = Request {
        part: part(&args)?,
        max_bytes: context
            .limits
            .read_bytes
            .min(call.budget.max_bytes().max(1)),
        image_bytes: context.limits.image_file_bytes,
        shows_images: context.shows_images,
        wants_hash: call.session.may_write(),
        encoding: args.encoding,
    };
    let place = match context.root.resolve(&args.path, Intent::Read) {
        Ok(place) => place,
        Err(refusal) => context.skills.resolve(&args.path, refusal)?,
    };
    let wording = Wording {
        path: place.shown(),
        is_numbered: args.line_numbers.unwrap_or(context.numbers_lines),
        is_tail: matches!(request.part, Part::Last { .. }),
        respelling: respelling_note(&args.path, place.shown()),
    };

    let (mut body, hash) = read::page(&place, &request, call.cancel())?;
    let mut shown = None;
    if let Body::Text(page) = &mut body {
        wording.fit(page, call.budget);
        shown = Some(&*page);
    }
    context.guard.saw(&place, hash, shown);

    match body {
        Body::Text(page) => Ok(wording.outcome(page)),
        Body::Image { length } => {
            let outcome = image::show_file(&call, &place, length).await?;
            Ok(outcome.with_notes(wording.respelling))
        }
        Body::Binary(error) => Err(error),
    }
}

fn part(args: &Args) -> Result<Part> {
    let start = Position {
        line: args.offset.unwrap_or(1).max(1),
        column: args.column.unwrap_or(1),
    };
    let max_lines = max_lines(args, start.line)?;
    // A model that must fill in every argument sends 0 for none.
    match args.tail {
        None | Some(0) => Ok(Part::From { start, max_lines }),
        Some(lines) if start == Position::default() && max_lines >= lines => {
            Ok(Part::Last { lines })
        }
        Some(_) => Err(Code::InvalidArgument
            .error("tail cannot be combined with offset, column or limit. Send only tail.")),
    }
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

/// How one call's page is put into words.
struct Wording<'a> {
    path: &'a str,
    is_numbered: bool,
    is_tail: bool,
    respelling: Option<String>,
}

impl Wording<'_> {
    /// Shortens the page until its text fits, with its numbers and its notes.
    fn fit(&self, page: &mut Page, budget: Budget) {
        if budget.is_unlimited() {
            return;
        }
        let text_for = |bytes| {
            let mut shorter = page.clone();
            self.shorten(&mut shorter, bytes);
            self.text(&shorter)
        };
        let bytes = budget.largest(1, page.content.len(), text_for);
        self.shorten(page, bytes);
    }

    fn shorten(&self, page: &mut Page, max_bytes: usize) {
        if self.is_tail {
            page.keep_end(max_bytes);
        } else {
            page.keep_start(max_bytes);
        }
    }

    fn text(&self, page: &Page) -> String {
        let mut text = if self.is_numbered {
            numbered(&page.content, page.start.line)
        } else {
            page.content.clone()
        };
        if self.is_tail && page.lines > 0 {
            add_notes(&mut text, tail_note(page));
        } else {
            add_notes(&mut text, paging_note(self.path, page));
        }
        add_notes(&mut text, page.encoding.map(EncodingNotice::note));
        add_notes(&mut text, &self.respelling);
        text
    }

    fn outcome(&self, page: Page) -> Outcome<ReadResult> {
        let text = self.text(&page);
        let mut result = ReadResult {
            path: self.path.into(),
            content: page.content,
            lines: page.lines,
            encoding: page.encoding,
            ..ReadResult::default()
        };
        if self.is_tail {
            result.first_line = Some(page.start.line);
            result.truncated = page.overflowed;
        }
        if let Some(next) = page.next {
            result.mark_rest(next);
        }
        Outcome::new(text, result)
    }
}

fn numbered(content: &str, first: usize) -> String {
    let mut text = String::new();
    for (number, line) in (first..).zip(content.split_inclusive('\n')) {
        let _ = write!(text, "{number}\t{line}");
    }
    text
}

fn tail_note(page: &Page) -> Option<String> {
    let lines = page.lines;
    match page.start {
        Position { line: 1, column: 1 } => None,
        Position { line, column: 1 } if page.overflowed => Some(format!(
            "Lines {line}-{lines} of {lines}; no more fit. For earlier ones, call read_file with offset and limit."
        )),
        Position { line, column: 1 } => Some(format!("Lines {line}-{lines} of {lines}.")),
        Position { line, column } => Some(format!(
            "Only the last line fits, from its character {column} on. For its start, call read_file with offset {line}."
        )),
    }
}

fn paging_note(path: &str, page: &Page) -> Option<String> {
    let lines = page.lines;
    match page.next {
        Some(Position { line, column: 1 }) => Some(format!(
            "Lines {}-{} of {lines}. For more, call read_file with offset {line}.",
            page.start.line,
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
