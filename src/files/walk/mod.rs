//! The directory walker, which every listing, search, recursive delete and checkpoint uses.
//!
//! A [`Walk`] is an iterator, so it does no more work than is taken from it. It goes depth first with names in byte
//! order, opens each folder relative to its open parent, and never enters a link. A [`Select`] steers it, [`rules`]
//! tells it what is ignored, and [`cache`] lets it use what the search index knows in place of the disk.

pub mod cache;
mod entry;
pub mod rules;
mod select;
mod skip;

use std::io;
use std::sync::Arc;

use cache::{CachedEntry, CachedFolder, FolderView, LazyFolder, Snapshot};
pub use entry::{Entry, Status};
use rules::Rules;
pub use select::{Choice, Depth, Select};
pub use skip::{HEAVY_FOLDERS, Skip};

use super::{Folder, Kind, Place, Root};
use crate::cancel::Cancel;
use crate::error::{At, Code, Error, Result, UnlessRefused};

/// Each open folder holds a descriptor.
pub const MAX_DEPTH: usize = 512;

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
