//! Scans the root, and enters what has changed in the journal under the name of whoever changed it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::event::{Author, Event};
use super::notices::{Explanation, Notices};
use super::origins::{Attributed, Origins};
use super::session::Session;
use super::state::PathState;
use super::store::codec::AnyPath;
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::files::Hash;
use crate::files::mirror::tree::Tree;
use crate::files::mirror::{Difference, Mirror, Progress, Reading};

/// What is needed to cover commands.
#[derive(Default)]
pub struct Tracker {
    pub mirror: Option<Mirror>,
    /// The stored tree that the next mirror starts from.
    pub stored_tree: Option<Hash>,
    /// Why the root cannot be mirrored. The next checkpoint tries again.
    pub refusal: Option<Error>,
    /// This process has stored the whole root at least once.
    has_baseline: bool,
    pub origins: Origins,
    /// Set while something of the agent's is running.
    pub notices: Option<Arc<Notices>>,
}

pub type OnProgress<'a> = &'a (dyn Fn(Progress) + Sync);

/// What one scan is for.
#[derive(Clone, Copy, Default)]
struct Purpose<'a> {
    /// Only these paths are looked at.
    only: Option<&'a [PathBuf]>,
    /// The journal has their changes already.
    are_recorded: bool,
    /// Set for a scan that must store the root even if there is no checkpoint yet.
    baseline: Option<OnProgress<'a>>,
}

impl Tracker {
    pub fn tree(&self) -> Option<&Arc<Tree>> {
        self.mirror.as_ref()?.tree()
    }
}

