//! Reads a file: a page of its text in constant memory, or all of its bytes up to a limit.

use std::io::Read;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Hash, Place};
use crate::cancel::Cancel;
use crate::error::{At, Cause, Code, Error, Result};
use crate::text::{
    Charset, Content, Decoder, Encoding, EncodingNotice, Hint, SAMPLE_BYTES, human_size, sniff,
    utf16_advice,
};

/// Lines and characters count from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

pub struct Request {
    pub from: Position,
    pub max_lines: usize,
    pub max_bytes: usize,
    /// The largest image file that is of use.
    pub image_bytes: usize,
    /// Whether a binary file must be read to its end all the same.
    pub wants_hash: bool,
    /// The caller's `encoding` argument.
    pub encoding: Option<Charset>,
}

#[derive(Default)]
pub struct Page {
    pub content: String,
    /// Of the whole file.
    pub lines: usize,
    /// Where the rest starts, if there is more.
    pub next: Option<Position>,
    /// The page ended for its size, before the lines asked for.
    pub overflowed: bool,
    /// Where the page lies in the file's text, whose length is `text_len`.
    pub span: Range<u64>,
    pub text_len: u64,
    pub encoding: Option<EncodingNotice>,
}

pub enum Body {
    Text(Page),
    /// Its bytes are not kept, since memory must be reserved for them first.
    Image {
        length: usize,
    },
    Binary(Error),
}

/// Reads one page, and hashes the whole file on the way.
pub fn page(place: &Place, request: &Request, cancel: &Cancel) -> Result<(Body, Hash)> {
    let (file, stat) = place.open()?;
    let mut blocks = Blocks::new(file, stat.size, &place.shown, cancel);
    blocks.advance()?;
    let body = match sniff(&blocks.block, Hint::given(request.encoding)) {
        Content::Text => Body::Text(read_text(&mut blocks, request)?),
        Content::Image(_) if stat.size <= request.image_bytes as u64 => Body::Image {
            length: stat.size as usize,
        },
        Content::Image(_) if request.image_bytes > 0 => {
            let error = too_large(place, stat.size, request.image_bytes);
            Body::Binary(error.and("Scale the image down first."))
        }
        content => Body::Binary(binary(place, content, &blocks.block, stat.size)),
    };
    while blocks.has_more() && request.wants_hash {
        blocks.advance()?;
    }
    Ok((body, blocks.hasher.digest128()))
}

/// Decodes from the block in hand to the end of the file, and keeps the page that was asked for.
fn read_text(blocks: &mut Blocks<impl Read>, request: &Request) -> Result<Page> {
    let mut decoder = Decoder::new(request.encoding);
    let mut pager = Pager::new(request);
    let mut text = String::new();
    loop {
        text.clear();
        decoder.feed(&blocks.block, !blocks.has_more(), &mut text);
        pager.feed(&text);
        if !blocks.has_more() {
            break;
        }
        blocks.advance()?;
    }
    let mut page = pager.finish();
    page.encoding = decoder.encoding().and_then(Encoding::notice);
    Ok(page)
}

pub fn whole(place: &Place, max_bytes: usize) -> Result<Vec<u8>> {
    let (file, stat) = place.open()?;
    if stat.size > max_bytes as u64 {
        return Err(too_large(place, stat.size, max_bytes));
    }
    // The size is only a hint: files grow, and those under /proc report none.
    let mut bytes = crate::memory::buffer(stat.size as usize + 1);
    file.take(max_bytes as u64 + 1)
        .read_to_end(&mut bytes)
        .at(&place.shown)?;
    if bytes.len() > max_bytes {
        return Err(too_large(place, bytes.len() as u64, max_bytes));
    }
    Ok(bytes)
}

/// Passes a file's bytes to `visit`, and gives their hash.
pub(super) fn stream(
    place: &Place,
    cancel: &Cancel,
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Hash> {
    let (file, stat) = place.open()?;
    let mut blocks = Blocks::new(file, stat.size, &place.shown, cancel);
    loop {
        blocks.advance()?;
        visit(&blocks.block)?;
        if !blocks.has_more() {
            return Ok(blocks.hasher.digest128());
        }
    }
}

pub fn hash_of(place: &Place, cancel: &Cancel) -> Result<Hash> {
    stream(place, cancel, |_| Ok(()))
}

/// `head` is the start of the file.
pub(super) fn binary(place: &Place, content: Content, head: &[u8], size: u64) -> Error {
    let error = Code::BinaryFile.error(format!(
        "{} is a binary file ({}), not text.{}",
        place.shown,
        human_size(size),
        utf16_advice(head)
    ));
    if content == Content::Document {
        error.because(Cause::Document)
    } else {
        error
    }
}

pub(super) fn too_large(place: &Place, size: u64, limit: usize) -> Error {
    Code::TooLarge.error(format!(
        "{} is {}, over the limit of {}.",
        place.shown,
        human_size(size),
        human_size(limit as u64)
    ))
}

/// Reads a file a block at a time, and hashes what it has read.
struct Blocks<'a, R> {
    source: R,
    block: Vec<u8>,
    hasher: Xxh3Default,
    path: &'a str,
    cancel: &'a Cancel,
}

