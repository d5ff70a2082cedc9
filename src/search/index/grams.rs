//! Finds the 4-byte sequences ("grams") of a file's text, and those that any match of a regex must contain.
//!
//! Both sides see decoded text with case folded, so one filter serves any encoding and either case mode. Sequences with
//! white space in them are left out: they are many, tell little, and would differ with line endings.

use regex_syntax::hir::{Class, Hir, HirKind};

/// A sequence is known by a hash of this many bits.
const BITS: u32 = 22;

/// Lower case for each byte, and 0 for one that ends a sequence.
static FOLDED: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = b'!' as usize;
    while byte < 256 {
        table[byte] = (byte as u8).to_ascii_lowercase();
        byte += 1;
    }
    table
};

/// The only two letters outside ASCII that match an ASCII letter when case is ignored.
const LOOK_ALIKES: [(&str, &str); 2] = [("\u{212A}", "k"), ("\u{17F}", "s")];

/// The last four bytes seen.
#[derive(Default)]
struct Window(u32);

impl Window {
    /// The hash of the sequence that `byte` ends, and whether that is one to keep.
    fn push(&mut self, byte: u8) -> (u32, bool) {
        let folded = FOLDED[byte as usize];
        self.0 = std::hint::select_unpredictable(folded == 0, 0, self.0 << 8 | u32::from(folded));
        let hash = self.0.wrapping_mul(0x9E37_79B1) >> (32 - BITS);
        let is_full = self.0 >> 24 != 0;
        (hash, is_full)
    }
}

fn without_look_alikes(text: &str) -> std::borrow::Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut text = text.to_owned();
    for (from, to) in LOOK_ALIKES {
        text = text.replace(from, to);
    }
    text.into()
}

/// Gathers the distinct sequences of one text after another.
pub struct Collector {
    seen: Vec<u64>,
    grams: Vec<u32>,
    window: Window,
}

impl Collector {
    pub fn new() -> Self {
        Self {
            seen: vec![0; 1 << (BITS - 6)],
            grams: Vec::new(),
            window: Window::default(),
        }
    }

    pub fn feed(&mut self, text: &str) {
        // Locals stay in registers, and the slice's known length spares a bounds check.
        let seen = &mut self.seen[..1 << (BITS - 6)];
        let mut window = Window(self.window.0);
        for byte in without_look_alikes(text).bytes() {
            let (gram, keep) = window.push(byte);
            let word = &mut seen[gram as usize / 64];
            let bit = u64::from(keep) << (gram % 64);
            if bit & !*word != 0 {
                *word |= bit;
                self.grams.push(gram);
            }
        }
        self.window = window;
    }

    pub fn grams(&self) -> &[u32] {
        &self.grams
    }

    pub fn clear(&mut self) {
        for gram in self.grams.drain(..) {
            self.seen[gram as usize / 64] = 0;
        }
        self.window = Window::default();
    }
}

/// A text can match only if it has all of `grams`, and satisfies one query from each of `choices`.
#[derive(Default)]
pub struct GramQuery {
    pub grams: Vec<u32>,
    pub choices: Vec<Vec<GramQuery>>,
}

impl GramQuery {
    pub fn of(hir: &Hir) -> Self {
        let mut query = Self::default();
        query.add(hir, &mut Window::default());
        // More would rule out no more files.
        query.grams.truncate(64);
        query
    }

    pub fn is_empty(&self) -> bool {
        self.grams.is_empty() && self.choices.is_empty()
    }

    /// `window` holds the text that is certain to come just before this part of a match.
    fn add(&mut self, hir: &Hir, window: &mut Window) {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Capture(group) => self.add(&group.sub, window),
            HirKind::Concat(parts) => {
                for part in parts {
                    self.add(part, window);
                }
            }
            HirKind::Literal(_) | HirKind::Class(_) => match certain_text(hir) {
                Some(text) => self.add_text(&text, window),
                None => *window = Window::default(),
            },
            HirKind::Repetition(repeat) => {
                if repeat.min > 0 {
                    self.add(&repeat.sub, window);
                }
                *window = Window::default();
            }
            HirKind::Alternation(options) => {
                let options: Vec<Self> = options.iter().map(Self::of).collect();
                // An option that requires nothing lets any text through.
                if !options.iter().any(Self::is_empty) {
                    self.choices.push(options);
                }
                *window = Window::default();
            }
        }
    }

    fn add_text(&mut self, text: &str, window: &mut Window) {
        for byte in text.bytes() {
            let (gram, keep) = window.push(byte);
            if keep {
                self.grams.push(gram);
            }
        }
    }
}

/// The text of a literal, or of a class whose members all fold to one letter.
fn certain_text(hir: &Hir) -> Option<String> {
    let fold = |text: &str| without_look_alikes(text).to_ascii_lowercase();
    match hir.kind() {
        HirKind::Literal(literal) => std::str::from_utf8(&literal.0).ok().map(fold),
        HirKind::Class(Class::Unicode(class)) => {
            let mut members = class
                .iter()
                .flat_map(|range| range.start()..=range.end())
                .map(|c| fold(c.encode_utf8(&mut [0; 4])));
            let first = members.next()?;
            let all_fold_alike = members.all(|other| other == first);
            all_fold_alike.then_some(first)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meets(query: &GramQuery, grams: &[u32]) -> bool {
        query.grams.iter().all(|gram| grams.contains(gram))
            && query
                .choices
                .iter()
                .all(|options| options.iter().any(|query| meets(query, grams)))
    }

    #[test]
    fn a_text_that_matches_has_what_the_regex_needs() {
        let atoms = [
            "ask",
            "ka",
            "S",
            "é",
            "K",
            " ",
            ".",
            "[ak]",
            "[kK]",
            "(aska|kask)",
            "(ak|)",
            "(sak)+",
            "(ka){2}",
            "a*",
            "\\b",
            "(?i)",
        ];
        let letters = [
            "ask", "ka", "a", "S", "K", "\u{212A}", "\u{17F}", "é", "É", " ", "sak",
        ];
        let mut random = fastrand::Rng::with_seed(6);
        let mut collector = Collector::new();
        let mut ruled_out = 0;
        for _ in 0..1500 {
            let pattern: String = (0..random.usize(1..5))
                .map(|_| atoms[random.usize(..atoms.len())])
                .collect();
            let regex = regex::Regex::new(&pattern).unwrap();
            let query = GramQuery::of(&regex_syntax::parse(&pattern).unwrap());
            for _ in 0..60 {
                let pieces: Vec<&str> = (0..random.usize(1..12))
                    .map(|_| letters[random.usize(..letters.len())])
                    .collect();
                collector.clear();
                for piece in &pieces {
                    collector.feed(piece);
                }
                let is_met = meets(&query, collector.grams());
                assert!(
                    is_met || !regex.is_match(&pieces.concat()),
                    "{pattern} in {pieces:?}"
                );
                ruled_out += usize::from(!is_met);
            }
        }
        assert!(ruled_out > 10_000);
    }
}
