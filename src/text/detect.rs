//! Chooses the encoding of a text. The first of these that applies decides:
//!
//! 1. A BOM.
//! 2. The caller's `encoding` argument.
//! 3. The NUL bytes of UTF-16 that has no BOM.
//! 4. The charset that the document declares, unless the bytes are valid UTF-8.
//! 5. UTF-8, even with a few damaged bytes.
//! 6. The guess of `chardetng`.
//!
//! The first three need only the start of the file. The last two look at a window that is placed by the first byte
//! outside ASCII. Neither depends on how the file was split into blocks, so a stream and a whole file get the same
//! answer. If they did not, an edit could miss text that a read had shown.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};
use memchr::memchr;

use super::notice::Reason;
use super::{Charset, Content, Encoding, Hint, SAMPLE_BYTES, sniff};

/// Detection by content looks at this many bytes, starting [`LEAD_BYTES`] before the first one that is not ASCII.
pub(super) const WINDOW_BYTES: usize = 64 * 1024;
pub(super) const LEAD_BYTES: usize = 32;
/// Before text is taken for a legacy encoding, this much is searched for UTF-8 that would outweigh a stray byte.
pub(super) const MAX_LOOKAHEAD_BYTES: usize = 4 * 1024 * 1024;
/// How much of a file is looked at for the pattern of UTF-16.
const UTF16_SAMPLE_BYTES: usize = 4096;

/// A top-level domain that tells `chardetng` to expect Windows-1252.
const WESTERN_REGION: &[u8] = b"uk";
/// The region is given for text with up to this many different bytes outside ASCII. It cannot be given always, because
/// it rules out the Central European, Baltic and Turkish encodings however well they fit.
const MAX_THIN_EVIDENCE: usize = 4;

pub struct Decoded<'a> {
    /// Without a BOM. Bytes that mean nothing in the encoding are U+FFFD.
    pub text: Cow<'a, str>,
    pub encoding: Encoding,
}

/// The text of a whole file, or `None` if it is not text.
pub fn decode(file: &[u8], hint: Hint) -> Option<Decoded<'_>> {
    if sniff(file, hint) != Content::Text {
        return None;
    }
    let encoding = Encoding::detect(file, hint);
    let text = encoding.decode(file);
    Some(Decoded { text, encoding })
}

/// Whether ASCII text in the file that starts with `head` is sure to be there as the same bytes, with no BOM before it.
pub fn is_searchable_as_bytes(head: &[u8], hint: Hint) -> bool {
    match Encoding::by_start(head, hint) {
        Some(encoding) => encoding.bom_len == 0 && encoding.charset.is_ascii_compatible(),
        None => true,
    }
}

impl Encoding {
    /// The encoding of a whole file that is known to be text.
    pub fn detect(file: &[u8], hint: Hint) -> Self {
        if let Some(encoding) = Self::by_start(file, hint) {
            return encoding;
        }
        if let Hint::Declared(charset) = hint
            && is_believable(charset, file)
        {
            return Self::without_bom(charset.standard);
        }
        Self::by_content(file)
    }

    /// [`Self::detect`] with no hint.
    pub fn of(file: &[u8]) -> Self {
        Self::detect(file, Hint::None)
    }

    /// What `file` is really in, if this encoding cannot read it and only one of the two is UTF-8. UTF-8 is told from
    /// the rest with near certainty, while a choice between two legacy encodings is left to the caller.
    pub fn contradicted_by(self, file: &[u8]) -> Option<Self> {
        if !self.has_stray_bytes(file) {
            return None;
        }
        let detected = Self::of(file);
        let only_one_is_utf8 = (self.charset == UTF_8) != (detected.charset == UTF_8);
        only_one_is_utf8.then_some(detected)
    }

