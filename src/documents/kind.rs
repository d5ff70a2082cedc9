//! A document's type: the one that the caller names, else its extension's, its content type's or its first bytes'.

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::{Budget, Source, bad, damaged, locked, office};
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
        Some(
            match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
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
            },
        )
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

/// Also gives a warning when the bytes overrule the name, which they do only where reading by the name would fail or
/// give nonsense.
pub fn detect(
    source: &Source,
    asked: Option<Kind>,
    budget: &Budget,
) -> Result<(Kind, Option<String>)> {
    let bytes = source.bytes.as_slice();
    if bytes.starts_with(COMPOUND_FILE) {
        return Err(compound_file(bytes));
    }
    let named = || {
        source
            .paths
            .iter()
            .find_map(|path| Kind::by_extension(path))
    };
    let claimed = asked
        .or_else(named)
        .or_else(|| Kind::by_media_type(&source.media_type()?));
    let start = bytes
        .strip_prefix(b"\xEF\xBB\xBF")
        .unwrap_or(bytes)
        .trim_ascii_start();
    let has_pdf_header = memmem::find(&bytes[..bytes.len().min(1024)], b"%PDF-").is_some();
    let found = match claimed {
        Some(kind) if asked.is_some() && kind.is_text() => kind,
        _ if bytes.starts_with(b"PK\x03\x04") => office::kind(bytes, budget)?,
        _ if start.starts_with(b"%PDF-") || claimed == Some(Kind::Pdf) && has_pdf_header => {
            Kind::Pdf
        }
        _ if start.starts_with(b"{\\rtf") => return Err(unsupported("an RTF file", ".docx")),
        Some(kind @ (Kind::Csv | Kind::Tsv | Kind::Json)) if !is_html(start) => kind,
        Some(kind @ (Kind::Text | Kind::Markdown | Kind::Html)) => kind,
        Some(kind) if is_html(start) => {
            return Err(bad(format!(
                "this is a web page, not a {} file: perhaps a login, preview or error page. To read it, set type to html.",
                kind.name()
            )));
        }
        Some(_) if bytes.is_empty() => return Err(damaged("it is empty")),
        Some(kind) => {
            return Err(bad(format!(
                "it does not start as a {} file does. If it is another kind of document, set type.",
                kind.name()
            )));
        }
        None if is_html(start) => Kind::Html,
        None if is_json(start) => Kind::Json,
        None => Kind::Text,
    };
    let overruled = claimed.filter(|&claimed| claimed != found);
    Ok((
        found,
        overruled.map(|claimed| {
            format!(
                "This is a {} file, not {}, and was read as one.",
                found.name(),
                claimed.name()
            )
        }),
    ))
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

fn compound_file(bytes: &[u8]) -> Error {
    let has_stream = |name: &str| {
        memmem::find(
            bytes,
            &name
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        )
        .is_some()
    };
    match () {
        () if has_stream("EncryptedPackage") => locked(),
        () if has_stream("WordDocument") => unsupported("an old Word file (.doc)", ".docx"),
        () if has_stream("PowerPoint Document") => {
            unsupported("an old PowerPoint file (.ppt)", ".pptx")
        }
        () if has_stream("Workbook") => unsupported("an old Excel file (.xls)", ".xlsx"),
        () => unsupported(
            "an old Office file (.doc, .xls or .ppt)",
            ".docx, .xlsx or .pptx",
        ),
    }
}

pub fn unsupported(what: &str, instead: &str) -> Error {
    Code::Unsupported.error(format!(
        "this is {what}, which cannot be read. Convert it to {instead} or PDF first."
    ))
}
