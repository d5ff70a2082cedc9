//! Copies of what was read, found by the hash of their content. The least recently used make room for new ones.
//!
//! They outlive calls, so they have limits of their own. In the budget that calls share they would make calls wait for
//! memory that never comes back.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::files::Hash;
use crate::limits::MIB;

pub const MAX_COPY_BYTES: usize = MIB;
const MAX_GUARD_BYTES: usize = 8 * MIB;
const MAX_GUARD_COPIES: usize = 1000;
const MAX_PROCESS_BYTES: usize = 64 * MIB;

static PROCESS_BYTES: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
pub struct Copies {
    /// The most recently used first.
    entries: VecDeque<Entry>,
    bytes: usize,
}

/// Its content is counted in [`PROCESS_BYTES`] until it is dropped.
struct Entry {
    hash: Hash,
    content: Arc<[u8]>,
}

impl Copies {
    pub fn get(&mut self, hash: Hash) -> Option<Arc<[u8]>> {
        let entry = self.take(hash)?;
        let content = entry.content.clone();
        self.entries.push_front(entry);
        Some(content)
    }

    /// Makes a copy the first to go. Its file has moved on, but another may have the same content.
    pub fn demote(&mut self, hash: Hash) {
        let entry = self.take(hash);
        self.entries.extend(entry);
    }

    /// Keeps nothing if other guards have all the room.
    pub fn insert(&mut self, hash: Hash, content: Arc<[u8]>) {
        if self.get(hash).is_some() {
            return;
        }
        let size = content.len();
        while !(self.has_room(size) && count_in_process(size)) {
            let Some(oldest) = self.entries.pop_back() else {
                return;
            };
            self.bytes -= oldest.content.len();
        }
        self.bytes += size;
        self.entries.push_front(Entry { hash, content });
    }

    fn has_room(&self, size: usize) -> bool {
        self.entries.len() < MAX_GUARD_COPIES && self.bytes + size <= MAX_GUARD_BYTES
    }

    fn take(&mut self, hash: Hash) -> Option<Entry> {
        let index = self.entries.iter().position(|entry| entry.hash == hash)?;
        self.entries.remove(index)
    }
}

/// False if the process has no room for `size` more bytes.
fn count_in_process(size: usize) -> bool {
    let add = |used: usize| Some(used + size).filter(|&total| total <= MAX_PROCESS_BYTES);
    PROCESS_BYTES.fetch_update(Relaxed, Relaxed, add).is_ok()
}

impl Drop for Entry {
    fn drop(&mut self) {
        PROCESS_BYTES.fetch_sub(self.content.len(), Relaxed);
    }
}
