//! A [`Session`] is one operation's hold on the checkpoints: within this process, and where there is a store, against
//! other processes too. It opens the store, loads the conversation if someone else has changed it, and saves it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::RwLockWriteGuard;

use super::contents::Contents;
use super::event::{Event, Intent};
use super::journal::Journal;
use super::state::PathState;
use super::store::{
    Collection, Effort, Hold, Key, SharedLock, Store, StoredConversation, Update, codec,
};
use super::tracking::Tracker;
use super::{Checkpoints, State};
use crate::cancel::Cancel;
use crate::error::{Code, Result};
use crate::files::Hash;
use crate::files::clock::Moment;
use crate::files::mirror::tree::Tree;
use crate::limits::Limits;

const SECONDS_PER_DAY: u64 = 24 * 60 * 60;

/// A toolkit's place in a store.
pub struct Conversation {
    pub store: Arc<Store>,
    pub key: Key,
    /// That of the stored conversation which the journal stands for.
    revision: Option<i64>,
    /// What was saved last, so that saving nothing new costs nothing.
    saved_tree: Option<Arc<Tree>>,
    saved_busy_since: Option<Moment>,
    /// What a kill interrupted. Nothing may be changed until that has been dealt with.
    pub interrupted: Vec<Intent>,
    /// An intent is stored whose operation is over.
    pub ends_intents: bool,
    /// Something has been dropped, so a collection may free content.
    pub has_dropped: bool,
    /// Kept after a save has failed, so that nothing is collected which the unsaved events refer to.
    unsaved_hold: Option<SharedLock>,
}

pub struct Session<'a> {
    pub owner: &'a Checkpoints,
    pub state: RwLockWriteGuard<'a, State>,
    hold: Option<Hold>,
}

impl Checkpoints {
    pub(super) async fn session(&self, cancel: &Cancel) -> Result<Session<'_>> {
        let session = self.session_even_if_interrupted(cancel).await?;
        let conversation = session.state.conversation.as_ref();
        if conversation.is_some_and(|conversation| !conversation.interrupted.is_empty()) {
            self.mark_closed();
            return Err(Code::Io
                .error("Another process was killed while it changed files here. Try again."));
        }
        Ok(session)
    }

    /// A conversation that cannot be loaded can still be forgotten, if its store could be opened.
    pub(super) async fn session_to_forget(
        &self,
        opened: Result<()>,
        cancel: &Cancel,
    ) -> Result<Session<'_>> {
        let Err(error) = opened else {
            return self.session(cancel).await;
        };
        let state = self.state.write().await;
        match &state.conversation {
            Some(conversation) if conversation.revision.is_none() => Ok(Session {
                owner: self,
                state,
                hold: None,
            }),
            _ => Err(error),
        }
    }

    pub(super) async fn session_even_if_interrupted(&self, cancel: &Cancel) -> Result<Session<'_>> {
        let mut session = Session {
            owner: self,
            state: cancel.race(self.state.write()).await?,
            hold: None,
        };
        if session.state.conversation.is_some() {
            session.take_hold(cancel).await?;
        }
        if self.settings.state_dir.is_some() {
            session.open_store(cancel).await?;
        }
        Ok(session)
    }
}

