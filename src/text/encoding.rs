//! Which encoding a text file is in, and the way between its bytes and its text, in both directions.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Detection looks at this many bytes, starting [`LEAD_BYTES`] before the first byte that is not ASCII. Every encoding
/// that can be detected reads ASCII alike, so a stream and a whole file get the same answer.
pub(super) const WINDOW_BYTES: usize = 64 * 1024;
/// Before text is taken for a legacy encoding, this much is searched for UTF-8 that would outweigh a stray byte.
pub(super) const FAR_BYTES: usize = 4 * 1024 * 1024;
pub(super) const LEAD_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub(super) charset: &'static encoding_rs::Encoding,
    pub(super) bom_len: usize,
}

impl Encoding {
    pub const UTF8: Self = Self {
        charset: UTF_8,
        bom_len: 0,
    };

    pub fn of(bytes: &[u8]) -> Self {
        Self::by_bom(bytes).unwrap_or_else(|| Self::by_content(bytes))
    }

    pub fn by_bom(bytes: &[u8]) -> Option<Self> {
        encoding_rs::Encoding::for_bom(bytes).map(|(charset, bom_len)| Self { charset, bom_len })
    }

    pub(super) fn by_content(bytes: &[u8]) -> Self {
        let rest =
            &bytes[encoding_rs::Encoding::ascii_valid_up_to(bytes).saturating_sub(LEAD_BYTES)..];
        let window = &rest[..rest.len().min(WINDOW_BYTES)];
        if is_mostly_utf8(window) || is_mostly_utf8(&rest[..rest.len().min(FAR_BYTES)]) {
            return Self::UTF8;
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(window, window.len() < WINDOW_BYTES);
        let guess = detector.guess(None, Utf8Detection::Deny);
        Self {
            charset: if guess.is_single_byte() {
                second_guess(window, guess)
            } else {
                guess
            },
            bom_len: 0,
        }
    }

    pub fn name(self) -> &'static str {
        self.charset.name()
    }

    pub fn is_utf16(self) -> bool {
        self.charset == UTF_16LE || self.charset == UTF_16BE
    }

    pub fn bom(self) -> &'static [u8] {
        match self.bom_len {
            0 => b"",
            3 => b"\xEF\xBB\xBF",
            _ if self.charset == UTF_16LE => b"\xFF\xFE",
            _ => b"\xFE\xFF",
        }
    }

    /// The text of a whole file, without its BOM. Bytes that mean nothing in this encoding become U+FFFD.
    pub fn decode(self, file: &[u8]) -> Cow<'_, str> {
        self.charset
            .decode_without_bom_handling(file.get(self.bom_len..).unwrap_or_default())
            .0
    }

    /// Whether some of `bytes`, a part of a file, mean nothing in this encoding.
    pub fn has_stray_bytes(self, bytes: &[u8]) -> bool {
        self.charset
            .decode_without_bom_handling_and_without_replacement(bytes)
            .is_none()
    }

    /// Appends `text` in this encoding, or gives the first character that would not read back as itself.
    pub fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<(), char> {
        if self.is_utf16() {
            let order = if self.charset == UTF_16LE {
                u16::to_le_bytes
            } else {
                u16::to_be_bytes
            };
            out.extend(text.encode_utf16().flat_map(order));
        } else if self.charset == UTF_8 || text.is_ascii() {
            out.extend_from_slice(text.as_bytes());
        } else {
            let unfit = || {
                text.chars()
                    .find(|c| self.encode_legacy(c.encode_utf8(&mut [0; 4])).is_none())
            };
            out.extend(
                self.encode_legacy(text)
                    .ok_or_else(|| unfit().unwrap_or(char::REPLACEMENT_CHARACTER))?,
            );
        }
        Ok(())
    }

    fn encode_legacy(self, text: &str) -> Option<Vec<u8>> {
        let (bytes, _, unmappable) = self.charset.encode(text);
        // Some encoders substitute without saying so: Shift_JIS writes ¥ as a backslash.
        (!unmappable && self.charset.decode_without_bom_handling(&bytes).0 == text)
            .then(|| bytes.into_owned())
    }
}

