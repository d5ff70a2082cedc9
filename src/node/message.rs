//! What a job sends to JavaScript.

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Error;
use crate::face::Question;
use crate::files::mirror::Progress;
use crate::process::Stream;

/// The JSON of a [`Header`], followed by the bodies that it speaks of.
pub type Message = Vec<Part>;

#[derive(Debug, PartialEq)]
pub enum Part {
    Text(String),
    Bytes(Vec<u8>),
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Header<'a> {
    /// The body is a chunk of a child's output.
    Output {
        stream: Stream,
    },
    Question {
        question: Question<'a>,
    },
    Progress {
        progress: Progress,
    },
    /// Asks for room in the heap. The answer is whether there is some.
    ClaimHeap {
        bytes: usize,
    },
    /// The body is JSON. The first piece is the start of the result. Each later one holds more items or entries for the
    /// array or object that `path` leads to.
    Piece {
        path: Vec<Step>,
    },
    /// The first body is the JSON of the result, or is empty if that came in pieces.
    Result {
        attachments: Vec<Attachment>,
    },
    Error {
        error: Error,
    },
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Step {
    Index(usize),
    Key(String),
    /// The name of a field or a variant.
    #[schemars(skip)]
    Name(&'static str),
    /// A key as it is written in JSON. Half of a surrogate pair can be written there, but not held in a `String`.
    #[schemars(skip)]
    QuotedKey(Box<serde_json::value::RawValue>),
}

/// A long string or bytes that cross as a body, which saves escaping and parsing them. Text goes in front of the string
/// that the JSON has at `path`, and bytes take its place.
#[derive(Serialize, JsonSchema)]
pub struct Attachment {
    pub path: Vec<Step>,
    /// Counted from the body after the JSON.
    pub body: usize,
}

impl Header<'_> {
    pub fn alone(self) -> Message {
        self.with([])
    }

    pub fn with(self, bodies: impl IntoIterator<Item = Part>) -> Message {
        // Only a map with keys that are not text could fail, and a header has none.
        let json = serde_json::to_string(&self).unwrap_or_default();
        let mut message = vec![Part::Text(json)];
        message.extend(bodies);
        message
    }
}
