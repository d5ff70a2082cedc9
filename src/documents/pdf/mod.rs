//! PDF. `pdftotext` reads the pages where it is installed; the built-in reader takes those that it leaves empty, or all.
//!
//! The built-in reader goes from [`file`] (objects, on demand and metered) through [`content`] (glyphs and where they
//! stand, with [`font`]) to [`layout`] (words and lines). A failure stays within its page.

mod bidi;
mod content;
mod crypt;
mod file;
mod filter;
mod font;
mod layout;
mod lexer;
mod matrix;
mod object;
mod poppler;
mod tree;
mod xref;

use content::{Drawn, Memory};
use file::File;
pub use font::standard::codes as standard_codes;
pub use poppler::Pdftotext;
use poppler::Poppler;

use super::pages::named;
use super::{Budget, Content, Request, Selection, bad};
use crate::error::{Code, Error, Result};

/// `pdftotext` is given this many pages at a time, so that it can stop when there is enough text.
const BATCH_PAGES: usize = 200;
/// Each of these took the whole budget of a page.
const MAX_OVERSIZED_PAGES: usize = 3;

pub fn read(bytes: &[u8], request: &Request, budget: &Budget) -> Result<Content> {
    let mut poppler = Poppler::find(request.pdftotext, bytes, request.setup)?;
    let (file, pages) = match File::open(bytes, budget)
        .and_then(|file| tree::pages(&file).map(|pages| (file, pages)))
    {
        Err(error) if error.code == Code::BadDocument => {
            return salvage(poppler, request, budget)?.ok_or(error);
        }
        opened => opened?,
    };
    let chosen = Selection::among(request.pages.as_ref(), pages.len(), "page")?;
    let (mut tally, mut memory) = (Tally::default(), Memory::default());
    'reading: for batch in chosen
        .chunk_by(|a, b| a + 1 == *b)
        .flat_map(|run| run.chunks(BATCH_PAGES))
    {
        let texts = poppler
            .as_ref()
            .map(|poppler| poppler.read(batch[0]..=batch[batch.len() - 1], budget));
        let texts = texts
            .transpose()?
            .flatten()
            .filter(|texts| texts.len() == batch.len());
        poppler = poppler.filter(|_| texts.is_some());
        let mut texts = texts.into_iter().flatten();
        for &number in batch {
            let drawn = match texts.next().filter(|text| !text.is_empty()) {
                Some(text) => Drawn {
                    text,
                    ..Drawn::default()
                },
                None => content::draw(&file, &pages[number - 1], &mut memory),
            };
            budget.check()?;
            tally.add(number, drawn)?;
            budget.allow_output(tally.text.len())?;
            if budget.has_enough(&tally.text) {
                break 'reading;
            }
        }
    }
    tally.finish(pages.len())
}

/// What `pdftotext` alone makes of a file that cannot be opened here.
fn salvage(
    poppler: Option<Poppler>,
    request: &Request,
    budget: &Budget,
) -> Result<Option<Content>> {
    const MAX_PAGES: usize = 1_000_000;
    let texts = poppler
        .map(|poppler| poppler.read(1..=MAX_PAGES, budget))
        .transpose()?
        .flatten();
    let Some(mut texts) = texts.filter(|texts| texts.iter().any(|text| !text.is_empty())) else {
        return Ok(None);
    };
    let mut tally = Tally::default();
    for number in Selection::among(request.pages.as_ref(), texts.len(), "page")? {
        tally.add(
            number,
            Drawn {
                text: std::mem::take(&mut texts[number - 1]),
                ..Drawn::default()
            },
        )?;
    }
    let mut content = tally.finish(texts.len())?;
    content
        .warnings
        .push("The file is damaged or unusual, so some text may be missing.".into());
    Ok(Some(content))
}

/// The text so far, and the pages that did not give all of theirs.
#[derive(Default)]
struct Tally {
    text: String,
    blank: Vec<usize>,
    scanned: Vec<usize>,
    garbled: Vec<usize>,
    failed: Vec<usize>,
    first_failure: Option<Error>,
    oversized: usize,
}

impl Tally {
    fn add(&mut self, number: usize, page: Drawn) -> Result<()> {
        match page.failure {
            Some(error) => {
                self.oversized += usize::from(error.code == Code::TooLarge);
                if self.oversized > MAX_OVERSIZED_PAGES {
                    return Err(error);
                }
                self.failed.push(number);
                self.first_failure.get_or_insert(error);
            }
            // An odd bullet or symbol is not worth a warning.
            None if page.unknown_glyphs * 50 > page.text.len() => self.garbled.push(number),
            None if page.text.is_empty() && page.has_images => self.scanned.push(number),
            None if page.text.is_empty() => self.blank.push(number),
            None => {}
        }
        let is_first = self.text.is_empty() || page.text.is_empty();
        self.text
            .extend([if is_first { "" } else { "\n\n" }, &page.text]);
        Ok(())
    }

    fn finish(self, count: usize) -> Result<Content> {
        let reason = self
            .first_failure
            .as_ref()
            .map_or("", |error| &error.message);
        let remarks = [
            (&self.failed, "Could not read all of", format!(": {reason}")),
            (
                &self.garbled,
                "Text is missing from",
                ": a font does not say what its glyphs are. That needs OCR.".into(),
            ),
            (
                &self.scanned,
                "No text on",
                ", only images, as in a scan. That needs OCR.".into(),
            ),
            (&self.blank, "No text on", ".".into()),
        ];
        let remarks = remarks.iter().filter(|(pages, ..)| !pages.is_empty());
        let warnings: Vec<_> = remarks
            .map(|(pages, before, after)| format!("{before} {}{after}", named(pages, "page")))
            .collect();
        if self.text.is_empty() && self.failed.len() + self.garbled.len() + self.scanned.len() > 0 {
            let problem = format!(
                "no text could be read ({} in all). {}",
                crate::text::counted(count, "page"),
                warnings.join(" ")
            );
            return Err(if self.oversized > 0 {
                Code::TooLarge.error(problem)
            } else {
                bad(problem)
            });
        }
        Ok(Content {
            text: self.text,
            pages: Some(count),
            warnings,
            ..Content::default()
        })
    }
}
