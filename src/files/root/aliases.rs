//! Finds the other names of what is denied or protected, so that a rule cannot be avoided by using one. Those names are
//! a file's hard links, and the target of a link that a rule names.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Root;
use crate::cancel::Cancel;
use crate::error::{At, Code, Result, UnlessRefused};
use crate::files::walk::{Depth, Entry, FOREIGN_FOLDERS, Skip, Status, Walk};
use crate::files::{Folder, Identity, Kind, Stat, read, sys};

impl Root {
    /// What denied links lead to, as a walk or a place would show it. Only links in a top folder, and those that a
    /// pattern spells out, are looked at: finding all would take a walk for every call.
    pub(in crate::files) fn denied_targets(&self) -> Result<Vec<String>> {
        let mut shown = Vec::new();
        if self.deny.is_empty() {
            return Ok(shown);
        }
        for tree in self.trees() {
            for target in self.denied_targets_of(tree)? {
                shown.push(self.show(&target));
                // A walk that comes into the root from an extra root around it has absolute paths.
                if !self.extras.is_empty() {
                    shown.push(Root::ambient().show(&target));
                }
            }
        }
        Ok(shown)
    }

    fn denied_targets_of(&self, tree: &Root) -> Result<Vec<PathBuf>> {
        let listing = Folder::open(&tree.real)
            .and_then(|top| top.list())
            .at("The root folder");
        let listing = listing.unless_refused()?.unwrap_or_default();
        let links = listing
            .iter()
            .filter(|&(_, kind)| kind == Kind::Link)
            .filter_map(|(name, _)| name.to_str());
        let mut targets = Vec::new();
        for name in links.chain(tree.literal_deny_paths.iter().map(String::as_str)) {
            let Some(target) = self.follow_inside(&tree.real.join(name))? else {
                continue;
            };
            let metadata = target.metadata().at(name).unless_refused()?;
            if tree.denies(name, metadata.is_some_and(|metadata| metadata.is_dir())) {
                targets.push(target);
            }
        }
        Ok(targets)
    }

    /// The repository's folder, when the `.git` of `tree` is a link to it or a file that names it.
    pub(in crate::files) fn git_target(&self, tree: &Root) -> Result<Option<PathBuf>> {
        let git = tree.real.join(".git");
        let Some(metadata) = git.symlink_metadata().at(".git").unless_refused()? else {
            return Ok(None);
        };
        if metadata.is_symlink() {
            return self.follow_inside(&git);
        }
        if !metadata.is_file() {
            return Ok(None);
        }
        let place = self.place(git, Some(Kind::File));
        let text = read::whole(&place, 4096)
            .unless_refused()?
            .unwrap_or_default();
        match String::from_utf8_lossy(&text).strip_prefix("gitdir:") {
            Some(named) => self.follow_inside(&tree.real.join(named.trim())),
            None => Ok(None),
        }
    }

    /// Where `path` leads, if that is below a top folder.
    fn follow_inside(&self, path: &Path) -> Result<Option<PathBuf>> {
        let target = match dunce::canonicalize(path) {
            Err(error) if sys::is_link_loop(&error) || error.kind() == ErrorKind::InvalidInput => {
                None
            }
            result => result.at(&self.show(path)).unless_refused()?,
        };
        Ok(target.filter(|target| self.contains(target) && !self.is_top(target)))
    }
}

/// Finding hard links to denied files takes a walk, so that is done only on meeting a file with several names. One of
/// these lasts for one call.
pub struct Aliases<'a> {
    root: &'a Root,
    denied: OnceLock<Result<HashSet<Identity>>>,
}

impl<'a> Aliases<'a> {
    pub fn of(root: &'a Root) -> Self {
        Self {
            root,
            denied: OnceLock::new(),
        }
    }

    /// Whether the file is a denied one under another name.
    pub fn is_denied(&self, stat: &Stat) -> Result<bool> {
        if stat.links <= 1 || self.root.deny.is_empty() {
            return Ok(false);
        }
        match self.denied.get_or_init(|| self.find()) {
            Ok(denied) => Ok(denied.contains(&stat.identity)),
            // The failure may name a denied path.
            Err(_) => Err(Code::Io
                .error("A hard link could not be checked against the deny option. Try again.")),
        }
    }

    fn find(&self) -> Result<HashSet<Identity>> {
        let mut identities = HashSet::new();
        for tree in self.root.trees() {
            identities.extend(Self::find_in(tree)?);
        }
        Ok(identities)
    }

    fn find_in(tree: &Root) -> Result<HashSet<Identity>> {
        let ambient = Root::ambient();
        let never = Cancel::default();
        // Any other heavy folder may hold tracked files.
        let skip = Skip::folders(FOREIGN_FOLDERS);
        let mut identities = HashSet::new();
        // An extra root may have been removed.
        let walk = Walk::new(tree, &tree.top(), skip, Depth::ANY, &never).unless_refused()?;
        for entry in walk.into_iter().flatten() {
            if !matches!(entry.status, Status::Denied) {
                entry.require_included().unless_refused()?;
                continue;
            }
            let inside = Walk::new(&ambient, &entry.place(), Skip::NOTHING, Depth::ANY, &never);
            let Some(inside) = inside.unless_refused()? else {
                continue;
            };
            for denied in inside {
                if let Some(identity) = file_identity(&denied)? {
                    identities.insert(identity);
                }
            }
        }
        Ok(identities)
    }
}

fn file_identity(entry: &Entry) -> Result<Option<Identity>> {
    entry.require_included().unless_refused()?;
    let stat = entry.stat().at(&entry.path).unless_refused()?;
    Ok(stat
        .filter(|stat| stat.kind == Kind::File)
        .map(|stat| stat.identity))
}
