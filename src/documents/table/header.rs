//! Finds the record that is a table's header, and gives each column a key from it.

use std::collections::{HashMap, HashSet};

use csv::StringRecord;

use super::{line_of, most_common, width};

const MAX_TITLE_RECORDS: usize = 20;

/// Where a table's header is.
#[derive(Default)]
pub struct Position {
    /// The header's index in the sample. The records before it are a title.
    pub index: usize,
    /// Set if the choice was a guess.
    pub warning: Option<String>,
}

pub fn find(text: &str, sample: &[StringRecord]) -> Position {
    let Some(first) = sample.first() else {
        return Position::default();
    };
    let (columns, _) = most_common(sample.iter().map(width).filter(|&width| width > 1));
    if let Some(index) = title_length(text, sample, columns) {
        let line = line_of(text, &sample[index]);
        let warning = format!(
            "Line {line} was taken as the header. What is above it is in text, but not in rows."
        );
        return Position {
            index,
            warning: Some(warning),
        };
    }

    let warning = if first.iter().all(is_number) {
        let line = line_of(text, first);
        Some(format!(
            "Line {line} was taken as the header, but holds only numbers."
        ))
    } else if columns == 0 {
        single_column_warning(text, sample)
    } else {
        None
    };
    Position { index: 0, warning }
}

/// Returns how many records come before the header, if any do. Most records have `columns` cells.
fn title_length(text: &str, sample: &[StringRecord], columns: usize) -> Option<usize> {
    let short_records = sample
        .iter()
        .take(MAX_TITLE_RECORDS)
        .take_while(|record| width(record) < columns)
        .count();
    let single_cell_records = sample[..short_records]
        .iter()
        .take_while(|record| width(record) == 1)
        .count();
    for length in [short_records, single_cell_records] {
        if is_header_below_title(text, sample, length, columns) {
            return Some(length);
        }
    }

    let comments = sample
        .iter()
        .take_while(|record| width(record) == 1 && record[0].starts_with("# "))
        .count();
    let has_table_below = comments + 1 < sample.len();
    (comments > 0 && has_table_below).then_some(comments)
}

/// Whether the record at `index` is a header, and those before it are a title.
fn is_header_below_title(
    text: &str,
    sample: &[StringRecord],
    index: usize,
    columns: usize,
) -> bool {
    let (title, table) = sample.split_at(index);
    let Some(end_of_title) = title.last() else {
        return false;
    };
    let [header, rows @ ..] = table else {
        return false;
    };
    if width(header) <= 1 {
        return false;
    }
    let split_records = sample.iter().filter(|record| record.len() > 1).count();
    let is_mostly_split = split_records * 2 >= sample.len().min(MAX_TITLE_RECORDS);
    if !is_mostly_split && rows.iter().any(|row| row.len() != header.len()) {
        return false;
    }

    let is_set_apart = line_of(text, header) > line_of(text, end_of_title) + 1;
    let title_width = title.iter().map(width).max().unwrap_or(0);
    if title_width == 1 {
        let could_be_header = is_names(header) || !is_number(&header[0]);
        return is_set_apart || (!rows.is_empty() && could_be_header);
    }
    // A short first record may also be a header whose last names are missing; then data, not names, comes next.
    if !is_names(header) || rows.is_empty() {
        return false;
    }
    is_set_apart || title_width * 2 <= columns || !rows.iter().any(is_names)
}

/// In a table of one column, nothing but an empty line sets a title apart, and that may as well be an empty value.
fn single_column_warning(text: &str, sample: &[StringRecord]) -> Option<String> {
    let lines: Vec<usize> = sample
        .iter()
        .take(MAX_TITLE_RECORDS)
        .map(|record| line_of(text, record))
        .collect();
    let after_gaps: Vec<usize> = (1..lines.len())
        .filter(|&index| lines[index] > lines[index - 1] + 1)
        .collect();
    let [index] = after_gaps[..] else {
        return None;
    };
    let is_near_top = index <= 3;
    let has_rows = index + 1 < sample.len();
    if !is_near_top || !has_rows || !is_names(&sample[index]) {
        return None;
    }
    Some(format!(
        "Line {} was taken as the header, but may be a title above line {}.",
        lines[0], lines[index]
    ))
}

/// Warns of a header that seems to go on below, as merged cells over groups of columns do.
pub fn second_row_warning(text: &str, table: &[StringRecord]) -> Option<String> {
    let [header, second, rest @ ..] = table else {
        return None;
    };
    let has_gap = |record: &StringRecord| {
        let mut cells = record.iter().take(width(second));
        cells.any(|cell| cell.trim().is_empty())
    };
    let fills_gaps = has_gap(header) && !has_gap(second) && is_names(second);
    if !fills_gaps || rest.is_empty() || rest.iter().any(is_names) {
        return None;
    }
    Some(format!(
        "Line {} looks like more of the header, but is the first of the rows.",
        line_of(text, second)
    ))
}

/// Whether the cells could be the names of columns: none is a number, unless the numbers are consecutive years.
pub fn is_names(record: &StringRecord) -> bool {
    let mut years = Vec::new();
    for cell in record.iter().filter(|cell| is_number(cell)) {
        match cell.trim().parse::<i32>() {
            Ok(year @ 1800..2200) => years.push(year),
            _ => return false,
        }
    }
    years.len() != 1 && years.windows(2).all(|pair| pair[0].abs_diff(pair[1]) == 1)
}

/// A date, a time or an amount also counts as a number.
fn is_number(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit()) && !cell.contains(char::is_alphabetic)
}

/// A distinct key for each column, as JSON with its colon.
pub struct Columns {
    /// How many columns every record has.
    pub named: usize,
    keys: Vec<String>,
    taken: HashSet<String>,
    /// The last suffix tried for each repeated name.
    suffixes: HashMap<String, usize>,
}

impl Columns {
    pub fn new(header: &StringRecord) -> Self {
        let names = || header.iter().take(width(header)).map(str::trim);
        // A name that the file gives is never taken by one that is made up.
        let taken = names().map(String::from).collect();
        let mut columns = Self {
            named: width(header),
            keys: Vec::new(),
            taken,
            suffixes: HashMap::new(),
        };
        let mut seen = HashSet::new();
        for name in names() {
            if name.is_empty() {
                columns.add_unnamed();
            } else if seen.insert(name) {
                columns.add(name);
            } else {
                columns.add_distinct(name.into());
            }
        }
        columns
    }

    /// Returns the keys of the first `width` columns, and makes up any that the header lacks.
    pub fn keys(&mut self, width: usize) -> &[String] {
        while self.keys.len() < width {
            self.add_unnamed();
        }
        &self.keys[..width]
    }

    fn add_unnamed(&mut self) {
        self.add_distinct(format!("column_{}", self.keys.len() + 1));
    }

    fn add_distinct(&mut self, name: String) {
        let mut key = name.clone();
        let suffix = self.suffixes.entry(name.clone()).or_insert(1);
        while !self.taken.insert(key.clone()) {
            *suffix += 1;
            key = format!("{name}_{suffix}");
        }
        self.add(&key);
    }

    fn add(&mut self, key: &str) {
        self.keys.push(format!("{}:", serde_json::Value::from(key)));
    }
}
