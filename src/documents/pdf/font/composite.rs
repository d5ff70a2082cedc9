//! Reads composite fonts, whose codes take up to four bytes. A code selects a character ID (CID), which
//! decides the width. The text comes from the font's `ToUnicode` map or, if it has none, from the
//! standard character collection that the font follows.

use hayro_cmap::{CMap, CidFamily, WritingMode};

use super::cmap;
use super::glyph::{Glyph, normalize};
use crate::documents::pdf::file::File;
use crate::documents::pdf::object::{Object, big_endian};
use crate::error::Result;

const MAX_CODE_SPACES: usize = 64;
/// About how much memory one entry takes in the list of widths.
const WIDTH_RANGE_BYTES: usize = 32;

pub struct CompositeFont {
    /// Maps codes to CIDs.
    encoding: CMap,
    code_spaces: Vec<CodeSpace>,
    /// Maps codes to text.
    to_unicode: Option<CMap>,
    /// Maps CIDs to text.
    collection: Option<CMap>,
    /// Whether the font says that its codes are Unicode code points.
    has_unicode_codes: bool,
    /// The ranges are sorted by their first CID.
    widths: Vec<WidthRange>,
    default_width: f64,
    pub is_vertical: bool,
}

/// A range of valid codes, all of one length.
struct CodeSpace {
    length: usize,
    low: u32,
    high: u32,
}

/// Consecutive CIDs that have the same width, in thousandths of the font size.
struct WidthRange {
    first: u32,
    last: u32,
    width: f64,
}

impl CompositeFont {
    pub fn load(file: &File, font: &Object, mut to_unicode: Option<CMap>) -> Result<Self> {
        let descendant = match file.get(font, "DescendantFonts").one_or_more().first() {
            Some(descendant) => file.resolve(descendant),
            None => Object::Null,
        };
        let encoding = load_encoding(file, font)?;
        let has_unicode_codes = file.get(font, "ToUnicode").name().starts_with(b"Identity");
        if has_unicode_codes {
            to_unicode = None;
        }
        let collection = match to_unicode {
            Some(_) => None,
            None => load_collection(file, &descendant)?,
        };
        Ok(Self {
            is_vertical: encoding.metadata().writing_mode == Some(WritingMode::Vertical),
            code_spaces: code_spaces(&encoding),
            encoding,
            to_unicode,
            collection,
            has_unicode_codes,
            widths: load_widths(file, &file.get(&descendant, "W"))?,
            default_width: file.get(&descendant, "DW").number().unwrap_or(1000.0),
        })
    }

    pub fn each_glyph(
        &self,
        mut string: &[u8],
        mut visit: impl FnMut(Glyph) -> Result<()>,
    ) -> Result<()> {
        while !string.is_empty() {
            let length = self.code_length(string).min(string.len());
            let (bytes, rest) = string.split_at(length);
            let code = big_endian(bytes);
            let cid = self
                .encoding
                .lookup_cid_code(code, length as u8)
                .unwrap_or(0);
            let text = self.text(code, cid);
            visit(Glyph {
                text: text.as_deref(),
                width: self.width(cid),
                is_space_code: bytes == b" ",
            })?;
            string = rest;
        }
        Ok(())
    }

    /// Returns how many bytes the first code in `string` takes.
    fn code_length(&self, string: &[u8]) -> usize {
        let matching = self.code_spaces.iter().find(|space| space.matches(string));
        match matching.or(self.code_spaces.first()) {
            Some(space) => space.length,
            None => 2,
        }
    }

    fn text(&self, code: u32, cid: u32) -> Option<String> {
        if let Some(to_unicode) = &self.to_unicode
            && let Some(text) = cmap::text_of(to_unicode, code)
        {
            return Some(text);
        }
        if let Some(collection) = &self.collection
            && let Some(text) = cmap::text_of(collection, cid)
        {
            return Some(text);
        }
        if self.has_unicode_codes {
            return normalize(&char::from_u32(code)?.to_string());
        }
        None
    }

    fn width(&self, cid: u32) -> f64 {
        if self.is_vertical {
            return 1.0;
        }
        let end = self.widths.partition_point(|range| range.first <= cid);
        let thousandths = match self.widths[..end].last() {
            Some(range) if cid <= range.last => range.width,
            _ => self.default_width,
        };
        thousandths / 1000.0
    }
}

impl CodeSpace {
    /// Whether `string` starts with a code in this range. Each byte has bounds of its own.
    fn matches(&self, string: &[u8]) -> bool {
        let Some(code) = string.get(..self.length) else {
            return false;
        };
        let low = &self.low.to_be_bytes()[4 - self.length..];
        let high = &self.high.to_be_bytes()[4 - self.length..];
        (0..self.length).all(|index| (low[index]..=high[index]).contains(&code[index]))
    }
}

fn load_encoding(file: &File, font: &Object) -> Result<CMap> {
    let encoding = file.get(font, "Encoding");
    match encoding.name() {
        b"Identity-H" => Ok(CMap::identity_h()),
        b"Identity-V" => Ok(CMap::identity_v()),
        _ => Ok(cmap::load(file, &encoding)?.unwrap_or_else(CMap::identity_h)),
    }
}

/// Lists the code spaces of a CMap and of those that it builds on.
fn code_spaces(encoding: &CMap) -> Vec<CodeSpace> {
    std::iter::successors(Some(encoding), |cmap| cmap.base())
        .flat_map(CMap::codespace_ranges)
        .take(MAX_CODE_SPACES)
        .map(|range| CodeSpace {
            length: range.byte_len().clamp(1, 4).into(),
            low: range.low(),
            high: range.high(),
        })
        .collect()
}

/// Loads the map to Unicode of the font's character collection, such as Adobe-Japan1.
fn load_collection(file: &File, descendant: &Object) -> Result<Option<CMap>> {
    let system_info = file.get(descendant, "CIDSystemInfo");
    let ordering = file
        .get(&system_info, "Ordering")
        .text()
        .unwrap_or_default();
    let family = CidFamily::from_registry_ordering(b"Adobe", ordering.as_bytes());
    match family.ucs2_cmap() {
        Some(name) => cmap::load(file, &Object::Name(name.to_bytes().into())),
        None => Ok(None),
    }
}

/// The list mixes two forms: `first last width`, and `first [width width …]`.
fn load_widths(file: &File, list: &Object) -> Result<Vec<WidthRange>> {
    let mut items = list.items().iter().map(|item| file.resolve(item));
    let mut ranges = Vec::new();
    while let Some(first) = items.next()
        && let Some(second) = items.next()
        && let Some(first) = first.unsigned()
    {
        file.charge_memory((second.items().len() + 1) * WIDTH_RANGE_BYTES)?;
        let first = first as u32;
        if let Some(last) = second.unsigned() {
            let last = last as u32;
            if let Some(Object::Number(width)) = items.next() {
                ranges.push(WidthRange { first, last, width });
            }
            continue;
        }
        for (cid, item) in (first..=u32::MAX).zip(second.items()) {
            if let Object::Number(width) = file.resolve(item) {
                ranges.push(WidthRange {
                    first: cid,
                    last: cid,
                    width,
                });
            }
        }
    }
    ranges.sort_by_key(|range| range.first);
    Ok(ranges)
}
