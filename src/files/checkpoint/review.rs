//! Reports what has changed since a checkpoint, with diffs for a review pane.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::covered::Coverage;
use super::journal::Journal;
use super::state::{self, PathState};
use super::{Checkpoints, Entry, State};
use crate::cancel::Cancel;
use crate::error::{Code, Result, UnlessRefused};
use crate::files::plan::{ChangeKind, diff_of, too_large_to_compare};
use crate::files::root::Denials;
use crate::files::{Hash, Place, Root, read};
use crate::memory::Reservation;
use crate::text::Hint;

/// A version of a file is held as bytes, perhaps as text, and as the lines that are compared.
pub const COPIES_OF_CONTENT: usize = 3;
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
    /// It changed while only a background process ran. `restore` takes it only with `force`, or if `paths` names it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    uncertain: bool,
    /// With `undoCommands`: someone else has changed it too, so `restore` refuses it without `force`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    conflict: bool,
    /// Why `restore` leaves it as it is. This may be a folder, or `.` for changes that are not known at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_covered: Option<String>,
}

impl Checkpoints {
    /// Every changed file at or under `only`. Hold the reservation until the list has been handed over.
    pub async fn changes(
        &self,
        id: &str,
        only: Option<&[String]>,
        cancel: &Cancel,
    ) -> Result<(Vec<Changed>, Reservation)> {
        let root = &*self.settings.root;
        let session = self.caught_up_session(cancel).await?;
        let estimate = session.state.memory_for_changes(root, id, only)?;
        drop(session);
        let memory = Reservation::for_estimate(estimate, cancel).await?;

        let session = self.session(cancel).await?;
        let journal = &session.state.journal;
        let coverage = session.state.coverage(root, id)?;
        let checkpoint = coverage.checkpoint;
        let mut changes = Vec::new();
        if let Some(reason) = &checkpoint.missed {
            changes.push(Changed::not_covered(
                ".".into(),
                ChangeKind::Modified,
                reason,
            ));
        }
        let mut denials = Denials::of(root);
        let mut diff_bytes = 0;
        for path in checkpoint.paths_under(root, only)? {
            cancel.check()?;
            let entry = &checkpoint.paths[path];
            if let Some(reason) = coverage.why_not(path) {
                let kind = kind_if_not_covered(&coverage, path, entry);
                changes
                    .extend(kind.map(|kind| Changed::not_covered(root.show(path), kind, reason)));
                continue;
            }
            let place = root.place(path.to_owned(), None);
            let now = entry.read_now(&place, cancel)?;
            let kind = match (entry.first.is_leaf(), now.is_leaf()) {
                (false, true) => ChangeKind::Added,
                (true, false) => ChangeKind::Deleted,
                (true, true) if entry.first != now => ChangeKind::Modified,
                _ => continue,
            };
            let is_denied =
                denials.covers(path, false) || came_from_denied(entry, path, &mut denials);
            let diff_omitted = !is_denied && diff_bytes >= journal.limits.changes_diff_bytes;
            let diff = if is_denied {
                "This file is denied, so its diff is not shown\n".into()
            } else if diff_omitted {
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
                uncertain: entry.is_uncertain,
                conflict: self.settings.scope.is_some() && entry.is_conflict(&now),
                not_covered: None,
            });
        }
        Ok((changes, memory))
    }
}

impl Changed {
    fn not_covered(path: String, kind: ChangeKind, reason: &str) -> Self {
        Self {
            path,
            kind,
            diff: format!("Not covered: {reason}\n"),
            diff_omitted: false,
            uncertain: false,
            conflict: false,
            not_covered: Some(reason.to_owned()),
        }
    }
}

/// `None` if there is nothing to list. What may have been there all along, or elsewhere, is never called added.
fn kind_if_not_covered(coverage: &Coverage, path: &Path, entry: &Entry) -> Option<ChangeKind> {
    let last = entry.last.state();
    let is_listed = |state: &PathState| state.is_leaf() || state.uncovered().is_some();
    let is_as_it_was = *last == entry.first && last.uncovered().is_none();
    if is_as_it_was || !(is_listed(&entry.first) || is_listed(last)) {
        return None;
    }
    let was_moved_here = entry
        .checkpoint_path
        .as_deref()
        .is_some_and(|old_name| old_name != path && coverage.why_not(old_name).is_some());
    Some(match (&entry.first, last) {
        (_, PathState::Absent) => ChangeKind::Deleted,
        (PathState::Absent, _) if !entry.is_import && !was_moved_here => ChangeKind::Added,
        _ => ChangeKind::Modified,
    })
}

fn came_from_denied(entry: &Entry, path: &Path, denials: &mut Denials) -> bool {
    let old_name = entry.checkpoint_path.as_deref();
    old_name.is_some_and(|old_name| old_name != path && denials.covers(old_name, false))
}

impl State {
    /// Files are compared one at a time, so the largest decides, along with the diffs.
    fn memory_for_changes(&self, root: &Root, id: &str, only: Option<&[String]>) -> Result<usize> {
        let journal = &self.journal;
        let coverage = self.coverage(root, id)?;
        let checkpoint = coverage.checkpoint;
        let mut largest = 0;
        let mut diff_bytes = 0;
        for path in checkpoint.paths_under(root, only)? {
            if coverage.why_not(path).is_some() {
                continue;
            }
            let both = journal.size_kept(&checkpoint.paths[path].first)?
                + journal.size_now(&root.place(path.to_owned(), None))?;
            largest = largest.max(both);
            diff_bytes += both.min(journal.limits.diff_bytes);
        }
        Ok(largest * COPIES_OF_CONTENT
            + diff_bytes.min(journal.limits.changes_diff_bytes) * COPIES_OF_DIFF)
    }
}

impl Journal {
    pub fn size_kept(&self, state: &PathState) -> Result<usize> {
        match state.content() {
            Some(content) => Ok(self.size_if_loaded(self.blobs.size(content)?)),
            None => Ok(0),
        }
    }

    pub fn size_now(&self, place: &Place) -> Result<usize> {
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

    pub fn kept(&self, place: &Place, hash: Hash) -> Result<Vec<u8>> {
        let size = self.blobs.size(hash)?;
        if size > self.limits.edit_bytes as u64 {
            return Err(read::too_large(place, size, self.limits.edit_bytes));
        }
        self.blobs.get(hash)
    }
}

/// A link's content is its target, as in git.
pub fn content(
    state: &PathState,
    load: impl FnOnce(Hash) -> Result<Vec<u8>>,
) -> Result<Option<Vec<u8>>> {
    match state {
        PathState::File { content, .. } => load(*content).map(Some),
        PathState::Link(target) => Ok(Some(target.as_os_str().as_encoded_bytes().to_vec())),
        _ => Ok(None),
    }
}
