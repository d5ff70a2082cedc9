//! A glob as a machine that takes one name at a time. Its state in a folder is the steps that may match next.

use super::braces;
use super::segment::Segment;
use crate::error::{Code, Result};
use crate::files::Kind;
use crate::files::walk::{Choice, Select};
use crate::text::quote;

const MAX_BYTES: usize = 4096;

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
        let positive = pattern
            .strip_prefix('!')
            .filter(|rest| !rest.starts_with('('));
        let mut glob = Self::compile(positive.unwrap_or(pattern), true)?;
        let names = folder.split('/').filter(|&name| name != ".");
        for step in names.fold(glob.start.clone(), |state, name| glob.advance(&state, name)) {
            add(&glob.steps, &mut glob.start, step);
        }
        Ok(Self {
            negated: positive.is_some(),
            ..glob
        })
    }

    pub fn everything() -> Self {
        Self {
            negated: true,
            ..Self::default()
        }
    }

    fn compile(pattern: &str, is_filter: bool) -> Result<Self> {
        if pattern.len() > MAX_BYTES {
            return Err(
                Code::InvalidArgument.error(format!("A glob may have at most {MAX_BYTES} bytes."))
            );
        }
        let mut forms = braces::expand(pattern)?;
        if forms.len() > 1
            && pattern
                .split('/')
                .all(|part| part.matches('{').count() == part.matches('}').count())
        {
            forms.push(pattern.to_owned());
        }
        let mut glob = Self::default();
        for form in forms {
            let first = glob.steps.len();
            let is_at_any_depth =
                (is_filter || form.starts_with("**.")) && !form.trim_end_matches('/').contains('/');
            glob.steps
                .extend(is_at_any_depth.then_some(Step::AnyFolders));
            for part in form.split('/').filter(|part| !matches!(*part, "" | ".")) {
                let named = glob.steps[first..]
                    .iter()
                    .all(|step| matches!(step, Step::Name { named: true, .. }));
                glob.steps.push(match part {
                    "**" => Step::AnyFolders,
                    ".." => {
                        return Err(Code::OutsideRoot.error(format!(
                            "{} cannot use \"..\" there. Start it from the root.",
                            quote(pattern)
                        )));
                    }
                    _ => Segment::new(part).map(|segment| Step::Name {
                        named: named && segment.is_literal(),
                        segment,
                    })?,
                });
            }
            // Globs match files, so the only use of `src/` is to mean what is in it.
            glob.steps
                .extend(form.ends_with('/').then_some(Step::AnyFolders));
            glob.steps.push(Step::End);
            add(&glob.steps, &mut glob.start, first);
        }
        Ok(glob)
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
        let ends_after = |at: usize| {
            matches!(
                self.steps[at + 1..]
                    .iter()
                    .find(|step| !matches!(step, Step::AnyFolders)),
                Some(Step::End)
            )
        };
        state.iter().any(|&at| match &self.steps[at] {
            Step::AnyFolders => ends_after(at),
            // `src/**` takes in `src` itself, but `*/**` does not take in every file.
            Step::Name { segment, .. } => {
                (matches!(self.steps[at + 1], Step::End)
                    || (!segment.ends_in_star() && ends_after(at)))
                    && fits(segment)
            }
            Step::End => false,
        })
    }

    fn accepts(&self, state: &[usize], name: &str) -> bool {
        self.completes(state, |segment| segment.matches(name))
    }

    fn names(&self, state: &[usize], name: &str) -> bool {
        state.iter().any(|&at| matches!(&self.steps[at], Step::Name { segment, named: true } if segment.matches(name)))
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
    type State = Vec<usize>;

    fn start(&self) -> Vec<usize> {
        self.start.clone()
    }

    fn may_choose_files(&self, state: &Vec<usize>, names: &[u8]) -> bool {
        self.negated || self.completes(state, |segment| segment.may_match_one_of(names))
    }

    fn choose(&self, state: &Vec<usize>, name: &str, kind: Kind) -> Option<Choice<Vec<usize>>> {
        let inside = (kind == Kind::Folder).then(|| self.advance(state, name));
        let chosen = match &inside {
            _ if self.negated => !self.accepts(state, name),
            Some(inside) => !inside.is_empty(),
            None => self.accepts(state, name),
        };
        chosen.then(|| Choice {
            inside,
            named: !self.negated && self.names(state, name),
        })
    }
}
