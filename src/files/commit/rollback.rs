//! Records the steps that a commit has taken so far, and takes them back when a later one fails.

use std::ffi::OsString;
use std::io::ErrorKind;

use super::replace::{self, Replacement};
use super::{remove_temporary, temporary_name};
use crate::error::{At, Error, Result};
use crate::files::plan::{Before, Write};
use crate::files::{Folder, Kind, Place};

#[derive(Default)]
pub struct Rollback<'a> {
    steps: Vec<Step<'a>>,
    /// Content that never took its place. If the rollback fails, its temporary files may be the only copies.
    unfinished: Vec<Replacement<'a>>,
}

enum Step<'a> {
    MadeFolder(Place),
    Wrote {
        write: &'a Write,
        old_mode: Option<u32>,
    },
    SetAside {
        place: &'a Place,
        folder: Folder,
        name: OsString,
    },
}

impl<'a> Rollback<'a> {
    pub fn make_folder(&mut self, place: Place) -> Result<()> {
        let created = place
            .parent()
            .and_then(|parent| parent.dir.create_dir(place.name()));
        let Err(error) = created else {
            self.steps.push(Step::MadeFolder(place));
            return Ok(());
        };
        // A parallel write into the same new folder may have got there first.
        if error.kind() == ErrorKind::AlreadyExists
            && place.stat()?.is_some_and(|stat| stat.kind == Kind::Folder)
        {
            return Ok(());
        }
        Err(Error::io(&error, &place.shown))
    }

    pub fn finish_write(&mut self, replacement: &mut Replacement<'a>) -> Result<()> {
        let write = replacement.write;
        let old_mode = if write.mode.is_some() {
            write.place.stat()?.map(|stat| stat.mode)
        } else {
            None
        };
        replacement.finish()?;
        self.steps.push(Step::Wrote { write, old_mode });
        Ok(())
    }

    /// Deletes in a way that can be taken back, by a rename.
    pub fn set_aside(&mut self, place: &'a Place) -> Result<()> {
        let folder = place.parent().at(&place.shown)?;
        let name = temporary_name();
        folder
            .rename_new(place.name(), &folder, &name)
            .at(&place.shown)?;
        self.steps.push(Step::SetAside {
            place,
            folder,
            name,
        });
        Ok(())
    }

    pub fn hold(&mut self, unfinished: Vec<Replacement<'a>>) {
        self.unfinished = unfinished;
    }

    /// The commit has succeeded, so what was set aside can go.
    pub fn discard(self) {
        for step in self.steps {
            if let Step::SetAside { folder, name, .. } = step {
                remove_temporary(&folder, &name);
            }
        }
    }

    /// Takes the steps back, last first, and gives the error to report. It stops at a step that cannot be taken back,
    /// because undoing an earlier one could then remove the only copy of a file that was being moved.
    pub fn run(mut self, cause: Error) -> Error {
        while let Some(step) = self.steps.pop() {
            if matches!(step, Step::MadeFolder(_)) {
                // Every write has been taken back by now, and a temporary file would keep the folder from going.
                self.unfinished.clear();
            }
            if step.undo().is_err() {
                self.steps.push(step);
                for replacement in &mut self.unfinished {
                    replacement.keep_if_visible();
                }
                let standing: Vec<String> = self.steps.iter().map(Step::describe).collect();
                return cause.and(format!(
                    "Part of the change could not be taken back: {}.",
                    standing.join("; ")
                ));
            }
        }
        cause
    }
}

impl Step<'_> {
    fn undo(&self) -> Result<()> {
        let remove = |place: &Place, kind| {
            place
                .parent()
                .and_then(|parent| parent.remove(place.name(), kind))
        };
        match self {
            Self::MadeFolder(place) => match remove(place, Kind::Folder) {
                // A parallel write is using it.
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
                result => result.at(&place.shown),
            },
            Self::Wrote {
                write: Write { place, before, .. },
                old_mode,
            } => match before {
                Before::Nothing => remove(place, Kind::File).at(&place.shown),
                Before::Content(bytes) => replace::put_back(place, bytes, *old_mode),
                // Such a write is the only change of its commit, so no failure can follow it.
                _ => Ok(()),
            },
            Self::SetAside {
                place,
                folder,
                name,
            } => folder
                .rename_new(name, folder, place.name())
                .at(&place.shown),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::MadeFolder(place) => format!("the folder {} was made", place.shown),
            Self::Wrote { write, .. } => format!("{} was written", write.place.shown),
            Self::SetAside { place, name, .. } => {
                format!("{} was renamed to {}", place.shown, name.display())
            }
        }
    }
}
