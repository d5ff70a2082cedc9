//! ```text
//! patch  = "*** Begin Patch" file+ "*** End Patch"+         optionally inside a heredoc or a code fence
//!        | a unified diff, with or without those two lines
//! file   = "*** Add File: " path ("+" line)*
//!        | "*** Delete File: " path
//!        | "*** Update File: " path ["*** Move to: " path] hunk*
//! hunk   = ("@@" [anchor])* ((" " | "-" | "+") line)+ ["*** End of File"]
//! ```
//!
//! A marker is a line that starts with `@@` or with one of the `***` phrases. It may be indented. In an updated file
//! that makes it look like a line of context, which is what it is taken for if the file has such a line.

use super::hunk::LINE_FORMS;
use super::reader::{MAX_FILES, Reader, check_size, too_large};
use super::{Action, FilePatch, Hunk, unified};
use crate::error::{Code, Result};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";
const HEADERS: &str =
    "\"*** Add File: path\", \"*** Update File: path\" or \"*** Delete File: path\"";
/// Two for each file, and as many again for context that looks like a header.
const MAX_NAMED_PATHS: usize = 4 * MAX_FILES;

/// Tells whether the file at a path has a line, which is given trimmed.
pub type HasLine<'f> = &'f mut dyn FnMut(&str, &str) -> Result<bool>;

enum Format {
    Marked,
    Unified,
}

pub fn parse<'a>(patch: &'a str, has_line: HasLine) -> Result<Vec<FilePatch<'a>>> {
    let mut reader = Reader::new(patch);
    let files = match unwrap(&mut reader)? {
        Format::Unified => unified::files(reader)?,
        Format::Marked => Parser { reader, has_line }.files()?,
    };
    if files.is_empty() {
        return Err(Code::InvalidArgument.error(format!(
            "The patch changes no file. Start each file with {HEADERS}."
        )));
    }
    Ok(files)
}

/// Every path that the patch may touch, found without a look at any file. So context that looks like a header counts.
pub fn named_paths(patch: &str) -> Result<Vec<String>> {
    let mut reader = Reader::new(patch);
    if let Format::Marked = unwrap(&mut reader)? {
        return Ok(header_paths(&reader)?.into_iter().map(Into::into).collect());
    }
    let mut paths = Vec::new();
    for file in unified::files(reader)? {
        paths.push(file.path.to_string());
        paths.extend(file.destination().map(Into::into));
    }
    Ok(paths)
}

fn header_paths<'a>(reader: &Reader<'a>) -> Result<Vec<&'a str>> {
    let mut paths = Vec::new();
    for line in reader.rest() {
        for header in [ADD, DELETE, UPDATE, MOVE] {
            paths.extend(line.trim_start().strip_prefix(header).map(str::trim));
        }
        if paths.len() > MAX_NAMED_PATHS {
            return Err(too_large());
        }
    }
    Ok(paths)
}

pub fn is_marker(line: &str) -> bool {
    let starts = ["@@", BEGIN, END, ADD, DELETE, UPDATE, MOVE, END_OF_FILE];
    let line = line.trim_start();
    starts.iter().any(|start| line.starts_with(start))
}

/// Leaves the reader with only the files of the patch.
fn unwrap(reader: &mut Reader) -> Result<Format> {
    reader.skip_blank();
    let opening = reader.next_if(|line| line.contains("<<") || line.starts_with("```"));
    reader.skip_blank();
    if reader.next_if(|line| line.trim() == BEGIN).is_some() {
        cut_at_end_marker(reader, opening.is_some())?;
        reader.skip_blank();
        remove_indentation(reader);
        if unified::starts_file(reader.rest()) {
            return Ok(Format::Unified);
        }
        return Ok(Format::Marked);
    }
    if let Some(opening) = opening {
        cut_at_closing(reader, opening);
    }
    if unified::skip_to_first_file(reader) {
        return Ok(Format::Unified);
    }
    reader.next();
    Err(reader.unexpected(&format!(
        "A patch starts with the line \"{BEGIN}\", then {HEADERS}."
    )))
}

