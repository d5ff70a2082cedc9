//! The directory walker, which every listing, search, recursive delete and checkpoint uses.
//!
//! A [`Walk`] is an iterator, so it does no more work than is taken from it. It goes depth first with names in byte
//! order, opens each folder relative to its open parent, and never enters a link. A [`Select`] steers it, [`rules`]
//! tells it what is ignored, and [`cache`] lets it use what the search index knows in place of the disk.

pub mod cache;
pub mod rules;

use std::ffi::{OsStr, OsString};
use std::io;
use std::sync::Arc;

use cache::{CachedEntry, CachedFolder, FolderView, LazyFolder, Snapshot};
use rules::Rules;

use super::{Folder, Kind, OpenFile, Place, Root, Stamp, Stat};
use crate::cancel::Cancel;
use crate::error::{At, Code, Error, Result, UnlessRefused};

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
pub const MAX_DEPTH: usize = 512;

#[derive(Clone, Copy)]
pub struct Skip {
    pub folders: &'static [&'static str],
    /// Whether `.gitignore` files and `.git/info/exclude` count.
    pub ignored: bool,
}

impl Skip {
    pub const NOTHING: Self = Self {
        folders: &[],
        ignored: false,
    };

    /// What a model's searches skip.
    pub const CLUTTER: Self = Self {
        folders: HEAVY_FOLDERS,
        ignored: true,
    };

    pub fn is_heavy(self, name: &OsStr, kind: Kind) -> bool {
        // In a worktree or a submodule, `.git` is a file.
        (kind == Kind::Folder || name == ".git") && self.folders.iter().any(|heavy| name == *heavy)
    }

    /// What is still skipped inside a skipped folder that the caller asked for by name.
    pub fn lifted(self) -> Self {
        if self.folders.is_empty() {
            return Self::NOTHING;
        }
        Self {
            folders: &[".git"],
            ignored: false,
        }
    }

    /// Whether an entry is included, heavy or ignored. `is_ignored` is asked only if its answer matters.
    fn status(self, name: &OsStr, kind: Kind, is_ignored: impl FnOnce() -> bool) -> Status {
        if self.is_heavy(name, kind) {
            Status::Heavy
        } else if self.ignored && is_ignored() {
            Status::Ignored
        } else {
            Status::Included
        }
    }
}

/// Decides which entries a walk is about. Each open folder has a state, from which its children's follow.
pub trait Select {
    type FolderState;
    fn start(&self) -> Self::FolderState;
    fn choose(
        &self,
        state: &Self::FolderState,
        name: &str,
        kind: Kind,
    ) -> Option<Choice<Self::FolderState>>;

    /// False only if it would choose nothing but folders here. `names` holds all the folder's names, end to end.
    fn may_choose_files(&self, _state: &Self::FolderState, _names: &[u8]) -> bool {
        true
    }
}

pub struct Choice<FolderState> {
    /// The state inside a folder, if it is to be entered.
    pub inside: Option<FolderState>,
    /// The caller spelt this name out, so it is not skipped.
    pub named: bool,
}

/// Everything, down to a number of levels.
pub struct Depth(pub usize);

impl Depth {
    pub const ANY: Self = Self(usize::MAX);
}

impl Select for Depth {
    type FolderState = usize;

    fn start(&self) -> usize {
        self.0
    }

    fn choose(&self, levels: &usize, _name: &str, _kind: Kind) -> Option<Choice<usize>> {
        Some(Choice {
            inside: (*levels > 1).then(|| levels - 1),
            named: false,
        })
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
    parent: Arc<LazyFolder>,
    pub(super) name: OsString,
    /// Relative to the root, with `/`.
    pub path: String,
    pub kind: Kind,
    /// 1 for a child of the starting folder.
    pub depth: usize,
    pub status: Status,
    /// The index rules this file out, provided that it still has this stamp.
    ruled_out_if: Option<Stamp>,
}

impl Entry {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn require_included(&self) -> Result<()> {
        match &self.status {
            Status::Unreadable(error) => Err(error.clone()),
            Status::Denied => Err(super::root::denied(&self.path)),
            _ => Ok(()),
        }
    }

    /// The folder that it is in.
    pub(super) fn folder(&self) -> io::Result<&Folder> {
        self.parent.folder()
    }

    pub fn stat(&self) -> io::Result<Stat> {
        self.folder()?.stat(&self.name)
    }

    pub fn open(&self) -> io::Result<OpenFile> {
        self.folder()?.open_file(&self.name)
    }

    /// Whether the index shows that this file cannot match. Checking the stamp costs a system call, so it is left to
    /// the thread that would otherwise read the file.
    pub fn is_ruled_out(&self, snapshot: &Snapshot) -> bool {
        let Some(stamp) = self.ruled_out_if else {
            return false;
        };
        let is_unchanged = self
            .folder()
            .is_ok_and(|folder| stamp.matches_entry(folder, &self.name));
        if !is_unchanged {
            snapshot.note_change();
        }
        is_unchanged
    }

