//! What a path that does not exist was probably meant to be. This only adds a hint to an error that is being reported
//! already, so a failure here means no hint.

use super::walk::{Depth, Skip, Status, Walk};
use super::{Intent, Kind, Root};
use crate::cancel::Cancel;
use crate::text::closest;

/// A failed read should stay cheap in a huge tree.
const MAX_ENTRIES: usize = 10_000;

pub fn suggest(root: &Root, missing: &str, cancel: &Cancel) -> Option<String> {
    misspelt(root, missing, cancel).or_else(|| misplaced(root, missing, cancel))
}

/// The path with each missing name replaced by a close one, if that leads somewhere.
fn misspelt(root: &Root, missing: &str, cancel: &Cancel) -> Option<String> {
    let existing = |path: &str| {
        root.resolve(path, Intent::Read)
            .ok()
            .filter(|place| place.kind.is_some())
    };
    let found = missing.split('/').try_fold(root.top(), |folder, name| {
        existing(&format!("{}/{name}", folder.shown)).or_else(|| {
            folder.require_folder().ok()?;
            let entries = Walk::new(root, &folder, Skip::NOTHING, Depth(1), cancel)
                .ok()?
                .take(MAX_ENTRIES);
            let entries: Vec<_> = entries
                .filter(|entry| matches!(entry.status, Status::Included))
                .collect();
            existing(&format!(
                "{}/{}",
                folder.shown,
                closest(name, entries.iter().map(|entry| entry.name()))?
            ))
        })
    })?;
    Some(found.shown).filter(|found| found != missing)
}

/// The same name in another folder: of several, the one whose path ends most like the missing one.
fn misplaced(root: &Root, missing: &str, cancel: &Cancel) -> Option<String> {
    let entries = Walk::new(root, &root.top(), Skip::CLUTTER, Depth::ANY, cancel)
        .ok()?
        .take(MAX_ENTRIES);
    let shared = |path: &str| {
        path.rsplit('/')
            .zip(missing.rsplit('/'))
            .take_while(|(a, b)| a == b)
            .count()
    };
    let entries = entries
        .filter(|entry| matches!(entry.status, Status::Included) && entry.kind != Kind::Link);
    entries
        .map(|entry| entry.path)
        .filter(|path| shared(path) > 0)
        .min_by_key(|path| std::cmp::Reverse(shared(path)))
}
