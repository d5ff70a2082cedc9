//! Guesses what a path that does not exist was meant to be. This only adds a hint to an error that is being reported
//! already, so a failure here means no hint.

use super::walk::{Depth, Skip, Status, Walk};
use super::{Intent, Kind, Place, Root};
use crate::cancel::Cancel;
use crate::text::closest;

/// A failed read should stay cheap in a huge tree.
const MAX_ENTRIES: usize = 10_000;

/// The guess is never in a folder that `skip` leaves out, unless it only corrects the spelling.
pub fn suggest(root: &Root, skip: &Skip, missing: &str, cancel: &Cancel) -> Option<String> {
    let top = match root.resolve(missing, Intent::Read) {
        Ok(place) => root.top_of(&place),
        Err(_) => root.top(),
    };
    // Saved output with a similar name is that of another command.
    if !root.is_top(&top.real) {
        return None;
    }
    misspelt(root, &top, missing, cancel).or_else(|| misplaced(root, &top, skip, missing, cancel))
}

/// The path with each missing name replaced by a close one, if that leads somewhere.
fn misspelt(root: &Root, top: &Place, missing: &str, cancel: &Cancel) -> Option<String> {
    let below_top = missing.strip_prefix(&format!("{}/", top.shown));
    let mut place = top.clone();
    for name in below_top.unwrap_or(missing).split('/') {
        place = match existing_child(root, &place, name) {
            Some(child) => child,
            None => closest_child(root, &place, name, cancel)?,
        };
    }
    if place.shown == missing {
        return None;
    }
    Some(place.shown)
}

fn existing_child(root: &Root, folder: &Place, name: &str) -> Option<Place> {
    let path = format!("{}/{name}", folder.shown);
    let place = root.resolve(&path, Intent::Read).ok()?;
    place.kind.is_some().then_some(place)
}

fn closest_child(root: &Root, folder: &Place, name: &str, cancel: &Cancel) -> Option<Place> {
    folder.require_folder().ok()?;
    let walk = Walk::new(root, folder, Skip::NOTHING, Depth(1), cancel).ok()?;
    let entries: Vec<_> = walk
        .take(MAX_ENTRIES)
        .filter(|entry| matches!(entry.status, Status::Included))
        .collect();
    let closest = closest(name, entries.iter().map(|entry| entry.name()))?;
    existing_child(root, folder, closest)
}

/// The same name in another folder: of several, the one whose path ends most like the missing one.
fn misplaced(
    root: &Root,
    top: &Place,
    skip: &Skip,
    missing: &str,
    cancel: &Cancel,
) -> Option<String> {
    let walk = Walk::new(root, top, skip.clone(), Depth::ANY, cancel).ok()?;
    let mut best = None;
    let mut best_shared = 0;
    for entry in walk.take(MAX_ENTRIES) {
        if !matches!(entry.status, Status::Included) || entry.kind == Kind::Link {
            continue;
        }
        let names = entry.path.rsplit('/').zip(missing.rsplit('/'));
        let shared = names.take_while(|(a, b)| a == b).count();
        if shared > best_shared {
            best = Some(entry.path);
            best_shared = shared;
        }
    }
    best
}