fn cut_at_end_marker(reader: &mut Reader, is_wrapped: bool) -> Result<()> {
    // A heredoc or a fence may close on the lines after the end marker.
    let searched_lines = if is_wrapped { 3 } else { 1 };
    let end_marker = reader
        .rest()
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, line)| !line.trim().is_empty())
        .take(searched_lines)
        .find(|(_, line)| line.trim() == END);
    let Some((end, _)) = end_marker else {
        let advice = if reader.rest().iter().any(|line| line.trim() == END) {
            "Remove what follows it."
        } else {
            "Was it cut short?"
        };
        return Err(Code::InvalidArgument.error(format!(
            "The last line of a patch must be \"{END}\". {advice}"
        )));
    };
    reader.lines.truncate(reader.taken + end);
    while reader.rest().last() == Some(&END) {
        reader.lines.pop();
    }
    Ok(())
}

/// Drops the line that closes the fence or the heredoc that `opening` began.
fn cut_at_closing(reader: &mut Reader, opening: &str) {
    let is_blank = |line: &&str| line.trim().is_empty();
    let Some(last) = reader.rest().iter().rposition(|line| !is_blank(line)) else {
        return;
    };
    let closing = reader.rest()[last].trim_end();
    if !closing.starts_with([' ', '-', '+']) && opening.contains(closing) {
        reader.lines.truncate(reader.taken + last);
    }
}

/// For a patch that is indented as a whole. No other patch can be so, since a line that changes something is not.
fn remove_indentation(reader: &mut Reader) {
    let first = reader.peek().unwrap_or_default();
    let indentation = &first[..first.len() - first.trim_start().len()];
    let is_indented = |line: &&str| line.starts_with(indentation) || line.trim().is_empty();
    if indentation.is_empty() || !reader.rest().iter().all(is_indented) {
        return;
    }
    for line in &mut reader.lines[reader.taken..] {
        *line = line.strip_prefix(indentation).unwrap_or_default();
    }
}

struct Parser<'a, 'f> {
    reader: Reader<'a>,
    has_line: HasLine<'f>,
}

