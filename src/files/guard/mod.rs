//! The read guard lets a file be changed only by someone who has seen what is in it now.
//!
//! Each read records the hash of the file and the part that was shown. A plan checks that record before it changes the
//! file, and a commit updates it afterwards. In the mode `Changed` a copy of the content is kept too, so that a refusal
//! can show what someone else has changed.

mod copies;
mod history;
mod refusal;

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use copies::{Copies, MAX_COPY_BYTES};
use history::{History, Undo};
use parking_lot::Mutex;
pub(super) use refusal::Refusals;
use serde::{Deserialize, Serialize};

use super::plan::{Change, Write, changed_since};
use super::read::{self, Page};
use super::{Hash, Place, hash};
use crate::error::{Cause, Code, Error, Result, UnlessRefused};
use crate::text::{Content, Hint, sniff};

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
    copies: Mutex<Copies>,
    has_forgotten: AtomicBool,
}

#[derive(Default)]
struct Record {
    hash: Hash,
    /// The parts of the text that were shown, merged and in order.
    seen: Vec<Seen>,
    seen_whole: bool,
    edited: bool,
    /// The turn in which a refusal showed how the file came to be as it is.
    renewed_in: Option<u64>,
    /// The turn in which an edit was last asked for.
    edited_in: Option<u64>,
    history: History,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Seen {
    span: Range<u64>,
    /// The line in which the text goes on after the span.
    next_line: usize,
}

/// What of a record outlasts the process. This is part of the undo store's format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredRead {
    hash: Hash,
    seen: Vec<Seen>,
    seen_whole: bool,
    edited: bool,
}

/// A file as the caller knows it, and as something else has left it.
pub struct OutsideChange {
    pub known: Arc<[u8]>,
    pub current: Vec<u8>,
    pub was_read_whole: bool,
}

impl ReadGuard {
    pub fn new(mode: GuardMode) -> Self {
        Self {
            mode,
            records: Mutex::default(),
            copies: Mutex::default(),
            has_forgotten: AtomicBool::new(false),
        }
    }

    /// Notes that `page` was shown, or with `None` the whole file. It may read the file again, for its copy.
    pub fn saw(&self, place: &Place, hash: Hash, page: Option<&Page>) {
        let mut records = self.records.lock();
        let record = records.entry(place.real.clone()).or_default();
        if record.hash != hash {
            *record = Record {
                hash,
                ..Record::default()
            };
        }
        record.edited = false;
        record.history = History::default();
        match page {
            Some(page) => record.add_page(page),
            None => record.seen_whole = true,
        }
        drop(records);
        self.copy_file(place, hash, page);
    }

    fn copy_file(&self, place: &Place, wanted: Hash, page: Option<&Page>) {
        if self.mode != GuardMode::Changed || self.copies.lock().get(wanted).is_some() {
            return;
        }
        // Most pages are a whole file in UTF-8.
        if let Some(page) = page
            && hash(page.content.as_bytes()) == wanted
        {
            self.keep_copy(wanted, page.content.as_bytes());
            return;
        }
        // The read itself has succeeded. Without a copy, a later refusal asks for another read and shows no diff.
        if let Ok(content) = read::whole(place, MAX_COPY_BYTES)
            && hash(&content) == wanted
        {
            self.keep_copy(wanted, &content);
        }
    }

    fn keep_copy(&self, hash: Hash, content: &[u8]) {
        let is_wanted = self.mode == GuardMode::Changed
            && content.len() <= MAX_COPY_BYTES
            && sniff(content, Hint::None) == Content::Text;
        if is_wanted {
            let content = Arc::from(content);
            self.copies.lock().insert(hash, content);
        }
    }

    pub(super) fn stored_reads(&self) -> HashMap<PathBuf, StoredRead> {
        let stored = |record: &Record| StoredRead {
            hash: record.hash,
            seen: record.seen.clone(),
            seen_whole: record.seen_whole,
            edited: record.edited,
        };
        let records = self.records.lock();
        records
            .iter()
            .map(|(path, record)| (path.clone(), stored(record)))
            .collect()
    }

