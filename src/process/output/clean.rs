//! Reduces terminal output to plain text: no escape sequences, and only the last drawing of a progress line.
//!
//! `vte` parses the sequences, and [`Screen`] plays them on the current line. It differs from a terminal in four ways,
//! each of which keeps text that a reader needs:
//!
//! - A line break ends any sequence, so that an unterminated one cannot swallow all that follows.
//! - Finished lines never change. A move to another row starts a new line.
//! - Text after a carriage return replaces all of the line, with no tail of a longer drawing left over.
//! - A line that is erased whole goes only when other text takes its place.

use memchr::memchr3;
use vte::{Params, Parser, Perform};

/// Within a longer line the cursor is not followed, and a move to a column becomes a space.
const MAX_COLUMNS: usize = 1024;
/// Programs move 999 columns to mean the right edge.
const MAX_PADDING: usize = 200;

const ESCAPE: u8 = 0x1B;
const BACKSPACE: u8 = 0x08;

#[derive(Default)]
pub struct Cleaner {
    /// Made when a line first needs it.
    parser: Option<Parser>,
    screen: Screen,
}

impl Cleaner {
    /// Gives the clean text, and whether that replaces the unfinished line that was given out before.
    pub fn feed(&mut self, mut rest: &str) -> (&str, bool) {
        self.screen.clean.clear();
        self.screen.redraws = false;
        while !rest.is_empty() {
            if self.parser.is_none() {
                let plain =
                    memchr3(ESCAPE, b'\r', BACKSPACE, rest.as_bytes()).unwrap_or(rest.len());
                self.screen.append(&rest[..plain]);
                rest = &rest[plain..];
            }
            let line = rest.split_inclusive('\n').next().unwrap_or_default();
            rest = &rest[line.len()..];
            if !line.is_empty() {
                self.parse(line);
            }
        }
        self.screen.flush();
        (&self.screen.clean, self.screen.redraws)
    }

    /// Some text has been drawn over.
    pub fn overwrote(&self) -> bool {
        self.screen.overwrote
    }

    fn parse(&mut self, line: &str) {
        let parser = self.parser.get_or_insert_default();
        parser.advance(&mut self.screen, line.trim_end_matches('\n').as_bytes());
        if line.ends_with('\n') {
            self.parser = None;
            self.screen.end_line();
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Cursor {
    #[default]
    AtEnd,
    /// The next text starts a new drawing of the line.
    Returned,
    /// Counted from 0.
    Column(usize),
}

#[derive(Default)]
struct Screen {
    /// The current line. It stops growing at one more than [`MAX_COLUMNS`].
    line: Vec<char>,
    cursor: Cursor,
    /// The line has been erased, and the next text replaces it.
    is_erased: bool,
    /// `line` has changed in a way that `clean` does not show yet.
    is_dirty: bool,
    /// The text made from the current piece of output.
    clean: String,
    redraws: bool,
    overwrote: bool,
}

impl Screen {
    /// Adds text at the end of the line.
    fn append(&mut self, text: &str) {
        self.clean.push_str(text);
        let last_line = match text.rfind('\n') {
            Some(at) => {
                self.line.clear();
                &text[at + 1..]
            }
            None => text,
        };
        let room = MAX_COLUMNS + 1 - self.line.len();
        self.line.extend(last_line.chars().take(room));
    }

    fn end_line(&mut self) {
        self.flush();
        self.append("\n");
        self.cursor = Cursor::AtEnd;
        self.is_erased = false;
    }

    fn leave_row(&mut self) {
        if !self.line.is_empty() {
            self.end_line();
        }
    }

    /// Writes the current line into `clean` again, if it has changed. An empty line waits for its text.
    fn flush(&mut self) {
        if self.is_dirty && !self.line.is_empty() {
            self.retract_line();
            self.clean.extend(&self.line);
        }
        self.is_dirty = false;
    }

    fn retract_line(&mut self) {
        match self.clean.rfind('\n') {
            Some(newline) => self.clean.truncate(newline + 1),
            None => {
                // The line may have begun in text that was given out already.
                self.clean.clear();
                self.redraws = true;
            }
        }
    }

    fn column(&self) -> usize {
        match self.cursor {
            Cursor::AtEnd => self.line.len(),
            Cursor::Returned => 0,
            Cursor::Column(column) => column,
        }
    }

    fn move_to(&mut self, column: usize) {
        self.cursor = Cursor::Column(column);
    }

    fn is_too_long(&self) -> bool {
        self.line.len() > MAX_COLUMNS
    }

    fn erase_to_end(&mut self) {
        let column = self.column();
        if column == 0 {
            self.is_erased = true;
        } else if column < self.line.len() && !self.is_too_long() {
            self.line.truncate(column);
            self.is_dirty = true;
            self.overwrote = true;
        }
    }

    /// The cursor's own column is erased too.
    fn erase_from_start(&mut self) {
        let end = self.column() + 1;
        if end >= self.line.len() {
            self.is_erased = true;
        } else if !self.is_too_long() {
            self.line[..end].fill(' ');
            self.is_dirty = true;
            self.overwrote = true;
        }
    }

    fn start_new_drawing(&mut self) {
        self.is_erased = false;
        if !self.line.is_empty() {
            self.retract_line();
            self.line.clear();
            self.is_dirty = false;
            self.overwrote = true;
        }
    }
}

impl Perform for Screen {
    fn print(&mut self, c: char) {
        let is_at_start_of_long_line = self.column() == 0 && self.is_too_long();
        if self.is_erased || self.cursor == Cursor::Returned || is_at_start_of_long_line {
            self.start_new_drawing();
        }
        match self.cursor {
            Cursor::AtEnd | Cursor::Returned => {}
            Cursor::Column(_) if self.is_too_long() => self.append(" "),
            Cursor::Column(column) if column < self.line.len() => {
                self.overwrote |= self.line[column] != c && self.line[column] != ' ';
                self.line[column] = c;
                self.is_dirty = true;
                self.cursor = Cursor::Column(column + 1);
                return;
            }
            Cursor::Column(column) => {
                self.flush();
                let padding = (column - self.line.len()).min(MAX_PADDING);
                self.append(&" ".repeat(padding));
            }
        }
        self.cursor = Cursor::AtEnd;
        self.append(c.encode_utf8(&mut [0; 4]));
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\r' => self.cursor = Cursor::Returned,
            BACKSPACE if self.cursor == Cursor::Returned => {}
            BACKSPACE => self.cursor = Cursor::Column(self.column().saturating_sub(1)),
            // Tabs, and the NULs of `find -print0`, are data.
            _ => self.print(byte.into()),
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _ignore: bool, action: char) {
        if !intermediates.is_empty() {
            return;
        }
        let param = |index: usize| {
            params
                .iter()
                .nth(index)
                .and_then(|param| param.first())
                .map_or(0, |&n| usize::from(n))
        };
        let count = param(0).max(1);
        match action {
            'G' | '`' => self.move_to(count - 1),
            'C' | 'a' => self.move_to(self.column() + count),
            'D' => self.move_to(self.column().saturating_sub(count)),
            'K' if param(0) == 0 => self.erase_to_end(),
            'K' if param(0) == 1 => self.erase_from_start(),
            'K' => self.is_erased = true,
            'A' | 'B' | 'E' | 'F' | 'd' | 'e' => self.leave_row(),
            'H' | 'f' => {
                self.leave_row();
                self.move_to(param(1).saturating_sub(1));
            }
            _ => {}
        }
    }
}
