//! Puts paths back as they were at a checkpoint. Each file is replaced atomically, and a restore that fails halfway can
//! be run again. To every other checkpoint it is a change like any other.

use std::collections::BTreeSet;
use std::path::Path;

use super::state::State;
use super::{Checkpoint, Checkpoints, Journal, Touched};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::files::commit::apply;
use crate::files::folder::Owner;
use crate::files::lock::Lock;
use crate::files::plan::{Before, Change, Write};
use crate::files::{Intent, Kind, Place, Root};

struct Target {
    place: Place,
    first: State,
    owner: Option<Owner>,
    /// The first state of the file that is there now, if that is another file and has other names too.
    guest: Option<State>,
}

impl Checkpoints {
    /// Gives the files that it changed. `only` may name files or folders.
    pub fn restore(
        &self,
        root: &Root,
        id: &str,
        only: Option<&[String]>,
        force: bool,
        cancel: &Cancel,
    ) -> Result<Vec<String>> {
        let _lock = Lock::on([&root.top()], cancel)?;
        let mut journal = self.journal.write();
        let checkpoint = journal.get(id)?;
        let (mut targets, mut restored, mut conflicts) = (Vec::new(), Vec::new(), Vec::new());
        for real in checkpoint.select(root, only)? {
            cancel.check()?;
            let (Touched { first, left, disturbed, owner, .. }, place) =
                (&checkpoint.paths[real], root.place(real.to_owned(), None));
            let now = State::now(&place);
            if now != *first && (first.is_leaf() || now.is_leaf()) {
                restored.push(place.shown.clone());
                let buries = matches!(now, State::Folder { .. }) && checkpoint.holds_strangers(root, &place, cancel);
                conflicts.extend((*disturbed || now != *left || buries).then(|| place.shown.clone()));
            }
            let guest = place.stat().ok().flatten().and_then(|stat| checkpoint.shared.get(&stat.shared()?));
            let guest = guest.filter(|&guest| guest != first && now != *first).cloned();
            targets.push(Target { place, first: first.clone(), owner: *owner, guest });
        }
        if !conflicts.is_empty() && !force {
            return Err(conflict(conflicts));
        }

        let saved = journal
            .save(targets.iter().map(|target| target.place.clone()).collect(), false, cancel)
            .inspect_err(|_| journal.sweep())?;
        let result = journal.put_back(root, &targets);
        saved.into_iter().for_each(|saved| journal.note(saved));
        for touched in journal.checkpoints.get_mut(id).into_iter().flat_map(|checkpoint| checkpoint.paths.values_mut())
        {
            touched.disturbed &= touched.left != touched.first;
        }
        result.map(|()| restored)
    }
}

impl Checkpoint {
    /// The touched paths at or under `only`, and the touched folders that lead to them.
    fn select(&self, root: &Root, only: Option<&[String]>) -> Result<BTreeSet<&Path>> {
        let Some(only) = only else { return Ok(self.paths.keys().map(AsRef::as_ref).collect()) };
        let mut chosen = BTreeSet::new();
        for path in only {
            let mut real = self.locate(root, path, Intent::Unlink)?.real;
            if !self.paths.contains_key(&real) {
                let place = root.resolve(path, Intent::Read)?;
                if place.kind.is_none() && !self.paths.contains_key(&place.real) {
                    return Err(
                        Error::missing(&place.shown).and("Give paths as changes() lists them, or their folders.")
                    );
                }
                real = place.real;
            }
            let below =
                self.paths.range(real.clone()..).map(|(path, _)| path).take_while(|path| path.starts_with(&real));
            let above = real.ancestors().skip(1).filter_map(|parent| self.paths.get_key_value(parent));
            let leads_there = |(_, touched): &(_, &Touched)| match (&touched.first, &touched.left) {
                (State::Folder { .. }, left) => !matches!(left, State::Folder { .. }),
                (first, _) => *first == State::Absent,
            };
            chosen.extend(below.chain(above.filter(leads_there).map(|(path, _)| path)).map(AsRef::<Path>::as_ref));
        }
        Ok(chosen)
    }

