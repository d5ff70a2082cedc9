//! Decides which entries of a folder are left out. The walker and the search index both ask here, so they agree.
//!
//! An entry is left out if it is a heavy folder or the ignore rules match it, unless git tracks it or something in it.
//! A heavy folder that holds a tracked file is source, and is treated like any other folder. An ignored folder that
//! holds one is entered for its tracked files alone.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use super::checkout::Checkout;
use super::own_files::OwnFiles;
use super::rules::{Base, Origin, Rules};
use super::skip::FOREIGN_FOLDERS;
use super::{Skip, Status};
use crate::error::{Error, Result};
use crate::files::Kind;
use crate::files::git::Patterns;

/// A name that only a pattern for every name matches.
const ANY_NAME: &str = "\u{1}\u{1}\u{1}\u{1}\u{1}\u{1}\u{1}";

/// What is left out in one folder. A folder that changes nothing shares its parent's.
#[derive(Clone)]
pub struct Exclusions {
    pub skip: Skip,
    pub rules: Rules,
    checkout: Option<Arc<Checkout>>,
    /// The caller named a skipped folder on the way here, so the search index leaves out more than this does.
    pub is_lifted: bool,
}

/// What becomes of one entry, unless the caller named it.
pub struct Verdict {
    pub status: Status,
    /// The rules match it. It may be included all the same, because it is tracked.
    is_ignored: bool,
    /// Why it is not known whether git tracks it.
    pub problem: Option<Error>,
}

/// The outcome of entering a folder.
pub struct Entered {
    pub exclusions: Arc<Exclusions>,
    /// Set if the folder is a linked worktree, which a walk enters only if it is named.
    pub worktree: Option<Status>,
    /// What could not be read of the configuration, if a repository starts here.
    pub problem: Option<Error>,
}

impl Exclusions {
    /// What reaches the top folder of a tree from above. `prefix` is that folder's path: empty, or ending in `/`.
    pub fn above(skip: Skip, real: &Path, prefix: &str) -> Result<Arc<Self>> {
        let mut exclusions = Self {
            skip,
            rules: Rules::default(),
            checkout: None,
            is_lifted: false,
        };
        if let Some(git) = &exclusions.skip.git
            && let Some((checkout, rules)) = Checkout::above(git, real, prefix)?
        {
            exclusions.checkout = Some(checkout);
            exclusions.rules = rules;
        }
        Ok(Arc::new(exclusions))
    }

    pub fn uses_rules(&self) -> bool {
        self.skip.git.is_some()
    }

    /// What could not be read of the configuration of the repository that this folder is in.
    pub fn problem(&self) -> Option<Error> {
        self.checkout.as_ref()?.repository.problem.clone()
    }

    /// `is_ignored` is what [`Self::rules`] say of the entry, which the search index may know already.
    #[inline]
    pub fn judge(&self, name: &OsStr, path: &str, kind: Kind, is_ignored: bool) -> Verdict {
        let mut verdict = Verdict {
            status: Status::Included,
            is_ignored,
            problem: None,
        };
        let is_heavy = self.skip.is_heavy(name, kind);
        if !is_heavy && !is_ignored {
            return verdict;
        }
        if name == ".git" {
            verdict.status = Status::Heavy { is_ignored: true };
            return verdict;
        }
        let mut is_tracked = false;
        if let Some(checkout) = &self.checkout {
            match checkout.tracks(path, kind) {
                Ok(answer) => is_tracked = answer,
                Err(error) => verdict.problem = Some(error),
            }
        }
        if is_heavy && (!is_tracked || is_foreign(name)) {
            let is_ignored = is_ignored && !is_tracked;
            verdict.status = Status::Heavy { is_ignored };
        } else if !is_tracked {
            verdict.status = Status::Ignored;
        }
        verdict
    }

    /// What applies to the folder that got `verdict`, before its own files are read.
    #[inline]
    pub fn below(self: &Arc<Self>, verdict: &Verdict) -> Arc<Self> {
        if !verdict.is_ignored || self.rules.ignores_all() {
            return self.clone();
        }
        let mut below = Self::clone(self);
        below.rules.ignore_all();
        Arc::new(below)
    }

    /// The same for a skipped folder that the caller named. Only what hid the folder is lifted.
    pub fn below_named(&self, name: &OsStr, path: &str) -> Arc<Self> {
        let mut below = self.clone();
        below.is_lifted = true;
        if is_foreign(name) {
            below.skip = Skip::only_git_folders();
            below.rules = Rules::default();
            below.checkout = None;
        } else {
            below.skip.remove_heavy(name);
            below.rules.lift(path, true);
        }
        Arc::new(below)
    }

    /// Lifts the lines that hide all that is in the folder at `prefix`, such as the `*` that a virtual environment has
    /// in its own `.gitignore`. With those in force, naming the folder would still show nothing.
    pub fn without_blanket_rules(&self, prefix: &str) -> Arc<Self> {
        let mut lifted = self.clone();
        lifted.is_lifted = true;
        lifted.rules.lift(&[prefix, ANY_NAME].concat(), false);
        Arc::new(lifted)
    }

    /// Takes in the own files of the folder `real`, whose path is `prefix`.
    pub fn enter(self: &Arc<Self>, own: &OwnFiles, real: &Path, prefix: &str) -> Result<Entered> {
        let mut entered = Entered {
            exclusions: self.clone(),
            worktree: None,
            problem: None,
        };
        let Some(git) = &self.skip.git else {
            return Ok(entered);
        };
        if own.is_empty() {
            return Ok(entered);
        }
        let mut inside = Self::clone(self);
        if own.has_git
            && let Some(repository) = git.repository_at(real)?
        {
            if repository.is_linked_worktree() {
                let outer = self.checkout.as_ref().map(|outer| &outer.repository);
                let is_copy = outer.is_some_and(|outer| outer.is_same_as(&repository));
                entered.worktree = Some(Status::Worktree { is_copy });
            }
            entered.problem = repository.problem.clone();
            let checkout = Checkout::enter(git, repository, Base::at(prefix), &mut inside.rules);
            inside.checkout = Some(checkout);
        }
        for (origin, text) in [
            (Origin::Git, &own.gitignore),
            (Origin::DotIgnore, &own.ignore),
        ] {
            if let Some(text) = text {
                let patterns = Patterns::new(text.clone());
                inside.rules.add(origin, patterns, Base::at(prefix));
            }
        }
        entered.exclusions = Arc::new(inside);
        Ok(entered)
    }
}

impl Verdict {
    /// Whether naming the folder would show more of it.
    pub fn hides_something(&self) -> bool {
        self.is_ignored || !matches!(self.status, Status::Included)
    }
}

fn is_foreign(name: &OsStr) -> bool {
    FOREIGN_FOLDERS.iter().any(|foreign| name == *foreign)
}
