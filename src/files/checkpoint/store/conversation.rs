//! A conversation's rows in the catalogue: its events, its baseline, what it is about to do, and what it has read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, params};
use xxhash_rust::xxh3::xxh3_128;

use super::catalogue::{execute, rows};
use super::{Store, begin, catalogue, codec, packs};
use crate::error::{Code, Result};
use crate::files::Hash;
use crate::files::clock::{self, Moment};
use crate::files::mirror::tree::Tree;

/// Names one conversation on one root.
#[derive(Clone)]
pub struct Key {
    pub root: String,
    pub name: String,
}

/// A conversation as it was last saved.
pub struct StoredConversation {
    pub revision: i64,
    pub tree: Option<Hash>,
    /// Set if something of the agent's was running then.
    pub busy_since: Option<Moment>,
    pub events: Vec<Vec<u8>>,
    pub intents: Vec<Vec<u8>>,
}

/// What one save changes.
#[derive(Default)]
pub struct Update<'a> {
    /// Each with the id of the checkpoint that it makes, if it does.
    pub events: Vec<(Option<&'a str>, Vec<u8>)>,
    /// No event before this checkpoint's matters. With `None`, none does.
    pub oldest_checkpoint: Option<&'a str>,
    /// Without one, the stored tree stays.
    pub tree: Option<&'a Tree>,
    pub busy_since: Option<Moment>,
    pub new_intent: Option<Vec<u8>>,
    pub ends_intents: bool,
}

impl Key {
    pub fn new(root: &Path, name: &str) -> Self {
        Self {
            root: root.to_string_lossy().into_owned(),
            name: name.to_owned(),
        }
    }

    pub(super) fn lock_name(&self) -> String {
        let both = [&self.root, "\0", &self.name].concat();
        format!("{:032x}", xxh3_128(both.as_bytes()))
    }
}

impl Store {
    /// It differs after every save. `None` if the store has no such conversation.
    pub fn revision(&self, key: &Key) -> Result<Option<i64>> {
        let sql = "SELECT revision FROM conversations WHERE root = ? AND name = ?";
        let inner = self.inner.lock();
        Ok(rows(&inner.catalogue, sql, [&key.root, &key.name], |row| {
            row.get(0)
        })?
        .pop())
    }

    /// Writes nothing.
    pub fn load(&self, key: &Key) -> Result<Option<StoredConversation>> {
        let inner = self.inner.lock();
        packs::check_lengths(&self.folder, &inner.catalogue)?;
        match id_of(&inner.catalogue, key)? {
            Some(id) => load_by_id(&inner.catalogue, id).map(Some),
            None => Ok(None),
        }
    }

    /// Adds a conversation, and gives its revision.
    pub fn create(&self, key: &Key) -> Result<i64> {
        let revision = fastrand::i64(..);
        let sql = "INSERT INTO conversations (root, name, revision, used_at) VALUES (?, ?, ?, ?)";
        let values = params![key.root, key.name, revision, clock::now() as i64];
        execute(&self.inner.lock().catalogue, sql, values)?;
        Ok(revision)
    }

