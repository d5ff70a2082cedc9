//! Reduces terminal output to what would be left on the screen: no escape sequences, and only the last drawing of a
//! progress line.
//!
//! A terminal emulator's parser would let one unterminated sequence swallow all that follows. Here a line break ends
//! any sequence.

use memchr::memchr3;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Text,
    Escape,
    /// `ESC [`, up to a letter.
    Control,
    /// A title or a link, up to BEL or `ESC \`.
    Command,
}

#[derive(Default)]
pub struct Cleaner {
    state: State,
    /// The cursor is back at the start of the line, which the next text will overwrite.
    returned: bool,
    line_has_text: bool,
    clean: String,
    /// Some text has been drawn over.
    pub overwrote: bool,
}

pub struct Cleaned<'a> {
    /// The text replaces the unfinished line that earlier output ended with.
    pub redraws: bool,
    pub text: &'a str,
}

impl Cleaner {
    pub fn feed<'a>(&'a mut self, mut rest: &str) -> Cleaned<'a> {
        self.clean.clear();
        let mut redraws = false;
        while let Some(c) = rest.chars().next() {
            let mut taken = c.len_utf8();
            match (self.state, c) {
                (_, '\x1B') => self.state = State::Escape,
                (State::Text, '\r') => self.returned = true,
                (State::Text, '\x08') => {
                    self.clean.truncate(self.clean.strip_suffix(|c| c != '\n').unwrap_or(&self.clean).len())
                }
                (State::Text, _) | (_, '\n') => {
                    taken = memchr3(0x1B, b'\r', 0x08, rest.as_bytes()).unwrap_or(rest.len());
                    redraws |= self.write(&rest[..taken]);
                }
                (State::Escape, '[') => self.state = State::Control,
                (State::Escape, ']' | 'P' | '_' | '^') => self.state = State::Command,
                (State::Control, 'G') => (self.state, self.returned) = (State::Text, true),
                (State::Escape, ' '..='/') | (State::Control, ' '..='?') => {}
                (State::Command, c) if c != '\x07' => {}
                _ => self.state = State::Text,
            }
            rest = &rest[taken..];
        }
        Cleaned { redraws, text: &self.clean }
    }

    /// True if this overwrites a line that has already been given out.
    fn write(&mut self, text: &str) -> bool {
        let mut redraws = false;
        self.state = State::Text;
        if std::mem::take(&mut self.returned) && self.line_has_text && !text.starts_with('\n') {
            let start = self.clean.rfind('\n').map(|at| at + 1);
            self.clean.truncate(start.unwrap_or(0));
            (redraws, self.overwrote) = (start.is_none(), true);
        }
        self.clean.push_str(text);
        self.line_has_text = !text.ends_with('\n');
        redraws
    }
}

impl Cleaned<'_> {
    pub fn add_to(&self, capture: &mut super::Capture) {
        if self.redraws {
            capture.retract_line();
        }
        capture.push(self.text);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Capture;

    #[test]
    fn the_result_does_not_depend_on_where_the_output_was_split() {
        let output = "\x1B[1;31mé\x1B[0m\r\n10%\r50%\x1B[2K\x1B[1Gdone\r\n\x1B]8;;url\x1B\\link\x1B]0;t\x07\x1B(B\n\x1B]open\nend\r";
        for size in 1..output.len() {
            let (mut cleaner, mut capture) = (Cleaner::default(), Capture::new(1000));
            for piece in output.chars().collect::<Vec<_>>().chunks(size) {
                cleaner.feed(&piece.iter().collect::<String>()).add_to(&mut capture);
            }
            assert_eq!(capture.take(), "é\ndone\nlink\n\nend", "pieces of {size}");
        }
    }
}
