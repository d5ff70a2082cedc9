//! One call in progress, as both sides see it. The worker posts messages; JavaScript pulls them, one at a time and in
//! order. Rust never calls into JavaScript, so no callback can throw into it or be outrun by the result.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::cancel::{Cancel, TICK};
use crate::error::{Code, Result};
use crate::process::{MARKER, Stream};

/// Output waits for JavaScript in chunks of up to this size, and only so many of them. A flood of larger ones makes V8
/// grow its young generation by 16 MB.
const CHUNK_BYTES: usize = 8 * 1024;
const MOST_CHUNKS: usize = 32;
/// How long, in all, a command is held up for a slow listener before the listener starts to miss output.
const PATIENCE: Duration = Duration::from_secs(1);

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
            Err(error) => Self { json: json!({ "error": error }).to_string(), body: None },
        }
    }
}

type Receiver = Box<dyn FnOnce(Message) + Send>;

#[derive(Default)]
pub struct Job {
    pub cancel: Cancel,
    mailbox: Mutex<Mailbox>,
    changed: Condvar,
}

#[derive(Default)]
struct Mailbox {
    /// Delivered before any message.
    output: VecDeque<(Stream, String)>,
    held_up: Duration,
    messages: VecDeque<Message>,
    receiver: Option<Receiver>,
    answer: Option<String>,
}

impl Job {
    /// Has the next message handed to `receiver`, now or when there is one.
    pub fn receive(&self, receiver: Receiver) {
        let mut mailbox = self.mailbox.lock();
        mailbox.receiver = Some(receiver);
        mailbox.deliver();
        self.changed.notify_all();
    }

    pub fn finish(&self, result: Result<Reply>) {
        self.post(result.into());
    }

    fn post(&self, message: Message) {
        let mut mailbox = self.mailbox.lock();
        mailbox.messages.push_back(message);
        mailbox.deliver();
    }

    /// Sends part of a large result ahead, to be parsed in an event-loop turn of its own. The first piece for a dotted
    /// path `slot` is the value there. Each later one is an array whose items are appended to, or an object whose
    /// entries are added to, what `path` leads to within that value. A step of `path` is the JSON of a key or an index.
    pub fn send_piece(&self, slot: &str, path: &[String], json: String) -> Result<()> {
        let mut mailbox = self.mailbox.lock();
        while mailbox.messages.len() >= MOST_CHUNKS {
            self.cancel.check()?;
            self.changed.wait_for(&mut mailbox, TICK);
        }
        drop(mailbox);
        let header = format!(r#"{{"piece":{},"path":[{}]}}"#, json!(slot), path.join(","));
        self.post(Message { json: header, body: Some(json) });
        self.cancel.check()
    }

    pub fn send_output(&self, stream: Stream, mut text: &str) {
        let mut mailbox = self.mailbox.lock();
        while !text.is_empty() {
            let (chunk, rest) = text.split_at(text.floor_char_boundary(CHUNK_BYTES));
            text = rest;
            // Once JavaScript is well behind, the two streams' turns matter less than keeping all of each.
            let reach = if mailbox.output.len() < MOST_CHUNKS / 2 { 1 } else { MOST_CHUNKS };
            let last = mailbox.output.iter_mut().rev().take(reach).find(|(waiting, _)| *waiting == stream);
            if let Some((_, waiting)) = last.filter(|(_, waiting)| waiting.len() + chunk.len() <= CHUNK_BYTES) {
                waiting.push_str(chunk);
                continue;
            }
            while mailbox.output.len() >= MOST_CHUNKS && mailbox.held_up < PATIENCE && !self.cancel.is_cancelled() {
                let start = Instant::now();
                self.changed.wait_for(&mut mailbox, TICK);
                mailbox.held_up += start.elapsed();
            }
            mailbox.output.push_back((stream, chunk.to_owned()));
            if mailbox.output.len() > MOST_CHUNKS {
                mailbox.drop_oldest(stream);
            }
            mailbox.deliver();
        }
    }

    /// Puts a question to the host and waits for its answer, for as long as the call is not cancelled.
    pub fn ask<T: serde::de::DeserializeOwned + Default>(&self, question: &Value) -> Result<T> {
        self.post(Message { json: format!("{{\"ask\":{question}}}"), body: None });
        let mut mailbox = self.mailbox.lock();
        loop {
            self.cancel.check()?;
            if let Some(answer) = mailbox.answer.take() {
                return crate::args::parse(&answer);
            }
            self.changed.wait_for(&mut mailbox, 4 * TICK);
        }
    }

    pub fn answer(&self, json: String) {
        self.mailbox.lock().answer = Some(json);
        self.changed.notify_all();
    }

    pub fn abort(&self) {
        self.cancel.cancel();
        self.changed.notify_all();
    }
}

impl Mailbox {
    fn deliver(&mut self) {
        let Some(receiver) = self.receiver.take() else { return };
        let output = |(stream, text)| Message { json: json!({ "output": stream }).to_string(), body: Some(text) };
        match self.output.pop_front().map(output).or_else(|| self.messages.pop_front()) {
            Some(message) => receiver(message),
            None => self.receiver = Some(receiver),
        }
    }

    /// The next chunk of the same stream marks the gap.
    fn drop_oldest(&mut self, stream: Stream) {
        let mut own = self.output.iter().enumerate().filter(|(_, chunk)| chunk.0 == stream).map(|(index, _)| index);
        if let (Some(oldest), Some(next)) = (own.next(), own.next()) {
            self.output[next].1.insert_str(0, MARKER);
            self.output.remove(oldest);
        }
    }
}