    /// The encoding, if the first [`SAMPLE_BYTES`] of the file or the caller decide it.
    pub(super) fn by_start(head: &[u8], hint: Hint) -> Option<Self> {
        if let Some((charset, bom_len)) = encoding_rs::Encoding::for_bom(head) {
            let contradicts_caller =
                matches!(hint, Hint::Given(given) if given.standard != charset);
            return Some(Self {
                charset,
                bom_len,
                reason: contradicts_caller.then_some(Reason::Bom),
            });
        }
        if let Hint::Given(charset) = hint {
            return Some(Self::without_bom(charset.standard));
        }
        Self::utf16_without_bom(head, hint)
    }

    /// Latin text in UTF-16 has a NUL in most units, always on the same side. Other scripts have to be declared.
    fn utf16_without_bom(head: &[u8], hint: Hint) -> Option<Self> {
        let sample = &head[..head.len().min(UTF16_SAMPLE_BYTES)];
        if memchr(0, sample).is_none() || has_utf16_nul(head) {
            return None;
        }
        let declared = match hint {
            Hint::Declared(charset) if charset.is_utf16() => Some(charset.standard),
            _ => None,
        };
        let charset = if is_mostly_latin(sample, u16::from_le_bytes) {
            UTF_16LE
        } else if is_mostly_latin(sample, u16::from_be_bytes) {
            UTF_16BE
        } else {
            declared?
        };
        if declared == Some(charset) {
            Some(Self::without_bom(charset))
        } else {
            Some(Self::guessed(charset))
        }
    }

    /// UTF-8 or a legacy encoding. `bytes` may have lost ASCII from their start, short of the last [`LEAD_BYTES`].
    pub(super) fn by_content(bytes: &[u8]) -> Self {
        let ascii_len = encoding_rs::Encoding::ascii_valid_up_to(bytes);
        let rest = &bytes[ascii_len.saturating_sub(LEAD_BYTES)..];
        let window = &rest[..rest.len().min(WINDOW_BYTES)];
        let lookahead = &rest[..rest.len().min(MAX_LOOKAHEAD_BYTES)];
        if is_mostly_utf8(window) || is_mostly_utf8(lookahead) {
            return Self::UTF8;
        }

        let is_whole = window.len() < WINDOW_BYTES;
        let region = is_thin_evidence(window).then_some(WESTERN_REGION);
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(window, is_whole);
        Self::guessed(detector.guess(region, Utf8Detection::Deny))
    }
}

/// Whether the first [`SAMPLE_BYTES`], read as UTF-16, hold U+0000. Text does not.
pub(super) fn has_utf16_nul(head: &[u8]) -> bool {
    let sample = &head[..head.len().min(SAMPLE_BYTES)];
    let (units, _) = sample.as_chunks::<2>();
    units.contains(&[0, 0])
}

fn is_mostly_latin(sample: &[u8], read_unit: fn([u8; 2]) -> u16) -> bool {
    let (units, _) = sample.as_chunks::<2>();
    let latin = units
        .iter()
        .filter(|&&unit| matches!(read_unit(unit), 0x09 | 0x0A | 0x0D | 0x20..=0xFF))
        .count();
    // Half a unit at the end counts against it.
    2 * latin > sample.len().div_ceil(2)
}

/// Whether to take a document's word for its encoding. Unicode is left to be recognised by its bytes.
fn is_believable(declared: Charset, file: &[u8]) -> bool {
    if declared.standard == UTF_8 || declared.is_utf16() {
        return false;
    }
    // Legacy text is valid UTF-8 only when it is ASCII, as the bytes of ISO-2022-JP always are.
    declared.standard == ISO_2022_JP || std::str::from_utf8(file).is_err()
}

/// UTF-8 with a stray byte is still UTF-8. Legacy text forms valid sequences only by accident, and more invalid ones.
pub(super) fn is_mostly_utf8(window: &[u8]) -> bool {
    let Err(error) = std::str::from_utf8(window) else {
        return true;
    };
    let is_cut_by_window = error.error_len().is_none() && window.len() == WINDOW_BYTES;
    if is_cut_by_window {
        return true;
    }
    let mut valid = 0;
    let mut invalid = 0;
    for chunk in window.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    valid >= invalid
}

