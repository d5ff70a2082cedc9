//! The signs that put a MathML formula on one line, as in `(a+b)/2` and `x^2`.

use ego_tree::NodeRef;
use scraper::Node;

/// What goes before and after an element's text.
pub fn signs(node: NodeRef<Node>) -> Option<[String; 2]> {
    let own = name(node).filter(|name| name.starts_with('m'))?;
    let place = || {
        node.prev_siblings()
            .take(8)
            .filter(|node| node.value().is_element())
            .count()
    };
    let sign = match (name(node.parent()?)?, place()) {
        ("mfrac", 1) => Some("/"),
        ("msup", 1) | ("msubsup" | "munderover", 2) => Some("^"),
        ("msub" | "msubsup" | "munder" | "munderover", 1) => Some("_"),
        ("mroot", 1) => Some(", "),
        ("mfrac" | "msup" | "msub" | "msubsup", 0) => Some(""),
        _ => None,
    };
    let [open, close] = match own {
        "msqrt" => ["√(", ")"],
        "mroot" => ["root(", ")"],
        "mfenced" => ["(", ")"],
        _ if sign.is_some() && is_compound(node) => ["(", ")"],
        // Run together, 2½ would read as 21/2.
        "mfrac" => [
            space_for(node.prev_siblings()),
            space_for(node.next_siblings()),
        ],
        _ => ["", ""],
    };
    Some([[sign.unwrap_or_default(), open].concat(), close.into()])
}

fn name(node: NodeRef<'_, Node>) -> Option<&str> {
    node.value().as_element().map(|element| element.name())
}

/// Whether it has several parts, below any wrappers.
fn is_compound(node: NodeRef<Node>) -> bool {
    let parts = |node: &NodeRef<Node>| {
        node.children()
            .filter(|child| child.value().is_element())
            .take(2)
            .count()
    };
    let inner = |node: &NodeRef<'_, Node>| {
        node.children()
            .find(|child| child.value().is_element())
            .map(|child| child.id())
    };
    std::iter::successors(Some(node), |node| node.tree().get(inner(node)?))
        .take(8)
        .any(|node| parts(&node) > 1)
}

fn space_for<'a>(siblings: impl Iterator<Item = NodeRef<'a, Node>>) -> &'static str {
    let is_operator = |node: NodeRef<Node>| {
        name(node) == Some("mo") && node.descendants().all(|node| !is_unseen(node))
    };
    let mut elements = siblings.take(8).filter(|node| node.value().is_element());
    if elements.next().is_none_or(is_operator) {
        ""
    } else {
        " "
    }
}

/// The operators that stand for nothing that is printed, such as that of `2x`.
fn is_unseen(node: NodeRef<Node>) -> bool {
    node.value()
        .as_text()
        .is_some_and(|text| text.contains(|c| ('\u{2061}'..='\u{2064}').contains(&c)))
}
