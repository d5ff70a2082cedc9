//! Formatting that changes what text means. Dropped, it would make 106 of 10⁶, and 3060 of a struck 30 before 60.

/// A longer stretch of raised text is small print, not an exponent.
const MAX_SCRIPT_BYTES: usize = 64;
const OPERATORS: [char; 6] = ['+', '-', '−', '*', '/', '='];
const ORDINAL_ENDINGS: &[&str] = &[
    "st", "nd", "rd", "th", "e", "er", "re", "ème", "o", "a", "º", "ª",
];

#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// `^` for raised text and `_` for lowered.
    pub script: Option<char>,
    pub is_struck: bool,
    pub is_hidden: bool,
}

type Brackets = [&'static str; 2];

/// Writes marked text as `10^6`, `2^(n-1)`, `101_2`, `~~struck~~` and `[hidden: text]`. Text that comes in parts is
/// marked once.
#[derive(Default)]
pub struct Marker {
    /// The last brackets, and where they ended.
    brackets: Option<(Brackets, usize)>,
    script: Option<Script>,
}

struct Script {
    sign: char,
    start: usize,
    text: String,
    written: String,
}

impl Marker {
    pub fn write(&mut self, out: &mut String, text: &str, marks: Marks) {
        let core = text.trim();
        if core.is_empty() {
            return out.push_str(text);
        }
        out.push_str(&text[..text.len() - text.trim_start().len()]);
        let brackets = marks
            .is_hidden
            .then_some(["[hidden: ", "]"])
            .or(marks.is_struck.then_some(["~~", "~~"]));
        let [open, close] = brackets.unwrap_or_default();
        let goes_on = |&(last, end): &(Brackets, usize)| {
            let parts = out.split_at_checked(end).filter(|_| Some(last) == brackets);
            parts.is_some_and(|(before, gap)| before.ends_with(close) && is_gap(gap))
        };
        match self.brackets.filter(goes_on) {
            Some((_, end)) => out.replace_range(end - close.len()..end, ""),
            None => out.push_str(open),
        }
        self.write_script(out, core, marks.script);
        out.push_str(close);
        self.brackets = brackets.map(|brackets| (brackets, out.len()));
        out.push_str(&text[text.trim_end().len()..]);
    }

    fn write_script(&mut self, out: &mut String, text: &str, sign: Option<char>) {
        let with_gap = |last: Script| {
            let gap = out
                .get(last.start..)?
                .strip_prefix(&last.written)
                .filter(|gap| is_gap(gap))?;
            Some((gap.to_owned(), last))
        };
        let last = self.script.take().and_then(with_gap);
        let Some(sign) = sign else {
            let is_digit = |c: char| c.is_ascii_digit();
            let would_join =
                last.is_some() && out.ends_with(is_digit) && text.starts_with(is_digit);
            return out.extend([if would_join { " " } else { "" }, text]);
        };
        let goes_on = |(gap, last): &(String, Script)| {
            let is_joined =
                gap.is_empty() || last.text.ends_with(OPERATORS) || text.starts_with(OPERATORS);
            is_joined && last.sign == sign && last.text.len() < MAX_SCRIPT_BYTES
        };
        let (start, text) = match last.filter(goes_on) {
            Some((gap, last)) => (last.start, last.text + &gap + text),
            None => (out.len(), text.to_owned()),
        };
        out.truncate(start);
        let written = spell(out.chars().next_back().unwrap_or(' '), sign, &text);
        out.push_str(&written);
        self.script = Some(Script {
            sign,
            start,
            text,
            written,
        });
    }
}

fn is_gap(text: &str) -> bool {
    text.bytes().all(|byte| byte == b' ')
}

/// `m2`, `H2O`, `4th`, `[1]` and `†` read rightly with no sign.
fn spell(before: char, sign: char, text: &str) -> String {
    let is_plain = before.is_whitespace()
        || text.len() >= MAX_SCRIPT_BYTES
        || text.starts_with('[')
        || !text.contains(char::is_alphanumeric)
        || before.is_alphabetic() && text.chars().all(char::is_alphanumeric)
        || ORDINAL_ENDINGS.contains(&text);
    match text
        .chars()
        .skip(1)
        .any(|c| c == ' ' || OPERATORS.contains(&c))
    {
        _ if is_plain => text.into(),
        true => format!("{sign}({text})"),
        false => format!("{sign}{text}"),
    }
}
