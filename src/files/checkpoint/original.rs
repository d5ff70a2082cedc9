//! Gives a file's text at a checkpoint, or says that it is not known.

use std::path::Path;

use super::covered::Coverage;
use super::journal::Journal;
use super::review::{COPIES_OF_CONTENT, content};
use super::state::{self, PathState};
use super::unrecorded::may_have_moved_since;
use super::{Checkpoints, State};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result, UnlessRefused};
use crate::files::root::{Denials, check_path, denied};
use crate::files::{Intent, Kind, Place, Root, normalize, read};
use crate::memory::Reservation;
use crate::text::{Content, Hint, decode};

/// Where the old content is.
enum Source {
    Recorded(PathState),
    /// The path has not changed.
    Disk,
}

impl Checkpoints {
    /// `None` if there was no such file.
    pub async fn original(&self, id: &str, path: &str, cancel: &Cancel) -> Result<Option<String>> {
        let root = &*self.settings.root;
        let size = {
            let session = self.caught_up_session(cancel).await?;
            let (place, source) = session.state.source_of(root, id, path)?;
            match source {
                Source::Recorded(state) => session.state.journal.size_kept(&state)?,
                Source::Disk => session.state.journal.size_now(&place)?,
            }
        };
        let _memory = Reservation::for_estimate(size * COPIES_OF_CONTENT, cancel).await?;

        let session = self.session_for(id, path, cancel).await?;
        let journal = &session.state.journal;
        let (place, source) = session.state.source_of(root, id, path)?;
        let bytes = match source {
            Source::Recorded(state) => content(&state, |hash| journal.kept(&place, hash))?,
            Source::Disk if place.kind.is_some() => {
                Some(read::whole(&place, journal.limits.edit_bytes)?)
            }
            Source::Disk => None,
        };
        let Some(bytes) = bytes else { return Ok(None) };
        match decode(&bytes, Hint::None) {
            Some(decoded) => Ok(Some(decoded.text.into_owned())),
            // `original` takes no encoding, so it passes no bytes to suggest one from.
            None => Err(read::binary(
                &place,
                Content::Binary,
                b"",
                bytes.len() as u64,
            )),
        }
    }

    /// The wait for memory may have been long, so the path is looked at again.
    async fn session_for(
        &self,
        id: &str,
        path: &str,
        cancel: &Cancel,
    ) -> Result<super::session::Session<'_>> {
        let mut session = self.session(cancel).await?;
        let (place, _) = session.state.source_of(&self.settings.root, id, path)?;
        session.catch_up_on(&[place.real], cancel)?;
        Ok(session)
    }
}

impl State {
    /// Links are followed only if they are as they were at the checkpoint.
    fn place_at_checkpoint(&self, coverage: &Coverage, path: &str) -> Result<Place> {
        let Coverage {
            checkpoint, root, ..
        } = *coverage;
        check_path(path)?;
        let outside = &self.journal.outside;
        let as_spelt = root.place(normalize(&root.path().join(path)), None);
        let resolved = checkpoint.locate(root, path, Intent::Read);
        if !root.may_change(&as_spelt.real) {
            return resolved;
        }
        let way: Vec<&Path> = as_spelt
            .real
            .ancestors()
            .take_while(|path| !root.is_top(path))
            .collect();
        for &step in way.iter().rev() {
            let recorded = checkpoint.recorded_state(step, outside);
            let stat = state::stat(&root.place(step.to_owned(), None))
                .unless_refused()?
                .flatten();
            let link = stat.filter(|stat| stat.kind == Kind::Link);
            let is_last = step == as_spelt.real;
            match (recorded, link) {
                (Some(PathState::Link(_)), _) if !is_last => return Err(unknown(&as_spelt)),
                (Some(_), Some(_)) if is_last || coverage.is_followed(step, outside) => {
                    return Ok(as_spelt.clone());
                }
                (None, Some(link)) if link.changed > checkpoint.header.created => {
                    return Err(unknown(&as_spelt));
                }
                (_, Some(_)) => break,
                _ => {}
            }
        }
        resolved
    }

    fn source_of(&self, root: &Root, id: &str, path: &str) -> Result<(Place, Source)> {
        let coverage = self.coverage(root, id)?;
        let checkpoint = coverage.checkpoint;
        let place = self.place_at_checkpoint(&coverage, path)?;
        // The path may come from a record that was stored under other options.
        if !root.may_change(&place.real) {
            root.resolve(path, Intent::Read)?;
        }
        if Denials::of(root).covers(&place.real, false) {
            return Err(denied(&place.shown));
        }
        let outside = &self.journal.outside;
        let is_followed = coverage.is_followed(&place.real, outside);
        let entry = checkpoint.paths.get(&place.real);
        let recorded = match entry {
            _ if is_followed => checkpoint.recorded_state(&place.real, outside),
            Some(entry) if entry.is_late => return Err(unknown(&place)),
            Some(entry) => entry.versions().next(),
            None => None,
        };
        let source = match recorded {
            Some(PathState::Uncovered(uncovered)) if !uncovered.is_folder => {
                return Err(unknown(&place));
            }
            Some(state) => Source::Recorded(state.clone()),
            None if !is_followed && self.journal.may_have_changed(&coverage, &place)? => {
                return Err(unknown(&place));
            }
            None => Source::Disk,
        };
        Ok((place, source))
    }
}

impl Journal {
    /// For a path that has no entry.
    fn may_have_changed(&self, coverage: &Coverage, place: &Place) -> Result<bool> {
        let Coverage {
            checkpoint, root, ..
        } = *coverage;
        let created = checkpoint.header.created;
        let parent = place.real.parent().unwrap_or(&place.real);
        let changed = match place.stat()? {
            // Reading it says that it is a folder.
            Some(stat) if stat.kind == Kind::Folder => return Ok(false),
            Some(stat) => stat.changed,
            None => self.folders.unrecorded_change_in(root, parent)?,
        };
        if changed > created {
            return Ok(true);
        }
        for folder in parent.ancestors().take_while(|folder| !root.is_top(folder)) {
            if !checkpoint.paths.contains_key(folder)
                && may_have_moved_since(root, folder, created)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn unknown(place: &Place) -> Error {
    Code::Unsupported.error(format!(
        "What {} held at the checkpoint is not known: it, or its folder, has since been changed by something that the \
         checkpoint does not cover.",
        place.shown
    ))
}
