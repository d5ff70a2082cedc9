//! An Excel file: its sheets in order, a row a line with tabs between cells. Cells are streamed, since a grid for a sheet
//! with one cell in its far corner would not fit in memory.

use std::fmt::Write;
use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::package::{Package, fold, relations_of};
use crate::documents::{Budget, Content, Selection, damaged};
use crate::error::{Code, Result};
use crate::limits::MIB;

const MOST_COLUMNS: u32 = 16_384;
const MOST_SETUP_TAGS: usize = 1_000_000;
const MOST_STRING_TAGS: usize = 12_000_000;
const MOST_COPIED_BYTES: usize = 256 * MIB;

pub fn read(bytes: &[u8], pages: Option<&Selection>, budget: &Budget) -> Result<Content> {
    check_size(&mut Package::open(bytes, budget)?)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let (sheets, mut text) = (book.sheets_metadata().to_vec(), String::new());
    for number in Selection::among(pages, sheets.len(), "sheet")? {
        budget.check()?;
        let sheet = &sheets[number - 1];
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { ", hidden" };
        let _ = write!(text, "{}[Sheet {number}{hidden}: {}]", if text.is_empty() { "" } else { "\n\n" }, sheet.name);
        if sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let (mut cells, mut last) = (book.worksheet_cells_reader(&sheet.name).map_err(damaged)?, None);
        while !budget.has_enough(&text)
            && let Some(cell) = cells.next_cell_with_formula().map_err(damaged)?
        {
            budget.tick()?;
            let value = match (show(&cell.value), cell.formula) {
                // Programs that write formulas often leave Excel to work them out.
                (_, Some(formula)) if cell.value == DataRef::Empty && !formula.is_empty() => format!("={formula}"),
                (value, _) if value.is_empty() => continue,
                (value, _) => value,
            };
            let (row, column) = cell.pos;
            let tabs = match last.replace(cell.pos) {
                Some((last_row, last_column)) if last_row == row => column.saturating_sub(last_column).max(1),
                _ => {
                    text.push('\n');
                    column
                }
            };
            text.extend(std::iter::repeat_n('\t', tabs.min(MOST_COLUMNS) as usize));
            text.push_str(&value.replace("\r\n", " ").replace(['\t', '\r', '\n'], " "));
            budget.allow_output(text.len())?;
        }
    }
    Ok(Content { text, pages: Some(sheets.len()), ..Content::default() })
}

/// `calamine` unpacks without a limit, keeps every string and style, and copies a font or a format into each style that
/// uses it. So everything that it could read is unpacked and measured first.
fn check_size(package: &mut Package) -> Result<()> {
    let main = package.main()?;
    let named = [fold(&main), fold(&relations_of(&main))];
    let targets: std::collections::HashSet<_> =
        package.relations(&main)?.iter().map(|relation| fold(&relation.target)).collect();
    let is_read =
        |name: &str| name.ends_with(".xml") || name.ends_with(".rels") || named[0] == name || targets.contains(name);
    let (mut strings, mut tags, mut copies, mut longest, mut length, mut recent) = (0, 0, 0, 0, 0, [0; 6]);
    package.scan(is_read, |name, block| {
        if name.ends_with("sharedstrings.xml") {
            strings += memchr::memchr_iter(b'<', block).count();
        } else if name.ends_with("styles.xml") || named.iter().any(|other| other == name) {
            for &byte in block {
                (tags, length) = if byte == b'<' { (tags + 1, 0) } else { (tags, length + 1) };
                longest = longest.max(length);
                recent.rotate_left(1);
                recent[5] = byte;
                copies += usize::from(matches!(
                    &recent,
                    [.., b'<' | b':', b'x', b'f'] | [b'<' | b':', b's', b'h', b'e', b'e', b't']
                ));
            }
        }
    })?;
    if strings > MOST_STRING_TAGS
        || tags > MOST_SETUP_TAGS
        || copies.saturating_mul(longest.max(1024)) > MOST_COPIED_BYTES
    {
        return Err(
            Code::TooLarge.error("it has too many strings, styles or sheets. Save the sheet that you need as CSV.")
        );
    }
    Ok(())
}

fn show(value: &DataRef) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        // Excel shows 15 digits, which hides the noise in sums such as 0.1 + 0.2.
        DataRef::Float(number) if number.fract() != 0.0 => {
            format!("{number:.14e}").parse().unwrap_or(*number).to_string()
        }
        DataRef::Float(number) if number.abs() >= 1e21 => format!("{number:e}"),
        DataRef::Float(number) => number.to_string(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Bool(flag) => if *flag { "TRUE" } else { "FALSE" }.into(),
        DataRef::DateTime(moment) => date(moment),
        DataRef::Error(error) => error.to_string(),
    }
}

fn date(moment: &ExcelDateTime) -> String {
    const DAY_AFTER_9999: f64 = 2_958_466.0;
    let days = moment.as_f64();
    if moment.is_duration() || (0.0..1.0).contains(&days) {
        let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400.0).round() as u64);
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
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
