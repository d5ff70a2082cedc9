//! Word, Excel and PowerPoint files. Each is a zip of XML parts: [`package`] unpacks them within a limit, [`xml`] streams
//! them, and [`flow`] turns the paragraphs and tables of any of them into lines.

mod equation;
pub mod excel;
mod flow;
mod numbering;
mod package;
mod run;
pub mod slides;
pub mod word;
mod xml;

use package::Package;

use super::kind::unsupported;
use super::{Budget, Kind};
use crate::error::{Code, Result};

/// What a zip holds.
pub fn kind(bytes: &[u8], budget: &Budget) -> Result<Kind> {
    let mut package = Package::open(bytes, budget)?;
    let main = package.main()?.to_ascii_lowercase();
    match main.rsplit('/').next().unwrap_or_default() {
        "workbook.bin" => Err(unsupported("a binary Excel file (.xlsb)", ".xlsx")),
        name if name.starts_with("workbook") || main.starts_with("xl/") => Ok(Kind::Xlsx),
        name if name.starts_with("presentation") || main.starts_with("ppt/") => Ok(Kind::Pptx),
        name if name.starts_with("document") || main.starts_with("word/") => Ok(Kind::Docx),
        _ if package.has("content.xml") => Err(unsupported("an OpenDocument file", ".docx, .xlsx, .pptx")),
        _ => Err(Code::BadDocument
            .error("this is a zip archive with no Word, Excel or PowerPoint document in it. Unpack it first.")),
    }
}