impl<'a> Parser<'a, '_> {
    fn files(mut self) -> Result<Vec<FilePatch<'a>>> {
        header_paths(&self.reader)?;
        let mut files = Vec::new();
        loop {
            // Models repeat these markers, and send several patches as one.
            self.reader
                .skip_while(|line| ["", BEGIN, END].contains(&line.trim()));
            let Some(header) = self.reader.next() else {
                return Ok(files);
            };
            files.push(self.file(header.trim_start())?);
            check_size(&files)?;
        }
    }

    fn file(&mut self, header: &'a str) -> Result<FilePatch<'a>> {
        let (path, action) = if let Some(rest) = header.strip_prefix(ADD) {
            (self.path(rest)?, self.added()?)
        } else if let Some(rest) = header.strip_prefix(DELETE) {
            (self.path(rest)?, Action::Delete { hunks: Vec::new() })
        } else if let Some(rest) = header.strip_prefix(UPDATE) {
            let path = self.path(rest)?;
            (path, self.updated(path)?)
        } else {
            return Err(self.reader.unexpected(&format!("Expected {HEADERS}.")));
        };
        Ok(FilePatch {
            path: path.into(),
            action,
            mode: None,
        })
    }

    fn path(&self, rest: &'a str) -> Result<&'a str> {
        let path = rest.trim();
        if path.is_empty() {
            return Err(self.reader.unexpected("Put a path after the colon."));
        }
        Ok(path)
    }

    fn added(&mut self) -> Result<Action<'a>> {
        let reader = &mut self.reader;
        let mut content = String::new();
        let mut empty_lines = 0;
        while let Some(line) = reader.next_if(|line| !line.trim_start().starts_with("***")) {
            if line.is_empty() {
                empty_lines += 1;
                continue;
            }
            let Some(text) = line.strip_prefix('+') else {
                return Err(reader.unexpected("Every line of an added file starts with +."));
            };
            content.push_str(&"\n".repeat(empty_lines));
            empty_lines = 0;
            content.push_str(text);
            content.push('\n');
        }
        reader.next_if(|line| line.trim() == END_OF_FILE);
        Ok(Action::Add { content })
    }

    fn updated(&mut self, path: &str) -> Result<Action<'a>> {
        let move_to = match self.take_marker(path, MOVE)? {
            Some(rest) => Some(self.path(rest)?.into()),
            None => None,
        };
        unified::skip_names_of(path, &mut self.reader);
        let mut hunks = Vec::new();
        while let Some(hunk) = self.hunk(path)? {
            hunks.push(hunk);
        }
        if move_to.is_none() && hunks.is_empty() {
            let expected = "An updated file needs a line that starts with - or +.";
            return Err(self.reader.unexpected(expected));
        }
        Ok(Action::Update { move_to, hunks })
    }

    fn hunk(&mut self, path: &str) -> Result<Option<Hunk<'a>>> {
        let mut hunk = Hunk::default();
        loop {
            if hunk.lines.is_empty()
                && let Some(rest) = self.take_marker(path, "@@")?
            {
                hunk.read_header(rest);
                continue;
            }
            if self.marker(path)?.is_some() {
                break;
            }
            let Some(line) = self.reader.next() else {
                break;
            };
            if !hunk.read_line(line) {
                return Err(self.reader.unexpected(LINE_FORMS));
            }
        }
        hunk.at_end = self.take_marker(path, END_OF_FILE)?.is_some();
        if hunk.lines.is_empty() {
            return Ok(None);
        }
        Ok(Some(hunk))
    }

    /// The next line without its indentation, if it is a marker and not a line of the file at `path`.
    fn marker(&mut self, path: &str) -> Result<Option<&'a str>> {
        let Some(line) = self.reader.peek() else {
            return Ok(None);
        };
        if line.starts_with("***") {
            return Ok(Some(line));
        }
        if !is_marker(line) || (line.starts_with(' ') && (self.has_line)(path, line.trim())?) {
            return Ok(None);
        }
        Ok(Some(line.trim_start()))
    }

    /// Takes the next line if it is a marker that begins with `start`, and gives the rest of it.
    fn take_marker(&mut self, path: &str, start: &str) -> Result<Option<&'a str>> {
        let marker = self.marker(path)?;
        let rest = marker.and_then(|marker| marker.strip_prefix(start));
        if rest.is_some() {
            self.reader.next();
        }
        Ok(rest)
    }
}

#[cfg(test)]
mod tests {
    use super::super::hunk::Line;
    use super::*;

    fn parse(patch: &str) -> Result<Vec<FilePatch<'_>>> {
        super::parse(patch, &mut |_, _| Ok(false))
    }

    #[test]
    fn reads_every_kind_of_section_inside_a_heredoc() {
        let patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a\n+x\n\n+y\n\n*** Delete File: b\n\
                     *** Update File: c\n*** Move to: d\n@@ class C\n@@ def f\n k\n\n-o\n+n\n*** End of File\n\
                     *** End Patch\nEOF\n";
        let lines = vec![
            Line::Keep("k"),
            Line::Keep(""),
            Line::Remove("o"),
            Line::Add("n"),
        ];
        let hunks = vec![Hunk {
            anchors: vec!["class C", "def f"],
            lines,
            at_end: true,
            ..Hunk::default()
        }];
        let file = |path: &'static str, action| FilePatch {
            path: path.into(),
            action,
            mode: None,
        };
        let content = "x\n\ny\n".into();
        let move_to = Some("d".into());
        let expected = [
            file("a", Action::Add { content }),
            file("b", Action::Delete { hunks: Vec::new() }),
            file("c", Action::Update { move_to, hunks }),
        ];
        assert_eq!(parse(patch).unwrap(), expected);
    }

    #[test]
    fn an_error_gives_the_line_and_the_valid_forms() {
        let error =
            parse("*** Begin Patch\n*** Update File: a\n@@\noops\n*** End Patch").unwrap_err();
        let expected = "Line 4 of the patch is \"oops\". \
                        In a hunk, a line starts with a space (keep), - (remove) or + (add).";
        assert_eq!(error.message, expected);
    }
}
