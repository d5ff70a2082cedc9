//! Whether a new node or tree says the same as an old one, so that the old one, or what was stored of it, can be kept.

use std::sync::Arc;

use super::tree::{Content, Node, Tree};

pub fn is_same_node(old: Option<&Node>, new: Option<&Node>) -> bool {
    match (old, new) {
        (Some(old), Some(new)) => is_equal(old, new, Arc::ptr_eq),
        (None, None) => true,
        _ => false,
    }
}

/// Whether storing `new` would give what storing `old` gave.
pub fn has_same_content(old: &Tree, new: &Tree) -> bool {
    let is_stored_alike = |one: &Arc<Tree>, other: &Arc<Tree>| {
        one.stored_as.get().is_some() && one.stored_as.get() == other.stored_as.get()
    };
    let mut pairs = old.nodes().iter().zip(new.nodes());
    old.rules.id == new.rules.id
        && old.nodes().len() == new.nodes().len()
        && pairs.all(|(old, new)| is_equal(old, new, is_stored_alike))
}

fn is_equal(old: &Node, new: &Node, is_same_tree: impl Fn(&Arc<Tree>, &Arc<Tree>) -> bool) -> bool {
    let has_same_content = match (&old.content, &new.content) {
        (Content::File(old), Content::File(new)) => old == new,
        (Content::Link(old), Content::Link(new)) => old == new,
        (Content::Folder(old), Content::Folder(new)) => is_same_tree(old, new),
        (Content::Uncovered(old), Content::Uncovered(new)) => old == new,
        _ => false,
    };
    has_same_content
        && old.name == new.name
        && old.facts == new.facts
        && (old.is_ignored, old.is_hidden) == (new.is_ignored, new.is_hidden)
}
