//! A checkpoint lets the host review and undo what the agent has done since it was made.
//!
//! Each checkpoint gains an [`Entry`] for a path when the agent first alters it, and changes come in two ways:
//!
//! - A file tool's commit runs inside [`Checkpoints::around`] ([`commits`]), which saves the old content first.
//! - What a command does is seen only afterwards. With `undoCommands`, a mirror of the root has a baseline of every
//!   covered file in the [`store`]. There is a scan before and after each command ([`commands`], [`tracking`]), and
//!   [`activity`] says whose the differences are.
//!
//! Either way the change is an [`event`], which [`record`] enters in the [`journal`]. [`review`] compares the entries with
//! the disk, and [`restore`] puts them back. Each operation works within a [`session`], which also saves the events of a
//! conversation that outlasts the process.
//!
//! # Invariants
//!
//! 1. **Old content is saved before it is changed.** [`touched`] lists every path that a commit may alter, with its
//!    [`hard_links`], and `Journal::save` reads each one, keeping its content unless every checkpoint has the path
//!    already. If that fails or would pass a limit, the commit does not start. Likewise, while there is a checkpoint,
//!    every scan stores each covered file. Otherwise a restore would have nothing to put back.
//! 2. **Every change is recorded, even one that failed.** `Journal::record` runs after the commit, in the same session
//!    as `save`, and cannot fail: a path that cannot be read gets a predicted state. It sets an entry's `first` state
//!    once, and its `last` state each time. A file that differs from `last` later, or did between two changes
//!    (`disturbed`), was changed by someone else, and a restore discards that only when forced. With a wrong `last`, a
//!    restore would refuse to undo our own change, or destroy the user's without asking.
//! 3. **The mirror and the journal agree on what a commit touches.** Those paths are scanned just before the commit, and
//!    again just after it with nothing entered. Otherwise a later scan would give the commit to someone else, or a
//!    command's change to the commit.
//! 4. **A restore never leaves the kept content with the only copy of a file that it keeps.** That may end with the
//!    process, so a kill at that moment would lose the file. Each entry's `checkpoint_path` says where the file now at
//!    its path came from, which lets a restore undo a move by moving, and remove things only at the end.
//! 5. **A restore touches only what [`covered`] allows.** Anything else has bytes that were never stored.
//! 6. **Content is kept while any entry's `first` state names it.** `Journal::free_unused_content` frees the rest, so
//!    it must not run between a `save` and its `record`, when the new content has no entry yet.

mod activity;
mod blobs;
mod commands;
mod commits;
mod contents;
mod covered;
mod event;
mod hard_links;
mod journal;
mod layout;
mod lifetime;
mod notices;
mod original;
mod origins;
mod outside;
mod record;
mod recovery;
mod restore;
mod review;
mod session;
mod state;
mod store;
mod touched;
mod tracking;
mod unrecorded;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, UNIX_EPOCH};

use activity::Activity;
pub use commands::{Background, CommandChange, Execution};
pub(super) use commits::announce;
use contents::Contents;
use covered::Coverage;
use event::{Event, Header};
use journal::Journal;
use lifetime::SavedReads;
use origins::Origins;
use parking_lot::Mutex;
pub use review::Changed;
use schemars::JsonSchema;
use serde::Serialize;
use session::{Conversation, Session};
use state::{LastState, PathState};
pub use store::StateDir;
use store::{Effort, Key};
use tokio::sync::RwLock;
use tracking::{OnProgress, Tracker};

use super::folder::{Identity, Owner};
use super::mirror::Scope;
use super::{Hash, Intent, Place, Root, clock};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::limits::Limits;

const MAX_CHECKPOINTS: usize = 10_000;
const MAX_LABEL_BYTES: usize = 4096;
const WORTH_COLLECTING_BYTES: u64 = 1024 * 1024;

pub struct Settings {
    pub root: Arc<Root>,
    pub limits: Limits,
    /// Set if commands are covered.
    pub scope: Option<Scope>,
    pub state_dir: Option<StateDir>,
    /// The folders that tools or sandboxed commands can get at, where a temporary store should not be.
    pub reachable: Vec<PathBuf>,
}

