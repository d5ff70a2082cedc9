//! Turns the codes in a string into glyphs: what each one says, and how far it moves the pen.

mod composite;
mod simple;
pub mod standard;

use composite::Composite;
use hayro_cmap::{BfString, CMap, load_embedded};
use unicode_normalization::UnicodeNormalization;

use super::file::File;
use super::object::Object;
use crate::error::Result;

/// No glyph stands for more, and a map that says so would multiply the text.
const MAX_GLYPH_CHARS: usize = 32;
const MAX_MAP_BYTES: usize = 4 << 20;

pub struct Glyph<'a> {
    /// None if the font does not say what it is.
    pub text: Option<&'a str>,
    /// As a share of the font's size.
    pub width: f64,
    /// Word spacing applies to it.
    pub is_space_code: bool,
}

pub struct Font {
    codes: Codes,
    /// How tall its letters are at size 1. Only a Type 3 font has a scale of its own.
    pub height: f64,
}

enum Codes {
    Simple(Vec<(Option<String>, f64)>),
    Composite(Box<Composite>),
}

impl Font {
    pub fn load(file: &File, font: &Object) -> Result<Self> {
        file.hold(16 * 1024)?;
        let to_unicode = map(file, &file.get(font, "ToUnicode"))?;
        let (codes, height) = if file.get(font, "Subtype").name() == b"Type0" {
            (
                Codes::Composite(Box::new(Composite::load(file, font, to_unicode)?)),
                1.0,
            )
        } else {
            let (codes, height) = simple::load(file, font, to_unicode.as_ref());
            (Codes::Simple(codes), height)
        };
        file.budget.check().and_then(|()| file.check())?;
        Ok(Self { codes, height })
    }

    pub fn is_vertical(&self) -> bool {
        matches!(&self.codes, Codes::Composite(font) if font.is_vertical)
    }

    pub fn each_glyph(
        &self,
        string: &[u8],
        mut visit: impl FnMut(Glyph) -> Result<()>,
    ) -> Result<()> {
        match &self.codes {
            Codes::Simple(codes) => string.iter().try_for_each(|&code| {
                let (text, width) = &codes[usize::from(code)];
                visit(Glyph {
                    text: text.as_deref(),
                    width: *width,
                    is_space_code: code == b' ',
                })
            }),
            Codes::Composite(font) => font.each_glyph(string, visit),
        }
    }
}

/// A CMap, by its name or from its stream.
fn map(file: &File, object: &Object) -> Result<Option<CMap>> {
    let parse = |data: &[u8]| {
        crate::error::contain(|| Ok(CMap::parse(data, load_embedded)))
            .ok()
            .flatten()
    };
    let data = match object {
        Object::Name(name) => {
            load_embedded(hayro_cmap::CMapName::from_bytes(name)).map(<[u8]>::to_vec)
        }
        Object::Stream(_) => file
            .data(object)
            .ok()
            .filter(|data| data.len() <= MAX_MAP_BYTES),
        _ => None,
    };
    let Some(data) = data else { return Ok(None) };
    // Each named map that this one builds on is unpacked into it.
    let bases = memchr::memmem::find_iter(&data, b"usecmap").count();
    file.hold(
        data.len()
            * if matches!(object, Object::Name(_)) {
                16
            } else {
                4
            }
            + (bases << 20),
    )?;
    Ok(parse(&data))
}

fn mapped(map: &CMap, code: u32) -> Option<String> {
    tidy(&match map.lookup_bf_string(code)? {
        BfString::Char(c) => c.to_string(),
        BfString::String(text) => text,
    })
}

/// Ligatures and the shaped forms of Arabic letters are spelt out, so that the text can be searched.
pub fn tidy(text: &str) -> Option<String> {
    let mut plain = String::new();
    for c in text.chars().take(MAX_GLYPH_CHARS) {
        match c {
            '\u{FB00}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' => plain.extend(c.to_string().nfkc()),
            '\u{AD}' => plain.push('-'),
            _ if c.is_whitespace() => plain.push(' '),
            _ if c.is_control() || matches!(c, '\u{FFFD}'..='\u{FFFF}') => {}
            _ => plain.push(c),
        }
    }
    (!plain.is_empty()).then_some(plain)
}
