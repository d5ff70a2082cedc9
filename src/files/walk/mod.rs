//! The one walker. It goes depth first with names in byte order, opens each folder relative to its open parent, never
//! enters a link, and does no more work than is taken from it.

mod rules;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::sync::Arc;

use rules::Rules;

use super::folder::{Folder, Kind, Listing, Stat};
use super::{Place, Root};
use crate::cancel::Cancel;
use crate::error::{At, Error, Result};

/// Dependencies, build output and caches: large, and rarely what is being looked for.
pub const HEAVY_FOLDERS: &[&str] = &[
    "node_modules",
    ".git",
    ".next",
    ".nuxt",
    "dist",
    "build",
    ".output",
    "__pycache__",
    ".venv",
    "venv",
    ".tox",
    "vendor",
    ".bundle",
    "coverage",
    ".cache",
    ".turbo",
    ".parcel-cache",
];

/// Each open folder holds a descriptor.
const DEEPEST: usize = 512;

#[derive(Clone, Copy)]
pub struct Skip {
    pub folders: &'static [&'static str],
    /// Whether `.gitignore` files and `.git/info/exclude` count.
    pub ignored: bool,
}

impl Skip {
    pub const NOTHING: Self = Self { folders: &[], ignored: false };

    /// What is still skipped inside a skipped folder that the caller asked for by name.
    pub fn lifted(self) -> Self {
        Self { folders: if self.folders.is_empty() { &[] } else { &[".git"] }, ignored: false }
    }
}

/// Decides which entries a walk is about. Each open folder has a state, from which its children's follow.
pub trait Select {
    type State;
    fn start(&self) -> Self::State;
    fn choose(&self, state: &Self::State, name: &str, kind: Kind) -> Option<Choice<Self::State>>;
}

pub struct Choice<State> {
    /// The state inside a folder, if it is to be entered.
    pub inside: Option<State>,
    /// The caller spelt this name out, so it is not skipped.
    pub named: bool,
}

/// Everything, down to a number of levels.
pub struct Depth(pub usize);

impl Depth {
    pub const ANY: Self = Self(usize::MAX);
}

impl Select for Depth {
    type State = usize;

    fn start(&self) -> usize {
        self.0
    }

    fn choose(&self, levels: &usize, _name: &str, _kind: Kind) -> Option<Choice<usize>> {
        Some(Choice { inside: (*levels > 1).then(|| levels - 1), named: false })
    }
}

pub enum Status {
    Included,
    /// One of [`Skip::folders`].
    Heavy,
    Ignored,
    Denied,
    /// A folder that could not be entered.
    Unreadable(Error),
}

pub struct Entry {
    pub(super) folder: Arc<Folder>,
    pub(super) name: OsString,
    /// Relative to the root, with `/`.
    pub path: String,
    pub kind: Kind,
    /// 1 for a child of the starting folder.
    pub depth: usize,
    pub status: Status,
}

impl Entry {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn stat(&self) -> io::Result<Stat> {
        self.folder.stat(&self.name)
    }

    pub fn open(&self) -> io::Result<File> {
        self.folder.open_file(&self.name)
    }

    pub(super) fn place(&self) -> Place {
        Place { real: self.folder.real.join(&self.name), shown: self.path.clone(), kind: Some(self.kind) }
    }
}

struct Frame<State> {
    folder: Arc<Folder>,
    listing: Listing,
    next: usize,
    /// Empty, or ending in `/`.
    prefix: String,
    state: State,
    skip: Skip,
    rules: Rules,
}

/// Yields every entry that its [`Select`] chooses, a folder before its content. Only [`Status::Included`] folders are
/// entered. It ends early when cancelled, so check the flag before trusting that it is complete.
pub struct Walk<'a, S: Select> {
    root: &'a Root,
    select: S,
    cancel: &'a Cancel,
    stack: Vec<Frame<S::State>>,
    /// The start, when that is not a folder.
    single: Option<Entry>,
    /// The depth of the folder that this walk is inside of, when it was split off from another.
    base: usize,
}

impl<'a, S: Select> Walk<'a, S> {
    pub fn new(root: &'a Root, start: &Place, skip: Skip, select: S, cancel: &'a Cancel) -> Result<Self> {
        let mut walk = Self { root, select, cancel, stack: Vec::new(), single: None, base: 0 };
        let (path, kind) = (start.shown.clone(), start.kind.ok_or_else(|| Error::missing(&start.shown))?);
        if kind != Kind::Folder {
            let (folder, name) = (Arc::new(start.parent().at(&path)?), start.name().to_owned());
            walk.single = Some(Entry { folder, name, path, kind, depth: 0, status: Status::Included });
            return Ok(walk);
        }
        let (skip, rules) = rules_above(root, start, skip).at(&path)?;
        let opened = Folder::open(&start.real).and_then(|folder| folder.enter(".".as_ref())).at(&path)?;
        let prefix = if path == "." { String::new() } else { format!("{}/", path.trim_end_matches('/')) };
        walk.push(opened, prefix, walk.select.start(), skip, &rules);
        Ok(walk)
    }

