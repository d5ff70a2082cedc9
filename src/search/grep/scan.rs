//! Searches one file, in constant memory. This is the only code that produces matches.
//!
//! Most files hold none, so a first pass looks at the raw bytes and stops at any sign of one. Only then is the file
//! decoded and its lines counted.

use std::io::{self, ErrorKind, Read, Seek};
use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::{memchr, memrchr};
use serde::Serialize;

use super::columns::Columns;
use super::pattern::Pattern;
use crate::cancel::Cancel;
use crate::error::{At, Code, Error, Result};
use crate::files::OpenFile;
use crate::limits::MIB;
use crate::memory::Reservation;
use crate::text::{
    Charset, Content, Decoder, Encoding, EncodingNotice, Hint, clip_around, has_stray_nul,
    is_searchable_as_bytes, line_number_at, line_start, sniff,
};

const BLOCK_BYTES: usize = 128 * 1024;
/// A longer line is searched in pieces, which overlap by a block.
const MAX_LINE_BYTES: usize = 16 * MIB;
/// A multiline search holds the whole file.
pub const MULTILINE_BYTES: usize = 128 * MIB;
/// Each match may read on to the end of the file before it is settled, so many of them take quadratic time.
const MULTILINE_TIMEOUT: Duration = Duration::from_secs(10);
/// Of one match.
const MAX_SHOWN_LINES: usize = 50;

#[derive(Clone, Serialize)]
pub struct Hit {
    pub line: usize,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Vec<String>>,
    /// The last line of the match.
    #[serde(skip)]
    pub last_line: usize,
    /// Set if the first line is cut.
    #[serde(skip)]
    pub columns: Option<Columns>,
}

/// How many lines to give around each match.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Context {
    pub before: usize,
    pub after: usize,
}

impl Context {
    pub fn widest(self) -> usize {
        self.before.max(self.after)
    }
}

/// What is wanted from each file.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// How many matches to keep. With 0, none is kept and they are counted to the end of the file.
    pub hits: usize,
    pub context: Context,
    pub line_chars: usize,
    /// The caller's `encoding` argument.
    pub encoding: Option<Charset>,
}

#[derive(Default)]
pub struct Matches {
    pub hits: Vec<Hit>,
    pub count: usize,
    pub encoding: Option<EncodingNotice>,
    /// The file is text but for a stray NUL.
    pub has_stray_nul: bool,
    /// It has such a NUL and was not named, so its matches are not to be shown. Not all of them are counted.
    pub is_only_mentioned: bool,
}

/// The first block of a file that may match.
struct Head {
    length: usize,
    has_stray_nul: bool,
}

/// Searches files one after another on one thread, reusing its buffer.
pub struct Scanner<'a> {
    pattern: Pattern,
    wanted: Wanted,
    block: Vec<u8>,
    cancel: &'a Cancel,
}

impl<'a> Scanner<'a> {
    pub fn new(pattern: &Pattern, wanted: Wanted, cancel: &'a Cancel) -> Self {
        Self {
            pattern: pattern.clone(),
            wanted,
            block: vec![0; BLOCK_BYTES],
            cancel,
        }
    }

    pub fn hint(&self) -> Hint {
        Hint::given(self.wanted.encoding)
    }

