//! Hebrew and Arabic stand on a page from right to left, and the layout collects glyphs from left to right.

use unicode_bidi::{Level, ParagraphBidiInfo};

fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8FF}') && c.is_alphabetic()
}

/// One glyph's text, turned so that [`as_read`] turns it back.
pub fn as_drawn(glyph: &str) -> String {
    if glyph.chars().nth(1).is_some() {
        as_read(glyph.into())
    } else {
        glyph.into()
    }
}

/// Reordering for display is very nearly its own inverse.
pub fn as_read(line: String) -> String {
    /// No real line is longer, and the algorithm is not linear.
    const MAX_BYTES: usize = 4096;
    let leftward = line.chars().filter(|&c| is_right_to_left(c)).count();
    if leftward == 0 || line.len() > MAX_BYTES {
        return line;
    }
    let is_mostly = leftward * 2 > line.chars().filter(|c| c.is_alphabetic()).count();
    let level = if is_mostly {
        Level::rtl()
    } else {
        Level::ltr()
    };
    ParagraphBidiInfo::new(&line, Some(level))
        .reorder_line(0..line.len())
        .into_owned()
}
