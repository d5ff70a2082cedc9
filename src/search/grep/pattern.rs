//! Compiles a search pattern and finds it in text.
//!
//! A linear-time regex does the searching. Look-around and back-references need a backtracking engine, which is shown
//! only the lines that pass a looser, linear form of the pattern, and is given a budget.

use std::ops::Range;

use grep_matcher::{LineMatchKind, Matcher};
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use memchr::memchr;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::backtracking::Backtracking;
use crate::error::{Cause, Code, Error, Result};
use crate::text::{line_start, quote};

const MOST_BYTES: usize = 32 * 1024;
const MOST_COMPILED_BYTES: usize = 16 * 1024 * 1024;

#[derive(Clone, Copy, Default)]
pub struct Syntax {
    pub literal: bool,
    pub ignore_case: bool,
    /// A match may span lines, and `.` matches a line break.
    pub multiline: bool,
}

#[derive(Clone)]
pub struct Pattern {
    linear: RegexMatcher,
    backtracking: Option<Backtracking>,
    /// The linear regex, from which the index learns what a match must contain.
    pub hir: Hir,
    pub multiline: bool,
    /// The pattern is about carriage returns, so they are not hidden from it as part of a line's ending.
    pub sees_cr: bool,
    /// It matches only ASCII, so it can be looked for in a file's bytes whatever their legacy encoding.
    is_ascii: bool,
}

impl Pattern {
    pub fn new(pattern: &str, syntax: Syntax) -> Result<Self> {
        if pattern.len() > MOST_BYTES {
            return Err(Code::TooLarge
                .error(format!("A pattern may have at most {MOST_BYTES} bytes. Search for a part of it.")));
        }
        let flags =
            format!("(?m{}{})", if syntax.ignore_case { "i" } else { "" }, if syntax.multiline { "s" } else { "" });
        let source = flags + &if syntax.literal { regex_syntax::escape(pattern) } else { pattern.to_owned() };
        let (loose, backtracking) = match regex_syntax::parse(&source) {
            Ok(_) => (source, None),
            Err(error) => {
                let (exact, loose) =
                    Backtracking::new(&source).map_err(|other| not_a_regex(pattern, &error, &other))?;
                (loose, Some(exact))
            }
        };
        let hir = regex_syntax::parse(&loose).unwrap_or_else(|_| Hir::empty());

        let build = |sees_cr: bool| {
            let mut builder = RegexMatcherBuilder::new();
            builder
                .size_limit(MOST_COMPILED_BYTES)
                .dfa_size_limit(MOST_COMPILED_BYTES)
                .crlf(syntax.multiline || !sees_cr);
            if syntax.multiline || sees_cr {
                builder.line_terminator((!syntax.multiline).then_some(b'\n'));
            }
            builder.build(&loose).map(|linear| (linear, sees_cr))
        };
        let names_cr = pattern.contains('\r') || (!syntax.literal && pattern.contains("\\r"));
        let (linear, sees_cr) = build(names_cr).or_else(|_| build(true)).map_err(|error| match error.kind() {
            ErrorKind::NotAllowed(_) => Code::InvalidArgument
                .error("The pattern has a line break, and lines are searched one at a time.")
                .because(Cause::LineBreakInPattern),
            _ => Code::InvalidArgument
                .error(format!("{} is too large a regex. Use fewer or smaller repetitions.", quote(pattern))),
        })?;
        Ok(Self { linear, backtracking, multiline: syntax.multiline, sees_cr, is_ascii: is_ascii(&hir), hir })
    }

    /// False only if no line of `bytes` can match, in any encoding that extends ASCII.
    pub fn may_match(&self, bytes: &[u8]) -> bool {
        let hidden_cr = || self.multiline && memchr(b'\r', bytes).is_some();
        self.candidate(bytes).is_some() || (!self.is_ascii && !bytes.is_ascii()) || hidden_cr()
    }

    /// An offset in the first line of `lines` that may match.
    fn candidate(&self, lines: &[u8]) -> Option<usize> {
        // With `\A` or `\z` in the pattern, each line must be tried alone.
        if !self.multiline && self.linear.line_terminator().is_none() {
            return Some(0);
        }
        let (LineMatchKind::Candidate(at) | LineMatchKind::Confirmed(at)) =
            self.linear.find_candidate_line(lines).ok()??;
        Some(at)
    }

    /// The first match in any one line of `text` at or after `from`, which is the start of a line.
    pub fn find(&self, text: &str, mut from: usize, go_on: &dyn Fn() -> bool) -> Result<Option<Range<usize>>> {
        while let Some(at) =
            text.get(from..).filter(|rest| !rest.is_empty() && go_on()).and_then(|rest| self.candidate(rest.as_bytes()))
        {
            let start = from + line_start(&text[from..], at);
            let end = memchr(b'\n', &text.as_bytes()[start..]).map_or(text.len(), |length| start + length);
            let line = &text[start..end];
            let line = if self.sees_cr { line } else { line.strip_suffix('\r').unwrap_or(line) };
            self.admit(line)?;
            if let Some(found) = self.find_within(line, 0)?.filter(|_| start < text.len()) {
                return Ok(Some(start + found.start..start + found.end));
            }
            from = end + 1;
        }
        Ok(None)
    }

    /// To be asked before [`Self::find_within`] is given a text.
    pub fn admit(&self, text: &str) -> Result<()> {
        self.backtracking.as_ref().map_or(Ok(()), |exact| exact.admit(text))
    }

    /// The first match at or after `from` in `text` taken as a whole.
    pub fn find_within(&self, text: &str, from: usize) -> Result<Option<Range<usize>>> {
        let loose = |from| self.linear.find_at(text.as_bytes(), from).ok().flatten();
        match &self.backtracking {
            Some(exact) => exact.find(text, from, |from| Some(loose(from)?.start())),
            None => Ok(loose(from).map(|found| found.start()..found.end())),
        }
    }
}

fn not_a_regex(pattern: &str, error: &regex_syntax::Error, other: &fancy_regex::Error) -> Error {
    use regex_syntax::ast::ErrorKind::{UnsupportedBackreference, UnsupportedLookAround};
    let reason = match error {
        regex_syntax::Error::Parse(error)
            if !matches!(error.kind(), UnsupportedBackreference | UnsupportedLookAround) =>
        {
            error.kind().to_string()
        }
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        _ => other.to_string(),
    };
    Code::InvalidArgument.error(format!("{} is not a valid regex: {reason}.", quote(pattern))).because(Cause::BadRegex)
}

fn is_ascii(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.is_ascii(),
        HirKind::Class(Class::Unicode(class)) => class.is_ascii(),
        HirKind::Class(Class::Bytes(class)) => class.is_ascii(),
        // Beside the second byte of a CJK character, a word boundary may be missed.
        HirKind::Look(_) => !hir.properties().look_set().contains_word(),
        kind => kind.subs().iter().all(is_ascii),
    }
}
