//! What a run of text says beyond its characters: its marks, a symbol font, and the answer in a form field.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::xml::Tag;
use crate::documents::marks::Mark;
use crate::documents::pdf::standard_codes;

const MOST_CHOICES: usize = 1000;

#[derive(Default)]
pub struct Run {
    script: Option<Mark>,
    is_struck: bool,
    is_hidden: bool,
    font: Option<String>,
    /// Of a check box, 1 if it is ticked; of a list, the entry that is chosen.
    answer: Option<usize>,
    choices: Vec<String>,
}

impl Run {
    /// Takes in any tag inside the run.
    pub fn note(&mut self, name: &str, tag: Tag) {
        let is_on = || !matches!(tag.get("val").as_deref(), Some("0" | "false" | "off"));
        let answer = || tag.number("val").map_or(usize::from(is_on()), |number| number as usize);
        match name {
            "vertAlign" => {
                self.script = match tag.get("val").as_deref() {
                    Some("superscript") => Some(Mark::Raised),
                    Some("subscript") => Some(Mark::Lowered),
                    _ => None,
                }
            }
            "strike" | "dstrike" => self.is_struck |= is_on(),
            "vanish" => self.is_hidden = is_on(),
            "rFonts" => self.font = tag.get("ascii"),
            // A slide has these as attributes.
            "rPr" => {
                let baseline = tag.get("baseline").and_then(|share| share.trim_end_matches('%').parse::<i64>().ok());
                self.script =
                    baseline.filter(|&by| by != 0).map(|by| if by > 0 { Mark::Raised } else { Mark::Lowered });
                self.is_struck = tag.get("strike").is_some_and(|strike| strike != "noStrike");
            }
            "checked" | "result" => self.answer = Some(answer()),
            "default" => self.answer = self.answer.or_else(|| Some(answer())),
            "listEntry" if self.choices.len() < MOST_CHOICES => self.choices.extend(tag.get("val")),
            _ => {}
        }
    }

    pub fn mark(&self) -> Option<Mark> {
        self.is_hidden.then_some(Mark::Hidden).or(self.is_struck.then_some(Mark::Struck)).or(self.script)
    }

    pub fn spell<'a>(&self, text: &'a str) -> Cow<'a, str> {
        spell(text, self.font.as_deref().unwrap_or_default())
    }

    /// What the form field that ends with the tag `name` shows.
    pub fn field(&mut self, name: &str) -> String {
        let answer = self.answer.take().unwrap_or(0);
        match name {
            "checkBox" => if answer == 0 { "☐" } else { "☒" }.into(),
            _ => std::mem::take(&mut self.choices).into_iter().nth(answer).unwrap_or_default(),
        }
    }
}

/// In a symbol font, `m` or U+F06D stands for the glyph at that place, which in Symbol is µ.
pub fn spell<'a>(text: &'a str, font: &str) -> Cow<'a, str> {
    static SYMBOL: LazyLock<Vec<(String, f64)>> = LazyLock::new(|| standard_codes("Symbol", None));
    if !matches!(font, "Symbol" | "Wingdings") {
        return text.into();
    }
    let glyph = |c: char| {
        let code = u8::try_from(u32::from(c).checked_sub(0xF000).unwrap_or(c.into())).ok()?;
        Some(match (font, code) {
            ("Symbol", _) => {
                SYMBOL.get(usize::from(code)).map(|glyph| glyph.0.as_str()).filter(|text| !text.is_empty())?
            }
            (_, 0x6F | 0x71 | 0xA8) => "☐",
            (_, 0x78 | 0xFD) => "☒",
            (_, 0xFE) => "☑",
            (_, 0xFB) => "✗",
            (_, 0xFC) => "✓",
            (_, 0xDF) => "←",
            (_, 0xE0) => "→",
            _ => return None,
        })
    };
    text.chars().map(|c| glyph(c).map_or_else(|| c.to_string(), String::from)).collect()
}
