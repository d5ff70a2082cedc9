//! The ignore rules in force in one folder, and which paths they ignore. There is no I/O here.
//!
//! Of the lines that match a path, the last in the innermost file decides. Any `.ignore` file outranks all of git's,
//! as it does for ripgrep.

use std::borrow::Cow;
use std::sync::Arc;

use ignore::Match;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::files::git::Patterns;
pub use crate::files::git::with_plain_braces;

/// Turns a walk's paths into paths relative to one folder, which may be above the root.
#[derive(Clone)]
pub struct Base {
    /// How much of a walk's path leads to the folder, or to the root if the folder is above it.
    pub prefix_len: usize,
    /// The way from a folder above the root down to the root. It is empty, or ends in `/`.
    pub lead: String,
}

impl Base {
    /// For the folder whose path is `prefix`.
    pub fn at(prefix: &str) -> Self {
        Self {
            prefix_len: prefix.len(),
            lead: String::new(),
        }
    }

    pub fn relative<'a>(&self, path: &'a str) -> Cow<'a, str> {
        let rest = &path[self.prefix_len..];
        if self.lead.is_empty() {
            Cow::Borrowed(rest)
        } else {
            Cow::Owned([&self.lead, rest].concat())
        }
    }
}

/// The two kinds of ignore file, the weaker first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A `.gitignore`, or one of a repository's excludes files.
    Git,
    DotIgnore,
}

#[derive(Clone)]
struct Layer {
    origin: Origin,
    patterns: Arc<Patterns>,
    base: Base,
}

#[derive(Clone, Default)]
pub struct Rules {
    /// The weakest first.
    layers: Vec<Layer>,
    ignores_case: bool,
    /// The folder is ignored itself, or lies in one that is. No line can bring back what is in such a folder.
    ignores_all: bool,
    id: u64,
}

impl Rules {
    /// The same for any rules that were made by the same steps.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Adds a file that outranks the others of its kind.
    pub fn add(&mut self, origin: Origin, patterns: Arc<Patterns>, base: Base) {
        let at = self.layers.partition_point(|layer| layer.origin <= origin);
        self.record(b"add", [origin as u64, patterns.id, base.prefix_len as u64]);
        self.id = xxh3_64_with_seed(base.lead.as_bytes(), self.id);
        let layer = Layer {
            origin,
            patterns,
            base,
        };
        self.layers.insert(at, layer);
    }

    /// Git's rules stop at the top of another repository.
    pub fn enter_repository(&mut self, ignores_case: bool) {
        self.layers.retain(|layer| layer.origin != Origin::Git);
        self.ignores_case = ignores_case;
        self.ignores_all = false;
        self.record(b"repository", [u64::from(ignores_case)]);
    }

    pub fn ignore_all(&mut self) {
        self.ignores_all = true;
        self.record(b"all", []);
    }

    pub fn ignores_all(&self) -> bool {
        self.ignores_all
    }

    /// Removes the lines that ignore `path`, and no others.
    pub fn lift(&mut self, path: &str, is_folder: bool) {
        if std::mem::take(&mut self.ignores_all) {
            self.record(b"not all", []);
        }
        while let Some((index, line)) = self.ignoring_line(path, is_folder) {
            let patterns = &self.layers[index].patterns;
            let fewer = patterns.without(line);
            if fewer.id == patterns.id {
                break;
            }
            self.record(b"lift", [index as u64, fewer.id]);
            self.layers[index].patterns = fewer;
        }
    }

    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        self.ignores_all || self.ignoring_line(path, is_folder).is_some()
    }

    /// The line that decides about `path` and the index of its layer, if that line ignores it.
    fn ignoring_line(&self, path: &str, is_folder: bool) -> Option<(usize, &str)> {
        for (index, layer) in self.layers.iter().enumerate().rev() {
            let path = layer.base.relative(path);
            match layer.patterns.matched(&path, is_folder, self.ignores_case) {
                Match::None => {}
                Match::Ignore(line) => return Some((index, line)),
                Match::Whitelist(_) => return None,
            }
        }
        None
    }

    /// Makes the id depend on one more step.
    fn record<const N: usize>(&mut self, step: &[u8], details: [u64; N]) {
        self.id = xxh3_64_with_seed(step, self.id);
        for detail in details {
            self.id = xxh3_64_with_seed(&detail.to_le_bytes(), self.id);
        }
    }
}
