//! Opens one file of a walk for the scanner, unless it must not be searched.

use std::io::Seek;

use super::scan::{Matches, Scanner, fill};
use crate::error::{At, Code, Result};
use crate::files::walk::Entry;
use crate::files::{Aliases, OpenFile, Stat};
use crate::text::{Content, Hint, SAMPLE_BYTES, sniff};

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
    if is_named {
        require_text(&mut file, &entry.path, scanner.hint())?;
    }
    let matches = scanner.scan(&mut file, &entry.path, go_on)?;
    if matches.count > 0 {
        let stat = Stat::of(&file).at(&entry.path)?;
        if aliases.is_denied(&stat)? {
            return Ok(Matches::default());
        }
    }
    Ok(matches)
}

/// Leaves the file at its start.
fn require_text(file: &mut OpenFile, path: &str, hint: Hint) -> Result<()> {
    let mut head = vec![0; SAMPLE_BYTES];
    let length = fill(file, &mut head).at(path)?;
    file.rewind().at(path)?;
    if sniff(&head[..length], hint) != Content::Text {
        let advice = crate::text::utf16_advice(&head[..length]);
        return Err(Code::BinaryFile.error(format!("{path} is a binary file.{advice}")));
    }
    Ok(())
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
