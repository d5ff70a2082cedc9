//! One hunk, and how its lines are read. Both formats of patch write them the same way.

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Hunk<'a> {
    /// Lines that come before the hunk in the file, outermost first.
    pub anchors: Vec<&'a str>,
    pub lines: Vec<Line<'a>>,
    pub edges: Edges,
    /// An empty line of its context has the leading space.
    pub has_lone_space: bool,
    pub at_end: bool,
    pub numbers: Option<Numbers>,
    /// Whether the file is to end in a newline, if `\ No newline at end of file` says.
    pub final_newline: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    Keep(&'a str),
    Remove(&'a str),
    Add(&'a str),
}

/// How many bare empty lines come before and after a hunk's other lines. Each may be an empty line of context that has
/// lost its space, or may only set the hunk apart. The file tells which.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Edges {
    pub before: usize,
    pub after: usize,
}

/// From a unified diff's `@@ -3,2 +3,4 @@`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbers {
    /// The first old line. If there are no old lines, it is the line before the hunk.
    pub first: usize,
    pub old_count: usize,
    pub new_count: usize,
}

pub const LINE_FORMS: &str = "In a hunk, a line starts with a space (keep), - (remove) or + (add).";

impl<'a> Hunk<'a> {
    /// Takes in what follows the `@@` of a line.
    pub(super) fn read_header(&mut self, rest: &'a str) {
        self.edges = Edges::default();
        let ranges = rest.split_once("@@").map_or(rest, |(ranges, _)| ranges);
        if let Some(numbers) = Numbers::read(ranges) {
            self.numbers = Some(numbers);
            return;
        }
        let anchor = rest.trim().trim_end_matches("@@").trim();
        let is_broken_range = rest.contains("@@")
            && ranges.contains('-')
            && ranges.bytes().all(|byte| b"-+, 0123456789".contains(&byte));
        if !anchor.is_empty() && !is_broken_range {
            self.anchors.push(anchor);
        }
    }

    /// Takes in a line of the hunk's body. False if it has none of the [`LINE_FORMS`].
    pub(super) fn read_line(&mut self, line: &'a str) -> bool {
        if line.is_empty() {
            if self.lines.is_empty() {
                self.edges.before += 1;
            } else {
                self.edges.after += 1;
            }
            return true;
        }
        if line.starts_with("\\ No newline") {
            let is_about_old_text = matches!(self.lines.last(), Some(Line::Remove(_)));
            self.final_newline = Some(is_about_old_text);
            return true;
        }
        self.has_lone_space |= line == " ";
        let line = match line.split_at_checked(1) {
            Some((" ", text)) => Line::Keep(text),
            Some(("-", text)) => Line::Remove(text),
            Some(("+", text)) => Line::Add(text),
            _ => return false,
        };
        // Empty lines that more of the hunk follows can only be context.
        let empty_lines = std::mem::take(&mut self.edges.after);
        self.lines
            .extend(std::iter::repeat_n(Line::Keep(""), empty_lines));
        self.lines.push(line);
        true
    }

    /// The lines that the hunk expects to find.
    pub fn old_lines(&self) -> Vec<&'a str> {
        let old = self.lines.iter().filter_map(|line| match *line {
            Line::Keep(text) | Line::Remove(text) => Some(text),
            Line::Add(_) => None,
        });
        old.collect()
    }

    pub(super) fn new_lines(&self) -> Vec<&'a str> {
        let new = self.lines.iter().filter_map(|line| match *line {
            Line::Keep(text) | Line::Add(text) => Some(text),
            Line::Remove(_) => None,
        });
        new.collect()
    }

    pub fn added_lines(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter_map(|line| match *line {
            Line::Add(text) => Some(text),
            Line::Keep(_) | Line::Remove(_) => None,
        })
    }

    pub fn is_context_only(&self) -> bool {
        self.lines.iter().all(Line::is_kept)
    }

    pub(super) fn leading_context(&self) -> usize {
        self.lines.iter().take_while(|line| line.is_kept()).count()
    }

    pub(super) fn trailing_context(&self) -> usize {
        let from_end = self.lines.iter().rev();
        from_end.take_while(|line| line.is_kept()).count()
    }
}

impl Line<'_> {
    pub fn is_kept(&self) -> bool {
        matches!(self, Self::Keep(_))
    }
}

impl Numbers {
    /// Reads `-3,2 +3,4`.
    fn read(ranges: &str) -> Option<Self> {
        let (old, new) = ranges.trim().split_once(' ')?;
        let (first, old_count) = read_range(old.strip_prefix('-')?)?;
        let (_, new_count) = read_range(new.trim().strip_prefix('+')?)?;
        Some(Self {
            first,
            old_count,
            new_count,
        })
    }
}

/// The first line and the count, which is 1 if it is left out.
fn read_range(range: &str) -> Option<(usize, usize)> {
    let (first, count) = range.split_once(',').unwrap_or((range, "1"));
    let first: u32 = first.parse().ok()?;
    let count: u32 = count.parse().ok()?;
    Some((first as usize, count as usize))
}
