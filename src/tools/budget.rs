//! `limits.resultChars`: how long a result's text may be.
//!
//! A tool that can page shows as many whole items as fit, and says how to get the rest. The pipeline cuts any text that
//! is still too long.

use super::Outcome;

#[derive(Clone, Copy)]
pub struct Budget {
    /// As JavaScript counts them, in UTF-16 units.
    pub chars: usize,
}

impl Budget {
    pub fn fits(self, text: &str) -> bool {
        // No character has more units than it has bytes.
        text.len() <= self.chars || text.encode_utf16().count() <= self.chars
    }

    /// The outcome for the largest count, from `least` to `most`, whose text fits with all its notes. If none fits, it
    /// is the one for `least`.
    pub fn fill<D>(
        self,
        least: usize,
        most: usize,
        word: impl Fn(usize) -> Outcome<D>,
    ) -> Outcome<D> {
        let whole = word(most);
        if most <= least || self.fits(whole.text()) {
            return whole;
        }
        let mut fitting = least;
        let mut too_many = most;
        while too_many - fitting > 1 {
            let middle = fitting.midpoint(too_many);
            if self.fits(word(middle).text()) {
                fitting = middle;
            } else {
                too_many = middle;
            }
        }
        word(fitting)
    }
}
