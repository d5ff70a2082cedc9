//! What an index remembers of a tree, in the form that the walker reads. The walker takes from it whatever is still
//! vouched for, by a watch or by a stamp, and goes to the disk for the rest.

use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::rules::{self, Rules};
use crate::error::{At, Result};
use crate::files::{Folder, Kind, Listing, Stamp};

/// One folder. A walk holds a snapshot, so a change copies the folders on the way to it.
#[derive(Clone, Default)]
pub struct Remembered {
    pub listing: Arc<Listing>,
    /// One for each name in the listing.
    pub notes: Vec<Note>,
    /// Its own ignore files.
    pub ignore_source: Option<Arc<str>>,
    /// They can change with no event here, so they are read every time.
    pub ignore_is_unwatched: bool,
    /// The rules under which the notes say what is ignored.
    pub rules_id: u64,
    pub stamp: Stamp,
    /// Set while every change in it is being reported.
    pub watch: Option<i32>,
    /// The listing is known to be out of date. The notes still hold for the names that remain.
    pub is_stale: bool,
    /// The filter slots of every file at any depth below, if those tell the whole story: all is watched, current and
    /// filtered, and nothing is skipped. Any change on the way here clears it.
    pub slots: Option<Arc<[u32]>>,
}

#[derive(Clone, Default)]
pub enum Note {
    /// Not skipped, and not yet looked into.
    #[default]
    Pending,
    Ignored,
    /// Being read for a filter, which is wanted only if this note is still here afterwards.
    Reading,
    /// Not to be looked into again until it changes.
    Unfit(Stamp),
    /// `must_check` is for a file that can change with no event.
    Filtered {
        slot: u32,
        stamp: Stamp,
        must_check: bool,
    },
    Folder(Arc<Remembered>),
}

impl Remembered {
    pub fn note(&self, name: &OsStr, kind: Kind) -> Option<&Note> {
        let index = self
            .listing
            .position(name)
            .filter(|&index| self.listing.get(index).is_some_and(|found| found.1 == kind))?;
        self.notes.get(index)
    }

    pub fn child(&self, name: &OsStr) -> Option<&Arc<Self>> {
        if let Note::Folder(child) = self.note(name, Kind::Folder)? {
            Some(child)
        } else {
            None
        }
    }
}

/// An index's knowledge as of the start of one search.
pub struct Recall {
    pub top: Arc<Remembered>,
    /// A bit for each filter slot whose file cannot match.
    pub ruled_out: Vec<u64>,
    /// The walk found something that the index has not caught up with.
    pub saw_change: AtomicBool,
}

impl Recall {
    #[inline]
    pub(super) fn rules_out(&self, slot: u32) -> bool {
        self.ruled_out
            .get(slot as usize / 64)
            .is_some_and(|bits| bits >> (slot % 64) & 1 == 1)
    }

    pub fn note_change(&self) {
        self.saw_change.store(true, Relaxed);
    }
}

/// A folder that is opened only when something in it is.
pub(super) struct Site {
    pub real: PathBuf,
    open: OnceLock<Folder>,
}

impl Site {
    pub fn unopened(real: PathBuf) -> Self {
        Self {
            real,
            open: OnceLock::new(),
        }
    }

    pub fn opened(folder: Folder) -> Self {
        Self {
            real: folder.real.clone(),
            open: folder.into(),
        }
    }

    pub fn folder(&self) -> io::Result<&Folder> {
        self.open.get().map_or_else(
            || Folder::open(&self.real).map(|folder| self.open.get_or_init(|| folder)),
            Ok,
        )
    }
}

/// A folder's content for one walk.
pub(super) struct View {
    pub site: Arc<Site>,
    pub listing: Arc<Listing>,
    pub known: Option<Arc<Remembered>>,
}

impl View {
    /// `name` may be `.`.
    pub fn of(
        parent: &Site,
        name: &OsStr,
        known: Option<Arc<Remembered>>,
        recall: Option<&Recall>,
    ) -> io::Result<Self> {
        if let Some(current) = known.as_ref().filter(|known| !known.is_stale) {
            let site = match current.watch {
                Some(_) => Some(Site::unopened(Folder::path_of(&parent.real, name))),
                // If the folder cannot be opened, listing it below says why.
                None => parent
                    .folder()?
                    .child(name)
                    .ok()
                    .filter(|folder| current.stamp.holds_for_folder(folder))
                    .map(Site::opened),
            };
            if let Some(site) = site {
                return Ok(Self {
                    site: Arc::new(site),
                    listing: current.listing.clone(),
                    known,
                });
            }
        }
        let (folder, listing) = parent.folder()?.enter(name)?;
        if let Some(recall) = recall.filter(|_| {
            known
                .as_ref()
                .is_some_and(|known| known.stamp.vouches() || *known.listing != listing)
        }) {
            recall.note_change();
        }
        Ok(Self {
            site: Arc::new(Site::opened(folder)),
            listing: Arc::new(listing),
            known,
        })
    }

    #[inline]
    fn current(&self) -> Option<&Remembered> {
        self.known
            .as_deref()
            .filter(|known| Arc::ptr_eq(&known.listing, &self.listing))
    }

    /// How many entries in a row, from `index` on, certainly hold no match.
    #[inline]
    pub fn ruled_out_from(&self, index: usize, recall: &Recall) -> usize {
        let all_out = |slots: &Arc<[u32]>| slots.iter().all(|&slot| recall.rules_out(slot));
        let is_out = |note: &&Note| match note {
            Note::Filtered {
                slot,
                must_check: false,
                ..
            } => recall.rules_out(*slot),
            Note::Folder(folder) => folder.slots.as_ref().is_some_and(all_out),
            _ => false,
        };
        self.current()
            .and_then(|current| current.notes.get(index..))
            .map_or(0, |notes| notes.iter().take_while(is_out).count())
    }

    #[inline]
    pub fn note(&self, index: usize, name: &OsStr, kind: Kind) -> Option<&Note> {
        self.current().map_or_else(
            || self.known.as_ref()?.note(name, kind),
            |current| current.notes.get(index),
        )
    }

    /// The rules in force inside this folder, whose path is `prefix`.
    pub fn rules(&self, above: &Rules, prefix: &str) -> Result<Rules> {
        let source = match self
            .current()
            .filter(|current| current.watch.is_some() && !current.ignore_is_unwatched)
        {
            Some(current) => current.ignore_source.clone(),
            None => rules::source(self.site.folder().at(prefix)?, &self.listing, prefix)?,
        };
        Ok(above.with(source, prefix.len()))
    }
}
