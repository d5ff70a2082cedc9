//! What a tool gives back when it succeeds.

use schemars::JsonSchema;
use serde::Serialize;
use serde_bytes::ByteBuf;

use crate::face::{AnyValue, Reply};
use crate::memory::Reservation;

/// `data` comes before `text`, so that content which the text repeats can cross to JavaScript once.
#[derive(Serialize, JsonSchema)]
pub struct Outcome<D> {
    data: D,
    /// What the model reads.
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<Image>,
    #[serde(skip)]
    memory: Reservation,
}

pub type AnyOutcome = Outcome<AnyValue>;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Image {
    media_type: &'static str,
    #[schemars(with = "String", extend("tsType" = "Uint8Array"))]
    data: ByteBuf,
}

impl<D> Outcome<D> {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn text_mut(&mut self) -> &mut String {
        &mut self.text
    }
}

impl<D: Serialize + Send + 'static> Outcome<D> {
    pub fn new(text: impl Into<String>, data: D) -> Self {
        Self {
            data,
            text: text.into(),
            images: Vec::new(),
            memory: Reservation::default(),
        }
    }

    pub fn with_image(mut self, media_type: &'static str, bytes: Vec<u8>) -> Self {
        let data = ByteBuf::from(bytes);
        self.images.push(Image { media_type, data });
        self
    }

    /// Keeps `memory` reserved until the outcome has been handed over.
    pub fn holding(self, memory: Reservation) -> Self {
        Self { memory, ..self }
    }

    /// Adds remarks of ours below the text, each in brackets on a line of its own. An `Option` gives one or none.
    pub fn with_notes(mut self, notes: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        add_notes(&mut self.text, notes);
        self
    }

    pub(super) fn erase(self) -> AnyOutcome {
        Outcome {
            data: Box::new(self.data),
            text: self.text,
            images: self.images,
            memory: self.memory,
        }
    }

    pub fn into_reply(mut self) -> Reply {
        let memory = std::mem::take(&mut self.memory);
        Reply {
            value: Box::new(self),
            memory,
        }
    }
}

pub(super) fn add_notes(text: &mut String, notes: impl IntoIterator<Item = impl AsRef<str>>) {
    for note in notes {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.extend(["[", note.as_ref(), "]"]);
    }
}
