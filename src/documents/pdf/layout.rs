//! Joins the glyphs of a page into words and lines. A PDF has no spaces or line endings that can be
//! trusted, only positions. Lines come out in the order in which they were drawn, which is how nearly
//! every writer orders columns.
//!
//! Every threshold here is a fraction of the font size.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::bidi;
use super::matrix::Point;

/// A wider gap is a space. Kerning stays below it, and the thinnest space is above it.
const SPACE_GAP: f64 = 0.12;
/// Where the file draws a space character, a gap this narrow is enough to keep it.
const EXPLICIT_SPACE_GAP: f64 = 0.03;
/// Letters spread by less than this are one word, if nothing near them is set more tightly.
const MAX_LETTER_SPACING: f64 = 0.4;
/// Words that were drawn apart join up across a gap below this, which is less than any gutter.
const MAX_PHRASE_GAP: f64 = 0.6;
/// How far a raised or lowered glyph may stray from its line.
const MAX_BASELINE_SHIFT: f64 = 0.5;
/// Text that starts further back than this over the text before it is a separate word.
const MAX_OVERLAP: f64 = 0.5;
/// Positions this close count as the same. Text is often drawn twice in one place, to look bold.
const TOLERANCE: f64 = 0.1;
/// A line this far below the one before starts a new paragraph.
const PARAGRAPH_GAP: f64 = 1.9;

/// Where a glyph stands on the page.
#[derive(Clone, Copy)]
pub struct Placement {
    pub start: Point,
    pub end: Point,
    pub direction: Point,
    pub size: f64,
}

/// One or more glyphs with no space between them. Positions are measured along the word's own
/// direction of writing, so that rotated text reads like any other.
struct Word {
    text: String,
    degrees: i32,
    start: f64,
    end: f64,
    baseline: f64,
    size: f64,
    last_glyph_start: f64,
    /// Where the last glyph's text starts in `text`.
    last_glyph_index: usize,
    has_space_after: bool,
}

/// Words that stand next to each other, as indexes into the page's words. It is never empty.
type Phrase = Vec<usize>;

impl Word {
    fn from_glyph(text: &str, placement: Placement) -> Self {
        let (direction_x, direction_y) = placement.direction;
        let angle = direction_y.atan2(direction_x).to_degrees();
        let degrees = (angle.round() as i32).rem_euclid(360);
        let (sin, cos) = f64::from(degrees).to_radians().sin_cos();
        let along = |(x, y): Point| x * cos + y * sin;
        let across = |(x, y): Point| y * cos - x * sin;
        let start = along(placement.start);
        Self {
            text: bidi::to_visual_order(text.trim()),
            degrees,
            start,
            end: along(placement.end),
            baseline: across(placement.start),
            size: placement.size.max(0.01),
            last_glyph_start: start,
            last_glyph_index: 0,
            has_space_after: text.ends_with(' '),
        }
    }

    fn shares_line(&self, other: &Self) -> bool {
        let max_shift = MAX_BASELINE_SHIFT * self.size.max(other.size);
        self.degrees == other.degrees && (self.baseline - other.baseline).abs() < max_shift
    }

    /// Returns the gap before `next` as a fraction of the font size. It is negative if they overlap.
    fn gap(&self, next: &Self) -> f64 {
        (next.start - self.end) / self.size.max(next.size)
    }

    /// Adds a glyph to this word. Returns false if the glyph starts another word instead.
    fn try_append(&mut self, glyph: &Self) -> bool {
        if let Some(letter) = self.accented_letter(glyph) {
            self.text.replace_range(self.last_glyph_index.., &letter);
        } else if self.is_continued_by(glyph) {
            self.last_glyph_start = glyph.start;
            self.last_glyph_index = self.text.len();
            self.text.push_str(&glyph.text);
        } else {
            return false;
        }
        self.end = self.end.max(glyph.end);
        self.has_space_after = glyph.has_space_after;
        true
    }

    fn is_continued_by(&self, glyph: &Self) -> bool {
        let gap = self.gap(glyph);
        let tolerance = TOLERANCE * self.size.max(glyph.size);
        gap < SPACE_GAP && gap > -MAX_OVERLAP && glyph.start >= self.last_glyph_start - tolerance
    }

    /// TeX draws an accent as a glyph of its own, over its letter. If `glyph` and this word's last
    /// glyph are such a pair, in either order, this returns the two combined.
    fn accented_letter(&self, glyph: &Self) -> Option<String> {
        let tolerance = TOLERANCE * self.size.max(glyph.size);
        let overlap_start = glyph.start.max(self.last_glyph_start);
        let overlap_end = glyph.end.min(self.end);
        if overlap_start + tolerance < overlap_end {
            let last = &self.text[self.last_glyph_index..];
            add_accent(&glyph.text, last).or_else(|| add_accent(last, &glyph.text))
        } else {
            None
        }
    }
}

