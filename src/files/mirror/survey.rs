//! Looks at the entries that may have changed, and makes the tree as it is now. It reads no file but the ignore files:
//! a file that has changed is only marked.
//!
//! A folder is watched before it is listed, so no change can fall between the two.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::Mirror;
use super::coverage::{self, Surroundings};
use super::dirty::Dirty;
use super::entry::{Entry, is_unchanged, leaf_content};
use super::equality::{has_same_content, is_same_node};
use super::tree::{Content, Facts, FolderRules, Node, Reason, Tree, Uncovered};
use crate::cancel::Cancel;
use crate::error::{At, Code, IfFound, Result, UnlessRefused};
use crate::files::commit::is_temporary_name;
use crate::files::walk::{Exclusions, IGNORE_FILES, MAX_DEPTH, OwnFiles, Verdict};
use crate::files::{Folder, Kind, Listing, sys};
use crate::runtime::in_order;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Everything,
    /// What is dirty, and what can change with no event.
    Reported,
    /// Only what is dirty.
    Named,
}

pub struct Survey<'a> {
    mirror: &'a Mirror,
    extent: Extent,
    cancel: &'a Cancel,
    /// What has been found in new folders so far.
    paths: AtomicUsize,
    bytes: AtomicU64,
    /// A write is reported only under the name that it was made through, so a new hard link may hide one to any file.
    has_new_hard_link: AtomicBool,
}

/// A folder that is to be looked at.
struct Visit<'a> {
    folder: Folder,
    facts: Facts,
    /// Its path: empty, or ending in `/`.
    prefix: String,
    /// What was at that path, which may have been another folder.
    old: Option<&'a Arc<Tree>>,
    dirty: Option<&'a Dirty>,
    above: Arc<Exclusions>,
    is_replaced: bool,
    depth: usize,
}

/// A folder whose entries are being looked at.
struct Inside<'a> {
    visit: &'a Visit<'a>,
    exclusions: Arc<Exclusions>,
    /// Each old node's `is_ignored` still holds.
    has_same_rules: bool,
}

enum Visited {
    Tree(Arc<Tree>),
    Worktree,
}

impl<'a> Survey<'a> {
    pub fn new(mirror: &'a Mirror, extent: Extent, cancel: &'a Cancel) -> Self {
        Self {
            mirror,
            extent,
            cancel,
            paths: 0.into(),
            bytes: 0.into(),
            has_new_hard_link: false.into(),
        }
    }

    /// `None` if it went by the events, and they may have missed something.
    pub fn run(&self, dirty: &Dirty) -> Result<Option<Arc<Tree>>> {
        const NAME: &str = "The root folder";
        let scope = &self.mirror.scope;
        let Some(folder) = Folder::open(scope.root.path()).if_found().at(NAME)? else {
            return Ok(Some(Arc::default()));
        };
        let stat = folder.stat(".".as_ref()).at(NAME)?;
        let old = self.mirror.tree.as_ref();
        // Nothing reports that a folder above the root has been replaced, but the new root gets another watch.
        let watch = self.mirror.watches.add(&folder, stat.identity);
        let visit = Visit {
            facts: Facts::of(&stat),
            folder,
            prefix: String::new(),
            old,
            dirty: Some(dirty),
            above: Exclusions::above(scope.skip.clone(), scope.root.path(), "")?,
            is_replaced: dirty.is_replaced || old.and_then(|old| old.watch) != watch,
            depth: 0,
        };
        let visited = self.visit(&visit)?;
        if self.extent == Extent::Reported && self.has_new_hard_link.load(Relaxed) {
            return Ok(None);
        }
        match visited {
            Visited::Tree(tree) => Ok(Some(tree)),
            Visited::Worktree => Ok(Some(Arc::default())),
        }
    }

    fn visit(&self, visit: &Visit) -> Result<Visited> {
        self.cancel.check()?;
        if let Some(old) = visit.old
            && let Some(inside) = self.enter_without_listing(visit, old)?
        {
            return self.visit_some(&inside, old).map(Visited::Tree);
        }
        self.visit_all(visit)
    }

