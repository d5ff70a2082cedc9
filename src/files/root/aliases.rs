//! Hard links to denied files. Finding them takes a walk, so that is done only on meeting a file with several names.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::Root;
use crate::cancel::Cancel;
use crate::files::folder::{Identity, Kind, Stat};
use crate::files::walk::{Depth, Entry, HEAVY_FOLDERS, Skip, Status, Walk};

pub struct Aliases<'a> {
    root: &'a Root,
    denied: OnceLock<HashSet<Identity>>,
}

impl<'a> Aliases<'a> {
    pub fn of(root: &'a Root) -> Self {
        Self { root, denied: OnceLock::new() }
    }

    /// Whether the file is a denied one under another name.
    pub fn hides(&self, stat: &Stat) -> bool {
        stat.links > 1 && !self.root.deny.is_empty() && self.denied.get_or_init(|| self.find()).contains(&stat.identity)
    }

    fn find(&self) -> HashSet<Identity> {
        let (ambient, cancel) = (Root::ambient(), Cancel::default());
        let walk = |root, place: &_, skip| Walk::new(root, place, skip, Depth::ANY, &cancel).into_iter().flatten();
        let identity =
            |entry: Entry| entry.stat().ok().filter(|stat| stat.kind == Kind::File).map(|stat| stat.identity);
        let skip = Skip { folders: HEAVY_FOLDERS, ignored: false };
        let denied = walk(self.root, &self.root.top(), skip).filter(|entry| matches!(entry.status, Status::Denied));
        denied.flat_map(|entry| walk(&ambient, &entry.place(), Skip::NOTHING)).filter_map(identity).collect()
    }
}
