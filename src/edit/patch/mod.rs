//! The patch format that OpenAI's models write: `parse` reads it and `apply` applies one file's hunks.

mod apply;
mod parse;

pub use apply::apply;
pub use parse::parse;

#[derive(Debug, PartialEq, Eq)]
pub struct FilePatch<'a> {
    pub path: &'a str,
    pub action: Action<'a>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Action<'a> {
    Add {
        content: String,
    },
    Delete,
    Update {
        move_to: Option<&'a str>,
        hunks: Vec<Hunk<'a>>,
    },
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Hunk<'a> {
    /// Lines that come before the hunk in the file, outermost first.
    pub anchors: Vec<&'a str>,
    pub lines: Vec<Line<'a>>,
    pub at_end: bool,
    /// It came with a unified diff's line numbers, which are not used.
    pub is_numbered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    Keep(&'a str),
    Remove(&'a str),
    Add(&'a str),
}

impl<'a> Hunk<'a> {
    /// The lines that the hunk expects to find.
    pub fn old_lines(&self) -> Vec<&'a str> {
        let old = self.lines.iter().filter_map(|line| match *line {
            Line::Keep(text) | Line::Remove(text) => Some(text),
            Line::Add(_) => None,
        });
        old.collect()
    }

    pub fn added_lines(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter_map(|line| match *line {
            Line::Add(text) => Some(text),
            Line::Keep(_) | Line::Remove(_) => None,
        })
    }

    pub fn is_context_only(&self) -> bool {
        self.lines.iter().all(|line| matches!(line, Line::Keep(_)))
    }

    fn new_lines(&self) -> Vec<&'a str> {
        let new = self.lines.iter().filter_map(|line| match *line {
            Line::Keep(text) | Line::Add(text) => Some(text),
            Line::Remove(_) => None,
        });
        new.collect()
    }
}
