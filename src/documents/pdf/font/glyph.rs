//! The glyph that a font gives for a character code, and the clean-up that its text gets whichever
//! kind of font it came from.

use unicode_normalization::UnicodeNormalization;

/// No real glyph stands for more characters, and a font that said so would multiply the text.
const MAX_GLYPH_CHARS: usize = 32;

pub struct Glyph<'a> {
    /// This is `None` if the font does not say what the glyph is.
    pub text: Option<&'a str>,
    /// The width as a fraction of the font size.
    pub width: f64,
    /// Whether its code is the single byte 32, to which word spacing applies.
    pub is_space_code: bool,
}

/// Spells out ligatures and the shaped forms of Arabic letters, so that the text can be searched, and
/// drops control characters. Returns `None` if nothing is left.
pub fn normalize(text: &str) -> Option<String> {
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
    if plain.is_empty() { None } else { Some(plain) }
}
