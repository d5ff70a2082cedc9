//! The text of a document in a text format. `text` decodes it; this tidies what exports leave, and words the warnings.

use std::borrow::Cow;

use memchr::{memchr_iter, memmem};

use super::Kind;
use crate::error::{Code, Error, Result};
use crate::text::{
    self, Charset, Content, Decoded, Encoding, EncodingNotice, Hint, SAMPLE_BYTES, line_number_at,
    sniff,
};

pub struct DocumentText<'a> {
    pub text: Cow<'a, str>,
    pub encoding: Option<EncodingNotice>,
    pub warnings: Vec<String>,
}

/// `given` is the caller's `encoding` argument, and `declared` is what the document says of itself.
pub fn decode(
    bytes: &[u8],
    given: Option<Charset>,
    declared: Option<Charset>,
) -> Result<DocumentText<'_>> {
    if bytes.starts_with(b"\xFF\xFE\0\0") || bytes.starts_with(b"\0\0\xFE\xFF") {
        let problem = "this is UTF-32 text, which cannot be read. Save it as UTF-8.";
        return Err(Code::Unsupported.error(problem));
    }
    let hint = match given {
        Some(charset) => Hint::Given(charset),
        None => Hint::declared(declared),
    };
    if let Some(decoded) = text::decode(bytes, hint) {
        return Ok(tidy(decoded));
    }
    if !is_padded_with_nuls(bytes, hint) {
        return Err(not_text(bytes, hint));
    }

    let unpadded: Vec<u8> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
    let Some(decoded) = text::decode(&unpadded, hint) else {
        return Err(not_text(bytes, hint));
    };
    let mut document = tidy(decoded);
    document
        .warnings
        .push("NUL bytes in the text were left out.".into());
    Ok(DocumentText {
        text: Cow::Owned(document.text.into_owned()),
        encoding: document.encoding,
        warnings: document.warnings,
    })
}

fn tidy(decoded: Decoded) -> DocumentText {
    let Decoded { text, encoding } = decoded;
    let mut warnings = Vec::new();
    // Text that is borrowed was valid as it stood, so any U+FFFD in it is the author's own.
    if matches!(text, Cow::Owned(_))
        && let Some(at) = text.find(char::REPLACEMENT_CHARACTER)
    {
        warnings.push(format!(
            "Some bytes, first on line {}, are not valid {} and show as \u{FFFD}.",
            line_number_at(&text, at),
            encoding.name()
        ));
    }
    if let Some(notice) = encoding.notice() {
        warnings.push(notice.note());
    }
    DocumentText {
        text: trim_marks(text),
        encoding: encoding.notice(),
        warnings,
    }
}

fn not_text(bytes: &[u8], hint: Hint) -> Error {
    let what = match sniff(bytes, hint) {
        Content::Image(_) => "an image",
        _ => "a binary file",
    };
    let advice = text::utf16_advice(bytes);
    let types = Kind::NAMES.join(", ");
    Code::BinaryFile.error(format!(
        "this is {what}, not text.{advice} The types that can be read: {types}."
    ))
}

/// Fixed-width exports pad with NULs. A binary file has other control bytes too, and UTF-16 needs its NULs.
fn is_padded_with_nuls(bytes: &[u8], hint: Hint) -> bool {
    let head = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let nuls = memchr_iter(0, head).count();
    let has_controls = head.iter().any(|byte| matches!(byte, 1..=8 | 0x0E..=0x19));
    nuls > 0 && nuls < head.len() / 2 && !has_controls && !Encoding::detect(head, hint).is_utf16()
}

/// Tools that add a BOM to a file that has one leave two, and DOS programs end a file with Ctrl-Z.
fn trim_marks(text: Cow<'_, str>) -> Cow<'_, str> {
    let trimmed = text
        .trim_start_matches('\u{FEFF}')
        .trim_end_matches('\u{1A}');
    if trimmed.len() == text.len() {
        return text;
    }
    Cow::Owned(trimmed.into())
}

/// The value of `charset=` in a content type or a tag.
pub fn charset_in(text: &[u8]) -> Option<Charset> {
    let text = text.to_ascii_lowercase();
    let name_end = memmem::find(&text, b"charset")? + "charset".len();
    let value = text[name_end..].trim_ascii_start().strip_prefix(b"=")?;
    let label = value
        .split(|byte| b"\"'; />".contains(byte))
        .find(|word| !word.is_empty())?;
    Charset::from_label(label)
}

pub fn unify_line_endings(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