/// A table with a thousand pound signs says no more about its encoding than a table with one.
fn is_thin_evidence(window: &[u8]) -> bool {
    let mut is_present = [false; 256];
    for &byte in window {
        is_present[usize::from(byte)] = true;
    }
    let different = is_present[0x80..].iter().filter(|&&found| found).count();
    different <= MAX_THIN_EVIDENCE
}

#[cfg(test)]
mod tests {
    use super::*;

    fn charset(label: &str) -> Charset {
        Charset::from_label(label.as_bytes()).unwrap()
    }

    #[test]
    fn unicode_is_recognised_and_not_reported() {
        let late_utf8 = [&b"# \xA9\n"[..], &[b'a'; 80_000], "héllo wörld".as_bytes()].concat();
        for (bytes, name) in [
            (&b"plain"[..], "UTF-8"),
            (b"caf\xC3\xA9 \xFF", "UTF-8"),
            (b"\xC8\x99i \xC8\x9Bara \xFF", "UTF-8"),
            (&late_utf8, "UTF-8"),
            (b"\xFE\xFF\0a", "UTF-16BE"),
        ] {
            let encoding = Encoding::of(bytes);
            assert_eq!(encoding.name(), name, "{bytes:?}");
            assert_eq!(encoding.notice(), None, "{bytes:?}");
        }
    }

    #[test]
    fn anything_else_is_a_guess() {
        for (bytes, name) in [
            (&b"caf\xE9"[..], "windows-1252"),
            (b"na\xEFve\n", "windows-1252"),
            (b"n=1\n# \xFCber\n", "windows-1252"),
            (b"it\x92s \x93done\x94\\n", "windows-1252"),
            (&b"Widget large,\xA35.00\n".repeat(32), "windows-1252"),
            (b"5 \xB5m \xB1 1\n", "windows-1252"),
            (b"\xB5m", "windows-1252"),
            (
                b"\x93\xFA\x96\x7B\x8C\xEA\x82\xCC\x95\x5C\x8E\xA6\n",
                "Shift_JIS",
            ),
            (b"\xCF\xF0\xE8\xE2\xE5\xF2, \xEC\xE8\xF0\n", "windows-1251"),
            (
                b"Za\xBF\xF3\xB3\xE6 g\xEA\x9Cl\xB9 ja\x9F\xF1\n",
                "windows-1250",
            ),
            (b"a\0b\0\n\0", "UTF-16LE"),
            (b"\0a\0b\0\n", "UTF-16BE"),
        ] {
            let encoding = Encoding::of(bytes);
            assert_eq!(encoding.name(), name, "{bytes:?}");
            assert!(encoding.is_guess(), "{bytes:?}");
        }
    }

    #[test]
    fn a_kanji_or_two_are_a_guess_until_the_encoding_is_given() {
        let given = Hint::Given(charset("shift_jis"));
        for (bytes, text) in [
            (&b"a=\x95\x5C\n"[..], "a=表\n"),
            (b"# \x95\x5C\x8E\xA6\n", "# 表示\n"),
        ] {
            assert!(Encoding::of(bytes).is_guess());
            assert_eq!(decode(bytes, given).unwrap().text, text);
        }
    }

    #[test]
    fn a_declaration_yields_to_unicode_and_an_argument_only_to_a_bom() {
        let declared = Hint::Declared(charset("koi8-r"));
        let given = Hint::Given(charset("koi8-r"));
        for (bytes, hint, name) in [
            (&b"\xC4\xC1"[..], declared, "KOI8-R"),
            (b"caf\xC3\xA9", declared, "UTF-8"),
            (b"a\0b\0", declared, "UTF-16LE"),
            (b"caf\xE9", Hint::Declared(charset("utf-8")), "windows-1252"),
            (b"caf\xC3\xA9", given, "KOI8-R"),
            (b"\xEF\xBB\xBFa", given, "UTF-8"),
        ] {
            assert_eq!(Encoding::detect(bytes, hint).name(), name, "{bytes:?}");
        }
    }
}
