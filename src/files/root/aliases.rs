//! Other names for what is denied or protected: hard links, and what a link of such a name leads to.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::Root;
use crate::cancel::Cancel;
use crate::files::walk::{Depth, Entry, HEAVY_FOLDERS, Skip, Status, Walk};
use crate::files::{Folder, Identity, Kind, Stat, read};

impl Root {
    /// What denied links lead to inside the root. Only links in the top folder, and those that a pattern spells out, are
    /// looked at: finding all would take a walk for every call.
    pub(in crate::files) fn denied_targets(&self) -> Vec<String> {
        if self.deny.is_empty() {
            return Vec::new();
        }
        let listing = Folder::open(&self.real).and_then(|top| top.list()).unwrap_or_default();
        let links = listing.iter().filter(|&(_, kind)| kind == Kind::Link).filter_map(|(name, _)| name.to_str());
        let target = |name: &str| {
            let target = dunce::canonicalize(self.real.join(name)).ok().filter(|target| self.contains(target))?;
            self.denies(name, target.is_dir()).then(|| self.show(&target))
        };
        links
            .chain(self.deep_names.iter().map(String::as_str))
            .filter_map(target)
            .filter(|target| target != ".")
            .collect()
    }

    /// The repository's folder, when `.git` is a link to it or a file that names it.
    pub(super) fn git_target(&self) -> Option<PathBuf> {
        let git = self.real.join(".git");
        let named = match git.symlink_metadata().ok()?.file_type() {
            kind if kind.is_symlink() => git,
            kind if kind.is_file() => {
                let text = read::whole(&self.place(git, Some(Kind::File)), 4096).ok()?;
                self.real.join(std::str::from_utf8(&text).ok()?.strip_prefix("gitdir:")?.trim())
            }
            _ => return None,
        };
        dunce::canonicalize(named).ok().filter(|target| self.contains(target) && *target != self.real)
    }
}

/// Finding hard links to denied files takes a walk, so that is done only on meeting a file with several names.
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
