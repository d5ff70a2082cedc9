//! Searches one file, in constant memory. This is the only code that produces matches.
//!
//! Most files hold none, so a first pass looks at the raw bytes and stops at any sign of one. Only then is the file
//! decoded and its lines counted.

use std::io::{self, ErrorKind, Read, Seek};
use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::{memchr, memrchr};
use serde::Serialize;

use super::pattern::Pattern;
use crate::cancel::Cancel;
use crate::error::{At, Code, Error, Result};
use crate::files::OpenFile;
use crate::limits::MIB;
use crate::memory::Reservation;
use crate::text::{Content, Decoder, Encoding, clip_around, line_number_at, line_start, sniff};

const BLOCK_BYTES: usize = 128 * 1024;
/// A longer line is searched in pieces, which overlap by a block.
const LONGEST_LINE: usize = 16 * MIB;
/// A multiline search holds the whole file.
pub const MULTILINE_BYTES: usize = 128 * MIB;
/// Each match may read on to the end of the file before it is settled, so many of them take quadratic time.
const MULTILINE_TIMEOUT: Duration = Duration::from_secs(10);
const SHOWN_LINES_OF_MATCH: usize = 50;

#[derive(Serialize)]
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
}

/// What is wanted from each file.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// With none, matches are counted to the end of the file.
    pub hits: usize,
    pub context: usize,
    pub line_chars: usize,
}

#[derive(Default)]
pub struct Matches {
    pub hits: Vec<Hit>,
    pub count: usize,
}

