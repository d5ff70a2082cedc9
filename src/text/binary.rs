//! Keeps NULs and binary data out of text that is meant to be read. Providers refuse the first, and the second costs
//! many tokens and says nothing.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr;

/// Binary data holds short lines that look like text by chance.
const MIN_TEXT_LINE_BYTES: usize = 24;
/// Fewer may be empty fields between separators.
const PADDING: &str = "\0\0\0\0\0\0\0\0";
/// A program that separates its fields with control characters uses fewer kinds than this.
const MIN_KINDS_OF_CONTROL: u32 = 5;

/// Writes each NUL as `␀`, which JavaScript also counts as one character.
pub fn with_visible_nuls(text: &str) -> Cow<'_, str> {
    match memchr(0, text.as_bytes()) {
        Some(_) => Cow::Owned(text.replace('\0', "␀")),
        None => Cow::Borrowed(text),
    }
}

/// Puts the line `notice` in the place of each run of binary lines. `text` has U+FFFD for what was not UTF-8.
pub fn without_binary<'a>(text: &'a str, notice: &str) -> Cow<'a, str> {
    let mut kept = String::new();
    let mut copied = 0;
    for run in suspect_runs(text) {
        if is_binary(&text[run.clone()]) {
            kept.extend([&text[copied..run.start], notice, "\n"]);
            copied = run.end;
        }
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    kept.push_str(&text[copied..]);
    Cow::Owned(kept)
}

/// The runs of lines that hold something other than text. Only a line of text that is not short ends a run.
fn suspect_runs(text: &str) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let mut current: Option<Range<usize>> = None;
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        if line.contains(|c| c == char::REPLACEMENT_CHARACTER || is_odd_control(c)) {
            current.get_or_insert(start..end).end = end;
        } else if line.len() >= MIN_TEXT_LINE_BYTES {
            runs.extend(current.take());
        }
        start = end;
    }
    runs.extend(current);
    runs
}

/// Bells, backspaces, tabs, line breaks, form feeds and escapes are all found in logs.
fn is_odd_control(c: char) -> bool {
    c < ' ' && !matches!(c, '\x07'..='\r' | '\x1B')
}

/// Text in another encoding has no control characters, and fields that are separated by some are valid UTF-8.
fn is_binary(run: &str) -> bool {
    let mut chars = 0;
    let mut invalid = 0;
    let mut controls = 0;
    let mut nuls = 0;
    let mut kinds_of_control = 0u32;
    for c in run.chars() {
        chars += 1;
        if c == char::REPLACEMENT_CHARACTER {
            invalid += 1;
        } else if is_odd_control(c) {
            controls += 1;
            nuls += usize::from(c == '\0');
            kinds_of_control |= 1 << u32::from(c);
        }
    }
    let is_dense = (invalid + controls) * 10 >= chars;
    let is_garbled = invalid > 0 && controls > nuls;
    let has_many_kinds = kinds_of_control.count_ones() >= MIN_KINDS_OF_CONTROL;
    is_dense && (is_garbled || has_many_kinds || run.contains(PADDING))
}
