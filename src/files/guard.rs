//! The read guard lets a file be changed only by someone who has seen what is in it now.
//!
//! Each read records the hash of the file and the part that was shown. A plan checks that record before it changes the
//! file, and a commit updates it afterwards.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::PathBuf;

use parking_lot::Mutex;
use serde::Deserialize;

use super::plan::{Change, Write, changed_since};
use super::read::Page;
use super::{Hash, Place, hash};
use crate::error::{Cause, Code, Error, Result};

/// How much of what a file's recent edits replaced is kept, to tell why a later one missed.
const MAX_HISTORY_BYTES: usize = 256 * 1024;
const MAX_HISTORY_EDITS: usize = 32;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GuardMode {
    /// Every edit needs a fresh read.
    #[default]
    Strict,
    /// The caller's own edits do not make its read stale.
    Changed,
    Off,
}

pub struct ReadGuard {
    pub mode: GuardMode,
    /// `forget` runs on the JavaScript thread, so nothing slow may be done while this is held.
    records: Mutex<HashMap<PathBuf, Record>>,
}

#[derive(Default)]
struct Record {
    hash: Hash,
    /// The parts of the text that were shown, merged and in order.
    seen: Vec<Range<u64>>,
    seen_whole: bool,
    edited: bool,
    /// The edits since the last read, newest first.
    history: VecDeque<Undo>,
}

/// Turns a file's content back into what it was before one edit.
#[derive(Clone)]
struct Undo {
    /// How many bytes at the start the edit left alone.
    head: usize,
    replaced: Vec<u8>,
    /// How many bytes at the end it left alone.
    tail: usize,
}

impl ReadGuard {
    pub fn new(mode: GuardMode) -> Self {
        Self {
            mode,
            records: Mutex::default(),
        }
    }

    /// Notes that `page` was shown, or with `None` the whole file.
    pub fn saw(&self, place: &Place, hash: Hash, page: Option<&Page>) {
        if self.mode == GuardMode::Off {
            return;
        }
        let mut records = self.records.lock();
        let record = records.entry(place.real.clone()).or_default();
        if record.hash != hash {
            *record = Record {
                hash,
                ..Record::default()
            };
        }
        record.edited = false;
        record.history.clear();
        match page {
            Some(page) => record.add_page(page),
            None => record.seen_whole = true,
        }
    }

    pub fn forget(&self) {
        *self.records.lock() = HashMap::new();
    }

    /// `whole` is for a change that discards all of the content, and so needs all of it seen.
    pub(super) fn check(
        &self,
        place: &Place,
        content: impl FnOnce() -> Result<Hash>,
        whole: bool,
    ) -> Result<()> {
        if self.mode == GuardMode::Off {
            return Ok(());
        }
        let path = &place.shown;
        let records = self.records.lock();
        let Some(&Record {
            hash,
            edited,
            seen_whole,
            ..
        }) = records.get(&place.real)
        else {
            return Err(Code::NotRead.error(format!("{path} exists and has not been read.")));
        };
        // `content` may read the whole file.
        drop(records);
        if hash != content()? {
            return Err(changed_since(place, "it was read"));
        }
        if edited && self.mode == GuardMode::Strict {
            return Err(own_edit(format!(
                "{path} has been edited since it was read."
            )));
        }
        if whole && !seen_whole {
            return Err(Code::PartialRead.error(format!(
                "Only part of {path} has been read, and writing it would discard the rest."
            )));
        }
        Ok(())
    }

    /// Restates a miss as a stale read if the text was there, as `had` tells, before the caller's own recent edits.
    pub(super) fn explain_miss(
        &self,
        place: &Place,
        content: &[u8],
        miss: Error,
        had: impl Fn(&[u8]) -> bool,
    ) -> Error {
        let history = match self.records.lock().get(&place.real) {
            Some(record) if record.edited && miss.code == Code::NoMatch => record.history.clone(),
            _ => return miss,
        };
        // With no history, the last edit was too large to keep, and is the likely cause.
        if history.is_empty() || any_earlier_version(content, &history, had) {
            return own_edit(format!(
                "An earlier edit changed that text since the file was read. {}",
                miss.message
            ));
        }
        miss
    }

