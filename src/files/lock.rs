//! Serialises changes to one file across every instance in the process. A lock on a folder covers all that is in it.

use std::path::PathBuf;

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
    fn overlaps(&self, other: &Self) -> bool {
        self.path.starts_with(&other.path)
            || other.path.starts_with(&self.path)
            || (self.shared.is_some() && self.shared == other.shared)
    }
}

pub struct Lock(Vec<Key>);

impl Lock {
    /// Takes all the places at once, so two callers can never each hold what the other waits for.
    pub fn on<'a>(places: impl IntoIterator<Item = &'a Place>, cancel: &Cancel) -> Result<Self> {
        let key = |place: &Place| Key {
            path: place.real.clone(),
            shared: place.stat().ok().flatten().and_then(Stat::shared),
        };
        let keys: Vec<Key> = places.into_iter().map(key).collect();
        let mut held = HELD.lock();
        while held.iter().any(|theirs| keys.iter().any(|ours| ours.overlaps(theirs))) {
            cancel.check()?;
            RELEASED.wait_for(&mut held, TICK);
        }
        held.extend(keys.iter().cloned());
        Ok(Self(keys))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        HELD.lock().retain(|key| !self.0.contains(key));
        RELEASED.notify_all();
    }
}