/// The detector is made for pages of prose. Source files and tables often have only a few bytes to go by.
fn second_guess(
    window: &[u8],
    guess: &'static encoding_rs::Encoding,
) -> &'static encoding_rs::Encoding {
    let high = || (0..window.len()).filter(|&at| !window[at].is_ascii());
    let is_wordy = |at: usize| {
        window
            .get(at)
            .is_some_and(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
    };
    // Where other code pages have letters, Windows-1252 has £, ± and ©. A letter would not stand alone so often.
    let signs = || high().filter(|&at| matches!(window[at], 0xA1..=0xBF));
    let alone = signs()
        .filter(|&at| !is_wordy(at.wrapping_sub(1)) && !is_wordy(at + 1))
        .count();
    let is_thin = high().count() <= 2 && high().all(|at| window[at] >= 0xBF);
    match () {
        () if high().count() <= 16 && is_short_japanese(window) => SHIFT_JIS,
        () if is_thin || (alone > 0 && 3 * alone >= signs().count()) => WINDOWS_1252,
        () => guess,
    }
}

/// Every byte outside ASCII belongs to a kana or a common kanji, and they do not look like curly quotes in a word.
fn is_short_japanese(window: &[u8]) -> bool {
    let (mut at, mut is_telling, mut follows_pair) = (0, false, false);
    while let Some(&byte) = window.get(at) {
        if !byte.is_ascii() {
            let Some(trail @ (0x40..=0x7E | 0x80..=0xFC)) = window
                .get(at + 1)
                .filter(|_| matches!(byte, 0x81..=0x83 | 0x88..=0x98))
            else {
                return false;
            };
            is_telling |= follows_pair || (*trail == b'\\' && !matches!(byte, 0x91..=0x94));
        }
        follows_pair = !byte.is_ascii();
        at += 1 + usize::from(follows_pair);
    }
    is_telling
}

/// UTF-8 with a stray byte is still UTF-8. Legacy text forms valid sequences only by accident, and far more invalid ones.
pub(super) fn is_mostly_utf8(window: &[u8]) -> bool {
    match std::str::from_utf8(window) {
        Ok(_) => return true,
        Err(error) if error.error_len().is_none() && window.len() == WINDOW_BYTES => return true,
        Err(_) => {}
    }
    let (mut valid, mut stray) = (0, 0);
    for chunk in window.utf8_chunks() {
        valid += chunk.valid().chars().filter(|&c| is_plausible(c)).count();
        stray += usize::from(!chunk.invalid().is_empty());
    }
    valid >= stray
}

/// Two bytes of CJK text that pass as UTF-8 land anywhere from U+0080 to U+07FF; real text keeps to a few blocks.
fn is_plausible(c: char) -> bool {
    matches!(c, '\u{A0}'..='\u{17F}' | '\u{386}'..='\u{45F}' | '\u{5D0}'..='\u{5EA}' | '\u{621}'..='\u{64A}' | '\u{800}'..)
}

/// Turns offsets in a file's text into offsets in its bytes. Offsets must be asked for in ascending order.
pub struct Offsets<'a> {
    encoding: Encoding,
    file: &'a [u8],
    text: &'a str,
    decoder: encoding_rs::Decoder,
    scratch: Vec<u8>,
    file_at: usize,
    text_at: usize,
}

impl<'a> Offsets<'a> {
    /// `text` is what [`Encoding::decode`] gave for `file`.
    pub fn new(encoding: Encoding, file: &'a [u8], text: &'a str) -> Self {
        let decoder = encoding.charset.new_decoder_without_bom_handling();
        Self {
            encoding,
            file,
            text,
            decoder,
            scratch: Vec::new(),
            file_at: encoding.bom_len,
            text_at: 0,
        }
    }

    /// Whether the text is the file's own bytes, which is so for valid UTF-8 and for ASCII.
    pub fn is_identity(&self) -> bool {
        self.file
            .get(self.encoding.bom_len..)
            .is_some_and(|body| std::ptr::eq(body, self.text.as_bytes()))
    }

