//! Lists the differences between two trees, with no I/O.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::tree::{Content, Node, Reason, Tree};
use crate::files::plan::ChangeKind;

/// One path that is not as it was. A folder comes before its content.
#[derive(Clone)]
pub struct Difference {
    /// Absolute.
    pub path: PathBuf,
    pub old: Option<Node>,
    pub new: Option<Node>,
    /// It is in a folder that has come to be covered, or has ceased to be. So it may well have been there all along.
    pub is_only_seen_differently: bool,
}

impl Difference {
    /// Whether both sides are one file or folder, though it may have been written.
    pub fn is_same_entry(&self) -> bool {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) => old.facts.id() == new.facts.id(),
            _ => false,
        }
    }

    /// False for one that has been made of several which cancel out, and for an entry that has only come to be covered.
    pub fn is_real(&self) -> bool {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) if old.uncovered().is_some() != new.uncovered().is_some() => {
                old.facts.fingerprint != new.facts.fingerprint
            }
            (Some(old), Some(new)) => differs(old, new),
            (old, new) => old.is_some() != new.is_some(),
        }
    }

    pub fn kind(&self) -> ChangeKind {
        match (&self.old, &self.new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }
}

pub fn differences(root: &Path, old: &Arc<Tree>, new: &Arc<Tree>) -> Vec<Difference> {
    let mut found = Vec::new();
    compare_trees(root, Some(old), Some(new), false, &mut found);
    found
}

fn compare_trees(
    folder: &Path,
    old: Option<&Arc<Tree>>,
    new: Option<&Arc<Tree>>,
    is_only_seen_differently: bool,
    found: &mut Vec<Difference>,
) {
    if let (Some(old), Some(new)) = (old, new)
        && Arc::ptr_eq(old, new)
    {
        return;
    }
    for (old, new) in pairs(old, new) {
        let Some(node) = new.or(old) else { continue };
        let is_different = match (old, new) {
            (Some(old), Some(new)) => differs(old, new),
            _ => true,
        };
        let old_tree = old.and_then(Node::tree);
        let new_tree = new.and_then(Node::tree);
        if !is_different && old_tree.is_none() {
            continue;
        }
        let path = folder.join(&*node.name);
        if is_different {
            found.push(Difference {
                path: path.clone(),
                old: old.cloned(),
                new: new.cloned(),
                is_only_seen_differently,
            });
        }
        let is_unseen_inside = is_only_seen_differently || has_changed_coverage(old, new);
        compare_trees(&path, old_tree, new_tree, is_unseen_inside, found);
    }
}

/// The old and the new node for each name that either tree has.
fn pairs<'a>(
    old: Option<&'a Arc<Tree>>,
    new: Option<&'a Arc<Tree>>,
) -> impl Iterator<Item = (Option<&'a Node>, Option<&'a Node>)> {
    let mut by_name: BTreeMap<&[u8], (Option<&Node>, Option<&Node>)> = BTreeMap::new();
    for node in old.iter().flat_map(|tree| tree.nodes()) {
        by_name.entry(node.name.as_encoded_bytes()).or_default().0 = Some(node);
    }
    for node in new.iter().flat_map(|tree| tree.nodes()) {
        by_name.entry(node.name.as_encoded_bytes()).or_default().1 = Some(node);
    }
    by_name.into_values()
}

fn differs(old: &Node, new: &Node) -> bool {
    let was_touched = old.facts.fingerprint != new.facts.fingerprint;
    let has_other_mode = old.facts.mode != new.facts.mode;
    match (&old.content, &new.content) {
        (Content::File(old_bytes), Content::File(new_bytes)) => {
            match (old_bytes.hash(), new_bytes.hash()) {
                (Some(old_hash), Some(new_hash)) => old_hash != new_hash || has_other_mode,
                _ => was_touched,
            }
        }
        (Content::Link(old_target), Content::Link(new_target)) => old_target != new_target,
        (Content::Folder(_), Content::Folder(_)) => has_other_mode,
        (Content::Uncovered(_), Content::Uncovered(now)) if now.reason == Reason::Private => {
            old.facts.id() != new.facts.id()
        }
        (Content::Uncovered(_), Content::Uncovered(_)) => was_touched,
        _ => true,
    }
}

/// Whether these are the same folder, covered on one side only.
fn has_changed_coverage(old: Option<&Node>, new: Option<&Node>) -> bool {
    let (Some(old), Some(new)) = (old, new) else {
        return false;
    };
    old.facts.id() == new.facts.id() && old.tree().is_some() != new.tree().is_some()
}
