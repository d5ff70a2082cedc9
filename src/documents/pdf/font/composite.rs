//! Fonts with codes of several bytes. A code selects a character number, which has the width; its text comes from the
//! font's own map, else from the character collection that the font follows.

use hayro_cmap::{CMap, CidFamily, WritingMode};

use super::{Glyph, map, mapped};
use crate::documents::pdf::file::File;
use crate::documents::pdf::object::Object;
use crate::error::Result;

pub struct Composite {
    encoding: CMap,
    /// The length, lowest and highest of each kind of code.
    code_spaces: Vec<(usize, u32, u32)>,
    to_unicode: Option<CMap>,
    collection: Option<CMap>,
    /// It says that its codes are their own code points.
    is_unicode: bool,
    /// The first and last character of each run, and their width, in order.
    widths: Vec<(u32, u32, f64)>,
    usual_width: f64,
    pub is_vertical: bool,
}

impl Composite {
    pub fn load(file: &File, font: &Object, to_unicode: Option<CMap>) -> Result<Self> {
        const MAX_CODE_SPACES: usize = 64;
        let inner = file
            .get(font, "DescendantFonts")
            .one_or_more()
            .first()
            .map(|inner| file.resolve(inner))
            .unwrap_or_default();
        let encoding = match file.get(font, "Encoding") {
            name if name.name() == b"Identity-H" => None,
            name if name.name() == b"Identity-V" => Some(CMap::identity_v()),
            other => map(file, &other)?,
        };
        let encoding = encoding.unwrap_or_else(CMap::identity_h);
        let spaces = std::iter::successors(Some(&encoding), |map| map.base())
            .flat_map(CMap::codespace_ranges);
        let code_spaces = spaces
            .take(MAX_CODE_SPACES)
            .map(|space| {
                (
                    space.byte_len().clamp(1, 4).into(),
                    space.low(),
                    space.high(),
                )
            })
            .collect();

        let is_unicode = file.get(font, "ToUnicode").name().starts_with(b"Identity");
        let to_unicode = to_unicode.filter(|_| !is_unicode);
        let ordering = file
            .get(&file.get(&inner, "CIDSystemInfo"), "Ordering")
            .text()
            .unwrap_or_default();
        let family = CidFamily::from_registry_ordering(b"Adobe", ordering.as_bytes());
        let collection = family
            .ucs2_cmap()
            .filter(|_| to_unicode.is_none())
            .map(|name| Object::Name(name.to_bytes().into()));
        Ok(Self {
            is_vertical: encoding.metadata().writing_mode == Some(WritingMode::Vertical),
            encoding,
            code_spaces,
            to_unicode,
            collection: map(file, &collection.unwrap_or_default())?,
            is_unicode,
            widths: widths(file, &file.get(&inner, "W"))?,
            usual_width: file.get(&inner, "DW").number().unwrap_or(1000.0),
        })
    }

    pub fn each_glyph(
        &self,
        mut string: &[u8],
        mut visit: impl FnMut(Glyph) -> Result<()>,
    ) -> Result<()> {
        while !string.is_empty() {
            let (bytes, rest) = string.split_at(self.code_length(string).min(string.len()));
            let code = bytes
                .iter()
                .fold(0, |code, &byte| code << 8 | u32::from(byte));
            let character = self
                .encoding
                .lookup_cid_code(code, bytes.len() as u8)
                .unwrap_or(0);
            let text = (self.to_unicode.as_ref().and_then(|map| mapped(map, code)))
                .or_else(|| mapped(self.collection.as_ref()?, character))
                .or_else(|| {
                    super::tidy(
                        &char::from_u32(code)
                            .filter(|_| self.is_unicode)?
                            .to_string(),
                    )
                });
            let run = self.widths[..self.widths.partition_point(|run| run.0 <= character)].last();
            let width = run
                .filter(|run| character <= run.1)
                .map_or(self.usual_width, |run| run.2)
                / 1000.0;
            let width = if self.is_vertical { 1.0 } else { width };
            visit(Glyph {
                text: text.as_deref(),
                width,
                is_space_code: bytes == b" ",
            })?;
            string = rest;
        }
        Ok(())
    }

    fn code_length(&self, string: &[u8]) -> usize {
        let holds = |&&(length, low, high): &&(usize, u32, u32)| {
            let bounds = low
                .to_be_bytes()
                .into_iter()
                .zip(high.to_be_bytes())
                .skip(4 - length);
            length <= string.len()
                && bounds
                    .zip(string)
                    .all(|((low, high), byte)| (low..=high).contains(byte))
        };
        self.code_spaces
            .iter()
            .find(holds)
            .or(self.code_spaces.first())
            .map_or(2, |space| space.0)
    }
}

/// The list mixes `first [width width …]` with `first last width`.
fn widths(file: &File, list: &Object) -> Result<Vec<(u32, u32, f64)>> {
    let (mut items, mut runs) = (
        list.items().iter().map(|item| file.resolve(item)),
        Vec::new(),
    );
    while let Some((first, next)) = items
        .next()
        .and_then(|first| first.index())
        .zip(items.next())
    {
        file.hold((next.items().len() + 1) * 32)?;
        let first = first as u32;
        match next.index() {
            Some(last) => runs.extend(
                items
                    .next()
                    .and_then(|width| Some((first, last as u32, width.number()?))),
            ),
            None => {
                let each = (first..=u32::MAX).zip(next.items());
                runs.extend(each.filter_map(|(character, width)| {
                    Some((character, character, file.resolve(width).number()?))
                }));
            }
        }
    }
    runs.sort_by_key(|run| run.0);
    Ok(runs)
}
