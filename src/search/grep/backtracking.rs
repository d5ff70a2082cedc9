//! The engine for look-around and back-references. One attempt of it cannot be interrupted, and its count of steps
//! leaves out the work inside a look-around, so what it is given is bounded here.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use fancy_regex::{Expr, RegexInput};

use crate::error::{Code, Error, Result};

/// For one attempt at one position.
const MAX_BACKTRACKS: usize = 1_000_000;
/// For all the attempts on one line.
const TIMEOUT: Duration = Duration::from_millis(500);
/// On a longer line, running out of either is the line's fault, and the search goes on to the next file.
const LONG_LINE: usize = 2000;
/// What the look-arounds of one attempt may read, in all.
const MAX_RESCANNED_BYTES: usize = 1 << 30;
/// A repeat with a higher bound counts as endless, outside a look-around and inside one.
const FEW_STEPS: usize = 32;
const SHORT_REACH: usize = 1000;

#[derive(Clone)]
pub struct Backtracking {
    exact: fancy_regex::Regex,
    /// Finds the stretches that a repeat can cover, and those that a look-around may read at each step of one.
    rescans: Option<[regex::Regex; 2]>,
    /// Finds the plain text that stands before each such look-around, if all have some.
    gates: Option<regex::Regex>,
}

impl Backtracking {
    /// Also gives a plain regex that matches wherever this does, and perhaps elsewhere.
    pub fn new(source: &str) -> fancy_regex::Result<(Self, String)> {
        let exact = fancy_regex::RegexBuilder::new(source)
            .backtrack_limit(MAX_BACKTRACKS)
            .build()?;
        let tree = Expr::parse_tree(source)?.expr;
        let mut rescans = Rescans::default();
        rescans.survey(&tree, &mut Vec::new(), &[], "");
        let loose = loosen(&tree).filter(|loose| regex_syntax::parse(loose).is_ok());
        let gates = any_of(&rescans.gates)
            .filter(|_| !rescans.gates.contains(""))
            .and_then(|any| regex::Regex::new(&any).ok());
        Ok((
            Self {
                exact,
                rescans: rescans.compile(),
                gates,
            },
            loose.unwrap_or_default(),
        ))
    }

    /// Refuses a text on which one attempt could take minutes, as that of `(?:(?!.*x).)*` does on a long line.
    pub fn admit(&self, text: &str) -> Result<()> {
        let longest =
            |runs: &regex::Regex| runs.find_iter(text).map(|run| run.len()).max().unwrap_or(0);
        let passes = || {
            self.gates
                .as_ref()
                .map_or(usize::MAX, |gates| gates.find_iter(text).count())
        };
        match self
            .rescans
            .as_ref()
            .filter(|_| text.len() > MAX_RESCANNED_BYTES.isqrt())
        {
            Some([steps, reach])
                if longest(steps).min(passes()).saturating_mul(longest(reach))
                    > MAX_RESCANNED_BYTES =>
            {
                Err(too_much(text))
            }
            _ => Ok(()),
        }
    }

    /// Tries each place that `candidate` gives, from `from` on.
    pub fn find(
        &self,
        text: &str,
        mut from: usize,
        candidate: impl Fn(usize) -> Result<Option<usize>>,
    ) -> Result<Option<Range<usize>>> {
        let mut started = None;
        while from <= text.len()
            && let Some(start) = candidate(from)?
        {
            let input = RegexInput::new(text)
                .from_pos(text.ceil_char_boundary(start))
                .anchored(true);
            if let Some(found) = self.exact.find_input(input).map_err(|_| too_much(text))? {
                return Ok(Some(found.range()));
            }
            from = text.ceil_char_boundary(start) + 1;
            if started.get_or_insert_with(Instant::now).elapsed() > TIMEOUT {
                return Err(too_much(text));
            }
        }
        Ok(None)
    }
}

