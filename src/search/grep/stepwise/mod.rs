//! Searches long stretches of text in a way that can be stopped.
//!
//! The library's search cannot be interrupted. It is usually fast, but its worst case is the length of the text times
//! the width of the pattern: 14 seconds for `.{0,200}\bconst\b.{0,200}\d{5}` on a line of 1 MB. So the library gets
//! only text that is short enough for that worst case, and longer text comes here. The automata are the library's, and
//! the matches are the same. Only the loops that run them are ours, so that they can ask whether to go on.

mod dfa;
mod nfa;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dfa::{Caches, Dfas};
use parking_lot::Mutex;
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{MatchKind, Span};
use regex_syntax::hir::{Hir, HirKind};

use crate::error::{Code, Result};

/// The text's length times the pattern's width that may go by between two looks at the abort flag. At the slowest, this
/// takes some 30 ms.
const MAX_UNCHECKED_WORK: usize = 1 << 20;
const MAX_REQUIRED_LITERALS: usize = 8;

pub struct Stepwise {
    hir: Arc<Hir>,
    /// The longest text that the library may search in one go.
    pub max_stretch: usize,
    /// Most searches never meet a long stretch, so this is built on first use.
    engines: Arc<OnceLock<Result<Engines>>>,
    caches: Mutex<Option<Caches>>,
}

/// Each thread has a clone, with caches of its own.
impl Clone for Stepwise {
    fn clone(&self) -> Self {
        Self {
            hir: self.hir.clone(),
            max_stretch: self.max_stretch,
            engines: self.engines.clone(),
            caches: Mutex::default(),
        }
    }
}

struct Engines {
    nfa: NFA,
    dfas: Dfas,
    /// Finds the places where a match may start.
    prefix: Option<Prefilter>,
    /// Each finds text that every match contains.
    required: Vec<Prefilter>,
}

/// One search for the first match within `span`. The text around it is context, for `^` and `\b`.
struct Search<'a> {
    text: &'a [u8],
    span: Range<usize>,
    prefix: Option<&'a Prefilter>,
    /// How many bytes may go by before `go_on` is asked again.
    interval: usize,
    go_on: &'a dyn Fn() -> bool,
}

impl Search<'_> {
    /// The first place from `at` on where a match may start.
    fn next_start(&self, at: usize) -> Option<usize> {
        match self.prefix {
            Some(prefix) => prefix
                .find(self.text, Span::from(at..self.span.end))
                .map(|found| found.start),
            None => Some(at),
        }
    }
}

impl Stepwise {
    pub fn new(hir: Hir) -> Self {
        // Looking for fixed text is never slow.
        let is_fixed_text = hir.properties().is_literal();
        let max_stretch = if is_fixed_text {
            usize::MAX
        } else {
            (MAX_UNCHECKED_WORK / width(&hir)).max(1)
        };
        Self {
            hir: Arc::new(hir),
            max_stretch,
            engines: Arc::default(),
            caches: Mutex::default(),
        }
    }

    /// `None` also when `go_on` said to stop.
    pub fn find(
        &self,
        text: &[u8],
        span: Range<usize>,
        go_on: &dyn Fn() -> bool,
    ) -> Result<Option<Range<usize>>> {
        let engines = self.engines.get_or_init(|| Engines::new(&self.hir));
        let engines = engines.as_ref().map_err(Clone::clone)?;
        let is_missing =
            |literal: &Prefilter| literal.find(text, Span::from(span.clone())).is_none();
        if engines.required.iter().any(is_missing) {
            return Ok(None);
        }
        let search = Search {
            text,
            span,
            prefix: engines.prefix.as_ref(),
            interval: self.max_stretch,
            go_on,
        };
        let mut caches = self.caches.lock();
        let caches = caches.get_or_insert_with(|| engines.dfas.new_caches());
        match engines.dfas.find(&search, caches) {
            Ok(found) => Ok(found),
            Err(dfa::CannotDecide) => Ok(nfa::find(&engines.nfa, &search)),
        }
    }
}

