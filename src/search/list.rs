//! Lists what is in a folder, down to a given depth. It always reads the disk, and never uses the index.
//!
//! A listing that is cut should still show the shape of the tree. So entries are ranked level by level, and within a
//! level the folders take turns, each giving a subfolder and a file at a time.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{MAX_COUNTED, Notes, Page, Results, Scope};
use crate::error::{At, Result, UnlessRefused};
use crate::files::walk::{Choice, Entry, Select, Status};
use crate::files::{Kind, Place};

#[derive(Clone, Serialize, schemars::JsonSchema)]
#[schemars(rename = "ListEntry")]
pub struct Listed {
    pub path: String,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// A folder that is shown, but is skipped and so not entered.
    #[serde(skip)]
    pub closed: bool,
    /// Its place in the walk.
    #[serde(skip)]
    position: usize,
}

pub struct ListQuery<'a> {
    pub folder: &'a Place,
    pub depth: usize,
    pub page: Page,
    /// Give a heavy folder or a worktree an entry, though it is not entered.
    pub shows_closed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    depth: usize,
    /// How many subfolders, or how many other entries, come before it in its folder.
    turn: usize,
    is_file: bool,
    position: usize,
}

/// Selects everything down to a depth that can be lowered during the walk.
struct Levels(Cell<usize>);

impl Select for &Levels {
    /// The depth of the folder's entries.
    type FolderState = usize;

    fn start(&self) -> usize {
        1
    }

    fn choose(&self, depth: &usize, _name: &str, _kind: Kind) -> Option<Choice<usize>> {
        let max_depth = self.0.get();
        (*depth <= max_depth).then(|| Choice {
            fits: true,
            inside: (*depth < max_depth).then_some(depth + 1),
            named: false,
        })
    }
}

/// Ranks the entries of a depth-first walk.
#[derive(Default)]
struct Ranker {
    /// For each open folder, how many subfolders and how many other entries it has given.
    turns: Vec<[usize; 2]>,
    count: usize,
}

impl Ranker {
    fn rank(&mut self, entry: &Entry) -> Rank {
        let is_file = entry.kind != Kind::Folder;
        self.turns.resize(entry.depth, [0, 0]);
        let turn = &mut self.turns[entry.depth - 1][usize::from(is_file)];
        *turn += 1;
        self.count += 1;
        Rank {
            depth: entry.depth,
            turn: *turn,
            is_file,
            position: self.count,
        }
    }
}

/// The items come in the order of their rank, so that any first few make a fair listing. See [`sort_by_path`].
pub fn list(scope: Scope, query: &ListQuery) -> Result<Results<Listed>> {
    query.folder.require_folder()?;
    let levels = Levels(Cell::new(query.depth));
    let walk = scope.walk(None, query.folder, &levels)?;
    let mut notes = Notes::starting_with(walk.problem_at_start());
    let mut ranker = Ranker::default();
    let mut best: BTreeMap<Rank, Listed> = BTreeMap::new();
    for mut entry in walk {
        let closed = matches!(entry.status, Status::Heavy { .. } | Status::Worktree { .. });
        let is_shown = match entry.status {
            Status::Included | Status::Unreadable(_) => true,
            _ => closed && query.shows_closed && entry.name() != ".git",
        };
        // A folder that is not shown is left out even at the last level.
        entry.is_wanted_inside |= !is_shown;
        notes.note(&entry);
        if !is_shown {
            continue;
        }

        let rank = ranker.rank(&entry);
        if best.len() >= query.page.enough()
            && let Some(worst) = best.last_entry()
        {
            if ranker.count > MAX_COUNTED {
                levels.0.set(worst.key().depth);
            }
            if rank > *worst.key() {
                continue;
            }
            worst.remove();
        }
        best.insert(rank, listed(entry, closed, rank.position)?);
    }
    scope.cancel.check()?;

    let mut results = Results::new(best.into_values().collect(), query.page, notes);
    if levels.0.get() == query.depth {
        results.total = Some(ranker.count);
    }
    Ok(results)
}

fn listed(entry: Entry, closed: bool, position: usize) -> Result<Listed> {
    let stat = if entry.kind == Kind::File {
        entry.stat().at(&entry.path).unless_refused()?
    } else {
        None
    };
    Ok(Listed {
        name: entry.name().to_owned(),
        path: entry.path,
        kind: entry.kind,
        size: stat.map(|stat| stat.size),
        closed,
        position,
    })
}

/// Depth first, with names in byte order.
pub fn sort_by_path(entries: &mut [Listed]) {
    entries.sort_unstable_by_key(|entry| entry.position);
}
