//! Walks a PDF's page tree and lists the pages in order, each with what it inherits from the nodes
//! above it. The walk uses no recursion, and refuses a tree that contains itself.

use std::collections::HashSet;

use super::file::File;
use super::object::Object;
use crate::documents::damaged;
use crate::error::Result;

#[derive(Clone, Default)]
pub struct Page {
    /// This is null for a page that is listed but missing.
    pub dictionary: Object,
    pub resources: Object,
    pub media_box: Option<[f64; 4]>,
}

pub fn pages(file: &File) -> Result<Vec<Page>> {
    let root = Page {
        dictionary: file.page_tree(),
        ..Page::default()
    };
    let mut pending = vec![root];
    let mut visited = HashSet::new();
    let mut pages = Vec::new();

    while let Some(node) = pending.pop() {
        let node = load_node(file, node);
        let kids = file.get(&node.dictionary, "Kids");
        file.charge_memory((kids.items().len() + 1) * 2 * size_of::<Page>())?;
        if kids.is_null() {
            pages.push(node);
            continue;
        }
        if !visited.insert(node.dictionary.identity()) {
            return Err(damaged("its list of pages contains itself"));
        }
        for kid in kids.items().iter().rev() {
            pending.push(Page {
                dictionary: kid.clone(),
                ..node.clone()
            });
        }
    }
    if pages.is_empty() {
        return Err(damaged("it has no pages"));
    }
    Ok(pages)
}

/// Loads a node's dictionary, and lets its own values replace the inherited ones.
fn load_node(file: &File, inherited: Page) -> Page {
    let dictionary = file.resolve(&inherited.dictionary);
    let resources = dictionary.raw("Resources").clone();
    let media_box = file.numbers(&dictionary, "MediaBox");
    Page {
        dictionary,
        resources: resources.or_else(|| inherited.resources),
        media_box: media_box.or(inherited.media_box),
    }
}
