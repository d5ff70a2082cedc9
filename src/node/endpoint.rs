//! A face as the binding holds it. Methods arrive as the JSON of the face's own enum.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::job::Job;
use super::mailbox::Mailbox;
use crate::args;
use crate::error::{Code, Result};
use crate::face::{CallContext, Face, Reply, Request};
use crate::runtime::{Group, Turns};

/// How many of one face's calls may be doing blocking work at once.
const MAX_THREADS: usize = 16;

/// Hides which face it is.
pub trait Endpoint: Send + Sync {
    fn needs_environment(&self, method: &str) -> Result<bool>;
    fn start(&self, method: &str, input: String, context: &str) -> Result<Arc<Job>>;
    fn query(&self, query: &str, input: &str) -> Result<Reply>;
    fn child(&self, options: &str) -> Result<Box<dyn Endpoint>>;
}

pub fn endpoint(face: impl Face) -> Box<dyn Endpoint> {
    Box::new(Hosted {
        face: Arc::new(face),
        group: Group::new(MAX_THREADS),
        turns: Turns::default(),
    })
}

struct Hosted<F> {
    face: Arc<F>,
    group: Arc<Group>,
    turns: Turns,
}

impl<F: Face> Endpoint for Hosted<F> {
    fn needs_environment(&self, method: &str) -> Result<bool> {
        let method = variant(args::parse(method)?)?;
        Ok(self.face.needs(&method).environment)
    }

    fn start(&self, method: &str, input: String, context: &str) -> Result<Arc<Job>> {
        let method: Value = args::parse(method)?;
        let name = method.as_str().unwrap_or_default().to_owned();
        let method = variant(method)?;
        let context: CallContext = args::parse(context)?;

        let mailbox = Arc::new(Mailbox::default());
        if context.aborted {
            mailbox.cancel.cancel();
        }
        let request = Arc::new(Request {
            name,
            input,
            context,
            cancel: mailbox.cancel.clone(),
            host: mailbox.clone(),
            group: self.group.clone(),
            only_reads: AtomicBool::new(false),
        });
        let needs = self.face.needs(&method);
        let turn = needs.order.then(|| self.turns.join());
        let call = Box::pin(self.face.clone().call(method, request.clone()));
        Ok(Job::spawn(mailbox, request, needs, turn, call))
    }

    fn query(&self, query: &str, input: &str) -> Result<Reply> {
        let query = variant(args::parse(query)?)?;
        self.face.query(query, args::parse(input)?)
    }

    fn child(&self, options: &str) -> Result<Box<dyn Endpoint>> {
        let child = self.face.child(args::parse(options)?)?;
        Ok(endpoint(child))
    }
}

fn variant<T: DeserializeOwned>(method: Value) -> Result<T> {
    T::deserialize(&method).map_err(|_| {
        Code::Unsupported.error(format!(
            "The addon has no method {method}. Reinstall toolcrib so that its parts match."
        ))
    })
}
