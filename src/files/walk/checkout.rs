//! The repository that a walk is in, and the rules that it lays on the root from above.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::rules::{Base, Origin, Rules};
use crate::error::Result;
use crate::files::Kind;
use crate::files::git::{Git, Repository, Tracked};

/// One walk's view of a repository.
pub struct Checkout {
    git: Arc<Git>,
    pub repository: Arc<Repository>,
    /// The top of the repository.
    base: Base,
    /// Git's index matters only for an entry that would be left out, so it is looked at when the first one is met.
    tracked: OnceLock<Result<Arc<Tracked>>>,
}

impl Checkout {
    /// Enters `repository`, whose top is at `base`. Its excludes files take the place of git's rules in `rules`.
    pub fn enter(
        git: &Arc<Git>,
        repository: Arc<Repository>,
        base: Base,
        rules: &mut Rules,
    ) -> Arc<Self> {
        rules.enter_repository(repository.ignores_case());
        for patterns in &repository.excludes {
            rules.add(Origin::Git, patterns.clone(), base.clone());
        }
        Arc::new(Self {
            git: git.clone(),
            repository,
            base,
            tracked: OnceLock::new(),
        })
    }

    /// The repository whose top is above the folder `real`, with the rules that reach that folder from there. `prefix`
    /// is the folder's path in the walk.
    pub fn above(git: &Arc<Git>, real: &Path, prefix: &str) -> Result<Option<(Arc<Self>, Rules)>> {
        // If the folder is itself the top, entering it finds that.
        let Some(top) = git.nearest_top(real)?.filter(|top| *top != real) else {
            return Ok(None);
        };
        let Some(repository) = git.repository_at(top)? else {
            return Ok(None);
        };
        let way = real.strip_prefix(top).unwrap_or(real);
        let names: Vec<_> = way
            .iter()
            .map(|name| name.to_string_lossy() + "/")
            .collect();
        let base_at = |depth: usize| Base {
            prefix_len: prefix.len(),
            lead: names[depth..].concat(),
        };

        let mut rules = Rules::default();
        let mut folder = top.to_owned();
        let checkout = Self::enter(git, repository.clone(), base_at(0), &mut rules);
        // The same rules, for paths that start at the top of the repository. They test the folders on the way down.
        let mut from_top = Rules::default();
        Self::enter(git, repository.clone(), Base::at(""), &mut from_top);
        let mut path = String::new();
        for (depth, name) in way.iter().enumerate() {
            for (origin, file) in [(Origin::Git, ".gitignore"), (Origin::DotIgnore, ".ignore")] {
                if let Some(patterns) = git.outer_patterns(&folder.join(file))? {
                    rules.add(origin, patterns.clone(), base_at(depth));
                    from_top.add(origin, patterns, Base::at(&path));
                }
            }
            path += &name.to_string_lossy();
            // Rules that ignore the root, as a repository of dotfiles has, were not written with it in mind.
            if from_top.ignores(&path, true) {
                let mut none = Rules::default();
                none.enter_repository(repository.ignores_case());
                return Ok(Some((checkout, none)));
            }
            path.push('/');
            folder.push(name);
        }
        Ok(Some((checkout, rules)))
    }

    /// Whether git tracks the file at `path`, or anything in the folder at `path`.
    pub fn tracks(&self, path: &str, kind: Kind) -> Result<bool> {
        let tracked = self
            .tracked
            .get_or_init(|| self.git.tracked(&self.repository));
        let tracked = tracked.as_ref().map_err(Clone::clone)?;
        let path = self.base.relative(path);
        if kind == Kind::Folder {
            Ok(tracked.has_any_in(&path))
        } else {
            Ok(tracked.has(&path))
        }
    }
}
