//! Compiles a glob into a state machine that takes one name of a path at a time.
//!
//! The machine's state in a folder is the set of steps that may match next. When that set is empty nothing below can
//! match, so the walker does not open the folder. `globset` matches only whole paths, and could not tell it that.

use super::braces;
use super::segment::Segment;
use crate::error::{Code, Result};
use crate::files::Kind;
use crate::files::walk::{Choice, Select};
use crate::text::quote;

const MAX_BYTES: usize = 4096;
const MAX_PATTERNS: usize = 100;

enum Step {
    /// `named` is for the literal start of a pattern, which reaches into skipped folders.
    Name {
        segment: Segment,
        named: bool,
    },
    AnyFolders,
    End,
}

#[derive(Default)]
pub struct Glob {
    /// The steps of each form of the pattern, one form after another.
    steps: Vec<Step>,
    start: Vec<usize>,
    /// Choose what does not match.
    negated: bool,
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self> {
        if pattern.starts_with('!') {
            return Err(Code::InvalidArgument.error(
                "A glob cannot start with !. Match the files that you want, or write \\!.",
            ));
        }
        Self::compile(pattern, false)
    }

    /// A filter on the files under `folder`. With no `/` it is about names at any depth; with one it may be relative to
    /// the folder or to the root. A leading `!` inverts it.
    pub fn filter(pattern: &str, folder: &str) -> Result<Self> {
        let (pattern, negated) = match pattern.strip_prefix('!') {
            Some(rest) if !rest.starts_with('(') => (rest, true),
            _ => (pattern, false),
        };
        let mut glob = Self::compile(pattern, true)?;
        glob.negated = negated;
        glob.start_in(folder);
        Ok(glob)
    }

    /// A filter for the files whose name matches one of `patterns`.
    pub fn any_of(patterns: &[String]) -> Result<Self> {
        let mut glob = Self::default();
        for pattern in patterns {
            glob.add_pattern(pattern, true)?;
        }
        Ok(glob)
    }

    /// A filter that leaves out the files and folders under `folder` that match one of `patterns`.
    pub fn none_of(patterns: &[String], folder: &str) -> Result<Self> {
        if patterns.len() > MAX_PATTERNS {
            let problem = format!("exclude may have at most {MAX_PATTERNS} globs.");
            return Err(Code::InvalidArgument.error(problem));
        }
        let mut glob = Self::everything();
        for pattern in patterns {
            // Whoever writes `!` here is thinking of `glob`, and means the same thing.
            let pattern = pattern.trim().trim_start_matches('!');
            if !pattern.is_empty() {
                glob.add_pattern(pattern, true)?;
            }
        }
        glob.start_in(folder);
        Ok(glob)
    }

    /// The walk starts in `folder`, so a pattern that is relative to the root has matched those names already.
    fn start_in(&mut self, folder: &str) {
        let mut state = self.start.clone();
        for name in folder.split('/').filter(|name| !name.is_empty()) {
            state = self.advance(&state, name);
        }
        for step in state {
            add(&self.steps, &mut self.start, step);
        }
    }

    pub fn everything() -> Self {
        Self {
            negated: true,
            ..Self::default()
        }
    }

    fn compile(pattern: &str, is_filter: bool) -> Result<Self> {
        let mut glob = Self::default();
        glob.add_pattern(pattern, is_filter)?;
        Ok(glob)
    }

    fn add_pattern(&mut self, pattern: &str, is_filter: bool) -> Result<()> {
        if pattern.len() > MAX_BYTES {
            return Err(
                Code::InvalidArgument.error(format!("A glob may have at most {MAX_BYTES} bytes."))
            );
        }
        let mut forms = braces::expand(pattern)?;
        // A name may really have braces in it, so the pattern also matches as it was written.
        let is_balanced = |part: &str| part.matches('{').count() == part.matches('}').count();
        if forms.len() > 1 && pattern.split('/').all(is_balanced) {
            forms.push(pattern.to_owned());
        }
        for form in forms {
            self.add_form(&form, is_filter, pattern)?;
        }
        Ok(())
    }