    /// `should_continue` is asked between blocks. A binary file has no matches, and those of a file with a stray NUL
    /// are given only if the caller named it.
    pub fn scan(
        &mut self,
        file: &mut OpenFile,
        path: &str,
        is_named: bool,
        should_continue: &dyn Fn() -> bool,
    ) -> Result<Matches> {
        let Some(head) = self.prefilter(file, should_continue).at(path)? else {
            return Ok(Matches::default());
        };

        let mut length = head.length;
        let mut wanted = self.wanted;
        let is_only_mentioned = head.has_stray_nul && !is_named;
        if is_only_mentioned {
            wanted.hits = 1;
        }

        let mut decoder = Decoder::new(wanted.encoding);
        let mut lines = Lines::new(&self.pattern, wanted, should_continue);
        let mut memory = Reservation::default();
        loop {
            let is_last = length < BLOCK_BYTES;
            let old_len = lines.text.len();
            // A long line, or the file of a multiline search, is held whole, and copied as it grows.
            memory
                .grow_to(2 * old_len, self.cancel)
                .map_err(|error| error.within(path))?;
            decoder.feed(&self.block[..length], is_last, &mut lines.text);
            lines
                .search(old_len, is_last)
                .map_err(|error| error.within(path))?;
            if is_last || lines.is_full() || !should_continue() {
                break;
            }
            length = fill(file, &mut self.block).at(path)?;
        }
        let mut matches = lines.matches;
        matches.encoding = decoder.encoding().and_then(Encoding::notice);
        matches.has_stray_nul = head.has_stray_nul;
        matches.is_only_mentioned = is_only_mentioned;
        Ok(matches)
    }

    /// The first pass. If the file is text and may match, this leaves its first block in hand.
    fn prefilter(
        &mut self,
        file: &mut OpenFile,
        should_continue: &dyn Fn() -> bool,
    ) -> io::Result<Option<Head>> {
        let length = fill(file, &mut self.block)?;
        let head = &self.block[..length];
        let is_whole_file = length < BLOCK_BYTES;
        let can_search_bytes = is_searchable_as_bytes(head, self.hint());
        if is_whole_file && can_search_bytes && !self.pattern.may_match(head, should_continue) {
            return Ok(None);
        }
        let is_text = sniff(head, self.hint()) == Content::Text;
        if !is_text && !has_stray_nul(head, self.hint()) {
            return Ok(None);
        }
        let head_of = |length| Head {
            length,
            has_stray_nul: !is_text,
        };
        if is_whole_file || !can_search_bytes || self.pattern.multiline {
            return Ok(Some(head_of(length)));
        }
        if !self.rest_may_match(file, should_continue)? {
            return Ok(None);
        }
        file.rewind()?;
        let length = fill(file, &mut self.block)?;
        Ok(Some(head_of(length)))
    }

    /// Whether anything from the full block in hand to the end of the file may match.
    fn rest_may_match(
        &mut self,
        file: &mut OpenFile,
        should_continue: &dyn Fn() -> bool,
    ) -> io::Result<bool> {
        while should_continue() {
            // A line that is longer than a block is left to the second pass.
            let Some(last_newline) = memrchr(b'\n', &self.block) else {
                return Ok(true);
            };
            let whole_lines = &self.block[..=last_newline];
            if self.pattern.may_match(whole_lines, should_continue) {
                return Ok(true);
            }
            let carried = BLOCK_BYTES - whole_lines.len();
            self.block.copy_within(last_newline + 1.., 0);
            let length = carried + fill(file, &mut self.block[carried..])?;
            if length < BLOCK_BYTES {
                return Ok(self
                    .pattern
                    .may_match(&self.block[..length], should_continue));
            }
        }
        Ok(false)
    }
}

