//! Explains a failed match, in time linear in the file: which real lines are nearest, and how they differ. What is
//! found here is only ever shown, never applied.

use std::ops::Range;

use memchr::memmem;
use unicode_normalization::UnicodeNormalization;

use super::Source;
use super::excerpt::{Excerpt, is_invisible};
use super::find::{Haystack, Tolerance, occurs, without_ending};
use super::nearest::{most_similar, plain, same_but_for_style};
use super::splice::common_prefix;
use crate::error::{Code, Error};
use crate::text::{clip_around, count_lines, line_number_at, quote};

const MAX_LISTED_MATCHES: usize = 20;
/// Each part of an old text between two ellipses takes a search of the file.
const MAX_CHECKED_PARTS: usize = 8;
/// Shorter new text could be in the file by chance.
const MIN_RECOGNISED_BYTES: usize = 8;

const ACCENTS: &str = "the accents are composed differently (Unicode normal form)";

/// What was looked for.
#[derive(Clone, Copy)]
pub enum Sought {
    /// An edit's old text, which may start and end anywhere.
    Text,
    /// A hunk's old lines, which must be whole.
    Hunk,
}

impl Sought {
    /// What advice calls the thing to copy.
    fn copied(self) -> &'static str {
        match self {
            Self::Text => "the old text",
            Self::Hunk => "the hunk's unchanged and - lines, whole,",
        }
    }
}

pub fn ambiguous(
    source: Source,
    text: &str,
    mut starts: impl Iterator<Item = usize>,
    sought: Sought,
) -> Error {
    let mut lines = Vec::new();
    let mut line = 1;
    let mut counted_to = 0;
    for start in starts.by_ref().take(MAX_LISTED_MATCHES) {
        line += line_number_at(&text[counted_to..], start - counted_to) - 1;
        counted_to = start;
        lines.push(line.to_string());
    }
    let mut count = lines.len().to_string();
    lines.dedup();
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    if starts.next().is_some() {
        count.insert_str(0, "more than ");
        lines.push("…".into());
    }
    let (path, lines) = (source.path, lines.join(", "));
    let error = Code::AmbiguousMatch.error(match sought {
        Sought::Text => format!(
            "The old text occurs {count} times in {path}, at {noun} {lines}. Include more of the text around the one \
             you mean."
        ),
        Sought::Hunk => format!(
            "It fits {count} places in {path}, at {noun} {lines}. Give more unchanged lines around the one you mean."
        ),
    });
    source.with_encoding_note(error)
}

pub fn no_match(source: Source, text: &str, old: &str, new: &str, sought: Sought) -> Error {
    let explanation = Miss { text, old, sought }.explain(new);
    let error = Code::NoMatch.error(format!("No match in {}. {explanation}", source.path));
    source.with_encoding_note(error)
}

/// Advice that names one correction is given only after a search has shown that the correction is enough.
struct Miss<'a> {
    text: &'a str,
    old: &'a str,
    sought: Sought,
}

