//! Picks one page out of text that streams past.

use memchr::{memchr, memchr_iter, memrchr_iter};

use super::{Page, Position};

/// Which lines of a file are wanted.
#[derive(Clone, Copy)]
pub enum Part {
    From { start: Position, max_lines: usize },
    Last { lines: usize },
}

pub(super) struct Pager {
    part: Part,
    max_bytes: usize,
    page: Page,
    lines_to_skip: usize,
    chars_to_skip: usize,
    lines_to_take: usize,
    ends_in_newline: bool,
}

impl Pager {
    pub fn new(part: Part, max_bytes: usize) -> Self {
        let (start, max_lines) = match part {
            Part::From { start, max_lines } => (start, max_lines),
            Part::Last { lines } => (Position::default(), lines),
        };
        Self {
            part,
            max_bytes,
            page: Page {
                start,
                ..Page::default()
            },
            lines_to_skip: start.line - 1,
            chars_to_skip: start.column - 1,
            lines_to_take: max_lines,
            ends_in_newline: true,
        }
    }

    pub fn feed(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.page.text_len += text.len() as u64;
        self.page.lines += memchr_iter(b'\n', text.as_bytes()).count();
        self.ends_in_newline = text.ends_with('\n');
        match self.part {
            Part::From { .. } => self.take_from_start(text),
            Part::Last { .. } => self.take_as_end(text),
        }
    }

    fn take_from_start(&mut self, text: &str) {
        let first_line = pass_lines(text, &mut self.lines_to_skip);
        let rest = self.skip_chars(&text[first_line..]);
        self.page.span.start += (text.len() - rest.len()) as u64;
        if self.page.content.len() <= self.max_bytes {
            let end = pass_lines(rest, &mut self.lines_to_take);
            self.page.content.push_str(&rest[..end]);
        }
    }

    /// Any text may turn out to be the last, so the newest is always held.
    fn take_as_end(&mut self, text: &str) {
        self.page.content.push_str(text);
        if self.page.content.len() / 2 > self.max_bytes {
            self.page.keep_end(self.max_bytes);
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

    pub fn finish(self) -> Page {
        let mut page = self.page;
        page.lines += usize::from(!self.ends_in_newline);
        let Part::Last { lines } = self.part else {
            page.keep_start(self.max_bytes);
            return page;
        };
        page.span.end = page.text_len;
        page.drop_start(start_of_last_lines(&page.content, lines));
        page.keep_end(self.max_bytes);
        let wanted = Position {
            line: page.lines.saturating_sub(lines) + 1,
            column: 1,
        };
        page.overflowed = page.start != wanted;
        page
    }
}

/// `count` is 1 or more.
fn start_of_last_lines(text: &str, count: usize) -> usize {
    let body = text.strip_suffix('\n').unwrap_or(text);
    let newline = memrchr_iter(b'\n', body.as_bytes()).nth(count - 1);
    newline.map_or(0, |at| at + 1)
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
