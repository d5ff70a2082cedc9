//! Deals with a commit or a restore that a kill interrupted.
//!
//! Before either changes anything, a lasting conversation stores its [`Intent`] and all the content that it will
//! replace. If the next open finds that it was carried out, it is recorded. Otherwise it is taken back, by a restore
//! whose checkpoint is the state before it. A path that holds something else by then is someone's work, and stays.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::event::{Altered, Author, Event, Intent};
use super::journal::Saved;
use super::layout::Layout;
use super::session::Session;
use super::state::{LastState, PathState};
use super::store::codec::AnyPath;
use super::{Checkpoint, Entry};
use crate::cancel::Cancel;
use crate::error::{At, IfFound, Result, UnlessRefused};
use crate::files::commit::{TEMPORARY_PREFIX, is_temporary_name};
use crate::files::{Folder, Kind, Root};

impl Intent {
    /// `after` is what the paths should hold in the end. Temporary files are made beside `written`.
    pub fn new<'a>(
        saved: &[Saved],
        after: &Layout,
        has_exact_modes: bool,
        written: impl Iterator<Item = &'a Path>,
    ) -> Self {
        let intended = |before: &Saved| {
            let node = after.get(before.place.real());
            let last = LastState::Seen(after.state(before.place.real()).clone());
            Altered::new(before.clone(), last, node)
        };
        let folders: BTreeSet<&Path> = written.filter_map(Path::parent).collect();
        Self {
            paths: saved.iter().map(intended).collect(),
            has_exact_modes,
            folders: folders
                .into_iter()
                .map(|path| AnyPath(path.to_owned()))
                .collect(),
            temporary_prefix: TEMPORARY_PREFIX.clone(),
        }
    }

    fn is_done(&self, path: &Altered, now: &PathState) -> bool {
        let after = path.last.state();
        let is_mode_unknown = !self.has_exact_modes && !path.before.equals_but_for_mode(after);
        now == after || (is_mode_unknown && now.equals_but_for_mode(after))
    }
}

impl Session<'_> {
    /// Stores the intent of an operation that is about to begin, if the conversation lasts.
    pub fn store_intent(&mut self, intent: impl FnOnce() -> Intent) -> Result<()> {
        if self.is_lasting() {
            self.save_with(Some(intent()))?;
            if let Some(hold) = self.hold() {
                hold.mark_intents_done(false)?;
            }
        }
        Ok(())
    }

    /// For when the operation is over. Its result stands even if that cannot be saved, so it must never be taken back.
    pub fn end_intents(&mut self) {
        let is_lasting = self.is_lasting();
        if let Some(conversation) = &mut self.state.conversation {
            conversation.ends_intents = is_lasting;
        }
        if self.save().is_err()
            && let Some(hold) = self.hold()
        {
            // Nothing more can be done if this fails too.
            let _ = hold.mark_intents_done(true);
        }
    }

    /// The caller holds the lock on the root.
    pub fn recover(&mut self, cancel: &Cancel) -> Result<()> {
        let conversation = self.state.conversation.as_ref();
        let intents = conversation
            .map(|it| it.interrupted.clone())
            .unwrap_or_default();
        let Some(first) = intents.first() else {
            return Ok(());
        };
        let root = &self.owner.settings.root;
        let temporaries = temporary_files(root, &intents)?;
        let ours = find_ours(root, &intents, &temporaries, cancel)?;

        let is_marked_done = self
            .hold()
            .map_or(Ok(false), |hold| hold.are_intents_done())?;
        let is_all_done = ours.values().all(|(path, now)| first.is_done(path, now));
        // More than one intent means that taking back has begun already.
        let is_finished = intents.len() == 1 && (is_marked_done || is_all_done);
        let mut is_safe_to_tidy = true;
        if is_finished {
            let paths = first
                .paths
                .iter()
                .filter(|path| path.before != *path.last.state());
            let paths = paths.map(|path| as_found(first, path, &ours)).collect();
            let author = Author::FileTool;
            self.state.journal.log(Event::Changed { author, paths });
        } else {
            // What stands in the way is someone's work. A temporary file may then hold the only copy of something.
            let taken_back = self.take_back(&checkpoint_before(&ours), cancel);
            is_safe_to_tidy = taken_back.unless_refused()?.is_some();
        }
        if is_safe_to_tidy {
            for file in &temporaries {
                remove_file(root, file)?;
            }
        }
        self.end_intents();
        self.save()?;
        if let Some(conversation) = &mut self.state.conversation {
            conversation.interrupted.clear();
        }
        Ok(())
    }
}