struct Bounds {
    left: f64,
    bottom: f64,
    right: f64,
    top: f64,
}

impl Bounds {
    /// Takes any two opposite corners. Returns `None` if the box has no area.
    fn from_corners([x1, y1, x2, y2]: [f64; 4]) -> Option<Self> {
        let bounds = Self {
            left: x1.min(x2),
            bottom: y1.min(y2),
            right: x1.max(x2),
            top: y1.max(y2),
        };
        let has_area = bounds.left < bounds.right && bounds.bottom < bounds.top;
        has_area.then_some(bounds)
    }

    fn excludes(&self, (x, y): Point, margin: f64) -> bool {
        x + margin < self.left
            || x - margin > self.right
            || y + margin < self.bottom
            || y - margin > self.top
    }
}

pub struct Layout {
    bounds: Option<Bounds>,
    words: Vec<Word>,
    /// The position of each glyph so far, by the hash of its text and its cell in a grid.
    positions: HashMap<(u64, i32, i32), Point>,
}

impl Layout {
    pub fn new(media_box: Option<[f64; 4]>) -> Self {
        Self {
            bounds: media_box.and_then(Bounds::from_corners),
            words: Vec::new(),
            positions: HashMap::new(),
        }
    }

    /// Adds the text of one glyph, or text that stands for several.
    pub fn add(&mut self, text: &str, placement: Placement) {
        if !self.is_on_page(placement) {
            return;
        }
        let glyph = Word::from_glyph(text, placement);
        if glyph.text.is_empty() {
            self.add_space(&glyph);
            return;
        }
        if !self.record_position(&glyph) {
            return;
        }
        if let Some(word) = self.words.last_mut()
            && word.shares_line(&glyph)
            && !word.has_space_after
            && !text.starts_with(' ')
            && word.try_append(&glyph)
        {
            return;
        }
        self.words.push(glyph);
    }

    fn is_on_page(&self, placement: Placement) -> bool {
        let (start_x, start_y) = placement.start;
        let (end_x, end_y) = placement.end;
        if !(start_x + start_y + end_x + end_y + placement.size).is_finite() {
            return false;
        }
        match &self.bounds {
            Some(bounds) => !bounds.excludes(placement.start, placement.size),
            None => true,
        }
    }

    /// Some writers draw a space and then step back over it, so a space ends a word only if it
    /// reaches past that word.
    fn add_space(&mut self, space: &Word) {
        if let Some(word) = self.words.last_mut()
            && word.shares_line(space)
            && space.has_space_after
            && space.end > word.end
        {
            word.has_space_after = true;
        }
    }

    /// Records where a glyph stands. Returns false if the same text was already drawn there.
    fn record_position(&mut self, glyph: &Word) -> bool {
        let reach_along = TOLERANCE * glyph.size;
        let reach_across = 2.0 * TOLERANCE * glyph.size;
        // Glyphs with no width stand in one place even when they are meant to follow each other.
        if glyph.end - glyph.start <= reach_along {
            return true;
        }
        // No cell is wide enough for two of the narrowest letters.
        let cell = |position: f64| (position / reach_across).floor().clamp(-1e9, 1e9) as i32;
        let cells_near =
            |position: f64, reach: f64| cell(position - reach)..=cell(position + reach);
        let hash = xxh3_64_with_seed(glyph.text.as_bytes(), glyph.degrees as u64);

        for column in cells_near(glyph.start, reach_along) {
            for row in cells_near(glyph.baseline, reach_across) {
                if let Some((start, baseline)) = self.positions.get(&(hash, column, row))
                    && (start - glyph.start).abs() < reach_along
                    && (baseline - glyph.baseline).abs() < reach_across
                {
                    return false;
                }
            }
        }
        let key = (hash, cell(glyph.start), cell(glyph.baseline));
        self.positions.insert(key, (glyph.start, glyph.baseline));
        true
    }

    pub fn finish(self) -> String {
        let words = &self.words;
        let is_same_line = |a: &Phrase, b: &Phrase| words[a[a.len() - 1]].shares_line(&words[b[0]]);
        let mut phrases = self.phrases();
        let mut text = String::new();
        let mut previous_first_word = None;

        for line in phrases.chunk_by_mut(is_same_line) {
            line.sort_by(|a, b| words[a[0]].start.total_cmp(&words[b[0]].start));
            let line: Vec<_> = line.iter().flatten().map(|&index| &words[index]).collect();
            let line_text = bidi::to_logical_order(join_words(&line));
            if let Some(previous) = previous_first_word {
                if !is_same_paragraph(previous, line[0]) {
                    text.push_str("\n\n");
                } else if is_hyphenated(&text, &line_text) {
                    text.pop();
                } else {
                    text.push('\n');
                }
            }
            text.push_str(&line_text);
            previous_first_word = Some(line[0]);
        }
        text
    }

