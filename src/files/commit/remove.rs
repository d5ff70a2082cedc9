//! Deletes a file, a link or a whole tree, without recursion and without following links.

use crate::cancel::Cancel;
use crate::error::{At, Result};
use crate::files::walk::{Depth, Entry, Skip, Status, Walk};
use crate::files::{Kind, Place, Root};

pub fn remove(root: &Root, place: &Place) -> Result<()> {
    if place.kind == Some(Kind::Folder) {
        let unlink =
            |entry: &Entry| entry.folder().and_then(|folder| folder.remove(&entry.name, entry.kind)).at(&entry.path);
        // Half a delete helps nobody, so once begun it is not cancelled.
        let never = Cancel::default();
        let mut emptying: Vec<Entry> = Vec::new();
        for entry in Walk::new(root, place, Skip::NOTHING, Depth::ANY, &never)? {
            while let Some(emptied) = emptying.pop_if(|folder| folder.depth >= entry.depth) {
                unlink(&emptied)?;
            }
            match entry.status {
                Status::Included if entry.kind == Kind::Folder => emptying.push(entry),
                Status::Included => unlink(&entry)?,
                _ => {}
            }
        }
        emptying.into_iter().rev().try_for_each(|emptied| unlink(&emptied))?;
    }
    place.parent().and_then(|parent| parent.remove(place.name(), place.kind.unwrap_or(Kind::File))).at(&place.shown)
}
