//! Reads an Excel file. The sheets come in order, with a line for each row and tabs between the cells.
//! Cells are streamed, since a grid for a sheet with one cell in its far corner would not fit in memory.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::flow::lines;
use super::numbering::Numbering;
use super::package::{Package, normalize_name, relations_part};
use super::xml::Event;
use crate::documents::pages::format_list;
use crate::documents::{Budget, Content, Selection, damaged};
use crate::error::{Code, Result};
use crate::limits::MIB;

const MAX_COLUMNS: u32 = 16_384;
const MAX_SETUP_TAGS: usize = 1_000_000;
const MAX_STRING_TAGS: usize = 12_000_000;
const MAX_COPIED_BYTES: usize = 256 * MIB;

pub fn read(bytes: &[u8], pages: Option<&Selection>, budget: &Budget) -> Result<Content> {
    let mut package = Package::open(bytes, budget)?;
    check_size(&mut package)?;
    let outline = Outline::of(&mut package)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let sheets = book.sheets_metadata().to_vec();
    let mut text = String::new();
    let mut shows_formulas = false;
    let mut damaged_sheets = Vec::new();
    for number in Selection::among(pages, sheets.len(), "sheet")? {
        budget.check()?;
        let sheet = &sheets[number - 1];
        let is_visible = sheet.visible == SheetVisible::Visible;
        let hidden = if is_visible { "" } else { ", hidden" };
        let gap = if text.is_empty() { "" } else { "\n\n" };
        let _ = write!(text, "{gap}[Sheet {number}{hidden}: {}]", sheet.name);
        if sheet.typ != SheetType::WorkSheet {
            continue;
        }
        if add_cells(&mut book, &sheet.name, &outline, &mut text, budget)? {
            shows_formulas = true;
        }
        if let Some(part) = outline.parts.get(&sheet.name) {
            match add_boxes_and_comments(&mut package, part, &mut text) {
                Err(error) if error.code == Code::BadDocument => damaged_sheets.push(number),
                result => result?,
            }
        }
    }

    let mut warnings = Vec::new();
    if shows_formulas {
        let warning =
            "Some formulas are shown as written, since the file does not hold their results.";
        warnings.push(warning.into());
    }
    if !damaged_sheets.is_empty() {
        warnings.push(format!(
            "The text boxes or comments of {} are damaged, and were left out.",
            format_list(&damaged_sheets, "sheet")
        ));
    }
    Ok(Content {
        text,
        pages: Some(sheets.len()),
        warnings,
        ..Content::default()
    })
}

/// Appends a sheet's cells to `text`. Returns whether any was shown as a formula for want of a result.
fn add_cells(
    book: &mut Xlsx<Cursor<&[u8]>>,
    sheet: &str,
    outline: &Outline,
    text: &mut String,
    budget: &Budget,
) -> Result<bool> {
    let mut cells = book.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut previous_position = None;
    let mut shows_formulas = false;
    while !budget.has_enough(text)
        && let Some(cell) = cells.next_cell_with_formula().map_err(damaged)?
    {
        budget.tick()?;
        let value = match cell.formula {
            Some(formula) if outline.is_placeholder(&cell.value) && !formula.is_empty() => {
                shows_formulas = true;
                format!("={formula}")
            }
            _ => format_value(&cell.value),
        };
        if value.is_empty() {
            continue;
        }
        let (row, column) = cell.pos;
        let tabs = match previous_position {
            Some((last_row, last_column)) if last_row == row => {
                column.saturating_sub(last_column).max(1)
            }
            _ => {
                text.push('\n');
                column
            }
        };
        previous_position = Some(cell.pos);
        text.extend(std::iter::repeat_n('\t', tabs.min(MAX_COLUMNS) as usize));
        text.push_str(&value.replace("\r\n", " ").replace(['\t', '\r', '\n'], " "));
        budget.allow_output(text.len())?;
    }
    Ok(shows_formulas)
}

/// What `calamine` does not tell of a workbook.
#[derive(Default)]
struct Outline {
    /// Each sheet's part, by the sheet's name.
    parts: HashMap<String, String>,
    /// Its writer has left Excel to work out the formulas, and may have stored 0 for each.
    is_uncalculated: bool,
}

