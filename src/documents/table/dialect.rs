//! Finds a table's delimiter, and makes its quoting regular. The `csv` crate never refuses its input: left alone, it lets
//! one stray quote swallow the rest of the file.

use std::borrow::Cow;
use std::ops::Range;

use csv::StringRecord;
use memchr::{memchr, memchr2, memchr3};

use super::header::is_names;
use super::{Layout, MAX_COLUMNS, line_at, line_ends, most_common, sample, too_large};
use crate::documents::{Budget, Kind, READ_AS_TEXT, bad};
use crate::error::{Code, Result};

const SAMPLE_BYTES: usize = 256 * 1024;
const DELIMITERS: [u8; 4] = *b"|;\t,";

/// A table's text, made ready for the `csv` crate.
pub struct Normalized<'a> {
    /// Each line has the number that it has in the file.
    pub text: Cow<'a, str>,
    pub delimiter: u8,
    /// Set if another delimiter fits as well.
    pub warning: Option<String>,
}

pub fn normalize<'a>(
    text: &'a str,
    kind: Kind,
    layout: Layout,
    budget: &Budget,
) -> Result<Normalized<'a>> {
    let text = strip_fence(text).unwrap_or(text);
    let first_line = text.split(['\r', '\n']).next().unwrap_or_default();
    let declared = declared_delimiter(first_line);
    let lines_above = layout.header_line.map_or(0, |line| line - 1);
    let start = if lines_above > 0 {
        offset_after_lines(text, lines_above)?
    } else if declared.is_some() {
        first_line.len()
    } else {
        0
    };

    let choice = match layout.delimiter.or(declared) {
        Some(delimiter) => Choice::certain(delimiter),
        None => {
            let end = text.floor_char_boundary(start + SAMPLE_BYTES);
            let may_have_title = layout.header_line.is_none();
            detect_delimiter(&text[start..end], kind, may_have_title)
        }
    };
    let mut text = repair_quotes(text, start, choice.delimiter, budget)?;
    if lines_above > 0 {
        // Empty lines stand in for those that were dropped, so that warnings give the right numbers.
        text = Cow::Owned("\n".repeat(lines_above) + &text);
    }
    Ok(Normalized {
        text,
        delimiter: choice.delimiter,
        warning: choice.warning(),
    })
}

/// Returns what is inside a Markdown fence, which a table copied from a chat may still have.
fn strip_fence(text: &str) -> Option<&str> {
    if !text.starts_with("```") {
        return None;
    }
    let unclosed = text.trim_end().strip_suffix("```")?;
    let first_line_end = unclosed.find(['\r', '\n'])?;
    Some(&unclosed[first_line_end..])
}

/// Returns where the line after the first `count` starts. `count` is at least 1.
fn offset_after_lines(text: &str, count: usize) -> Result<usize> {
    match line_ends(text).nth(count - 1) {
        Some(offset) if offset < text.len() => Ok(offset),
        _ => Err(Code::InvalidArgument.error(format!(
            "it has no line {}. Give the line that the header is on.",
            count + 1
        ))),
    }
}

/// Reads the `sep=;` line that Excel understands.
fn declared_delimiter(line: &str) -> Option<u8> {
    let line = line.trim_start_matches('"');
    let (name, rest) = line.split_at_checked("sep=".len())?;
    let (&delimiter, padding) = rest.as_bytes().split_first()?;
    if !name.eq_ignore_ascii_case("sep=") || !delimiter.is_ascii() {
        return None;
    }
    let is_padding = |byte: &u8| [delimiter, b'"', b' '].contains(byte);
    padding.iter().all(is_padding).then_some(delimiter)
}

struct Choice {
    delimiter: u8,
    /// Another delimiter that fits as many records.
    runner_up: Option<u8>,
}

impl Choice {
    fn certain(delimiter: u8) -> Self {
        Self {
            delimiter,
            runner_up: None,
        }
    }

    fn warning(&self) -> Option<String> {
        let chosen = char::from(self.delimiter);
        let other = char::from(self.runner_up?);
        Some(format!(
            "Cells were split at {chosen:?}, but {other:?} fits too."
        ))
    }
}

/// How well a delimiter fits a table. Scores compare field by field, so the order of the fields matters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// How many records have the most common number of cells.
    even_records: usize,
    /// A tab is seldom data, so it wins a tie.
    is_tab: bool,
    columns: usize,
    /// A comma is often data, so it loses a tie.
    is_not_comma: bool,
    delimiter: u8,
}

fn default_delimiter(kind: Kind) -> u8 {
    if kind == Kind::Tsv { b'\t' } else { b',' }
}

/// Chooses the delimiter under which most records have the same number of cells, and more than one.
fn detect_delimiter(text: &str, kind: Kind, may_have_title: bool) -> Choice {
    let mut scores: Vec<Score> = DELIMITERS
        .into_iter()
        .filter_map(|delimiter| score(text, delimiter, kind, may_have_title))
        .collect();
    if kind == Kind::Tsv && scores.iter().any(|score| score.is_tab) {
        return Choice::certain(b'\t');
    }
    scores.sort_unstable();
    let Some(best) = scores.pop() else {
        return Choice::certain(default_delimiter(kind));
    };
    let mut choice = Choice::certain(best.delimiter);
    if let Some(second) = scores.last()
        && second.even_records == best.even_records
        && !best.is_tab
    {
        choice.runner_up = Some(second.delimiter);
    }
    choice
}

