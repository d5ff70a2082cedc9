//! Finds a table's delimiter, and makes its quoting regular. The `csv` crate never refuses its input: left alone, it lets
//! one stray quote swallow the rest of the file.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2, memchr3};

use super::{Layout, MAX_COLUMNS, commonest, line_at, line_ends, sample, too_large};
use crate::documents::{Budget, Kind, bad};
use crate::error::{Code, Result};

const SAMPLE_BYTES: usize = 256 * 1024;

/// Gives the text to parse, with its lines where they were, its delimiter, and a warning if another fits as well.
pub fn settle<'a>(
    text: &'a str,
    kind: Kind,
    layout: Layout,
    budget: &Budget,
) -> Result<(Cow<'a, str>, u8, Option<String>)> {
    // A table copied from a chat may still have its Markdown fence.
    let fenced = text
        .trim_end()
        .strip_suffix("```")
        .filter(|_| text.starts_with("```"));
    let text = fenced
        .and_then(|text| text.get(text.find(['\r', '\n'])?..))
        .unwrap_or(text);
    let first = text.split(['\r', '\n']).next().unwrap_or_default();
    let above = layout.header_line.map_or(0, |line| line - 1);
    let start = match above.checked_sub(1) {
        None => declared(first).map_or(0, |_| first.len()),
        Some(last) => line_ends(text)
            .nth(last)
            .filter(|&start| start < text.len())
            .ok_or_else(|| {
                Code::InvalidArgument.error(format!(
                    "it has no line {}. Give the line that the header is on.",
                    above + 1
                ))
            })?,
    };
    let (delimiter, rival) = match layout.delimiter.or(declared(first)) {
        Some(delimiter) => (delimiter, None),
        None => detect(
            &text[start..text.floor_char_boundary(start + SAMPLE_BYTES)],
            kind,
            layout.header_line.is_none(),
        ),
    };
    let [taken, rival] = [Some(delimiter), rival].map(|delimiter| delimiter.map(char::from));
    let warning = taken
        .zip(rival)
        .map(|(taken, rival)| format!("Cells were split at {taken:?}, but {rival:?} fits too."));
    let mended = mend(text, start, delimiter, budget)?;
    Ok((
        if above == 0 {
            mended
        } else {
            ("\n".repeat(above) + &mended).into()
        },
        delimiter,
        warning,
    ))
}

/// Excel's `sep=;`.
fn declared(line: &str) -> Option<u8> {
    let (name, rest) = line
        .trim_start_matches('"')
        .split_at_checked("sep=".len())?;
    let (&delimiter, padding) = rest.as_bytes().split_first()?;
    let is_bare = padding
        .iter()
        .all(|byte| [delimiter, b'"', b' '].contains(byte));
    (name.eq_ignore_ascii_case("sep=") && delimiter.is_ascii() && is_bare).then_some(delimiter)
}

/// The delimiter under which most records have the same number of cells, more than one, and any that ties.
fn detect(text: &str, kind: Kind, may_have_title: bool) -> (u8, Option<u8>) {
    let usual = if kind == Kind::Tsv { b'\t' } else { b',' };
    let fit = |delimiter: u8| {
        let records = sample(text, delimiter);
        let is_split = |record: &&csv::StringRecord| record.len() > 1;
        let (cells, even) = commonest(records.iter().filter(is_split).map(|record| record.len()));
        // Cells of one column may hold a delimiter of another dialect, but then the header has none.
        let starts_split = records.first().is_some_and(|first| first.len() > 1);
        let has_header = starts_split
            || may_have_title
                && records
                    .iter()
                    .find(is_split)
                    .is_some_and(super::header::is_names);
        let is_plausible = delimiter == usual
            || has_header && even * 2 > records.len() && (starts_split || kind == Kind::Csv);
        // A tab is seldom data. Between the others, the one that makes more columns is likelier, and a comma is last.
        (cells > 1 && is_plausible).then_some((even, delimiter == b'\t', cells, delimiter != b','))
    };
    let fits = [b'|', b';', b'\t', b','].map(|delimiter| (fit(delimiter), delimiter));
    let mut ranked: Vec<_> = fits
        .into_iter()
        .filter_map(|(fit, delimiter)| Some((fit?, delimiter)))
        .collect();
    ranked.sort_unstable();
    match (fits, ranked.as_slice()) {
        ([_, _, (Some(_), _), _], _) if kind == Kind::Tsv => (usual, None),
        (_, &[.., (close, rival), (fit, best)]) if close.0 == fit.0 && best != b'\t' => {
            (best, Some(rival))
        }
        (_, ranked) => (ranked.last().map_or(usual, |best| best.1), None),
    }
}

/// Drops the text before `start` and the spaces around quoted cells, and quotes cells that only begin with a quote.
fn mend<'a>(text: &'a str, start: usize, delimiter: u8, budget: &Budget) -> Result<Cow<'a, str>> {
    let bytes = text.as_bytes();
    let spaces = |from: usize| {
        from + bytes[from..]
            .iter()
            .take_while(|&&byte| byte == b' ' && byte != delimiter)
            .count()
    };
    let cell_end = |from: usize| {
        memchr3(delimiter, b'\r', b'\n', &bytes[from..]).map_or(bytes.len(), |at| from + at)
    };
    let (mut mended, mut copied) = (String::new(), start);
    let mut replace = |span: Range<usize>, with: &str| {
        mended.extend([&text[copied..span.start], with]);
        copied = span.end;
    };
    let (mut at, mut cells) = (start, 0);
    while at < bytes.len() {
        budget.tick()?;
        let (open, mut end) = (spaces(at), cell_end(at));
        if bytes.get(open) == Some(&b'"') {
            let close = closing_quote(bytes, open);
            let is_on_one_line =
                |close: usize| memchr2(b'\r', b'\n', &bytes[open..close]).is_none();
            // In TSV, a cell with both tabs and line breaks in it is far likelier to be rows between two stray quotes.
            let is_rows = |close: usize| {
                delimiter == b'\t'
                    && !is_on_one_line(close)
                    && bytes[open..close].contains(&delimiter)
            };
            match close.filter(|&close| spaces(close) == cell_end(close) && !is_rows(close)) {
                Some(close) => {
                    end = spaces(close);
                    if (open, close) != (at, end) {
                        replace(at..end, &text[open..close]);
                    }
                }
                None if open > at => {}
                // Many writers of TSV quote nothing, and a cell such as `"Big" Jim` shows a CSV to be like them.
                None if delimiter == b'\t'
                    || close.is_some_and(|close| close <= end && is_on_one_line(close)) =>
                {
                    replace(
                        at..end,
                        &format!("\"{}\"", text[at..end].replace('"', "\"\"")),
                    );
                }
                None => {
                    return Err(bad(format!(
                        "the quoted cell that starts on line {} is not closed properly: the file is cut short, or a quote in the cell is not doubled. To read it as it is, set type to text.",
                        line_at(text, open)
                    )));
                }
            }
        }
        cells = if bytes.get(end) == Some(&delimiter) {
            cells + 1
        } else {
            0
        };
        if cells >= MAX_COLUMNS {
            return Err(too_large(&format!("{MAX_COLUMNS} columns")));
        }
        at = end + 1;
    }
    Ok(if copied == start {
        Cow::Borrowed(&text[start..])
    } else {
        Cow::Owned(mended + &text[copied..])
    })
}

/// The offset after the first quote past `open` that is not doubled.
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
