//! Both streams of a child as one text, in the order in which they arrived.

use std::sync::Arc;

use super::{Capture, Chunk, SavedOutputs, Spool};
use crate::process::Stream;

pub struct Transcript {
    text: Capture,
    spool: Option<Spool>,
    last_stream: Option<Stream>,
    /// Both streams have written to the unfinished line.
    is_line_shared: bool,
}

/// What a transcript has gathered.
#[derive(Default)]
pub struct Printed {
    /// The start and the end, if there was more than could be held.
    pub text: String,
    pub was_cut: bool,
    /// All of the text, ready to be saved.
    pub spool: Option<Spool>,
}

impl Transcript {
    pub fn new(max_bytes: usize, saved_outputs: Option<&Arc<SavedOutputs>>) -> Self {
        Self {
            text: Capture::new(max_bytes),
            spool: saved_outputs.map(Spool::new),
            last_stream: None,
            is_line_shared: false,
        }
    }

    pub fn add(&mut self, mut chunk: Chunk) {
        let is_mid_line = self.text.held().ends_with(|c| c != '\n');
        let is_other_stream = self.last_stream != Some(chunk.stream);
        self.is_line_shared = is_mid_line && (self.is_line_shared || is_other_stream);
        self.last_stream = Some(chunk.stream);
        // The unfinished line may hold the other stream's prompt, so the new drawing goes below it.
        if chunk.redraws && self.is_line_shared {
            self.is_line_shared = false;
            chunk.redraws = false;
            self.keep(Chunk {
                text: "\n",
                ..chunk
            });
        }
        if chunk.text.contains('\n') {
            self.is_line_shared = false;
        }
        self.keep(chunk);
    }

    fn keep(&mut self, chunk: Chunk) {
        self.text.add(chunk);
        if let Some(spool) = &mut self.spool {
            spool.add(chunk);
        }
    }

    /// All that is held, which may be more than will be kept.
    pub fn held(&self) -> &str {
        self.text.held()
    }

    /// Whether [`Self::held`] lacks some text.
    pub fn has_gap(&self) -> bool {
        self.text.has_gap()
    }

    /// Gives what has been gathered, and starts again.
    pub fn take(&mut self) -> Printed {
        Printed {
            was_cut: self.text.is_truncated(),
            text: self.text.take(),
            spool: self.spool.as_mut().map(Spool::take),
        }
    }
}
