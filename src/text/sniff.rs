//! Tells text from other content by a file's first bytes. Reading, editing and searching all ask here, so they agree.

use encoding_rs::{UTF_16BE, UTF_16LE};
use memchr::{memchr, memchr_iter};

use super::detect::has_utf16_nul;
use super::{Encoding, Hint};

/// How much of a file decides.
pub const SAMPLE_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Text,
    /// With its media type.
    Image(&'static str),
    /// A PDF, or a zip, which is what Office files are.
    Document,
    Binary,
}

pub fn sniff(head: &[u8], hint: Hint) -> Content {
    let head = &head[..head.len().min(SAMPLE_BYTES)];
    let starts_with = |signature: &[u8]| head.starts_with(signature);
    if starts_with(b"\x89PNG\r\n\x1A\n") {
        return Content::Image("image/png");
    }
    if starts_with(b"\xFF\xD8\xFF") {
        return Content::Image("image/jpeg");
    }
    if starts_with(b"%PDF-1.") || starts_with(b"%PDF-2.") || starts_with(b"PK\x03\x04") {
        return Content::Document;
    }
    if is_text(head, hint) {
        return Content::Text;
    }
    // These signatures are plain letters, which a text file may also start with.
    if starts_with(b"GIF87a") || starts_with(b"GIF89a") {
        return Content::Image("image/gif");
    }
    if starts_with(b"RIFF") && head.get(8..12) == Some(b"WEBP") {
        return Content::Image("image/webp");
    }
    Content::Binary
}

fn is_text(head: &[u8], hint: Hint) -> bool {
    if Encoding::by_start(head, hint).is_some_and(Encoding::is_utf16) {
        return !has_utf16_nul(head);
    }
    memchr(0, head).is_none() && !is_mostly_control(head)
}

/// Catches short binary files that happen to hold no NUL. Bells, backspaces and escapes are common in logs.
fn is_mostly_control(head: &[u8]) -> bool {
    let start = &head[..head.len().min(1024)];
    let has_invalid_utf8 =
        std::str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
    if !has_invalid_utf8 {
        return false;
    }
    let controls = start
        .iter()
        .filter(|byte| matches!(byte, 1..=6 | 0x0E..=0x19))
        .count();
    controls > 3.max(start.len() / 20)
}

/// Whether a file that [`sniff`] calls binary would be text but for a few NULs, as source with one in a string is, or
/// a log that was truncated under its writer.
pub fn has_stray_nul(head: &[u8], hint: Hint) -> bool {
    let head = &head[..head.len().min(SAMPLE_BYTES)];
    if sniff(head, hint) != Content::Binary {
        return false;
    }
    let ends_run = |at: &usize| head.get(at + 1) != Some(&0);
    let runs = memchr_iter(0, head).filter(ends_run).count();
    let is_control = |byte: &&u8| matches!(byte, 1..=6 | 0x0E..=0x19);
    let controls = head.iter().filter(is_control).count();
    let is_utf8 = !std::str::from_utf8(head).is_err_and(|error| error.error_len().is_some());
    let has_lines = memchr(b'\n', head).is_some();
    (1..=4 + head.len() / 256).contains(&runs)
        && controls <= head.len() / 1000
        && (is_utf8 || has_lines)
}

/// A sentence to append to the error for a binary file, with its leading space, or nothing. UTF-16 that has no BOM and
/// few Latin letters is never detected, but it can be recognised well enough to suggest.
pub fn utf16_advice(head: &[u8]) -> String {
    let head = &head[..head.len().min(SAMPLE_BYTES)];
    for charset in [UTF_16LE, UTF_16BE] {
        let (text, _) = charset.decode_without_bom_handling(head);
        if is_plausible_utf16(head, &text) {
            let label = charset.name().to_lowercase();
            return format!(" It may be UTF-16 text with no BOM: pass encoding {label}.");
        }
    }
    String::new()
}

/// `text` is `head` read as UTF-16 in one byte order.
fn is_plausible_utf16(head: &[u8], text: &str) -> bool {
    // The sample may end in the middle of a character.
    let text = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
    let is_junk =
        |c: char| c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    // Every script uses these, and the wrong byte order turns them into other characters.
    let is_separator = |c: char| c.is_ascii_whitespace() || c.is_ascii_punctuation();
    // UTF-8 with a stray NUL also reads as UTF-16, but loses its line breaks that way.
    let loses_lines = memchr_iter(b'\n', head).count() > 2 * text.matches('\n').count();
    let is_utf8 = loses_lines && std::str::from_utf8(head).is_ok();
    text.contains(is_separator) && !text.contains(is_junk) && !is_utf8
}

#[cfg(test)]
mod tests {
    use super::*;

    fn content(head: &[u8]) -> Content {
        sniff(head, Hint::None)
    }

    #[test]
    fn text_that_starts_like_an_image_is_text() {
        assert_eq!(content(b"GIF89a is a format\n"), Content::Text);
        assert_eq!(
            content(b"GIF89a\x01\x00\x01\x00"),
            Content::Image("image/gif")
        );
    }

    #[test]
    fn utf16_is_text_and_utf32_is_not() {
        assert_eq!(content(b"\xFF\xFEa\0b\0"), Content::Text);
        assert_eq!(content(b"a\0b\0"), Content::Text);
        assert_eq!(content(b"\xFF\xFE\0\0a\0\0\0"), Content::Binary);
        assert_eq!(content(b"a\0\0\0b\0\0\0"), Content::Binary);
    }

    #[test]
    fn a_nul_between_words_or_small_numbers_is_not_utf16() {
        assert_eq!(content(b"a\0b"), Content::Binary);
        assert_eq!(content(b"one\0two\0six\0"), Content::Binary);
        assert_eq!(content(b"\x01\0\x02\0\x03\0"), Content::Binary);
    }

    #[test]
    fn control_bytes_make_a_file_binary_only_when_it_is_not_utf8() {
        assert_eq!(content(b"a\x01b\x01c\x01d\x01e\n"), Content::Text);
        assert_eq!(content(b"\x01\x02\x03\x04\xFF\x05\x90"), Content::Binary);
    }
}
