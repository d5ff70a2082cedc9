//! Opens a lasting conversation, keeps the read guard's record with it, and closes it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::store::{Effort, Store, codec};
use super::{Checkpoints, State};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::files::ReadGuard;
use crate::files::guard::StoredRead;
use crate::files::lock::Lock;
use crate::runtime;

/// How long forgetting waits for other processes to let go of the store, so that the content can go at once.
const FORGET_TIMEOUT: Duration = Duration::from_secs(5);

/// The read guard's record, as the store has it.
pub struct SavedReads {
    store: Arc<Store>,
    records: HashMap<PathBuf, StoredRead>,
}

impl Checkpoints {
    /// Opens the conversation if it is a lasting one, and deals with what a kill interrupted. Every call comes here
    /// first. `guard` is given its stored record, unless this is a sub-task's call.
    pub async fn open(&self, guard: Option<&ReadGuard>, cancel: &Cancel) -> Result<()> {
        if self.settings.state_dir.is_none() || self.is_open.load(SeqCst) {
            return Ok(());
        }
        let _lock = Lock::on_trees(self.settings.root.writable_tops(), cancel).await?;
        if self.is_open.load(SeqCst) {
            return Ok(());
        }
        let mut session = self.session_even_if_interrupted(cancel).await?;
        session.recover(cancel)?;
        let Some(store) = session.store() else {
            return Ok(());
        };
        if let Some(guard) = guard {
            self.load_reads(&store, guard)?;
        }
        // A full disk must not keep the conversation shut. It then expires sooner.
        let _ = store.mark_used(&self.key);
        self.is_open.store(true, SeqCst);
        if store
            .has_expired(&self.key, self.max_age())
            .unwrap_or(false)
        {
            // It is tried again at the next open.
            let _ = session.collect(Effort::Thorough);
        }
        Ok(())
    }

    /// The next call opens the conversation again.
    pub(super) fn mark_closed(&self) {
        self.is_open.store(false, SeqCst);
    }

    pub(super) fn mark_store_lost(&self) {
        *self.saved_reads.lock() = None;
        self.mark_closed();
    }

    fn load_reads(&self, store: &Arc<Store>, guard: &ReadGuard) -> Result<()> {
        let mut saved = self.saved_reads.lock();
        if saved.is_some() {
            return Ok(());
        }
        let mut records = HashMap::new();
        for (path, body) in store.reads(&self.key)? {
            records.insert(
                codec::real_path(&self.settings.root, &path)?,
                codec::decode_checked(&body)?,
            );
        }
        guard.resume(&records);
        let store = store.clone();
        *saved = Some(SavedReads { store, records });
        Ok(())
    }

    /// What cannot be saved now is saved after the next call. At worst a file has to be read again.
    pub fn save_reads(&self, guard: &ReadGuard) {
        if let Some(saved) = &mut *self.saved_reads.lock() {
            let _ = self.try_save_reads(saved, guard.stored_reads());
        }
    }

    fn try_save_reads(
        &self,
        saved: &mut SavedReads,
        current: HashMap<PathBuf, StoredRead>,
    ) -> Result<()> {
        let stored_path = |path| codec::stored_path(&self.settings.root, path);
        let mut changes = Vec::new();
        for (path, record) in &current {
            if saved.records.get(path) != Some(record) {
                changes.push((stored_path(path), Some(codec::encode_checked(record)?)));
            }
        }
        for path in saved
            .records
            .keys()
            .filter(|path| !current.contains_key(*path))
        {
            changes.push((stored_path(path), None));
        }
        if !changes.is_empty() {
            saved.store.save_reads(&self.key, &changes)?;
            saved.records = current;
        }
        Ok(())
    }

    /// Nothing of the agent's may be running any more. With `forgets`, a lasting conversation is removed.
    pub async fn close(&self, forgets: bool) -> Result<()> {
        self.closing.cancel();
        let Some(state_dir) = &self.settings.state_dir else {
            *self.state.write().await = State::new(&self.settings.limits);
            return Ok(());
        };
        let is_unused = self.state.read().await.conversation.is_none();
        let result = if forgets || (state_dir.conversation_id.is_none() && !is_unused) {
            self.forget().await
        } else if self.is_open.load(SeqCst) {
            self.save_for_later().await
        } else {
            Ok(())
        };
        *self.saved_reads.lock() = None;
        *self.state.write().await = State::new(&self.settings.limits);
        result
    }

    async fn save_for_later(&self) -> Result<()> {
        let never = Cancel::default();
        // After a failure, what the last commands changed is uncertain at the next open.
        let _ = self.settle(&never).await;
        let mut session = self.session(&never).await?;
        session.save()?;
        let conversation = session.state.conversation.as_ref();
        if conversation.is_some_and(|it| it.has_dropped || it.store.has_written()) {
            // Whoever closes next collects.
            let _ = session.collect(Effort::Usual);
        }
        Ok(())
    }

    async fn forget(&self) -> Result<()> {
        let never = Cancel::default();
        // Without its intents, what a kill interrupted could never be put right.
        let opened = self.open(None, &never).await;
        let mut session = self.session_to_forget(opened, &never).await?;
        if let Some(store) = session.store() {
            store.forget(&self.key)?;
        }
        let deadline = Instant::now() + FORGET_TIMEOUT;
        while !session.collect(Effort::Thorough)? && Instant::now() < deadline {
            runtime::pause_before_retry(&never).await?;
        }
        Ok(())
    }
}
