//! The directory walker, which every listing, search, recursive delete and checkpoint uses.
//!
//! A [`Walk`] is an iterator, so it does no more work than is taken from it. It goes depth first with names in byte
//! order, opens each folder relative to its open parent, and never enters a link. A [`Select`] steers it,
//! [`Exclusions`] tell it what to leave out, and [`cache`] lets it use what the search index knows in place of the disk.

pub mod cache;
mod checkout;
mod entry;
mod exclusions;
mod frame;
mod own_files;
pub mod rules;
mod select;
mod skip;

use std::sync::Arc;

use cache::{CachedEntry, LazyFolder, Mark, Snapshot};
pub use entry::{Entry, Status};
pub use exclusions::{Entered, Exclusions, Verdict};
use frame::{Approach, Frame};
pub use own_files::{IGNORE_FILES, OwnFiles};
pub use select::{Choice, Depth, Select};
pub use skip::{FOREIGN_FOLDERS, HEAVY_FOLDERS, Skip};

use super::{Kind, Place, Root};
use crate::cancel::Cancel;
use crate::error::{At, Code, Error, Result};

/// Each open folder holds a descriptor.
pub const MAX_DEPTH: usize = 512;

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
            let frame = Frame::first(root, start, skip, walk.select.start(), snapshot)?;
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
                fits: true,
                is_wanted_inside: false,
                problem: None,
                ruled_out_if: None,
            });
        }
        Ok(walk)
    }

    /// What could not be read of the git configuration that applies at the start. Ask before taking any entry.
    pub fn problem_at_start(&self) -> Option<Error> {
        self.stack.first()?.exclusions.problem()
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

            let known = frame.view.known(index, name, kind);
            let mut ruled_out_if = None;
            let mut cannot_match = false;
            if let Some(known) = known
                && let &CachedEntry::Indexed {
                    slot,
                    stamp,
                    needs_check,
                } = known.entry
                && let Some(snapshot) = self.snapshot
                && snapshot.rules_out(slot)
            {
                cannot_match = !needs_check;
                // A file that may be ignored goes on, since a search counts those.
                if cannot_match && frame.trusts_cache && known.mark == Mark::Plain {
                    continue;
                }
                ruled_out_if = Some(stamp);
            }

            let path = [&frame.prefix, &*text].concat();
            let is_ignored = frame.is_ignored(&path, kind, known);
            let mut verdict = frame.exclusions.judge(name, &path, kind, is_ignored);
            if matches!(verdict.status, Status::Included) {
                if cannot_match {
                    continue;
                }
                if let Some(snapshot) = self.snapshot
                    && frame.is_newly_included(known)
                {
                    snapshot.note_change();
                }
            }
            let mut entry = Entry {
                parent: frame.view.folder.clone(),
                name: name.to_owned(),
                path,
                kind,
                depth,
                status: Status::Included,
                fits: choice.fits,
                is_wanted_inside: choice.inside.is_some(),
                problem: None,
                ruled_out_if,
            };
            let is_folder = kind == Kind::Folder;
            if self.root.denies(&entry.path, is_folder) || self.denied_targets.contains(&entry.path)
            {
                entry.status = Status::Denied;
            } else if !choice.named {
                entry.status = verdict.status.clone();
                entry.problem = verdict.problem.take().map(Box::new);
            }

            if is_folder
                && matches!(entry.status, Status::Included)
                && let Some(state) = choice.inside
            {
                let parent = &frame.exclusions;
                let approach = Approach::new(parent, name, &entry.path, &verdict, choice.named);
                match Frame::inside(&mut entry, approach, known, state, self.snapshot) {
                    Ok(inside) => self.stack.extend(inside),
                    Err(error) if error.code == Code::NotFound => continue,
                    Err(error) => entry.status = Status::Unreadable(error),
                }
            }
            return Some(entry);
        }
        None
    }
}
