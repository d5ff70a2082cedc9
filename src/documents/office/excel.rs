//! An Excel file: its sheets in order, a row a line with tabs between cells. Cells are streamed, since a grid for a sheet
//! with one cell in its far corner would not fit in memory.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::flow::lines;
use super::numbering::Numbering;
use super::package::{Package, fold, relations_of};
use super::xml::Event;
use crate::documents::pages::named;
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
    let (outline, mut has_formulas, mut unread) = (Outline::of(&mut package)?, false, Vec::new());
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let (sheets, mut text) = (book.sheets_metadata().to_vec(), String::new());
    for number in Selection::among(pages, sheets.len(), "sheet")? {
        budget.check()?;
        let sheet = &sheets[number - 1];
        let hidden = if sheet.visible == SheetVisible::Visible {
            ""
        } else {
            ", hidden"
        };
        let _ = write!(
            text,
            "{}[Sheet {number}{hidden}: {}]",
            if text.is_empty() { "" } else { "\n\n" },
            sheet.name
        );
        if sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let (mut cells, mut last) = (
            book.worksheet_cells_reader(&sheet.name).map_err(damaged)?,
            None,
        );
        while !budget.has_enough(&text)
            && let Some(cell) = cells.next_cell_with_formula().map_err(damaged)?
        {
            budget.tick()?;
            let value = match (show(&cell.value), cell.formula) {
                (_, Some(formula))
                    if outline.is_placeholder(&cell.value) && !formula.is_empty() =>
                {
                    has_formulas = true;
                    format!("={formula}")
                }
                (value, _) if value.is_empty() => continue,
                (value, _) => value,
            };
            let (row, column) = cell.pos;
            let tabs = match last.replace(cell.pos) {
                Some((last_row, last_column)) if last_row == row => {
                    column.saturating_sub(last_column).max(1)
                }
                _ => {
                    text.push('\n');
                    column
                }
            };
            text.extend(std::iter::repeat_n('\t', tabs.min(MAX_COLUMNS) as usize));
            text.push_str(&value.replace("\r\n", " ").replace(['\t', '\r', '\n'], " "));
            budget.allow_output(text.len())?;
        }
        match outline
            .parts
            .get(&sheet.name)
            .map(|part| add_remarks(&mut package, part, &mut text))
        {
            Some(Err(error)) if error.code == Code::BadDocument => unread.push(number),
            result => result.unwrap_or(Ok(()))?,
        }
    }
    let warning =
        || "Some formulas are shown as written, since the file does not hold their results.".into();
    let mut warnings = Vec::from_iter(has_formulas.then(warning));
    if !unread.is_empty() {
        warnings.push(format!(
            "The text boxes or comments of {} are damaged, and were left out.",
            named(&unread, "sheet")
        ));
    }
    Ok(Content {
        text,
        pages: Some(sheets.len()),
        warnings,
        ..Content::default()
    })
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
        let (main, mut outline) = (package.main()?, Self::default());
        let targets = package.targets(&main)?;
        package.part(&main)?.walk(package.budget, |event| {
            match event {
                Event::Open("sheet", tag) => outline.parts.extend(
                    tag.get("name")
                        .zip(tag.relation().and_then(|id| targets.get(&id).cloned())),
                ),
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

fn add_remarks(package: &mut Package, sheet: &str, text: &mut String) -> Result<()> {
    let relations = package.relations(sheet)?;
    for (kind, heading) in [("drawing", "Text boxes"), ("comments", "Comments")] {
        let found = relations
            .iter()
            .find(|relation| relation.kind == kind && package.has(&relation.target));
        let Some(relation) = found else { continue };
        let more = lines(
            &package.part(&relation.target)?,
            &mut Numbering::default(),
            package.budget,
        )?;
        text.extend((!more.is_empty()).then(|| format!("\n[{heading}]\n{}", more.trim_end())));
    }
    package.budget.allow_output(text.len())
}

/// `calamine` unpacks without a limit, keeps every string and style, and copies a font or a format into each style that
/// uses it. So everything that it could read is unpacked and measured first.
fn check_size(package: &mut Package) -> Result<()> {
    let main = package.main()?;
    let setup = [fold(&main), fold(&relations_of(&main))];
    let targets: HashSet<_> = package
        .relations(&main)?
        .iter()
        .map(|relation| fold(&relation.target))
        .collect();
    let is_read = |name: &str| {
        name.ends_with(".xml")
            || name.ends_with(".rels")
            || setup[0] == name
            || targets.contains(name)
    };
    let (mut strings, mut tags, mut copies, mut longest, mut length, mut recent) =
        (0, 0, 0, 0, 0, [0; 6]);
    package.scan(is_read, |name, block| {
        if name.ends_with("sharedstrings.xml") {
            strings += memchr::memchr_iter(b'<', block).count();
        } else if name.ends_with("styles.xml") || setup.iter().any(|other| other == name) {
            for &byte in block {
                (tags, length) = if byte == b'<' {
                    (tags + 1, 0)
                } else {
                    (tags, length + 1)
                };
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
    if strings > MAX_STRING_TAGS
        || tags > MAX_SETUP_TAGS
        || copies.saturating_mul(longest.max(1024)) > MAX_COPIED_BYTES
    {
        return Err(Code::TooLarge.error(
            "it has too many strings, styles or sheets. Save the sheet that you need as CSV.",
        ));
    }
    Ok(())
}

fn show(value: &DataRef) -> String {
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
        DataRef::Bool(flag) => if *flag { "TRUE" } else { "FALSE" }.into(),
        DataRef::DateTime(moment) => date(moment),
        DataRef::Error(error) => error.to_string(),
    }
}

fn date(moment: &ExcelDateTime) -> String {
    const DAY_AFTER_9999: f64 = 2_958_466.0;
    let days = moment.as_f64();
    if moment.is_duration() || (0.0..1.0).contains(&days) {
        // A stopwatch's time has fractions of a second. In a time of day they come of a rounded number, such as 0.33333.
        let step = if days.abs() < 1.0 / 24.0 { 1.0 } else { 1000.0 };
        let (sign, millis) = (
            if days < 0.0 { "-" } else { "" },
            ((days.abs() * 86_400_000.0 / step).round() * step) as u64,
        );
        let (seconds, rest) = (
            millis / 1000,
            if millis % 1000 == 0 {
                String::new()
            } else {
                format!(".{:03}", millis % 1000)
            },
        );
        return format!(
            "{sign}{:02}:{:02}:{:02}{rest}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        );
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
