//! Decides from its name and its `stat` whether an entry is covered. What only its content shows is for `content`.

use std::io::Read;

use super::Mirror;
use super::entry::Entry;
use super::tree::{Node, Reason};
use crate::error::{At, IfFound, Result, UnlessRefused};
use crate::files::open_file::SQLITE_HEADER;
use crate::files::walk::{Exclusions, Status, Verdict};
use crate::files::{Folder, Kind, OpenFile, reserved};

/// SQLite keeps these beside a database.
const SIDECAR_SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// Where an entry is.
pub struct Surroundings<'a> {
    pub mirror: &'a Mirror,
    pub folder: &'a Folder,
    pub exclusions: &'a Exclusions,
}

/// A rule does not hide a path at which something was covered in plain sight, unless the mirror `forgets` that.
pub fn is_hidden(verdict: &Verdict, old: Option<&Node>, forgets: bool) -> bool {
    let was_visible = old.is_some_and(|old| !old.is_hidden && old.uncovered().is_none());
    !matches!(verdict.status, Status::Included) && (forgets || !was_visible)
}

/// `None` if the entry is covered.
pub fn why_not(around: &Surroundings, entry: &Entry, is_hidden: bool) -> Result<Option<Reason>> {
    let scope = &around.mirror.scope;
    let kind = entry.stat.kind;
    let is_small_ignored_file = kind != Kind::Folder
        && entry.stat.size <= scope.max_ignored_file_bytes
        && !around.exclusions.rules.ignores_all();
    let reason = if is_private(around, entry) {
        Some(Reason::Private)
    } else if kind == Kind::Special {
        Some(Reason::Special)
    } else if is_hidden && !is_small_ignored_file {
        Some(Reason::Skipped)
    } else if kind == Kind::File && entry.stat.size > scope.max_file_bytes {
        Some(Reason::TooLarge)
    } else if kind == Kind::File && belongs_to_database(around.folder, entry)? {
        Some(Reason::Database)
    } else {
        earlier_finding(entry)
    };
    Ok(reason)
}

fn is_private(around: &Surroundings, entry: &Entry) -> bool {
    let is_here = |path: &std::path::PathBuf| {
        path.file_name() == Some(entry.name) && path.parent() == Some(&around.folder.real)
    };
    entry.name.eq_ignore_ascii_case(".git") || around.mirror.private_folders.iter().any(is_here)
}

fn belongs_to_database(folder: &Folder, entry: &Entry) -> Result<bool> {
    if reserved::holds(&folder.real, entry.name) {
        return Ok(true);
    }
    let name = entry.name.to_string_lossy();
    let Some(base) = SIDECAR_SUFFIXES
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
    else {
        return Ok(false);
    };
    if reserved::holds(&folder.real, base.as_ref()) {
        return Ok(true);
    }
    let stat = folder.stat(base.as_ref()).if_found().at(&entry.path)?;
    if stat.is_none_or(|stat| stat.kind != Kind::File) {
        return Ok(false);
    }
    let mut head = Vec::new();
    let read = |file: OpenFile| file.take(SQLITE_HEADER.len() as u64).read_to_end(&mut head);
    let was_read = folder
        .open_file(base.as_ref())
        .and_then(read)
        .at(&entry.path)
        .unless_refused()?;
    // A database is empty until its first transaction ends.
    Ok(was_read.is_some() && (head.is_empty() || head == SQLITE_HEADER))
}

/// What took a read or a walk to find out holds until the entry changes.
fn earlier_finding(entry: &Entry) -> Option<Reason> {
    let reason = entry.old?.uncovered()?.reason;
    let took_work = matches!(
        reason,
        Reason::Database | Reason::Worktree | Reason::NoRoom | Reason::Unreadable
    );
    (took_work && entry.is_unchanged()).then_some(reason)
}