impl Engines {
    fn new(hir: &Hir) -> Result<Self> {
        let too_large = || {
            Code::InvalidArgument
                .error("The pattern is too large. Use fewer or smaller repetitions.")
        };
        let compile = |reverse: bool| {
            let config = thompson::Config::new()
                .utf8(false)
                .which_captures(WhichCaptures::None)
                .reverse(reverse);
            thompson::Compiler::new()
                .configure(config)
                .build_from_hir(hir)
                .map_err(|_| too_large())
        };
        let nfa = compile(false)?;
        let dfas = Dfas::new(nfa.clone(), compile(true)?).ok_or_else(too_large)?;
        Ok(Self {
            nfa,
            dfas,
            prefix: prefix_finder(hir),
            required: required_literals(hir),
        })
    }
}

fn prefix_finder(hir: &Hir) -> Option<Prefilter> {
    Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, hir).filter(Prefilter::is_fast)
}

/// Finders for the fixed text that follows each repetition in the pattern.
fn required_literals(hir: &Hir) -> Vec<Prefilter> {
    let HirKind::Concat(parts) = hir.kind() else {
        return Vec::new();
    };
    let starts = (1..parts.len()).filter(|&at| {
        matches!(
            parts[at - 1].kind(),
            HirKind::Repetition(_) | HirKind::Capture(_)
        )
    });
    starts
        .take(MAX_REQUIRED_LITERALS)
        .filter_map(|at| prefix_finder(&Hir::concat(parts[at..].to_vec())))
        .collect()
}

/// How many places in the pattern a search may have to follow at once.
fn width(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeat) => {
            let copies = repeat.max.unwrap_or(repeat.min).max(1);
            width(&repeat.sub).saturating_mul(copies as usize)
        }
        kind => kind
            .subs()
            .iter()
            .map(width)
            .fold(0, usize::saturating_add)
            .max(1),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn both_engines_find_what_the_library_finds() {
        let atoms = [
            "ab",
            "b",
            "é",
            ".",
            r"\b",
            r"\w+",
            "a*",
            "b+?",
            "(ab|a|)",
            "[^a]{0,3}",
            "^",
            "$",
            "(?i)AB",
            r"\s",
            "(a|é){2}",
            r"\A",
            r"\z",
            "cab",
        ];
        let letters = ["a", "b", "ab", " ", "\n", "B", "cab", "é"];
        let mut random = fastrand::Rng::with_seed(8);
        let mut matches = 0;
        for _ in 0..2000 {
            let pattern: String = (0..random.usize(1..5))
                .map(|_| atoms[random.usize(..atoms.len())])
                .collect();
            let pattern = format!("(?m){pattern}");
            let library = regex::bytes::Regex::new(&pattern).unwrap();
            let stepwise = Stepwise::new(regex_syntax::parse(&pattern).unwrap());
            let engines = Engines::new(&stepwise.hir).unwrap();
            for _ in 0..20 {
                let text: String = (0..random.usize(..12))
                    .map(|_| letters[random.usize(..letters.len())])
                    .collect();
                let from = text.floor_char_boundary(random.usize(..=text.len()));
                let bytes = text.as_bytes();
                let span = from..text.len();
                let expected = library.find_at(bytes, from).map(|found| found.range());
                assert_eq!(
                    stepwise.find(bytes, span.clone(), &|| true).unwrap(),
                    expected,
                    "{pattern} in {text:?}"
                );
                let search = Search {
                    text: bytes,
                    span,
                    prefix: engines.prefix.as_ref(),
                    interval: 3,
                    go_on: &|| true,
                };
                assert_eq!(
                    nfa::find(&engines.nfa, &search),
                    expected,
                    "{pattern} in {text:?}"
                );
                matches += usize::from(expected.is_some());
            }
        }
        assert!(matches > 5000);
    }

    #[test]
    fn a_search_stops_when_it_is_told_to() {
        let stepwise =
            Stepwise::new(regex_syntax::parse(r".{0,200}\bconst\b.{0,200}\d{5}").unwrap());
        for filler in ["const a = 1; ", "const é = 1; "] {
            let text = filler.repeat(80_000) + "12345";
            let asked = Cell::new(0);
            let go_on = || asked.replace(asked.get() + 1) < 2;
            assert_eq!(
                stepwise
                    .find(text.as_bytes(), 0..text.len(), &go_on)
                    .unwrap(),
                None
            );
            assert_eq!(asked.get(), 3);
        }
    }
}