    /// Follows a change that was just made.
    pub(super) fn note(&self, change: &Change) {
        if self.mode == GuardMode::Off {
            return;
        }
        match change {
            Change::Write(write) => self.note_write(write),
            Change::Delete { place, .. } => {
                let mut records = self.records.lock();
                records.retain(|path, _| !path.starts_with(&place.real));
            }
            Change::Move { from, to } => self.note_move(from, to),
            _ => {}
        }
    }

    fn note_move(&self, from: &Place, to: &Place) {
        let mut records = self.records.lock();
        let moved: Vec<_> = records
            .extract_if(|path, _| path.starts_with(&from.real))
            .collect();
        let depth = from.real.iter().count();
        for (path, record) in moved {
            let mut new_path = to.real.clone();
            new_path.extend(path.iter().skip(depth));
            records.insert(new_path, record);
        }
    }

    fn note_write(&self, write: &Write) {
        let hash = hash(&write.bytes);
        let Some(origin) = &write.edit_of else {
            let record = Record {
                hash,
                seen_whole: true,
                ..Record::default()
            };
            self.records.lock().insert(write.place.real.clone(), record);
            return;
        };
        let undo = match write.before.content() {
            Some(old) if self.mode == GuardMode::Changed => Undo::between(old, &write.bytes),
            _ => None,
        };

        let mut records = self.records.lock();
        let mut record = records.remove(&origin.real).unwrap_or_default();
        record.edit(hash, undo, self.mode);
        records.insert(write.place.real.clone(), record);
    }
}

impl Undo {
    /// `None` if the edit replaced too much to keep.
    fn between(old: &[u8], new: &[u8]) -> Option<Self> {
        let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let tail = old[head..]
            .iter()
            .rev()
            .zip(new[head..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let replaced = &old[head..old.len() - tail];
        if replaced.len() > MAX_HISTORY_BYTES {
            return None;
        }
        Some(Self {
            head,
            replaced: replaced.to_vec(),
            tail,
        })
    }
}

/// Undoes the edits in `history` one by one, and tells whether any version on the way passes `test`.
fn any_earlier_version(
    content: &[u8],
    history: &VecDeque<Undo>,
    test: impl Fn(&[u8]) -> bool,
) -> bool {
    let mut version = content.to_vec();
    for undo in history {
        let edited = undo.head..version.len() - undo.tail;
        version.splice(edited, undo.replaced.iter().copied());
        if test(&version) {
            return true;
        }
    }
    false
}

impl Record {
    fn add_page(&mut self, page: &Page) {
        if self.seen_whole {
            return;
        }
        self.seen.push(page.span.clone());
        self.seen.sort_by_key(|span| span.start);
        // Spans that touch are merged into the first of them.
        self.seen.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        self.seen_whole = self.seen.first() == Some(&(0..page.text_len));
    }

    fn history_bytes(&self) -> usize {
        self.history.iter().map(|undo| undo.replaced.len()).sum()
    }

    /// Follows an edit that left the file with the content `hash`.
    fn edit(&mut self, hash: Hash, undo: Option<Undo>, mode: GuardMode) {
        self.hash = hash;
        self.edited = true;
        self.seen = Vec::new();
        self.seen_whole &= mode == GuardMode::Changed;
        let Some(undo) = undo else {
            self.history.clear();
            return;
        };
        self.history.push_front(undo);
        while self.history.len() > MAX_HISTORY_EDITS || self.history_bytes() > MAX_HISTORY_BYTES {
            self.history.pop_back();
        }
    }
}

fn own_edit(message: String) -> Error {
    Code::StaleRead.error(message).because(Cause::OwnEdit)
}
