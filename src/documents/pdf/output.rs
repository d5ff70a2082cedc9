//! Joins the text of a PDF's pages, and keeps track of the pages that did not give all of theirs. Those
//! become warnings, or an error if no page gave any text.

use super::content::PageText;
use crate::documents::pages::format_list;
use crate::documents::{Content, bad};
use crate::error::{Code, Error, Result};
use crate::text::counted;

/// An oversized page uses up the whole work limit before it fails, so only a few are tolerated.
const MAX_OVERSIZED_PAGES: usize = 3;
/// An odd bullet or symbol is not worth a warning. A page gets one when it has less than this many
/// bytes of text for each unknown glyph.
const MIN_BYTES_PER_UNKNOWN_GLYPH: usize = 50;

#[derive(Default)]
pub struct Output {
    pub text: String,
    blank_pages: Vec<usize>,
    scanned_pages: Vec<usize>,
    garbled_pages: Vec<usize>,
    failed_pages: Vec<usize>,
    first_error: Option<Error>,
    oversized_count: usize,
}

impl Output {
    pub fn add_page(&mut self, number: usize, page: PageText) -> Result<()> {
        if let Some(error) = page.error {
            self.add_failure(number, error)?;
        } else if page.unknown_glyphs * MIN_BYTES_PER_UNKNOWN_GLYPH > page.text.len() {
            self.garbled_pages.push(number);
        } else if page.text.is_empty() && page.has_images {
            self.scanned_pages.push(number);
        } else if page.text.is_empty() {
            self.blank_pages.push(number);
        }

        if !self.text.is_empty() && !page.text.is_empty() {
            self.text.push_str("\n\n");
        }
        self.text.push_str(&page.text);
        Ok(())
    }

    fn add_failure(&mut self, number: usize, error: Error) -> Result<()> {
        if error.code == Code::TooLarge {
            self.oversized_count += 1;
        }
        if self.oversized_count > MAX_OVERSIZED_PAGES {
            return Err(error);
        }
        self.failed_pages.push(number);
        if self.first_error.is_none() {
            self.first_error = Some(error);
        }
        Ok(())
    }

    pub fn finish(self, page_count: usize) -> Result<Content> {
        let warnings = self.warnings();
        let has_unread_pages = !self.failed_pages.is_empty()
            || !self.garbled_pages.is_empty()
            || !self.scanned_pages.is_empty();
        if self.text.is_empty() && has_unread_pages {
            let problem = format!(
                "no text could be read ({} in all). {}",
                counted(page_count, "page"),
                warnings.join(" ")
            );
            if self.oversized_count > 0 {
                return Err(Code::TooLarge.error(problem));
            }
            return Err(bad(problem));
        }
        Ok(Content {
            text: self.text,
            pages: Some(page_count),
            warnings,
            ..Content::default()
        })
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(error) = &self.first_error {
            let pages = format_list(&self.failed_pages, "page");
            warnings.push(format!("Could not read all of {pages}: {}", error.message));
        }
        if !self.garbled_pages.is_empty() {
            let pages = format_list(&self.garbled_pages, "page");
            warnings.push(format!(
                "Text is missing from {pages}: a font does not say what its glyphs are. \
                 That needs OCR."
            ));
        }
        if !self.scanned_pages.is_empty() {
            let pages = format_list(&self.scanned_pages, "page");
            warnings.push(format!(
                "No text on {pages}, only images, as in a scan. That needs OCR."
            ));
        }
        if !self.blank_pages.is_empty() {
            let pages = format_list(&self.blank_pages, "page");
            warnings.push(format!("No text on {pages}."));
        }
        warnings
    }
}
