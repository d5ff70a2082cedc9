//! Decides a document's type. The type that the caller names comes first, then the file's extension,
//! then the content type of a download, and then the first bytes.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::office::{self, Format};
use super::{Budget, Source, bad, damaged, locked};
use crate::error::{Code, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DocumentKind")]
pub enum Kind {
    Text,
    Markdown,
    Html,
    Csv,
    Tsv,
    Json,
    Docx,
    Pdf,
    Xlsx,
    Pptx,
}

/// The container of Office files before 2007, and of encrypted ones since.
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";

impl Kind {
    /// In the order of the variants.
    pub const NAMES: &[&str] = &[
        "text", "markdown", "html", "csv", "tsv", "json", "docx", "pdf", "xlsx", "pptx",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    fn is_text(self) -> bool {
        !matches!(self, Self::Docx | Self::Pdf | Self::Xlsx | Self::Pptx)
    }

    fn by_extension(path: &str) -> Option<Self> {
        let (_, extension) = path.rsplit_once('.')?;
        let kind = match extension.to_ascii_lowercase().as_str() {
            "txt" | "text" | "log" | "jsonl" | "ndjson" => Self::Text,
            "md" | "markdown" => Self::Markdown,
            "html" | "htm" | "xhtml" => Self::Html,
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "json" => Self::Json,
            "docx" | "docm" | "dotx" => Self::Docx,
            "pdf" => Self::Pdf,
            "xlsx" | "xlsm" | "xltx" => Self::Xlsx,
            "pptx" | "pptm" | "ppsx" => Self::Pptx,
            _ => return None,
        };
        Some(kind)
    }

    fn by_media_type(media_type: &str) -> Option<Self> {
        Some(match media_type {
            "text/plain" => Self::Text,
            "text/markdown" | "text/x-markdown" => Self::Markdown,
            "text/html" | "application/xhtml+xml" => Self::Html,
            "text/csv" | "application/csv" => Self::Csv,
            "text/tab-separated-values" => Self::Tsv,
            "application/pdf" => Self::Pdf,
            other if other.ends_with("/json") || other.ends_with("+json") => Self::Json,
            other if other.ends_with("wordprocessingml.document") => Self::Docx,
            other if other.ends_with("spreadsheetml.sheet") => Self::Xlsx,
            other if other.ends_with("presentationml.presentation") => Self::Pptx,
            _ => return None,
        })
    }
}

/// Returns the document's type, and a warning if its bytes overrule its name. They do that only where
/// reading it by its name would fail or give nonsense.
pub fn detect(
    source: &Source,
    asked: Option<Kind>,
    budget: &Budget,
) -> Result<(Kind, Option<String>)> {
    let bytes = source.bytes.as_slice();
    if bytes.starts_with(COMPOUND_FILE) {
        return Err(compound_file_error(bytes));
    }
    if let Some(kind) = asked
        && kind.is_text()
    {
        return Ok((kind, None));
    }
    let claimed = asked.or_else(|| claimed_kind(source));
    let found = kind_of_bytes(bytes, claimed, budget)?;
    let warning = match claimed {
        Some(claimed) if claimed != found => Some(format!(
            "This is a {} file, not {}, and was read as one.",
            found.name(),
            claimed.name()
        )),
        _ => None,
    };
    Ok((found, warning))
}

/// Returns the type that the source's extension or content type claims.
fn claimed_kind(source: &Source) -> Option<Kind> {
    for path in &source.paths {
        if let Some(kind) = Kind::by_extension(path) {
            return Some(kind);
        }
    }
    Kind::by_media_type(&source.media_type()?)
}

fn kind_of_bytes(bytes: &[u8], claimed: Option<Kind>, budget: &Budget) -> Result<Kind> {
    if bytes.starts_with(b"PK\x03\x04") {
        return kind_of_zip(bytes, budget);
    }
    let without_bom = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    let start = without_bom.trim_ascii_start();
    let has_pdf_header = memmem::find(&bytes[..bytes.len().min(1024)], b"%PDF-").is_some();
    if start.starts_with(b"%PDF-") || (claimed == Some(Kind::Pdf) && has_pdf_header) {
        return Ok(Kind::Pdf);
    }
    if start.starts_with(b"{\\rtf") {
        return Err(unsupported("an RTF file", ".docx"));
    }
    match claimed {
        Some(kind @ (Kind::Text | Kind::Markdown | Kind::Html)) => Ok(kind),
        Some(kind) if is_html(start) => Err(bad(format!(
            "this is a web page, not a {} file: perhaps a login, preview or error page. \
             To read it, set type to html.",
            kind.name()
        ))),
        Some(kind @ (Kind::Csv | Kind::Tsv | Kind::Json)) => Ok(kind),
        Some(_) if bytes.is_empty() => Err(damaged("it is empty")),
        Some(kind) => Err(bad(format!(
            "it does not start as a {} file does. If it is another kind of document, set type.",
            kind.name()
        ))),
        None if is_html(start) => Ok(Kind::Html),
        None if is_json(start) => Ok(Kind::Json),
        None => Ok(Kind::Text),
    }
}

fn kind_of_zip(bytes: &[u8], budget: &Budget) -> Result<Kind> {
    match office::format_of(bytes, budget)? {
        Some(Format::Word) => Ok(Kind::Docx),
        Some(Format::Excel) => Ok(Kind::Xlsx),
        Some(Format::PowerPoint) => Ok(Kind::Pptx),
        Some(Format::BinaryExcel) => Err(unsupported("a binary Excel file (.xlsb)", ".xlsx")),
        Some(Format::OpenDocument) => {
            Err(unsupported("an OpenDocument file", ".docx, .xlsx, .pptx"))
        }
        None => Err(bad(
            "this is a zip archive with no Word, Excel or PowerPoint document in it. \
             Unpack it first.",
        )),
    }
}

fn is_html(start: &[u8]) -> bool {
    let head = start[..start.len().min(1024)].to_ascii_lowercase();
    let has = |tag: &str| memmem::find(&head, tag.as_bytes()).is_some();
    head.starts_with(b"<")
        && ["<!doctype html", "<html", "<head>", "<body"]
            .into_iter()
            .any(has)
}

fn is_json(start: &[u8]) -> bool {
    matches!(start.first(), Some(b'{' | b'['))
        && serde_json::from_slice::<serde::de::IgnoredAny>(start).is_ok()
}

/// No compound file can be read, but the names of its streams tell which advice to give.
fn compound_file_error(bytes: &[u8]) -> Error {
    let has_stream = |name: &str| {
        let utf16: Vec<_> = name.encode_utf16().flat_map(u16::to_le_bytes).collect();
        memmem::find(bytes, &utf16).is_some()
    };
    if has_stream("EncryptedPackage") {
        locked()
    } else if has_stream("WordDocument") {
        unsupported("an old Word file (.doc)", ".docx")
    } else if has_stream("PowerPoint Document") {
        unsupported("an old PowerPoint file (.ppt)", ".pptx")
    } else if has_stream("Workbook") {
        unsupported("an old Excel file (.xls)", ".xlsx")
    } else {
        unsupported(
            "an old Office file (.doc, .xls or .ppt)",
            ".docx, .xlsx or .pptx",
        )
    }
}

fn unsupported(what: &str, instead: &str) -> Error {
    Code::Unsupported.error(format!(
        "this is {what}, which cannot be read. Convert it to {instead} or PDF first."
    ))
}
