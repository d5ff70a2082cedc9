//! Gives each bare LF in new text the line ending in use where it lands.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;

use super::find::line_end;

pub struct Endings<'a> {
    text: &'a str,
    has_crlf: bool,
    /// Where the line last asked about ends, and whether with CRLF, so that many matches on one line share one look.
    last_line: Option<(usize, bool)>,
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
        let ended = |text| {
            str::split_inclusive(text, '\n')
                .filter(|line| line.ends_with('\n'))
                .collect::<Vec<&str>>()
        };
        let (old_lines, new_lines) = (ended(&self.text[range.clone()]), ended(new));
        let same = |(old, new): &(&&str, &&str)| {
            old.trim_end_matches(['\r', '\n']) == new.trim_end_matches(['\r', '\n'])
        };
        let head = old_lines.iter().zip(&new_lines).take_while(same).count();
        let tail = old_lines[head..]
            .iter()
            .rev()
            .zip(new_lines[head..].iter().rev())
            .take_while(same)
            .count();

        let mut fitted = String::with_capacity(new.len() + new_lines.len());
        for (index, line) in new_lines.iter().enumerate() {
            let from_end = new_lines.len() - index;
            let last_changed = old_lines.len().saturating_sub(tail + 1);
            let model = if from_end <= tail {
                old_lines.len() - from_end
            } else {
                index.min(last_changed)
            };
            let crlf = old_lines
                .get(model)
                .map_or_else(|| self.is_crlf_near(range.end), |old| old.ends_with("\r\n"));
            fitted.push_str(&line[..line.len() - 1]);
            fitted.push_str(if crlf && !line.ends_with("\r\n") {
                "\r\n"
            } else {
                "\n"
            });
        }
        fitted.push_str(new.rsplit('\n').next().unwrap_or_default());
        Cow::Owned(fitted)
    }

    /// The ending of the line at `offset`, or of the line before when that one has none.
    fn is_crlf_near(&mut self, offset: usize) -> bool {
        let (end, crlf) = self
            .last_line
            .filter(|&(end, _)| end >= offset)
            .unwrap_or_else(|| {
                let end = line_end(self.text, offset);
                let newline = if end < self.text.len() {
                    end
                } else {
                    self.text.rfind('\n').unwrap_or_default()
                };
                (end, self.text[..newline].ends_with('\r'))
            });
        self.last_line = Some((end, crlf));
        crlf
    }
}
