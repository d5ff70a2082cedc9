//! Makes changes to one file take turns, so that an edit is never made to content that another is about to replace.
//!
//! Within this process a lock on a folder covers all that is in it. Between processes, [`Claim`] covers the names
//! themselves. Other programs take neither, which is why a commit also checks the files once more at the last moment.

mod claim;

use std::path::PathBuf;

pub use claim::Claim;
use parking_lot::{Condvar, Mutex};

use super::folder::Identity;
use super::{Place, Stat};
use crate::cancel::{Cancel, TICK};
use crate::error::Result;

static HELD: Mutex<Vec<Key>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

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
    pub fn on<'a>(places: impl IntoIterator<Item = &'a Place>, cancel: &Cancel) -> Result<Self> {
        let keys = places.into_iter().map(Key::of).collect::<Result<_>>()?;
        let mut lock = Self::in_this_process(keys, cancel)?;
        lock.claim = Some(Claim::on_keys(&lock.keys, cancel)?);
        Ok(lock)
    }

    /// For a caller that may change anything in `folder`, and takes a [`Claim`] for each change itself.
    pub fn on_tree(folder: &Place, cancel: &Cancel) -> Result<Self> {
        Self::in_this_process(
            vec![Key {
                path: folder.real.clone(),
                shared: None,
            }],
            cancel,
        )
    }

    fn in_this_process(keys: Vec<Key>, cancel: &Cancel) -> Result<Self> {
        let mut held = HELD.lock();
        while held
            .iter()
            .any(|theirs| keys.iter().any(|ours| ours.overlaps(theirs)))
        {
            cancel.check()?;
            RELEASED.wait_for(&mut held, TICK);
        }
        held.extend(keys.iter().cloned());
        Ok(Self { keys, claim: None })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.claim = None;
        HELD.lock().retain(|key| !self.keys.contains(key));
        RELEASED.notify_all();
    }
}
