//! Makes changes to one file take turns, so that an edit is never made to content that another is about to replace.
//!
//! Within this process a lock on a folder covers all that is in it. Between processes, [`Claim`] covers the names
//! themselves. Other programs take neither, which is why a commit also checks the files once more at the last moment.

mod claim;

use std::path::PathBuf;

pub use claim::Claim;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::folder::Identity;
use super::{Place, Stat};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::runtime;

static HELD: Mutex<Vec<Key>> = Mutex::new(Vec::new());
static RELEASED: Notify = Notify::const_new();

#[derive(Clone, PartialEq)]
struct Key {
    path: PathBuf,
    /// For a file with several names.
    shared: Option<Identity>,
}

impl Key {
    fn of(place: &Place) -> Result<Self> {
        Ok(Self {
            path: place.real.clone(),
            shared: place.stat()?.and_then(Stat::shared),
        })
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.path.starts_with(&other.path)
            || other.path.starts_with(&self.path)
            || (self.shared.is_some() && self.shared == other.shared)
    }
}

pub struct Lock {
    keys: Vec<Key>,
    claim: Option<Claim>,
}

impl Lock {
    /// Takes all the places at once, so two callers can never each hold what the other waits for.
    pub async fn on(places: &[&Place], cancel: &Cancel) -> Result<Self> {
        let mut lock = Self::in_this_process(keys_of(places)?, cancel).await?;
        lock.claim = Some(Claim::on_keys(&lock.keys, cancel).await?);
        Ok(lock)
    }

    /// For a caller that may change anything in `folders`, and takes a [`Claim`] for each change itself.
    pub async fn on_trees(folders: Vec<Place>, cancel: &Cancel) -> Result<Self> {
        let key = |folder: Place| Key {
            path: folder.real,
            shared: None,
        };
        Self::in_this_process(folders.into_iter().map(key).collect(), cancel).await
    }

    async fn in_this_process(keys: Vec<Key>, cancel: &Cancel) -> Result<Self> {
        let taken = runtime::wait_until(&RELEASED, || try_take(&keys));
        cancel.race(taken).await?;
        Ok(Self { keys, claim: None })
    }
}

fn keys_of(places: &[&Place]) -> Result<Vec<Key>> {
    places.iter().map(|place| Key::of(place)).collect()
}

fn try_take(keys: &[Key]) -> bool {
    let mut held = HELD.lock();
    let is_in_the_way = |theirs: &Key| keys.iter().any(|ours| ours.overlaps(theirs));
    if held.iter().any(is_in_the_way) {
        return false;
    }
    held.extend_from_slice(keys);
    true
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.claim = None;
        HELD.lock().retain(|key| !self.keys.contains(key));
        RELEASED.notify_waiters();
    }
}