impl Miss<'_> {
    fn explain(&self, new: &str) -> String {
        let Self { text, old, sought } = *self;
        if text.is_empty() {
            return "The file is empty.".into();
        }
        if without_line_numbers(old).is_some_and(|bare| self.would_match(&bare)) {
            return "The old text includes line numbers, which are not part of the file. Send the old and the new \
                    text without them."
                .into();
        }
        let unescaped = old
            .replace("\\n", "\n")
            .replace("\\t", "\t")
            .replace("\\\"", "\"");
        if unescaped != old && self.would_match(&unescaped) {
            return "The old text has backslash escapes where the file has real line breaks, tabs or quotes. Send \
                    those characters themselves, in the new text too."
                .into();
        }
        if let Some(lines) = same_but_for_style(text, old) {
            return self.explain_style(&lines);
        }
        if let Some(line) = self.false_ellipsis() {
            return self.explain_ellipsis(line);
        }
        let already_made = already_made(text, new).unwrap_or_default();
        let Some(lines) = most_similar(text, old) else {
            return format!(
                "Nothing in it is close to the old text.{already_made} Read the file and copy {} from it.",
                sought.copied()
            );
        };
        let subject = lines_are(text, &lines);
        let excerpt = Excerpt::of(text, &lines, old, false);
        let difference = first_difference(text, &lines, old).unwrap_or_default();
        let advice = self.copy(&excerpt, &lines);
        format!(
            "{subject} the nearest:\n{}{difference}{advice}{already_made}",
            excerpt.lines
        )
    }

    /// A line of the old text that stands for lines which were left out. A file may have a real `...`, as Python's do.
    fn false_ellipsis(&self) -> Option<&str> {
        let lines: Vec<&str> = self.old.lines().collect();
        let ellipsis = lines.iter().find(|line| is_ellipsis(line))?.trim();
        let is_in_file = self.text.lines().any(|line| line.trim() == ellipsis);
        if !is_in_file {
            return Some(ellipsis);
        }
        let mut parts = lines
            .split(|line| is_ellipsis(line))
            .take(MAX_CHECKED_PARTS);
        let is_only_fault = parts.all(|part| part.is_empty() || self.would_match(&part.join("\n")));
        is_only_fault.then_some(ellipsis)
    }

    fn explain_ellipsis(&self, line: &str) -> String {
        let other_way = match self.sought {
            Sought::Text => "make one edit for each part",
            Sought::Hunk => "if they are to stay, put a line of only @@ in its place",
        };
        format!(
            "The line {} is taken as text, and the file does not have it there. Write out the lines that it stands \
             for, or {other_way}.",
            quote(line)
        )
    }

    fn explain_style(&self, lines: &Range<usize>) -> String {
        let Self { text, old, .. } = *self;
        let (problem, advice) = match self.line_break_difference() {
            Some((problem, advice)) => (problem, Some(advice.to_owned())),
            None if occurs(old, text) => ("the hunk has only part of a line", None),
            None => (name_difference(&text[lines.clone()], old), None),
        };
        let excerpt = Excerpt::of(text, lines, old, problem == ACCENTS);
        let advice = advice.unwrap_or_else(|| self.copy(&excerpt, lines));
        let subject = lines_are(text, lines);
        format!(
            "{subject} the same except that {problem}:\n{}{advice}",
            excerpt.lines
        )
    }

    /// The problem and its remedy, if line breaks are all that is wrong.
    fn line_break_difference(&self) -> Option<(&'static str, &'static str)> {
        let old = self.old;
        if old.contains("\r\n") && self.would_match(&old.replace("\r\n", "\n")) {
            return Some((
                "the file's lines end in LF, not CRLF",
                "Send the old and the new text with plain line breaks.",
            ));
        }
        if old
            .strip_suffix('\r')
            .is_some_and(|rest| self.would_match(rest))
        {
            return Some((
                "the old text ends in the CR of a CRLF",
                "Leave the CR out of the old and the new text.",
            ));
        }
        let inner = old.trim_matches(['\r', '\n']);
        if inner != old && self.would_match(inner) {
            let advice = match self.sought {
                Sought::Text => "Leave them out of the old and the new text.",
                Sought::Hunk => "Leave out the empty lines at the start and the end of the hunk.",
            };
            return Some(("the line breaks before or after the text differ", advice));
        }
        None
    }

    fn would_match(&self, old: &str) -> bool {
        match self.sought {
            Sought::Text => !old.is_empty() && occurs(old, self.text),
            Sought::Hunk => {
                let haystack = Haystack::new(self.text, Tolerance::TrailingSpace);
                haystack.find_lines(old).next().is_some()
            }
        }
    }

    /// How to get the right old text from `lines`.
    fn copy(&self, excerpt: &Excerpt, lines: &Range<usize>) -> String {
        let mut advice = excerpt.how_to_copy(self.sought.copied());
        let real = self.text[lines.clone()].trim_end_matches(['\r', '\n']);
        if memmem::find_iter(self.text.as_bytes(), real)
            .nth(1)
            .is_some()
        {
            advice.push_str(" The file has this more than once, so add lines from around it.");
        }
        advice
    }
}

/// Such as `...` or `// ... other methods ...`.
fn is_ellipsis(line: &str) -> bool {
    let bare = line.trim_matches(|c: char| c.is_whitespace() || "/#*".contains(c));
    ["...", "…"]
        .iter()
        .any(|dots| bare.starts_with(dots) && bare.ends_with(dots))
}

