//! The 4-byte sequences of a text, and those that any match of a regex must contain.
//!
//! Both sides see decoded text with case folded, so one filter serves any encoding and either case mode. Sequences with
//! white space in them are left out: they are many, tell little, and would differ with line endings.

use regex_syntax::hir::{Class, Hir, HirKind};

/// A sequence is known by a hash of this many bits.
const BITS: u32 = 22;

/// Lower case for each byte, and 0 for one that ends a sequence.
static FOLDED: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 33);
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
        (
            self.0.wrapping_mul(0x9E37_79B1) >> (32 - BITS),
            self.0 >> 24 != 0,
        )
    }
}

fn without_look_alikes(text: &str) -> std::borrow::Cow<'_, str> {
    if text.is_ascii() {
        text.into()
    } else {
        LOOK_ALIKES
            .iter()
            .fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
            .into()
    }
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
        let (seen, mut window) = (&mut self.seen[..1 << (BITS - 6)], Window(self.window.0));
        for byte in without_look_alikes(text).bytes() {
            let (gram, keep) = window.push(byte);
            let (word, bit) = (
                &mut seen[gram as usize / 64],
                u64::from(keep) << (gram % 64),
            );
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
        self.grams
            .drain(..)
            .for_each(|gram| self.seen[gram as usize / 64] = 0);
        self.window = Window::default();
    }
}

/// A text can match only if it has all of `grams`, and meets one need of each of `choices`.
#[derive(Default)]
pub struct Need {
    pub grams: Vec<u32>,
    pub choices: Vec<Vec<Need>>,
}

impl Need {
    pub fn of(hir: &Hir) -> Self {
        let mut need = Self::default();
        need.add(hir, &mut Window::default());
        // More would rule out no more files.
        need.grams.truncate(64);
        need
    }

    pub fn is_nothing(&self) -> bool {
        self.grams.is_empty() && self.choices.is_empty()
    }

    /// `window` holds the text that is certain to come just before this part of a match.
    fn add(&mut self, hir: &Hir, window: &mut Window) {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => return,
            HirKind::Capture(group) => return self.add(&group.sub, window),
            HirKind::Concat(parts) => return parts.iter().for_each(|part| self.add(part, window)),
            HirKind::Literal(_) | HirKind::Class(_) => {
                if let Some(text) = certain_text(hir) {
                    return self.grams.extend(
                        text.bytes()
                            .map(|byte| window.push(byte))
                            .filter(|gram| gram.1)
                            .map(|gram| gram.0),
                    );
                }
            }
            HirKind::Repetition(repeat) if repeat.min > 0 => self.add(&repeat.sub, window),
            HirKind::Repetition(_) => {}
            HirKind::Alternation(options) => {
                let options: Vec<Self> = options.iter().map(Self::of).collect();
                self.choices
                    .extend((!options.iter().any(Self::is_nothing)).then_some(options));
            }
        }
        *window = Window::default();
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
            members
                .next()
                .filter(|first| members.all(|other| other == *first))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meets(need: &Need, grams: &[u32]) -> bool {
        need.grams.iter().all(|gram| grams.contains(gram))
            && need
                .choices
                .iter()
                .all(|options| options.iter().any(|need| meets(need, grams)))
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
        let (mut random, mut collector, mut ruled_out) =
            (fastrand::Rng::with_seed(6), Collector::new(), 0);
        for _ in 0..1500 {
            let pattern: String = (0..random.usize(1..5))
                .map(|_| atoms[random.usize(..atoms.len())])
                .collect();
            let (regex, need) = (
                regex::Regex::new(&pattern).unwrap(),
                Need::of(&regex_syntax::parse(&pattern).unwrap()),
            );
            for _ in 0..60 {
                let pieces: Vec<&str> = (0..random.usize(1..12))
                    .map(|_| letters[random.usize(..letters.len())])
                    .collect();
                collector.clear();
                pieces.iter().for_each(|piece| collector.feed(piece));
                let is_met = meets(&need, collector.grams());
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