impl Outline {
    fn of(package: &mut Package) -> Result<Self> {
        let main = package.main_part()?;
        let mut outline = Self::default();
        let targets = package.targets(&main)?;
        package.part(&main)?.walk(package.budget, |event| {
            match event {
                Event::Open("sheet", tag) => {
                    if let Some(name) = tag.get("name")
                        && let Some(id) = tag.relation()
                        && let Some(part) = targets.get(&id)
                    {
                        outline.parts.insert(name, part.clone());
                    }
                }
                Event::Open("calcPr", tag) => {
                    outline.is_uncalculated = tag.flag("fullCalcOnLoad") == Some(true)
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(outline)
    }

    fn is_placeholder(&self, result: &DataRef) -> bool {
        match result {
            DataRef::Empty => true,
            DataRef::Float(number) => self.is_uncalculated && *number == 0.0,
            DataRef::DateTime(moment) => self.is_uncalculated && moment.as_f64() == 0.0,
            _ => false,
        }
    }
}

fn add_boxes_and_comments(package: &mut Package, sheet: &str, text: &mut String) -> Result<()> {
    let relations = package.relations(sheet)?;
    for (kind, heading) in [("drawing", "Text boxes"), ("comments", "Comments")] {
        let found = relations
            .iter()
            .find(|relation| relation.kind == kind && package.has(&relation.target));
        let Some(relation) = found else { continue };
        let part = package.part(&relation.target)?;
        let section = lines(&part, &mut Numbering::default(), package.budget)?;
        if !section.is_empty() {
            let _ = write!(text, "\n[{heading}]\n{}", section.trim_end());
        }
    }
    package.budget.allow_output(text.len())
}

/// `calamine` unpacks without a limit, keeps every string and style, and copies a font or a format into each style that
/// uses it. So everything that it could read is unpacked and measured first.
fn check_size(package: &mut Package) -> Result<()> {
    let main = package.main_part()?;
    let setup = [
        normalize_name(&main),
        normalize_name(&relations_part(&main)),
    ];
    let targets: HashSet<_> = package
        .relations(&main)?
        .iter()
        .map(|relation| normalize_name(&relation.target))
        .collect();
    let is_read = |name: &str| {
        name.ends_with(".xml")
            || name.ends_with(".rels")
            || setup[0] == name
            || targets.contains(name)
    };
    let mut string_tags = 0;
    let mut setup_size = SetupSize::default();
    package.scan(is_read, |name, block| {
        if name.ends_with("sharedstrings.xml") {
            string_tags += memchr::memchr_iter(b'<', block).count();
        } else if name.ends_with("styles.xml") || setup.iter().any(|other| other == name) {
            setup_size.add(block);
        }
    })?;
    if string_tags > MAX_STRING_TAGS || setup_size.is_too_large() {
        return Err(Code::TooLarge.error(
            "it has too many strings, styles or sheets. Save the sheet that you need as CSV.",
        ));
    }
    Ok(())
}

/// Measures the parts that describe a workbook and its styles, as their bytes stream past.
#[derive(Default)]
struct SetupSize {
    tags: usize,
    /// How many `xf` and `sheet` tags there are. Each makes `calamine` copy a value from another tag.
    copies: usize,
    longest_tag: usize,
    current_tag: usize,
    /// The last bytes seen, since a tag's name may be split between two blocks.
    recent: [u8; 6],
}

impl SetupSize {
    fn add(&mut self, block: &[u8]) {
        for &byte in block {
            if byte == b'<' {
                self.tags += 1;
                self.current_tag = 0;
            } else {
                self.current_tag += 1;
            }
            self.longest_tag = self.longest_tag.max(self.current_tag);
            self.recent.rotate_left(1);
            self.recent[5] = byte;
            let is_style = matches!(self.recent, [.., b'<' | b':', b'x', b'f']);
            let is_sheet = matches!(&self.recent, b"<sheet" | b":sheet");
            if is_style || is_sheet {
                self.copies += 1;
            }
        }
    }

    fn is_too_large(&self) -> bool {
        let copied_bytes = self.copies.saturating_mul(self.longest_tag.max(1024));
        self.tags > MAX_SETUP_TAGS || copied_bytes > MAX_COPIED_BYTES
    }
}

fn format_value(value: &DataRef) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        // Excel shows 15 digits, which hides the noise in sums such as 0.1 + 0.2.
        DataRef::Float(number) if number.fract() != 0.0 => format!("{number:.14e}")
            .parse()
            .unwrap_or(*number)
            .to_string(),
        DataRef::Float(number) if number.abs() >= 1e21 => format!("{number:e}"),
        DataRef::Float(number) => number.to_string(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Bool(true) => "TRUE".into(),
        DataRef::Bool(false) => "FALSE".into(),
        DataRef::DateTime(moment) => format_date(moment),
        DataRef::Error(error) => error.to_string(),
    }
}

fn format_date(moment: &ExcelDateTime) -> String {
    const DAY_AFTER_9999: f64 = 2_958_466.0;
    let days = moment.as_f64();
    if moment.is_duration() || (0.0..1.0).contains(&days) {
        return format_time(days);
    }
    if !(0.0..DAY_AFTER_9999).contains(&days) {
        return days.to_string();
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let time = match (hour, minute, second, milli) {
        (0, 0, 0, 0) => String::new(),
        (.., 0) => format!(" {hour:02}:{minute:02}:{second:02}"),
        _ => format!(" {hour:02}:{minute:02}:{second:02}.{milli:03}"),
    };
    format!("{year:04}-{month:02}-{day:02}{time}")
}

/// Formats a duration or a time of day, given in days.
fn format_time(days: f64) -> String {
    // Under an hour, fractions of a second are kept, as a stopwatch has them. Above that they come
    // from a rounded number, such as 0.33333.
    let step = if days.abs() < 1.0 / 24.0 { 1.0 } else { 1000.0 };
    let millis = ((days.abs() * 86_400_000.0 / step).round() * step) as u64;
    let sign = if days < 0.0 { "-" } else { "" };
    let hours = millis / 3_600_000;
    let minutes = millis / 60_000 % 60;
    let seconds = millis / 1000 % 60;
    match millis % 1000 {
        0 => format!("{sign}{hours:02}:{minutes:02}:{seconds:02}"),
        fraction => format!("{sign}{hours:02}:{minutes:02}:{seconds:02}.{fraction:03}"),
    }
}
