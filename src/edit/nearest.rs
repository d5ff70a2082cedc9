//! Finds the lines of a file that are nearest to an old text that did not match, in time linear in the file.

use std::collections::VecDeque;
use std::ops::Range;

use memchr::memmem;
use unicode_normalization::UnicodeNormalization;

use super::excerpt::is_invisible;
use crate::text::count_lines;

/// How much normalized text is searched at a time, besides twice the length of what is looked for.
const SEARCH_BLOCK_BYTES: usize = 64 * 1024;
/// A trigram is known by a hash of this many bits.
const TRIGRAM_BITS: u32 = 18;
/// Lines that score no more than this are not worth showing.
const MIN_SIMILARITY: f64 = 0.4;

/// The plain character that `c` is commonly mistaken for.
pub fn plain(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '′' => '\'',
        '“' | '”' | '„' | '″' => '"',
        '‐' | '‑' | '‒' | '–' | '—' | '−' => '-',
        _ => c,
    }
}

/// Appends `line` without white space, case or typography.
fn push_normalized(line: &str, out: &mut Vec<u8>) {
    if line.is_ascii() {
        // Every byte is written, and white space is then written over, since a branch on it would be slow.
        let start = out.len();
        out.resize(start + line.len(), 0);
        let room = &mut out[start..];
        let mut kept = 0;
        for byte in line.bytes() {
            room[kept] = byte.to_ascii_lowercase();
            kept += usize::from(!byte.is_ascii_whitespace());
        }
        out.truncate(start + kept);
        return;
    }
    let visible = line
        .nfc()
        .filter(|&c| !c.is_whitespace() && !is_invisible(c));
    for c in visible.map(plain).flat_map(char::to_lowercase) {
        out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// A line that is not blank, in a block of normalized text.
struct NormalizedLine {
    end_in_block: usize,
    range_in_text: Range<usize>,
}

/// The line that holds the byte at `offset` of the block.
fn line_index(lines: &[NormalizedLine], offset: usize) -> usize {
    lines.partition_point(|line| line.end_in_block <= offset)
}

/// The whole lines that hold `old` once style is set aside.
pub fn same_but_for_style(text: &str, old: &str) -> Option<Range<usize>> {
    let mut needle = Vec::new();
    push_normalized(old, &mut needle);
    if needle.is_empty() {
        return None;
    }
    let finder = memmem::Finder::new(&needle);
    let mut block = Vec::new();
    let mut lines = Vec::new();
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        let old_len = block.len();
        push_normalized(line, &mut block);
        end += line.len();
        if block.len() > old_len {
            lines.push(NormalizedLine {
                end_in_block: block.len(),
                range_in_text: end - line.len()..end,
            });
        }
        if block.len() < 2 * needle.len() + SEARCH_BLOCK_BYTES && end < text.len() {
            continue;
        }
        if let Some(found) = finder.find(&block) {
            let first = &lines[line_index(&lines, found)];
            let last = &lines[line_index(&lines, found + needle.len() - 1)];
            return Some(first.range_in_text.start..last.range_in_text.end);
        }
        // The end of this block stays, since a match may start in it.
        let dropped = block.len().saturating_sub(needle.len());
        block.drain(..dropped);
        lines.drain(..line_index(&lines, dropped));
        for line in &mut lines {
            line.end_in_block -= dropped;
        }
    }
    None
}

/// The hash of each three-byte sequence in the trimmed line.
fn trigrams(line: &str) -> impl ExactSizeIterator<Item = usize> {
    line.trim_ascii().as_bytes().windows(3).map(|bytes| {
        let value = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]);
        (value.wrapping_mul(0x9E37_79B1) >> (32 - TRIGRAM_BITS)) as usize
    })
}

/// Counts the trigrams that the old text shares with a window of lines, as lines enter and leave the window.
struct Similarity {
    /// How often each trigram occurs in the old text.
    in_old: Vec<u32>,
    /// How often each of those occurs in the window.
    in_window: Vec<u32>,
    old_total: usize,
    window_total: usize,
    shared: usize,
}

impl Similarity {
    fn to(old: &str) -> Self {
        let mut in_old = vec![0; 1 << TRIGRAM_BITS];
        let mut old_total = 0;
        for trigram in old.lines().flat_map(trigrams) {
            in_old[trigram] += 1;
            old_total += 1;
        }
        Self {
            in_old,
            in_window: vec![0; 1 << TRIGRAM_BITS],
            old_total,
            window_total: 0,
            shared: 0,
        }
    }

    fn add(&mut self, line: &str) {
        self.window_total += trigrams(line).len();
        for trigram in trigrams(line).filter(|&trigram| self.in_old[trigram] > 0) {
            self.in_window[trigram] += 1;
            self.shared += usize::from(self.in_window[trigram] <= self.in_old[trigram]);
        }
    }

    fn remove(&mut self, line: &str) {
        self.window_total -= trigrams(line).len();
        for trigram in trigrams(line).filter(|&trigram| self.in_old[trigram] > 0) {
            self.shared -= usize::from(self.in_window[trigram] <= self.in_old[trigram]);
            self.in_window[trigram] -= 1;
        }
    }

    /// From 0 to 1. The old text may be only part of a line, so what the window has besides counts for little.
    fn score(&self) -> f64 {
        let unshared = self.window_total - self.shared;
        self.shared as f64 / (self.old_total as f64 + 0.1 * unshared as f64)
    }
}

/// The run of lines, as many as `old` has, that shares the largest part of its trigrams with it.
pub fn most_similar(text: &str, old: &str) -> Option<Range<usize>> {
    let height = count_lines(old.trim_matches('\n')).max(1);
    let mut similarity = Similarity::to(old);
    let mut window = VecDeque::new();
    let mut range = 0..0;
    let mut best = None;
    let mut best_score = MIN_SIMILARITY;
    for line in text.split_inclusive('\n') {
        window.push_back(line);
        similarity.add(line);
        range.end += line.len();
        if window.len() > height
            && let Some(oldest) = window.pop_front()
        {
            similarity.remove(oldest);
            range.start += oldest.len();
        }
        let score = similarity.score();
        if score > best_score {
            best = Some(range.clone());
            best_score = score;
        }
    }
    best
}
