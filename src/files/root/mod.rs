//! Confinement. A [`Root`] turns a caller's path into a [`Place`], or refuses it.

mod aliases;
mod place;
mod resolve;
mod spelling;

use std::path::{Path, PathBuf};

pub use aliases::Aliases;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
pub use place::Place;
pub use spelling::{check_path, expand_home, names_folder, normalize};

use super::Kind;
use super::walk::rules::with_plain_braces;
use crate::error::{At, Code, Error, Result};
use crate::text::{clip_around, quote};

/// What a path is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    /// To change what the path leads to, through any link.
    Change,
    /// To delete or rename the name itself, link or not.
    Unlink,
}

#[derive(Clone, Copy, Default)]
pub struct Policy {
    /// Refuse absolute paths and `..` even when they stay inside.
    pub relative_only: bool,
    /// Change nothing under `.git`, where a hook would turn writing files into running commands.
    pub protect_git: bool,
    /// Take names exactly as given: no trimming, and no look-alikes.
    pub verbatim: bool,
}

pub struct Root {
    /// Absolute, with no link in it.
    real: PathBuf,
    confined: bool,
    ignores_case: bool,
    policy: Policy,
    deny: Gitignore,
    /// The deny patterns that spell out one path below the top folder.
    deep_names: Vec<String>,
}

impl Root {
    pub fn new(path: &str, policy: Policy, deny: &[String]) -> Result<Self> {
        let named = format!("The root {}", quote(path));
        let real = dunce::canonicalize(path)
            .at(&named)
            .map_err(|error| error.and("Give an existing folder."))?;
        if !real.metadata().at(&named)?.is_dir() {
            return Err(Code::NotADirectory.error(format!("{named} is not a folder.")));
        }
        let invalid = |error| {
            Code::InvalidArgument.error(match error {
                ignore::Error::Glob {
                    glob: Some(glob),
                    err,
                } => {
                    format!(
                        "Invalid deny pattern {}: {}.",
                        quote(&glob),
                        clip_around(&err, 0, 200)
                    )
                }
                other => format!("Invalid deny pattern: {other}."),
            })
        };
        let mut rules = GitignoreBuilder::new(".");
        let ignores_case = spelling::ignores_case(&real)?;
        rules
            .case_insensitive(ignores_case)
            .map_err(invalid)?
            .allow_unclosed_class(false);
        for pattern in deny {
            let pattern = anchored(pattern, &[&real, &std::path::absolute(path).at(&named)?])?;
            for form in spelling::separator_forms(&pattern, cfg!(windows))
                .iter()
                .flat_map(|form| spelling::normal_forms(form))
            {
                rules
                    .add_line(None, &with_plain_braces(&form))
                    .map_err(invalid)?;
                // Whoever writes `*.{pem,key}` means a choice, though git would not take it as one. `{{name}}` is a name.
                if form.contains(['{', '}']) && !(form.contains("{{") && form.contains("}}")) {
                    rules.add_line(None, &form).map_err(invalid)?;
                }
            }
        }
        let is_plain = |pattern: &&String| {
            !pattern.contains(['*', '?', '[', '!']) && pattern.trim_matches('/').contains('/')
        };
        let deep_names = deny
            .iter()
            .filter(is_plain)
            .map(|pattern| pattern.trim_matches('/').to_owned())
            .collect();
        Ok(Self {
            real,
            deep_names,
            confined: true,
            ignores_case,
            policy,
            deny: rules.build().map_err(invalid)?,
        })
    }

    /// No confinement at all. Only absolute paths make sense with it.
    pub fn ambient() -> Self {
        let policy = Policy {
            verbatim: true,
            ..Policy::default()
        };
        Self {
            real: PathBuf::new(),
            confined: false,
            ignores_case: false,
            policy,
            deny: Gitignore::empty(),
            deep_names: Vec::new(),
        }
    }

    /// The same folder, with nothing denied or protected.
    pub fn without_rules(&self) -> Self {
        Self {
            real: self.real.clone(),
            confined: true,
            ..Self::ambient()
        }
    }

    pub fn path(&self) -> &Path {
        &self.real
    }

    pub fn top(&self) -> Place {
        self.place(self.real.clone(), Some(Kind::Folder))
    }

    pub(super) fn place(&self, real: PathBuf, kind: Option<Kind>) -> Place {
        Place {
            shown: self.show(&real),
            real,
            kind,
        }
    }

    /// Relative to the root, with `/`.
    fn show(&self, real: &Path) -> String {
        match real
            .strip_prefix(&self.real)
            .unwrap_or(real)
            .to_string_lossy()
        {
            path if path.is_empty() => ".".into(),
            path if cfg!(windows) => path.replace('\\', "/"),
            path => path.into_owned(),
        }
    }

    pub(super) fn contains(&self, real: &Path) -> bool {
        !self.confined || real.starts_with(&self.real)
    }

    /// Whether a rule denies `path` itself. The caller has checked its parents.
    pub(super) fn denies(&self, path: &str, is_folder: bool) -> bool {
        !self.deny.is_empty() && path != "." && self.deny.matched(path, is_folder).is_ignore()
    }

    pub(super) fn has_rules(&self) -> bool {
        !self.deny.is_empty() || self.policy.protect_git
    }

    /// Checks one name on the way to a place, as [`Self::denies`] does.
    pub(super) fn permit(&self, path: &str, is_folder: bool, intent: Intent) -> Result<()> {
        if self.denies(path, is_folder) {
            return Err(denied(path));
        }
        let name = path.rsplit('/').next().unwrap_or(path);
        if self.policy.protect_git && intent != Intent::Read && name.eq_ignore_ascii_case(".git") {
            return Err(protected(path));
        }
        Ok(())
    }
}

pub(super) fn denied(path: &str) -> Error {
    Code::NotAllowed.error(format!(
        "Access to {path} is denied by the host (the deny option). Go on without it."
    ))
}

fn protected(path: &str) -> Error {
    Code::NotAllowed.error(format!(
        "Nothing in {path} may be changed by a file tool. Use git itself."
    ))
}

/// As a gitignore line, `./secrets` or an absolute path would match nothing, and a rule that protects nothing must not
/// pass.
fn anchored(pattern: &str, roots: &[&Path]) -> Result<String> {
    if pattern.starts_with("~/")
        || pattern
            .split(std::path::is_separator)
            .any(|name| name == "..")
    {
        return Err(Code::InvalidArgument.error(format!(
            "The deny pattern {} must be relative to the root.",
            quote(pattern)
        )));
    }
    let roots = roots.iter().filter_map(|root| root.to_str()).chain(["."]);
    let prefixes = roots.flat_map(|root| spelling::separator_forms(root, cfg!(windows)));
    let rest = prefixes
        .filter_map(|prefix| pattern.strip_prefix(&prefix))
        .find(|rest| rest.starts_with(std::path::is_separator));
    Ok(rest.map_or_else(
        || pattern.to_owned(),
        |rest| rest.replace(std::path::MAIN_SEPARATOR, "/"),
    ))
}
