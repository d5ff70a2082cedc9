//! Makes words and lines of placed glyphs. A PDF has no spaces or line ends that can be trusted, only positions. Lines
//! come in the order in which they were drawn, which is how nearly every writer orders columns.
//!
//! Every distance here is a share of the font's size.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::bidi;
use super::matrix::Point;

/// A wider gap is a space. Kerning stays below it, and the thinnest space above.
const SPACE: f64 = 0.12;
/// Letters spread by less than this are one word, if nothing near them is set more tightly.
const LETTER_SPACING: f64 = 0.4;
/// Words that were drawn apart join up across a gap below this, which is less than any gutter.
const NEIGHBOUR: f64 = 0.6;
/// How far a raised or lowered glyph strays from its line.
const BASELINE: f64 = 0.5;
/// The same text this near is drawn twice, to look bold.
const OVERPRINT: f64 = 0.1;
const PARAGRAPH: f64 = 1.9;

#[derive(Clone, Copy)]
pub struct Placement {
    pub start: Point,
    pub end: Point,
    pub direction: Point,
    pub size: f64,
}

/// Measured along its own direction of writing, so that turned text reads like any other.
struct Word {
    text: String,
    degrees: i32,
    start: f64,
    end: f64,
    baseline: f64,
    size: f64,
    /// Where its last glyph starts, and that glyph's offset in the text.
    last: (f64, usize),
    /// A space was drawn after it.
    is_closed: bool,
}

impl Word {
    fn shares_line(&self, other: &Self) -> bool {
        self.degrees == other.degrees
            && (self.baseline - other.baseline).abs() < BASELINE * self.size.max(other.size)
    }

    fn gap(&self, next: &Self) -> f64 {
        (next.start - self.end) / self.size.max(next.size)
    }
}

pub struct Layout {
    bounds: Option<[f64; 4]>,
    words: Vec<Word>,
    /// Where each glyph so far stands, by the hash of its text and its square in a grid.
    seen: HashMap<(u64, i32, i32), Point>,
}

impl Layout {
    pub fn new(media_box: Option<[f64; 4]>) -> Self {
        let bounds = media_box.map(|[a, b, c, d]| [a.min(c), b.min(d), a.max(c), b.max(d)]);
        Self {
            bounds: bounds.filter(|[left, bottom, right, top]| left < right && bottom < top),
            words: Vec::new(),
            seen: HashMap::new(),
        }
    }

    pub fn add(
        &mut self,
        text: &str,
        Placement {
            start,
            end,
            direction,
            size,
        }: Placement,
    ) {
        let is_outside = |[left, bottom, right, top]: [f64; 4]| {
            start.0 + size < left
                || start.0 - size > right
                || start.1 + size < bottom
                || start.1 - size > top
        };
        if !(start.0 + start.1 + end.0 + end.1 + size).is_finite()
            || self.bounds.is_some_and(is_outside)
        {
            return;
        }
        let degrees = (direction.1.atan2(direction.0).to_degrees().round() as i32).rem_euclid(360);
        let (sin, cos) = f64::from(degrees).to_radians().sin_cos();
        let (baseline, [start, end]) = (
            start.1 * cos - start.0 * sin,
            [start, end].map(|(x, y)| x * cos + y * sin),
        );
        let (size, is_closed) = (size.max(0.01), text.ends_with(' '));
        let glyph = Word {
            text: bidi::as_drawn(text.trim()),
            degrees,
            start,
            end,
            baseline,
            size,
            last: (start, 0),
            is_closed,
        };
        if self.is_overprint(&glyph) {
            return;
        }
        match self
            .words
            .last_mut()
            .filter(|word| word.shares_line(&glyph))
        {
            // Some writers draw a space and then step back over it.
            Some(word) if glyph.text.is_empty() => word.is_closed |= is_closed && end > word.end,
            _ if glyph.text.is_empty() => {}
            Some(word) if !word.is_closed && !text.starts_with(' ') => {
                let rest = extend(word, glyph);
                self.words.extend(rest);
            }
            _ => self.words.push(glyph),
        }
    }

    fn is_overprint(&mut self, glyph: &Word) -> bool {
        let (along, across) = (OVERPRINT * glyph.size, 2.0 * OVERPRINT * glyph.size);
        // Glyphs with no width stand in one place even when they are meant to follow each other.
        if glyph.text.is_empty() || glyph.end - glyph.start <= along {
            return false;
        }
        // No square is wide enough for two of the narrowest letters.
        let square = |at: f64| (at / across).floor().clamp(-1e9, 1e9) as i32;
        let around = |at: f64, reach: f64| square(at - reach)..=square(at + reach);
        let hash =
            xxhash_rust::xxh3::xxh3_64_with_seed(glyph.text.as_bytes(), glyph.degrees as u64);
        let is_near = |&(x, y): &Point| {
            (x - glyph.start).abs() < along && (y - glyph.baseline).abs() < across
        };
        let is_repeat = around(glyph.start, along).any(|x| {
            around(glyph.baseline, across)
                .any(|y| self.seen.get(&(hash, x, y)).is_some_and(is_near))
        });
        if !is_repeat {
            self.seen.insert(
                (hash, square(glyph.start), square(glyph.baseline)),
                (glyph.start, glyph.baseline),
            );
        }
        is_repeat
    }

