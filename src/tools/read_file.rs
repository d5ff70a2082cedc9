use std::fmt::Write;

use base64::Engine;
use serde_json::json;

use super::{Call, FILE, Outcome, Tool};
use crate::args::{Arg, Arguments, UNBOUNDED, arguments};
use crate::error::{Code, Result};
use crate::files::read::{self, Body, Page, Position, Request};
use crate::files::{Intent, Place};
use crate::text::{Charset, EncodingNotice, counted, fold_spelling, human_size};

pub const TOOL: Tool = Tool::reader(
    "read_file",
    "Read a text file, or view a PNG, JPEG, GIF or WebP image. A long file comes in pages, each saying how to get the next.",
    Args::DECLARED,
    run,
);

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

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let from = Position {
        line: args.offset.unwrap_or(1).max(1),
        column: args.column.unwrap_or(1),
    };
    let limits = &call.kit.limits;
    let request = Request {
        from,
        max_lines: max_lines(&args, from.line)?,
        max_bytes: limits.read_bytes,
        image_bytes: limits.image_bytes,
        wants_hash: call.session.may_write(),
        encoding: args.encoding,
    };
    let place = call
        .kit
        .root
        .resolve(&args.path, Intent::Read)
        .or_else(|error| call.kit.skills.resolve(&args.path, error))?;
    let (body, hash) = read::page(&place, &request, call.cancel())?;
    call.kit.guard.saw(
        &place,
        hash,
        if let Body::Text(page) = &body {
            Some(page)
        } else {
            None
        },
    );

    let path = place.shown();
    let outcome = match body {
        Body::Text(page) => text(&place, page, from, args.line_numbers == Some(true))?,
        Body::Binary(error) => return Err(error),
        Body::Image { media_type, bytes } => {
            let text = format!(
                "{path} is an image ({media_type}, {}).",
                human_size(bytes.len() as u64)
            );
            let data = json!({ "path": path, "content": "", "lines": 0 });
            Outcome::new(text, data)?.with_image(
                media_type,
                base64::engine::general_purpose::STANDARD.encode(bytes),
            )
        }
    };
    let respelt =
        !args.path.contains(path) && fold_spelling(&args.path).contains(&fold_spelling(path));
    Ok(outcome.noting(respelt.then(|| format!("The file's exact name is {path}"))))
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

fn text(place: &Place, page: Page, from: Position, numbered: bool) -> Result<Outcome> {
    let (path, lines) = (place.shown(), page.lines);
    let mut data = json!({ "path": path, "content": "", "lines": lines });
    page.mark_rest(&mut data);
    page.mark_encoding(&mut data);
    let note = match page.next {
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
    };
    let mut text = String::new();
    if numbered {
        for (number, line) in (from.line..).zip(page.content.split_inclusive('\n')) {
            let _ = write!(text, "{number}\t{line}");
        }
    }
    Ok(Outcome::new(text, data)?
        .with_body(
            page.content,
            if numbered {
                &["data.content"]
            } else {
                &["data.content", "text"]
            },
        )
        .noting(note)
        .noting(page.encoding.map(EncodingNotice::note)))
}
