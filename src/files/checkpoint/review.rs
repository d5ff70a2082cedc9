//! Reports what has changed since a checkpoint, as diffs and original texts for a review pane.

use schemars::JsonSchema;
use serde::Serialize;

use super::Checkpoints;
use super::journal::Journal;
use super::state::{self, PathState};
use crate::cancel::Cancel;
use crate::error::{Code, Result, UnlessRefused};
use crate::files::plan::{ChangeKind, diff_of, too_large_to_compare};
use crate::files::{Hash, Intent, Place, Root, read};
use crate::memory::Reservation;
use crate::text::{Content, Hint, decode};

/// A version of a file is held as bytes, perhaps as text, and as the lines that are compared.
const COPIES_OF_CONTENT: usize = 3;
/// A diff is held as text, as JSON and in V8.
const COPIES_OF_DIFF: usize = 3;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Change")]
pub struct Changed {
    path: String,
    kind: ChangeKind,
    diff: String,
    /// The list's diffs had reached their limit, so `diff` only says that. Ask for this path alone to get it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    diff_omitted: bool,
}

impl Checkpoints {
    /// Every changed file at or under `only`. Hold the reservation until the list has been handed over.
    pub async fn changes(
        &self,
        root: &Root,
        id: &str,
        only: Option<&[String]>,
        cancel: &Cancel,
    ) -> Result<(Vec<Changed>, Reservation)> {
        let estimate = self
            .read(cancel)
            .await?
            .memory_for_changes(root, id, only)?;
        let memory = Reservation::for_estimate(estimate, cancel).await?;

        let journal = self.read(cancel).await?;
        let checkpoint = journal.get(id)?;
        let mut changes = Vec::new();
        let mut diff_bytes = 0;
        for path in checkpoint.paths_under(root, only)? {
            cancel.check()?;
            let entry = &checkpoint.paths[path];
            let place = root.place(path.to_owned(), None);
            let now = entry.read_now(&place, cancel)?;
            let kind = match (entry.first.is_leaf(), now.is_leaf()) {
                (false, true) => ChangeKind::Added,
                (true, false) => ChangeKind::Deleted,
                (true, true) if entry.first != now => ChangeKind::Modified,
                _ => continue,
            };
            let diff_omitted = diff_bytes >= journal.limits.changes_diff_bytes;
            let diff = if diff_omitted {
                "This diff was left out, because the list's diffs reached their limit\n".into()
            } else {
                journal.diff(&place, &entry.first, &now)?
            };
            diff_bytes += diff.len();
            changes.push(Changed {
                path: place.shown,
                kind,
                diff,
                diff_omitted,
            });
        }
        Ok((changes, memory))
    }

    /// The text that a file had at the checkpoint, or `None` if there was no such file.
    pub async fn original(
        &self,
        root: &Root,
        id: &str,
        path: &str,
        cancel: &Cancel,
    ) -> Result<Option<String>> {
        let size = self.read(cancel).await?.size_of_original(root, id, path)?;
        let _memory = Reservation::for_estimate(size * COPIES_OF_CONTENT, cancel).await?;

        let journal = self.read(cancel).await?;
        let checkpoint = journal.get(id)?;
        let place = checkpoint.locate(root, path, Intent::Read)?;
        let bytes = match checkpoint.paths.get(&place.real) {
            Some(entry) => content(&entry.first, |hash| journal.kept(&place, hash))?,
            None if place.kind.is_some() => Some(read::whole(&place, journal.limits.edit_bytes)?),
            None => None,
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
}

impl Journal {
    /// Files are compared one at a time, so the largest decides, along with the diffs.
    fn memory_for_changes(&self, root: &Root, id: &str, only: Option<&[String]>) -> Result<usize> {
        let checkpoint = self.get(id)?;
        let mut largest = 0;
        let mut diff_bytes = 0;
        for path in checkpoint.paths_under(root, only)? {
            let both = self.size_kept(&checkpoint.paths[path].first)
                + self.size_now(&root.place(path.to_owned(), None))?;
            largest = largest.max(both);
            diff_bytes += both.min(self.limits.diff_bytes);
        }
        Ok(largest * COPIES_OF_CONTENT
            + diff_bytes.min(self.limits.changes_diff_bytes) * COPIES_OF_DIFF)
    }

    fn size_of_original(&self, root: &Root, id: &str, path: &str) -> Result<usize> {
        let checkpoint = self.get(id)?;
        let place = checkpoint.locate(root, path, Intent::Read)?;
        match checkpoint.paths.get(&place.real) {
            Some(entry) => Ok(self.size_kept(&entry.first)),
            None => self.size_now(&place),
        }
    }

    fn size_kept(&self, state: &PathState) -> usize {
        match state {
            PathState::File { content, .. } => self.size_if_loaded(self.blobs.size(*content)),
            _ => 0,
        }
    }

    fn size_now(&self, place: &Place) -> Result<usize> {
        let stat = state::stat(place).unless_refused()?.flatten();
        Ok(stat.map_or(0, |stat| self.size_if_loaded(stat.size)))
    }

    fn size_if_loaded(&self, size: u64) -> usize {
        if size <= self.limits.edit_bytes as u64 {
            size as usize
        } else {
            0
        }
    }

    fn diff(&self, place: &Place, first: &PathState, now: &PathState) -> Result<String> {
        let mut diff = String::new();
        if let PathState::File {
            content: old,
            mode: old_mode,
        } = first
            && let PathState::File { content: new, mode } = now
        {
            if old_mode != mode {
                diff = format!("old mode {old_mode:03o}\nnew mode {mode:03o}\n");
            }
            if old == new {
                return Ok(diff);
            }
        }
        match self.diff_of_content(place, first, now) {
            Ok(lines) => Ok(diff + &lines),
            Err(error) if error.code == Code::TooLarge => {
                Ok(diff + &too_large_to_compare(&place.shown))
            }
            Err(error) if error.code == Code::NotAllowed => {
                Ok(format!("{diff}Cannot compare: {error}\n"))
            }
            Err(error) => Err(error),
        }
    }

    fn diff_of_content(&self, place: &Place, first: &PathState, now: &PathState) -> Result<String> {
        let old = content(first, |hash| self.kept(place, hash))?;
        let new = content(now, |_| read::whole(place, self.limits.edit_bytes))?;
        Ok(diff_of(
            &place.shown,
            old.as_deref(),
            new.as_deref(),
            [Hint::None; 2],
            &self.limits,
            0,
        ))
    }

    fn kept(&self, place: &Place, hash: Hash) -> Result<Vec<u8>> {
        let size = self.blobs.size(hash);
        if size > self.limits.edit_bytes as u64 {
            return Err(read::too_large(place, size, self.limits.edit_bytes));
        }
        self.blobs.get(hash)
    }
}

/// A link's content is its target, as in git.
fn content(
    state: &PathState,
    load: impl FnOnce(Hash) -> Result<Vec<u8>>,
) -> Result<Option<Vec<u8>>> {
    match state {
        PathState::File { content, .. } => load(*content).map(Some),
        PathState::Link(target) => Ok(Some(target.as_os_str().as_encoded_bytes().to_vec())),
        _ => Ok(None),
    }
}
