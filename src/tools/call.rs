//! What a tool's handler is given, and what it gives back.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::EditStyle;
use crate::args::{self, Arguments};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::face::Request;
use crate::files::plan::Planner;
use crate::files::walk::{HEAVY_FOLDERS, Skip};
use crate::files::{Books, Checkpoints, Plan, ReadGuard, Root, commit};
use crate::job::{Reply, to_json};
use crate::limits::Limits;
use crate::search::Scope;

/// The state that one toolkit's tools share.
pub struct Equipment {
    pub root: Root,
    pub limits: Limits,
    pub guard: ReadGuard,
    pub checkpoints: Checkpoints,
    pub edit_style: EditStyle,
}

/// The toolkit's last word before a call has an effect.
pub trait Gate {
    fn pass(&self, plan: &mut Plan, diff: &str) -> Result<()>;
}

pub struct Call<'a> {
    pub kit: &'a Equipment,
    pub request: &'a Request<'a>,
    pub gate: &'a dyn Gate,
    pub values: Map<String, Value>,
}

impl<'a> Call<'a> {
    pub fn arguments<T: Arguments>(&mut self) -> Result<T> {
        args::typed(std::mem::take(&mut self.values))
    }

    pub fn cancel(&self) -> &'a Cancel {
        self.request.cancel()
    }

    pub fn planner(&self) -> Planner<'a> {
        Planner { root: &self.kit.root, guard: Some(&self.kit.guard), limits: &self.kit.limits, cancel: self.cancel() }
    }

    /// Gives the diff of what it changed.
    pub fn commit(&self, mut plan: Plan) -> Result<String> {
        let diff = plan.diff(&self.kit.limits);
        self.gate.pass(&mut plan, &diff)?;
        let books = Books { guard: Some(&self.kit.guard), checkpoints: Some(&self.kit.checkpoints) };
        commit(&self.kit.root, plan, books, self.cancel()).map(|()| diff)
    }

    pub fn scope(&self, include_ignored: Option<bool>) -> Scope<'a> {
        let skip = Skip { folders: HEAVY_FOLDERS, ignored: true };
        Scope {
            root: &self.kit.root,
            skip: if include_ignored == Some(true) { skip.lifted() } else { skip },
            cancel: self.cancel(),
        }
    }
}

#[derive(Serialize)]
pub struct Outcome {
    text: String,
    data: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    images: Option<Value>,
    #[serde(skip)]
    body: Option<(String, &'static [&'static str])>,
}

impl Outcome {
    pub fn new(text: impl Into<String>, data: impl Serialize) -> Result<Self> {
        Ok(Self { text: text.into(), data: to_json(data)?, images: None, body: None })
    }

    /// See [`Reply::with_body`].
    pub fn with_body(self, body: String, slots: &'static [&'static str]) -> Self {
        Self { body: Some((body, slots)), ..self }
    }

    pub fn with_image(self, media_type: &str, base64: String) -> Self {
        let images = Some(serde_json::json!([{ "mediaType": media_type, "data": "" }]));
        Self { images, ..self }.with_body(base64, &["images.0.data"])
    }

    /// Adds a remark of ours below the text, in brackets.
    pub fn noting(mut self, note: Option<impl AsRef<str>>) -> Self {
        if let Some(note) = note {
            let lead = self.body.as_ref().filter(|(_, slots)| slots.contains(&"text")).map_or("", |(body, _)| body);
            let ends_line = self.text.chars().last().or(lead.chars().last()).is_none_or(|last| last == '\n');
            self.text.extend([if ends_line { "[" } else { "\n[" }, note.as_ref(), "]"]);
        }
        self
    }

    pub fn into_reply(self) -> Result<Reply> {
        let reply = Reply::of(&self)?;
        Ok(match self.body {
            Some((body, slots)) => reply.with_body(body, slots),
            None => reply,
        })
    }
}
