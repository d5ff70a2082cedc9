//! Brings the index up to date, on its own thread. Searches never wait for this: they read what it has not reached.
//!
//! A folder is watched before it is listed, and listed under the lock, so no change can fall between the two. A file is
//! read outside the lock, and its filter is kept only if no change was noted meanwhile.
//!
//! A failed system call leaves its folder stale or its file pending. Searches then go to the disk for it, and report
//! what they meet there, until a later pass succeeds.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::MutexGuard;

use super::Index;
use super::filters::Filter;
use super::grams::Collector;
use super::state::{Holdings, State, cost, descend, note_mut, sum_up, to_change};
use crate::error::{At, Result, UnlessRefused};
use crate::files::walk::memory::{Note, Remembered};
use crate::files::walk::rules::{self, Rules};
use crate::files::walk::{DEEPEST, Skip};
use crate::files::{Folder, Kind, OpenFile, Stamp, Stat};
use crate::search::grep::{MULTILINE_BYTES, fill, is_database};
use crate::search::parallel::in_order;
use crate::text::{Content, Decoder, Hint, SAMPLE_BYTES, sniff};

const FILES_AT_ONCE: usize = 512;

struct Visit {
    /// Relative to the root.
    path: PathBuf,
    above: Rules,
    /// Only a watched parent can report that this folder was replaced.
    may_watch: bool,
}

pub struct Pass<'a> {
    index: &'a Index,
    go_on: &'a (dyn Fn() -> bool + Sync),
    todo: Vec<Visit>,
    unread: Vec<(Arc<Path>, OsString)>,
    outcome: Outcome,
}

#[derive(Clone, Copy, Default)]
pub struct Outcome {
    /// Something was too fresh for its stamp to vouch for it, so another pass a moment later would get further.
    pub unsettled: bool,
    /// A system call failed in a way that may pass.
    pub failed: bool,
}

impl<'a> Pass<'a> {
    /// Goes once through the tree.
    pub fn run(index: &'a Index, go_on: &'a (dyn Fn() -> bool + Sync)) -> Outcome {
        let top = Visit {
            path: PathBuf::new(),
            above: Rules::default(),
            may_watch: true,
        };
        let mut pass = Self {
            index,
            go_on,
            todo: vec![top],
            unread: Vec::new(),
            outcome: Outcome::default(),
        };
        while let Some(visit) = pass.todo.pop().filter(|_| go_on()) {
            let mut state = index.state.lock();
            pass.visit(&mut state, &visit);
            MutexGuard::unlock_fair(state);
            while pass.unread.len() >= FILES_AT_ONCE
                || (pass.todo.is_empty() && !pass.unread.is_empty())
            {
                pass.read_files();
            }
        }
        // Only after a whole pass were all the notes made under the rules that are now in force.
        if go_on() {
            index.state.lock().top.as_mut().and_then(sum_up);
        }
        pass.outcome
    }

    /// `None` for a refusal, such as a missing or closed folder, and for a failure, which is noted.
    fn note_failure<T>(&mut self, result: Result<T>) -> Option<T> {
        result.unless_refused().unwrap_or_else(|_| {
            self.outcome.failed = true;
            None
        })
    }

