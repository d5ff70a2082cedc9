//! The patterns of one ignore file, in gitignore syntax.

use std::sync::{Arc, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Cause, Code, Error, Result};
use crate::limits::MIB;

pub const MAX_FILE_BYTES: usize = 4 * MIB;
/// No path is longer. A pattern of this size always compiles.
const MAX_PATTERN_BYTES: usize = 4096;
/// Patterns are compiled in groups, because one regex has a size limit that some thousands of wildcards pass.
const GROUP_LINES: usize = 1024;

pub struct Patterns {
    text: Arc<str>,
    /// The same for the same text.
    pub id: u64,
    /// Compiling costs more than listing a folder, and a narrow glob never asks about most of them.
    exact: OnceLock<Vec<Gitignore>>,
    any_case: OnceLock<Vec<Gitignore>>,
}

impl Patterns {
    pub fn new(text: Arc<str>) -> Arc<Self> {
        Arc::new(Self {
            id: xxh3_64(text.as_bytes()),
            text,
            exact: OnceLock::new(),
            any_case: OnceLock::new(),
        })
    }

    /// What the last line that matches `path` says, with that line. `path` is relative to the patterns' folder.
    pub fn matched(&self, path: &str, is_folder: bool, ignores_case: bool) -> Match<&str> {
        let compiled = if ignores_case {
            &self.any_case
        } else {
            &self.exact
        };
        let groups = compiled.get_or_init(|| compile(&self.text, ignores_case));
        for group in groups.iter().rev() {
            let found = group.matched(path, is_folder);
            if !found.is_none() {
                return found.map(|glob| glob.original());
            }
        }
        Match::None
    }

    /// These patterns without a line that [`Self::matched`] gave.
    pub fn without(&self, unwanted: &str) -> Arc<Self> {
        let is_kept = |line: &&str| with_plain_braces(line).trim_end() != unwanted.trim_end();
        let kept: Vec<&str> = self.text.lines().filter(is_kept).collect();
        Self::new(kept.join("\n").into())
    }
}

/// The text of an ignore file, or `None` if it is empty.
pub fn text_of(bytes: &[u8], shown: &str) -> Result<Option<Arc<str>>> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{FEFF}');
    let is_too_long = |line: &str| line.len() > MAX_PATTERN_BYTES && !line.starts_with('#');
    if text.lines().any(is_too_long) {
        return Err(Code::TooLarge.error(format!(
            "{shown} has a pattern of over {MAX_PATTERN_BYTES} bytes."
        )));
    }
    Ok((!text.is_empty()).then(|| text.into()))
}

/// An ignore file that cannot be read is an error. Taking it for empty would show a model the secrets that it hides.
pub fn unknown_rules(error: Error) -> Error {
    error
        .within("The ignore rules cannot be read")
        .because(Cause::IgnoreFile)
}

fn compile(text: &str, ignores_case: bool) -> Vec<Gitignore> {
    let lines: Vec<&str> = text.lines().collect();
    let mut groups = Vec::new();
    for group in lines.chunks(GROUP_LINES) {
        compile_group(group, ignores_case, &mut groups);
    }
    groups
}

fn compile_group(lines: &[&str], ignores_case: bool, groups: &mut Vec<Gitignore>) {
    let mut builder = GitignoreBuilder::new(".");
    // This returns a result, but never fails.
    let _ = builder.case_insensitive(ignores_case);
    for line in lines {
        // Like git, go on past a line that means nothing.
        let _ = builder.add_line(None, &with_plain_braces(line));
    }
    match builder.build() {
        Ok(group) => groups.push(group),
        Err(_) if lines.len() > 1 => {
            let (first, second) = lines.split_at(lines.len() / 2);
            compile_group(first, ignores_case, groups);
            compile_group(second, ignores_case, groups);
        }
        // One line is never too large, so it is another that means nothing.
        Err(_) => {}
    }
}

/// To git a brace is a character like any other, but `ignore` would read `{a,b}` as a choice.
pub fn with_plain_braces(line: &str) -> String {
    let mut plain = String::new();
    let mut is_escaped = false;
    let mut in_class = false;
    for c in line.chars() {
        match c {
            _ if is_escaped => {}
            '[' | ']' => in_class = c == '[',
            '{' | '}' if !in_class => plain.push('\\'),
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
        plain.push(c);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_pattern_allowed_compiles() {
        for (piece, name) in [("a*", "a"), ("?", "b"), ("[^a]", "b"), ("**/a/", "a/")] {
            let count = MAX_PATTERN_BYTES / piece.len();
            let patterns = Patterns::new(piece.repeat(count).into());
            let path = name.repeat(count);
            for ignores_case in [false, true] {
                let found = patterns.matched(path.trim_end_matches('/'), true, ignores_case);
                assert!(found.is_ignore(), "{piece}");
            }
        }
    }
}