    pub fn finish(self) -> String {
        let (words, mut text) = (&self.words, String::new());
        let (mut phrases, mut above) = (self.phrases(), None::<&Word>);
        let is_one_line =
            |a: &Vec<usize>, b: &Vec<usize>| words[a[a.len() - 1]].shares_line(&words[b[0]]);
        for line in phrases.chunk_by_mut(is_one_line) {
            line.sort_by(|a, b| words[a[0]].start.total_cmp(&words[b[0]].start));
            let line: Vec<_> = line.iter().flatten().map(|&index| &words[index]).collect();
            let first = line[0];
            let spelt = bidi::as_read(spell(&line));
            if let Some(above) = above {
                let drop = (above.baseline - first.baseline) / above.size.max(first.size);
                let is_next = above.degrees == first.degrees && (0.0..PARAGRAPH).contains(&drop);
                let is_hyphenated = text
                    .strip_suffix('-')
                    .is_some_and(|start| start.ends_with(char::is_alphabetic));
                match is_next {
                    true if is_hyphenated && spelt.starts_with(char::is_lowercase) => {
                        text.truncate(text.len() - 1)
                    }
                    true => text.push('\n'),
                    false => text.push_str("\n\n"),
                }
            }
            text.push_str(&spelt);
            above = Some(first);
        }
        text
    }

    /// Runs of words that stand next to each other, however they were drawn, in the order of their first drawing.
    fn phrases(&self) -> Vec<Vec<usize>> {
        let words = &self.words;
        let mut order: Vec<_> = (0..words.len()).collect();
        order.sort_by(|&a, &b| {
            words[a]
                .degrees
                .cmp(&words[b].degrees)
                .then(words[a].baseline.total_cmp(&words[b].baseline))
        });
        let is_level = |a: &Word, b: &Word| {
            a.degrees == b.degrees && b.baseline - a.baseline < OVERPRINT * a.size.min(b.size)
        };
        let mut phrases = Vec::new();
        for row in order.chunk_by_mut(|&a, &b| is_level(&words[a], &words[b])) {
            row.sort_by(|&a, &b| words[a].start.total_cmp(&words[b].start));
            let runs =
                row.chunk_by(|&a, &b| (-2.0 * SPACE..NEIGHBOUR).contains(&words[a].gap(&words[b])));
            phrases.extend(runs.map(<[usize]>::to_vec));
        }
        phrases.sort_by_cached_key(|phrase| phrase.iter().min().copied());
        phrases
    }
}

/// Adds a glyph to the word before it, or gives it back if it starts another.
fn extend(word: &mut Word, glyph: Word) -> Option<Word> {
    let (last_start, last_at) = word.last;
    let (last, size) = (&word.text[last_at..], word.size.max(glyph.size));
    let covers = glyph.start.max(last_start) + OVERPRINT * size < glyph.end.min(word.end);
    let accented = |letter: &str, sign: &str| {
        let mark = accent(sign).filter(|_| covers && letter.chars().all(char::is_alphabetic))?;
        Some(
            letter
                .replace('ı', "i")
                .chars()
                .chain([mark])
                .nfc()
                .collect::<String>(),
        )
    };
    if let Some(letter) = accented(&glyph.text, last).or_else(|| accented(last, &glyph.text)) {
        word.text.replace_range(last_at.., &letter);
    } else if word.gap(&glyph) < SPACE
        && glyph.start >= last_start - OVERPRINT * size
        && word.gap(&glyph) > -BASELINE
    {
        word.last = (glyph.start, word.text.len());
        word.text.push_str(&glyph.text);
    } else {
        return Some(glyph);
    }
    (word.end, word.is_closed) = (word.end.max(glyph.end), glyph.is_closed);
    None
}

/// TeX draws an accent as a glyph of its own, over its letter.
fn accent(text: &str) -> Option<char> {
    let signs = [
        "`", "´", "ˆ", "˜", "¯", "˘", "˙", "¨", "˚", "˝", "ˇ", "¸", "˛",
    ];
    let marks = "\u{300}\u{301}\u{302}\u{303}\u{304}\u{306}\u{307}\u{308}\u{30A}\u{30B}\u{30C}\u{327}\u{328}";
    marks
        .chars()
        .nth(signs.iter().position(|sign| *sign == text)?)
}

fn spell(line: &[&Word]) -> String {
    let gaps = || line.windows(2).map(|pair| pair[0].gap(pair[1]));
    let is_spread = line.len() > 2 && line.iter().all(|word| word.last.1 == 0);
    let tightest = gaps().fold(f64::INFINITY, f64::min);
    let space = if is_spread && tightest < LETTER_SPACING {
        (tightest * 1.3).max(SPACE)
    } else {
        SPACE
    };
    let mut text = line[0].text.clone();
    for (pair, gap) in line.windows(2).zip(gaps()) {
        let is_apart = gap >= space || gap < -BASELINE || pair[0].is_closed && gap > 0.03;
        text.extend([if is_apart { " " } else { "" }, &pair[1].text]);
    }
    text
}