/// Returns `None` if the text does not read as a table with this delimiter.
fn score(text: &str, delimiter: u8, kind: Kind, may_have_title: bool) -> Option<Score> {
    let records = sample(text, delimiter);
    let is_split = |record: &&StringRecord| record.len() > 1;
    let first_split = records.iter().find(is_split)?;
    let lengths = records.iter().filter(is_split).map(StringRecord::len);
    let (columns, even_records) = most_common(lengths);

    if delimiter != default_delimiter(kind) {
        // Cells of one column may hold a delimiter of another dialect, but then the header has none.
        let starts_split = records[0].len() > 1;
        let has_header_below_title = kind == Kind::Csv && may_have_title && is_names(first_split);
        let is_mostly_even = even_records * 2 > records.len();
        if !is_mostly_even || !(starts_split || has_header_below_title) {
            return None;
        }
    }
    Some(Score {
        even_records,
        is_tab: delimiter == b'\t',
        columns,
        is_not_comma: delimiter != b',',
        delimiter,
    })
}

/// Drops the text before `start` and the spaces around quoted cells, and quotes cells that only begin with a quote.
fn repair_quotes<'a>(
    text: &'a str,
    start: usize,
    delimiter: u8,
    budget: &Budget,
) -> Result<Cow<'a, str>> {
    let bytes = text.as_bytes();
    let scanner = Scanner { bytes, delimiter };
    let mut repaired = String::new();
    let mut copied_to = start;
    let mut replace = |span: Range<usize>, replacement: &str| {
        repaired.push_str(&text[copied_to..span.start]);
        repaired.push_str(replacement);
        copied_to = span.end;
    };

    let mut at = start;
    let mut cells_in_row = 0;
    while at < bytes.len() {
        budget.tick()?;
        let mut end = scanner.cell_end(at);
        match scanner.quoting(at, end) {
            Quoting::None => {}
            Quoting::Quoted(quoted) => {
                end = scanner.skip_spaces(quoted.end);
                if quoted != (at..end) {
                    replace(at..end, &text[quoted]);
                }
            }
            Quoting::Literal => {
                let escaped = text[at..end].replace('"', "\"\"");
                replace(at..end, &format!("\"{escaped}\""));
            }
            Quoting::Unclosed => {
                return Err(bad(format!(
                    "the quoted cell that starts on line {} is not closed properly: the file is cut short, or a quote in the cell is not doubled. {READ_AS_TEXT}",
                    line_at(text, at)
                )));
            }
        }
        if bytes.get(end) == Some(&delimiter) {
            cells_in_row += 1;
        } else {
            cells_in_row = 0;
        }
        if cells_in_row >= MAX_COLUMNS {
            return Err(too_large(&format!("{MAX_COLUMNS} columns")));
        }
        at = end + 1;
    }

    if copied_to == start {
        return Ok(Cow::Borrowed(&text[start..]));
    }
    repaired.push_str(&text[copied_to..]);
    Ok(Cow::Owned(repaired))
}

/// What the quote at the start of a cell means.
enum Quoting {
    /// There is none that the `csv` crate would act on.
    None,
    /// It opens a quoted cell. The range includes both quotes, but no spaces around them.
    Quoted(Range<usize>),
    /// It is part of the cell's text.
    Literal,
    /// It opens a quoted cell that has no proper end.
    Unclosed,
}

struct Scanner<'a> {
    bytes: &'a [u8],
    delimiter: u8,
}

impl Scanner<'_> {
    fn skip_spaces(&self, from: usize) -> usize {
        let is_padding = |byte: &&u8| **byte == b' ' && **byte != self.delimiter;
        from + self.bytes[from..].iter().take_while(is_padding).count()
    }

    /// Returns the offset of the next delimiter or line ending, without regard to quotes.
    fn cell_end(&self, from: usize) -> usize {
        match memchr3(self.delimiter, b'\r', b'\n', &self.bytes[from..]) {
            Some(length) => from + length,
            None => self.bytes.len(),
        }
    }

    /// Classifies the cell at `start`, which ends at `unquoted_end` unless it is quoted.
    fn quoting(&self, start: usize, unquoted_end: usize) -> Quoting {
        let open = self.skip_spaces(start);
        if self.bytes.get(open) != Some(&b'"') {
            return Quoting::None;
        }
        let close = closing_quote(self.bytes, open);
        if let Some(close) = close
            && self.skip_spaces(close) == self.cell_end(close)
            && !self.looks_like_rows(&self.bytes[open..close])
        {
            return Quoting::Quoted(open..close);
        }
        if open > start {
            return Quoting::None;
        }
        // Many writers of TSV quote nothing, and a cell such as `"Big" Jim` shows a CSV to be like them.
        let closes_within_cell = close.is_some_and(|close| close <= unquoted_end);
        if self.delimiter == b'\t' || closes_within_cell {
            return Quoting::Literal;
        }
        Quoting::Unclosed
    }

    /// In TSV, a cell with both tabs and line breaks in it is far likelier to be rows between two stray quotes.
    fn looks_like_rows(&self, cell: &[u8]) -> bool {
        self.delimiter == b'\t' && memchr2(b'\r', b'\n', cell).is_some() && cell.contains(&b'\t')
    }
}

/// Returns the offset after the first quote past `open` that is not doubled.
fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at += memchr(b'"', &bytes[at..])? + 1;
        if bytes.get(at) != Some(&b'"') {
            return Some(at);
        }
        at += 1;
    }
}
