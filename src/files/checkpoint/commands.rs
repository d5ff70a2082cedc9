//! What a tool does around a command, a snippet, a custom tool or a background process, so that checkpoints cover it.

use std::sync::{Arc, LazyLock};

use schemars::JsonSchema;
use serde::Serialize;

use super::Checkpoints;
use super::activity::Summary;
use super::covered::IMPORTED;
use super::event::Author;
use super::notices::Notices;
use super::origins::Attributed;
use super::session::Session;
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::files::clock;
use crate::files::mirror::tree::Node;
use crate::files::plan::ChangeKind;
use crate::files::root::Denials;
use crate::runtime::Group;

/// Changes are the agent's while this lives. Dropping it has the same effect as finishing it, a moment later.
pub struct Execution {
    checkpoints: Arc<Checkpoints>,
    id: u64,
    has_ended: bool,
    /// Why it is not covered.
    problem: Option<Error>,
}

/// Changes are uncertain while this lives and no [`Execution`] does.
pub struct Background {
    checkpoints: Arc<Checkpoints>,
}

/// One file or link that a command changed, or something that is not covered.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandChange {
    pub path: String,
    pub kind: ChangeKind,
    /// Why `restore` will not undo it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_covered: Option<&'static str>,
    /// It is denied, or it is a folder that searches skip.
    #[serde(skip)]
    pub is_for_host_only: bool,
}

impl Checkpoints {
    /// `None` if commands are not covered. It waits for any baseline that is being taken.
    pub async fn start_execution(self: &Arc<Self>, cancel: &Cancel) -> Result<Option<Execution>> {
        if self.settings.scope.is_none() {
            return Ok(None);
        }
        let mut session = self.session(cancel).await?;
        let problem = session.prepare_for_agent(Author::Command, cancel)?;
        Ok(Some(Execution {
            checkpoints: self.clone(),
            id: self.activity.lock().start_execution(),
            has_ended: false,
            problem,
        }))
    }

    /// The same for a background process, with the reason if it is not covered.
    pub async fn start_background(
        self: &Arc<Self>,
        cancel: &Cancel,
    ) -> Result<Option<(Background, Option<Error>)>> {
        if self.settings.scope.is_none() {
            return Ok(None);
        }
        let mut session = self.session(cancel).await?;
        let problem = session.prepare_for_agent(Author::Uncertain, cancel)?;
        Ok(Some((self.background(), problem)))
    }

    fn background(self: &Arc<Self>) -> Background {
        self.activity.lock().start_background();
        Background {
            checkpoints: self.clone(),
        }
    }

    /// Scans if something has ended since the last scan, so that what changes from now on is not taken for its work.
    pub async fn settle(&self, cancel: &Cancel) -> Result<()> {
        if !self.activity.lock().needs_scan() {
            return Ok(());
        }
        let mut session = self.session(cancel).await?;
        if self.activity.lock().needs_scan() {
            session.catch_up_after_agent(cancel)?;
        }
        session.save()
    }

    fn settle_soon(self: &Arc<Self>) {
        static GROUP: LazyLock<Arc<Group>> = LazyLock::new(|| Group::new(2));
        let activity = self.activity.lock();
        if !activity.needs_scan() || self.closing.is_cancelled() {
            return;
        }
        drop(activity);
        let checkpoints = self.clone();
        GROUP.spawn(async move {
            // After a failure, the next scan finds the same changes.
            let _ = checkpoints.settle(&checkpoints.closing).await;
        });
    }
}

impl Session<'_> {
    /// Enters what others have done so far. A failure does not stop the command, which may be what frees the disk.
    fn prepare_for_agent(&mut self, author: Author, cancel: &Cancel) -> Result<Option<Error>> {
        let start = clock::now();
        let caught_up = self.catch_up(cancel);
        cancel.check()?;
        match &caught_up {
            Err(error) if error.code == Code::TooLarge || self.state.tracker.tree().is_none() => {
                self.state.journal.note_missed(error.message.clone());
            }
            Err(_) => self.owner.activity.lock().mix(),
            Ok(()) => {}
        }
        let has_checkpoints = !self.state.journal.checkpoints.is_empty();
        let tracker = &mut self.state.tracker;
        if tracker.tree().is_some() {
            tracker.notices.get_or_insert_with(Notices::listen);
            if has_checkpoints {
                tracker.origins.busy.start(start);
                if author == Author::Command {
                    tracker.origins.executing.start(start);
                }
            }
        }
        let saved = self.save();
        if has_checkpoints {
            // What the command makes must be told by its time of birth from what was there.
            clock::wait_past(start);
        }
        Ok(caught_up.and(saved).err())
    }

    fn catch_up_after_agent(&mut self, cancel: &Cancel) -> Result<()> {
        let caught_up = self.catch_up(cancel);
        if caught_up
            .as_ref()
            .is_err_and(|error| error.code == Code::Io)
        {
            self.owner.activity.lock().mix();
        }
        caught_up
    }
}

impl Execution {
    /// For what the command may leave running.
    pub fn background(&self) -> Background {
        self.checkpoints.background()
    }

    /// What changed while it ran, or why that is not known.
    pub async fn finish(mut self, cancel: &Cancel) -> Result<Vec<CommandChange>> {
        let checkpoints = self.checkpoints.clone();
        checkpoints.activity.lock().end_execution();
        self.has_ended = true;
        let mut session = checkpoints.session(cancel).await?;
        session.catch_up_after_agent(cancel)?;
        session.save()?;
        drop(session);
        if let Some(problem) = self.problem.take() {
            return Err(problem);
        }
        let summary = checkpoints.activity.lock().take_summary(self.id);
        Ok(checkpoints.list_changes(summary))
    }
}

impl Drop for Execution {
    fn drop(&mut self) {
        let mut activity = self.checkpoints.activity.lock();
        if !self.has_ended {
            activity.end_execution();
        }
        activity.take_summary(self.id);
        drop(activity);
        self.checkpoints.settle_soon();
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.checkpoints.activity.lock().end_background();
        self.checkpoints.settle_soon();
    }
}

impl Checkpoints {
    fn list_changes(&self, summary: Summary) -> Vec<CommandChange> {
        let root = &self.settings.root;
        let mut denials = Denials::of(root);
        let mut changes = Vec::new();
        for (path, change) in summary {
            let Some(kind) = kind_of(&change) else {
                continue;
            };
            let mut sides = [&change.difference.new, &change.difference.old]
                .into_iter()
                .flatten();
            let uncovered = sides.find_map(Node::uncovered);
            let is_folder = uncovered.is_some_and(|uncovered| uncovered.is_folder);
            let reason = uncovered.map(|uncovered| uncovered.reason.words());
            changes.push(CommandChange {
                path: root.show(&path),
                kind,
                not_covered: reason.or(change.is_import.then_some(IMPORTED)),
                is_for_host_only: is_folder || denials.covers(&path, false),
            });
        }
        changes
    }
}

/// `None` for a covered folder, which shows through its files, and for what is as it was.
fn kind_of(change: &Attributed) -> Option<ChangeKind> {
    let difference = &change.difference;
    let is_listed = |side: &Option<Node>| side.as_ref().is_some_and(|node| node.tree().is_none());
    match (is_listed(&difference.old), is_listed(&difference.new)) {
        (false, false) => None,
        (false, true) if !change.is_import => Some(ChangeKind::Added),
        (true, false) if !difference.is_same_entry() => Some(ChangeKind::Deleted),
        (true, true) if !difference.is_real() => None,
        _ => Some(ChangeKind::Modified),
    }
}