    /// Makes the root's most recently used baseline this conversation's too, and gives it.
    pub fn borrow_tree(&self, key: &Key) -> Result<Option<Hash>> {
        let sql = "UPDATE conversations SET tree = (
                       SELECT tree FROM conversations WHERE root = ?1 AND tree IS NOT NULL ORDER BY used_at DESC LIMIT 1
                   ) WHERE root = ?1 AND name = ?2 RETURNING tree";
        let inner = self.inner.lock();
        let mut trees = rows(&inner.catalogue, sql, [&key.root, &key.name], |row| {
            tree_at(row, 0)
        })?;
        Ok(trees.pop().flatten())
    }

    /// Saves all of it or none, with the content that is pending. Gives the new revision.
    pub fn save(&self, key: &Key, update: &Update) -> Result<i64> {
        let tree = update.tree.map(|tree| self.add_tree(tree)).transpose()?;
        self.write(&mut self.inner.lock(), |transaction| {
            let id = existing_id(transaction, key)?;
            for (checkpoint, body) in &update.events {
                let sql = "INSERT INTO events (conversation, checkpoint, body) VALUES (?, ?, ?)";
                execute(transaction, sql, params![id, checkpoint, body])?;
            }
            if !update.events.is_empty() {
                let sql = "DELETE FROM events WHERE conversation = ?1 AND number < coalesce(
                               (SELECT number FROM events WHERE conversation = ?1 AND checkpoint = ?2), 1 << 62)";
                execute(transaction, sql, params![id, update.oldest_checkpoint])?;
            }
            if update.ends_intents {
                execute(transaction, "DELETE FROM intents WHERE conversation = ?", [id])?;
            }
            if let Some(body) = &update.new_intent {
                let sql = "INSERT INTO intents (conversation, body) VALUES (?, ?)";
                execute(transaction, sql, params![id, body])?;
            }
            let revision = fastrand::i64(..);
            let sql = "UPDATE conversations SET revision = ?, tree = coalesce(?, tree), busy_since = ?, used_at = ?
                       WHERE id = ?";
            let busy_since = update.busy_since.map(|moment| moment as i64);
            let tree = tree.map(Hash::to_be_bytes);
            execute(transaction, sql, params![revision, tree, busy_since, clock::now() as i64, id])?;
            Ok(revision)
        })
    }

    pub fn mark_used(&self, key: &Key) -> Result<()> {
        let sql = "UPDATE conversations SET used_at = ? WHERE root = ? AND name = ?";
        let values = params![clock::now() as i64, key.root, key.name];
        execute(&self.inner.lock().catalogue, sql, values).map(drop)
    }

    pub fn forget(&self, key: &Key) -> Result<()> {
        let sql = "DELETE FROM conversations WHERE root = ? AND name = ?";
        execute(&self.inner.lock().catalogue, sql, [&key.root, &key.name]).map(drop)
    }

    /// The read guard's records, by their stored paths.
    pub fn reads(&self, key: &Key) -> Result<HashMap<PathBuf, Vec<u8>>> {
        let inner = self.inner.lock();
        let id = existing_id(&inner.catalogue, key)?;
        let sql = "SELECT path, body FROM reads WHERE conversation = ?";
        let read = |row: &rusqlite::Row| Ok((codec::from_bytes(row.get(0)?).into(), row.get(1)?));
        Ok(rows(&inner.catalogue, sql, [id], read)?
            .into_iter()
            .collect())
    }

    /// A path with no record is removed. This needs no hold.
    pub fn save_reads(&self, key: &Key, reads: &[(PathBuf, Option<Vec<u8>>)]) -> Result<()> {
        let mut inner = self.inner.lock();
        let transaction = begin(&mut inner.catalogue)?;
        let id = existing_id(&transaction, key)?;
        for (path, body) in reads {
            let path = codec::to_bytes(path.as_os_str());
            if let Some(body) = body {
                let sql =
                    "INSERT OR REPLACE INTO reads (conversation, path, body) VALUES (?, ?, ?)";
                execute(&transaction, sql, params![id, path, body])?;
            } else {
                let sql = "DELETE FROM reads WHERE conversation = ? AND path = ?";
                execute(&transaction, sql, params![id, path])?;
            }
        }
        let sql = "UPDATE conversations SET used_at = ? WHERE id = ?";
        execute(&transaction, sql, [clock::now() as i64, id])?;
        transaction.commit().map_err(catalogue::failed)
    }
}

fn id_of(connection: &Connection, key: &Key) -> Result<Option<i64>> {
    let sql = "SELECT id FROM conversations WHERE root = ? AND name = ?";
    Ok(rows(connection, sql, [&key.root, &key.name], |row| row.get(0))?.pop())
}

fn existing_id(connection: &Connection, key: &Key) -> Result<i64> {
    id_of(connection, key)?
        .ok_or_else(|| Code::Io.error("The conversation was removed from the undo store."))
}

pub(super) fn load_by_id(connection: &Connection, id: i64) -> Result<StoredConversation> {
    let bodies = |sql| rows(connection, sql, [id], |row| row.get(0));
    let events = bodies("SELECT body FROM events WHERE conversation = ? ORDER BY number")?;
    let intents = bodies("SELECT body FROM intents WHERE conversation = ? ORDER BY number")?;
    let sql = "SELECT revision, tree, busy_since FROM conversations WHERE id = ?";
    let read =
        |row: &rusqlite::Row| Ok((row.get(0)?, tree_at(row, 1)?, row.get::<_, Option<i64>>(2)?));
    let (revision, tree, busy_since) = connection
        .query_row(sql, [id], read)
        .map_err(catalogue::failed)?;
    Ok(StoredConversation {
        revision,
        tree,
        busy_since: busy_since.map(|moment| moment as Moment),
        events,
        intents,
    })
}

fn tree_at(row: &rusqlite::Row, column: usize) -> rusqlite::Result<Option<Hash>> {
    let bytes: Option<[u8; 16]> = row.get(column)?;
    Ok(bytes.map(Hash::from_be_bytes))
}
