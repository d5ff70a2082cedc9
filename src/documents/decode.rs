//! The bytes of a text format as text. Detection belongs to `text`; this weighs it against a declared charset.

use std::borrow::Cow;

use encoding_rs::{Encoding as Charset, ISO_2022_JP, REPLACEMENT, UTF_8, UTF_16BE, UTF_16LE};
use memchr::memmem;

use super::Kind;
use crate::error::{Code, Result};
use crate::text::{Content, Encoding, SAMPLE_BYTES, line_number_at, sniff};

/// Also gives a warning when some bytes mean nothing.
pub fn decode<'a>(
    bytes: &'a [u8],
    declared: Option<&'static Charset>,
) -> Result<(Cow<'a, str>, Option<String>)> {
    if bytes.starts_with(b"\xFF\xFE\0\0") || bytes.starts_with(b"\0\0\xFE\xFF") {
        return Err(
            Code::Unsupported.error("this is UTF-32 text, which cannot be read. Save it as UTF-8.")
        );
    }
    let has_bom = Encoding::by_bom(bytes).is_some();
    let wide = if has_bom {
        None
    } else {
        unmarked_utf16(bytes, declared)
    };
    if wide.is_none() && sniff(bytes) != Content::Text {
        if has_stray_nuls(bytes) && !Encoding::by_bom(bytes).is_some_and(Encoding::is_utf16) {
            let rest: Vec<u8> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
            let (text, doubt) = decode(&rest, declared)?;
            return Ok((
                Cow::Owned(text.into_owned()),
                doubt.or(Some("NUL bytes in the text were left out.".into())),
            ));
        }
        let what = if matches!(sniff(bytes), Content::Image(_)) {
            "an image"
        } else {
            "a binary file"
        };
        let types = Kind::NAMES.join(", ");
        return Err(Code::BinaryFile.error(format!(
            "this is {what}, not text. The types that can be read: {types}."
        )));
    }
    // Files get saved again without their declaration changing, and other text is valid UTF-8 only when it is ASCII.
    let believed = declared.filter(|&charset| {
        let is_overruled = has_bom || [UTF_8, UTF_16LE, UTF_16BE, REPLACEMENT].contains(&charset);
        !is_overruled && (charset == ISO_2022_JP || std::str::from_utf8(bytes).is_err())
    });
    let (text, name) = match wide.or(believed) {
        Some(charset) => (charset.decode_without_bom_handling(bytes).0, charset.name()),
        None => {
            let encoding = Encoding::of(bytes);
            (encoding.decode(bytes), encoding.name())
        }
    };
    let stray = if matches!(text, Cow::Owned(_)) {
        text.find(char::REPLACEMENT_CHARACTER)
    } else {
        None
    };
    let doubt = stray.map(|at| {
        format!(
            "Some bytes, first on line {}, are not valid {name} and show as \u{FFFD}.",
            line_number_at(&text, at)
        )
    });
    Ok((trim_marks(text), doubt))
}

/// Fixed-width exports pad with NULs. A binary file has other control bytes too.
fn has_stray_nuls(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let is_control = |byte: &u8| matches!(byte, 1..=8 | 0x0E..=0x19);
    (1..head.len() / 2).contains(&memchr::memchr_iter(0, head).count())
        && !head.iter().any(is_control)
}

/// Tools that add a BOM to a file that has one leave two, and DOS programs end a file with Ctrl-Z.
fn trim_marks(text: Cow<'_, str>) -> Cow<'_, str> {
    match text
        .trim_start_matches('\u{FEFF}')
        .trim_end_matches('\u{1A}')
    {
        trimmed if trimmed.len() == text.len() => text,
        trimmed => Cow::Owned(trimmed.into()),
    }
}

/// Latin text in UTF-16 has a NUL in most units, always on the same side.
fn unmarked_utf16(bytes: &[u8], declared: Option<&'static Charset>) -> Option<&'static Charset> {
    let units = bytes[..bytes.len().min(4096)].as_chunks::<2>().0;
    let is_latin = |side: usize| {
        let plain = |unit: &&[u8; 2]| {
            unit[side] == 0 && matches!(unit[1 - side], b'\t' | b'\n' | b'\r' | b' '..)
        };
        units.iter().filter(plain).count() * 2 > units.len()
    };
    match () {
        () if units.contains(&[0, 0]) || !units.as_flattened().contains(&0) => None,
        () if is_latin(1) => Some(UTF_16LE),
        () if is_latin(0) => Some(UTF_16BE),
        () => declared.filter(|charset| [UTF_16LE, UTF_16BE].contains(charset)),
    }
}

/// The value of `charset=` in a content type or a tag.
pub fn charset_in(text: &[u8]) -> Option<&'static Charset> {
    let text = text.to_ascii_lowercase();
    let value = text[memmem::find(&text, b"charset")? + "charset".len()..]
        .trim_ascii_start()
        .strip_prefix(b"=")?;
    Charset::for_label(
        value
            .split(|byte| b"\"'; />".contains(byte))
            .find(|label| !label.is_empty())?,
    )
}

pub fn unify_line_endings(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
