//! What a caller or a document says about an encoding.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use serde::de::{Deserialize, Deserializer, Error};

use super::{fold_name, quote};

/// Names from Python, Node and Windows that the standard lacks, without their hyphens, each with the standard's label.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("cp874", "windows-874"),
    ("cp932", "shift_jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("eucjp", "euc-jp"),
    ("euckr", "euc-kr"),
    ("shiftjis", "shift_jis"),
    ("utf16", "utf-16"),
    ("utf16be", "utf-16be"),
    ("utf16le", "utf-16le"),
];

/// One of the encodings of the WHATWG Encoding Standard. It deserializes from any of its labels or common names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Charset {
    pub(super) standard: &'static encoding_rs::Encoding,
    /// It was named `utf-8-sig`, which asks for a BOM when a whole file is written.
    pub(super) wants_bom: bool,
}

impl Charset {
    pub(super) fn new(standard: &'static encoding_rs::Encoding) -> Self {
        Self {
            standard,
            wants_bom: false,
        }
    }

    /// `None` for an unknown label, and for the few, such as `iso-2022-kr`, that the standard lists but cannot decode.
    pub fn from_label(label: &[u8]) -> Option<Self> {
        encoding_rs::Encoding::for_label_no_replacement(label).map(Self::new)
    }

    /// A label, or a name that programmers know from elsewhere.
    fn from_name(name: &str) -> Option<Self> {
        if let Some(charset) = Self::from_label(name.as_bytes()) {
            return Some(charset);
        }
        let folded = fold_name(name.trim());
        if folded == "utf8sig" {
            return Some(Self {
                standard: UTF_8,
                wants_bom: true,
            });
        }
        let label = match OTHER_NAMES.iter().find(|(other, _)| *other == folded) {
            Some((_, label)) => label,
            // Many labels have a form without hyphens, as `latin-1` has in `latin1`.
            None => folded.as_str(),
        };
        Self::from_label(label.as_bytes())
    }

    pub(super) fn is_utf16(self) -> bool {
        self.standard == UTF_16LE || self.standard == UTF_16BE
    }
}

impl<'de> Deserialize<'de> for Charset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let label = String::deserialize(deserializer)?;
        Self::from_name(&label).ok_or_else(|| {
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
