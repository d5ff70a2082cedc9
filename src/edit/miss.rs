//! Explains a failed match, in time linear in the file: which real lines are nearest, and how they differ. What is
//! found here is only ever shown, never applied.

use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::Range;

use memchr::memmem;
use unicode_normalization::UnicodeNormalization;

use super::Source;
use super::find::occurs;
use super::splice::common_prefix;
use crate::error::{Code, Error};
use crate::text::{clip_around, count_lines, line_number_at, quote};

const SHOWN_LINES: usize = 12;
const SHOWN_CHARS: usize = 240;
const LISTED_MATCHES: usize = 20;

pub fn ambiguous(path: &str, text: &str, starts: impl Iterator<Item = usize>) -> Error {
    let (mut line, mut counted_to) = (1, 0);
    let mut lines: Vec<String> = (starts.take(LISTED_MATCHES + 1))
        .map(|start| {
            line += line_number_at(&text[counted_to..], start - counted_to) - 1;
            counted_to = start;
            line.to_string()
        })
        .collect();
    let (over, more) = if lines.len() > LISTED_MATCHES {
        ("more than ", ", …")
    } else {
        ("", "")
    };
    lines.truncate(LISTED_MATCHES);
    let count = lines.len();
    lines.dedup();
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    Code::AmbiguousMatch.error(format!(
        "The old text occurs {over}{count} times in {path}, at {noun} {}{more}. Include more of the text around the one \
         you mean.",
        lines.join(", ")
    ))
}

pub fn no_match(source: Source, text: &str, old: &str, new: &str) -> Error {
    let explanation = explain(text, old, new);
    let error = Code::NoMatch.error(format!("No match in {}. {explanation}", source.path));
    source.with_encoding_note(error)
}

fn explain(text: &str, old: &str, new: &str) -> String {
    if text.is_empty() {
        return "The file is empty.".into();
    }
    if without_line_numbers(old).is_some_and(|bare| occurs(&bare, text)) {
        return "The old text includes line numbers, which are not part of the file. Send it without them.".into();
    }
    let unescaped = old
        .replace("\\n", "\n")
        .replace("\\t", "\t")
        .replace("\\\"", "\"");
    if unescaped != old && occurs(&unescaped, text) {
        return "The old text has backslash escapes where the file has real line breaks, tabs or quotes. Send those \
                characters themselves."
            .into();
    }
    if let Some(lines) = same_but_for_style(text, old) {
        let (difference, advice) = name_difference(&text[lines.clone()], old);
        let (label, verb) = label(text, &lines);
        return format!(
            "{label} {verb} the same except that {difference}:\n{}{advice}",
            show(text, &lines, old)
        );
    }
    let done = (new.trim().len() >= 8)
        .then(|| memmem::find(text.as_bytes(), new.as_bytes()))
        .flatten();
    let done = done.map_or(String::new(), |at| {
        format!(
            " The new text is already at line {}, so this edit may have been made before.",
            line_number_at(text, at)
        )
    });
    let Some(lines) = most_similar(text, old) else {
        return format!(
            "Nothing in it is close to the old text.{done} Read the file and copy the text from it."
        );
    };
    let (label, verb) = label(text, &lines);
    let difference = first_difference(text, &lines, old).unwrap_or_default();
    format!(
        "{label} {verb} the nearest:\n{}{difference}Copy the text exactly as the file has it.{done}",
        show(text, &lines, old)
    )
}

fn without_line_numbers(old: &str) -> Option<String> {
    fn strip(line: &str) -> Option<&str> {
        let line = line.trim_start_matches(' ');
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
        rest.strip_prefix(['\t', ':', '|', '→'])
            .filter(|_| rest.len() < line.len())
    }
    old.split_inclusive('\n').map(strip).collect()
}

/// The plain character that `c` is commonly mistaken for.
fn plain(c: char) -> char {
    match c {
        '‘' | '’' | '‚' | '′' => '\'',
        '“' | '”' | '„' | '″' => '"',
        '‐' | '‑' | '‒' | '–' | '—' | '−' => '-',
        _ => c,
    }
}

fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}' | '\u{AD}'
    )
}