impl Session<'_> {
    /// Takes in every change so far. It gives `TooLarge` for a root that cannot be mirrored.
    pub fn catch_up(&mut self, cancel: &Cancel) -> Result<()> {
        self.scan_root(Purpose::default(), cancel)
    }

    /// The same for a caller that does without the mirror where there can be none.
    pub fn catch_up_if_possible(&mut self, cancel: &Cancel) -> Result<()> {
        match self.catch_up(cancel) {
            Err(error) if error.code == Code::TooLarge => Ok(()),
            result => result,
        }
    }

    /// The same, and every covered file is in the store afterwards.
    pub fn complete_baseline(&mut self, on_progress: OnProgress, cancel: &Cancel) -> Result<()> {
        self.state.tracker.refusal = None;
        let purpose = Purpose {
            baseline: Some(on_progress),
            ..Purpose::default()
        };
        self.scan_root(purpose, cancel)
    }

    /// Takes in the changes to `paths`, which a file tool or a restore is about to change.
    pub fn catch_up_on(&mut self, paths: &[PathBuf], cancel: &Cancel) -> Result<()> {
        let purpose = Purpose {
            only: Some(paths),
            ..Purpose::default()
        };
        self.scan_paths(purpose, cancel)
    }

    /// Tells the mirror of changes to `paths` that the journal has recorded.
    pub fn absorb(&mut self, paths: &[PathBuf]) {
        let purpose = Purpose {
            only: Some(paths),
            are_recorded: true,
            ..Purpose::default()
        };
        // After a failure a later scan finds the same changes, which a restore then takes for a conflict at worst.
        if self.scan_paths(purpose, &Cancel::default()).is_ok()
            && let Some(notices) = &self.state.tracker.notices
        {
            notices.withdraw(paths);
        }
    }

    fn scan_paths(&mut self, purpose: Purpose, cancel: &Cancel) -> Result<()> {
        if self.state.journal.checkpoints.is_empty() {
            return Ok(());
        }
        if self.state.tracker.mirror.is_none() {
            // What happened while the conversation was closed must be entered first.
            return self.catch_up_if_possible(cancel);
        }
        let author = self.owner.activity.lock().author();
        match self.scan(purpose, author, cancel) {
            Err(error) if error.code == Code::TooLarge => {
                self.give_up(error);
                Ok(())
            }
            result => result,
        }
    }

    fn scan_root(&mut self, purpose: Purpose, cancel: &Cancel) -> Result<()> {
        if self.owner.settings.scope.is_none() {
            return Ok(());
        }
        let author = self.owner.activity.lock().take_author();
        if let Some(refusal) = &self.state.tracker.refusal {
            return Err(refusal.clone());
        }
        let notices = self.state.tracker.notices.clone();
        if let Some(notices) = &notices {
            notices.before_scan();
        }
        let scanned = self
            .open_mirror(purpose)
            .and_then(|()| self.scan(purpose, author, cancel));
        if let Err(error) = scanned {
            if error.code == Code::TooLarge {
                self.give_up(error.clone());
            } else {
                self.owner.activity.lock().put_back(author);
            }
            return Err(error);
        }

        if let Some(notices) = &notices {
            notices.after_scan();
        }
        let activity = self.owner.activity.lock();
        if activity.author() != Some(Author::Command) && !activity.is_executing() {
            self.state.tracker.origins.executing.end();
        }
        if activity.is_idle() && !activity.needs_scan() {
            self.state.tracker.origins.busy.end();
            self.state.tracker.notices = None;
        }
        Ok(())
    }

    fn open_mirror(&mut self, purpose: Purpose) -> Result<()> {
        let store = self.store();
        let has_checkpoints = !self.state.journal.checkpoints.is_empty();
        if self.state.tracker.mirror.is_none()
            && let Some(scope) = &self.owner.settings.scope
        {
            let mut hash = self.state.tracker.stored_tree;
            // Another conversation's baseline spares reading, but says nothing of this one's past.
            if hash.is_none() && !has_checkpoints {
                hash = self.borrow_tree()?;
            }
            let tree = match (&store, hash) {
                (Some(store), Some(hash)) => Some(store.load_tree(hash)?),
                _ => None,
            };
            self.state.tracker.mirror = Some(Mirror::new(scope.clone(), tree)?);
        }
        let tracker = &mut self.state.tracker;
        if let Some(mirror) = &mut tracker.mirror
            && purpose.baseline.is_some()
            && !tracker.has_baseline
        {
            if let Some(store) = &store {
                mirror.leave_out(store.folder().to_owned());
            }
            if !has_checkpoints {
                mirror.forget_hidden();
            }
        }
        Ok(())
    }

    /// The checkpoints that there are will not learn of anything that commands do from now on.
    fn give_up(&mut self, refusal: Error) {
        let tracker = &mut self.state.tracker;
        let had_mirror = tracker.tree().is_some();
        *tracker = Tracker {
            refusal: Some(refusal.clone()),
            ..Tracker::default()
        };
        if had_mirror {
            self.state.journal.note_missed(refusal.message);
        }
    }

    fn scan(&mut self, purpose: Purpose, author: Option<Author>, cancel: &Cancel) -> Result<()> {
        let store = self.store();
        let has_checkpoints = !self.state.journal.checkpoints.is_empty();
        let reading = match &store {
            Some(store) if has_checkpoints || purpose.baseline.is_some() => Reading::Store {
                keeper: &**store,
                on_progress: purpose.baseline.unwrap_or(&|_| {}),
            },
            _ => Reading::Hash,
        };
        let tracker = &mut self.state.tracker;
        let Some(mirror) = &mut tracker.mirror else {
            return Ok(());
        };
        let before = mirror.tree().cloned().unwrap_or_default();
        let mut differences = match purpose.only {
            Some(paths) => mirror.scan_paths(paths, &reading, cancel)?,
            None => mirror.scan(&reading, cancel)?,
        };
        tracker.has_baseline |= purpose.baseline.is_some();

        let recorded = purpose
            .only
            .filter(|_| purpose.are_recorded)
            .unwrap_or_default();
        let recorded: HashSet<&Path> = recorded.iter().map(PathBuf::as_path).collect();
        differences
            .retain(|it| !it.is_only_seen_differently && !recorded.contains(it.path.as_path()));
        self.enter(differences, author, &before);
        Ok(())
    }

    fn enter(&mut self, differences: Vec<Difference>, author: Option<Author>, before: &Tree) {
        let mut of_command = Vec::new();
        let mut uncertain = Vec::new();
        let mut of_others = Vec::new();
        for difference in differences {
            match self.author_of(&difference, author) {
                Some(Author::Command) => of_command.push(difference),
                Some(_) => uncertain.push(difference),
                None => {
                    let before = PathState::of_node(difference.old.as_ref());
                    of_others.push((AnyPath(difference.path), before));
                }
            }
        }
        if !of_others.is_empty() {
            self.state.journal.log(Event::ChangedByOthers(of_others));
        }
        self.enter_as(Author::Uncertain, uncertain, before);
        self.enter_as(Author::Command, of_command, before);
    }

    fn author_of(&self, difference: &Difference, author: Option<Author>) -> Option<Author> {
        let Some(notices) = &self.state.tracker.notices else {
            return author;
        };
        let before = PathState::as_hashed(difference.old.as_ref());
        let now = PathState::as_hashed(difference.new.as_ref());
        match notices.explain(&difference.path, &before, &now) {
            Explanation::None => author,
            Explanation::Whole => None,
            Explanation::Partial => author.map(|_| Author::Uncertain),
        }
    }

    fn enter_as(&mut self, author: Author, differences: Vec<Difference>, before: &Tree) {
        if differences.is_empty() {
            return;
        }
        let state = &mut *self.state;
        let has_checkpoints = !state.journal.checkpoints.is_empty();
        let changes = if has_checkpoints {
            state.tracker.origins.attribute(author, differences, before)
        } else {
            differences.into_iter().map(Attributed::plain).collect()
        };
        if author == Author::Command {
            self.owner.activity.lock().add_to_summaries(&changes);
        }
        if has_checkpoints {
            let paths = changes.into_iter().map(Attributed::into_altered).collect();
            state.journal.log(Event::Changed { author, paths });
        }
    }
}