    pub(super) fn place(&self) -> Place {
        Place {
            real: self.parent.real.join(&self.name),
            shown: self.path.clone(),
            kind: Some(self.kind),
        }
    }
}

/// A folder that the walk is inside of.
struct Frame<FolderState> {
    view: FolderView,
    /// The index in the listing of the next entry to look at.
    next: usize,
    /// The folder's path: empty, or ending in `/`.
    prefix: String,
    state: FolderState,
    skip: Skip,
    rules: Rules,
    /// The cache decided what is ignored under these same rules, or this walk ignores nothing.
    trusts_cache: bool,
    /// Whether the [`Select`] may choose any file here. It is asked when the frame is first used.
    wants_files: Option<bool>,
}

/// Yields every entry that its [`Select`] chooses, a folder before its content. Only [`Status::Included`] folders are
/// entered. It ends early when cancelled, so check the flag before trusting that it is complete.
pub struct Walk<'a, S: Select> {
    root: &'a Root,
    denied_targets: Arc<[String]>,
    select: S,
    snapshot: Option<&'a Snapshot>,
    cancel: &'a Cancel,
    stack: Vec<Frame<S::FolderState>>,
    /// The start, when that is not a folder.
    single: Option<Entry>,
    /// The depth of the folder that this walk is inside of, when it was split off from another.
    base: usize,
}

impl<'a, S: Select> Walk<'a, S> {
    pub fn new(
        root: &'a Root,
        start: &Place,
        skip: Skip,
        select: S,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        Self::with_snapshot(None, root, start, skip, select, cancel)
    }

    /// The same walk with less I/O, and without the files that `snapshot` is sure cannot match.
    pub fn with_snapshot(
        snapshot: Option<&'a Snapshot>,
        root: &'a Root,
        start: &Place,
        skip: Skip,
        select: S,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let mut walk = Self {
            root,
            denied_targets: root.denied_targets()?.into(),
            select,
            snapshot,
            cancel,
            stack: Vec::new(),
            single: None,
            base: 0,
        };
        let kind = start.kind.ok_or_else(|| Error::missing(&start.shown))?;
        if kind == Kind::Folder {
            let frame = walk.first_frame(start, skip)?;
            walk.stack.push(frame);
        } else {
            let parent = start.parent().at(&start.shown)?;
            walk.single = Some(Entry {
                parent: Arc::new(LazyFolder::opened(parent)),
                name: start.name().to_owned(),
                path: start.shown.clone(),
                kind,
                depth: 0,
                status: Status::Included,
                ruled_out_if: None,
            });
        }
        Ok(walk)
    }

    fn first_frame(&self, start: &Place, skip: Skip) -> Result<Frame<S::FolderState>> {
        let (skip, rules) = rules_above(self.root, start, skip)?;
        let mut cached = None;
        if let Some(snapshot) = self.snapshot
            && let Ok(relative) = start.real.strip_prefix(self.root.path())
        {
            cached = snapshot.folder(relative).cloned();
        }
        let folder = LazyFolder::unopened(start.real.clone());
        let view = FolderView::of(&folder, ".".as_ref(), cached, self.snapshot).at(&start.shown)?;
        let prefix = if start.shown == "." {
            String::new()
        } else {
            format!("{}/", start.shown.trim_end_matches('/'))
        };
        Frame::new(
            view,
            prefix,
            self.select.start(),
            skip,
            &rules,
            self.snapshot,
        )
    }
}

impl<FolderState> Frame<FolderState> {
    fn new(
        view: FolderView,
        prefix: String,
        state: FolderState,
        skip: Skip,
        above: &Rules,
        snapshot: Option<&Snapshot>,
    ) -> Result<Self> {
        let rules = if skip.ignored {
            view.rules(above, &prefix)?
        } else {
            Rules::default()
        };
        let has_same_rules = |cached: &Arc<CachedFolder>| cached.rules_id == rules.id();
        let trusts_cache = !skip.ignored || view.cached.as_ref().is_none_or(has_same_rules);
        if !trusts_cache && let Some(snapshot) = snapshot {
            snapshot.note_change();
        }
        Ok(Self {
            view,
            next: 0,
            prefix,
            state,
            skip,
            rules,
            trusts_cache,
            wants_files: None,
        })
    }

    /// Moves past a run of entries that `select` or the index can reject in bulk.
    #[inline]
    fn skip_unwanted(
        &mut self,
        select: &impl Select<FolderState = FolderState>,
        snapshot: Option<&Snapshot>,
    ) {
        let listing = &self.view.listing;
        let wants_files = *self
            .wants_files
            .get_or_insert_with(|| select.may_choose_files(&self.state, listing.packed_names()));
        if !wants_files {
            self.next += listing.files_from(self.next);
        }
        if let Some(snapshot) = snapshot
            && self.trusts_cache
            && !snapshot.ruled_out.is_empty()
        {
            self.next += self.view.ruled_out_from(self.next, snapshot);
        }
    }