/// A toolkit's checkpoints, which its sub-tasks share.
pub struct Checkpoints {
    settings: Settings,
    key: Key,
    state: RwLock<State>,
    /// It has a lock of its own, since a process may end at any moment.
    activity: Mutex<Activity>,
    /// A lasting conversation has been loaded and recovered.
    is_open: AtomicBool,
    saved_reads: Mutex<Option<SavedReads>>,
    closing: Cancel,
}

struct State {
    journal: Journal,
    tracker: Tracker,
    /// Set once the store is open.
    conversation: Option<Conversation>,
}

#[derive(Clone, Default)]
struct Checkpoint {
    header: Header,
    /// Later checkpoints have higher ones.
    number: u64,
    /// Why some changes since it are not known.
    missed: Option<String>,
    /// In path order, so a folder comes before its content.
    paths: BTreeMap<PathBuf, Entry>,
}

#[derive(Clone)]
struct Entry {
    /// What was at the path before our first change to it.
    first: PathState,
    /// What was there at the checkpoint, if someone else is known to have changed that before we did.
    earlier: Option<PathState>,
    /// What was there before the uncertain changes that led to `first`. They may be a person's, so only `force` undoes them.
    before_uncertain: Option<PathState>,
    /// By its times, the path may have changed between the checkpoint and `first`.
    is_late: bool,
    last: LastState,
    /// Where what we left here was at the checkpoint. `None` if it is new, or nothing is here.
    checkpoint_path: Option<PathBuf>,
    /// Someone else changed this path between two of our changes to it, or changed a file that we then moved here.
    disturbed: bool,
    /// One of the changes was made while only a background process ran.
    is_uncertain: bool,
    /// All of them were.
    is_only_uncertain: bool,
    /// What we left here was moved in from a place that is not covered.
    is_import: bool,
    /// The content of the latest import here, which is an import again if a restore brings it back.
    imported_content: Option<Hash>,
    /// `last` was found by a scan.
    is_by_command: bool,
    /// The owner of `first`.
    owner: Option<Owner>,
    /// The identity of `first`, if it had hard links.
    shared: Option<Identity>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointInfo {
    id: String,
    label: Option<String>,
    /// In ISO 8601, as `Date` writes it.
    created_at: String,
    /// With `undoCommands`: why it does not cover all that commands have done since.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_covered: Option<String>,
}

impl Checkpoints {
    /// Does no I/O.
    pub fn new(settings: Settings) -> Self {
        let given = settings
            .state_dir
            .as_ref()
            .and_then(|it| it.conversation_id.clone());
        let name = given.unwrap_or_else(|| format!("unnamed-{:032x}", fastrand::u128(..)));
        Self {
            key: Key::new(settings.root.path(), &name),
            state: RwLock::new(State::new(&settings.limits)),
            activity: Mutex::default(),
            is_open: AtomicBool::new(false),
            saved_reads: Mutex::default(),
            closing: Cancel::default(),
            settings,
        }
    }

    pub async fn create(
        &self,
        label: Option<String>,
        on_progress: OnProgress<'_>,
        cancel: &Cancel,
    ) -> Result<String> {
        if label
            .as_ref()
            .is_some_and(|label| label.len() > MAX_LABEL_BYTES)
        {
            return Err(Code::TooLarge.error(format!("A label may have {MAX_LABEL_BYTES} bytes.")));
        }
        let mut session = self.session(cancel).await?;
        if session.state.journal.checkpoints.len() >= MAX_CHECKPOINTS {
            return Err(Code::TooLarge.error(format!(
                "There are {MAX_CHECKPOINTS} checkpoints already. Drop some first."
            )));
        }
        let mut header = Header {
            id: format!("cp_{:012x}", fastrand::u64(..1 << 48)),
            label,
            created: clock::now(),
            max_paths: self.settings.limits.checkpoint_paths as u64,
            ..Header::default()
        };
        if self.settings.scope.is_some() {
            session.open_store(cancel).await?;
            match session.complete_baseline(on_progress, cancel) {
                Ok(()) => header.has_baseline = true,
                Err(error) if error.code == Code::TooLarge => header.refusal = Some(error.message),
                Err(error) => return Err(error),
            }
        }
        let Header { id, created, .. } = header.clone();
        session.add_checkpoint(header)?;
        clock::wait_past(created);
        Ok(id)
    }