/// Reads until `buffer` is full or the file ends.
pub fn fill(file: &mut OpenFile, buffer: &mut [u8]) -> io::Result<usize> {
    let mut length = 0;
    while length < buffer.len() {
        match file.read(&mut buffer[length..]) {
            Ok(0) => break,
            Ok(read) => length += read,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(length)
}

/// A window on a file's text: context already searched, then what is still to be.
struct Lines<'a> {
    pattern: &'a Pattern,
    should_continue: &'a dyn Fn() -> bool,
    wanted: Wanted,
    text: String,
    /// The start of the first line not yet searched, and its number.
    from: usize,
    line: usize,
    overlong: Option<Overlong>,
    /// How many characters an overlong line has lost.
    lost_chars: usize,
    matches: Matches,
}

/// The line at `from` has lost its start.
#[derive(Clone, Copy)]
struct Overlong {
    matched: bool,
}

impl<'a> Lines<'a> {
    fn new(pattern: &'a Pattern, wanted: Wanted, should_continue: &'a dyn Fn() -> bool) -> Self {
        Self {
            pattern,
            should_continue,
            wanted,
            text: String::new(),
            from: 0,
            line: 1,
            overlong: None,
            lost_chars: 0,
            matches: Matches::default(),
        }
    }

    fn is_full(&self) -> bool {
        self.wanted.hits > 0 && self.matches.hits.len() >= self.wanted.hits
    }

    /// Searches what it can now that the text from `old_len` on has arrived.
    fn search(&mut self, old_len: usize, is_last: bool) -> Result<()> {
        if self.pattern.multiline {
            return self.search_whole(is_last);
        }
        let newline = memchr(b'\n', &self.text.as_bytes()[old_len..]).map(|at| old_len + at);
        if newline.is_none() && !is_last {
            if self.text.len() - self.from > MAX_LINE_BYTES {
                self.search_piece()?;
            }
            return Ok(());
        }
        if self.overlong.is_some() {
            self.search_overlong(newline.unwrap_or(self.text.len()), true)?;
            self.advance(newline.map_or(self.text.len(), |at| at + 1));
            self.overlong = None;
            self.lost_chars = 0;
        }
        let end = if is_last {
            self.text.len()
        } else {
            // The last few lines wait for the lines after them, which are their context.
            let partial_line = line_start(&self.text, self.text.len());
            self.lines_back(partial_line, self.wanted.context.after)
                .max(self.from)
        };
        self.search_to(end)?;
        let unneeded = self.lines_back(self.from, self.wanted.context.before);
        self.text.drain(..unneeded);
        self.from -= unneeded;
        Ok(())
    }

    /// A multiline search, which waits until it has the whole file.
    fn search_whole(&mut self, is_last: bool) -> Result<()> {
        if self.text.len() > MULTILINE_BYTES {
            return Err(Code::TooLarge.error(format!(
                "over {} MB, too large for a multiline search.",
                MULTILINE_BYTES / MIB
            )));
        }
        if !is_last {
            return Ok(());
        }
        if !self.pattern.sees_cr && self.text.contains('\r') {
            self.text = self.text.replace("\r\n", "\n");
        }
        self.pattern.admit(&self.text)?;

        let started = Instant::now();
        let mut at = 0;
        let mut recorded_to = 0;
        while at < self.text.len() && !self.is_full() && (self.should_continue)() {
            if started.elapsed() > MULTILINE_TIMEOUT {
                let problem = "this multiline pattern is too slow on it. Put a bound on each .*";
                return Err(Code::TooLarge.error(problem));
            }
            let Some(found) = self
                .pattern
                .find_within(&self.text, at, self.should_continue)?
            else {
                break;
            };
            let is_past_last_line = found.start >= self.text.len() && self.text.ends_with('\n');
            if is_past_last_line {
                break;
            }
            // A match counts if it reaches a line that no earlier one did.
            if found.start >= recorded_to || found.end > recorded_to {
                recorded_to = self.record(&found);
            }
            at = if found.is_empty() {
                recorded_to
            } else {
                found.end
            };
        }
        Ok(())
    }

    fn search_to(&mut self, end: usize) -> Result<()> {
        while self.from < end && !self.is_full() {
            let lines = &self.text[..end];
            let Some(found) = self.pattern.find(lines, self.from, self.should_continue)? else {
                break;
            };
            let next_line = self.record(&found);
            self.advance(next_line);
        }
        self.advance(end);
        Ok(())
    }

    /// Searches as much of an overlong line as has arrived, and drops all of it but the overlap with the next piece.
    fn search_piece(&mut self) -> Result<()> {
        let start = line_start(&self.text, self.text.len());
        self.search_to(start)?;
        self.search_overlong(self.text.len(), false)?;
        let overlap = self.text.len().saturating_sub(BLOCK_BYTES);
        let keep_from = self.text.floor_char_boundary(overlap).max(start);
        self.lost_chars += self.text[start..keep_from].chars().count();
        self.text.drain(start..keep_from);
        Ok(())
    }

    fn search_overlong(&mut self, end: usize, is_end_of_line: bool) -> Result<()> {
        if self.overlong.is_some_and(|line| line.matched) {
            return Ok(());
        }
        // Neither edge of a piece is an edge of the line, so `^` and `$` must not match there.
        let piece = &self.text[self.from..end];
        self.pattern.admit(piece)?;
        let from = piece.ceil_char_boundary(usize::from(self.overlong.is_some()));
        let found = self
            .pattern
            .find_within(piece, from, self.should_continue)?;
        let found = found.filter(|found| {
            is_end_of_line || found.end < piece.len() || found.len() > BLOCK_BYTES / 2
        });
        self.overlong = Some(Overlong {
            matched: found.is_some(),
        });
        if let Some(found) = found {
            self.record(&(self.from + found.start..self.from + found.end));
        }
        Ok(())
    }

    fn advance(&mut self, to: usize) {
        if self.wanted.hits > 0 {
            self.line += line_number_at(&self.text[self.from..], to - self.from) - 1;
        }
        self.from = to;
    }

    /// The start of the line that is `lines` before the one that starts at `from`.
    fn lines_back(&self, from: usize, lines: usize) -> usize {
        let mut start = from;
        for _ in 0..lines {
            start = line_start(&self.text, start.saturating_sub(1));
        }
        start
    }

    /// Counts a match, and keeps it if hits are wanted. Gives the start of the line after it.
    fn record(&mut self, found: &Range<usize>) -> usize {
        let last_byte = found.start.max(found.end.saturating_sub(1));
        let end = match memchr(b'\n', &self.text.as_bytes()[last_byte..]) {
            Some(newline) => last_byte + newline + 1,
            None => self.text.len(),
        };
        self.matches.count += 1;
        if self.wanted.hits > 0 {
            let start = line_start(&self.text, found.start);
            self.advance(start);
            let hit = self.hit(start..end, found.start - start..found.end - start);
            self.matches.hits.push(hit);
        }
        end
    }

    /// The hit for the whole lines in `range`. `found` counts from the start of the first, which is `self.line`.
    fn hit(&self, range: Range<usize>, found: Range<usize>) -> Hit {
        let mut lines = self.text[range.clone()].lines();
        let first_line = lines.next().unwrap_or_default();
        let mut shown = vec![self.clip(first_line, found.start)];
        let is_cut = shown[0] != first_line;
        for line in lines.by_ref().take(MAX_SHOWN_LINES - 1) {
            shown.push(self.clip(line, 0));
        }
        let hidden = lines.count();
        let last_line = self.line + shown.len() + hidden - 1;
        if hidden > 0 {
            shown.push(format!("… the match goes on to line {last_line}"));
        }
        let Context { before, after } = self.wanted.context;
        let context_start = self.lines_back(range.start, before);
        Hit {
            line: self.line,
            text: shown.join("\n"),
            before: self.context(&self.text[context_start..range.start], before),
            after: self.context(&self.text[range.end..], after),
            last_line,
            columns: is_cut.then(|| self.columns(first_line, found)),
        }
    }

    fn columns(&self, line: &str, found: Range<usize>) -> Columns {
        if self.overlong.is_none() {
            return Columns::of(self.pattern, line, found, self.should_continue);
        }
        // Only a piece of the line is in hand.
        let chars_before = line[..found.start.min(line.len())].chars().count();
        Columns {
            starts: vec![self.lost_chars + chars_before + 1],
            is_complete: false,
        }
    }

    /// The first `count` lines of `text`, if any context is wanted.
    fn context(&self, text: &str, count: usize) -> Option<Vec<String>> {
        if self.wanted.context.widest() == 0 {
            return None;
        }
        let lines = text.lines().take(count);
        Some(lines.map(|line| self.clip(line, 0)).collect())
    }

    fn clip(&self, line: &str, focus: usize) -> String {
        clip_around(line, focus, self.wanted.line_chars).into_owned()
    }
}

/// Whether an error ends the search, as a bad pattern does, or only this file's part in it.
pub fn is_fatal(error: &Error) -> bool {
    error.code == Code::InvalidArgument
}