    /// Takes up the record of an earlier process, unless the host has had all reads forgotten since.
    pub(super) fn resume(&self, stored: &HashMap<PathBuf, StoredRead>) {
        let mut records = self.records.lock();
        if self.has_forgotten.load(SeqCst) {
            return;
        }
        for (path, stored) in stored {
            records.entry(path.clone()).or_insert_with(|| Record {
                hash: stored.hash,
                seen: stored.seen.clone(),
                seen_whole: stored.seen_whole,
                edited: stored.edited,
                ..Record::default()
            });
        }
    }

    pub fn forget(&self) {
        self.has_forgotten.store(true, SeqCst);
        *self.records.lock() = HashMap::new();
        *self.copies.lock() = Copies::default();
    }

    pub(super) fn has_record(&self, place: &Place) -> bool {
        self.records.lock().contains_key(&place.real)
    }

    pub(super) fn has_whole_read(&self, place: &Place) -> bool {
        let records = self.records.lock();
        records
            .get(&place.real)
            .is_some_and(|record| record.seen_whole)
    }

    /// `whole` is for a change that discards all of the content, and so needs all of it seen. `turn` is the one in
    /// which the caller asked for the change.
    pub(super) fn check(
        &self,
        place: &Place,
        content: impl FnOnce() -> Result<Hash>,
        whole: bool,
        turn: u64,
    ) -> Result<()> {
        if self.mode == GuardMode::Off {
            return Ok(());
        }
        let path = &place.shown;
        let records = self.records.lock();
        let Some(record) = records.get(&place.real) else {
            return Err(Code::NotRead.error(format!("{path} exists and has not been read.")));
        };
        let (hash, edited) = (record.hash, record.edited);
        let precedes_diff = record.is_renewed_after(turn);
        let first_unseen_line = record.first_unseen_line();
        // `content` may read the whole file.
        drop(records);
        if hash != content()? {
            let error = changed_since(place, "it was read");
            return Err(error.because(Cause::Unseen(vec![path.clone()])));
        }
        if precedes_diff {
            let error = changed_since(place, "it was read").and("An earlier result shows how.");
            return Err(error.because(Cause::ChangeShown { unseen: Vec::new() }));
        }
        if edited && self.mode == GuardMode::Strict {
            return Err(own_edit(format!(
                "{path} has been edited since it was read."
            )));
        }
        if whole && let Some(line) = first_unseen_line {
            return Err(Code::PartialRead.error(format!(
                "Only part of {path} has been read, and writing it would discard the rest. Of the file as it is now, \
                 line {line} is the first unread."
            )));
        }
        Ok(())
    }

    pub(super) fn note_edit_request(&self, place: &Place, turn: u64) {
        if let Some(record) = self.records.lock().get_mut(&place.real) {
            record.edited_in = Some(turn);
        }
    }

    /// For a change that has only a line's number to go by, which an edit of the same turn may have given to another line.
    pub(super) fn check_line_numbers(&self, place: &Place, turn: u64) -> Result<()> {
        let records = self.records.lock();
        let may_have_moved = |record: &Record| record.edited && record.edited_in == Some(turn);
        if self.mode == GuardMode::Off || !records.get(&place.real).is_some_and(may_have_moved) {
            return Ok(());
        }
        Err(own_edit(format!(
            "An earlier call of this turn has edited {}, so its lines may have moved.",
            place.shown
        )))
    }

    /// `None` if the file is as the caller knows it, or if either version is too large to have a copy.
    pub fn outside_change(&self, place: &Place) -> Result<Option<OutsideChange>> {
        let (known_hash, was_read_whole) = match self.records.lock().get(&place.real) {
            Some(record) => (record.hash, record.seen_whole),
            None => return Ok(None),
        };
        let Some(known) = self.copies.lock().get(known_hash) else {
            return Ok(None);
        };
        let current = match read::whole(place, MAX_COPY_BYTES).unless_refused()? {
            Some(current) if *current != *known => current,
            _ => return Ok(None),
        };
        Ok(Some(OutsideChange {
            known,
            current,
            was_read_whole,
        }))
    }

