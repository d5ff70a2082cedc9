//! What has changed since a checkpoint, for a review pane.

use serde::Serialize;

use super::state::State;
use super::{Checkpoints, Journal};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::files::plan::{diff_of, too_large_to_compare};
use crate::files::{Hash, Intent, Place, Root, read};
use crate::text::{Content, Encoding, sniff};

#[derive(Serialize)]
pub struct Changed {
    path: String,
    kind: &'static str,
    diff: String,
}

impl Checkpoints {
    pub fn changes(&self, root: &Root, id: &str, cancel: &Cancel) -> Result<Vec<Changed>> {
        let journal = self.journal.read();
        let mut changes = Vec::new();
        for (real, touched) in &journal.get(id)?.paths {
            cancel.check()?;
            let place = root.place(real.clone(), None);
            let now = State::now(&place);
            let kind = match (touched.first.is_leaf(), now.is_leaf()) {
                (false, true) => "added",
                (true, false) => "deleted",
                (true, true) if touched.first != now => "modified",
                _ => continue,
            };
            changes.push(Changed { diff: journal.diff(&place, &touched.first, &now)?, path: place.shown, kind });
        }
        Ok(changes)
    }

    /// The text that a file had at the checkpoint, or `None` if there was no such file.
    pub fn original(&self, root: &Root, id: &str, path: &str) -> Result<Option<String>> {
        let journal = self.journal.read();
        let checkpoint = journal.get(id)?;
        let place = checkpoint.locate(root, path, Intent::Read)?;
        let bytes = match checkpoint.paths.get(&place.real).map(|touched| &touched.first) {
            Some(first) => journal.content(first, |hash| journal.kept(&place, hash))?,
            None => place.kind.map(|_| read::whole(&place, journal.limits.edit_bytes)).transpose()?,
        };
        let text = |bytes: Vec<u8>| match sniff(&bytes) {
            Content::Text => Ok(Encoding::of(&bytes).decode(&bytes).into_owned()),
            _ => Err(read::binary(&place, Content::Binary, bytes.len() as u64)),
        };
        bytes.map(text).transpose()
    }
}

impl super::Checkpoint {
    /// A path as `changes` gave it is taken as it stands, even if it now leads elsewhere or through a file.
    pub(super) fn locate(&self, root: &Root, path: &str, intent: Intent) -> Result<Place> {
        let real = root.path().join(path);
        if self.paths.contains_key(&real) { Ok(root.place(real, None)) } else { root.resolve(path, intent) }
    }
}

impl Journal {
    fn diff(&self, place: &Place, first: &State, now: &State) -> Result<String> {
        let mut diff = String::new();
        if let (State::File { content: old, mode: old_mode }, State::File { content: new, mode }) = (first, now) {
            diff.extend((old_mode != mode).then(|| format!("old mode {old_mode:03o}\nnew mode {mode:03o}\n")));
            if old == new {
                return Ok(diff);
            }
        }
        let old = self.content(first, |hash| self.kept(place, hash));
        let new = self.content(now, |_| read::whole(place, self.limits.edit_bytes));
        match old.and_then(|old| Ok((old, new?))) {
            Ok((old, new)) => Ok(diff + &diff_of(&place.shown, old.as_deref(), new.as_deref(), &self.limits, 0)),
            Err(Error { code: Code::TooLarge, .. }) => Ok(diff + &too_large_to_compare(&place.shown)),
            Err(error) => Err(error),
        }
    }

    /// A link's content is its target, as in git.
    fn content(&self, state: &State, file: impl FnOnce(Hash) -> Result<Vec<u8>>) -> Result<Option<Vec<u8>>> {
        match state {
            State::File { content, .. } => file(*content).map(Some),
            State::Link(target) => Ok(Some(target.as_os_str().as_encoded_bytes().to_vec())),
            _ => Ok(None),
        }
    }

    fn kept(&self, place: &Place, hash: Hash) -> Result<Vec<u8>> {
        match self.vault.size(hash) {
            size if size > self.limits.edit_bytes as u64 => Err(read::too_large(place, size, self.limits.edit_bytes)),
            _ => self.vault.get(hash),
        }
    }
}