    fn visit(&mut self, State { top, holdings, .. }: &mut State, visit: &Visit) -> Option<()> {
        let blank = |holdings: &mut Holdings| {
            let folder = Remembered {
                is_stale: true,
                ..Remembered::default()
            };
            holdings.memory.add(cost(&folder));
            Arc::new(folder)
        };
        let mut may_watch = visit.may_watch;
        match visit.path.parent().zip(visit.path.file_name()) {
            None => drop(top.get_or_insert_with(|| blank(holdings))),
            Some((parent, name)) => {
                let parent = descend(top, parent)?;
                may_watch &= parent.watch.is_some();
                let is_folder = parent.note(name, Kind::Folder).is_some();
                if let note @ Note::Pending = note_mut(parent, name).filter(|_| is_folder)?
                    && holdings.has_room()
                {
                    *note = Note::Folder(blank(holdings));
                }
            }
        }
        let known = descend(top, &visit.path)?;
        let shown = visit
            .path
            .iter()
            .map(|name| format!("{}/", name.to_string_lossy()))
            .collect::<String>();
        let mut rules = visit.above.with(known.ignore_source.clone(), shown.len());
        let is_sure = |note: &Note| {
            !matches!(
                note,
                Note::Filtered {
                    must_check: true,
                    ..
                }
            )
        };
        if known.is_stale
            || known.watch.is_none()
            || known.ignore_is_unwatched
            || known.rules_id != rules.id()
            || !known.notes.iter().all(is_sure)
        {
            rules = self.refresh(known, holdings, visit, may_watch, &shown)?;
        }

        let path: Arc<Path> = visit.path.as_path().into();
        for ((name, kind), note) in known.listing.iter().zip(&mut known.notes) {
            match (kind, &note) {
                _ if Skip::CLUTTER.is_heavy(name, kind) => {}
                (Kind::Folder, Note::Pending | Note::Folder(_))
                    if path.iter().count() + 1 < DEEPEST =>
                {
                    self.todo.push(Visit {
                        path: path.join(name),
                        above: rules.clone(),
                        may_watch,
                    });
                }
                // A file still marked as being read was left by a pass that gave way.
                (Kind::File, Note::Pending | Note::Reading)
                    if holdings.has_room() && !is_database(&name.to_string_lossy()) =>
                {
                    *note = Note::Reading;
                    self.unread.push((path.clone(), name.to_owned()));
                }
                _ => {}
            }
        }
        Some(())
    }

    /// Lists the folder again, keeping every note that still holds. Gives the rules in force inside it.
    fn refresh(
        &mut self,
        known: &mut Remembered,
        holdings: &mut Holdings,
        visit: &Visit,
        may_watch: bool,
        shown: &str,
    ) -> Option<Rules> {
        known.is_stale = true;
        let folder =
            self.note_failure(Folder::open(&self.index.root.path().join(&visit.path)).at(shown))?;
        if known.watch.is_none() && may_watch {
            known.watch = holdings.watch(&folder, &visit.path);
        }
        let stamp = Stamp::of_folder(&folder);
        let listing = self.note_failure(folder.list().at(shown))?.compact();
        let has_twin =
            |name: &std::ffi::OsStr| !folder.stat(name).is_ok_and(|stat| stat.links == 1);
        let ignore_source = self.note_failure(rules::source(&folder, &listing, shown))?;
        let rules = visit.above.with(ignore_source.clone(), shown.len());
        holdings.memory.remove(cost(known));

        let (is_watched, same_rules) = (known.watch.is_some(), known.rules_id == rules.id());
        let notes = listing.iter().map(|(name, kind)| {
            let old = known
                .note(name, kind)
                .is_some()
                .then(|| note_mut(known, name).map(std::mem::take))
                .flatten();
            let is_ignored = match &old {
                Some(old) if same_rules => matches!(old, Note::Ignored),
                _ => rules.ignores(
                    &[shown, &name.to_string_lossy()].concat(),
                    kind == Kind::Folder,
                ),
            };
            match old.unwrap_or_default() {
                Note::Filtered {
                    slot,
                    stamp,
                    must_check,
                } if !is_ignored && (!must_check || stamp.holds_for(&folder, name)) => {
                    Note::Filtered {
                        slot,
                        stamp,
                        must_check: must_check && (!is_watched || has_twin(name)),
                    }
                }
                Note::Unfit(stamp) if !is_ignored && stamp.holds_for(&folder, name) => {
                    Note::Unfit(stamp)
                }
                Note::Folder(mut child) if !is_ignored => {
                    // What it ignores may be about to change.
                    to_change(&mut child);
                    Note::Folder(child)
                }
                old => {
                    holdings.release(&old);
                    if is_ignored {
                        Note::Ignored
                    } else {
                        Note::Pending
                    }
                }
            }
        });
        let notes: Vec<Note> = notes.collect();
        known.notes.iter().for_each(|gone| holdings.release(gone));
        self.outcome.unsettled |= !is_watched && !stamp.vouches();
        *known = Remembered {
            ignore_is_unwatched: listing.kind_of(".git").is_some()
                || (listing.kind_of(".gitignore").is_some() && has_twin(".gitignore".as_ref())),
            listing: Arc::new(listing),
            notes,
            ignore_source,
            rules_id: rules.id(),
            stamp,
            watch: known.watch,
            is_stale: false,
            slots: None,
        };
        holdings.memory.add(cost(known));
        Some(rules)
    }

