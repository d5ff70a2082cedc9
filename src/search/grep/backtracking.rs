//! Runs the patterns that have look-around or back-references, on `fancy_regex`.
//!
//! One attempt of that engine cannot be interrupted, and its count of steps leaves out the work inside a look-around.
//! So this module estimates that work beforehand, and refuses a text on which it would be too much.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use fancy_regex::{Expr, RegexInput};

use crate::error::{Code, Error, Result};

/// For one attempt at one position.
const MAX_BACKTRACKS: usize = 1_000_000;
/// For all the attempts on one line.
const TIMEOUT: Duration = Duration::from_millis(500);
/// On a longer line, running out of either is the line's fault, and the search goes on to the next file.
const LONG_LINE_BYTES: usize = 2000;
/// What the look-arounds of one attempt may read, in all.
const MAX_RESCANNED_BYTES: usize = 1 << 30;
/// A repeat with a higher bound counts as endless, outside a look-around and inside one.
const MAX_SHORT_REPEAT: usize = 32;
const MAX_SHORT_REPEAT_IN_LOOK_AROUND: usize = 1000;

#[derive(Clone)]
pub struct Backtracking {
    exact: fancy_regex::Regex,
    /// Set if a look-around may read a long stretch again at each step of a repeat.
    rescan_cost: Option<RescanCost>,
}

/// Estimates how many bytes the look-arounds of one attempt may read in a text.
#[derive(Clone)]
struct RescanCost {
    /// Finds the stretches that a repeat can cover.
    steps: regex::Regex,
    /// Finds the stretches that a look-around may read at each step.
    reach: regex::Regex,
    /// Finds the plain text that stands before each such look-around, if all have some.
    gates: Option<regex::Regex>,
}

impl RescanCost {
    fn estimate(&self, text: &str) -> usize {
        let longest =
            |runs: &regex::Regex| runs.find_iter(text).map(|run| run.len()).max().unwrap_or(0);
        let mut rescans = longest(&self.steps);
        if let Some(gates) = &self.gates {
            rescans = rescans.min(gates.find_iter(text).count());
        }
        rescans.saturating_mul(longest(&self.reach))
    }
}

impl Backtracking {
    /// Also gives a plain regex that matches wherever this does, and perhaps elsewhere.
    pub fn new(source: &str) -> fancy_regex::Result<(Self, String)> {
        let exact = fancy_regex::RegexBuilder::new(source)
            .backtrack_limit(MAX_BACKTRACKS)
            .build()?;
        let tree = Expr::parse_tree(source)?.expr;
        let mut rescans = Rescans::default();
        rescans.collect(&tree, &mut Vec::new(), &[], "");
        let loose = loosen(&tree).filter(|loose| regex_syntax::parse(loose).is_ok());
        let rescan_cost = rescans.compile();
        Ok((Self { exact, rescan_cost }, loose.unwrap_or_default()))
    }

    /// Refuses a text on which one attempt could take minutes, as that of `(?:(?!.*x).)*` does on a long line.
    pub fn admit(&self, text: &str) -> Result<()> {
        if let Some(cost) = &self.rescan_cost
            && text.len() > MAX_RESCANNED_BYTES.isqrt()
            && cost.estimate(text) > MAX_RESCANNED_BYTES
        {
            return Err(too_much_backtracking(text));
        }
        Ok(())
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
            let start = text.ceil_char_boundary(start);
            let input = RegexInput::new(text).from_pos(start).anchored(true);
            let found = self.exact.find_input(input);
            if let Some(found) = found.map_err(|_| too_much_backtracking(text))? {
                return Ok(Some(found.range()));
            }
            from = start + 1;
            if started.get_or_insert_with(Instant::now).elapsed() > TIMEOUT {
                return Err(too_much_backtracking(text));
            }
        }
        Ok(None)
    }
}

fn too_much_backtracking(text: &str) -> Error {
    if text.len() < LONG_LINE_BYTES {
        return Code::InvalidArgument.error(
            "The pattern backtracks too much. Simplify it, or drop its look-around and back-references.",
        );
    }
    Code::TooLarge.error(
        "too long a stretch of text for this pattern's look-around or back-references. Put a bound on each .*",
    )
}

/// The pieces of a pattern from which the regexes of a [`RescanCost`] are made.
#[derive(Default)]
struct Rescans {
    /// The bodies of the long repeats that a look-around comes within or after.
    steps: BTreeSet<String>,
    /// The bodies of the long repeats inside such a look-around.
    reach: BTreeSet<String>,
    /// The plain text just before each such look-around, which may be empty.
    gates: BTreeSet<String>,
}

impl Rescans {
    /// `passed` holds the repeats met so far, and `outer` those met before the look-around that `expr` is in. `gate`
    /// matches the plain text just before that look-around.
    fn collect(&mut self, expr: &Expr, passed: &mut Vec<String>, outer: &[String], gate: &str) {
        match expr {
            Expr::LookAround(inner, _) => self.collect(inner, &mut passed.clone(), passed, ""),
            Expr::Repeat { child, hi, .. } => {
                let body = loosen(child).unwrap_or_else(|| "(?s:.)".into());
                if *hi > MAX_SHORT_REPEAT_IN_LOOK_AROUND && !outer.is_empty() {
                    self.steps.extend(outer.iter().cloned());
                    self.reach.insert(body.clone());
                    self.gates.insert(gate.into());
                }
                if *hi > MAX_SHORT_REPEAT && !passed.contains(&body) {
                    passed.push(body);
                }
                self.collect(child, passed, outer, gate);
            }
            Expr::Concat(parts) => {
                let mut plain = String::new();
                for part in parts {
                    match part {
                        Expr::Literal { .. } => plain += &loosen(part).unwrap_or_default(),
                        Expr::LookAround(inner, _) => {
                            self.collect(inner, &mut passed.clone(), passed, &plain)
                        }
                        _ => {
                            plain.clear();
                            self.collect(part, passed, outer, gate);
                        }
                    }
                }
            }
            Expr::Alt(parts) => {
                for part in parts {
                    self.collect(part, passed, outer, gate);
                }
            }
            Expr::Group(inner) => self.collect(inner, passed, outer, gate),
            Expr::AtomicGroup(inner) => self.collect(inner, passed, outer, gate),
            _ => {}
        }
    }

    fn compile(&self) -> Option<RescanCost> {
        let runs_of = |bodies: &BTreeSet<String>| {
            let any = any_of(bodies)?;
            // If the bodies are too large to compile, the whole text counts as one run.
            regex::Regex::new(&format!("(?:{any})+"))
                .or_else(|_| regex::Regex::new("(?s).+"))
                .ok()
        };
        let gates = match any_of(&self.gates) {
            Some(any) if !self.gates.contains("") => regex::Regex::new(&any).ok(),
            _ => None,
        };
        Some(RescanCost {
            steps: runs_of(&self.steps)?,
            reach: runs_of(&self.reach)?,
            gates,
        })
    }
}

fn any_of(patterns: &BTreeSet<String>) -> Option<String> {
    patterns
        .iter()
        .cloned()
        .reduce(|any, next| any + "|" + &next)
}

/// A plain regex that matches wherever `expr` does, and perhaps elsewhere. `None` for syntax that has no such form.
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
            let body = loosen(child)?;
            if *hi == usize::MAX {
                format!("(?:{body}){{{lo},}}")
            } else {
                format!("(?:{body}){{{lo},{hi}}}")
            }
        }
        _ => return None,
    })
}
