//! Reads a PowerPoint file. The slides come in the order of the show, each followed by its diagrams,
//! its charts and its speaker's notes.

use std::fmt::Write;

use super::flow::lines;
use super::numbering::Numbering;
use super::package::Package;
use super::xml::{Event, Part};
use crate::documents::pages::format_list;
use crate::documents::{Budget, Content, Selection, damaged};
use crate::error::Result;

const MAX_SLIDES: usize = 100_000;
/// The kinds of relation that lead from a slide to more text, with their headings.
const SECTIONS: &[(&str, &str)] = &[
    ("diagramData", ""),
    ("chart", ""),
    ("notesSlide", "[Notes]\n"),
];

pub fn read(bytes: &[u8], pages: Option<&Selection>, budget: &Budget) -> Result<Content> {
    let mut package = Package::open(bytes, budget)?;
    let slides = slide_parts(&mut package)?;
    let mut numbering = Numbering::default();
    let mut text = String::new();
    let mut image_only_slides = Vec::new();
    for number in Selection::among(pages, slides.len(), "slide")? {
        let name = &slides[number - 1];
        let part = package.part(name)?;
        let relations = package.relations(name)?;
        let body = lines(&part, &mut numbering, budget)?;
        let hidden = if is_hidden(&part, budget)? {
            ", hidden"
        } else {
            ""
        };
        let _ = write!(text, "[Slide {number}{hidden}]\n{body}");
        if body.is_empty() && relations.iter().any(|relation| relation.kind == "image") {
            image_only_slides.push(number);
        }
        for &(kind, heading) in SECTIONS {
            for relation in relations.iter().filter(|relation| relation.kind == kind) {
                let section = lines(&package.part(&relation.target)?, &mut numbering, budget)?;
                if !section.is_empty() {
                    text.push_str(heading);
                    text.push_str(&section);
                }
            }
        }
        text.push('\n');
        if budget.has_enough(&text) {
            break;
        }
    }
    text.truncate(text.trim_end().len());

    let mut warnings = Vec::new();
    if !image_only_slides.is_empty() {
        let list = format_list(&image_only_slides, "slide");
        warnings.push(format!("Any text in the images on {list} needs OCR."));
    }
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
        if let Event::Open("sld", tag) = event
            && tag.flag("show") == Some(false)
        {
            is_hidden = true;
        }
        Ok(())
    })?;
    Ok(is_hidden)
}

/// Returns the names of the slides' parts in the order of the show, which the names do not tell.
fn slide_parts(package: &mut Package) -> Result<Vec<String>> {
    let main = package.main_part()?;
    let targets = package.targets(&main)?;
    let mut slides = Vec::new();
    package.part(&main)?.walk(package.budget, |event| {
        if let Event::Open("sldId", tag) = event
            && let Some(id) = tag.relation()
        {
            match targets.get(&id) {
                Some(target) if slides.len() < MAX_SLIDES => slides.push(target.clone()),
                _ => {
                    let number = slides.len() + 1;
                    return Err(damaged(format!("slide {number} cannot be found")));
                }
            }
        }
        Ok(())
    })?;
    Ok(slides)
}
