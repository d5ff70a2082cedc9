//! ```text
//! patch  = "*** Begin Patch" file+ "*** End Patch"          optionally inside a heredoc or a code fence
//! file   = "*** Add File: " path ("+" line)*
//!        | "*** Delete File: " path
//!        | "*** Update File: " path ["*** Move to: " path] hunk*
//! hunk   = ("@@" [anchor])* ((" " | "-" | "+") line)+ ["*** End of File"]
//! ```
//!
//! An empty line inside a hunk is an empty line of context, since models and editors drop the lone space.

use super::{Action, FilePatch, Hunk, Line};
use crate::error::{Code, Error, Result};
use crate::text::quote;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const HEADERS: &str =
    "\"*** Add File: path\", \"*** Update File: path\" or \"*** Delete File: path\"";
const MAX_FILES: usize = 500;
const MAX_HUNKS: usize = 2000;

pub fn parse(patch: &str) -> Result<Vec<FilePatch<'_>>> {
    let mut parser = Parser::new(patch)?;
    let mut files = Vec::new();
    while let Some(line) = parser.next_non_blank() {
        files.push(parser.file(line)?);
        if files.len() > MAX_FILES || parser.hunks > MAX_HUNKS {
            let limit = format!(
                "A patch may hold {MAX_FILES} files and {MAX_HUNKS} hunks. Split it into several."
            );
            return Err(Code::TooLarge.error(limit));
        }
    }
    if files.is_empty() {
        return Err(Code::InvalidArgument.error(format!(
            "The patch changes no file. Start each file with {HEADERS}."
        )));
    }
    Ok(files)
}

struct Parser<'a> {
    /// The patch up to its end marker.
    lines: Vec<&'a str>,
    taken: usize,
    hunks: usize,
}