    /// Notes that all of `change` was shown. Whoever knew the whole file still does, and whoever knew a part knows a
    /// part. That holds from the next turn on: the other calls of this `turn` were written without it.
    pub fn saw_change(&self, place: &Place, change: &OutsideChange, turn: u64) {
        let known_hash = hash(&change.known);
        let hash = hash(&change.current);
        match self.records.lock().get_mut(&place.real) {
            Some(record) if record.hash == known_hash => {
                *record = Record {
                    hash,
                    seen_whole: record.seen_whole,
                    renewed_in: Some(turn),
                    ..Record::default()
                };
            }
            // Another call has read or forgotten the file meanwhile.
            _ => return,
        }
        self.keep_copy(hash, &change.current);
    }

    /// Whether a refusal has shown the file as it is now, too late for a call that was sent in `turn`.
    pub fn has_shown(&self, place: &Place, turn: u64) -> Result<bool> {
        let shown_hash = match self.records.lock().get(&place.real) {
            Some(record) if record.is_renewed_after(turn) => record.hash,
            _ => return Ok(false),
        };
        let current = read::whole(place, MAX_COPY_BYTES).unless_refused()?;
        Ok(current.is_some_and(|content| hash(&content) == shown_hash))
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
            _ if self.mode == GuardMode::Off => return miss,
            Some(record) if record.edited && miss.code == Code::NoMatch => record.history.clone(),
            _ => return miss,
        };
        // With no history, the last edit was too large to keep, and is the likely cause.
        if history.is_empty() || history.any_version(content, had) {
            return own_edit(format!(
                "An earlier edit changed that text since the file was read. {}",
                miss.message
            ));
        }
        miss
    }

    /// Follows a change that was just made.
    pub(super) fn note(&self, change: &Change) {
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
        self.keep_copy(hash, &write.bytes);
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
        // Only with the guard off can a file be edited that was never read, and that does not make it read.
        let Some(mut record) = records.remove(&origin.real) else {
            return;
        };
        let replaced = record.hash;
        record.edit(hash, undo, self.mode);
        records.insert(write.place.real.clone(), record);
        drop(records);
        self.copies.lock().demote(replaced);
    }
}

impl Record {
    /// Whether a refusal renewed the read, and whoever sent a call in `turn` had yet to see that.
    fn is_renewed_after(&self, turn: u64) -> bool {
        self.renewed_in.is_some_and(|renewed| turn <= renewed)
    }

    fn add_page(&mut self, page: &Page) {
        if self.seen_whole {
            return;
        }
        self.seen.push(Seen {
            span: page.span.clone(),
            next_line: page.next.map_or(page.lines, |next| next.line),
        });
        self.seen.sort_by_key(|seen| seen.span.start);
        // Spans that touch are merged into the first of them.
        self.seen.dedup_by(|next, kept| {
            let touches = next.span.start <= kept.span.end;
            if touches {
                kept.span.end = kept.span.end.max(next.span.end);
                kept.next_line = kept.next_line.max(next.next_line);
            }
            touches
        });
        self.seen_whole = self.seen[0].span == (0..page.text_len);
    }

    /// `None` if all of the file was seen.
    fn first_unseen_line(&self) -> Option<usize> {
        match self.seen.first() {
            _ if self.seen_whole => None,
            Some(seen) if seen.span.start == 0 => Some(seen.next_line),
            _ => Some(1),
        }
    }

    /// Follows an edit that left the file with the content `hash`.
    fn edit(&mut self, hash: Hash, undo: Option<Undo>, mode: GuardMode) {
        self.hash = hash;
        self.edited = true;
        self.seen = Vec::new();
        self.seen_whole &= mode != GuardMode::Strict;
        self.history.push(undo);
    }
}

fn own_edit(message: String) -> Error {
    Code::StaleRead.error(message).because(Cause::OwnEdit)
}