    fn read_files(&mut self) {
        let (index, files) = (
            self.index,
            self.unread
                .split_off(self.unread.len().saturating_sub(FILES_AT_ONCE)),
        );
        let files = files.into_iter().take_while(|_| (self.go_on)());
        let start = || (Collector::new(), vec![0; SAMPLE_BYTES]);
        let read = in_order(
            files,
            8,
            usize::MAX,
            start,
            |(collector, block), (path, name), _| {
                let file = Folder::open(&index.root.path().join(&path))
                    .and_then(|folder| folder.open_file(&name));
                let found = file
                    .and_then(|file| read(file, collector, block, index))
                    .at("A file")
                    .unless_refused();
                Some(((path, name, found), 0))
            },
        );
        for (path, name, found) in read {
            // The file stays marked as being read, so the next pass takes it up again.
            let Some(found) = self.note_failure(found) else {
                continue;
            };
            let mut state = index.state.lock();
            let State { top, holdings, .. } = &mut *state;
            if let Some(folder) = descend(top, &path)
                && let is_watched = folder.watch.is_some()
                && let Some(note @ Note::Reading) = note_mut(folder, &name)
            {
                let Read {
                    filter,
                    stamp,
                    links,
                } = found.unwrap_or_default();
                let must_check = !is_watched || links > 1;
                self.outcome.unsettled |= filter.is_some() && must_check && !stamp.vouches();
                *note = filter.and_then(|filter| holdings.keep(filter)).map_or(
                    Note::Unfit(stamp),
                    |slot| Note::Filtered {
                        slot,
                        stamp,
                        must_check,
                    },
                );
            }
            MutexGuard::unlock_fair(state);
        }
    }
}

#[derive(Default)]
struct Read {
    filter: Option<Filter>,
    stamp: Stamp,
    links: u64,
}

/// Sees the text exactly as a search would: a binary file has none.
fn read(
    mut file: OpenFile,
    collector: &mut Collector,
    block: &mut [u8],
    index: &Index,
) -> std::io::Result<Read> {
    let stamp = Stamp::of_file(&file);
    let stat = Stat::of(&file)?;
    let unfit = Read {
        filter: None,
        stamp,
        links: stat.links,
    };
    // A search has something to say about a file whose text may be this long, whatever is in it.
    if stat.kind != Kind::File || stat.size > MULTILINE_BYTES as u64 / 3 {
        return Ok(unfit);
    }
    collector.clear();
    let (mut decoder, mut text, mut size) = (Decoder::default(), String::new(), 0);
    let is_whole = loop {
        if index.stop.is_cancelled() {
            break false;
        }
        let length = fill(&mut file, block)?;
        if size == 0 && sniff(&block[..length], Hint::None) != Content::Text {
            break true;
        }
        size += length as u64;
        text.clear();
        decoder.feed(&block[..length], length < block.len(), &mut text);
        collector.feed(&text);
        // The kernel's own files do not have the size that they report, and change without a trace.
        if length < block.len() || size > stat.size {
            break size == stat.size;
        }
    };
    Ok(Read {
        filter: is_whole.then(|| Filter::of(collector.grams(), size)),
        ..unfit
    })
}