    /// Adds the steps for one of the forms that the braces in `pattern` expand to.
    fn add_form(&mut self, form: &str, is_filter: bool, pattern: &str) -> Result<()> {
        let first = self.steps.len();
        let is_one_name = !form.trim_end_matches('/').contains('/');
        let is_at_any_depth = is_one_name && (is_filter || form.starts_with("**."));
        if is_at_any_depth {
            self.steps.push(Step::AnyFolders);
        }
        let mut is_literal_so_far = !is_at_any_depth;
        for part in form.split('/') {
            match part {
                "" | "." => {}
                ".." => {
                    return Err(Code::OutsideRoot.error(format!(
                        "{} cannot use \"..\" there. Start it from the root.",
                        quote(pattern)
                    )));
                }
                "**" => {
                    is_literal_so_far = false;
                    self.steps.push(Step::AnyFolders);
                }
                _ => {
                    let segment = Segment::new(part)?;
                    is_literal_so_far &= segment.is_literal();
                    self.steps.push(Step::Name {
                        segment,
                        named: is_literal_so_far,
                    });
                }
            }
        }
        // Globs match files, so the only use of `src/` is to mean what is in it.
        if form.ends_with('/') {
            self.steps.push(Step::AnyFolders);
        }
        self.steps.push(Step::End);
        add(&self.steps, &mut self.start, first);
        Ok(())
    }

    fn advance(&self, state: &[usize], name: &str) -> Vec<usize> {
        let mut next = Vec::new();
        for &at in state {
            match &self.steps[at] {
                Step::AnyFolders => add(&self.steps, &mut next, at),
                Step::Name { segment, .. } if segment.matches(name) => {
                    add(&self.steps, &mut next, at + 1)
                }
                _ => {}
            }
        }
        next
    }

    /// Whether a name completes the pattern, if `fits` tells which segments it matches.
    #[inline]
    fn completes(&self, state: &[usize], fits: impl Fn(&Segment) -> bool) -> bool {
        state.iter().any(|&at| match &self.steps[at] {
            Step::AnyFolders => self.may_end_after(at),
            Step::Name { segment, .. } => {
                let is_last = matches!(self.steps[at + 1], Step::End);
                // `src/**` takes in `src` itself, but `*/**` does not take in every file.
                let may_end = is_last || (!segment.ends_in_star() && self.may_end_after(at));
                may_end && fits(segment)
            }
            Step::End => false,
        })
    }

    /// Whether nothing but `**` comes between the step `at` and the end of its form.
    #[inline]
    fn may_end_after(&self, at: usize) -> bool {
        let mut rest = self.steps[at + 1..].iter();
        let next = rest.find(|step| !matches!(step, Step::AnyFolders));
        matches!(next, Some(Step::End))
    }

    fn accepts(&self, state: &[usize], name: &str) -> bool {
        self.completes(state, |segment| segment.matches(name))
    }

    /// Whether `name` is part of the literal start of the pattern.
    fn spells_out(&self, state: &[usize], name: &str) -> bool {
        state.iter().any(|&at| match &self.steps[at] {
            Step::Name {
                segment,
                named: true,
            } => segment.matches(name),
            _ => false,
        })
    }
}

/// Adds a step, and since `**` may match nothing, those after it.
fn add(steps: &[Step], state: &mut Vec<usize>, mut at: usize) {
    while !matches!(steps[at], Step::End) && !state.contains(&at) {
        state.push(at);
        if !matches!(steps[at], Step::AnyFolders) {
            break;
        }
        at += 1;
    }
}

impl Select for &Glob {
    type FolderState = Vec<usize>;

    fn start(&self) -> Vec<usize> {
        self.start.clone()
    }

    fn may_choose_files(&self, state: &Vec<usize>, names: &[u8]) -> bool {
        self.negated || self.completes(state, |segment| segment.may_match_one_of(names))
    }

    fn choose(&self, state: &Vec<usize>, name: &str, kind: Kind) -> Option<Choice<Vec<usize>>> {
        let fits = self.accepts(state, name) != self.negated;
        if self.negated && !fits {
            return None;
        }
        let mut inside = None;
        if matches!(kind, Kind::Folder | Kind::Link) {
            let next = self.advance(state, name);
            if self.negated || !next.is_empty() {
                inside = Some(next);
            }
        }
        if !fits && inside.is_none() {
            return None;
        }
        Some(Choice {
            fits,
            inside,
            named: !self.negated && self.spells_out(state, name),
        })
    }
}
