//! What a run of text says beyond its characters: its marks, a symbol font, and the answer in a form field.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::xml::Tag;
use crate::documents::marks::Marks;
use crate::documents::pdf::standard_codes;

const MAX_CHOICES: usize = 1000;

#[derive(Default)]
pub struct Run {
    pub marks: Marks,
    font: String,
    /// A slide names another font for the characters from U+F000.
    sign_font: String,
    /// Of a check box, 1 if it is ticked; of a list, the entry that is chosen.
    answer: Option<usize>,
    choices: Vec<String>,
}

impl Run {
    /// Takes in any tag inside the run.
    pub fn note(&mut self, name: &str, tag: Tag) {
        let is_on = || tag.flag("val").unwrap_or(true);
        let answer = || {
            tag.number("val")
                .map_or(usize::from(is_on()), |number| number as usize)
        };
        match name {
            "vertAlign" => {
                self.marks.script = match tag.get("val").as_deref() {
                    Some("superscript") => Some('^'),
                    Some("subscript") => Some('_'),
                    _ => None,
                }
            }
            "strike" | "dstrike" => self.marks.is_struck |= is_on(),
            "vanish" => self.marks.is_hidden = is_on(),
            "rFonts" => self.font = tag.get("ascii").unwrap_or_default(),
            "latin" => self.font = tag.get("typeface").unwrap_or_default(),
            "sym" => self.sign_font = tag.get("typeface").unwrap_or_default(),
            // A slide has these as attributes.
            "rPr" => {
                let baseline = tag
                    .get("baseline")
                    .and_then(|share| share.trim_end_matches('%').parse::<i64>().ok());
                self.marks.script = baseline
                    .filter(|&by| by != 0)
                    .map(|by| if by > 0 { '^' } else { '_' });
                self.marks.is_struck = tag.get("strike").is_some_and(|strike| strike != "noStrike");
            }
            "checked" | "result" => self.answer = Some(answer()),
            "default" => self.answer = self.answer.or_else(|| Some(answer())),
            "listEntry" if self.choices.len() < MAX_CHOICES => self.choices.extend(tag.get("val")),
            _ => {}
        }
    }

    pub fn spell<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let font_of = |c: char| {
            if c >= '\u{F000}' && !self.sign_font.is_empty() {
                &self.sign_font
            } else {
                &self.font
            }
        };
        if !text.chars().any(|c| glyph(c, font_of(c)).is_some()) {
            return text.into();
        }
        text.chars().map(|c| sign(c, font_of(c))).collect()
    }

    /// What the form field that ends with the tag `name` shows.
    pub fn field(&mut self, name: &str) -> String {
        let answer = self.answer.take().unwrap_or(0);
        match name {
            "checkBox" => if answer == 0 { "☐" } else { "☒" }.into(),
            _ => std::mem::take(&mut self.choices)
                .into_iter()
                .nth(answer)
                .unwrap_or_default(),
        }
    }
}

pub fn sign(c: char, font: &str) -> String {
    glyph(c, font).map_or_else(|| c.into(), String::from)
}

/// In a symbol font, `m` or U+F06D stands for the glyph at that place, which in Symbol is µ.
fn glyph(c: char, font: &str) -> Option<&'static str> {
    static SYMBOL: LazyLock<Vec<(String, f64)>> = LazyLock::new(|| standard_codes("Symbol", None));
    let code = u8::try_from(u32::from(c).checked_sub(0xF000).unwrap_or(c.into())).ok()?;
    Some(match (font, code) {
        ("Symbol", _) => SYMBOL
            .get(usize::from(code))
            .map(|glyph| glyph.0.as_str())
            .filter(|text| !text.is_empty())?,
        ("Wingdings", 0x6F | 0x71 | 0xA8) => "☐",
        ("Wingdings", 0x78 | 0xFD) => "☒",
        ("Wingdings", 0xFE) => "☑",
        ("Wingdings", 0xFB) => "✗",
        ("Wingdings", 0xFC) => "✓",
        ("Wingdings", 0xDF) => "←",
        ("Wingdings", 0xE0) => "→",
        _ => return None,
    })
}
