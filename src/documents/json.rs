//! Reads JSON. It is checked here and passed on as its own text, so that the value is what `JSON.parse` makes of the file.

use std::ops::Range;

use serde_json::value::RawValue;

use super::structure::{READ_AS_TEXT, Structure};
use super::{Budget, bad, decode};
use crate::error::{Code, Error, Result};
use crate::memory::end_of_string;
use crate::text::{clip_around, line_number_at, line_start, quote};

/// Deeper values overflow the stack of whatever walks them, `JSON.stringify` included.
const MAX_DEPTH: usize = 1000;
/// Each array or object costs the host some 60 bytes, however few it takes in the file.
const MAX_CONTAINERS: usize = 4_000_000;

/// Returns the value, with a warning if it has a number that JavaScript cannot hold.
pub fn read(text: &str, budget: &Budget) -> Result<(Structure, Vec<String>)> {
    let value: &RawValue = serde_json::from_str(text).map_err(|error| invalid(text, &error))?;
    let mut warnings = Vec::new();
    if let Some(span) = check_limits(text)? {
        let line = line_number_at(text, span.start);
        let number = clip_around(&text[span], 0, 40);
        warnings.push(format!(
            "Numbers such as {number} on line {line} are too large for JavaScript: rounded in data, exact in text."
        ));
    }
    budget.check()?;
    Ok((Structure::new(value, budget)?, warnings))
}

fn invalid(text: &str, error: &serde_json::Error) -> Error {
    // The parser counts bytes, and knows only LF.
    let earlier_lines = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let line_offset: usize = earlier_lines.map(str::len).sum();
    let offset = text.floor_char_boundary(line_offset + error.column().saturating_sub(1));
    let before = decode::unify_line_endings(&text[..offset]);
    let rest = &text[offset..];

    let line = line_number_at(&before, before.len());
    let start_of_line = &before[line_start(&before, before.len())..];
    let column = start_of_line.chars().count() + 1;
    let end_of_line = rest.split(['\r', '\n']).next().unwrap_or_default();
    let whole_line = format!("{start_of_line}{end_of_line}");
    let near = quote(&clip_around(&whole_line, start_of_line.len(), 60));

    let problem = describe_problem(text, offset, error);
    bad(format!(
        "invalid JSON at line {line}, column {column}: {problem}, near {near}. {READ_AS_TEXT}"
    ))
}

/// Names the usual mistakes, and falls back on the parser's own words. The parser stopped at `offset`.
fn describe_problem(text: &str, offset: usize, error: &serde_json::Error) -> String {
    let (before, rest) = text.split_at(offset);
    let message = error.to_string();
    let parser_problem = message.split(" at line ").next().unwrap_or_default();
    let problem = if text.trim().is_empty() {
        "the file is empty"
    } else if error.is_eof() {
        "the file ends too early"
    } else if rest.starts_with("//") || rest.starts_with("/*") {
        "JSON has no comments"
    } else if rest.starts_with("```") {
        "a Markdown fence is around it"
    } else if rest.starts_with("NaN") || rest.starts_with("Infinity") {
        "JSON has no NaN or Infinity"
    } else if rest.starts_with('\'') {
        "JSON strings take double quotes"
    } else if rest.starts_with([']', '}']) && before.trim_end().ends_with(',') {
        "trailing comma"
    } else if parser_problem == "trailing characters" && rest.starts_with(['{', '[']) {
        "a second value starts, as in JSON Lines"
    } else {
        parser_problem
    };
    problem.into()
}

/// Checks the depth and the size of valid JSON. Returns the place of the first number that a double cannot hold.
fn check_limits(text: &str) -> Result<Option<Range<usize>>> {
    let bytes = text.as_bytes();
    let mut offset = 0;
    let mut depth = 0;
    let mut containers = 0;
    let mut inexact = None;
    while let Some(&byte) = bytes.get(offset) {
        let start = offset;
        offset += 1;
        match byte {
            b'"' => offset = end_of_string(bytes, offset),
            b'[' | b'{' => {
                depth += 1;
                containers += 1;
            }
            b']' | b'}' => depth -= 1,
            b'0'..=b'9' => {
                let is_in_number = |byte: &&u8| byte.is_ascii_digit() || b".eE+-".contains(byte);
                offset += bytes[offset..].iter().take_while(is_in_number).count();
                if inexact.is_none() && is_inexact(&text[start..offset]) {
                    inexact = Some(start..offset);
                }
            }
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(bad(format!(
                "it is nested more than {MAX_DEPTH} deep. {READ_AS_TEXT}"
            )));
        }
    }
    if containers > MAX_CONTAINERS {
        return Err(Code::TooLarge.error(format!(
            "it has over {MAX_CONTAINERS} arrays and objects. {READ_AS_TEXT}"
        )));
    }
    Ok(inexact)
}

fn is_inexact(number: &str) -> bool {
    if number.len() <= 15 && !number.contains(['e', 'E']) {
        return false;
    }
    let Ok(value) = number.parse::<f64>() else {
        return false;
    };
    let is_whole = number.bytes().all(|byte| byte.is_ascii_digit());
    value.is_infinite() || (is_whole && value.to_string() != number)
}
