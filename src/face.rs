//! What the binding needs from each thing that JavaScript can call: the drop-in, the toolkit and the typed classes.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::args::{self, Arguments};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::job::{Abandon, Job, Reply};
use crate::process::{Environment, Stream};

/// Which threads a call runs on. Slow work has its own, so that it cannot hold up a read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Files,
    /// Work that keeps a core busy. It must change nothing, since an abort does not wait for it.
    Compute,
    /// Work that mostly waits, for a process or a person.
    Waiting,
    /// One call at a time, in the order in which they were made.
    Ordered,
}

impl Lane {
    pub fn abandon(self) -> Abandon {
        match self {
            Self::Compute => Abandon::Always,
            Self::Files | Self::Ordered => Abandon::WhileQueued,
            Self::Waiting => Abandon::Never,
        }
    }
}

pub trait Face: Send + Sync {
    fn lane(&self, method: &str) -> Lane;

    /// Whether the call needs the host's `process.env`, which is too slow to copy for every call.
    fn needs_environment(&self, _method: &str) -> bool {
        false
    }

    /// Runs on a worker thread.
    fn call(&self, request: &Request) -> Result<Reply>;

    /// Runs on the JavaScript thread, so it must not wait or do I/O.
    fn query(&self, method: &str, _input: Value) -> Result<Reply> {
        Err(no_such_method(method))
    }

    /// The face for a sub-task.
    fn child(&self, _options: Value) -> Result<Arc<dyn Face>> {
        Err(no_such_method("child"))
    }
}

/// What a face is told about the host when it is made.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Host {
    /// Only what finding a shell needs.
    pub env: Environment,
    /// The host's executable, if that is Node.
    pub node: Option<String>,
    pub approves: bool,
    pub spawns: bool,
}

pub fn no_such_method(method: &str) -> Error {
    Code::Unsupported.error(format!(
        "The addon has no method {method}. Reinstall toolcrib so that its parts match."
    ))
}

/// What JavaScript knows about a call, besides its arguments.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Context {
    pub env: Environment,
    /// Someone is listening for output.
    pub streaming: bool,
    /// The signal had fired before the call.
    pub aborted: bool,
    /// Why the arguments could not be sent.
    pub refusal: Option<Refusal>,
    /// The drop-in's folder.
    pub workspace: String,
}

#[derive(Deserialize)]
pub struct Refusal {
    code: String,
    message: String,
}

pub struct Request<'a> {
    pub method: &'a str,
    pub input: &'a str,
    pub context: Context,
    pub job: &'a Job,
}

impl Request<'_> {
    pub fn cancel(&self) -> &Cancel {
        &self.job.cancel
    }

    pub fn output(&self, stream: Stream, text: &str) {
        if self.context.streaming {
            self.job.send_output(stream, text);
        }
    }

    pub fn value(&self) -> Result<Value> {
        match &self.context.refusal {
            Some(Refusal { code, message }) => Err(if code == "TOO_LARGE" {
                Code::TooLarge
            } else {
                Code::InvalidArgument
            }
            .error(message)),
            None => args::parse(self.input),
        }
    }

    /// For a program's call, in which an unknown name is a mistake.
    pub fn arguments<T: Arguments>(&self) -> Result<T> {
        args::exactly(self.value()?, self.method)
    }
}
