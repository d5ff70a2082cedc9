//! One call as a task: it waits for its turn, runs the face's method, and sends the result.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use futures_util::future::BoxFuture;

use super::encode::{Encoded, encode};
use super::mailbox::{LARGE_RESULT_BYTES, Mailbox};
use super::message::{Header, Message, Part};
use super::split::{PIECE_BYTES, Pieces};
use crate::error::{Code, Error, Result, contain_async};
use crate::face::{Needs, Reply, Request};
use crate::memory::{HeapCost, Reservation};
use crate::runtime::Turn;

pub struct Job {
    pub mailbox: Arc<Mailbox>,
    request: Arc<Request>,
    needs: Needs,
    /// Set by whichever comes first: the task, or an abort that answers in its place.
    is_taken: AtomicBool,
}

impl Job {
    pub fn spawn(
        mailbox: Arc<Mailbox>,
        request: Arc<Request>,
        needs: Needs,
        turn: Option<Turn>,
        call: BoxFuture<'static, Result<Reply>>,
    ) -> Arc<Self> {
        let job = Arc::new(Self {
            mailbox,
            request,
            needs,
            is_taken: AtomicBool::new(false),
        });
        let running = Unanswered(Some(job.clone()));
        job.request.group.spawn(running.run(turn, call));
        job
    }

    /// Answers an aborted call now, if that is safe: it has not begun, or it only reads. A call that may be changing
    /// something is left to say how it ended.
    pub fn abandon(&self) {
        let has_begun = self.needs.own_abort || self.is_taken.swap(true, SeqCst);
        if !has_begun || self.request.only_reads.load(SeqCst) {
            self.mailbox.finish(failure(Error::aborted()));
        }
    }

    async fn run(&self, turn: Option<Turn>, call: BoxFuture<'static, Result<Reply>>) -> Result<()> {
        if self.is_taken.swap(true, SeqCst) {
            return Err(Error::aborted());
        }
        if let Some(turn) = &turn {
            self.request.cancel.race(turn.wait()).await?;
        }
        let Reply { value, mut memory } = call.await?;
        let encoded = encode(&value)?;
        drop(value);
        self.make_room(&encoded, &mut memory).await?;
        self.send(encoded).await
    }

    async fn make_room(&self, encoded: &Encoded, memory: &mut Reservation) -> Result<()> {
        // A character may take two bytes in V8.
        let mut heap_bytes = 0;
        for body in &encoded.bodies {
            heap_bytes += match body {
                Part::Text(text) => 2 * text.len(),
                Part::Bytes(bytes) => 2 * bytes.len(),
            };
        }
        if encoded.json.len() > PIECE_BYTES && !self.mailbox.has_claimed_heap.load(SeqCst) {
            let mut cost = HeapCost::default();
            cost.add(&encoded.json);
            heap_bytes += cost.bytes();
        }
        if heap_bytes < LARGE_RESULT_BYTES {
            return Ok(());
        }
        let reserved = memory.reserve(heap_bytes, &self.request.cancel).await;
        reserved.map_err(result_too_large)?;
        let claimed = self.mailbox.claim(heap_bytes).await;
        claimed.map_err(result_too_large)
    }

    async fn send(&self, mut encoded: Encoded) -> Result<()> {
        if encoded.json.len() > 4 * PIECE_BYTES {
            for piece in Pieces::new(&encoded.json, PIECE_BYTES) {
                if self.request.only_reads.load(SeqCst) {
                    self.request.cancel.check()?;
                }
                let header = Header::Piece { path: piece.path };
                let message = header.with([Part::Text(piece.json)]);
                self.mailbox.send(message).await?;
            }
            encoded.json = String::new();
        }
        self.mailbox.finish(success(encoded));
        Ok(())
    }
}

/// Answers for a task that is dropped before its end, which happens when the system refuses it a thread.
struct Unanswered(Option<Arc<Job>>);

impl Unanswered {
    async fn run(mut self, turn: Option<Turn>, call: BoxFuture<'static, Result<Reply>>) {
        if let Some(job) = &self.0
            && let Err(error) = contain_async(job.run(turn, call)).await
        {
            job.mailbox.finish(failure(error));
        }
        self.0 = None;
    }
}

impl Drop for Unanswered {
    fn drop(&mut self) {
        if let Some(job) = &self.0 {
            let error = Code::Io.error("The system refused to start a thread. Try again.");
            job.mailbox.finish(failure(error));
        }
    }
}

pub fn success(encoded: Encoded) -> Message {
    let header = Header::Result {
        attachments: encoded.attachments,
    };
    header.with(std::iter::once(Part::Text(encoded.json)).chain(encoded.bodies))
}

pub fn failure(error: Error) -> Message {
    Header::Error { error }.alone()
}

fn result_too_large(error: Error) -> Error {
    match error.code {
        Code::TooLarge => error.within("The result is too large").and("Ask for less."),
        _ => error,
    }
}
