//! Carries a child's output from its pipes to whoever reads it. A [`Pipeline`] decodes the bytes and, if that is
//! wanted, cleans the text of terminal sequences. A [`Capture`] keeps as much of the result as fits. A
//! [`Transcript`] does so for both streams together, and its [`Spool`] can put all of it among the [`SavedOutputs`].

mod capture;
mod clean;
mod saved;
mod spool;
mod transcript;

pub use capture::{Capture, MARKER};
use clean::Cleaner;
pub use saved::SavedOutputs;
pub use spool::{Saved, Spool};
pub use transcript::{Printed, Transcript};

use super::Stream;
use crate::text::Decoder;

/// A piece of one stream's text. It is never empty.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub stream: Stream,
    pub text: &'a str,
    /// The text replaces the unfinished line that the stream's earlier output ended with.
    pub redraws: bool,
}

pub type Sink<'a> = dyn FnMut(Chunk) + 'a;

/// Lasts as long as the child's pipes, since a character or an escape sequence may come in two writes.
pub struct Pipeline {
    decoders: [Decoder; 2],
    cleaners: Option<[Cleaner; 2]>,
    text: String,
}

impl Pipeline {
    pub fn new(cleans: bool) -> Self {
        Self {
            decoders: [Decoder::utf8(), Decoder::utf8()],
            cleaners: cleans.then(Default::default),
            text: String::new(),
        }
    }

    pub fn feed(&mut self, stream: Stream, bytes: &[u8], sink: &mut Sink) {
        self.text.clear();
        self.decoders[stream as usize].feed(bytes, false, &mut self.text);
        self.pass_on(stream, sink);
    }

    /// For when nothing more will be read. Half a character becomes U+FFFD.
    pub fn flush(&mut self, sink: &mut Sink) {
        for stream in [Stream::Stdout, Stream::Stderr] {
            self.text.clear();
            let mut decoder =
                std::mem::replace(&mut self.decoders[stream as usize], Decoder::utf8());
            decoder.feed(b"", true, &mut self.text);
            self.pass_on(stream, sink);
        }
    }

    /// Whether cleaning dropped text of this stream that was drawn over.
    pub fn overwrote(&self, stream: Stream) -> bool {
        match &self.cleaners {
            Some(cleaners) => cleaners[stream as usize].overwrote(),
            None => false,
        }
    }

    fn pass_on(&mut self, stream: Stream, sink: &mut Sink) {
        let (text, redraws) = match &mut self.cleaners {
            Some(cleaners) => cleaners[stream as usize].feed(&self.text),
            None => (self.text.as_str(), false),
        };
        if !text.is_empty() {
            sink(Chunk {
                stream,
                text,
                redraws,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_cleaned(output: &str, expected: &str) {
        for size in 1..=output.len() {
            let mut pipeline = Pipeline::new(true);
            let mut capture = Capture::new(10_000);
            for piece in output.as_bytes().chunks(size) {
                pipeline.feed(Stream::Stdout, piece, &mut |chunk| capture.add(chunk));
            }
            assert_eq!(capture.take(), expected, "{output:?} in pieces of {size}");
        }
    }

    #[test]
    fn the_result_does_not_depend_on_where_the_output_was_split() {
        let output = "\x1B[1;31mé\x1B[0m\r\n10%\r50%\x1B[2K\x1B[1Gdone\r\n\
                      \x1B]8;;url\x1B\\link\x1B]0;t\x07\x1B(B\n\x1B]open\nend\r";
        assert_cleaned(output, "é\ndone\nlink\n\nend");
    }

    #[test]
    fn moving_the_cursor_loses_only_what_is_drawn_over() {
        assert_cleaned("test\x1B[8GFAILED\n", "test   FAILED\n");
        assert_cleaned("test\r\x1B[7CFAILED\n", "test   FAILED\n");
        assert_cleaned("[    ] disk\x1B[2G OK \n", "[ OK ] disk\n");
        assert_cleaned("got 10%\x08\x08\x0899%\n", "got 99%\n");
        assert_cleaned("got 1000\x1B[4D\x1B[K5\n", "got 5\n");
        assert_cleaned("kept\x08\x08\n", "kept\n");
        assert_cleaned("one\x1B[2;1Htwo\x1B[Ethree", "one\ntwo\nthree");
        assert_cleaned("a\tb\x0C\0\x1B[?25l", "a\tb\x0C\0");
    }

    #[test]
    fn a_very_long_line_can_be_redrawn_or_added_to() {
        let long = "x".repeat(1500);
        assert_cleaned(&format!("{long}\rshort\n"), "short\n");
        assert_cleaned(&format!("{long}\x1B[5Gend\n"), &format!("{long} end\n"));
    }
}
