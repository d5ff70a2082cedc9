//! Takes the steps of a restore on the disk, and keeps a layout that says how far it got.

use std::path::Path;

use super::modes;
use super::order::parking_name;
use crate::cancel::Cancel;
use crate::error::{Cause, Code, Result};
use crate::files::checkpoint::contents::Contents;
use crate::files::checkpoint::layout::{Layout, Step};
use crate::files::checkpoint::state::PathState;
use crate::files::commit::{apply, rename};
use crate::files::lock::Claim;
use crate::files::plan::{Before, Change, Write, changed_since};
use crate::files::{Place, Root};

pub struct Performer<'a> {
    root: &'a Root,
    blobs: &'a Contents,
    layout: Layout,
    never: Cancel,
}

impl<'a> Performer<'a> {
    pub fn new(root: &'a Root, blobs: &'a Contents, layout: Layout) -> Self {
        Self {
            root,
            blobs,
            layout,
            never: Cancel::default(),
        }
    }

    pub fn into_layout(self) -> Layout {
        self.layout
    }

    /// `cancel` ends only a wait for another process. A step that has begun is finished.
    pub fn perform(&mut self, step: &Step, cancel: &Cancel) -> Result<()> {
        let places: Vec<Place> = step
            .paths()
            .into_iter()
            .map(|path| self.place(path))
            .collect();
        let _claim = Claim::on(&places, cancel)?;
        match step {
            Step::Put { path, state, .. } => self.put(path, state)?,
            Step::Move { from, to } => self.move_entry(from, to)?,
            Step::Swap(one, other) => self.swap(one, other)?,
            Step::Remove(path) => match self.remove(path) {
                // A folder that we made stays if it holds someone else's file.
                Err(error) if error.code == Code::NotEmpty => return Ok(()),
                result => result?,
            },
        }
        self.layout.apply(step);
        Ok(())
    }

    fn put(&self, path: &Path, state: &PathState) -> Result<()> {
        let place = self.place(path);
        match state {
            PathState::File { content, mode } => {
                modes::make_writable(self.root, &place)?;
                let before = self.expected(&place)?;
                let bytes = self.blobs.get(*content)?;
                self.apply(Change::Write(Write {
                    place,
                    bytes,
                    before,
                    mode: Some(*mode),
                    edit_of: None,
                    encoding: None,
                }))
            }
            PathState::Folder { mode } => {
                self.apply(Change::MakeFolder(place.clone()))?;
                // A private folder is closed to others before its files come back.
                modes::set_if_different(self.root, &place, mode | modes::OWNER_ALL)
            }
            PathState::Link(target) => self.apply(Change::MakeLink {
                place,
                target: target.clone(),
            }),
            PathState::Absent | PathState::Special | PathState::Uncovered(_) => Ok(()),
        }
    }

    fn move_entry(&self, from: &Path, to: &Path) -> Result<()> {
        let source = self.place(from);
        let target = self.place(to);
        let moved = if self.layout.get(to).is_some() {
            self.expected(&target)?
                .recheck(self.root, &target, &self.never)?;
            rename::rename_over(&source, &target)
        } else {
            self.apply(Change::Move {
                from: source,
                to: target,
            })
        };
        match moved {
            // A patch can move a file to another file system, by writing it there.
            Err(error)
                if error.cause == Cause::System("EXDEV") && self.layout.state(from).is_file() =>
            {
                self.copy(from, to)?;
                self.remove(from)
            }
            result => result,
        }
    }

    fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let source = self.place(from);
        let place = self.place(to);
        let bytes = crate::files::read::whole(&source, usize::MAX / 2)?;
        let before = self.expected(&place)?;
        let mode = self.layout.state(from).mode();
        self.apply(Change::Write(Write {
            place,
            bytes,
            before,
            mode,
            edit_of: Some(source),
            encoding: None,
        }))
    }

    fn swap(&self, one: &Path, other: &Path) -> Result<()> {
        if rename::exchange(&self.place(one), &self.place(other))? {
            return Ok(());
        }
        let spare = parking_name(one);
        for (from, to) in [(one, spare.as_path()), (other, one), (&spare, other)] {
            self.apply(Change::Move {
                from: self.place(from),
                to: self.place(to),
            })?;
        }
        Ok(())
    }

    fn remove(&self, path: &Path) -> Result<()> {
        let place = self.place(path);
        let before = self.expected(&place)?;
        self.apply(Change::Delete {
            place,
            recursive: false,
            before,
        })
    }

    /// What must still be at a path for a step to replace or remove it. Another process may be editing it just now.
    fn expected(&self, place: &Place) -> Result<Before> {
        match self.layout.state(&place.real) {
            PathState::Absent => Ok(Before::Nothing),
            PathState::File { content, .. } => Ok(Before::Hash(*content)),
            // A commit cannot check a link or a folder, so that is done here.
            state if PathState::read(place, &self.never)?.equals_but_for_mode(state) => {
                Ok(Before::Anything)
            }
            _ => Err(changed_since(place, "this change was prepared")),
        }
    }

    fn apply(&self, change: Change) -> Result<()> {
        apply(self.root, &[change], &self.never)
    }

    fn place(&self, path: &Path) -> Place {
        self.root.place(path.to_owned(), None)
    }
}
