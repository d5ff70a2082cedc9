//! How far the block that a line opens reaches, judged by indentation, in any language.
//!
//! A block only chooses among several places where a hunk fits. If it is judged too long, a hunk is refused that could
//! have been placed. If it is judged too short, a second place is overlooked. So when in doubt it goes on.

/// A line that starts with one of these words continues or closes the statement above it.
const CONTINUATIONS: &[&str] = &[
    "else", "elif", "elsif", "except", "catch", "rescue", "finally", "where", "then", "do",
    "begin", "end", "fi", "done", "esac",
];
/// So do brackets, and the comments and attributes that lead up to the next statement.
const CONTINUING_MARKS: &[&str] = &["{", "}", ")", "]", ">", "</", "#", "/", "*", "@"];

/// A line that is not blank.
#[derive(Clone, Copy)]
struct Line<'a> {
    offset: usize,
    indent: usize,
    text: &'a str,
}

fn lines_from(text: &str, start: usize) -> impl Iterator<Item = Line<'_>> {
    let mut next = start;
    text[start..].split_inclusive('\n').filter_map(move |line| {
        let offset = next;
        next += line.len();
        let indent = line.len() - line.trim_start().len();
        let text = line.trim();
        (!text.is_empty()).then_some(Line {
            offset,
            indent,
            text,
        })
    })
}

/// Where the next statement or section starts, after the one whose first line is at `head`.
pub fn block_end(text: &str, head: usize) -> usize {
    let mut lines = lines_from(text, head);
    let Some(first) = lines.next() else {
        return text.len();
    };
    if let Some(depth) = section_depth(first) {
        let ends_section = |line: &Line| section_depth(*line).is_some_and(|next| next <= depth);
        return lines
            .find(ends_section)
            .map_or(text.len(), |line| line.offset);
    }
    // Between braces, a label or a string's text may be at the margin.
    let mut is_in_braces = first.text.ends_with('{');
    for line in lines.filter(|line| line.indent <= first.indent) {
        if line.text.starts_with('}') {
            is_in_braces = false;
        } else if !is_in_braces && starts_statement(line.text) {
            return line.offset;
        }
        is_in_braces |= line.text.ends_with('{');
    }
    text.len()
}

/// Where the block that holds the line at `head` ends.
pub fn enclosing_end(text: &str, head: usize) -> usize {
    let mut lines = lines_from(text, head);
    let level = lines.next().map_or(0, |first| first.indent);
    if level == 0 {
        return text.len();
    }
    let next = lines.find(|line| line.indent < level && starts_statement(line.text));
    next.map_or(text.len(), |line| line.offset)
}

pub fn opens_block(text: &str, head: usize) -> bool {
    let mut lines = lines_from(text, head);
    let (Some(first), Some(second)) = (lines.next(), lines.next()) else {
        return false;
    };
    second.indent > first.indent || second.text == "{" || section_depth(first).is_some()
}

/// Of the lines from `start` to `end`, the one in whose block the text after them lies.
pub fn head_of(text: &str, start: usize, end: usize) -> usize {
    let lines: Vec<Line> = lines_from(&text[..end], start).collect();
    if let Some(last) = lines.last()
        && opens_block(text, last.offset)
    {
        return last.offset;
    }
    let outermost = lines.iter().rev().min_by_key(|line| line.indent);
    outermost.map_or(start, |line| line.offset)
}

/// For a Markdown heading, or the `[name]` of an INI or TOML section.
fn section_depth(line: Line) -> Option<usize> {
    if line.indent > 0 {
        return None;
    }
    if line.text.starts_with('[') && line.text.ends_with(']') {
        return Some(1);
    }
    let title = line.text.trim_start_matches('#');
    let depth = line.text.len() - title.len();
    title.starts_with(' ').then_some(depth)
}

fn starts_statement(line: &str) -> bool {
    let is_access_label = ["public:", "protected:", "private:"].contains(&line);
    let continues = CONTINUING_MARKS.iter().any(|mark| line.starts_with(mark))
        || CONTINUATIONS
            .iter()
            .any(|word| starts_with_words(line, word));
    !continues && !is_access_label
}

pub fn starts_with_words(line: &str, words: &str) -> bool {
    line.strip_prefix(words)
        .is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}