/// Each path's first intent, and what the path holds now.
type OwnPaths<'a> = BTreeMap<&'a Path, (&'a Altered, PathState)>;

/// The paths that hold something which the interrupted operations could have left there.
fn find_ours<'a>(
    root: &Root,
    intents: &'a [Intent],
    temporaries: &[PathBuf],
    cancel: &Cancel,
) -> Result<OwnPaths<'a>> {
    let all = || intents.iter().flat_map(|intent| &intent.paths);
    let states = || all().flat_map(|path| [&path.before, path.last.state()]);
    let contents: HashSet<_> = states().filter_map(PathState::content).collect();
    let links: Vec<_> = states()
        .filter(|state| matches!(state, PathState::Link(_)))
        .collect();
    // A file that is written in place has a temporary file beside it until that is done.
    let has_temporary = |path: &&Altered| {
        temporaries
            .iter()
            .any(|file| file.parent() == path.path.parent())
    };
    let half_written: HashSet<_> = all()
        .filter(has_temporary)
        .filter_map(|path| path.shared)
        .collect();

    let has_restore = intents.iter().any(|intent| intent.has_exact_modes);

    let mut ours = OwnPaths::new();
    for path in all().filter(|path| root.may_change(&path.path)) {
        let place = root.place(path.path.clone(), None);
        let Some(now) = PathState::read(&place, cancel).unless_refused()? else {
            continue;
        };
        let is_ours = match &now {
            // A commit renames a new file over the old one, so only a restore leaves a name free for a while.
            PathState::Absent => has_restore || path.before == now || *path.last.state() == now,
            PathState::Folder { .. } => true,
            PathState::File { content, .. } => {
                contents.contains(content)
                    || path.shared.is_some_and(|it| half_written.contains(&it))
            }
            _ => links.contains(&&now),
        };
        if is_ours {
            ours.entry(&path.path).or_insert((path, now));
        }
    }
    Ok(ours)
}

/// The change to one path of a finished operation. Anything else that it holds by now is someone's later work.
fn as_found(intent: &Intent, intended: &Altered, ours: &OwnPaths) -> Altered {
    match ours.get(intended.path.as_path()) {
        Some((_, now)) if intent.is_done(intended, now) || *now == intended.before => Altered {
            last: LastState::Seen(now.clone()),
            ..intended.clone()
        },
        _ => intended.clone(),
    }
}

fn checkpoint_before(ours: &OwnPaths) -> Checkpoint {
    let mut checkpoint = Checkpoint::default();
    for (&path, (intended, now)) in ours {
        let is_same_file = intended.before.is_file() && now.is_file();
        let entry = Entry {
            first: intended.before.clone(),
            checkpoint_path: is_same_file.then(|| path.to_owned()),
            owner: intended.owner,
            shared: intended.shared,
            ..Entry::new(now)
        };
        checkpoint.paths.insert(path.to_owned(), entry);
    }
    checkpoint
}

fn temporary_files(root: &Root, intents: &[Intent]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for intent in intents {
        for AnyPath(folder) in intent
            .folders
            .iter()
            .filter(|folder| root.may_change(&folder.0))
        {
            let listing = Folder::open(folder).and_then(|folder| folder.list());
            let listing = listing
                .at(&root.show(folder))
                .unless_refused()?
                .unwrap_or_default();
            for (name, _) in listing.iter() {
                if is_temporary_name(name)
                    && name.to_string_lossy().starts_with(&intent.temporary_prefix)
                {
                    files.push(folder.join(name));
                }
            }
        }
    }
    Ok(files)
}

fn remove_file(root: &Root, file: &Path) -> Result<()> {
    let place = root.place(file.to_owned(), None);
    let removed = place
        .parent()
        .and_then(|folder| folder.remove(place.name(), Kind::File));
    removed.if_found().at(place.shown()).unless_refused()?;
    Ok(())
}
