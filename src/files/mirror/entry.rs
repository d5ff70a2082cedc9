//! One name that a survey has found: whether it has changed, and what is still known of a file's or a link's content.

use std::ffi::OsStr;

use super::dirty::Dirty;
use super::tree::{Bytes, Content, Facts, Node};
use crate::error::{At, IfFound, Result};
use crate::files::{Folder, Kind, Stat, sys};

/// A name that exists, with what was known of it.
pub struct Entry<'a> {
    pub name: &'a OsStr,
    /// Relative to the root.
    pub path: String,
    pub stat: Stat,
    pub facts: Facts,
    pub old: Option<&'a Node>,
    pub dirty: Option<&'a Dirty>,
}

impl Entry<'_> {
    pub fn is_unchanged(&self) -> bool {
        self.old
            .is_some_and(|old| is_unchanged(old, &self.facts, self.dirty))
    }
}

pub fn is_unchanged(old: &Node, facts: &Facts, dirty: Option<&Dirty>) -> bool {
    let is_touched = dirty.is_some_and(|dirty| dirty.is_touched);
    old.facts.is_settled && old.facts.fingerprint == facts.fingerprint && !is_touched
}

/// `None` if the file or link has gone meanwhile.
pub fn leaf_content(
    folder: &Folder,
    entry: &Entry,
    is_first_scan: bool,
) -> Result<Option<Content>> {
    if entry.stat.kind == Kind::Link {
        let target = match sys::read_link(folder, entry.name) {
            // It is no link any more.
            Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => None,
            result => result.if_found().at(&entry.path)?,
        };
        return Ok(target.map(|target| Content::Link(target.into())));
    }
    let old_bytes = match entry.old.map(|old| &old.content) {
        Some(&Content::File(bytes)) => Some(bytes),
        _ => None,
    };
    let bytes = match old_bytes {
        Some(bytes) if entry.is_unchanged() => bytes,
        Some(Bytes::Stored(hash)) if has_same_outline(entry) => {
            Bytes::Changed { likely: Some(hash) }
        }
        None if is_first_scan && entry.facts.is_settled => Bytes::Unread,
        _ => Bytes::Changed { likely: None },
    };
    Ok(Some(Content::File(bytes)))
}

fn has_same_outline(entry: &Entry) -> bool {
    let outline = |facts: &Facts| (facts.id(), facts.size, facts.modified);
    entry
        .old
        .is_some_and(|old| outline(&old.facts) == outline(&entry.facts))
}
