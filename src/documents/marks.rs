//! Formatting that changes what text means. Dropped, it would make 106 of 10⁶, and 3060 of a struck 30 before 60.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Raised,
    Lowered,
    Struck,
    Hidden,
}

/// Writes marked text as `10^6`, `101_2`, `~~struck~~` and `[hidden: text]`.
#[derive(Default)]
pub struct Marker {
    /// The last mark, and where its text ended, so that text which comes in parts is marked once.
    last: Option<(Mark, usize)>,
}

impl Marker {
    pub fn write(&mut self, out: &mut String, text: &str, mark: Option<Mark>) {
        let core = text.trim();
        let Some(mark) = mark.filter(|_| !core.is_empty()) else { return out.push_str(text) };
        out.push_str(&text[..text.len() - text.trim_start().len()]);
        let follows_digit = out.ends_with(|c: char| c.is_ascii_digit()) && !core.starts_with(char::is_alphabetic);
        let (open, close) = match mark {
            Mark::Raised if follows_digit => ("^", ""),
            Mark::Lowered if follows_digit => ("_", ""),
            Mark::Raised | Mark::Lowered => ("", ""),
            Mark::Struck => ("~~", "~~"),
            Mark::Hidden => ("[hidden: ", "]"),
        };
        let goes_on = |&(last, end): &(Mark, usize)| {
            let parts = out.split_at_checked(end).filter(|_| last == mark);
            parts.is_some_and(|(before, gap)| before.ends_with(close) && gap.bytes().all(|byte| byte == b' '))
        };
        match self.last.filter(goes_on) {
            Some((_, end)) => out.replace_range(end - close.len()..end, ""),
            None => out.push_str(open),
        }
        out.extend([core, close]);
        self.last = Some((mark, out.len()));
        out.push_str(&text[text.trim_end().len()..]);
    }
}