/// Appends `line` without white space, case or typography.
fn push_essence(line: &str, out: &mut Vec<u8>) {
    if line.is_ascii() {
        return out.extend(
            line.bytes()
                .filter(|byte| !byte.is_ascii_whitespace())
                .map(|byte| byte.to_ascii_lowercase()),
        );
    }
    for c in line
        .nfc()
        .filter(|&c| !c.is_whitespace() && !is_invisible(c))
        .map(plain)
        .flat_map(char::to_lowercase)
    {
        out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// The whole lines that hold `old` once style is set aside.
fn same_but_for_style(text: &str, old: &str) -> Option<Range<usize>> {
    let (mut needle, mut essence) = (Vec::new(), Vec::new());
    push_essence(old, &mut needle);
    let finder = Some(memmem::Finder::new(&needle)).filter(|_| !needle.is_empty())?;
    // The essence is searched a stretch at a time. Each line in the stretch has its end there, and its place in the text.
    let (mut lines, mut end): (Vec<(usize, Range<usize>)>, usize) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let before = essence.len();
        push_essence(line, &mut essence);
        end += line.len();
        lines.extend((essence.len() > before).then(|| (essence.len(), end - line.len()..end)));
        if essence.len() < 2 * needle.len() + 64 * 1024 && end < text.len() {
            continue;
        }
        let holding = |offset: usize| lines.partition_point(|(end, _)| *end <= offset);
        if let Some(found) = finder.find(&essence) {
            return Some(
                lines[holding(found)].1.start..lines[holding(found + needle.len() - 1)].1.end,
            );
        }
        let spent = essence.len().saturating_sub(needle.len());
        lines.drain(..holding(spent));
        lines.iter_mut().for_each(|(end, _)| *end -= spent);
        essence.drain(..spent);
    }
    None
}

fn name_difference(real: &str, old: &str) -> (&'static str, &'static str) {
    let has = |text: &str, test: &dyn Fn(char) -> bool| text.chars().any(test);
    let differs = |test: &dyn Fn(char) -> bool| has(real, test) != has(old, test);
    let same_with =
        |fold: &dyn Fn(&str) -> String| fold(real).contains(fold(old).trim_matches('\n'));
    let by_line = |trim: fn(&str) -> &str| {
        move |text: &str| text.lines().map(trim).collect::<Vec<_>>().join("\n")
    };
    let is_quote = |c| plain(c) != c && plain(c) != '-';
    let copy = "Copy the text exactly as shown.";

    if old.contains("\r\n") && !real.contains('\r') {
        (
            "the file's lines end in LF, not CRLF",
            "Send the old text with plain line breaks.",
        )
    } else if old.ends_with('\r') {
        ("the old text ends in the CR of a CRLF", "Leave the CR out.")
    } else if same_with(&|text| text.replace("\r\n", "\n")) {
        (
            "the line breaks before or after the text differ",
            "Leave them out of the old text.",
        )
    } else if same_with(&by_line(str::trim_end)) {
        (
            "the trailing white space differs (· marks a trailing space)",
            copy,
        )
    } else if real.contains('\t') && !old.contains('\t') {
        (
            "the file has tabs (shown as →) where the old text has spaces",
            "Send the old text with tabs.",
        )
    } else if old.contains('\t') && !real.contains('\t') {
        (
            "the file has spaces where the old text has tabs",
            "Send the old text with spaces.",
        )
    } else if same_with(&by_line(str::trim)) {
        ("the indentation differs", copy)
    } else if differs(&is_quote) && has(real, &is_quote) {
        (
            "the file has typographic quotes where the old text has plain ones",
            copy,
        )
    } else if differs(&is_quote) {
        (
            "the file has plain quotes where the old text has typographic ones",
            copy,
        )
    } else if differs(&|c| plain(c) != c) {
        (
            "one has a typographic dash where the other has a plain hyphen",
            copy,
        )
    } else if differs(&|c| is_invisible(c) || (c.is_whitespace() && !c.is_ascii())) {
        (
            "one has a non-breaking space or an invisible character (shown by its code)",
            "Send the character itself.",
        )
    } else if same_with(&|text| text.nfc().collect()) {
        (
            "the accents are composed differently (Unicode normal form)",
            "Choose old text without the accented letters.",
        )
    } else if same_with(&|text| text.split_whitespace().collect()) {
        ("the white space or blank lines differ", copy)
    } else if same_with(&str::to_lowercase) {
        ("upper and lower case differ", copy)
    } else {
        ("white space, case or punctuation differ", copy)
    }
}

/// The run of lines, as many as `old` has, that shares the largest part of its three-byte sequences with it.
fn most_similar(text: &str, old: &str) -> Option<Range<usize>> {
    const SLOTS: usize = 1 << 18;
    fn grams(line: &str) -> impl ExactSizeIterator<Item = usize> {
        let slot = |gram: &[u8]| {
            u32::from_le_bytes([gram[0], gram[1], gram[2], 0]).wrapping_mul(0x9E37_79B1) >> 14
        };
        line.trim_ascii()
            .as_bytes()
            .windows(3)
            .map(move |gram| slot(gram) as usize)
    }
    let (mut wanted, mut held) = (vec![0u32; SLOTS], vec![0u32; SLOTS]);
    let wanted_total = old
        .lines()
        .flat_map(grams)
        .inspect(|&slot| wanted[slot] += 1)
        .count();
    let height = count_lines(old.trim_matches('\n')).max(1);

    let mut window = VecDeque::new();
    let (mut shared, mut total, mut start, mut end) = (0usize, 0, 0, 0);
    let mut best = (0.4, None);
    for line in text.split_inclusive('\n') {
        for slot in grams(line).filter(|&slot| wanted[slot] > 0) {
            held[slot] += 1;
            shared += usize::from(held[slot] <= wanted[slot]);
        }
        (total, end) = (total + grams(line).len(), end + line.len());
        window.push_back(line);
        if let Some(gone) = (window.len() > height)
            .then(|| window.pop_front())
            .flatten()
        {
            for slot in grams(gone).filter(|&slot| wanted[slot] > 0) {
                shared -= usize::from(held[slot] <= wanted[slot]);
                held[slot] -= 1;
            }
            (total, start) = (total - grams(gone).len(), start + gone.len());
        }
        // The old text may be only part of a line, so what the lines have besides counts for little.
        let score = shared as f64 / (wanted_total as f64 + 0.1 * (total - shared) as f64);
        if score > best.0 {
            best = (score, Some(start..end));
        }
    }
    best.1
}

fn first_difference(text: &str, lines: &Range<usize>, old: &str) -> Option<String> {
    let pairs = text[lines.clone()]
        .lines()
        .zip(old.trim_matches('\n').lines());
    let (index, (real, sent)) = pairs
        .enumerate()
        .find(|(_, (real, sent))| !real.contains(sent.trim()))?;
    let (real, sent) = (real.trim(), sent.trim());
    let at = common_prefix(real, sent);
    let line = line_number_at(text, lines.start) + index;
    let (real, sent) = (
        quote(&clip_around(real, at, 100)),
        quote(&clip_around(sent, at, 100)),
    );
    Some(format!(
        "Line {line} has {real} where the old text has {sent}. "
    ))
}

fn label(text: &str, lines: &Range<usize>) -> (String, &'static str) {
    let first = line_number_at(text, lines.start);
    match count_lines(&text[lines.clone()]) {
        0 | 1 => (format!("Line {first}"), "is"),
        count => (format!("Lines {first}-{}", first + count - 1), "are"),
    }
}

/// The lines, numbered, with white space made visible. Of many, those from just before the first that differs.
fn show(text: &str, lines: &Range<usize>, old: &str) -> String {
    let region = &text[lines.clone()];
    let agreed = region
        .lines()
        .zip(old.trim_matches('\n').lines())
        .take_while(|(real, sent)| real.ends_with(sent))
        .count();
    let skip = agreed
        .saturating_sub(2)
        .min(count_lines(region).saturating_sub(SHOWN_LINES));
    let opening = old.split_whitespace().next().unwrap_or_default();
    let mut shown = String::new();
    for (line, number) in region
        .lines()
        .zip(line_number_at(text, lines.start)..)
        .skip(skip)
        .take(SHOWN_LINES)
    {
        let line = clip_around(line, line.find(opening).unwrap_or(0), SHOWN_CHARS);
        let _ = write!(shown, "{number}\t");
        for (at, c) in line.char_indices() {
            let _ = match c {
                '\t' => shown.write_char('→'),
                ' ' if at >= line.trim_end().len() => shown.write_char('·'),
                _ if is_invisible(c) || (c.is_whitespace() && c != ' ') => {
                    write!(shown, "<U+{:04X}>", c as u32)
                }
                _ => shown.write_char(c),
            };
        }
        shown.push('\n');
    }
    shown
}