    fn push(
        &mut self,
        (folder, listing): (Folder, Listing),
        prefix: String,
        state: S::State,
        skip: Skip,
        above: &Rules,
    ) {
        let rules = if skip.ignored { above.with(&folder, &listing, prefix.len()) } else { Rules::default() };
        self.stack.push(Frame { folder: Arc::new(folder), listing, next: 0, prefix, state, skip, rules });
    }

    fn enter(&mut self, entry: &Entry, state: S::State, skip: Skip, above: &Rules) -> io::Result<()> {
        if entry.depth >= DEEPEST {
            return Err(io::Error::other(format!("it is more than {DEEPEST} folders deep")));
        }
        self.push(entry.folder.enter(&entry.name)?, format!("{}/", entry.path), state, skip, above);
        Ok(())
    }
}

impl<S: Select + Clone> Walk<'_, S> {
    /// Takes the content of the folder just entered out of this walk, as a walk of its own for another thread.
    pub fn split_off(&mut self, folder: &Entry) -> Option<Self> {
        let frame = (self.base + self.stack.len() > folder.depth).then(|| self.stack.pop()).flatten()?;
        Some(Self { select: self.select.clone(), stack: vec![frame], single: None, base: folder.depth, ..*self })
    }
}

impl<S: Select> Iterator for Walk<'_, S> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        while !self.cancel.is_cancelled() {
            let depth = self.base + self.stack.len();
            let Some(frame) = self.stack.last_mut() else { return self.single.take() };
            let Some((name, kind)) = frame.listing.get(frame.next) else {
                self.stack.pop();
                continue;
            };
            frame.next += 1;
            // Checking is far quicker than converting, and nearly every name passes.
            let shown = name.to_str().map_or_else(|| name.to_string_lossy(), Into::into);
            let Some(choice) = self.select.choose(&frame.state, &shown, kind) else { continue };

            let path = [&frame.prefix, &*shown].concat();
            let (status, skip) = match skipped(frame.skip, &frame.rules, &path, name, kind) {
                _ if self.root.denies(&path, kind == Kind::Folder) => (Status::Denied, frame.skip),
                Some(_) if choice.named => (Status::Included, frame.skip.lifted()),
                reason => (reason.unwrap_or(Status::Included), frame.skip),
            };
            let mut entry = Entry { folder: frame.folder.clone(), name: name.to_owned(), path, kind, depth, status };
            if let (Kind::Folder, Status::Included, Some(state)) = (kind, &entry.status, choice.inside) {
                let rules = frame.rules.clone();
                match self.enter(&entry, state, skip, &rules) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                    Err(error) => entry.status = Status::Unreadable(Error::io(&error, &entry.path)),
                    Ok(()) => {}
                }
            }
            return Some(entry);
        }
        None
    }
}

fn skipped(skip: Skip, rules: &Rules, path: &str, name: &OsStr, kind: Kind) -> Option<Status> {
    // In a worktree or a submodule, `.git` is a file.
    if (kind == Kind::Folder || name == ".git") && skip.folders.iter().any(|heavy| name == *heavy) {
        return Some(Status::Heavy);
    }
    (skip.ignored && rules.ignores(path, kind == Kind::Folder)).then_some(Status::Ignored)
}

/// What is in force on reaching `start` from the root.
fn rules_above(root: &Root, start: &Place, skip: Skip) -> io::Result<(Skip, Rules)> {
    let (mut rules, mut path) = (Rules::default(), String::new());
    let names = start.real.strip_prefix(root.path()).ok().filter(|_| !skip.folders.is_empty());
    let mut real = root.path().to_owned();
    for name in names.into_iter().flatten() {
        if skip.ignored {
            let folder = Folder::open(&real)?;
            rules = rules.with(&folder, &folder.list().unwrap_or_default(), path.len());
        }
        path.push_str(&name.to_string_lossy());
        if skipped(skip, &rules, &path, name, Kind::Folder).is_some() {
            return Ok((skip.lifted(), Rules::default()));
        }
        path.push('/');
        real.push(name);
    }
    Ok((skip, rules))
}