impl Session<'_> {
    pub fn store(&self) -> Option<Arc<Store>> {
        Some(self.state.conversation.as_ref()?.store.clone())
    }

    pub fn is_lasting(&self) -> bool {
        self.store().is_some_and(|store| store.is_lasting())
    }

    /// There must be no checkpoint yet, unless the store is open already.
    pub async fn open_store(&mut self, cancel: &Cancel) -> Result<()> {
        if self.state.conversation.is_some() {
            return Ok(());
        }
        let settings = &self.owner.settings;
        let max_bytes = settings.limits.undo_bytes as u64;
        let store = match &settings.state_dir {
            Some(state_dir) => Store::lasting(&state_dir.folder, max_bytes)?,
            None => Store::temporary(&settings.reachable, max_bytes)?,
        };
        self.state.conversation = Some(Conversation {
            store: Arc::new(store),
            key: self.owner.key.clone(),
            revision: None,
            saved_tree: None,
            saved_busy_since: None,
            interrupted: Vec::new(),
            ends_intents: false,
            has_dropped: false,
            unsaved_hold: None,
        });
        self.take_hold(cancel).await?;
        match self.hold {
            Some(_) => Ok(()),
            None => Err(Code::Io.error("The undo store was deleted as it was opened. Try again.")),
        }
    }

    async fn take_hold(&mut self, cancel: &Cancel) -> Result<()> {
        let Some(conversation) = &self.state.conversation else {
            return Ok(());
        };
        self.hold = conversation.store.hold(&conversation.key, cancel).await?;
        if self.hold.is_none() {
            // The checkpoints went with the store.
            *self.state = State::new(&self.owner.settings.limits);
            self.owner.mark_store_lost();
            return Ok(());
        }
        let loaded = self.load_if_changed();
        if loaded.is_err() {
            // Nothing may be saved to a conversation that could not be read.
            self.hold = None;
        }
        loaded
    }

    fn load_if_changed(&mut self) -> Result<()> {
        let Some(conversation) = &self.state.conversation else {
            return Ok(());
        };
        let revision = conversation.store.revision(&conversation.key)?;
        if revision.is_some() && revision == conversation.revision {
            return Ok(());
        }
        self.load()
    }

    pub fn hold(&self) -> Option<&Hold> {
        self.hold.as_ref()
    }

    fn load(&mut self) -> Result<()> {
        let settings = &self.owner.settings;
        let state = &mut *self.state;
        let Some(conversation) = &mut state.conversation else {
            return Ok(());
        };
        let store = conversation.store.clone();
        let mut journal = Journal::new(&settings.limits, Contents::Stored(store.clone()));
        let Some(stored) = store.load(&conversation.key)? else {
            // What the mirror takes to be stored may have gone with an earlier conversation of this name.
            if conversation.revision.is_some() {
                state.tracker = Tracker::default();
            }
            conversation.revision = Some(store.create(&conversation.key)?);
            state.journal = journal;
            return Ok(());
        };

        let to_real = |path: &Path| codec::real_path(&settings.root, path);
        for body in &stored.events {
            journal.apply(&codec::decode_checked::<Event>(body)?.convert_paths(&to_real)?);
        }
        let mut interrupted = Vec::new();
        for body in &stored.intents {
            interrupted.push(codec::decode_checked::<Intent>(body)?.convert_paths(&to_real)?);
        }
        conversation.interrupted = interrupted;
        conversation.revision = Some(stored.revision);
        conversation.saved_tree = None;
        conversation.saved_busy_since = stored.busy_since;
        state.journal = journal;
        state.tracker = Tracker::default();
        state.tracker.stored_tree = stored.tree;
        state.tracker.origins.busy.since = stored.busy_since;
        if stored.busy_since.is_some() && settings.scope.is_some() {
            self.owner.activity.lock().assume_interrupted();
        }
        Ok(())
    }

    pub fn borrow_tree(&self) -> Result<Option<Hash>> {
        match &self.state.conversation {
            Some(conversation) => conversation.store.borrow_tree(&conversation.key),
            None => Ok(None),
        }
    }

    pub fn save(&mut self) -> Result<()> {
        self.save_with(None)
    }

    /// What cannot be saved now is saved with the next change.
    pub fn save_with(&mut self, intent: Option<Intent>) -> Result<()> {
        let root = &self.owner.settings.root;
        let State {
            journal,
            tracker,
            conversation: Some(conversation),
        } = &mut *self.state
        else {
            return Ok(());
        };
        let is_saved = |tree: &Arc<Tree>| {
            conversation
                .saved_tree
                .as_ref()
                .is_some_and(|it| Arc::ptr_eq(it, tree))
        };
        // With no checkpoint the mirror keeps no content, so the stored baseline is left for the next one.
        let tree = tracker
            .tree()
            .filter(|tree| !journal.checkpoints.is_empty() && !is_saved(tree));
        let busy_since = tracker
            .origins
            .busy
            .since
            .filter(|_| conversation.store.is_lasting());
        let has_news = tree.is_some() || intent.is_some() || conversation.ends_intents;
        if !has_news && journal.unsaved.is_empty() && busy_since == conversation.saved_busy_since {
            return Ok(());
        }

        let to_stored = |path: &Path| Ok(codec::stored_path(root, path));
        let mut update = Update {
            oldest_checkpoint: journal
                .checkpoints
                .first()
                .map(|oldest| oldest.header.id.as_str()),
            tree: tree.map(|tree| &**tree),
            busy_since,
            ends_intents: conversation.ends_intents,
            ..Update::default()
        };
        for event in &journal.unsaved {
            let checkpoint = match event {
                Event::Created(header) => Some(header.id.as_str()),
                _ => None,
            };
            let body = codec::encode_checked(&event.clone().convert_paths(&to_stored)?)?;
            update.events.push((checkpoint, body));
        }
        if let Some(intent) = intent {
            update.new_intent = Some(codec::encode_checked(&intent.convert_paths(&to_stored)?)?);
        }
        conversation.revision = Some(conversation.store.save(&conversation.key, &update)?);
        conversation.saved_busy_since = busy_since;
        conversation.ends_intents = false;
        if let Some(tree) = tree {
            conversation.saved_tree = Some(tree.clone());
        }
        conversation.unsaved_hold = None;
        journal.unsaved = Vec::new();
        Ok(())
    }

    /// Gives up the hold on the store. False if someone else has one.
    pub fn collect(&mut self, effort: Effort) -> Result<bool> {
        self.hold = None;
        let Some(conversation) = &mut self.state.conversation else {
            return Ok(true);
        };
        let is_done = conversation.store.try_collect(&Collection {
            own: &conversation.key,
            max_age: self.owner.max_age(),
            effort,
            content_of: &content_of,
        })?;
        conversation.has_dropped &= !is_done;
        Ok(is_done)
    }
}

/// However an operation ends, what it has stored is referred to before anyone can collect it.
impl Drop for Session<'_> {
    fn drop(&mut self) {
        if self.hold.is_none() || std::thread::panicking() {
            return;
        }
        if self.save().is_err() {
            if let Some(conversation) = &mut self.state.conversation {
                conversation.unsaved_hold = self.hold.take().map(Hold::into_shared_lock);
            }
        } else if self
            .store()
            .is_some_and(|store| store.is_collection_due().unwrap_or(false))
        {
            // After a failure it is still due.
            let _ = self.collect(Effort::Usual);
        }
    }
}

impl Checkpoints {
    pub(super) fn max_age(&self) -> Duration {
        Duration::from_secs(self.settings.limits.conversation_days as u64 * SECONDS_PER_DAY)
    }
}

fn content_of(stored: &StoredConversation) -> Result<HashSet<Hash>> {
    let mut journal = Journal::new(&Limits::default(), Contents::default());
    let from_any_top = |path: &Path| Ok(PathBuf::from("/").join(path));
    for body in &stored.events {
        journal.apply(&codec::decode_checked::<Event>(body)?.convert_paths(&from_any_top)?);
    }
    let mut content = journal.used_content();
    for body in &stored.intents {
        let intent: Intent = codec::decode_checked(body)?;
        content.extend(
            intent
                .paths
                .iter()
                .filter_map(|path| PathState::content(&path.before)),
        );
    }
    Ok(content)
}
