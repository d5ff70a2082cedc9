//! Reads a file: a page of its text in constant memory, or all of its bytes up to a limit.

use std::io::{self, Read};
use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Hash, Place};
use crate::cancel::Cancel;
use crate::error::{At, Cause, Code, Error, Result};
use crate::text::{Content, Decoder, SAMPLE_BYTES, human_size, sniff};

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
    /// The largest image whose bytes are wanted.
    pub image_bytes: usize,
    /// Whether a binary file must be read to its end all the same.
    pub wants_hash: bool,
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
}

impl Page {
    /// Tells, in a result, that there is more and where it starts.
    pub fn mark_rest(&self, result: &mut serde_json::Value) {
        let Some(next) = self.next else { return };
        (result["truncated"], result["nextOffset"]) = (true.into(), next.line.into());
        if next.column > 1 {
            result["nextColumn"] = next.column.into();
        }
    }
}

pub enum Body {
    Text(Page),
    Image {
        media_type: &'static str,
        bytes: Vec<u8>,
    },
    Binary(Error),
}

/// Reads one page, and hashes the whole file on the way.
pub fn page(place: &Place, request: &Request, cancel: &Cancel) -> Result<(Body, Hash)> {
    let (file, stat) = place.open()?;
    let mut blocks = Blocks::new(file, stat.size, &place.shown, cancel);
    let mut more = blocks.advance()?;
    let body = match sniff(&blocks.block) {
        Content::Text => {
            let (mut pager, mut decoder, mut text) =
                (Pager::new(request), Decoder::default(), String::new());
            loop {
                decoder.feed(&blocks.block, !more, &mut text);
                pager.feed(&text);
                if !more {
                    break Body::Text(pager.finish());
                }
                text.clear();
                more = blocks.advance()?;
            }
        }
        Content::Image(media_type) if stat.size <= request.image_bytes as u64 => {
            let mut bytes = blocks.block.clone();
            while more && bytes.len() <= request.image_bytes {
                more = blocks.advance()?;
                bytes.extend_from_slice(&blocks.block);
            }
            Body::Image { media_type, bytes }
        }
        Content::Image(_) if request.image_bytes > 0 => Body::Binary(
            too_large(place, stat.size, request.image_bytes).and("Scale the image down first."),
        ),
        content => Body::Binary(binary(place, content, stat.size)),
    };
    while more && request.wants_hash {
        more = blocks.advance()?;
    }
    Ok((body, blocks.hasher.digest128()))
}

pub fn whole(place: &Place, max_bytes: usize) -> Result<Vec<u8>> {
    let (file, stat) = place.open()?;
    let mut bytes = Vec::new();
    if stat.size <= max_bytes as u64 {
        // The size is only a hint: files grow, and those under /proc report none.
        bytes = crate::memory::buffer(stat.size as usize + 1);
        file.take(max_bytes as u64 + 1)
            .read_to_end(&mut bytes)
            .at(&place.shown)?;
    }
    match stat.size.max(bytes.len() as u64) {
        size if size > max_bytes as u64 => Err(too_large(place, size, max_bytes)),
        _ => Ok(bytes),
    }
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
        let more = blocks.advance()?;
        visit(&blocks.block)?;
        if !more {
            return Ok(blocks.hasher.digest128());
        }
    }
}

pub fn hash_of(place: &Place, cancel: &Cancel) -> Result<Hash> {
    stream(place, cancel, |_| Ok(()))
}

pub(super) fn binary(place: &Place, content: Content, size: u64) -> Error {
    let error = Code::BinaryFile.error(format!(
        "{} is a binary file ({}), not text.",
        place.shown,
        human_size(size)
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

struct Blocks<'a, R> {
    source: R,
    block: Vec<u8>,
    hasher: Xxh3Default,
    path: &'a str,
    cancel: &'a Cancel,
}

impl<'a, R: io::Read> Blocks<'a, R> {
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

    /// Reads the next block. False when it is the last.
    fn advance(&mut self) -> Result<bool> {
        self.cancel.check()?;
        self.block.clear();
        (&mut self.source)
            .take(SAMPLE_BYTES as u64)
            .read_to_end(&mut self.block)
            .at(self.path)?;
        self.hasher.update(&self.block);
        Ok(self.block.len() == SAMPLE_BYTES)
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
        let (lines_to_skip, chars_to_skip) = (request.from.line - 1, request.from.column - 1);
        Self {
            request,
            page: Page::default(),
            lines_to_skip,
            chars_to_skip,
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

        let mut rest = &text[pass_lines(text, &mut self.lines_to_skip)..];
        if self.chars_to_skip > 0 {
            let line = &rest[..memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())];
            let skipped = line
                .char_indices()
                .nth(self.chars_to_skip)
                .map_or(line.len(), |(at, _)| at);
            self.chars_to_skip = if skipped < rest.len() {
                0
            } else {
                self.chars_to_skip - line.chars().count()
            };
            rest = &rest[skipped..];
        }
        self.page.span.start += (text.len() - rest.len()) as u64;
        if self.page.content.len() <= self.request.max_bytes {
            self.page
                .content
                .push_str(&rest[..pass_lines(rest, &mut self.lines_to_take)]);
        }
    }

    fn finish(self) -> Page {
        let Self {
            request, mut page, ..
        } = self;
        page.lines += usize::from(!self.ends_in_newline);
        page.overflowed = page.content.len() > request.max_bytes;
        if page.overflowed {
            let within_line = page
                .content
                .floor_char_boundary(request.max_bytes)
                .max(page.content.ceil_char_boundary(1));
            let end = memrchr(b'\n', &page.content.as_bytes()[..request.max_bytes])
                .map_or(within_line, |at| at + 1);
            page.content.truncate(end);
        }
        page.span.end = page.span.start + page.content.len() as u64;
        page.next = (page.span.end < page.text_len).then(|| {
            match memchr_iter(b'\n', page.content.as_bytes()).count() {
                0 => Position {
                    line: request.from.line,
                    column: request.from.column + page.content.chars().count(),
                },
                lines => Position {
                    line: request.from.line + lines,
                    column: 1,
                },
            }
        });
        page
    }
}

/// The offset after up to `lines` whole lines of `text`, which are counted off.
fn pass_lines(text: &str, lines: &mut usize) -> usize {
    let Some(last) = lines.checked_sub(1) else {
        return 0;
    };
    let present = memchr_iter(b'\n', text.as_bytes()).count();
    *lines -= present.min(*lines);
    if *lines > 0 {
        text.len()
    } else {
        memchr_iter(b'\n', text.as_bytes())
            .nth(last)
            .map_or(text.len(), |at| at + 1)
    }
}