/// A sentence, with its leading space, if the file already has the new text.
fn already_made(text: &str, new: &str) -> Option<String> {
    if new.trim().len() < MIN_RECOGNISED_BYTES {
        return None;
    }
    let at = memmem::find(text.as_bytes(), new.as_bytes())?;
    Some(format!(
        " The new text is already at line {}, so this edit may have been made before.",
        line_number_at(text, at)
    ))
}

/// `None` unless every line starts with a number.
fn without_line_numbers(old: &str) -> Option<String> {
    let mut bare = String::new();
    for line in old.split_inclusive('\n') {
        let (_, rest) = split_line_number(line, &['\t', ':', '|', '→'])?;
        bare.push_str(rest);
    }
    Some(bare)
}

/// The number that a listing put before a line, and the line. An empty line may have lost its separator.
pub fn split_line_number<'a>(line: &'a str, separators: &[char]) -> Option<(usize, &'a str)> {
    let line = line.trim_start_matches(' ');
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = line[..line.len() - after_number.len()].parse().ok()?;
    if without_ending(after_number).is_empty() {
        return Some((number, after_number));
    }
    Some((number, after_number.strip_prefix(separators)?))
}

/// How `real`, which is lines of the file, differs in style from the old text.
fn name_difference(real: &str, old: &str) -> &'static str {
    let only_one_has = |test: fn(char) -> bool| real.contains(test) != old.contains(test);
    let same_with = |fold: fn(&str) -> String| fold(real).contains(fold(old).trim_matches('\n'));

    if same_with(|text| text.replace("\r\n", "\n")) {
        "the line breaks differ"
    } else if same_with(|text| trim_lines(text, str::trim_end)) {
        "the trailing white space differs"
    } else if real.contains('\t') && !old.contains('\t') {
        "the file has tabs where the old text has spaces"
    } else if old.contains('\t') && !real.contains('\t') {
        "the file has spaces where the old text has tabs"
    } else if same_with(|text| trim_lines(text, str::trim)) {
        "the indentation differs"
    } else if only_one_has(is_typographic_quote) && real.contains(is_typographic_quote) {
        "the file has typographic quotes where the old text has plain ones"
    } else if only_one_has(is_typographic_quote) {
        "the file has plain quotes where the old text has typographic ones"
    } else if only_one_has(|c| plain(c) != c) {
        "one has a typographic dash where the other has a plain hyphen"
    } else if only_one_has(|c| is_invisible(c) || (c.is_whitespace() && !c.is_ascii())) {
        "one has a non-breaking space or an invisible character"
    } else if same_with(|text| text.nfc().collect()) {
        ACCENTS
    } else if same_with(|text| text.split_whitespace().collect()) {
        "the white space or blank lines differ"
    } else if same_with(str::to_lowercase) {
        "upper and lower case differ"
    } else {
        "white space, case or punctuation differ"
    }
}

fn is_typographic_quote(c: char) -> bool {
    plain(c) != c && plain(c) != '-'
}

fn trim_lines(text: &str, trim: fn(&str) -> &str) -> String {
    text.lines().map(trim).collect::<Vec<_>>().join("\n")
}

fn first_difference(text: &str, lines: &Range<usize>, old: &str) -> Option<String> {
    let pairs = text[lines.clone()]
        .lines()
        .zip(old.trim_matches('\n').lines());
    for (index, (real, sent)) in pairs.enumerate() {
        let real = real.trim();
        let sent = sent.trim();
        if real.contains(sent) {
            continue;
        }
        let line = line_number_at(text, lines.start) + index;
        let at = common_prefix(real, sent);
        let real = quote(&clip_around(real, at, 100));
        let sent = quote(&clip_around(sent, at, 100));
        return Some(format!(
            "Line {line} has {real} where the old text has {sent}. "
        ));
    }
    None
}

/// `Line 3 is`, or `Lines 3-5 are`.
fn lines_are(text: &str, lines: &Range<usize>) -> String {
    let first = line_number_at(text, lines.start);
    match count_lines(&text[lines.clone()]) {
        0 | 1 => format!("Line {first} is"),
        count => format!("Lines {first}-{} are", first + count - 1),
    }
}
