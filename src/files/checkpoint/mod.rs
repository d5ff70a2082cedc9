//! A checkpoint lets the host review and undo what the file tools have done since it was made.
//!
//! Making one copies nothing. Instead every commit runs inside [`Checkpoints::around`], and each checkpoint gains an
//! [`Entry`] for a path when a commit first alters it. The [`journal`] saves paths before a commit, [`record`] updates
//! the entries after it, [`blobs`] holds the old content, [`review`] compares that with the disk, and [`restore`] puts
//! it back. What a command changes passes through none of this, and counts as someone else's change.
//!
//! # Invariants
//!
//! 1. **Old content is saved before it is changed.** [`touched`] lists every path that a commit may alter, with its
//!    [`hard_links`], and `Journal::save` reads each one, copying its content to the blob store unless every checkpoint
//!    has the path already. If that fails or would pass a limit, the commit does not start. Otherwise a restore would
//!    have nothing to put back.
//! 2. **Every change is recorded, even one that failed.** `Journal::record` runs after the commit, under the same hold
//!    of the lock as `save`, and cannot fail: a path that cannot be read gets a predicted state. It sets an entry's
//!    `first` state once, and its `last` state each time. A file that differs from `last` later, or did between two
//!    commits (`disturbed`), was changed by someone else, and a restore discards that only when forced. With a wrong
//!    `last`, a restore would refuse to undo our own change, or destroy the user's without asking.
//! 3. **A restore never leaves the blob store with the only copy of a file that it keeps.** The store ends with the
//!    process, so a kill at that moment would lose the file. Each entry's `checkpoint_path` says where the file now at
//!    its path came from, which lets a restore undo a move by moving, and remove things only at the end.
//! 4. **Content is kept while any entry's `first` state names it.** `Journal::free_unused_content` frees the rest, so
//!    it must not run between a `save` and its `record`, when the new content has no entry yet.

mod blobs;
mod hard_links;
mod journal;
mod layout;
mod record;
mod restore;
mod review;
mod state;
mod touched;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use journal::Journal;
use record::Outcome;
pub use review::Changed;
use state::{LastState, PathState};
use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::folder::{Identity, Owner};
use super::plan::Change;
use super::{Intent, Place, Root};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::limits::Limits;

const MAX_CHECKPOINTS: usize = 10_000;

pub struct Checkpoints {
    journal: RwLock<Journal>,
}

#[derive(Default)]
struct Checkpoint {
    /// In path order, so a folder comes before its content.
    paths: BTreeMap<PathBuf, Entry>,
}

struct Entry {
    /// What was at the path before our first change to it.
    first: PathState,
    last: LastState,
    /// Where what we left here was at the checkpoint. `None` if it is new, or nothing is here.
    checkpoint_path: Option<PathBuf>,
    /// Someone else changed this path before one of our changes to it, or changed a file that we then moved here.
    disturbed: bool,
    /// The owner of `first`.
    owner: Option<Owner>,
    /// The identity of `first`, if it had hard links.
    shared: Option<Identity>,
}

impl Checkpoints {
    pub fn new(limits: &Limits) -> Self {
        Self {
            journal: RwLock::new(Journal::new(limits)),
        }
    }

    async fn read(&self, cancel: &Cancel) -> Result<RwLockReadGuard<'_, Journal>> {
        cancel.race(self.journal.read()).await
    }

    async fn write(&self, cancel: &Cancel) -> Result<RwLockWriteGuard<'_, Journal>> {
        cancel.race(self.journal.write()).await
    }

    pub async fn create(&self, cancel: &Cancel) -> Result<String> {
        let mut journal = self.write(cancel).await?;
        if journal.checkpoints.len() >= MAX_CHECKPOINTS {
            return Err(Code::TooLarge.error(format!(
                "There are {MAX_CHECKPOINTS} checkpoints already. Drop some first."
            )));
        }
        let id = format!("cp_{:012x}", fastrand::u64(..1 << 48));
        journal
            .checkpoints
            .insert(id.clone(), Checkpoint::default());
        Ok(id)
    }

    pub async fn remove(&self, id: &str, cancel: &Cancel) -> Result<()> {
        let mut journal = self.write(cancel).await?;
        journal.get(id)?;
        journal.checkpoints.remove(id);
        if journal.checkpoints.is_empty() {
            journal.hard_links.clear();
        }
        journal.free_unused_content();
        Ok(())
    }

    pub async fn clear(&self) {
        let mut journal = self.journal.write().await;
        *journal = Journal::new(&journal.limits);
    }

    /// Runs `apply` once there is a way back from `changes`, and not at all if there can be none.
    pub(super) async fn around(
        &self,
        root: &Root,
        changes: &[Change],
        cancel: &Cancel,
        apply: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let journal = self.read(cancel).await?;
        if journal.checkpoints.is_empty() {
            return apply();
        }
        drop(journal);
        let mut journal = self.write(cancel).await?;
        let limit = journal.limits.checkpoint_paths;
        let places = touched::places(root, changes, &mut journal.hard_links, limit, cancel)?;
        let saved = journal.save(places, cancel)?;
        let before = journal::layout_of(&saved);
        let after = touched::predict(&before, changes);

        let result = apply();
        // Even a failure is recorded, in case part of it stands.
        let likely = if result.is_ok() { &after } else { &before };
        journal.record(
            saved,
            &Outcome {
                likely,
                possible: &after,
                error: result.as_ref().err(),
            },
        );
        if result.is_err() {
            journal.free_unused_content();
        }
        result
    }
}

impl Checkpoint {
    /// A path as `changes` gave it is taken as it stands, even if it now leads elsewhere or through a file.
    fn locate(&self, root: &Root, path: &str, intent: Intent) -> Result<Place> {
        let real = root.path().join(path);
        if self.paths.contains_key(&real) {
            Ok(root.place(real, None))
        } else {
            root.resolve(path, intent)
        }
    }

    /// The touched paths at or under `only`, or all of them.
    fn paths_under(&self, root: &Root, only: Option<&[String]>) -> Result<BTreeSet<&Path>> {
        let Some(only) = only else {
            return Ok(self.paths.keys().map(PathBuf::as_path).collect());
        };
        let mut chosen = BTreeSet::new();
        for path in only {
            let mut top = self.locate(root, path, Intent::Unlink)?.real;
            if !self.paths.contains_key(&top) {
                let place = root.resolve(path, Intent::Read)?;
                if place.kind.is_none() && !self.paths.contains_key(&place.real) {
                    return Err(Error::missing(&place.shown)
                        .and("Give paths as changes() lists them, or their folders."));
                }
                top = place.real;
            }
            let from_top = self
                .paths
                .range(top.clone()..)
                .map(|(path, _)| path.as_path());
            chosen.extend(from_top.take_while(|path| path.starts_with(&top)));
        }
        Ok(chosen)
    }
}