impl<'a> Parser<'a> {
    fn new(patch: &'a str) -> Result<Self> {
        // Only a patch that is CRLF throughout loses its CRs; otherwise they belong to the lines that have them.
        let is_crlf = patch
            .trim_start()
            .split('\n')
            .next()
            .is_some_and(|first| first.ends_with('\r'));
        let lines = if is_crlf {
            patch.lines().collect()
        } else {
            patch.split('\n').collect()
        };
        let mut parser = Self {
            lines,
            taken: 0,
            hunks: 0,
        };

        let mut first = parser.next_non_blank().unwrap_or_default();
        let wrapped = first.contains("<<") || first.starts_with("```");
        if wrapped {
            first = parser.next_non_blank().unwrap_or_default();
        }
        if first.trim() != BEGIN {
            return Err(parser.unexpected(&format!(
                "A patch starts with the line \"{BEGIN}\", then {HEADERS}."
            )));
        }
        // A heredoc or a fence may close on the lines after the end marker.
        let searched_lines = if wrapped { 3 } else { 1 };
        let end_marker = parser
            .lines
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, line)| !line.trim().is_empty())
            .take(searched_lines)
            .find(|(_, line)| line.trim() == END);
        let Some((end, _)) = end_marker else {
            let advice = if parser.lines.iter().any(|line| line.trim() == END) {
                "Remove what follows it."
            } else {
                "Was it cut short?"
            };
            return Err(Code::InvalidArgument.error(format!(
                "The last line of a patch must be \"{END}\". {advice}"
            )));
        };
        parser.lines.truncate(end);
        Ok(parser)
    }

    fn next_if(&mut self, test: impl Fn(&str) -> bool) -> Option<&'a str> {
        let line = *self.lines.get(self.taken)?;
        if !test(line) {
            return None;
        }
        self.taken += 1;
        Some(line)
    }

    fn next_non_blank(&mut self) -> Option<&'a str> {
        while self.next_if(|line| line.trim().is_empty()).is_some() {}
        self.next_if(|_| true)
    }

    /// An error about the line just taken.
    fn unexpected(&self, expected: &str) -> Error {
        let line = self
            .lines
            .get(self.taken.saturating_sub(1))
            .copied()
            .unwrap_or_default();
        Code::InvalidArgument.error(format!(
            "Line {} of the patch is {}. {expected}",
            self.taken.max(1),
            quote(line)
        ))
    }

    fn path(&self, rest: &'a str) -> Result<&'a str> {
        let path = rest.trim();
        if path.is_empty() {
            return Err(self.unexpected("Put a path after the colon."));
        }
        Ok(path)
    }

    fn file(&mut self, header: &'a str) -> Result<FilePatch<'a>> {
        match header.trim_start().split_once(':') {
            Some(("*** Add File", path)) => Ok(FilePatch {
                path: self.path(path)?,
                action: self.added()?,
            }),
            Some(("*** Delete File", path)) => Ok(FilePatch {
                path: self.path(path)?,
                action: Action::Delete,
            }),
            Some(("*** Update File", path)) => Ok(FilePatch {
                path: self.path(path)?,
                action: self.updated()?,
            }),
            _ => Err(self.unexpected(&format!("Expected {HEADERS}."))),
        }
    }

    fn added(&mut self) -> Result<Action<'a>> {
        let mut content = String::new();
        let mut empty_lines = 0;
        while let Some(line) = self.next_if(|line| !line.starts_with("***")) {
            if line.is_empty() {
                empty_lines += 1;
                continue;
            }
            let Some(text) = line.strip_prefix('+') else {
                return Err(self.unexpected("Every line of an added file starts with +."));
            };
            content.push_str(&"\n".repeat(empty_lines));
            empty_lines = 0;
            content.push_str(text);
            content.push('\n');
        }
        self.next_if(is_end_of_file);
        Ok(Action::Add { content })
    }

    fn updated(&mut self) -> Result<Action<'a>> {
        const MOVE: &str = "*** Move to:";
        let move_to = match self.next_if(|line| line.starts_with(MOVE)) {
            Some(line) => Some(self.path(&line[MOVE.len()..])?),
            None => None,
        };
        let mut hunks = Vec::new();
        while let Some(hunk) = self.hunk()? {
            hunks.push(hunk);
        }
        self.hunks += hunks.len();
        if move_to.is_none() && hunks.iter().all(Hunk::is_context_only) {
            return Err(self.unexpected("An updated file needs a line that starts with - or +."));
        }
        Ok(Action::Update { move_to, hunks })
    }

    fn hunk(&mut self) -> Result<Option<Hunk<'a>>> {
        let mut hunk = Hunk::default();
        while let Some(line) = self.next_if(|line| line.is_empty() || line.starts_with("@@")) {
            let rest = line.strip_prefix("@@").unwrap_or_default();
            let anchor = rest.trim().trim_end_matches("@@").trim();
            if is_numbered(rest) {
                hunk.is_numbered = true;
            } else if !anchor.is_empty() {
                hunk.anchors.push(anchor);
            }
        }
        // Empty lines count only when more of the hunk follows; otherwise they just separate it from the next.
        let mut empty_lines = 0;
        while let Some(line) =
            self.next_if(|line| !line.starts_with("***") && !line.starts_with("@@"))
        {
            if line.is_empty() {
                empty_lines += 1;
                continue;
            }
            if line.starts_with("\\ No newline") {
                continue;
            }
            let line = match line.split_at_checked(1) {
                Some((" ", text)) => Line::Keep(text),
                Some(("-", text)) => Line::Remove(text),
                Some(("+", text)) => Line::Add(text),
                _ => {
                    return Err(self.unexpected(
                        "In a hunk, a line starts with a space (keep), - (remove) or + (add).",
                    ));
                }
            };
            hunk.lines
                .extend(std::iter::repeat_n(Line::Keep(""), empty_lines));
            empty_lines = 0;
            hunk.lines.push(line);
        }
        hunk.at_end = self.next_if(is_end_of_file).is_some();
        if hunk.lines.is_empty() {
            return Ok(None);
        }
        Ok(Some(hunk))
    }
}

fn is_end_of_file(line: &str) -> bool {
    line.trim() == "*** End of File"
}

/// As in a unified diff's `@@ -1,3 +1,4 @@`.
fn is_numbered(rest: &str) -> bool {
    rest.split_once("@@").is_some_and(|(range, _)| {
        range.contains('-') && range.bytes().all(|byte| b"-+, 0123456789".contains(&byte))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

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
            is_numbered: false,
        }];
        let expected = [
            FilePatch {
                path: "a",
                action: Action::Add {
                    content: "x\n\ny\n".into(),
                },
            },
            FilePatch {
                path: "b",
                action: Action::Delete,
            },
            FilePatch {
                path: "c",
                action: Action::Update {
                    move_to: Some("d"),
                    hunks,
                },
            },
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