    #[inline]
    fn is_ignored(&self, path: &str, kind: Kind, cached: Option<&CachedEntry>) -> bool {
        match cached {
            Some(cached) if self.trusts_cache => matches!(cached, CachedEntry::Ignored),
            _ => self.rules.ignores(path, kind == Kind::Folder),
        }
    }

    /// Makes the frame for `folder`, which is one of this frame's entries.
    fn enter(
        &self,
        folder: &Entry,
        cached: Option<&CachedEntry>,
        state: FolderState,
        skip: Skip,
        snapshot: Option<&Snapshot>,
    ) -> Result<Self> {
        if folder.depth >= MAX_DEPTH {
            let too_deep = io::Error::other(format!("it is more than {MAX_DEPTH} folders deep"));
            return Err(too_deep).at(&folder.path);
        }
        let cached = match cached {
            Some(CachedEntry::Folder(cached)) => Some(cached.clone()),
            _ => None,
        };
        let view =
            FolderView::of(&folder.parent, &folder.name, cached, snapshot).at(&folder.path)?;
        let prefix = [&folder.path, "/"].concat();
        Self::new(view, prefix, state, skip, &self.rules, snapshot)
    }
}

impl<S: Select + Clone> Walk<'_, S> {
    /// Takes the content of the folder just entered out of this walk, as a walk of its own for another thread.
    pub fn split_off(&mut self, folder: &Entry) -> Option<Self> {
        let was_entered = self.base + self.stack.len() > folder.depth;
        if !was_entered {
            return None;
        }
        let frame = self.stack.pop()?;
        Some(Self {
            denied_targets: self.denied_targets.clone(),
            select: self.select.clone(),
            stack: vec![frame],
            single: None,
            base: folder.depth,
            ..*self
        })
    }
}

impl<S: Select> Iterator for Walk<'_, S> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        while !self.cancel.is_cancelled() {
            let depth = self.base + self.stack.len();
            let Some(frame) = self.stack.last_mut() else {
                return self.single.take();
            };
            frame.skip_unwanted(&self.select, self.snapshot);
            let index = frame.next;
            let Some((name, kind)) = frame.view.listing.get(index) else {
                self.stack.pop();
                continue;
            };
            frame.next += 1;
            let text = frame.view.listing.text(index);
            let Some(choice) = self.select.choose(&frame.state, &text, kind) else {
                continue;
            };

            let cached = frame.view.cached_entry(index, name, kind);
            let mut ruled_out_if = None;
            if let Some(&CachedEntry::Indexed {
                slot,
                stamp,
                needs_check,
            }) = cached
                && let Some(snapshot) = self.snapshot
                && snapshot.rules_out(slot)
            {
                if frame.trusts_cache && !needs_check {
                    continue;
                }
                ruled_out_if = Some(stamp);
            }

            let path = [&frame.prefix, &*text].concat();
            let mut skip = frame.skip;
            let mut status = skip.status(name, kind, || frame.is_ignored(&path, kind, cached));
            if self.root.denies(&path, kind == Kind::Folder) || self.denied_targets.contains(&path)
            {
                status = Status::Denied;
            } else if choice.named && !matches!(status, Status::Included) {
                status = Status::Included;
                skip = skip.lifted();
            }
            let mut entry = Entry {
                parent: frame.view.folder.clone(),
                name: name.to_owned(),
                path,
                kind,
                depth,
                status,
                ruled_out_if,
            };

            if kind == Kind::Folder
                && matches!(entry.status, Status::Included)
                && let Some(state) = choice.inside
            {
                match frame.enter(&entry, cached, state, skip, self.snapshot) {
                    Ok(inside) => self.stack.push(inside),
                    Err(error) if error.code == Code::NotFound => continue,
                    Err(error) => entry.status = Status::Unreadable(error),
                }
            }
            return Some(entry);
        }
        None
    }
}

/// What is skipped, and which ignore rules are in force, on reaching `start` from the root.
fn rules_above(root: &Root, start: &Place, skip: Skip) -> Result<(Skip, Rules)> {
    let mut rules = Rules::default();
    if skip.folders.is_empty() {
        return Ok((skip, rules));
    }
    let Ok(relative) = start.real.strip_prefix(root.path()) else {
        return Ok((skip, rules));
    };
    let mut path = String::new();
    let mut real = root.path().to_owned();
    for name in relative {
        if skip.ignored {
            let folder = Folder::open(&real).at(&start.shown)?;
            let listing = folder.list().at(&start.shown).unless_refused()?;
            let source = rules::source(&folder, &listing.unwrap_or_default(), &path)?;
            rules = rules.with(source, path.len());
        }
        path.push_str(&name.to_string_lossy());
        let status = skip.status(name, Kind::Folder, || rules.ignores(&path, true));
        if !matches!(status, Status::Included) {
            return Ok((skip.lifted(), Rules::default()));
        }
        path.push('/');
        real.push(name);
    }
    Ok((skip, rules))
}
