//! The messages of one call, on their way to JavaScript, and the answers that come back. JavaScript takes the messages
//! one at a time and in order, and the result is always the last.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::message::{Header, Message, Part};
use crate::cancel::Cancel;
use crate::error::{Code, Result};
use crate::face::{Host, Question};
use crate::files::mirror::Progress;
use crate::limits::MIB;
use crate::process::{Listener, MARKER, Stream};
use crate::runtime;
use crate::text::human_size;

/// Output waits for JavaScript in chunks of up to this size. A flood of larger ones makes V8 grow its young generation
/// by 16 MB.
const CHUNK_BYTES: usize = 8 * 1024;
/// With this many chunks or pieces waiting, the call waits for JavaScript.
const MAX_WAITING: usize = 32;
/// How long, in all, a command is held up for a slow listener before the listener starts to miss output.
const MAX_HOLD_UP: Duration = Duration::from_secs(1);
/// A smaller result is handed over without asking whether the host's heap has room for it.
pub const LARGE_RESULT_BYTES: usize = 8 * MIB;

pub type Receiver = Box<dyn FnOnce(Message) + Send>;

#[derive(Default)]
pub struct Mailbox {
    pub cancel: Arc<Cancel>,
    /// The call has counted the structure of its result, and claimed room for that.
    pub has_claimed_heap: AtomicBool,
    queues: Mutex<Queues>,
    /// JavaScript has taken a message, or has answered.
    changed: Notify,
}

#[derive(Default)]
struct Queues {
    /// Delivered before any other message.
    output: VecDeque<(Stream, String)>,
    held_up: Duration,
    messages: VecDeque<Message>,
    receiver: Option<Receiver>,
    answer: Option<String>,
    is_finished: bool,
}

impl Mailbox {
    /// Has the next message handed to `receiver`, now or when there is one.
    pub fn receive(&self, receiver: Receiver) {
        let mut queues = self.queues.lock();
        let was_full = queues.output.len().max(queues.messages.len()) >= MAX_WAITING;
        queues.receiver = Some(receiver);
        queues.deliver();
        drop(queues);
        if was_full {
            self.changed.notify_waiters();
        }
    }

    pub fn answer(&self, json: String) {
        self.queues.lock().answer = Some(json);
        self.changed.notify_waiters();
    }

    /// Posts the last message, unless there has been one.
    pub fn finish(&self, message: Message) {
        let mut queues = self.queues.lock();
        queues.post(message);
        queues.is_finished = true;
    }

    /// Posts a message once JavaScript has nearly caught up.
    pub async fn send(&self, message: Message) -> Result<()> {
        let has_room = || self.queues.lock().messages.len() < MAX_WAITING;
        let room = runtime::wait_until(&self.changed, has_room);
        self.cancel.race(room).await?;
        self.queues.lock().post(message);
        Ok(())
    }

    pub async fn claim(&self, heap_bytes: usize) -> Result<()> {
        let question = Header::ClaimHeap { bytes: heap_bytes }.alone();
        if self.exchange(question).await? == "true" {
            return Ok(());
        }
        let size = human_size(heap_bytes as u64);
        Err(Code::TooLarge.error(format!(
            "it would take {size} of the host's JavaScript heap, which has too little room."
        )))
    }

    async fn exchange(&self, question: Message) -> Result<String> {
        self.queues.lock().post(question);
        let is_answered = || self.queues.lock().answer.is_some();
        let answer = runtime::wait_until(&self.changed, is_answered);
        self.cancel.race(answer).await?;
        self.cancel.check()?;
        Ok(self.queues.lock().answer.take().unwrap_or_default())
    }

    async fn wait_for_listener(&self) {
        let has_room = || self.queues.lock().output.len() < MAX_WAITING;
        if has_room() {
            return;
        }
        let time_left = MAX_HOLD_UP.saturating_sub(self.queues.lock().held_up);
        let start = Instant::now();
        let room = runtime::wait_until(&self.changed, has_room);
        let waited = match runtime::timeout(time_left, room).await {
            Ok(Some(())) => start.elapsed(),
            Ok(None) | Err(_) => MAX_HOLD_UP,
        };
        let mut queues = self.queues.lock();
        queues.held_up = (queues.held_up + waited).min(MAX_HOLD_UP);
    }
}

impl Host for Mailbox {
    fn ask<'a>(&'a self, question: Question<'a>) -> BoxFuture<'a, Result<String>> {
        Box::pin(self.exchange(Header::Question { question }.alone()))
    }

    fn progress(&self, progress: Progress) {
        self.queues
            .lock()
            .post(Header::Progress { progress }.alone());
    }

    fn claim_heap(&self, bytes: usize) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            if bytes >= LARGE_RESULT_BYTES {
                self.claim(bytes).await?;
                self.has_claimed_heap.store(true, SeqCst);
            }
            Ok(())
        })
    }
}

impl Listener for Mailbox {
    fn output(&self, stream: Stream, mut text: &str) {
        let mut queues = self.queues.lock();
        while !text.is_empty() {
            let (chunk, rest) = text.split_at(text.floor_char_boundary(CHUNK_BYTES));
            text = rest;
            queues.add_output(stream, chunk);
            // A command that is being stopped is not held up, so then too the queue needs its limit.
            let may_drop = queues.held_up >= MAX_HOLD_UP || self.cancel.is_cancelled();
            if may_drop && queues.output.len() > MAX_WAITING {
                queues.drop_oldest(stream);
            }
            queues.deliver();
        }
    }

    fn ready(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.wait_for_listener())
    }
}

impl Queues {
    fn post(&mut self, message: Message) {
        if !self.is_finished {
            self.messages.push_back(message);
            self.deliver();
        }
    }

    fn deliver(&mut self) {
        let Some(receiver) = self.receiver.take() else {
            return;
        };
        if let Some((stream, text)) = self.output.pop_front() {
            receiver(Header::Output { stream }.with([Part::Text(text)]));
        } else if let Some(message) = self.messages.pop_front() {
            receiver(message);
        } else {
            self.receiver = Some(receiver);
        }
    }

    /// Joins the chunk to the stream's last one if it fits there.
    fn add_output(&mut self, stream: Stream, chunk: &str) {
        // Once JavaScript is well behind, the two streams' turns matter less than keeping all of each.
        let is_behind = self.output.len() >= MAX_WAITING / 2;
        let reach = if is_behind { MAX_WAITING } else { 1 };
        let mut latest = self.output.iter_mut().rev().take(reach);
        match latest.find(|(other, _)| *other == stream) {
            Some((_, text)) if text.len() + chunk.len() <= CHUNK_BYTES => text.push_str(chunk),
            _ => self.output.push_back((stream, chunk.to_owned())),
        }
    }

    /// The next chunk of the same stream marks the gap.
    fn drop_oldest(&mut self, stream: Stream) {
        let mut positions = (0..self.output.len()).filter(|&at| self.output[at].0 == stream);
        if let (Some(oldest), Some(next)) = (positions.next(), positions.next()) {
            self.output[next].1.insert_str(0, MARKER);
            self.output.remove(oldest);
        }
    }
}
