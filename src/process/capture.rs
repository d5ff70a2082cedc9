//! Keeps the start and the end of output of any length, in bounded memory.

pub const MARKER: &str = "\n... [truncated]\n";

pub struct Capture {
    most_bytes: usize,
    head: String,
    tail: String,
    total: usize,
}

impl Capture {
    /// `most_bytes` includes the marker.
    pub fn new(most_bytes: usize) -> Self {
        Self { most_bytes, head: String::new(), tail: String::new(), total: 0 }
    }

    pub fn push(&mut self, text: &str) {
        self.total += text.len();
        let room = if self.tail.is_empty() { self.half().saturating_sub(self.head.len()) } else { 0 };
        let (head, tail) = text.split_at(text.floor_char_boundary(room));
        self.head.push_str(head);
        self.tail.push_str(&tail[tail.floor_char_boundary(tail.len().saturating_sub(self.most_bytes))..]);
        if self.tail.len() > 2 * self.most_bytes {
            self.tail.drain(..self.tail.floor_char_boundary(self.tail.len() - self.most_bytes));
        }
    }

    pub fn is_truncated(&self) -> bool {
        self.total > self.most_bytes
    }

    pub fn finish(self) -> String {
        if !self.is_truncated() {
            return self.head + &self.tail;
        }
        let from = self.tail.ceil_char_boundary(self.tail.len().saturating_sub(self.half()));
        [&self.head, MARKER, &self.tail[from..]].concat()
    }

    fn half(&self) -> usize {
        self.most_bytes.saturating_sub(MARKER.len()) / 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_within_the_limit_however_the_text_arrives() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let pieces: Vec<String> =
                (0..random.usize(..12)).map(|n| format!("{n}{}", "語".repeat(random.usize(..40)))).collect();
            let (all, mut capture) = (pieces.concat(), Capture::new(100));
            pieces.iter().for_each(|piece| capture.push(piece));
            let kept = capture.finish();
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