    /// `None` if the folder must be listed, and all of its entries looked at.
    fn enter_without_listing<'v>(
        &self,
        visit: &'v Visit,
        old: &Tree,
    ) -> Result<Option<Inside<'v>>> {
        let is_unreported = match self.extent {
            Extent::Everything => true,
            Extent::Reported => old.watch.is_none(),
            Extent::Named => false,
        };
        let changes_rules = |dirty: &Dirty| {
            let mut names = IGNORE_FILES.iter().chain(&[".git"]);
            names.any(|name| dirty.names.contains_key(OsStr::new(name)))
        };
        if is_unreported || visit.is_replaced || visit.dirty.is_some_and(changes_rules) {
            return Ok(None);
        }
        let Some(own_files) = &old.rules.own_files else {
            return Ok(None);
        };
        let (exclusions, _) = enter(visit, own_files)?;
        if exclusions.rules.id() != old.rules.id {
            return Ok(None);
        }
        Ok(Some(Inside {
            visit,
            exclusions,
            has_same_rules: true,
        }))
    }

    fn visit_some(&self, inside: &Inside, old: &Arc<Tree>) -> Result<Arc<Tree>> {
        let mut names: BTreeSet<&OsStr> = BTreeSet::new();
        if let Some(dirty) = inside.visit.dirty {
            names.extend(dirty.names.keys().map(|name| name.as_os_str()));
        }
        if self.extent == Extent::Reported {
            let checked = old.nodes().iter().filter(|node| node.needs_check());
            names.extend(checked.map(|node| &*node.name));
        }
        let mut fresh = Vec::new();
        let mut has_changed = false;
        for &name in &names {
            let node = self.look_at(inside, name)?;
            has_changed |= !is_same_node(old.get(name), node.as_ref());
            fresh.extend(node);
        }
        if !has_changed {
            return Ok(old.clone());
        }
        let others = old.nodes().iter();
        fresh.extend(others.filter(|node| !names.contains(&*node.name)).cloned());
        fresh.sort_by(|a, b| a.name.as_encoded_bytes().cmp(b.name.as_encoded_bytes()));
        Ok(Tree::new(fresh, old.rules.clone(), old.watch))
    }

    fn visit_all(&self, visit: &Visit) -> Result<Visited> {
        let folder = &visit.folder;
        let watch = self.mirror.watches.add(folder, visit.facts.identity);
        let listing = folder.list().at(&visit.shown())?;
        if listing.iter().count() > self.mirror.scope.max_paths {
            return Err(self.mirror.scope.too_many_paths());
        }
        // Rules that cannot be read hide nothing, so more is covered.
        let own_files = OwnFiles::read(folder, &listing, &visit.prefix).unless_refused()?;
        let own_files = own_files.unwrap_or_default();
        let (exclusions, is_worktree) = enter(visit, &own_files)?;
        if is_worktree && visit.depth > 0 && visit.old.is_none() {
            return Ok(Visited::Worktree);
        }
        let rules = FolderRules {
            own_files: Some(own_files),
            id: exclusions.rules.id(),
        };
        let inside = Inside {
            visit,
            exclusions,
            has_same_rules: visit.old.is_some_and(|old| old.rules.id == rules.id),
        };
        let tree = Tree::new(self.look_at_all(&inside, &listing)?, rules, watch);
        let Some(old) = visit.old.filter(|old| has_same_content(old, &tree)) else {
            return Ok(Visited::Tree(tree));
        };
        if let Some(&hash) = old.stored_as.get() {
            tree.stored_as.get_or_init(|| hash);
        }
        Ok(Visited::Tree(tree))
    }

    fn look_at_all(&self, inside: &Inside, listing: &Listing) -> Result<Vec<Node>> {
        let names = listing.iter().map(|(name, _)| name);
        if inside.visit.depth > 0 {
            let found = names.map(|name| self.look_at(inside, name));
            return found.filter_map(Result::transpose).collect();
        }
        // Threads share the top folder. They stop once the weights add up to 1, so at the first failure.
        let look = |(): &mut (), name, _: &dyn Fn() -> bool| {
            let found = self.look_at(inside, name);
            let weight = usize::from(found.is_err());
            Some((found, weight))
        };
        let found = in_order(names, 1, 1, || (), look);
        found.into_iter().filter_map(Result::transpose).collect()
    }

    /// `None` if nothing has that name.
    fn look_at(&self, inside: &Inside, name: &OsStr) -> Result<Option<Node>> {
        if is_temporary_name(name) {
            return Ok(None);
        }
        let visit = inside.visit;
        let old = visit.old.and_then(|tree| tree.get(name));
        let found = visit.folder.stat(name).if_found();
        let path = || [&visit.prefix, &*name.to_string_lossy()].concat();
        let stat = match found {
            Ok(Some(stat)) => stat,
            Ok(None) => return Ok(None),
            // The folder may be listed but not entered, so its entries are taken to be as they were.
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                return Ok(old.cloned());
            }
            Err(error) => return Err(error).at(&path()),
        };
        let facts = Facts::of(&stat);
        let dirty = visit.dirty.and_then(|dirty| dirty.names.get(name));
        if let Some(old) = old
            && inside.has_same_rules
            && self.is_unchanged_leaf(old, &facts, dirty)
        {
            return Ok(Some(old.clone()));
        }
        if facts.is_shared
            && old.is_none_or(|old| !old.facts.is_shared || old.facts.id() != facts.id())
        {
            self.has_new_hard_link.store(true, Relaxed);
        }
        let entry = Entry {
            name,
            path: path(),
            stat,
            facts,
            old,
            dirty,
        };
        self.node_for(inside, &entry)
    }

    fn is_unchanged_leaf(&self, old: &Node, facts: &Facts, dirty: Option<&Dirty>) -> bool {
        matches!(old.content, Content::File(_) | Content::Link(_))
            && !self.mirror.forgets_hidden
            && is_unchanged(old, facts, dirty)
    }

    fn node_for(&self, inside: &Inside, entry: &Entry) -> Result<Option<Node>> {
        let is_folder = entry.stat.kind == Kind::Folder;
        let is_ignored = match entry.old {
            Some(old) if inside.has_same_rules && old.is_folder() == is_folder => old.is_ignored,
            _ => inside.exclusions.rules.ignores(&entry.path, is_folder),
        };
        let verdict = inside
            .exclusions
            .judge(entry.name, &entry.path, entry.stat.kind, is_ignored);
        let surroundings = Surroundings {
            mirror: self.mirror,
            folder: &inside.visit.folder,
            exclusions: &inside.exclusions,
        };
        let is_hidden = coverage::is_hidden(&verdict, entry.old, self.mirror.forgets_hidden);
        let content = match coverage::why_not(&surroundings, entry, is_hidden)? {
            Some(reason) => Some(Content::Uncovered(Uncovered { is_folder, reason })),
            None if is_folder => self.folder_content(inside, entry, &verdict)?,
            None => leaf_content(&inside.visit.folder, entry, self.mirror.tree.is_none())?,
        };
        let Some(content) = content else {
            return Ok(None);
        };
        if inside.visit.old.is_none() {
            self.count_new(&content, entry.facts.size)?;
        }
        Ok(Some(Node {
            name: entry
                .old
                .map_or_else(|| entry.name.into(), |old| old.name.clone()),
            facts: entry.facts,
            content,
            is_ignored,
            is_hidden,
        }))
    }

    /// Refuses a new folder, or a whole root, as soon as it is seen to be too large.
    fn count_new(&self, content: &Content, size: u64) -> Result<()> {
        let scope = &self.mirror.scope;
        if self.paths.fetch_add(1, Relaxed) >= scope.max_paths {
            return Err(scope.too_many_paths());
        }
        if matches!(content, Content::File(_))
            && self.bytes.fetch_add(size, Relaxed) + size > scope.max_bytes
        {
            return Err(scope.too_many_bytes());
        }
        Ok(())
    }

    /// `None` if the folder has gone meanwhile.
    fn folder_content(
        &self,
        inside: &Inside,
        entry: &Entry,
        verdict: &Verdict,
    ) -> Result<Option<Content>> {
        let parent = inside.visit;
        let uncovered = |reason| {
            Ok(Some(Content::Uncovered(Uncovered {
                is_folder: true,
                reason,
            })))
        };
        let old = entry.old.and_then(Node::tree);
        let is_same_folder = entry
            .old
            .is_some_and(|old| old.facts.id() == entry.facts.id());
        let is_replaced = !is_same_folder || entry.dirty.is_some_and(|dirty| dirty.is_replaced);
        if let Some(old) = old
            && !is_replaced
            && !self.needs_visit(old, entry.dirty)
        {
            return Ok(Some(Content::Folder(old.clone())));
        }
        if parent.depth + 1 >= MAX_DEPTH {
            return uncovered(Reason::TooLarge);
        }
        let folder = match parent.folder.child(entry.name) {
            Err(error) if sys::is_link_loop(&error) => return Ok(None),
            opened => opened.if_found().at(&entry.path),
        };
        let counted = (self.paths.load(Relaxed), self.bytes.load(Relaxed));
        let visited = folder.and_then(|folder| {
            let visit = folder.map(|folder| Visit {
                folder,
                facts: entry.facts,
                prefix: format!("{}/", entry.path),
                old,
                dirty: entry.dirty,
                above: inside.exclusions.below(verdict),
                is_replaced,
                depth: parent.depth + 1,
            });
            visit.map(|visit| self.visit(&visit)).transpose()
        });
        match visited {
            Ok(Some(Visited::Tree(tree))) => Ok(Some(Content::Folder(tree))),
            Ok(Some(Visited::Worktree)) => uncovered(Reason::Worktree),
            Ok(None) => Ok(None),
            Err(error) => match (error.code, old) {
                (Code::NotFound, _) => Ok(None),
                // Its mode shuts us out, so its content is taken to be as it was until it can be seen again.
                (Code::NotAllowed, Some(old)) if is_same_folder => {
                    let unwatched = Tree::new(old.nodes().to_vec(), old.rules.clone(), None);
                    Ok(Some(Content::Folder(unwatched)))
                }
                (Code::NotAllowed, _) => uncovered(Reason::Unreadable),
                // Of a new tree that is too large, the top folder is left out.
                (Code::TooLarge, None) if parent.old.is_some() => {
                    self.paths.fetch_min(counted.0, Relaxed);
                    self.bytes.fetch_min(counted.1, Relaxed);
                    uncovered(Reason::NoRoom)
                }
                _ => Err(error),
            },
        }
    }

    fn needs_visit(&self, old: &Tree, dirty: Option<&Dirty>) -> bool {
        let has_dirty_name = dirty.is_some_and(|dirty| !dirty.names.is_empty());
        match self.extent {
            Extent::Everything => true,
            Extent::Reported => has_dirty_name || old.totals().needs_check,
            Extent::Named => has_dirty_name,
        }
    }
}

impl Visit<'_> {
    fn shown(&self) -> String {
        match self.prefix.strip_suffix('/') {
            Some(path) => path.to_owned(),
            None => "The root folder".to_owned(),
        }
    }
}

/// What applies inside the folder, and whether it is a linked worktree.
fn enter(visit: &Visit, own_files: &OwnFiles) -> Result<(Arc<Exclusions>, bool)> {
    let entered = visit
        .above
        .enter(own_files, &visit.folder.real, &visit.prefix);
    Ok(match entered.unless_refused()? {
        Some(entered) => (entered.exclusions, entered.worktree.is_some()),
        None => (visit.above.clone(), false),
    })
}
