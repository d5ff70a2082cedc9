//! Reads one file for the index, and makes its filter.

use super::Index;
use super::filters::Filter;
use super::grams::Collector;
use crate::files::{Kind, OpenFile, Stamp, Stat};
use crate::search::grep::{MULTILINE_BYTES, fill};
use crate::text::{Content, Decoder, Hint, has_stray_nul, sniff};

/// What reading a file found.
#[derive(Default)]
pub struct FileSummary {
    /// `None` if the file cannot be indexed.
    pub filter: Option<Filter>,
    pub stamp: Stamp,
    pub links: u64,
}

/// Text with a stray NUL gives no matches, but a search says when it has some.
fn is_searched(head: &[u8]) -> bool {
    sniff(head, Hint::None) == Content::Text || has_stray_nul(head, Hint::None)
}

/// Makes a file's filter from the same text that a search would see. A binary file has no text, so its filter is empty.
pub fn read_file(
    mut file: OpenFile,
    collector: &mut Collector,
    block: &mut [u8],
    index: &Index,
) -> std::io::Result<FileSummary> {
    let stamp = Stamp::of_file(&file);
    let stat = Stat::of(&file)?;
    let mut summary = FileSummary {
        filter: None,
        stamp,
        links: stat.links,
    };
    // A search has something to say about a file whose text may be this long, whatever is in it.
    if stat.kind != Kind::File || stat.size > MULTILINE_BYTES as u64 / 3 {
        return Ok(summary);
    }
    collector.clear();
    let mut decoder = Decoder::default();
    let mut text = String::new();
    let mut size = 0;
    loop {
        if index.stop.is_cancelled() {
            return Ok(summary);
        }
        let length = fill(&mut file, block)?;
        if size == 0 && !is_searched(&block[..length]) {
            break;
        }
        size += length as u64;
        let is_last = length < block.len();
        text.clear();
        decoder.feed(&block[..length], is_last, &mut text);
        collector.feed(&text);
        if is_last && size == stat.size {
            break;
        }
        // The kernel's own files do not have the size that they report, and change without a trace.
        if is_last || size > stat.size {
            return Ok(summary);
        }
    }
    summary.filter = Some(Filter::of(collector.grams(), size));
    Ok(summary)
}
