//! Removes old conversations, and the content that no conversation needs.
//!
//! A pack is freed by copying what is still needed into a newer one. Each pack is one transaction, and its file goes
//! only after that has committed, so a kill loses nothing.

use std::collections::{BTreeMap, HashSet};
use std::fs::TryLockError;
use std::time::Duration;

use super::catalogue::{self, FramePlace, execute, rows};
use super::conversation::{Key, StoredConversation, load_by_id};
use super::packs::{self, Appender, Blob, Frame};
use super::{InStore, LOCK_NAME, LOCKS_FOLDER, Store, begin, open_private};
use crate::error::{IfFound, Result};
use crate::files::{Hash, clock};
use crate::limits::MIB;

/// A pack is written again once this share of its content is not needed.
const MAX_WASTE: f64 = 0.2;
/// A collection is due once this much has been written, or a quarter of the store if that is more.
const MIN_BYTES_BETWEEN_COLLECTIONS: u64 = 64 * MIB as u64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Usual,
    /// Leave nothing that is not needed, however little it is.
    Thorough,
}

pub struct Collection<'a> {
    /// The caller's own conversation, which does not expire.
    pub own: &'a Key,
    pub max_age: Duration,
    pub effort: Effort,
    /// The content that a conversation's events and intents refer to.
    pub content_of: &'a dyn Fn(&StoredConversation) -> Result<HashSet<Hash>>,
}

/// One frame, with those of its blobs that are needed.
struct LiveFrame {
    place: FramePlace,
    blobs: Vec<Blob>,
}

impl Store {
    pub fn has_written(&self) -> bool {
        self.inner.lock().written_bytes > 0
    }

    pub fn has_ever_been_full(&self) -> bool {
        self.inner.lock().has_ever_been_full
    }

    pub fn is_collection_due(&self) -> Result<bool> {
        let inner = self.inner.lock();
        let bytes = inner.written_bytes - inner.needed_bytes;
        if inner.has_been_full || bytes < MIN_BYTES_BETWEEN_COLLECTIONS {
            return Ok(inner.has_been_full);
        }
        Ok(bytes > catalogue::packed_bytes(&inner.catalogue)? / 4)
    }

    /// What has been written so far is known to be needed, as a new baseline is.
    pub fn postpone_collection(&self) {
        let mut inner = self.inner.lock();
        inner.needed_bytes = inner.written_bytes;
    }

    pub fn has_expired(&self, own: &Key, max_age: Duration) -> Result<bool> {
        Ok(!self.expired(own, max_age)?.is_empty())
    }

    fn expired(&self, own: &Key, max_age: Duration) -> Result<Vec<i64>> {
        let age = u64::try_from(max_age.as_nanos()).unwrap_or(u64::MAX);
        let oldest = clock::now().saturating_sub(age) as i64;
        let sql = "SELECT id FROM conversations WHERE used_at < ? AND NOT (root = ? AND name = ?)";
        let values = rusqlite::params![oldest, own.root, own.name];
        rows(&self.inner.lock().catalogue, sql, values, |row| row.get(0))
    }

    /// False, with nothing done, if anyone holds the store. The caller must not.
    pub fn try_collect(&self, collection: &Collection) -> Result<bool> {
        let lock = open_private(&self.folder.join(LOCK_NAME))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(false),
            Err(TryLockError::Error(error)) => return Err(error).in_store(),
        }
        let expired = self.expired(collection.own, collection.max_age)?;
        for id in &expired {
            execute(
                &self.inner.lock().catalogue,
                "DELETE FROM conversations WHERE id = ?",
                [id],
            )?;
        }
        let live = self.mark(collection)?;
        let is_thorough = collection.effort == Effort::Thorough
            || !expired.is_empty()
            || self.inner.lock().has_been_full;
        self.free_packs(&live, if is_thorough { 0.0 } else { MAX_WASTE })?;
        self.remove_strays()?;

