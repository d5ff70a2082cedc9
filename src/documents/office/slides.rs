//! A PowerPoint file: its slides in the order of the show, each with its diagrams, charts and speaker's notes.

use std::fmt::Write;

use super::flow::lines;
use super::numbering::Numbering;
use super::package::Package;
use super::xml::{Event, Part};
use crate::documents::pages::named;
use crate::documents::{Budget, Content, Selection, damaged};
use crate::error::Result;

const MAX_SLIDES: usize = 100_000;

pub fn read(bytes: &[u8], pages: Option<&Selection>, budget: &Budget) -> Result<Content> {
    let mut package = Package::open(bytes, budget)?;
    let (slides, mut text) = (slides(&mut package)?, String::new());
    let (numbering, mut pictures) = (&mut Numbering::default(), Vec::new());
    for number in Selection::among(pages, slides.len(), "slide")? {
        let name = &slides[number - 1];
        let (part, relations) = (package.part(name)?, package.relations(name)?);
        let (own, hidden) = (
            lines(&part, numbering, budget)?,
            if is_hidden(&part, budget)? {
                ", hidden"
            } else {
                ""
            },
        );
        let _ = write!(text, "[Slide {number}{hidden}]\n{own}");
        if own.is_empty() && relations.iter().any(|relation| relation.kind == "image") {
            pictures.push(number);
        }
        for (kind, heading) in [
            ("diagramData", ""),
            ("chart", ""),
            ("notesSlide", "[Notes]\n"),
        ] {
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
    let warning = || {
        format!(
            "Any text in the images on {} needs OCR.",
            named(&pictures, "slide")
        )
    };
    let warnings = Vec::from_iter((!pictures.is_empty()).then(warning));
    Ok(Content {
        text,
        pages: Some(slides.len()),
        warnings,
        ..Content::default()
    })
}

fn is_hidden(slide: &Part, budget: &Budget) -> Result<bool> {
    let mut is_hidden = false;
    slide.walk(budget, |event| {
        is_hidden |= matches!(event, Event::Open("sld", tag) if tag.flag("show") == Some(false));
        Ok(())
    })?;
    Ok(is_hidden)
}

/// Their parts' names, which say nothing of their order.
fn slides(package: &mut Package) -> Result<Vec<String>> {
    let main = package.main()?;
    let targets = package.targets(&main)?;
    let mut slides = Vec::new();
    package.part(&main)?.walk(package.budget, |event| {
        if let Event::Open("sldId", tag) = event
            && let Some(id) = tag.relation()
        {
            let target = targets.get(&id).filter(|_| slides.len() < MAX_SLIDES);
            slides.push(
                target
                    .ok_or_else(|| damaged(format!("slide {} cannot be found", slides.len() + 1)))?
                    .clone(),
            );
        }
        Ok(())
    })?;
    Ok(slides)
}