    /// Groups the words that stand next to each other, in whatever order they were drawn. The groups
    /// are sorted by when their earliest word was drawn.
    fn phrases(&self) -> Vec<Phrase> {
        let words = &self.words;
        let mut order: Vec<_> = (0..words.len()).collect();
        order.sort_by(|&a, &b| {
            let by_angle = words[a].degrees.cmp(&words[b].degrees);
            by_angle.then(words[a].baseline.total_cmp(&words[b].baseline))
        });

        let mut phrases = Vec::new();
        for row in order.chunk_by_mut(|&a, &b| is_same_baseline(&words[a], &words[b])) {
            row.sort_by(|&a, &b| words[a].start.total_cmp(&words[b].start));
            for phrase in row.chunk_by(|&a, &b| is_adjacent(&words[a], &words[b])) {
                phrases.push(phrase.to_vec());
            }
        }
        phrases.sort_by_cached_key(|phrase| phrase.iter().min().copied());
        phrases
    }
}

fn is_same_baseline(lower: &Word, upper: &Word) -> bool {
    let tolerance = TOLERANCE * lower.size.min(upper.size);
    lower.degrees == upper.degrees && upper.baseline - lower.baseline < tolerance
}

fn is_adjacent(word: &Word, next: &Word) -> bool {
    (-2.0 * SPACE_GAP..MAX_PHRASE_GAP).contains(&word.gap(next))
}

/// Compares two lines by their first words.
fn is_same_paragraph(above: &Word, below: &Word) -> bool {
    let distance = (above.baseline - below.baseline) / above.size.max(below.size);
    above.degrees == below.degrees && (0.0..PARAGRAPH_GAP).contains(&distance)
}

/// Whether `text` ends in a word that is broken with a hyphen and goes on in `next_line`.
fn is_hyphenated(text: &str, next_line: &str) -> bool {
    let Some(before_hyphen) = text.strip_suffix('-') else {
        return false;
    };
    before_hyphen.ends_with(char::is_alphabetic) && next_line.starts_with(char::is_lowercase)
}

/// Returns the accented letter, if `letter` is a letter and `accent` is an accent.
fn add_accent(letter: &str, accent: &str) -> Option<String> {
    let mark = combining_mark(accent)?;
    if !letter.chars().all(char::is_alphabetic) {
        return None;
    }
    let mut decomposed = letter.replace('ı', "i");
    decomposed.push(mark);
    Some(decomposed.nfc().collect())
}

fn combining_mark(accent: &str) -> Option<char> {
    match accent {
        "`" => Some('\u{300}'),
        "´" => Some('\u{301}'),
        "ˆ" => Some('\u{302}'),
        "˜" => Some('\u{303}'),
        "¯" => Some('\u{304}'),
        "˘" => Some('\u{306}'),
        "˙" => Some('\u{307}'),
        "¨" => Some('\u{308}'),
        "˚" => Some('\u{30A}'),
        "˝" => Some('\u{30B}'),
        "ˇ" => Some('\u{30C}'),
        "¸" => Some('\u{327}'),
        "˛" => Some('\u{328}'),
        _ => None,
    }
}

/// Returns the text of a line, with a space wherever the gap between two words calls for one.
fn join_words(line: &[&Word]) -> String {
    let space_gap = space_gap(line);
    let mut text = line[0].text.clone();
    for &[word, next] in line.array_windows() {
        let gap = word.gap(next);
        let has_explicit_space = word.has_space_after && gap > EXPLICIT_SPACE_GAP;
        if gap >= space_gap || gap < -MAX_OVERLAP || has_explicit_space {
            text.push(' ');
        }
        text.push_str(&next.text);
    }
    text
}

/// Returns the narrowest gap that is a space in this line. In a letter-spaced line every glyph is a
/// word of its own, so a space there must be clearly wider than the tightest gap.
fn space_gap(line: &[&Word]) -> f64 {
    let is_letter_spaced = line.len() > 2 && line.iter().all(|word| word.last_glyph_index == 0);
    let gaps = line.array_windows().map(|[word, next]| word.gap(next));
    let tightest = gaps.fold(f64::INFINITY, f64::min);
    if is_letter_spaced && tightest < MAX_LETTER_SPACING {
        (tightest * 1.3).max(SPACE_GAP)
    } else {
        SPACE_GAP
    }
}