        let mut inner = self.inner.lock();
        inner.written_bytes = 0;
        inner.needed_bytes = 0;
        inner.has_been_full = false;
        // The statement frees a page for each row that is taken from it.
        rows(
            &inner.catalogue,
            "PRAGMA incremental_vacuum",
            [],
            |_| Ok(()),
        )?;
        rows(
            &inner.catalogue,
            "PRAGMA wal_checkpoint(TRUNCATE)",
            [],
            |_| Ok(()),
        )?;
        Ok(true)
    }

    /// A conversation that cannot be read stops this, since nobody knows what it needs.
    fn mark(&self, collection: &Collection) -> Result<HashSet<Hash>> {
        let sql = "SELECT id FROM conversations";
        let ids: Vec<i64> = rows(&self.inner.lock().catalogue, sql, [], |row| row.get(0))?;
        let mut live = HashSet::new();
        let mut seen = HashSet::new();
        for id in ids {
            let stored = load_by_id(&self.inner.lock().catalogue, id)?;
            live.extend((collection.content_of)(&stored)?);
            if let Some(tree) = stored.tree {
                self.mark_tree(tree, &mut seen, &mut live)?;
            }
        }
        Ok(live)
    }

    fn free_packs(&self, live: &HashSet<Hash>, max_waste: f64) -> Result<()> {
        let mut used = self.used_frames(live)?;
        let sql = "SELECT p.id, coalesce(sum(f.content_length), 0) FROM packs p LEFT JOIN frames f ON f.pack = p.id
                   GROUP BY p.id";
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?));
        let packs: Vec<(i64, i64)> = rows(&self.inner.lock().catalogue, sql, [], read)?;
        let mut wasteful = HashSet::new();
        for (pack, content_bytes) in packs {
            let frames = used.get(&pack).into_iter().flatten();
            let needed: u64 = frames.map(|(_, frame)| frame.needed_bytes()).sum();
            if (needed as f64) < content_bytes as f64 * (1.0 - max_waste) {
                wasteful.insert(pack);
            }
        }
        for &pack in &wasteful {
            self.rewrite(pack, used.remove(&pack).unwrap_or_default(), &wasteful)?;
        }
        Ok(())
    }

    /// By pack, and then by frame.
    fn used_frames(&self, live: &HashSet<Hash>) -> Result<BTreeMap<i64, BTreeMap<i64, LiveFrame>>> {
        let inner = self.inner.lock();
        let mut used: BTreeMap<i64, BTreeMap<i64, LiveFrame>> = BTreeMap::new();
        let sql =
            "SELECT f.id, f.pack, f.offset, f.length, f.content_length, b.offset, b.length, b.hash
                   FROM blobs b JOIN frames f ON f.id = b.frame";
        rows(&inner.catalogue, sql, [], |row| {
            let hash = Hash::from_be_bytes(row.get(7)?);
            if !live.contains(&hash) {
                return Ok(());
            }
            let location = catalogue::location_of(row)?;
            let blob = Blob {
                hash,
                offset: location.blob_offset,
                length: location.blob_length,
            };
            let frames = used.entry(location.frame.pack).or_default();
            let frame = frames.entry(location.frame.id).or_insert(LiveFrame {
                place: location.frame,
                blobs: Vec::new(),
            });
            frame.blobs.push(blob);
            Ok(())
        })?;
        Ok(used)
    }

    fn rewrite(
        &self,
        pack: i64,
        frames: BTreeMap<i64, LiveFrame>,
        wasteful: &HashSet<i64>,
    ) -> Result<()> {
        let mut inner = self.inner.lock();
        let transaction = begin(&mut inner.catalogue)?;
        for sql in [
            "DELETE FROM blobs WHERE frame IN (SELECT id FROM frames WHERE pack = ?)",
            "DELETE FROM frames WHERE pack = ?",
            "DELETE FROM packs WHERE id = ?",
        ] {
            execute(&transaction, sql, [pack])?;
        }
        let mut appender =
            Appender::new(&self.folder, &transaction, self.is_lasting()).avoiding(wasteful.clone());
        for used in frames.into_values() {
            appender.append(&mut self.copy_of(used)?)?;
        }
        appender.finish()?;
        transaction.commit().map_err(catalogue::failed)?;
        // A power cut must not bring back the rows of a pack whose file has gone.
        rows(&inner.catalogue, "PRAGMA wal_checkpoint(FULL)", [], |_| {
            Ok(())
        })?;
        std::fs::remove_file(packs::path_of(&self.folder, pack)).in_store()
    }

    fn copy_of(&self, mut used: LiveFrame) -> Result<Frame> {
        if used.needed_bytes() == used.place.content_length {
            let bytes = packs::read_compressed(&self.folder, &used.place)?;
            return Frame::compressed(&bytes, used.place.content_length, used.blobs);
        }
        let content = packs::read_frame(&self.folder, &used.place)?;
        used.blobs.sort_by_key(|blob| blob.offset);
        let mut kept = Vec::new();
        for blob in &used.blobs {
            kept.push((blob.hash, packs::slice(&content, blob.offset, blob.length)?));
        }
        Frame::of(&kept)
    }

    /// Removes the packs that a kill left unlisted, and the locks of conversations that have gone.
    fn remove_strays(&self) -> Result<()> {
        let inner = self.inner.lock();
        let listed: Vec<i64> = rows(&inner.catalogue, "SELECT id FROM packs", [], |row| {
            row.get(0)
        })?;
        for pack in packs::on_disk(&self.folder)? {
            if !listed.contains(&pack) {
                std::fs::remove_file(packs::path_of(&self.folder, pack)).in_store()?;
            }
        }
        let read = |row: &rusqlite::Row| {
            Ok(self.lock_path(&Key {
                root: row.get(0)?,
                name: row.get(1)?,
            }))
        };
        let wanted = rows(
            &inner.catalogue,
            "SELECT root, name FROM conversations",
            [],
            read,
        )?;
        let wanted: HashSet<_> = wanted.into_iter().collect();
        for entry in std::fs::read_dir(self.folder.join(LOCKS_FOLDER)).in_store()? {
            let path = entry.in_store()?.path();
            if !wanted.contains(&path) {
                std::fs::remove_file(path).if_found().in_store()?;
            }
        }
        Ok(())
    }
}

impl LiveFrame {
    fn needed_bytes(&self) -> u64 {
        self.blobs.iter().map(|blob| blob.length).sum()
    }
}