    /// Whether the folder holds something that no commit put there.
    fn holds_strangers(&self, root: &Root, folder: &Place, cancel: &Cancel) -> bool {
        let change = Change::Delete { place: folder.clone(), recursive: true, before: Before::Anything };
        let inside = super::touched(root, &[change], usize::MAX, cancel);
        !inside.is_ok_and(|inside| inside.iter().all(|place| self.paths.contains_key(&place.real)))
    }
}

impl Journal {
    /// `targets` are in path order. Half a restore helps nobody, so it is not cancelled.
    fn put_back(&self, root: &Root, targets: &[Target]) -> Result<()> {
        let never = Cancel::default();
        let change = |change: Change| apply(root, &[change], &never);
        let set_mode = |place: &Place, mode| change(Change::SetMode { place: place.clone(), mode });
        let write = |place: &Place, content, mode| {
            let (place, bytes) = (place.clone(), self.vault.get(content)?);
            change(Change::Write(Write { place, bytes, before: Before::Anything, mode: Some(mode), edit_of: None }))
        };

        // Modes that would be in the way go first, and all are set again last.
        let mut loosened = Vec::new();
        for Target { place, first, .. } in targets {
            let needed = if matches!(first, State::File { .. }) { 0o600 } else { 0o700 };
            let stat =
                place.stat().ok().flatten().filter(|stat| stat.mode & needed != needed && State::now(place) != *first);
            if let Some(stat) = stat.filter(|stat| matches!(stat.kind, Kind::File | Kind::Folder)) {
                set_mode(place, stat.mode | needed)?;
                loosened.push((place, stat.mode));
            }
        }
        for Target { place, first, guest, .. } in targets.iter().rev() {
            let delete =
                |recursive| change(Change::Delete { place: place.clone(), recursive, before: Before::Anything });
            // Writing over it would put this path's old content under its other names.
            if let Some(own @ State::File { content, mode }) = guest {
                if State::now(place) != *own {
                    write(place, *content, *mode).and_then(|()| set_mode(place, *mode))?;
                }
                delete(false)?;
            }
            match (State::now(place), first) {
                (State::Absent, _)
                | (State::File { .. }, State::File { .. })
                | (State::Folder { .. }, State::Folder { .. }) => {}
                (now, first) if now == *first => {}
                // A folder that we made stays if it holds anything else.
                (State::Folder { .. }, State::Absent) => match delete(false) {
                    Err(Error { code: Code::NotEmpty, .. }) => {
                        loosened
                            .iter()
                            .filter(|(kept, _)| kept.real == place.real)
                            .try_for_each(|&(_, mode)| set_mode(place, mode))?;
                    }
                    result => result?,
                },
                _ => delete(true)?,
            }
        }
        for Target { place, first, .. } in targets {
            let place = place.clone();
            match (State::now(&place), first) {
                (State::File { content: now, .. }, State::File { content, .. }) if now == *content => {}
                (_, &State::File { content, mode }) => write(&place, content, mode)?,
                (State::Absent, State::Folder { .. }) => change(Change::MakeFolder(place))?,
                (State::Absent, State::Link(target)) => change(Change::MakeLink { place, target: target.clone() })?,
                _ => {}
            }
        }
        for Target { place, first, owner, .. } in targets.iter().rev() {
            if let Some(owner) =
                owner.filter(|&owner| place.stat().is_ok_and(|stat| stat.is_some_and(|stat| stat.owner != owner)))
            {
                // Only root may give a file away; for anyone else the content is still worth having back.
                let _ = place.parent().and_then(|parent| parent.set_owner(place.name(), owner));
            }
            if let State::File { mode, .. } | State::Folder { mode } = *first
                && place.stat()?.is_some_and(|stat| stat.mode != mode)
            {
                set_mode(place, mode)?;
            }
        }
        Ok(())
    }
}

fn conflict(mut paths: Vec<String>) -> Error {
    const LISTED: usize = 10;
    let more = if paths.len() > LISTED { format!(" and {} more", paths.len() - LISTED) } else { String::new() };
    paths.truncate(LISTED);
    Code::StaleRead.error(format!(
        "Someone else has changed {}{more} since the checkpoint, so nothing was restored. Set force to discard those \
         changes, or leave these paths out.",
        paths.join(", ")
    ))
}
