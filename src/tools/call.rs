//! What a tool's handler is given, and what it gives back.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Effect, Equipment, Tool};
use crate::args::{self, Arguments};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::face::Request;
use crate::files::plan::Planner;
use crate::files::walk::Skip;
use crate::files::{Plan, Trackers, commit};
use crate::job::{Reply, to_json};
use crate::process::Setup;
use crate::search::Scope;

/// What a tool needs from its toolkit.
pub trait Session {
    fn kit(&self) -> &Equipment;
    fn may_write(&self) -> bool;
    /// Whether [`Self::permit`] waits for the host's approval.
    fn asks(&self) -> bool;
    /// The last word before a call has its effect.
    fn permit(&self, proposal: Proposal) -> Result<()>;
    fn menu(&self) -> String;
    /// Takes names of tools or of categories, and gives the tools' names.
    fn load(&self, names: &[String]) -> Result<Vec<&'static str>>;
}

pub struct Proposal<'a> {
    pub call: &'a Call<'a>,
    pub effect: Effect,
    pub diff: &'a str,
    pub paths: &'a [String],
}

pub struct Call<'a> {
    pub tool: &'static Tool,
    pub session: &'a dyn Session,
    pub kit: &'a Equipment,
    pub request: &'a Request<'a>,
    /// The normalised arguments. They outlast [`Call::arguments`] only if the host will be asked about them.
    pub values: Map<String, Value>,
}

impl<'a> Call<'a> {
    pub fn arguments<T: Arguments>(&mut self) -> Result<T> {
        args::typed(if self.session.asks() {
            self.values.clone()
        } else {
            std::mem::take(&mut self.values)
        })
    }

    pub fn cancel(&self) -> &'a Cancel {
        self.request.cancel()
    }

    pub fn planner(&self) -> Planner<'a> {
        Planner {
            root: &self.kit.root,
            guard: Some(&self.kit.guard),
            limits: &self.kit.limits,
            cancel: self.cancel(),
            encoding: None,
        }
    }

    /// Gives the diff of what it changed.
    pub fn commit(&mut self, mut plan: Plan) -> Result<String> {
        let (diff, paths) = (plan.diff(&self.kit.limits), plan.paths());
        if self.session.asks() {
            // The host must judge the file that will change, not one of the many ways to spell it.
            for (arg, path) in self
                .tool
                .arguments
                .iter()
                .filter(|arg| arg.is_path())
                .zip(&paths)
            {
                self.values.insert(arg.name.into(), path.as_str().into());
            }
            plan.unlock(&self.kit.root, self.cancel())?;
        }
        self.session.permit(Proposal {
            call: self,
            effect: Effect::Write,
            diff: &diff,
            paths: &paths,
        })?;
        let trackers = Trackers {
            guard: Some(&self.kit.guard),
            checkpoints: Some(&self.kit.checkpoints),
        };
        commit(&self.kit.root, plan, trackers, self.cancel()).map(|()| diff)
    }

    pub fn approve_exec(&self) -> Result<()> {
        self.session.permit(Proposal {
            call: self,
            effect: Effect::Exec,
            diff: "",
            paths: &[],
        })
    }

    pub fn approve_fetch(&mut self, url: &str) -> Result<()> {
        // A URL may have come as `path`.
        self.values.shift_remove("path");
        self.values.insert("url".into(), url.into());
        self.session.permit(Proposal {
            call: self,
            effect: Effect::Network,
            diff: "",
            paths: &[],
        })
    }

    pub fn setup(&self) -> Result<Setup> {
        self.kit.runner.setup(
            &self.request.context.env,
            self.session.may_write().then(|| self.kit.root.path()),
        )
    }

    pub fn scope(&self, include_ignored: Option<bool>) -> Scope<'a> {
        let skip = Skip::CLUTTER;
        Scope {
            root: &self.kit.root,
            index: Some(&self.kit.index),
            skip: if include_ignored == Some(true) {
                skip.lifted()
            } else {
                skip
            },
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
        Ok(Self {
            text: text.into(),
            data: to_json(data)?,
            images: None,
            body: None,
        })
    }

    /// See [`Reply::with_body`].
    pub fn with_body(self, body: String, slots: &'static [&'static str]) -> Self {
        Self {
            body: Some((body, slots)),
            ..self
        }
    }

    pub fn with_image(self, media_type: &str, base64: String) -> Self {
        let images = Some(serde_json::json!([{ "mediaType": media_type, "data": "" }]));
        Self { images, ..self }.with_body(base64, &["images.0.data"])
    }

    /// Adds a remark of ours below the text, in brackets.
    pub fn noting(mut self, note: Option<impl AsRef<str>>) -> Self {
        if let Some(note) = note {
            let lead = self
                .body
                .as_ref()
                .filter(|(_, slots)| slots.contains(&"text"))
                .map_or("", |(body, _)| body);
            let ends_line = self
                .text
                .chars()
                .last()
                .or(lead.chars().last())
                .is_none_or(|last| last == '\n');
            self.text
                .extend([if ends_line { "[" } else { "\n[" }, note.as_ref(), "]"]);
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