/// One thread's means of searching.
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

    /// `go_on` is asked between blocks. A binary file has no matches.
    pub fn scan(
        &mut self,
        file: &mut OpenFile,
        path: &str,
        go_on: &dyn Fn() -> bool,
    ) -> Result<Matches> {
        let mut length = fill(file, &mut self.block).at(path)?;
        let is_text = |head: &[u8]| sniff(head) == Content::Text;
        if length < BLOCK_BYTES {
            let all = &self.block[..length];
            if !(Encoding::by_bom(all).is_some() || self.pattern.may_match(all, go_on))
                || !is_text(all)
            {
                return Ok(Matches::default());
            }
        } else if !is_text(&self.block) {
            return Ok(Matches::default());
        } else if Encoding::by_bom(&self.block).is_none() && !self.pattern.multiline {
            if !self.probe(file, go_on).at(path)? {
                return Ok(Matches::default());
            }
            length = file
                .rewind()
                .and_then(|()| fill(file, &mut self.block))
                .at(path)?;
        }

        let (mut decoder, mut lines) = (
            Decoder::default(),
            Lines::new(&self.pattern, self.wanted, go_on),
        );
        let mut memory = Reservation::default();
        loop {
            let (is_last, known) = (length < BLOCK_BYTES, lines.text.len());
            // A long line, or the file of a multiline search, is held whole, and copied as it grows.
            memory
                .grow_to(2 * known, self.cancel)
                .map_err(|error| error.within(path))?;
            decoder.feed(&self.block[..length], is_last, &mut lines.text);
            lines
                .search(known, is_last)
                .map_err(|error| error.within(path))?;
            if is_last || lines.is_full() || !go_on() {
                return Ok(lines.matches);
            }
            length = fill(file, &mut self.block).at(path)?;
        }
    }

    /// Whether anything from the full block in hand to the end of the file may match.
    fn probe(&mut self, file: &mut OpenFile, go_on: &dyn Fn() -> bool) -> io::Result<bool> {
        while go_on() {
            let Some(whole) = memrchr(b'\n', &self.block)
                .filter(|&at| !self.pattern.may_match(&self.block[..=at], go_on))
            else {
                return Ok(true);
            };
            let carried = BLOCK_BYTES - whole - 1;
            self.block.copy_within(whole + 1.., 0);
            let length = carried + fill(file, &mut self.block[carried..])?;
            if length < BLOCK_BYTES {
                return Ok(self.pattern.may_match(&self.block[..length], go_on));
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
    go_on: &'a dyn Fn() -> bool,
    wanted: Wanted,
    text: String,
    /// The start of the first line not yet searched, and its number.
    from: usize,
    line: usize,
    overlong: Option<Overlong>,
    matches: Matches,
}

/// The line at `from` has lost its start.
#[derive(Clone, Copy)]
struct Overlong {
    matched: bool,
}

impl<'a> Lines<'a> {
    fn new(pattern: &'a Pattern, wanted: Wanted, go_on: &'a dyn Fn() -> bool) -> Self {
        Self {
            pattern,
            go_on,
            wanted,
            text: String::new(),
            from: 0,
            line: 1,
            overlong: None,
            matches: Matches::default(),
        }
    }

    fn is_full(&self) -> bool {
        self.wanted.hits > 0 && self.matches.hits.len() >= self.wanted.hits
    }

    /// Searches what it can now that the text from `known` on has arrived.
    fn search(&mut self, known: usize, is_last: bool) -> Result<()> {
        if self.pattern.multiline {
            return self.search_whole(is_last);
        }
        let newline = memchr(b'\n', &self.text.as_bytes()[known..]).map(|at| known + at);
        if newline.is_none() && !is_last {
            return if self.text.len() - self.from > LONGEST_LINE {
                self.search_piece()
            } else {
                Ok(())
            };
        }
        if self.overlong.is_some() {
            self.search_overlong(newline.unwrap_or(self.text.len()), true)?;
            self.advance(newline.map_or(self.text.len(), |at| at + 1));
            self.overlong = None;
        }
        // The last few lines wait for the lines after them, which are their context.
        let whole = line_start(&self.text, self.text.len());
        let end = if is_last {
            self.text.len()
        } else {
            self.lines_back(whole, self.wanted.context).max(self.from)
        };
        self.search_to(end)?;
        let spent = self.lines_back(self.from, self.wanted.context);
        self.text.drain(..spent);
        self.from -= spent;
        Ok(())
    }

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
        let (started, mut at, mut recorded) = (Instant::now(), 0, 0);
        while at < self.text.len() && !self.is_full() && (self.go_on)() {
            if started.elapsed() > MULTILINE_TIMEOUT {
                return Err(Code::TooLarge
                    .error("this multiline pattern is too slow on it. Put a bound on each .*"));
            }
            let is_in_a_line =
                |found: &Range<usize>| found.start < self.text.len() || !self.text.ends_with('\n');
            let Some(found) = self
                .pattern
                .find_within(&self.text, at, self.go_on)?
                .filter(is_in_a_line)
            else {
                break;
            };
            // A match counts if it reaches a line that no earlier one did.
            if found.start >= recorded || found.end > recorded {
                recorded = self.record(&found);
            }
            at = if found.is_empty() {
                recorded
            } else {
                found.end
            };
        }
        Ok(())
    }

    fn search_to(&mut self, end: usize) -> Result<()> {
        while self.from < end && !self.is_full() {
            let Some(found) = self
                .pattern
                .find(&self.text[..end], self.from, self.go_on)?
            else {
                break;
            };
            let after = self.record(&found);
            self.advance(after);
        }
        self.advance(end);
        Ok(())
    }

    fn search_piece(&mut self) -> Result<()> {
        let start = line_start(&self.text, self.text.len());
        self.search_to(start)?;
        self.search_overlong(self.text.len(), false)?;
        self.text.drain(
            start
                ..self
                    .text
                    .floor_char_boundary(self.text.len().saturating_sub(BLOCK_BYTES))
                    .max(start),
        );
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
        let found = self.pattern.find_within(piece, from, self.go_on)?;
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

    fn lines_back(&self, from: usize, lines: usize) -> usize {
        (0..lines).fold(from, |at, _| line_start(&self.text, at.saturating_sub(1)))
    }

    /// Gives the start of the line after the match.
    fn record(&mut self, found: &Range<usize>) -> usize {
        let last = found.start.max(found.end.saturating_sub(1));
        let end = memchr(b'\n', &self.text.as_bytes()[last..])
            .map_or(self.text.len(), |at| last + at + 1);
        self.matches.count += 1;
        if self.wanted.hits == 0 {
            return end;
        }
        let start = line_start(&self.text, found.start);
        self.advance(start);
        let Wanted {
            context,
            line_chars,
            ..
        } = self.wanted;
        let clip = |line: &str, focus| clip_around(line, focus, line_chars).into_owned();
        let around = |text: &str| {
            (context > 0).then(|| {
                text.lines()
                    .take(context)
                    .map(|line| clip(line, 0))
                    .collect()
            })
        };
        let mut lines = self.text[start..end].lines();
        let mut shown = vec![clip(lines.next().unwrap_or_default(), found.start - start)];
        shown.extend(
            lines
                .by_ref()
                .take(SHOWN_LINES_OF_MATCH - 1)
                .map(|line| clip(line, 0)),
        );
        let hidden = lines.count();
        let last_line = self.line + shown.len() + hidden - 1;
        shown.extend((hidden > 0).then(|| format!("… the match goes on to line {last_line}")));
        let (before, after) = (
            around(&self.text[self.lines_back(start, context)..start]),
            around(&self.text[end..]),
        );
        self.matches.hits.push(Hit {
            line: self.line,
            text: shown.join("\n"),
            before,
            after,
            last_line,
        });
        end
    }
}

/// Whether an error ends the search, as a bad pattern does, or only this file's part in it.
pub fn is_fatal(error: &Error) -> bool {
    error.code == Code::InvalidArgument
}
