//! Reads the text of a PDF. Where `pdftotext` is installed, it reads the pages first, and the built-in
//! reader takes only those that it leaves empty. Otherwise the built-in reader takes them all.
//!
//! The built-in reader has three stages. [`file`] loads objects on demand, [`content`] follows a
//! page's instructions to find each glyph and its position, and [`layout`] joins the glyphs into
//! words and lines. A failure on one page does not stop the others, and [`output`] reports it.

mod bidi;
mod cipher;
mod content;
mod encryption;
mod file;
mod filter;
mod font;
mod graphics_state;
mod layout;
mod lexer;
mod matrix;
mod object;
mod object_table;
mod open;
mod output;
mod poppler;
mod tree;
mod xref;

use content::{Cache, PageText};
use file::File;
pub use font::standard::{StandardGlyph, codes as standard_codes};
use output::Output;
pub use poppler::Pdftotext;
use poppler::Poppler;
use tree::Page;

use super::{Budget, Content, Request, Selection};
use crate::error::{Code, Result};

/// `pdftotext` is given this many pages at a time, so that it can stop when there is enough text.
const BATCH_PAGES: usize = 200;

pub fn read(bytes: &[u8], request: &Request, budget: &Budget) -> Result<Content> {
    let mut poppler = Poppler::find(request.pdftotext, bytes, request.setup)?;
    let (file, pages) = match open_pages(bytes, budget) {
        Ok(opened) => opened,
        Err(error) if error.code == Code::BadDocument => {
            return salvage(poppler, request, budget)?.ok_or(error);
        }
        Err(error) => return Err(error),
    };
    let selected = Selection::among(request.pages.as_ref(), pages.len(), "page")?;
    let mut output = Output::default();
    let mut cache = Cache::default();

    'reading: for batch in batches(&selected) {
        let mut texts = read_with_poppler(&mut poppler, batch, budget)?.into_iter();
        for &number in batch {
            let page = match texts.next() {
                Some(text) if !text.is_empty() => PageText::new(text),
                _ => content::read_page(&file, &pages[number - 1], &mut cache),
            };
            budget.check()?;
            output.add_page(number, page)?;
            budget.allow_output(output.text.len())?;
            if budget.has_enough(&output.text) {
                break 'reading;
            }
        }
    }
    output.finish(pages.len())
}

fn open_pages<'a>(bytes: &'a [u8], budget: &'a Budget<'a>) -> Result<(File<'a>, Vec<Page>)> {
    let file = open::open(bytes, budget)?;
    let pages = tree::pages(&file)?;
    Ok((file, pages))
}

/// Splits sorted page numbers into runs of consecutive pages, none longer than a batch.
fn batches(numbers: &[usize]) -> impl Iterator<Item = &[usize]> {
    numbers
        .chunk_by(|a, b| a + 1 == *b)
        .flat_map(|run| run.chunks(BATCH_PAGES))
}

/// Returns the text of each page in the batch, or an empty list if `pdftotext` cannot give it. After
/// one failure, `poppler` is cleared so that it is not tried on this file again.
fn read_with_poppler(
    poppler: &mut Option<Poppler>,
    batch: &[usize],
    budget: &Budget,
) -> Result<Vec<String>> {
    let Some(program) = poppler else {
        return Ok(Vec::new());
    };
    match program.read(batch[0]..=batch[batch.len() - 1], budget)? {
        Some(texts) if texts.len() == batch.len() => Ok(texts),
        _ => {
            *poppler = None;
            Ok(Vec::new())
        }
    }
}

/// Returns what `pdftotext` alone can read of a file that the built-in reader cannot open.
fn salvage(
    poppler: Option<Poppler>,
    request: &Request,
    budget: &Budget,
) -> Result<Option<Content>> {
    const MAX_PAGES: usize = 1_000_000;
    let Some(poppler) = poppler else {
        return Ok(None);
    };
    let Some(mut texts) = poppler.read(1..=MAX_PAGES, budget)? else {
        return Ok(None);
    };
    if texts.iter().all(String::is_empty) {
        return Ok(None);
    }

    let mut output = Output::default();
    for number in Selection::among(request.pages.as_ref(), texts.len(), "page")? {
        let text = std::mem::take(&mut texts[number - 1]);
        output.add_page(number, PageText::new(text))?;
    }
    let mut content = output.finish(texts.len())?;
    let warning = "The file is damaged or unusual, so some text may be missing.";
    content.warnings.push(warning.into());
    Ok(Some(content))
}
