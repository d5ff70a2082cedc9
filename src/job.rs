//! One call in progress, as both sides see it. The worker posts messages; JavaScript pulls them, one at a time and in
//! order. Rust never calls into JavaScript, so no callback can throw into it or be outrun by the result.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::cancel::{Cancel, TICK};
use crate::error::{Code, Error, Result};
use crate::limits::{MIB, PIECE_BYTES};
use crate::memory::{HeapCost, Reservation};
use crate::process::{MARKER, Stream};
use crate::text::human_size;

/// Output waits for JavaScript in chunks of up to this size, and only so many of them. A flood of larger ones makes V8
/// grow its young generation by 16 MB.
const CHUNK_BYTES: usize = 8 * 1024;
const MAX_CHUNKS: usize = 32;
/// How long, in all, a command is held up for a slow listener before the listener starts to miss output.
const TIMEOUT: Duration = Duration::from_secs(1);

/// A smaller result is handed over without asking whether the host's heap has room for it.
const LARGE_RESULT_BYTES: usize = 8 * MIB;
/// No JSON text of this size comes near that in V8.
const SMALL_JSON_BYTES: usize = 64 * 1024;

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
        Ok(Self {
            value: to_json(value)?,
            slots: &[],
            body: None,
        })
    }

    /// A result that is just a string.
    pub fn text(text: String) -> Result<Self> {
        Ok(Self::of("")?.with_body(text, &[""]))
    }

    pub fn with_body(self, body: String, slots: &'static [&'static str]) -> Self {
        Self {
            body: Some(body),
            slots,
            ..self
        }
    }
}

pub fn to_json(value: impl Serialize) -> Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&value)
        .map_err(|error| Code::Io.error(format!("The result is not JSON: {error}.")))
}

impl From<Result<Reply>> for Message {
    fn from(result: Result<Reply>) -> Self {
        match result {
            Ok(reply) => match to_json(&reply) {
                Ok(json) => Self {
                    json: Box::<str>::from(json).into(),
                    body: reply.body,
                },
                Err(error) => Err(error).into(),
            },
            Err(error) => Self {
                json: json!({ "error": error }).to_string(),
                body: None,
            },
        }
    }
}

type Receiver = Box<dyn FnOnce(Message) + Send>;

#[derive(Default)]
pub struct Job {
    pub cancel: Cancel,
    abandon: Abandon,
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
    phase: Phase,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Queued,
    Running,
    Finished,
}

/// Whether an aborted call may be answered before its work has stopped.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Abandon {
    /// It waits in ways that an abort ends at once, and may have a result of its own to give.
    #[default]
    Never,
    /// It may change something, so once begun the caller must hear how it ended.
    WhileQueued,
    /// It only reads.
    Always,
}

impl Job {
    pub fn new(abandon: Abandon) -> Self {
        Self {
            abandon,
            ..Self::default()
        }
    }

    /// Does the work and posts its result, unless the call has been answered already.
    pub fn run(&self, work: impl FnOnce() -> Result<Reply>) {
        let mut mailbox = self.mailbox.lock();
        if mailbox.phase == Phase::Finished {
            return;
        }
        mailbox.phase = Phase::Running;
        drop(mailbox);
        let mut memory = Reservation::default();
        let result = work().and_then(|reply| self.make_room(&reply, &mut memory).map(|()| reply));
        self.finish(result);
    }

    fn make_room(&self, reply: &Reply, memory: &mut Reservation) -> Result<()> {
        let json = reply.value.get();
        let mut heap = HeapCost::default();
        if json.len() > SMALL_JSON_BYTES {
            heap.add(json);
        }
        // V8 holds the JSON text too while it parses it, and a character may take two bytes there.
        let heap_bytes =
            heap.bytes() + 2 * (json.len() + reply.body.as_ref().map_or(0, String::len));
        if heap_bytes < LARGE_RESULT_BYTES {
            return Ok(());
        }
        memory
            .grow_to(heap_bytes, &self.cancel)
            .and_then(|()| self.claim_heap(heap_bytes))
            .map_err(result_too_large)
    }

    /// Has the host set aside room in its JavaScript heap for a result. Running out of that would end the host.
    pub fn claim_heap(&self, bytes: usize) -> Result<()> {
        if bytes < LARGE_RESULT_BYTES || self.ask::<bool>(&json!({ "heapBytes": bytes }))? {
            return Ok(());
        }
        let size = human_size(bytes as u64);
        Err(Code::TooLarge.error(format!(
            "it would take {size} of the host's JavaScript heap, which has too little room."
        )))
    }

    /// Has the next message handed to `receiver`, now or when there is one.
    pub fn receive(&self, receiver: Receiver) {
        let mut mailbox = self.mailbox.lock();
        mailbox.receiver = Some(receiver);
        mailbox.deliver();
        self.changed.notify_all();
    }

