//! Keeps the start and the end of output of any length, in bounded memory.

use super::Chunk;

pub const MARKER: &str = "\n... [truncated]\n";

pub struct Capture {
    max_bytes: usize,
    text: String,
    /// Where text has been dropped from.
    gap: Option<usize>,
}

impl Capture {
    /// `max_bytes` includes the marker.
    pub fn new(max_bytes: usize) -> Self {
        Self {
            max_bytes,
            text: String::new(),
            gap: None,
        }
    }

    pub fn add(&mut self, chunk: Chunk) {
        if chunk.redraws {
            self.retract_line();
        }
        self.push(chunk.text);
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        if self.text.len() > 3 * self.max_bytes {
            self.shrink(self.max_bytes);
        }
    }

    /// Takes back the unfinished last line, which is about to be drawn again.
    fn retract_line(&mut self) {
        let from = self.gap.unwrap_or(0);
        let line_start = match self.text[from..].rfind('\n') {
            Some(newline) => from + newline + 1,
            None => from,
        };
        self.text.truncate(line_start);
    }

    /// All that is held, which may be more than will be kept.
    pub fn held(&self) -> &str {
        &self.text
    }

    /// Whether [`Self::held`] lacks some text.
    pub fn has_gap(&self) -> bool {
        self.gap.is_some()
    }

    pub fn is_truncated(&self) -> bool {
        self.gap.is_some() || self.text.len() > self.max_bytes
    }

    /// Gives the text, and starts again.
    pub fn take(&mut self) -> String {
        if self.is_truncated() {
            let gap = self.shrink(self.half());
            self.text.insert_str(gap, MARKER);
        }
        self.gap = None;
        std::mem::take(&mut self.text)
    }

    /// Drops the text between the head and the last `tail_bytes`, and gives the offset of the gap.
    fn shrink(&mut self, tail_bytes: usize) -> usize {
        let gap = match self.gap {
            Some(gap) => gap,
            None => self.text.floor_char_boundary(self.half()),
        };
        let tail_start = self.text.len().saturating_sub(tail_bytes);
        let tail_start = self.text.ceil_char_boundary(tail_start).max(gap);
        self.text.drain(gap..tail_start);
        self.gap = Some(gap);
        gap
    }

    fn half(&self) -> usize {
        self.max_bytes.saturating_sub(MARKER.len()) / 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_within_the_limit_however_the_text_arrives() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let pieces: Vec<String> = (0..random.usize(..12))
                .map(|n| format!("{n}{}", "語".repeat(random.usize(..40))))
                .collect();
            let all = pieces.concat();
            let mut capture = Capture::new(100);
            for piece in &pieces {
                capture.push(piece);
            }
            let kept = capture.take();
            match kept.split_once(MARKER) {
                None => assert_eq!(kept, all),
                Some((head, tail)) => {
                    assert!(all.len() > 100 && (94..=100).contains(&kept.len()));
                    assert!(all.starts_with(head) && all.ends_with(tail));
                }
            }
        }
    }
}
