//! A file's encoding, and the way between its bytes and its text in both directions.

use std::borrow::Cow;

use encoding_rs::{ISO_2022_JP, UTF_8, UTF_16BE, UTF_16LE};

use super::notice::Reason;
use super::{Charset, EncodingNotice};

const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub(super) charset: &'static encoding_rs::Encoding,
    pub(super) bom_len: usize,
    /// Why a result has to name this encoding, if it does.
    pub(super) reason: Option<Reason>,
}

impl Encoding {
    pub const UTF8: Self = Self::without_bom(UTF_8);

    pub(super) const fn without_bom(charset: &'static encoding_rs::Encoding) -> Self {
        Self {
            charset,
            bom_len: 0,
            reason: None,
        }
    }

    pub(super) fn guessed(charset: &'static encoding_rs::Encoding) -> Self {
        Self {
            reason: Some(Reason::Guessed),
            ..Self::without_bom(charset)
        }
    }

    /// The encoding for content that replaces all of a file in this one. The BOM stays only if the charset does,
    /// and is added only if the caller asks.
    pub fn for_overwrite(self, given: Option<Charset>) -> Self {
        match given {
            None => self,
            Some(given) if given.wants_bom => Self {
                bom_len: UTF8_BOM.len(),
                ..Self::UTF8
            },
            Some(given) if given.standard == self.charset => Self {
                reason: None,
                ..self
            },
            Some(given) => Self::without_bom(given.standard),
        }
    }

    pub fn charset(self) -> Charset {
        Charset::new(self.charset)
    }

    pub fn name(self) -> &'static str {
        self.charset.name()
    }

    pub fn is_guess(self) -> bool {
        self.reason == Some(Reason::Guessed)
    }

    /// What a result has to say about this encoding, if anything.
    pub fn notice(self) -> Option<EncodingNotice> {
        let reason = self.reason?;
        Some(EncodingNotice {
            name: self.name(),
            reason,
        })
    }

    pub fn is_utf16(self) -> bool {
        self.charset().is_utf16()
    }

    /// Whether the meaning of a byte depends on escape sequences before it.
    pub fn is_stateful(self) -> bool {
        self.charset == ISO_2022_JP
    }

    pub fn bom(self) -> &'static [u8] {
        if self.bom_len == 0 {
            b""
        } else if self.charset == UTF_16LE {
            b"\xFF\xFE"
        } else if self.charset == UTF_16BE {
            b"\xFE\xFF"
        } else {
            UTF8_BOM
        }
    }

    /// The text of a whole file, without its BOM. Bytes that mean nothing in this encoding become U+FFFD.
    pub fn decode(self, file: &[u8]) -> Cow<'_, str> {
        let body = file.get(self.bom_len..).unwrap_or_default();
        let (text, _) = self.charset.decode_without_bom_handling(body);
        text
    }

    /// Whether some of `bytes`, a part of a file, mean nothing in this encoding.
    pub fn has_stray_bytes(self, bytes: &[u8]) -> bool {
        self.charset
            .decode_without_bom_handling_and_without_replacement(bytes)
            .is_none()
    }

    /// Appends `text` in this encoding, or gives the first character that would not read back as itself.
    pub fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<(), char> {
        if self.charset == UTF_8 {
            out.extend_from_slice(text.as_bytes());
        } else if self.charset == UTF_16LE {
            out.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.charset == UTF_16BE {
            out.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            let Some(bytes) = self.encode_legacy(text) else {
                return Err(self.first_unmappable(text));
            };
            out.extend_from_slice(&bytes);
        }
        Ok(())
    }

    fn encode_legacy(self, text: &str) -> Option<Cow<'_, [u8]>> {
        let (bytes, _, has_unmappable) = self.charset.encode(text);
        // Some encoders substitute without saying so: Shift_JIS writes ¥ as a backslash.
        if has_unmappable || self.decode(&bytes) != text {
            return None;
        }
        Some(bytes)
    }

    fn first_unmappable(self, text: &str) -> char {
        text.chars()
            .find(|c| self.encode_legacy(c.encode_utf8(&mut [0; 4])).is_none())
            .unwrap_or(char::REPLACEMENT_CHARACTER)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_that_would_read_back_as_another_is_refused() {
        let shift_jis = Encoding::without_bom(encoding_rs::SHIFT_JIS);
        assert_eq!(shift_jis.encode("表¥", &mut Vec::new()), Err('¥'));
    }
}
