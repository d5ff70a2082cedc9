//! JSON: checked here, and cut into pieces of its own text, so that the value is what `JSON.parse` makes of the file.

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Budget, Structure, bad, decode};
use crate::error::{Code, Error, Result};
use crate::limits::PIECE_BYTES;
use crate::text::{clip_around, line_number_at, line_start, quote};

/// Deeper values overflow the stack of whatever walks them, `JSON.stringify` included.
const MAX_DEPTH: usize = 1000;
/// Each array or object costs the host some 60 bytes, however few it takes in the file.
const MAX_CONTAINERS: usize = 4_000_000;
/// Cutting reads a value once for each level above it, so a value below this depth stays whole.
const MAX_CUT_DEPTH: usize = 24;

pub fn read(text: &str, budget: &Budget) -> Result<(Structure, Vec<String>)> {
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| invalid(text, &error))?;
    let warnings = Vec::from_iter(survey(text)?);
    let value = text.trim();
    let shell = shell(value, 0);
    let data = Structure::new("data", shell.unwrap_or(value).into(), budget)?;
    let mut cutter = Cutter {
        budget,
        path: Vec::new(),
        data,
    };
    if shell.is_some() {
        cutter.cut(value)?;
    }
    Ok((cutter.data, warnings))
}

fn invalid(text: &str, error: &serde_json::Error) -> Error {
    let line_at: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let at = text.floor_char_boundary(line_at + error.column().saturating_sub(1));
    // The parser counts bytes, and knows only LF.
    let before = decode::unify_line_endings(&text[..at]);
    let lead = &before[line_start(&before, before.len())..];
    let (line, column) = (
        line_number_at(&before, before.len()),
        lead.chars().count() + 1,
    );
    let rest = &text[at..];
    let shown = format!(
        "{lead}{}",
        rest.split(['\r', '\n']).next().unwrap_or_default()
    );
    let message = error.to_string();
    let problem = match message.split(" at line ").next().unwrap_or_default() {
        _ if text.trim().is_empty() => "the file is empty",
        _ if error.is_eof() => "the file ends too early",
        _ if rest.starts_with("//") || rest.starts_with("/*") => "JSON has no comments",
        _ if rest.starts_with("```") => "a Markdown fence is around it",
        _ if rest.starts_with("NaN") || rest.starts_with("Infinity") => {
            "JSON has no NaN or Infinity"
        }
        _ if rest.starts_with('\'') => "JSON strings take double quotes",
        _ if rest.starts_with([']', '}']) && before.trim_end().ends_with(',') => "trailing comma",
        "trailing characters" if rest.starts_with(['{', '[']) => {
            "a second value starts, as in JSON Lines"
        }
        problem => problem,
    };
    let near = quote(&clip_around(&shown, lead.len(), 60));
    bad(format!(
        "invalid JSON at line {line}, column {column}: {problem}, near {near}. To read it as it is, set type to text."
    ))
}

/// Checks the limits in valid JSON, and warns of the first number that a double cannot hold.
fn survey(text: &str) -> Result<Option<String>> {
    let (bytes, mut at, mut depth, mut containers, mut inexact) = (text.as_bytes(), 0, 0, 0, None);
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => {
                while let Some(found) = bytes
                    .get(at..)
                    .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
                {
                    at += found + 1;
                    if bytes[at - 1] == b'"' {
                        break;
                    }
                    at += 1;
                }
            }
            b'[' | b'{' => (depth, containers) = (depth + 1, containers + 1),
            b']' | b'}' => depth -= 1,
            b'0'..=b'9' => {
                at += bytes[at..]
                    .iter()
                    .take_while(|byte| {
                        matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')
                    })
                    .count();
                inexact = inexact.or_else(|| is_inexact(&text[start..at]).then_some(start..at));
            }
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(bad(format!(
                "it is nested more than {MAX_DEPTH} deep. To read it as it is, set type to text."
            )));
        }
    }
    if containers > MAX_CONTAINERS {
        let problem = format!(
            "it has over {MAX_CONTAINERS} arrays and objects. To read it as it is, set type to text."
        );
        return Err(Code::TooLarge.error(problem));
    }
    Ok(inexact.map(|span| {
        let (line, number) = (line_number_at(text, span.start), clip_around(&text[span], 0, 40));
        format!("Numbers such as {number} on line {line} are too large for JavaScript: rounded in data, exact in text.")
    }))
}

fn is_inexact(number: &str) -> bool {
    let is_whole = number.bytes().all(|byte| byte.is_ascii_digit());
    let changes = |value: f64| value.is_infinite() || is_whole && value.to_string() != number;
    (number.len() > 15 || number.contains(['e', 'E'])) && number.parse().is_ok_and(changes)
}

struct Cutter<'a> {
    budget: &'a Budget<'a>,
    path: Vec<String>,
    data: Structure,
}

/// The empty form of a value that is to be cut.
fn shell(value: &str, depth: usize) -> Option<&'static str> {
    let shell = ["[]", "{}"]
        .into_iter()
        .find(|shell| value.starts_with(&shell[..1]));
    shell.filter(|_| value.len() > PIECE_BYTES && depth < MAX_CUT_DEPTH)
}

impl Cutter<'_> {
    fn cut(&mut self, value: &str) -> Result<()> {
        let (open, close) = (&value[..1], &value[value.len() - 1..]);
        let (mut batch, mut index) = (String::new(), 0);
        each_member(value, &mut |key, member| {
            let shell = shell(member, self.path.len());
            batch.push_str(if batch.is_empty() { open } else { "," });
            batch.extend(key.into_iter().flat_map(|key| [key, ":"]));
            batch.push_str(shell.unwrap_or(member));
            if shell.is_some() || batch.len() >= PIECE_BYTES {
                self.add(std::mem::take(&mut batch) + close)?;
            }
            if shell.is_some() {
                self.path
                    .push(key.map_or_else(|| index.to_string(), String::from));
                self.cut(member)?;
                self.path.pop();
            }
            index += 1;
            Ok(())
        })?;
        if batch.is_empty() {
            Ok(())
        } else {
            self.add(batch + close)
        }
    }

    fn add(&mut self, json: String) -> Result<()> {
        self.data.push(self.path.clone(), json, self.budget)?;
        self.budget.check()
    }
}

type Visit<'a> = dyn FnMut(Option<&str>, &str) -> Result<()> + 'a;

/// Passes on the text of each item of an array, or of each key and value of an object.
fn each_member(container: &str, visit: &mut Visit) -> Result<()> {
    let mut outcome = Ok(());
    let parsed = serde_json::Deserializer::from_str(container).deserialize_any(Members {
        visit,
        outcome: &mut outcome,
    });
    outcome.and(parsed.map_err(|error| invalid(container, &error)))
}

struct Members<'a, 'b> {
    visit: &'a mut Visit<'b>,
    outcome: &'a mut Result<()>,
}

impl<'de> Visitor<'de> for Members<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<(), A::Error> {
        while self.outcome.is_ok()
            && let Some(item) = items.next_element::<&RawValue>()?
        {
            *self.outcome = (self.visit)(None, item.get());
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> std::result::Result<(), A::Error> {
        while self.outcome.is_ok()
            && let Some((key, value)) = entries.next_entry::<&RawValue, &RawValue>()?
        {
            *self.outcome = (self.visit)(Some(key.get()), value.get());
        }
        Ok(())
    }
}
