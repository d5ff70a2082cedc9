//! A PDF's pages in order, each with what it inherits. The tree is walked without recursion, and may not loop.

use std::collections::HashSet;

use super::file::File;
use super::object::Object;
use crate::documents::damaged;
use crate::error::Result;

#[derive(Clone, Default)]
pub struct Page {
    /// Null for a page that is listed but missing.
    pub dictionary: Object,
    pub resources: Object,
    pub media_box: Option<[f64; 4]>,
}

pub fn pages(file: &File) -> Result<Vec<Page>> {
    let (mut pages, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![Page {
        dictionary: file.page_tree(),
        ..Page::default()
    }];
    while let Some(Page {
        dictionary,
        resources,
        media_box,
    }) = pending.pop()
    {
        let dictionary = file.resolve(&dictionary);
        let resources = Some(dictionary.raw("Resources").clone())
            .filter(|own| !own.is_null())
            .unwrap_or(resources);
        let node = Page {
            resources,
            media_box: file.numbers(&dictionary, "MediaBox").or(media_box),
            dictionary,
        };
        let kids = file.get(&node.dictionary, "Kids");
        file.hold((kids.items().len() + 1) * 2 * size_of::<Page>())?;
        if kids.is_null() {
            pages.push(node);
        } else if seen.insert(node.dictionary.identity()) {
            pending.extend(kids.items().iter().rev().map(|kid| Page {
                dictionary: kid.clone(),
                ..node.clone()
            }));
        } else {
            return Err(damaged("its list of pages contains itself"));
        }
    }
    if pages.is_empty() {
        Err(damaged("it has no pages"))
    } else {
        Ok(pages)
    }
}
