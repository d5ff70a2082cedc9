//! Holds all of one output, in case it turns out to be too long to show.
//!
//! Short output stays in memory, and the rest goes to a file as it arrives. Unless the spool is saved, that file is
//! removed with it.

use std::io::Write;
use std::sync::Arc;

use memchr::memchr_iter;
use tempfile::NamedTempFile;

use super::{Chunk, SavedOutputs};
use crate::error::{At, Result};
use crate::limits::KIB;
use crate::text::{line_start, with_visible_nuls};

const MAX_PENDING_BYTES: usize = 256 * KIB;
const NAME: &str = "The file for the output";

pub struct Spool {
    outputs: Arc<SavedOutputs>,
    /// The text that follows what has been written.
    pending: String,
    /// After a failure, the text is only counted.
    file: Result<Option<NamedTempFile>>,
    file_bytes: usize,
    is_file_full: bool,
    chars: usize,
    line_breaks: usize,
    /// What has been written ends inside a line.
    is_mid_line: bool,
}

pub struct Saved {
    /// Where the output is, or why it could not be saved.
    pub path: Result<String>,
    /// The limit that the output passed, if only its start was saved.
    pub cut_at_bytes: Option<usize>,
    /// Of all the output.
    pub chars: usize,
    pub lines: usize,
}

impl Spool {
    pub fn new(outputs: &Arc<SavedOutputs>) -> Self {
        Self {
            outputs: outputs.clone(),
            pending: String::new(),
            file: Ok(None),
            file_bytes: 0,
            is_file_full: false,
            chars: 0,
            line_breaks: 0,
            is_mid_line: false,
        }
    }

    /// Gives what has been gathered, and starts again.
    pub(super) fn take(&mut self) -> Self {
        let empty = Self::new(&self.outputs);
        std::mem::replace(self, empty)
    }

    pub(super) fn add(&mut self, chunk: Chunk) {
        if chunk.redraws {
            let finished = line_start(&self.pending, self.pending.len());
            self.pending.truncate(finished);
            // What is in the file cannot be taken back.
            self.end_line();
        }
        self.push(chunk.text);
    }

    pub fn push(&mut self, text: &str) {
        self.pending.push_str(text);
        if self.pending.len() <= MAX_PENDING_BYTES {
            return;
        }
        // An unfinished line may yet be drawn again, so it waits unless it is all that there is.
        match line_start(&self.pending, self.pending.len()) {
            0 => self.flush(self.pending.len()),
            finished => self.flush(finished),
        }
    }

    /// Makes the next text start on a line of its own.
    pub fn end_line(&mut self) {
        let is_mid_line = match self.pending.as_str() {
            "" => self.is_mid_line,
            pending => !pending.ends_with('\n'),
        };
        if is_mid_line {
            self.pending.push('\n');
        }
    }

    /// Passes on the first `bytes` of the pending text.
    fn flush(&mut self, bytes: usize) {
        let mut pending = std::mem::take(&mut self.pending);
        let text = &pending[..bytes];
        self.chars += text.chars().count();
        self.line_breaks += memchr_iter(b'\n', text.as_bytes()).count();
        if !text.is_empty() {
            self.is_mid_line = !text.ends_with('\n');
        }
        if let Err(error) = self.write(text) {
            self.file = Err(error);
        }
        pending.drain(..bytes);
        self.pending = pending;
    }

    fn write(&mut self, text: &str) -> Result<()> {
        let Ok(file) = &mut self.file else {
            return Ok(());
        };
        if self.is_file_full {
            return Ok(());
        }
        let file = match file {
            Some(file) => file,
            None => file.insert(self.outputs.create_file()?),
        };
        // With a NUL in it, the file would be refused as binary.
        let text = with_visible_nuls(text);
        let room = self.outputs.max_file_bytes - self.file_bytes;
        let fitting = &text[..text.floor_char_boundary(room)];
        file.as_file().write_all(fitting.as_bytes()).at(NAME)?;
        self.file_bytes += fitting.len();
        self.is_file_full = fitting.len() < text.len();
        Ok(())
    }

    pub fn save(mut self) -> Saved {
        self.flush(self.pending.len());
        let path = match self.file {
            Ok(Some(file)) => self.outputs.keep(file, self.file_bytes),
            Ok(None) => unreachable!("a flush makes the file, or fails"),
            Err(error) => Err(error),
        };
        Saved {
            path,
            cut_at_bytes: self.is_file_full.then_some(self.outputs.max_file_bytes),
            chars: self.chars,
            lines: self.line_breaks + usize::from(self.is_mid_line),
        }
    }
}