    pub fn in_file(&mut self, offset: usize) -> usize {
        if offset == self.text.len() {
            return self.file.len();
        }
        if self.is_identity() {
            return offset + self.encoding.bom_len;
        }
        if self.encoding.is_utf16() {
            self.file_at += 2 * self.text[self.text_at..offset].encode_utf16().count();
            self.text_at = offset;
            return self.file_at;
        }
        const STEP: usize = 4096;
        self.scratch.resize(4 * STEP, 0);
        while self.text_at < offset && self.file_at < self.file.len() {
            // A byte yields at most three, so this step stops short of the offset until it is a single byte.
            let step = ((offset - self.text_at) / 8)
                .clamp(1, STEP)
                .min(self.file.len() - self.file_at);
            let (_, read, written, _) = self.decoder.decode_to_utf8(
                &self.file[self.file_at..][..step],
                &mut self.scratch,
                false,
            );
            self.file_at += read;
            self.text_at += written;
        }
        // A broken sequence is reported only when the next character has begun, so the decoder may be past the offset.
        self.file_at - self.bytes_past(offset)
    }

    fn bytes_past(&self, offset: usize) -> usize {
        let broken_utf8 = self.encoding.charset == UTF_8
            && self.text[..offset].ends_with(char::REPLACEMENT_CHARACTER);
        let began_next = broken_utf8
            && self.text_at == offset
            && matches!(self.file[self.file_at - 1], 0xC2..=0xF4);
        self.text
            .get(offset..self.text_at)
            .map_or(0, |past| past.chars().count())
            + usize::from(began_next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_what_people_save() {
        for (bytes, name) in [
            (&b"plain"[..], "UTF-8"),
            (b"caf\xC3\xA9 \xFF", "UTF-8"),
            (b"caf\xE9", "windows-1252"),
            (b"na\xEFve\n", "windows-1252"),
            (b"n=1\n# \xFCber\n", "windows-1252"),
            (
                b"\x93\xFA\x96\x7B\x8C\xEA\x82\xCC\x95\x5C\x8E\xA6\n",
                "Shift_JIS",
            ),
            (b"\xCF\xF0\xE8\xE2\xE5\xF2, \xEC\xE8\xF0\n", "windows-1251"),
            (b"a=\x95\x5C\n", "Shift_JIS"),
            (b"# \x95\x5C\x8E\xA6\n", "Shift_JIS"),
            (b"it\x92s \x93done\x94\\n", "windows-1252"),
            (&b"Widget large,\xA35.00\n".repeat(32), "windows-1252"),
            (b"5 \xB5m \xB1 1\n", "windows-1252"),
            (
                b"Za\xBF\xF3\xB3\xE6 g\xEA\x9Cl\xB9 ja\x9F\xF1\n",
                "windows-1250",
            ),
            (
                &[
                    &b"# \xA9\n"[..],
                    &[b'a'; 80_000],
                    "h\u{e9}llo w\u{f6}rld".as_bytes(),
                ]
                .concat(),
                "UTF-8",
            ),
            (b"\xFE\xFF\0a", "UTF-16BE"),
        ] {
            assert_eq!(Encoding::of(bytes).name(), name, "{bytes:?}");
        }
    }

    #[test]
    fn a_character_that_would_read_back_as_another_is_refused() {
        let shift_jis = Encoding {
            charset: SHIFT_JIS,
            bom_len: 0,
        };
        assert_eq!(shift_jis.encode("表¥", &mut Vec::new()), Err('¥'));
    }

    #[test]
    fn every_offset_in_broken_utf8_maps_to_the_bytes_that_made_it() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces: [&[u8]; 7] = [
            b"a",
            "é".as_bytes(),
            "語".as_bytes(),
            b"\xFF",
            b"\xE8\xAA",
            b"\xC3",
            b"\x80",
        ];
        for _ in 0..3000 {
            let file: Vec<u8> = (0..random.usize(1..12))
                .flat_map(|_| pieces[random.usize(..7)])
                .copied()
                .collect();
            let text = Encoding::UTF8.decode(&file);
            let mut offsets = Offsets::new(Encoding::UTF8, &file, &text);
            for (offset, _) in text.char_indices() {
                let (before, after) = file.split_at(offsets.in_file(offset));
                assert_eq!(String::from_utf8_lossy(before), text[..offset], "{file:?}");
                assert_eq!(String::from_utf8_lossy(after), text[offset..], "{file:?}");
            }
        }
    }
}
