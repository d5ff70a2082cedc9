//! One call in progress, as both sides see it. The worker posts messages; JavaScript pulls them, one at a time and in
//! order. Rust never calls into JavaScript, so no callback can throw into it or be outrun by the result.

use std::collections::VecDeque;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::cancel::Cancel;
use crate::error::{Code, Result};

/// JSON text, and a long string that crosses beside it to save escaping and parsing it.
pub struct Message {
    pub json: String,
    pub body: Option<String>,
}

#[derive(Serialize)]
pub struct Reply {
    value: Box<RawValue>,
    /// The dotted paths in `value` whose strings the body goes in front of.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    slots: &'static [&'static str],
    #[serde(skip)]
    body: Option<String>,
}

impl Reply {
    pub fn of(value: impl Serialize) -> Result<Self> {
        Ok(Self { value: to_json(value)?, slots: &[], body: None })
    }

    /// A result that is just a string.
    pub fn text(text: String) -> Result<Self> {
        Ok(Self::of("")?.with_body(text, &[""]))
    }

    pub fn with_body(self, body: String, slots: &'static [&'static str]) -> Self {
        Self { body: Some(body), slots, ..self }
    }
}

pub fn to_json(value: impl Serialize) -> Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&value).map_err(|error| Code::Io.error(format!("The result is not JSON: {error}.")))
}

impl From<Result<Reply>> for Message {
    fn from(result: Result<Reply>) -> Self {
        match result {
            Ok(reply) => Self { json: serde_json::to_string(&reply).unwrap_or_default(), body: reply.body },
            Err(error) => Self { json: serde_json::json!({ "error": error }).to_string(), body: None },
        }
    }
}

type Receiver = Box<dyn FnOnce(Message) + Send>;

#[derive(Default)]
pub struct Job {
    pub cancel: Cancel,
    mailbox: Mutex<Mailbox>,
}

#[derive(Default)]
struct Mailbox {
    messages: VecDeque<Message>,
    receiver: Option<Receiver>,
}

impl Job {
    /// Has the next message handed to `receiver`, now or when there is one.
    pub fn receive(&self, receiver: Receiver) {
        let mut mailbox = self.mailbox.lock();
        mailbox.receiver = Some(receiver);
        mailbox.deliver();
    }

    pub fn finish(&self, result: Result<Reply>) {
        let message = result.into();
        let mut mailbox = self.mailbox.lock();
        mailbox.messages.push_back(message);
        mailbox.deliver();
    }
}

impl Mailbox {
    fn deliver(&mut self) {
        if let Some(message) = self.receiver.is_some().then(|| self.messages.pop_front()).flatten()
            && let Some(receiver) = self.receiver.take()
        {
            receiver(message);
        }
    }
}
