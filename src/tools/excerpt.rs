//! Shows text that may be too long for the budget: its start and its end, below a line that says how much is missing
//! and which file has all of it.

use std::borrow::Cow;

use memchr::memchr_iter;

use super::Budget;
use super::outcome::add_notes;
use crate::process::{MARKER, Saved, Spool};
use crate::text::{counted, human_size, line_start};

/// One part of the text, such as a stream. Each gets an equal share of the room, if it needs that much.
pub struct Section<'a> {
    pub heading: &'static str,
    pub text: Cow<'a, str>,
}

pub struct LongText<'a> {
    pub sections: Vec<Section<'a>>,
    /// A section has lost its middle already, where it has a [`MARKER`].
    pub has_gap: bool,
    pub notes: Vec<String>,
    /// A model with a provider's tools may have none of ours to read the saved file with.
    pub suggests_tools: bool,
}

pub struct Shown {
    pub text: String,
    pub is_cut: bool,
    /// The file that has what was cut.
    pub path: Option<String>,
}

impl LongText<'_> {
    /// `spool` has all of the text. There is one whenever there is a budget.
    pub fn show(mut self, budget: Budget, spool: Option<Spool>) -> Shown {
        self.sections.retain(|section| !section.text.is_empty());
        let mut whole = self.join(self.sections.iter().map(|section| &section.text));
        add_notes(&mut whole, &self.notes);
        let needs_saving = self.has_gap || !budget.fits(&whole);
        let Some(spool) = spool.filter(|_| needs_saving) else {
            return Shown {
                text: whole,
                is_cut: self.has_gap,
                path: None,
            };
        };

        let saved = spool.save();
        let room = budget.largest(0, whole.len(), |room| self.cut(room, &saved));
        Shown {
            text: self.cut(room, &saved),
            is_cut: true,
            path: saved.path.ok(),
        }
    }

    /// The text with at most `room` bytes of each section.
    fn cut(&self, room: usize, saved: &Saved) -> String {
        let mut excerpts = Vec::new();
        for section in &self.sections {
            excerpts.push(Excerpt::of(&section.text, room, self.has_gap));
        }
        let shown_chars: usize = excerpts.iter().map(Excerpt::chars).sum();
        // The file has the streams in the order of their arrival, so its lines match only those of a single section.
        let offset = match excerpts.as_slice() {
            [only] => Some(memchr_iter(b'\n', only.head.as_bytes()).count() + 1),
            _ => None,
        };
        let advice = match offset {
            _ if !self.suggests_tools => String::new(),
            Some(offset) if offset > 1 => format!(" for grep, or read_file with offset {offset}"),
            _ => " for grep, or read_file".into(),
        };
        let note = cut_note(saved.chars.saturating_sub(shown_chars), saved, &advice);
        let body = self.join(excerpts.iter().map(Excerpt::text));
        let mut text = format!("[{note}]\n{body}");
        add_notes(&mut text, &self.notes);
        text
    }

    /// Puts each of `texts` under its section's heading.
    fn join(&self, texts: impl Iterator<Item = impl AsRef<str>>) -> String {
        let mut joined = String::new();
        for (section, text) in self.sections.iter().zip(texts) {
            if !joined.is_empty() && !joined.ends_with('\n') {
                joined.push('\n');
            }
            joined.extend([section.heading, text.as_ref()]);
        }
        joined
    }
}

fn cut_note(cut_chars: usize, saved: &Saved, advice: &str) -> String {
    let cut = format!("Cut {} from the middle.", counted(cut_chars, "character"));
    let path = match &saved.path {
        Ok(path) => path,
        Err(error) => return format!("{cut} The output could not be saved. {error}"),
    };
    let lines = counted(saved.lines, "line");
    let what = match saved.cut_at_bytes {
        Some(bytes) => format!(
            "Only the first {} of the output ({lines})",
            human_size(bytes as u64)
        ),
        None => format!("The whole output ({lines})"),
    };
    format!("{cut} {what} is in {path}{advice}.")
}

struct Excerpt<'a> {
    head: &'a str,
    /// `None` if the head is the whole text.
    tail: Option<&'a str>,
}

impl<'a> Excerpt<'a> {
    fn of(text: &'a str, room: usize, may_have_gap: bool) -> Self {
        let (start, end) = match text.split_once(MARKER) {
            Some(around_gap) if may_have_gap => around_gap,
            _ if text.len() > room => (text, text),
            _ => {
                return Self {
                    head: text,
                    tail: None,
                };
            }
        };
        Self {
            head: head_of(start, room / 2),
            tail: Some(tail_of(end, room / 2)),
        }
    }

    fn chars(&self) -> usize {
        self.head.chars().count() + self.tail.unwrap_or_default().chars().count()
    }

    fn text(&self) -> String {
        let Some(tail) = self.tail else {
            return self.head.to_owned();
        };
        // The marker brings its own line breaks.
        let head = self.head.strip_suffix('\n').unwrap_or(self.head);
        [head, MARKER, tail].concat()
    }
}

/// Ends with a whole line, unless that would waste most of the room.
fn head_of(text: &str, max_bytes: usize) -> &str {
    let head = &text[..text.floor_char_boundary(max_bytes)];
    let whole_lines = &head[..line_start(head, head.len())];
    if whole_lines.len() >= head.len() / 2 {
        whole_lines
    } else {
        head
    }
}

/// Starts with a whole line, unless that would waste most of the room.
fn tail_of(text: &str, max_bytes: usize) -> &str {
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..];
    match tail.split_once('\n') {
        Some((_, whole_lines)) if whole_lines.len() >= tail.len() / 2 => whole_lines,
        _ => tail,
    }
}
