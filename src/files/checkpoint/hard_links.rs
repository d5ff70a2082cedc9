//! Finds the names that a hard-linked file has wherever files may be changed.
//!
//! Writing such a file changes it under all of them, so a checkpoint must track them all. If it tracked only the name
//! that was written, and that name were then deleted, nothing would lead back to the others.

use std::collections::HashMap;

use crate::cancel::Cancel;
use crate::error::{At, Result, UnlessRefused};
use crate::files::walk::{Depth, Skip, Walk};
use crate::files::{Identity, Kind, Place, Root, Stat};

/// Finding names takes a walk of the root, so they are cached.
#[derive(Default)]
pub struct HardLinks {
    cache: HashMap<Identity, Names>,
}

struct Names {
    /// The file's link count, which also counts names that the walk cannot reach.
    count: u64,
    places: Vec<Place>,
}

impl HardLinks {
    /// All the names of each file among `places` that has several.
    pub fn names_of(
        &mut self,
        root: &Root,
        places: &[&Place],
        cancel: &Cancel,
    ) -> Result<HashMap<Identity, Vec<Place>>> {
        let mut names = HashMap::new();
        let mut unknown = HashMap::new();
        for place in places {
            let Some(stat) = place.stat()? else { continue };
            let Some(identity) = stat.shared() else {
                continue;
            };
            match self.cache.get(&identity) {
                Some(cached) if cached.is_current(place, stat)? => {
                    names.insert(identity, cached.places.clone());
                }
                _ => {
                    unknown.insert(identity, stat.links);
                }
            }
        }
        for (identity, found) in search(root, &unknown, cancel)? {
            names.insert(identity, found.places.clone());
            self.cache.insert(identity, found);
        }
        Ok(names)
    }

    pub fn clear(&mut self) {
        self.cache.clear();
    }
}

impl Names {
    /// Whether these are still the names of the file at `place`.
    fn is_current(&self, place: &Place, stat: Stat) -> Result<bool> {
        let has_place = self.places.iter().any(|name| name.real == place.real);
        if self.count != stat.links || !has_place {
            return Ok(false);
        }
        for name in &self.places {
            let now = super::state::stat(name).unless_refused()?.flatten();
            if now.and_then(Stat::shared) != Some(stat.identity) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Walks the root until each file has as many names as `link_counts` gives it. What may not be read is passed over.
fn search(
    root: &Root,
    link_counts: &HashMap<Identity, u64>,
    cancel: &Cancel,
) -> Result<HashMap<Identity, Names>> {
    let mut found = HashMap::new();
    let mut missing: u64 = link_counts.values().sum();
    if missing == 0 {
        return Ok(found);
    }
    let mut walks = Vec::new();
    for top in root.writable_tops() {
        walks.extend(Walk::new(root, &top, Skip::NOTHING, Depth::ANY, cancel).unless_refused()?);
    }
    for entry in walks.into_iter().flatten() {
        let is_included = entry.require_included().unless_refused()?.is_some();
        if !is_included || entry.kind != Kind::File {
            continue;
        }
        let Some(stat) = entry.stat().at(&entry.path).unless_refused()? else {
            continue;
        };
        let Some(&count) = link_counts.get(&stat.identity) else {
            continue;
        };
        let names = found.entry(stat.identity).or_insert(Names {
            count,
            places: Vec::new(),
        });
        names.places.push(entry.place());
        missing -= 1;
        if missing == 0 {
            break;
        }
    }
    cancel.check()?;
    Ok(found)
}
