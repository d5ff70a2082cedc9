//! The lines of a patch, for both parsers to take one by one.

use super::{Action, FilePatch};
use crate::error::{Code, Error, Result};
use crate::text::quote;

pub const MAX_FILES: usize = 500;
const MAX_HUNKS: usize = 2000;

pub struct Reader<'a> {
    pub lines: Vec<&'a str>,
    pub taken: usize,
}

impl<'a> Reader<'a> {
    pub fn new(patch: &'a str) -> Self {
        // Only a patch that is CRLF throughout loses its CRs; otherwise they belong to the lines that have them.
        let first_line = patch.trim_start().split('\n').next().unwrap_or_default();
        let lines = if first_line.ends_with('\r') {
            patch.lines().collect()
        } else {
            patch.split_terminator('\n').collect()
        };
        Self { lines, taken: 0 }
    }

    /// The lines that have not been taken.
    pub fn rest(&self) -> &[&'a str] {
        &self.lines[self.taken..]
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.rest().first().copied()
    }

    pub fn next_if(&mut self, test: impl Fn(&str) -> bool) -> Option<&'a str> {
        let line = self.peek().filter(|line| test(line))?;
        self.taken += 1;
        Some(line)
    }

    pub fn next(&mut self) -> Option<&'a str> {
        self.next_if(|_| true)
    }

    pub fn skip_while(&mut self, test: impl Fn(&str) -> bool) {
        while self.next_if(&test).is_some() {}
    }

    pub fn skip_blank(&mut self) {
        self.skip_while(|line| line.trim().is_empty());
    }

    /// An error about the line just taken.
    pub fn unexpected(&self, expected: &str) -> Error {
        let number = self.taken.max(1);
        let line = self.lines.get(number - 1).copied().unwrap_or_default();
        Code::InvalidArgument.error(format!(
            "Line {number} of the patch is {}. {expected}",
            quote(line)
        ))
    }
}

pub fn check_size(files: &[FilePatch]) -> Result<()> {
    let count_hunks = |file: &FilePatch| match &file.action {
        Action::Add { .. } => 0,
        Action::Delete { hunks } | Action::Update { hunks, .. } => hunks.len(),
    };
    let hunks: usize = files.iter().map(count_hunks).sum();
    if files.len() > MAX_FILES || hunks > MAX_HUNKS {
        return Err(too_large());
    }
    Ok(())
}

pub fn too_large() -> Error {
    Code::TooLarge.error(format!(
        "A patch may hold {MAX_FILES} files and {MAX_HUNKS} hunks. Split it into several."
    ))
}
