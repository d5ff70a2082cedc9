//! Where a journal keeps old content: in a scratch file while only file tools are covered and nothing outlasts the
//! process, and otherwise in the undo store.

use std::collections::HashSet;
use std::sync::Arc;

use super::blobs::BlobStore;
use super::store::Store;
use crate::cancel::Cancel;
use crate::error::{Code, Result};
use crate::files::{Hash, Place};

pub enum Contents {
    Scratch(BlobStore),
    Stored(Arc<Store>),
}

/// Whether keeping something may be refused for lack of room.
#[derive(Clone, Copy)]
pub enum Room {
    /// The number is the limit of a scratch file. The store has its own.
    Limited(usize),
    Unlimited,
}

impl Default for Contents {
    fn default() -> Self {
        Self::Scratch(BlobStore::default())
    }
}

impl Contents {
    pub fn keep(&mut self, place: &Place, size: u64, room: Room, cancel: &Cancel) -> Result<Hash> {
        let store = match (self, room) {
            (Self::Scratch(blobs), Room::Limited(limit)) => {
                return blobs.keep(place, size, limit, cancel);
            }
            (Self::Scratch(blobs), Room::Unlimited) => {
                return blobs.keep(place, size, usize::MAX / 2, cancel);
            }
            (Self::Stored(store), _) => store,
        };
        let (mut file, _) = place.open()?;
        let may_refuse = matches!(room, Room::Limited(_));
        match store.add_stream(&mut file, place.shown(), may_refuse, cancel) {
            Err(error) if error.code == Code::TooLarge => Err(error.and(format!(
                "So {} cannot be kept for undo, and nothing was changed. Ask the user to make this change, or to drop \
                 a checkpoint.",
                place.shown()
            ))),
            result => result,
        }
    }

    pub fn size(&self, hash: Hash) -> Result<u64> {
        match self {
            Self::Scratch(blobs) => Ok(blobs.size(hash)),
            Self::Stored(store) => Ok(store.length_of(hash)?.unwrap_or(0)),
        }
    }

    pub fn get(&self, hash: Hash) -> Result<Vec<u8>> {
        match self {
            Self::Scratch(blobs) => blobs.get(hash),
            Self::Stored(store) => store.get(hash),
        }
    }

    /// Fails if [`Self::get`] would, for damage that others could have done.
    pub fn verify(&self, hash: Hash) -> Result<()> {
        match self {
            Self::Scratch(_) => Ok(()),
            Self::Stored(store) => store.get(hash).map(drop),
        }
    }

    /// The store frees content by collecting, since other conversations may need it.
    pub fn free_all_but(&mut self, used: impl FnOnce() -> HashSet<Hash>) {
        if let Self::Scratch(blobs) = self {
            // A failure leaves the file as it was, and the next call tries again.
            let _ = blobs.retain(&used());
        }
    }
}
