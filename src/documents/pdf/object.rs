//! The values that a PDF is made of. They are cheap to clone. Asking a value for something that it
//! does not have gives null or an empty slice, never an error, so lookups can be chained.

use std::rc::Rc;

pub type Bytes = Rc<[u8]>;

/// An object's number and its generation.
pub type ObjectId = (u32, u16);

#[derive(Clone, Default)]
pub enum Object {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    String(Bytes),
    Name(Bytes),
    Array(Rc<[Object]>),
    /// The entries are sorted by key.
    Dictionary(Rc<[(Bytes, Object)]>),
    Stream(Rc<Stream>),
    Reference(u32),
}

/// A stream's data stays in the file until it is asked for.
pub struct Stream {
    pub dictionary: Object,
    pub id: ObjectId,
    /// The offset of its data in the file.
    pub start: usize,
}

impl Object {
    /// Returns the value of `key` in a dictionary or a stream, without following a reference.
    pub fn raw(&self, key: impl AsRef<[u8]>) -> &Self {
        let entries = self.entries();
        match entries.binary_search_by(|(name, _)| name.as_ref().cmp(key.as_ref())) {
            Ok(index) => &entries[index].1,
            Err(_) => &Self::Null,
        }
    }

    pub fn entries(&self) -> &[(Bytes, Self)] {
        match self {
            Self::Dictionary(entries) => entries,
            Self::Stream(stream) => stream.dictionary.entries(),
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Self] {
        match self {
            Self::Array(items) => items,
            _ => &[],
        }
    }

    /// Reads a value that may be either one item or an array of them.
    pub fn one_or_more(&self) -> &[Self] {
        match self {
            Self::Null | Self::Array(_) => self.items(),
            one => std::slice::from_ref(one),
        }
    }

    pub fn name(&self) -> &[u8] {
        match self {
            Self::Name(name) => name,
            _ => &[],
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    /// Returns a number that is not negative, rounded down.
    pub fn unsigned(&self) -> Option<usize> {
        match *self {
            Self::Number(number) if number >= 0.0 => Some(number as usize),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Returns this value or, if it is null, the fallback.
    pub fn or_else(self, fallback: impl FnOnce() -> Self) -> Self {
        if self.is_null() { fallback() } else { self }
    }

    /// Returns an address that all clones of a dictionary or a stream share. It is unique only for
    /// as long as one of them is alive.
    pub fn identity(&self) -> usize {
        self.entries().as_ptr().addr()
    }

    /// Decodes a string that is text in itself, not character codes in some font.
    pub fn text(&self) -> Option<String> {
        let Self::String(bytes) = self else {
            return None;
        };
        let (text, _encoding, _had_errors) = encoding_rs::WINDOWS_1252.decode(bytes);
        Some(text.into_owned())
    }
}

/// Reads the bytes as one number. Only the last four count.
pub fn big_endian(bytes: &[u8]) -> u32 {
    let mut number = 0;
    for &byte in bytes {
        number = (number << 8) | u32::from(byte);
    }
    number
}
