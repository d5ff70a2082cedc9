//! Lines of a file as an error shows them: numbered, and with marks for what cannot be seen. The marks are not in the
//! file, so the advice on copying says how to turn back each kind that was used.

use std::fmt::Write;
use std::ops::{Range, RangeInclusive};

use unicode_normalization::{IsNormalized, is_nfc_quick};

use crate::text::{clip_around, count_lines, line_number_at};

const MAX_SHOWN_LINES: usize = 12;
const MAX_SHOWN_CHARS: usize = 240;
const TAB_MARK: char = '→';
const SPACE_MARK: char = '·';
const CODE_START: &str = "<U+";

pub struct Excerpt {
    /// Each starts with its number and a tab, and ends in a newline.
    pub lines: String,
    numbers: RangeInclusive<usize>,
    /// Whether the file's text can be had from `lines` alone.
    is_complete: bool,
    used: Marks,
}

#[derive(Default)]
struct Marks {
    tab: bool,
    space: bool,
    code: bool,
}

impl Excerpt {
    /// Of many lines, it shows those from just before the first that differs from `old`.
    pub fn of(text: &str, lines: &Range<usize>, old: &str, shows_accents: bool) -> Self {
        let region = &text[lines.clone()];
        let agreed = region
            .lines()
            .zip(old.trim_matches('\n').lines())
            .take_while(|(real, sent)| real.ends_with(sent))
            .count();
        let line_count = count_lines(region);
        let skipped = agreed
            .saturating_sub(2)
            .min(line_count.saturating_sub(MAX_SHOWN_LINES));
        let first_word = old.split_whitespace().next().unwrap_or_default();
        let first = line_number_at(text, lines.start);
        // A mark that the file itself has could not be told from it.
        let allowed = Marks {
            tab: !region.contains(TAB_MARK),
            space: !region.contains(SPACE_MARK),
            code: !region.contains(CODE_START),
        };

        let mut excerpt = Self {
            lines: String::new(),
            numbers: first..=first + line_count.saturating_sub(1),
            is_complete: line_count <= MAX_SHOWN_LINES,
            used: Marks::default(),
        };
        let numbered = (first..).zip(region.lines());
        for (number, line) in numbered.skip(skipped).take(MAX_SHOWN_LINES) {
            let focus = line.find(first_word).unwrap_or(0);
            let clipped = clip_around(line, focus, MAX_SHOWN_CHARS);
            excerpt.is_complete &= clipped == line;
            excerpt.push_line(number, &clipped, &allowed, shows_accents);
        }
        excerpt
    }

    fn push_line(&mut self, number: usize, line: &str, allowed: &Marks, shows_accents: bool) {
        let _ = write!(self.lines, "{number}\t");
        let trailing_start = line.trim_end().len();
        for (at, c) in line.char_indices() {
            let is_trailing_space = c == ' ' && at >= trailing_start;
            let is_hidden = is_trailing_space
                || is_invisible(c)
                || (c.is_whitespace() && c != ' ')
                || (shows_accents && is_nfc_quick(std::iter::once(c)) != IsNormalized::Yes);
            if c == '\t' && allowed.tab {
                self.lines.push(TAB_MARK);
                self.used.tab = true;
            } else if is_trailing_space && allowed.space {
                self.lines.push(SPACE_MARK);
                self.used.space = true;
            } else if is_hidden && allowed.code {
                let _ = write!(self.lines, "{CODE_START}{:04X}>", c as u32);
                self.used.code = true;
            } else {
                self.lines.push(c);
            }
        }
        self.lines.push('\n');
    }

    /// A sentence that tells how to copy `what`.
    pub fn how_to_copy(&self, what: &str) -> String {
        let mut swaps = Vec::new();
        if self.used.tab {
            swaps.push(format!("a tab for each {TAB_MARK}"));
        }
        if self.used.space {
            swaps.push(format!("a space for each {SPACE_MARK}"));
        }
        if self.used.code {
            swaps.push(format!("the character itself for each {CODE_START}…>"));
        }
        let swaps = swaps.join(" and ");
        if self.is_complete {
            let with = if swaps.is_empty() { "" } else { ", with " };
            return format!("Copy {what} from there, without the line numbers{with}{swaps}.");
        }
        let legend = if swaps.is_empty() {
            ""
        } else {
            "; the file has "
        };
        format!(
            "This is not all of it{legend}{swaps}. Read lines {}-{} and copy {what} from the file.",
            self.numbers.start(),
            self.numbers.end()
        )
    }
}

pub fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}' | '\u{AD}'
    )
}
