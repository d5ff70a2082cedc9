//! Gives each bare LF in new text the line ending in use where it lands.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;

use super::find::line_end;

pub struct Endings<'a> {
    text: &'a str,
    has_crlf: bool,
    /// The end of the line last asked about, so that many matches on one line share one search for it.
    last_line: Option<LineEnd>,
}

#[derive(Clone, Copy)]
struct LineEnd {
    offset: usize,
    is_crlf: bool,
}

impl<'a> Endings<'a> {
    pub fn of(text: &'a str) -> Self {
        Self {
            text,
            has_crlf: memmem::find(text.as_bytes(), b"\r\n").is_some(),
            last_line: None,
        }
    }

    /// `new` as it should replace `range`. Ranges must come in ascending order.
    ///
    /// A line that stays as it was keeps its own ending, and a changed line takes that of the line it replaces.
    pub fn fit<'n>(&mut self, new: &'n str, range: &Range<usize>) -> Cow<'n, str> {
        if !self.has_crlf || !new.contains('\n') {
            return Cow::Borrowed(new);
        }
        let old_lines = ended_lines(&self.text[range.clone()]);
        let new_lines = ended_lines(new);
        let head = count_same(old_lines.iter(), new_lines.iter());
        let tail = count_same(
            old_lines[head..].iter().rev(),
            new_lines[head..].iter().rev(),
        );
        let last_changed = old_lines.len().saturating_sub(tail + 1);

        let mut fitted = String::with_capacity(new.len() + new_lines.len());
        for (index, line) in new_lines.iter().enumerate() {
            let from_end = new_lines.len() - index;
            let old_index = if from_end <= tail {
                old_lines.len() - from_end
            } else {
                index.min(last_changed)
            };
            let wants_crlf = match old_lines.get(old_index) {
                Some(old) => old.ends_with("\r\n"),
                None => self.is_crlf_near(range.end),
            };
            fitted.push_str(&line[..line.len() - 1]);
            if wants_crlf && !line.ends_with("\r\n") {
                fitted.push('\r');
            }
            fitted.push('\n');
        }
        let unended_line = new.rsplit('\n').next().unwrap_or_default();
        fitted.push_str(unended_line);
        Cow::Owned(fitted)
    }

    /// The ending of the line at `offset`, or of the line before when that one has none.
    fn is_crlf_near(&mut self, offset: usize) -> bool {
        if let Some(line) = self.last_line
            && line.offset >= offset
        {
            return line.is_crlf;
        }
        let end = line_end(self.text, offset);
        let newline = if end < self.text.len() {
            end
        } else {
            self.text.rfind('\n').unwrap_or_default()
        };
        let is_crlf = self.text[..newline].ends_with('\r');
        self.last_line = Some(LineEnd {
            offset: end,
            is_crlf,
        });
        is_crlf
    }
}

/// The lines of `text` that end in LF, each with its ending.
fn ended_lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .collect()
}

/// How many lines are the same, apart from their endings, before the first pair that is not.
fn count_same<'l>(
    old: impl Iterator<Item = &'l &'l str>,
    new: impl Iterator<Item = &'l &'l str>,
) -> usize {
    const ENDING: [char; 2] = ['\r', '\n'];
    old.zip(new)
        .take_while(|(old, new)| old.trim_end_matches(ENDING) == new.trim_end_matches(ENDING))
        .count()
}
