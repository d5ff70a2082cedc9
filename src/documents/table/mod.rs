//! CSV and TSV as records keyed by their header. [`dialect`] finds how the file is written, and [`header`] where the
//! table starts. No cell is dropped, and what had to be guessed is said.

mod dialect;
mod header;

use csv::StringRecord;
use header::Columns;

use super::structure::{Rows, Structure};
use super::{Budget, Kind, damaged};
use crate::error::{Code, Result};
use crate::text::counted;

/// The cost of the rows is counted each time that this much JSON has been added.
const BATCH_BYTES: usize = 64 * 1024;
/// These bound what the records cost the host, which is far more than they take in the file.
const MAX_RECORDS: usize = 5_000_000;
const MAX_CELLS: usize = 30_000_000;
const MAX_COLUMNS: usize = 20_000;

/// How many records decide the delimiter and the header.
const SAMPLE_RECORDS: usize = 100;

/// What the caller knows of a table, which then is not guessed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Layout {
    delimiter: Option<u8>,
    header_line: Option<usize>,
}

impl Layout {
    pub fn new(delimiter: Option<&str>, header_line: Option<usize>) -> Result<Self> {
        let delimiter = match delimiter.map(str::as_bytes) {
            None => None,
            Some(&[byte]) if !b"\"\r\n".contains(&byte) => Some(byte),
            _ => {
                return Err(Code::InvalidArgument
                    .error("delimiter must be one ASCII character, such as a semicolon."));
            }
        };
        Ok(Self {
            delimiter,
            header_line,
        })
    }
}

pub fn read(
    text: &str,
    kind: Kind,
    layout: Layout,
    budget: &Budget,
) -> Result<(Structure, Vec<String>)> {
    let (text, delimiter, rival) = dialect::settle(text, kind, layout, budget)?;
    let sample = sample(&text, delimiter);
    let mut rows = Rows::default();
    let (skipped, doubt) = if layout.header_line.is_some() {
        (0, None)
    } else {
        header::find(&text, &sample)
    };
    let Some(header) = sample.get(skipped) else {
        return Ok((rows.finish()?, Vec::new()));
    };
    let mut warnings = Vec::from_iter(rival.into_iter().chain(doubt));
    warnings.extend(header::second_row(&text, &sample[skipped..]));
    let mut columns = Columns::new(header);
    // A space after each delimiter, as people type it, is no part of the values.
    let is_spaced = header.iter().skip(1).all(|name| name.starts_with(' ')) && header.len() > 1;
    let padding = if is_spaced { " " } else { "" };

    let (mut reader, mut record) = (reader(&text, delimiter), StringRecord::new());
    let (mut json, mut records, mut cells) = (Vec::new(), 0, 0);
    let (mut uneven, mut first_uneven, mut to_skip) = (0, None, skipped + 1);
    while reader.read_record(&mut record).map_err(damaged)? {
        budget.tick()?;
        if is_blank(&record) || to_skip > 0 {
            to_skip -= usize::from(!is_blank(&record));
            continue;
        }
        let width = width(&record).max(columns.named);
        (records, cells) = (records + 1, cells + width);
        if records > MAX_RECORDS || cells > MAX_CELLS {
            return Err(too_large(&format!(
                "{MAX_RECORDS} records or {MAX_CELLS} cells"
            )));
        }
        if record.len() < columns.named || width > header.len() {
            uneven += 1;
            first_uneven.get_or_insert_with(|| (line_of(&text, &record), record.len()));
        }
        for (index, key) in columns.keys(width).iter().enumerate() {
            json.extend_from_slice(if index > 0 {
                b","
            } else if json.is_empty() {
                b"[{"
            } else {
                b",{"
            });
            json.extend_from_slice(key.as_bytes());
            let cell = record.get(index).unwrap_or_default();
            serde_json::to_writer(&mut json, cell.strip_prefix(padding).unwrap_or(cell))
                .map_err(damaged)?;
        }
        json.push(b'}');
        if json.len() >= BATCH_BYTES {
            rows.append(&take_array(&mut json)?, budget)?;
        }
    }
    if !json.is_empty() {
        rows.append(&take_array(&mut json)?, budget)?;
    }
    warnings.extend(first_uneven.map(|(line, cells)| {
        format!(
            "The header has {}, but line {line} has {cells} ({} in all). Extra cells are under column_N; missing ones are empty.",
            counted(header.len(), "cell"),
            counted(uneven, "uneven row"),
        )
    }));
    Ok((rows.finish()?, warnings))
}

/// Closes the array of records that `json` holds, and empties it for the next.
fn take_array(json: &mut Vec<u8>) -> Result<String> {
    json.push(b']');
    let array = std::str::from_utf8(json).map_err(damaged)?.into();
    json.clear();
    Ok(array)
}

fn too_large(limit: &str) -> crate::error::Error {
    Code::TooLarge.error(format!(
        "it has more than {limit}. To read it as it is, set type to text."
    ))
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

/// The first records that hold anything.
fn sample(text: &str, delimiter: u8) -> Vec<StringRecord> {
    let records = reader(text, delimiter)
        .into_records()
        .map_while(|record| record.ok());
    records
        .filter(|record| !is_blank(record))
        .take(SAMPLE_RECORDS)
        .collect()
}

fn is_blank(record: &StringRecord) -> bool {
    record.as_slice().trim().is_empty()
}

/// Without the empty cells at its end.
fn width(record: &StringRecord) -> usize {
    record.len()
        - record
            .iter()
            .rev()
            .take_while(|cell| cell.trim().is_empty())
            .count()
}

fn line_of(text: &str, record: &StringRecord) -> usize {
    // A record's position is where the one before it ended, ahead of any empty lines.
    let from = record
        .position()
        .map_or(0, |position| position.byte() as usize);
    line_at(
        text,
        text.len()
            - text
                .get(from..)
                .unwrap_or_default()
                .trim_start_matches(['\r', '\n'])
                .len(),
    )
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + line_ends(&text[..offset]).count()
}

/// The offset after each line ending.
fn line_ends(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends = memchr::memchr2_iter(b'\r', b'\n', bytes);
    ends.filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'))
        .map(|at| at + 1)
}

/// The count that most of `counts` have, the larger in a tie, and how many have it.
fn commonest(counts: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts: Vec<_> = counts.collect();
    counts.sort_unstable();
    counts
        .chunk_by(usize::eq)
        .map(|same| (same[0], same.len()))
        .max_by_key(|pair| pair.1)
        .unwrap_or_default()
}