fn too_much(text: &str) -> Error {
    match text.len() {
        ..LONG_LINE => Code::InvalidArgument
            .error("The pattern backtracks too much. Simplify it, or drop its look-around and back-references."),
        _ => Code::TooLarge.error(
            "too long a stretch of text for this pattern's look-around or back-references. Put a bound on each .*",
        ),
    }
}

/// The bodies of long repeats: those that a look-around comes within or after, and those inside such a one.
#[derive(Default)]
struct Rescans {
    steps: BTreeSet<String>,
    reach: BTreeSet<String>,
    gates: BTreeSet<String>,
}

impl Rescans {
    /// `passed` holds the repeats met so far, and `outer` those met before the look-around that `expr` is in. `gate`
    /// matches the plain text just before that look-around.
    fn survey(&mut self, expr: &Expr, passed: &mut Vec<String>, outer: &[String], gate: &str) {
        match expr {
            Expr::LookAround(inner, _) => self.survey(inner, &mut passed.clone(), passed, ""),
            Expr::Repeat { child, hi, .. } => {
                let body = loosen(child).unwrap_or_else(|| "(?s:.)".into());
                if *hi > SHORT_REACH && !outer.is_empty() {
                    self.steps.extend(outer.iter().cloned());
                    self.reach.insert(body.clone());
                    self.gates.insert(gate.into());
                }
                passed.extend(Some(body).filter(|body| *hi > FEW_STEPS && !passed.contains(body)));
                self.survey(child, passed, outer, gate);
            }
            Expr::Concat(parts) => {
                let mut plain = String::new();
                for part in parts {
                    match part {
                        Expr::Literal { .. } => plain.extend(loosen(part)),
                        Expr::LookAround(inner, _) => {
                            self.survey(inner, &mut passed.clone(), passed, &plain)
                        }
                        _ => {
                            plain.clear();
                            self.survey(part, passed, outer, gate);
                        }
                    }
                }
            }
            Expr::Alt(parts) => parts
                .iter()
                .for_each(|part| self.survey(part, passed, outer, gate)),
            Expr::Group(inner) => self.survey(inner, passed, outer, gate),
            Expr::AtomicGroup(inner) => self.survey(inner, passed, outer, gate),
            _ => {}
        }
    }

    fn compile(&self) -> Option<[regex::Regex; 2]> {
        let runs = |any: String| {
            regex::Regex::new(&format!("(?:{any})+"))
                .or_else(|_| regex::Regex::new("(?s).+"))
                .ok()
        };
        Some([runs(any_of(&self.steps)?)?, runs(any_of(&self.reach)?)?])
    }
}

fn any_of(patterns: &BTreeSet<String>) -> Option<String> {
    patterns
        .iter()
        .cloned()
        .reduce(|any, next| any + "|" + &next)
}

fn loosen(expr: &Expr) -> Option<String> {
    let flagged = |text: &str, fold: bool| format!("(?{}:{text})", if fold { "i" } else { "" });
    let all = |parts: &[Expr]| parts.iter().map(loosen).collect::<Option<Vec<_>>>();
    Some(match expr {
        Expr::Empty | Expr::Assertion(_) | Expr::LookAround(..) | Expr::KeepOut => String::new(),
        Expr::Any { .. } => "(?s:.)".into(),
        Expr::Backref { .. } => "(?s:.*)".into(),
        Expr::Literal { val, casei } => flagged(&regex_syntax::escape(val), *casei),
        Expr::Delegate { inner, casei } => flagged(inner, *casei),
        Expr::Concat(parts) => all(parts)?.concat(),
        Expr::Alt(parts) => flagged(&all(parts)?.join("|"), false),
        Expr::Group(inner) => loosen(inner)?,
        Expr::AtomicGroup(inner) => loosen(inner)?,
        Expr::Repeat { child, lo, hi, .. } => {
            let mut text = format!("(?:{}){{{lo},", loosen(child)?);
            let _ = if *hi == usize::MAX {
                write!(text, "}}")
            } else {
                write!(text, "{hi}}}")
            };
            text
        }
        _ => return None,
    })
}
