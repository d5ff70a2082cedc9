//! A PowerPoint file: its slides in the order of the show, each with its diagrams, charts and speaker's notes.

use std::collections::HashMap;
use std::fmt::Write;

use super::flow::lines;
use super::numbering::Numbering;
use super::package::Package;
use super::xml::Event;
use crate::documents::{Budget, Content, Selection, damaged};
use crate::error::Result;

const MOST_SLIDES: usize = 100_000;

pub fn read(bytes: &[u8], pages: Option<&Selection>, budget: &Budget) -> Result<Content> {
    let mut package = Package::open(bytes, budget)?;
    let (slides, mut text) = (slides(&mut package)?, String::new());
    let numbering = &mut Numbering::default();
    for number in Selection::among(pages, slides.len(), "slide")? {
        let name = &slides[number - 1];
        let _ = write!(text, "[Slide {number}]\n{}", lines(&package.part(name)?, numbering, budget)?);
        let relations = package.relations(name)?;
        for (kind, heading) in [("diagramData", ""), ("chart", ""), ("notesSlide", "[Notes]\n")] {
            for relation in relations.iter().filter(|relation| relation.kind == kind) {
                let more = lines(&package.part(&relation.target)?, numbering, budget)?;
                text.extend([if more.is_empty() { "" } else { heading }, &more]);
            }
        }
        text.push('\n');
        if budget.has_enough(&text) {
            break;
        }
    }
    text.truncate(text.trim_end().len());
    Ok(Content { text, pages: Some(slides.len()), ..Content::default() })
}

/// Their parts' names, which say nothing of their order.
fn slides(package: &mut Package) -> Result<Vec<String>> {
    let main = package.main()?;
    let targets: HashMap<_, _> =
        package.relations(&main)?.into_iter().map(|relation| (relation.id, relation.target)).collect();
    let mut slides = Vec::new();
    package.part(&main)?.walk(package.budget, |event| {
        if let Event::Open("sldId", tag) = event
            && let Some(id) = tag.relation()
        {
            let target = targets.get(&id).filter(|_| slides.len() < MOST_SLIDES);
            slides.push(target.ok_or_else(|| damaged(format!("slide {} cannot be found", slides.len() + 1)))?.clone());
        }
        Ok(())
    })?;
    Ok(slides)
}
