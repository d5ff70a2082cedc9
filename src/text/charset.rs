//! What a caller or a document says about an encoding.

use encoding_rs::{UTF_16BE, UTF_16LE};
use serde::de::{Deserialize, Deserializer, Error};

use super::quote;

/// One of the encodings of the WHATWG Encoding Standard. It deserializes from any of its labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Charset(pub(super) &'static encoding_rs::Encoding);

impl Charset {
    /// `None` for an unknown label, and for the few, such as `iso-2022-kr`, that the standard lists but cannot decode.
    pub fn from_label(label: &[u8]) -> Option<Self> {
        encoding_rs::Encoding::for_label_no_replacement(label).map(Self)
    }

    pub(super) fn is_utf16(self) -> bool {
        self.0 == UTF_16LE || self.0 == UTF_16BE
    }
}

impl<'de> Deserialize<'de> for Charset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let label = String::deserialize(deserializer)?;
        Self::from_label(label.as_bytes()).ok_or_else(|| {
            D::Error::custom(format!(
                "encoding {} is not supported. Use a WHATWG label, such as utf-8, utf-16le, windows-1252 or shift_jis",
                quote(&label)
            ))
        })
    }
}

/// What is known about a text's encoding, apart from its bytes. A BOM outranks every hint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    None,
    /// From an HTTP header or a `meta` tag. Files get saved again without these changing, so Unicode outranks it.
    Declared(Charset),
    /// The caller's `encoding` argument, which settles it.
    Given(Charset),
}

impl Hint {
    pub fn given(charset: Option<Charset>) -> Self {
        charset.map_or(Self::None, Self::Given)
    }

    pub fn declared(charset: Option<Charset>) -> Self {
        charset.map_or(Self::None, Self::Declared)
    }
}
