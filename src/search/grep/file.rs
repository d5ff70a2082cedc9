//! Opens one file of a walk for the scanner, unless it must not be searched.

use std::io::Seek;

use super::scan::{Matches, Scanner, fill};
use crate::error::{At, Code, Error, Result};
use crate::files::walk::Entry;
use crate::files::{Aliases, OpenFile, Stat};
use crate::text::{Content, Hint, SAMPLE_BYTES, has_stray_nul, sniff};

pub fn search_file(
    scanner: &mut Scanner,
    entry: &Entry,
    aliases: &Aliases,
    go_on: &dyn Fn() -> bool,
) -> Result<Matches> {
    // A file that cannot be searched is passed over in silence, unless it is the one that the caller named.
    let is_named = entry.depth == 0;
    if is_database(entry.name()) {
        if is_named {
            return Err(Code::BinaryFile.error(format!(
                "{} is named like a database, so it is never searched.",
                entry.path
            )));
        }
        return Ok(Matches::default());
    }
    let mut file = match entry.open().at(&entry.path) {
        Err(error) if error.code == Code::NotFound => return Ok(Matches::default()),
        opened => opened?,
    };
    let mut doubt = None;
    if is_named {
        doubt = require_text(&mut file, &entry.path, scanner.hint())?;
    }
    let matches = scanner.scan(&mut file, &entry.path, is_named, go_on)?;
    if matches.count > 0 {
        let stat = Stat::of(&file).at(&entry.path)?;
        if aliases.is_denied(&stat)? {
            return Ok(Matches::default());
        }
    } else if let Some(error) = doubt {
        return Err(error);
    }
    Ok(matches)
}

/// Leaves the file at its start. What looks like a stray NUL may be a sign of UTF-16, and for such a file this gives the
/// error to report if nothing matches.
fn require_text(file: &mut OpenFile, path: &str, hint: Hint) -> Result<Option<Error>> {
    let mut head = vec![0; SAMPLE_BYTES];
    let length = fill(file, &mut head).at(path)?;
    file.rewind().at(path)?;
    let head = &head[..length];
    if sniff(head, hint) == Content::Text {
        return Ok(None);
    }
    let advice = crate::text::utf16_advice(head);
    let error = Code::BinaryFile.error(format!("{path} is a binary file.{advice}"));
    if !has_stray_nul(head, hint) {
        return Err(error);
    }
    Ok((!advice.is_empty()).then_some(error))
}

/// Such a file has no lines to find, and a descriptor on it cannot be closed while the host has it open.
pub fn is_database(name: &str) -> bool {
    let name = name
        .strip_suffix("-wal")
        .or(name.strip_suffix("-shm"))
        .unwrap_or(name);
    let Some((_, extension)) = name.rsplit_once('.') else {
        return false;
    };
    ["sqlite", "sqlite3", "db"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}
