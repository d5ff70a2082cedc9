//! Reads simple fonts, which have one byte for each glyph. A code's text comes from the first of these
//! that gives any: the font's `ToUnicode` map, the glyph's name, and the base encoding.

use std::collections::HashMap;

use hayro_cmap::CMap;

use super::cmap;
use super::glyph::{Glyph, normalize};
use super::glyph_names::{GlyphNames, MAX_NAME_BYTES};
use super::standard::{self, StandardGlyph};
use crate::documents::pdf::file::File;
use crate::documents::pdf::object::Object;

const WIN_ANSI: &str = "WinAnsiEncoding";
const ENCODINGS: [&str; 3] = [WIN_ANSI, "MacRomanEncoding", "MacExpertEncoding"];
/// The width of a glyph that neither the font nor a standard font has a width for.
const FALLBACK_WIDTH: f64 = 0.5;

pub struct SimpleFont {
    /// One entry for each of the 256 codes.
    codes: Vec<CodeEntry>,
    is_type3: bool,
}

struct CodeEntry {
    text: Option<String>,
    width: f64,
}

impl SimpleFont {
    pub fn load(file: &File, font: &Object, to_unicode: Option<&CMap>) -> Self {
        let is_type3 = file.get(font, "Subtype").name() == b"Type3";
        let encoded = load_encoding(file, font);
        let widths = Widths::load(file, font, is_type3);

        let mut codes = Vec::with_capacity(encoded.len());
        for (code, glyph) in encoded.iter().enumerate() {
            let mapped = to_unicode.and_then(|map| cmap::text_of(map, code as u32));
            codes.push(CodeEntry {
                text: mapped.or_else(|| normalize(&glyph.text)),
                width: widths.get(file, code, glyph.width),
            });
        }
        Self { codes, is_type3 }
    }

    pub fn glyph(&self, code: u8) -> Glyph<'_> {
        let entry = &self.codes[usize::from(code)];
        Glyph {
            text: entry.text.as_deref(),
            width: entry.width,
            is_space_code: code == b' ',
        }
    }

    /// A Type 3 font can have any scale, so its height is estimated from its widths. A letter is
    /// about half as wide as its font is tall.
    pub fn height(&self) -> f64 {
        if !self.is_type3 {
            return 1.0;
        }
        let widths: Vec<_> = self
            .codes
            .iter()
            .map(|entry| entry.width.abs())
            .filter(|&width| width > 0.0)
            .collect();
        if widths.is_empty() {
            return 1.0;
        }
        1.8 * widths.iter().sum::<f64>() / widths.len() as f64
    }
}

/// The widths that a font states.
struct Widths {
    list: Object,
    /// The code that the list starts at.
    first_code: usize,
    /// The width of the codes that are not in the list.
    missing: f64,
    /// The factor from the font's units to fractions of the font size.
    scale: f64,
}

impl Widths {
    fn load(file: &File, font: &Object, is_type3: bool) -> Self {
        let descriptor = file.get(font, "FontDescriptor");
        let scale = match file.numbers(font, "FontMatrix") {
            Some([scale]) if is_type3 => scale,
            _ => 0.001,
        };
        Self {
            list: file.get(font, "Widths"),
            first_code: file.get(font, "FirstChar").unsigned().unwrap_or(0),
            missing: file
                .get(&descriptor, "MissingWidth")
                .number()
                .unwrap_or(0.0),
            scale,
        }
    }

    /// Returns a code's width. `standard_width` is used only if the font states no widths at all.
    fn get(&self, file: &File, code: usize, standard_width: f64) -> f64 {
        if !self.list.items().is_empty() {
            self.listed(file, code).unwrap_or(self.missing) * self.scale
        } else if standard_width > 0.0 {
            standard_width
        } else {
            FALLBACK_WIDTH
        }
    }

    fn listed(&self, file: &File, code: usize) -> Option<f64> {
        let index = code.checked_sub(self.first_code)?;
        file.resolve(self.list.items().get(index)?).number()
    }
}

/// Returns the glyph for each of the 256 codes. It starts from a standard encoding, and overrides
/// that with the encoding of an embedded font program and then with the font's `Differences`.
fn load_encoding(file: &File, font: &Object) -> Vec<StandardGlyph> {
    let encoding = file.get(font, "Encoding");
    let standard_font = nearest_standard_font(file.get(font, "BaseFont").name());
    let base_encoding = base_encoding(file, &encoding);
    let is_true_type = file.get(font, "Subtype").name() == b"TrueType";
    let is_symbolic = matches!(standard_font, "Symbol" | "ZapfDingbats");
    let default_encoding = (is_true_type && !is_symbolic).then_some(WIN_ANSI);
    let mut glyphs = standard::codes(standard_font, base_encoding.or(default_encoding));

    let mut names = GlyphNames::default();
    if base_encoding.is_none() {
        let descriptor = file.get(font, "FontDescriptor");
        if let Ok(program) = file.stream_data(&file.get(&descriptor, "FontFile")) {
            names.add_from_type1_program(&program);
        } else if let Ok(program) = file.stream_data(&file.get(&descriptor, "FontFile3")) {
            apply_compact_program(&mut glyphs, program);
        }
    }
    names.add_differences(file, &file.get(&encoding, "Differences"));
    if names.is_empty() {
        return glyphs;
    }

    let mut width_by_text = HashMap::new();
    if file.get(font, "Widths").is_null() {
        for glyph in standard::codes(standard_font, Some(WIN_ANSI)) {
            width_by_text.insert(glyph.text, glyph.width);
        }
    }
    for (code, text) in names.texts() {
        let width = width_by_text.get(&text).copied().unwrap_or(0.0);
        glyphs[usize::from(code)] = StandardGlyph { text, width };
    }
    glyphs
}

/// Returns the standard encoding that a font names, either directly or in a dictionary.
fn base_encoding(file: &File, encoding: &Object) -> Option<&'static str> {
    let base = file
        .get(encoding, "BaseEncoding")
        .or_else(|| encoding.clone());
    ENCODINGS
        .into_iter()
        .find(|name| name.as_bytes() == base.name())
}

fn apply_compact_program(glyphs: &mut [StandardGlyph], program: Vec<u8>) {
    for (glyph, embedded) in glyphs.iter_mut().zip(standard::compact_codes(program)) {
        if !embedded.text.is_empty() {
            glyph.text = embedded.text;
        }
    }
}

/// Returns the standard font whose widths are nearest. Slanting changes those of Helvetica too little
/// to matter.
fn nearest_standard_font(name: &[u8]) -> &'static str {
    let name = &name[..name.len().min(MAX_NAME_BYTES)];
    let name = String::from_utf8_lossy(name).to_ascii_lowercase();
    // The name of a subset has a prefix, as in `ABCDEF+Times`.
    let name = name.rsplit('+').next().unwrap_or_default();
    let is_bold = name.contains("bold");
    let is_italic = name.contains("italic");
    if name.starts_with("symbol") {
        "Symbol"
    } else if name.contains("dingbats") {
        "ZapfDingbats"
    } else if name.contains("courier") {
        "Courier"
    } else if name.contains("times") {
        match (is_bold, is_italic) {
            (true, true) => "Times-BoldItalic",
            (true, false) => "Times-Bold",
            (false, true) => "Times-Italic",
            (false, false) => "Times-Roman",
        }
    } else if is_bold {
        "Helvetica-Bold"
    } else {
        "Helvetica"
    }
}
