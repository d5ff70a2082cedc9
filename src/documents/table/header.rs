//! Which record is a table's header, and the key that each column gets from it.

use std::collections::{HashMap, HashSet};

use csv::StringRecord;

use super::{commonest, line_of, width};

const MAX_TITLE_RECORDS: usize = 20;

/// How many of the records are a title above the header, and a warning if that was a guess.
pub fn find(text: &str, sample: &[StringRecord]) -> (usize, Option<String>) {
    let Some(first) = sample.first() else {
        return (0, None);
    };
    let (columns, _) = commonest(sample.iter().map(width).filter(|&width| width > 1));
    let is_wide = sample.iter().filter(|record| record.len() > 1).count() * 2
        >= sample.len().min(MAX_TITLE_RECORDS);
    let is_short = |record: &&StringRecord| width(record) < columns;
    let most = sample
        .iter()
        .take(MAX_TITLE_RECORDS)
        .take_while(is_short)
        .count();
    let heads_table = |at: &usize| {
        let (title, Some(header)) = (&sample[..*at], sample.get(*at)) else {
            return false;
        };
        let is_set_apart = title
            .last()
            .is_some_and(|last| line_of(text, header) > line_of(text, last) + 1);
        let has_rows = at + 1 < sample.len();
        let is_table = is_wide
            || sample[*at..]
                .iter()
                .all(|record| record.len() == header.len());
        // A short first record may also be a header whose last names are missing; then data, not names, comes next.
        let is_titled = match title.iter().map(width).max().unwrap_or(0) {
            1 => is_set_apart || has_rows && (is_names(header) || !is_number(&header[0])),
            widest => {
                is_names(header)
                    && has_rows
                    && (is_set_apart
                        || widest * 2 <= columns
                        || !sample[at + 1..].iter().any(is_names))
            }
        };
        width(header) > 1 && is_table && is_titled
    };
    let fewest = sample
        .iter()
        .take(most)
        .take_while(|record| width(record) == 1)
        .count();
    let comments = sample
        .iter()
        .take_while(|record| width(record) == 1 && record[0].starts_with("# "))
        .count();
    let below_comments = Some(comments).filter(|&at| at > 0 && at + 1 < sample.len());
    match [most, fewest]
        .into_iter()
        .filter(|&at| at > 0)
        .find(heads_table)
        .or(below_comments)
    {
        Some(at) => {
            let line = line_of(text, &sample[at]);
            (
                at,
                Some(format!(
                    "Line {line} was taken as the header. What is above it is in text, but not in rows."
                )),
            )
        }
        None if first.iter().all(is_number) => (
            0,
            Some(format!(
                "Line {} was taken as the header, but holds only numbers.",
                line_of(text, first)
            )),
        ),
        None if columns == 0 => (0, lone_gap(text, sample)),
        None => (0, None),
    }
}

/// In a table of one column, nothing but an empty line sets a title apart, and that may as well be an empty value.
fn lone_gap(text: &str, sample: &[StringRecord]) -> Option<String> {
    let lines: Vec<_> = sample
        .iter()
        .take(MAX_TITLE_RECORDS)
        .map(|record| line_of(text, record))
        .collect();
    let mut gaps = lines
        .windows(2)
        .enumerate()
        .filter(|(_, pair)| pair[1] > pair[0] + 1);
    let (at, pair) = gaps.next().filter(|_| gaps.next().is_none())?;
    let is_likely = at < 3 && at + 2 < sample.len() && is_names(&sample[at + 1]);
    is_likely.then(|| {
        format!(
            "Line {} was taken as the header, but may be a title above line {}.",
            lines[0], pair[1]
        )
    })
}

/// A warning for a header that seems to go on below, as merged cells over groups of columns do.
pub fn second_row(text: &str, table: &[StringRecord]) -> Option<String> {
    let [header, second, rest @ ..] = table else {
        return None;
    };
    let has_gap = |record: &StringRecord| {
        record
            .iter()
            .take(width(second))
            .any(|cell| cell.trim().is_empty())
    };
    let is_likely = has_gap(header)
        && !has_gap(second)
        && is_names(second)
        && !rest.is_empty()
        && !rest.iter().any(is_names);
    is_likely.then(|| {
        format!(
            "Line {} looks like more of the header, but is the first of the rows.",
            line_of(text, second)
        )
    })
}

/// Years that follow one another are names too.
pub fn is_names(record: &StringRecord) -> bool {
    let year = |cell: &str| {
        cell.trim()
            .parse::<i32>()
            .ok()
            .filter(|year| (1800..2200).contains(year))
    };
    let years: Option<Vec<_>> = record
        .iter()
        .filter(|cell| is_number(cell))
        .map(year)
        .collect();
    years.is_some_and(|years| {
        years.len() != 1 && years.windows(2).all(|pair| pair[0].abs_diff(pair[1]) == 1)
    })
}

/// Also a date, a time or an amount.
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
            match name {
                "" => columns.add_unnamed(),
                name if seen.insert(name) => columns.add(name),
                name => columns.add_distinct(name.into()),
            }
        }
        columns
    }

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
