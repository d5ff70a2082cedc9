//! The read guard: a file may be changed only by someone who has seen what is in it now.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::Deserialize;

use super::plan::{Change, Write, changed_since};
use super::read::Page;
use super::{Hash, Place, hash};
use crate::error::{Cause, Code, Error, Result};

/// How much of what a file's recent edits replaced is kept, to tell why a later one missed.
const HISTORY_BYTES: usize = 256 * 1024;
const HISTORY_EDITS: usize = 32;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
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
    head: usize,
    replaced: Vec<u8>,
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
        if let Some(page) = page.filter(|_| !record.seen_whole) {
            record.seen.push(page.span.clone());
            record.seen.sort_by_key(|span| span.start);
            record.seen.dedup_by(|next, kept| {
                let touches = next.start <= kept.end;
                kept.end = if touches {
                    kept.end.max(next.end)
                } else {
                    kept.end
                };
                touches
            });
        }
        record.seen_whole |=
            page.is_none_or(|page| record.seen.first() == Some(&(0..page.text_len)));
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
        let known = self
            .records
            .lock()
            .get(&place.real)
            .map(|record| (record.hash, record.edited, record.seen_whole));
        match known {
            None => Err(Code::NotRead.error(format!("{path} exists and has not been read."))),
            Some((hash, ..)) if hash != content()? => Err(changed_since(place, "it was read")),
            Some((_, true, _)) if self.mode == GuardMode::Strict => Err(own_edit(format!(
                "{path} has been edited since it was read."
            ))),
            Some((.., false)) if whole => Err(Code::PartialRead.error(format!(
                "Only part of {path} has been read, and writing it would discard the rest."
            ))),
            Some(_) => Ok(()),
        }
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
        let mut version = content.to_vec();
        let was_there = history.iter().any(|undo| {
            version.splice(
                undo.head..version.len() - undo.tail,
                undo.replaced.iter().copied(),
            );
            had(&version)
        });
        // With no history, the last edit was too large to keep, and is the likely cause.
        if was_there || history.is_empty() {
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
            Change::Delete { place, .. } => self
                .records
                .lock()
                .retain(|path, _| !path.starts_with(&place.real)),
            Change::Move { from, to } => {
                let mut records = self.records.lock();
                let moved: Vec<_> = records
                    .extract_if(|path, _| path.starts_with(&from.real))
                    .collect();
                let renamed = |path: &Path| {
                    to.real
                        .iter()
                        .chain(path.iter().skip(from.real.iter().count()))
                        .collect()
                };
                records.extend(
                    moved
                        .into_iter()
                        .map(|(path, record)| (renamed(&path), record)),
                );
            }
            _ => {}
        }
    }

    fn note_write(&self, write: &Write) {
        let hash = hash(&write.bytes);
        let Some(origin) = &write.edit_of else {
            self.records.lock().insert(
                write.place.real.clone(),
                Record {
                    hash,
                    seen_whole: true,
                    ..Record::default()
                },
            );
            return;
        };
        let old = write
            .before
            .content()
            .filter(|_| self.mode == GuardMode::Changed);
        let undo = old.and_then(|old| Undo::between(old, &write.bytes));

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
        (replaced.len() <= HISTORY_BYTES).then(|| Self {
            head,
            replaced: replaced.to_vec(),
            tail,
        })
    }
}

impl Record {
    fn edit(&mut self, hash: Hash, undo: Option<Undo>, mode: GuardMode) {
        self.hash = hash;
        self.edited = true;
        self.seen = Vec::new();
        self.seen_whole &= mode == GuardMode::Changed;
        let Some(undo) = undo else {
            return self.history.clear();
        };
        self.history.push_front(undo);
        while self.history.len() > HISTORY_EDITS
            || self
                .history
                .iter()
                .map(|undo| undo.replaced.len())
                .sum::<usize>()
                > HISTORY_BYTES
        {
            self.history.pop_back();
        }
    }
}

fn own_edit(message: String) -> Error {
    Code::StaleRead.error(message).because(Cause::OwnEdit)
}