    pub fn finish(&self, result: Result<Reply>) {
        let message = result.into();
        self.mailbox.lock().finish(message);
    }

    /// Answers an aborted call now, if that is safe. Its work stops when it next looks at the flag.
    pub fn abandon(&self) {
        let mut mailbox = self.mailbox.lock();
        let is_safe = match self.abandon {
            Abandon::Never => false,
            Abandon::WhileQueued => mailbox.phase == Phase::Queued,
            Abandon::Always => true,
        };
        if is_safe {
            mailbox.finish(Err(Error::aborted()).into());
        }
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
        while mailbox.messages.len() >= MAX_CHUNKS {
            self.cancel.check()?;
            self.changed.wait_for(&mut mailbox, TICK);
        }
        drop(mailbox);
        let header = format!(r#"{{"piece":{},"path":[{}]}}"#, json!(slot), path.join(","));
        self.post(Message {
            json: header,
            body: Some(json),
        });
        self.cancel.check()
    }

    /// Sends a list that is the whole result, in pieces.
    pub fn send_list<T: Serialize>(&self, items: &[T]) -> Result<Reply> {
        let items: Vec<Box<RawValue>> = items.iter().map(to_json).collect::<Result<_>>()?;
        let mut heap = HeapCost::default();
        items.iter().for_each(|item| heap.add(item.get()));
        self.claim_heap(heap.bytes()).map_err(result_too_large)?;

        let mut piece = Vec::new();
        let mut piece_bytes = 0;
        for item in &items {
            piece.push(item.get());
            piece_bytes += item.get().len();
            if piece_bytes >= PIECE_BYTES {
                self.send_piece("", &[], format!("[{}]", piece.join(",")))?;
                piece.clear();
                piece_bytes = 0;
            }
        }
        self.send_piece("", &[], format!("[{}]", piece.join(",")))?;
        Reply::of(())
    }

    pub fn send_output(&self, stream: Stream, mut text: &str) {
        let mut mailbox = self.mailbox.lock();
        while !text.is_empty() {
            let (chunk, rest) = text.split_at(text.floor_char_boundary(CHUNK_BYTES));
            text = rest;
            // Once JavaScript is well behind, the two streams' turns matter less than keeping all of each.
            let reach = if mailbox.output.len() < MAX_CHUNKS / 2 {
                1
            } else {
                MAX_CHUNKS
            };
            let last = mailbox
                .output
                .iter_mut()
                .rev()
                .take(reach)
                .find(|(waiting, _)| *waiting == stream);
            if let Some((_, waiting)) =
                last.filter(|(_, waiting)| waiting.len() + chunk.len() <= CHUNK_BYTES)
            {
                waiting.push_str(chunk);
                continue;
            }
            while mailbox.output.len() >= MAX_CHUNKS
                && mailbox.held_up < TIMEOUT
                && !self.cancel.is_cancelled()
            {
                let start = Instant::now();
                self.changed.wait_for(&mut mailbox, TICK);
                mailbox.held_up += start.elapsed();
            }
            mailbox.output.push_back((stream, chunk.to_owned()));
            if mailbox.output.len() > MAX_CHUNKS {
                mailbox.drop_oldest(stream);
            }
            mailbox.deliver();
        }
    }

    /// Puts a question to the host and waits for its answer, for as long as the call is not cancelled.
    pub fn ask<T: serde::de::DeserializeOwned + Default>(&self, question: &Value) -> Result<T> {
        self.post(Message {
            json: format!("{{\"ask\":{question}}}"),
            body: None,
        });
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

fn result_too_large(error: Error) -> Error {
    match error.code {
        Code::TooLarge => error.within("The result is too large").and("Ask for less."),
        _ => error,
    }
}

impl Mailbox {
    fn finish(&mut self, message: Message) {
        if self.phase != Phase::Finished {
            self.phase = Phase::Finished;
            self.messages.push_back(message);
            self.deliver();
        }
    }

    fn deliver(&mut self) {
        let Some(receiver) = self.receiver.take() else {
            return;
        };
        let output = |(stream, text)| Message {
            json: json!({ "output": stream }).to_string(),
            body: Some(text),
        };
        match self
            .output
            .pop_front()
            .map(output)
            .or_else(|| self.messages.pop_front())
        {
            Some(message) => receiver(message),
            None => self.receiver = Some(receiver),
        }
    }

    /// The next chunk of the same stream marks the gap.
    fn drop_oldest(&mut self, stream: Stream) {
        let mut own = self
            .output
            .iter()
            .enumerate()
            .filter(|(_, chunk)| chunk.0 == stream)
            .map(|(index, _)| index);
        if let (Some(oldest), Some(next)) = (own.next(), own.next()) {
            self.output[next].1.insert_str(0, MARKER);
            self.output.remove(oldest);
        }
    }
}
