//! A Word file: its body, then each other part that holds text, under a heading in brackets.

use std::collections::HashSet;

use super::flow::lines;
use super::numbering::Numbering;
use super::package::Package;
use crate::documents::{Budget, Content};
use crate::error::Result;

/// The kinds of relation that lead to more text, with their headings.
const SECTIONS: &[(&str, &str)] = &[
    ("diagramData", "Diagrams"),
    ("chart", "Charts"),
    ("footnotes", "Footnotes"),
    ("endnotes", "Endnotes"),
    ("comments", "Comments"),
    ("header", "Headers"),
    ("footer", "Footers"),
];

pub fn read(bytes: &[u8], budget: &Budget) -> Result<Content> {
    let mut package = Package::open(bytes, budget)?;
    let main = package.main()?;
    let relations = package.relations(&main)?;
    let targets = |kind: &'static str| {
        relations
            .iter()
            .filter(move |relation| relation.kind == kind)
            .map(|relation| &relation.target)
    };
    let present = |kind| targets(kind).find(|name| package.has(name));
    let mut numbering = match (present("numbering"), present("styles")) {
        (Some(lists), styles) => {
            let styles = styles.map(|name| package.part(name)).transpose()?;
            Numbering::new(&package.part(lists)?, styles.as_ref(), budget)?
        }
        (None, _) => Numbering::default(),
    };
    let body = package.part(&main)?;
    let mut content = Content {
        text: lines(&body, &mut numbering, budget)?,
        ..Content::default()
    };

    for (kind, heading) in SECTIONS {
        // Sections of a document often repeat one header.
        let mut seen = HashSet::new();
        for name in targets(kind) {
            if !package.has(name) {
                content.warnings.push(format!(
                    "{name} is missing from the file, and its text with it."
                ));
                break;
            }
            let text = lines(&package.part(name)?, &mut numbering, budget)?;
            if !text.is_empty() && !seen.contains(&text) {
                let gap = if content.text.is_empty() { "" } else { "\n" };
                content
                    .text
                    .extend(seen.is_empty().then(|| format!("{gap}[{heading}]\n")));
                content.text.push_str(&text);
                seen.insert(text);
                budget.allow_output(content.text.len())?;
            }
        }
    }
    if targets("aFChunk").next().is_some() {
        content
            .warnings
            .push("It embeds content in another format, which was not read. Saving it in Word converts that.".into());
    }
    if content.text.is_empty() && targets("image").next().is_some() {
        content
            .warnings
            .push("It holds only images. Any text in them needs OCR.".into());
    }
    content.text.truncate(content.text.trim_end().len());
    Ok(content)
}