    /// Oldest first.
    pub async fn list(&self, cancel: &Cancel) -> Result<Vec<CheckpointInfo>> {
        let session = self.session(cancel).await?;
        Ok(session
            .state
            .journal
            .checkpoints
            .iter()
            .map(Checkpoint::info)
            .collect())
    }

    pub async fn remove(&self, id: &str, cancel: &Cancel) -> Result<()> {
        let mut session = self.session(cancel).await?;
        let journal = &mut session.state.journal;
        journal.get(id)?;
        let freed_bytes = journal.drop_checkpoint(id)?;
        session.save()?;
        session.after_drop(freed_bytes);
        Ok(())
    }

    /// A session that has entered every change so far.
    async fn caught_up_session(&self, cancel: &Cancel) -> Result<Session<'_>> {
        let mut session = self.session(cancel).await?;
        if !session.state.journal.checkpoints.is_empty() {
            session.catch_up_if_possible(cancel)?;
        }
        Ok(session)
    }
}

impl Session<'_> {
    fn add_checkpoint(mut self, header: Header) -> Result<()> {
        let Header { id, created, .. } = header.clone();
        let is_first = self.state.journal.checkpoints.is_empty();
        let mut origins = Origins::default();
        let activity = self.owner.activity.lock();
        origins.busy.since = (!activity.is_idle()).then_some(created);
        origins.executing.since = activity.is_executing().then_some(created);
        drop(activity);
        self.state.tracker.origins = origins;
        self.state.journal.log(Event::Created(header));
        if let Err(error) = self.save() {
            self.state.journal.log(Event::Dropped { id });
            return Err(error);
        }
        if is_first && let Some(store) = self.store() {
            store.postpone_collection();
        }
        Ok(())
    }

    /// A collection reads every conversation, so one that would free little waits for the toolkit to close.
    fn after_drop(&mut self, freed_bytes: u64) {
        let Some(conversation) = &mut self.state.conversation else {
            return;
        };
        conversation.has_dropped = true;
        // After a failure it is tried again at the close.
        if conversation.store.has_ever_been_full() {
            let _ = self.collect(Effort::Thorough);
        } else if freed_bytes >= WORTH_COLLECTING_BYTES {
            let _ = self.collect(Effort::Usual);
        }
    }
}

impl State {
    fn new(limits: &Limits) -> Self {
        Self {
            journal: Journal::new(limits, Contents::default()),
            tracker: Tracker::default(),
            conversation: None,
        }
    }

    fn coverage<'a>(&'a self, root: &'a Root, id: &str) -> Result<Coverage<'a>> {
        Ok(Coverage {
            checkpoint: self.journal.get(id)?,
            root,
            tree: self.tracker.tree().map(|tree| &**tree),
        })
    }
}

impl Entry {
    /// For a path that was absent at the checkpoint, and holds `now`.
    fn new(now: &PathState) -> Self {
        Self {
            first: PathState::Absent,
            earlier: None,
            before_uncertain: None,
            is_late: false,
            last: LastState::Seen(now.clone()),
            checkpoint_path: None,
            disturbed: false,
            is_uncertain: false,
            is_only_uncertain: false,
            is_import: false,
            imported_content: None,
            is_by_command: false,
            owner: None,
            shared: None,
        }
    }
}

impl Checkpoint {
    fn info(&self) -> CheckpointInfo {
        let created = UNIX_EPOCH + Duration::from_nanos(self.header.created);
        CheckpointInfo {
            id: self.header.id.clone(),
            label: self.header.label.clone(),
            created_at: humantime::format_rfc3339_millis(created).to_string(),
            not_covered: self.header.refusal.clone().or_else(|| self.missed.clone()),
        }
    }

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
