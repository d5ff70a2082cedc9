//! A PDF's values. They are cheap to clone, and asking one for what it does not have gives nothing, never an error.

use std::rc::Rc;

pub type Bytes = Rc<[u8]>;

#[derive(Clone, Default)]
pub enum Object {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    String(Bytes),
    Name(Bytes),
    Array(Rc<[Object]>),
    /// In the order of its keys.
    Dictionary(Rc<[(Bytes, Object)]>),
    Stream(Rc<Stream>),
    Reference(u32),
}

/// Its data stays in the file until it is asked for.
pub struct Stream {
    pub dictionary: Object,
    pub id: (u32, u16),
    pub start: usize,
}

impl Object {
    /// A dictionary's or a stream's value, which may be a reference.
    pub fn raw(&self, key: impl AsRef<[u8]>) -> &Self {
        let entries = self.entries();
        entries
            .binary_search_by(|entry| (*entry.0).cmp(key.as_ref()))
            .map_or(&Self::Null, |at| &entries[at].1)
    }

    pub fn entries(&self) -> &[(Bytes, Self)] {
        match self {
            Self::Dictionary(entries) => entries,
            Self::Stream(stream) => stream.dictionary.entries(),
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::Array(items) = self {
            items
        } else {
            &[]
        }
    }

    /// For the keys that take one value or an array of them.
    pub fn one_or_more(&self) -> &[Self] {
        match self {
            Self::Null | Self::Array(_) => self.items(),
            one => std::slice::from_ref(one),
        }
    }

    pub fn name(&self) -> &[u8] {
        if let Self::Name(name) = self {
            name
        } else {
            &[]
        }
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self {
            Some(*number)
        } else {
            None
        }
    }

    pub fn index(&self) -> Option<usize> {
        self.number()
            .filter(|&number| number >= 0.0)
            .map(|number| number as usize)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn or(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_null() { other() } else { self }
    }

    /// The same for every clone of a dictionary or a stream, for as long as one is kept.
    pub fn identity(&self) -> usize {
        self.entries().as_ptr().addr()
    }

    /// A string that is text in itself, not codes in some font.
    pub fn text(&self) -> Option<String> {
        let Self::String(bytes) = self else {
            return None;
        };
        Some(encoding_rs::WINDOWS_1252.decode(bytes).0.into_owned())
    }
}