impl<'a, R: Read> Blocks<'a, R> {
    fn new(source: R, size: u64, path: &'a str, cancel: &'a Cancel) -> Self {
        let block = Vec::with_capacity(SAMPLE_BYTES.min(size as usize + 1));
        Self {
            source,
            block,
            hasher: Xxh3Default::new(),
            path,
            cancel,
        }
    }

    /// Reads the next block.
    fn advance(&mut self) -> Result<()> {
        self.cancel.check()?;
        self.block.clear();
        (&mut self.source)
            .take(SAMPLE_BYTES as u64)
            .read_to_end(&mut self.block)
            .at(self.path)?;
        self.hasher.update(&self.block);
        Ok(())
    }

    /// Whether another block follows the one in hand. The last may be empty.
    fn has_more(&self) -> bool {
        self.block.len() == SAMPLE_BYTES
    }
}

/// Picks one page out of text that streams past.
struct Pager<'a> {
    request: &'a Request,
    page: Page,
    lines_to_skip: usize,
    chars_to_skip: usize,
    lines_to_take: usize,
    ends_in_newline: bool,
}

impl<'a> Pager<'a> {
    fn new(request: &'a Request) -> Self {
        Self {
            request,
            page: Page::default(),
            lines_to_skip: request.from.line - 1,
            chars_to_skip: request.from.column - 1,
            lines_to_take: request.max_lines,
            ends_in_newline: true,
        }
    }

    fn feed(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.page.text_len += text.len() as u64;
        self.page.lines += memchr_iter(b'\n', text.as_bytes()).count();
        self.ends_in_newline = text.ends_with('\n');

        let first_line = pass_lines(text, &mut self.lines_to_skip);
        let rest = self.skip_chars(&text[first_line..]);
        self.page.span.start += (text.len() - rest.len()) as u64;
        if self.page.content.len() <= self.request.max_bytes {
            let end = pass_lines(rest, &mut self.lines_to_take);
            self.page.content.push_str(&rest[..end]);
        }
    }

    /// What is left of `text` from the requested column on. Skipping stops at the end of the line.
    fn skip_chars<'t>(&mut self, text: &'t str) -> &'t str {
        if self.chars_to_skip == 0 {
            return text;
        }
        let line_len = memchr(b'\n', text.as_bytes()).unwrap_or(text.len());
        let line = &text[..line_len];
        let skipped = match line.char_indices().nth(self.chars_to_skip) {
            Some((at, _)) => at,
            None => line_len,
        };
        if skipped < text.len() {
            self.chars_to_skip = 0;
        } else {
            self.chars_to_skip -= line.chars().count();
        }
        &text[skipped..]
    }

    fn finish(self) -> Page {
        let mut page = self.page;
        page.lines += usize::from(!self.ends_in_newline);
        page.overflowed = page.content.len() > self.request.max_bytes;
        if page.overflowed {
            let end = cut_point(&page.content, self.request.max_bytes);
            page.content.truncate(end);
        }
        page.span.end = page.span.start + page.content.len() as u64;
        if page.span.end < page.text_len {
            page.next = Some(position_after(self.request.from, &page.content));
        }
        page
    }
}

/// Where to cut `content`, which is longer than `max_bytes`: after a whole line if one fits, else within the first.
fn cut_point(content: &str, max_bytes: usize) -> usize {
    if let Some(newline) = memrchr(b'\n', &content.as_bytes()[..max_bytes]) {
        return newline + 1;
    }
    // A page holds at least one character, so that paging always ends.
    let first_char_len = content.ceil_char_boundary(1);
    content.floor_char_boundary(max_bytes).max(first_char_len)
}

/// Where the text goes on after a page that starts at `start`. A page with a whole line in it ends with one.
fn position_after(start: Position, content: &str) -> Position {
    let lines = memchr_iter(b'\n', content.as_bytes()).count();
    if lines == 0 {
        return Position {
            line: start.line,
            column: start.column + content.chars().count(),
        };
    }
    Position {
        line: start.line + lines,
        column: 1,
    }
}

/// The offset after up to `remaining` whole lines of `text`, which are counted off.
fn pass_lines(text: &str, remaining: &mut usize) -> usize {
    if *remaining == 0 {
        return 0;
    }
    // Counting is much faster than visiting each newline.
    let present = memchr_iter(b'\n', text.as_bytes()).count();
    if present < *remaining {
        *remaining -= present;
        return text.len();
    }
    let last_newline = memchr_iter(b'\n', text.as_bytes()).nth(*remaining - 1);
    *remaining = 0;
    last_newline.map_or(text.len(), |at| at + 1)
}
