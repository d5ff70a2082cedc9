//! Reads a Word file. The body comes first, and then each other part that holds text, such as the
//! footnotes, under a heading in brackets.

use std::collections::HashSet;

use super::flow::lines;
use super::numbering::Numbering;
use super::package::{Package, Relation};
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
    let main = package.main_part()?;
    let relations = package.relations(&main)?;
    let mut numbering = read_numbering(&mut package, &relations)?;
    let body = package.part(&main)?;
    let mut content = Content {
        text: lines(&body, &mut numbering, budget)?,
        ..Content::default()
    };
    for (kind, heading) in SECTIONS {
        let names = targets(&relations, kind);
        add_section(&mut content, heading, names, &mut package, &mut numbering)?;
    }

    let has_relation = |kind| targets(&relations, kind).next().is_some();
    if has_relation("aFChunk") {
        let warning = "It embeds content in another format, which was not read. \
                       Saving it in Word converts that.";
        content.warnings.push(warning.into());
    }
    if content.text.is_empty() && has_relation("image") {
        let warning = "It holds only images. Any text in them needs OCR.";
        content.warnings.push(warning.into());
    }
    content.text.truncate(content.text.trim_end().len());
    Ok(content)
}

/// Returns the names of the parts that the relations of one kind lead to.
fn targets<'a>(relations: &'a [Relation], kind: &'a str) -> impl Iterator<Item = &'a str> {
    relations
        .iter()
        .filter(move |relation| relation.kind == kind)
        .map(|relation| relation.target.as_str())
}

fn read_numbering(package: &mut Package, relations: &[Relation]) -> Result<Numbering> {
    let Some(lists) = targets(relations, "numbering").find(|name| package.has(name)) else {
        return Ok(Numbering::default());
    };
    let styles = match targets(relations, "styles").find(|name| package.has(name)) {
        Some(name) => Some(package.part(name)?),
        None => None,
    };
    Numbering::new(&package.part(lists)?, styles.as_ref(), package.budget)
}

/// Appends the text of the named parts under one heading. A document often has the same header in
/// several parts, so a text that repeats is written once.
fn add_section<'a>(
    content: &mut Content,
    heading: &str,
    names: impl Iterator<Item = &'a str>,
    package: &mut Package,
    numbering: &mut Numbering,
) -> Result<()> {
    let mut seen = HashSet::new();
    for name in names {
        if !package.has(name) {
            let warning = format!("{name} is missing from the file, and its text with it.");
            content.warnings.push(warning);
            break;
        }
        let text = lines(&package.part(name)?, numbering, package.budget)?;
        if text.is_empty() || seen.contains(&text) {
            continue;
        }
        if seen.is_empty() {
            let gap = if content.text.is_empty() { "" } else { "\n" };
            content.text.push_str(&format!("{gap}[{heading}]\n"));
        }
        content.text.push_str(&text);
        seen.insert(text);
        package.budget.allow_output(content.text.len())?;
    }
    Ok(())
}
