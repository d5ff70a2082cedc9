//! Reads CSV and TSV as records keyed by their header. [`dialect`] finds how the file is written, and [`header`] where the
//! table starts. No cell is dropped, and each guess gets a warning.

mod dialect;
mod header;

use csv::StringRecord;
use header::Columns;

use super::structure::{READ_AS_TEXT, Rows, Structure};
use super::{Budget, Kind, damaged};
use crate::error::{Code, Error, Result};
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

/// Returns the records and the warnings.
pub fn read(
    text: &str,
    kind: Kind,
    layout: Layout,
    budget: &Budget,
) -> Result<(Structure, Vec<String>)> {
    let table = dialect::normalize(text, kind, layout, budget)?;
    let text = table.text.as_ref();
    let sample = sample(text, table.delimiter);
    let position = match layout.header_line {
        Some(_) => header::Position::default(),
        None => header::find(text, &sample),
    };
    let Some(header) = sample.get(position.index) else {
        return Ok((Rows::default().finish()?, Vec::new()));
    };
    let mut warnings = Vec::new();
    warnings.extend(table.warning);
    warnings.extend(position.warning);
    warnings.extend(header::second_row_warning(text, &sample[position.index..]));

    let mut writer = RowWriter::new(header);
    let mut reader = reader(text, table.delimiter);
    let mut record = StringRecord::new();
    let mut records_to_skip = position.index + 1;
    let mut uneven_rows = 0;
    let mut first_uneven = None;
    while reader.read_record(&mut record).map_err(damaged)? {
        budget.tick()?;
        if is_blank(&record) {
            continue;
        }
        if records_to_skip > 0 {
            records_to_skip -= 1;
            continue;
        }
        let width = width(&record).max(writer.columns.named);
        if record.len() < writer.columns.named || width > header.len() {
            uneven_rows += 1;
            if first_uneven.is_none() {
                first_uneven = Some(record.clone());
            }
        }
        writer.write(&record, width, budget)?;
    }

    if let Some(record) = first_uneven {
        warnings.push(format!(
            "The header has {}, but line {} has {} ({} in all). Extra cells are under column_N; missing ones are empty.",
            counted(header.len(), "cell"),
            line_of(text, &record),
            record.len(),
            counted(uneven_rows, "uneven row"),
        ));
    }
    Ok((writer.finish(budget)?, warnings))
}

/// Writes records as JSON objects, and passes them to [`Rows`] in batches.
struct RowWriter {
    columns: Columns,
    /// Each cell starts with a space that is no part of it.
    is_spaced: bool,
    /// The records that `rows` has yet to get, as a JSON array without its closing bracket.
    batch: Vec<u8>,
    rows: Rows,
    records: usize,
    cells: usize,
}

impl RowWriter {
    fn new(header: &StringRecord) -> Self {
        // A space after each delimiter, as people type it, is no part of the values.
        let is_spaced = header.len() > 1 && header.iter().skip(1).all(|name| name.starts_with(' '));
        Self {
            columns: Columns::new(header),
            is_spaced,
            batch: Vec::new(),
            rows: Rows::default(),
            records: 0,
            cells: 0,
        }
    }

    /// Writes an object of `width` cells. Those that the record lacks are empty.
    fn write(&mut self, record: &StringRecord, width: usize, budget: &Budget) -> Result<()> {
        self.records += 1;
        self.cells += width;
        if self.records > MAX_RECORDS || self.cells > MAX_CELLS {
            let limit = format!("{MAX_RECORDS} records or {MAX_CELLS} cells");
            return Err(too_large(&limit));
        }

        let separator = if self.batch.is_empty() { b'[' } else { b',' };
        self.batch.push(separator);
        self.batch.push(b'{');
        for (index, key) in self.columns.keys(width).iter().enumerate() {
            if index > 0 {
                self.batch.push(b',');
            }
            self.batch.extend_from_slice(key.as_bytes());
            let cell = record.get(index).unwrap_or_default();
            let value = match cell.strip_prefix(' ') {
                Some(rest) if self.is_spaced => rest,
                _ => cell,
            };
            serde_json::to_writer(&mut self.batch, value).map_err(damaged)?;
        }
        self.batch.push(b'}');
        if self.batch.len() >= BATCH_BYTES {
            self.flush(budget)?;
        }
        Ok(())
    }

    fn flush(&mut self, budget: &Budget) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        self.batch.push(b']');
        let array = std::str::from_utf8(&self.batch).map_err(damaged)?;
        self.rows.append(array, budget)?;
        self.batch.clear();
        Ok(())
    }

    fn finish(mut self, budget: &Budget) -> Result<Structure> {
        self.flush(budget)?;
        self.rows.finish()
    }
}

fn too_large(limit: &str) -> Error {
    Code::TooLarge.error(format!("it has more than {limit}. {READ_AS_TEXT}"))
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

/// Returns the first records that hold anything.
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

/// Counts a record's cells, without the empty ones at its end.
fn width(record: &StringRecord) -> usize {
    let from_end = record.iter().rev();
    let empty_cells = from_end.take_while(|cell| cell.trim().is_empty()).count();
    record.len() - empty_cells
}

fn line_of(text: &str, record: &StringRecord) -> usize {
    // A record's position is where the one before it ended, ahead of any empty lines.
    let previous_end = record.position().map_or(0, csv::Position::byte) as usize;
    let rest = text.get(previous_end..).unwrap_or_default();
    let from_record = rest.trim_start_matches(['\r', '\n']);
    line_at(text, text.len() - from_record.len())
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + line_ends(&text[..offset]).count()
}

/// Returns the offset after each line ending.
fn line_ends(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends = memchr::memchr2_iter(b'\r', b'\n', bytes);
    ends.filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'))
        .map(|at| at + 1)
}

/// Returns the most common of `counts`, and how often it occurs. The larger wins a tie.
fn most_common(counts: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts: Vec<_> = counts.collect();
    counts.sort_unstable();
    counts
        .chunk_by(usize::eq)
        .map(|same| (same[0], same.len()))
        .max_by_key(|&(_, occurrences)| occurrences)
        .unwrap_or_default()
}
