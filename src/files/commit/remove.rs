//! Deletes a file, a link or a whole tree, without recursion and without following links.

use crate::cancel::Cancel;
use crate::error::{At, Error, Result};
use crate::files::walk::{Depth, Entry, Skip, Walk};
use crate::files::{Kind, Place, Root};

pub fn remove(root: &Root, place: &Place) -> Result<()> {
    if place.kind == Some(Kind::Folder) {
        let partly = |error: Error| {
            error.and(format!(
                "Some of what was in {} may be deleted.",
                place.shown
            ))
        };
        empty(root, place).map_err(partly)?;
    }
    place
        .parent()
        .and_then(|parent| parent.remove(place.name(), place.kind.unwrap_or(Kind::File)))
        .at(&place.shown)
}

fn empty(root: &Root, folder: &Place) -> Result<()> {
    let unlink = |entry: &Entry| {
        entry
            .folder()
            .and_then(|folder| folder.remove(&entry.name, entry.kind))
            .at(&entry.path)
    };
    // Half a delete helps nobody, so once begun it is not cancelled.
    let never = Cancel::default();
    let mut emptying: Vec<Entry> = Vec::new();
    for entry in Walk::new(root, folder, Skip::NOTHING, Depth::ANY, &never)? {
        while let Some(emptied) = emptying.pop_if(|folder| folder.depth >= entry.depth) {
            unlink(&emptied)?;
        }
        entry.require_included()?;
        if entry.kind == Kind::Folder {
            emptying.push(entry);
        } else {
            unlink(&entry)?;
        }
    }
    for emptied in emptying.iter().rev() {
        unlink(emptied)?;
    }
    Ok(())
}
