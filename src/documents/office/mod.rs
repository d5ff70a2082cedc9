//! Reads Word, Excel and PowerPoint files. Each is a zip of XML parts. [`package`] unpacks the parts
//! within a limit, [`xml`] streams them, and [`flow`] turns their paragraphs and tables into lines.

mod equation;
pub mod excel;
mod flow;
mod numbering;
mod package;
mod run;
pub mod slides;
pub mod word;
#[cfg(test)]
mod word_tests;
mod xml;

use package::Package;

use super::Budget;
use crate::error::Result;

/// The kinds of document that come as a zip.
pub enum Format {
    Word,
    Excel,
    PowerPoint,
    BinaryExcel,
    OpenDocument,
}

/// Tells from the name of its main part what a zip holds. Returns `None` if that is no document.
pub fn format_of(bytes: &[u8], budget: &Budget) -> Result<Option<Format>> {
    let mut package = Package::open(bytes, budget)?;
    let path = package.main_part()?.to_ascii_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default();
    let format = if name == "workbook.bin" {
        Format::BinaryExcel
    } else if name.starts_with("workbook") || path.starts_with("xl/") {
        Format::Excel
    } else if name.starts_with("presentation") || path.starts_with("ppt/") {
        Format::PowerPoint
    } else if name.starts_with("document") || path.starts_with("word/") {
        Format::Word
    } else if package.has("content.xml") {
        Format::OpenDocument
    } else {
        return Ok(None);
    };
    Ok(Some(format))
}
