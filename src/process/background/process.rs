//! One background process. A task gathers its output until a call reads it, and another feeds it its input.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::Notify;
use tokio::sync::mpsc::{self, error::TrySendError};

use crate::cancel::Cancel;
use crate::error::{Code, Error, Origin, Result};
use crate::process::output::{Chunk, Printed, Spool, Transcript};
use crate::process::running::Sink;
use crate::process::sys::Input;
use crate::process::{Exit, Running};
use crate::runtime::{self, Group};
use crate::text::line_start;

/// How far back an awaited pattern may start, from the output that completes it.
const LOOK_BACK_BYTES: usize = 4096;
const MAX_WAITING_INPUTS: usize = 16;
const MAX_INPUT_BYTES: usize = 1024 * 1024;

/// Tests some output. It may be slow, so it is never called under a lock, and it gives up once `go_on` says no.
pub type Until = Box<dyn Fn(&str, &dyn Fn() -> bool) -> Result<bool> + Send + Sync>;

pub struct Process {
    pub(super) id: String,
    command: String,
    stop: Cancel,
    exit: OnceLock<Exit>,
    /// Nothing of its group is left.
    is_gone: AtomicBool,
    unread: Mutex<Unread>,
    /// Tells readers of new output, and that the process has gone.
    changed: Notify,
    /// Held by the one call that may read at a time. It keeps the unfinished line that the last read ended with.
    reader: tokio::sync::Mutex<String>,
    input: Mutex<Option<mpsc::Sender<String>>>,
}

struct Unread {
    text: Transcript,
    /// Tested as output arrives, so that a flood cannot push the awaited line out unseen.
    wait: Option<Arc<Wait>>,
}

/// One read's wait for a pattern.
struct Wait {
    until: Until,
    /// Set by a match, by a failure of the test, or by the reader when it stops waiting.
    outcome: OnceLock<Result<bool>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProcessInfo {
    pub id: String,
    pub command: String,
    pub running: bool,
    pub exit_code: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProcessOutput {
    /// Both streams, new since the last read.
    pub output: String,
    pub running: bool,
    pub exit_code: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<&'static str>,
    /// Whether `until` matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// The file that has all of this read's output, when that did not fit `limits.resultChars`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_path: Option<String>,
    #[serde(skip)]
    pub spool: Option<Spool>,
    /// `until` did not match, but it was never tried on the middle of the output.
    #[serde(skip)]
    pub may_have_missed: bool,
}

/// How a wait for a pattern ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Waited {
    Matched,
    NotMatched,
    /// Nothing matched, but some output had been dropped before the wait began.
    MayHaveMissed,
}

impl Process {
    pub(super) fn watch(
        id: &str,
        command: &str,
        mut running: Running,
        transcript: Transcript,
    ) -> Arc<Self> {
        // Its tasks have a group of their own, because the test of a pattern may be slow.
        let group = Group::new(2);
        let (sender, inputs) = mpsc::channel(MAX_WAITING_INPUTS);
        if let Some(pipe) = running.take_input() {
            group.spawn(feed(pipe, inputs));
        }
        let process = Arc::new(Self {
            id: id.to_owned(),
            command: command.to_owned(),
            stop: Cancel::default(),
            exit: OnceLock::new(),
            is_gone: AtomicBool::new(false),
            unread: Mutex::new(Unread {
                text: transcript,
                wait: None,
            }),
            changed: Notify::new(),
            reader: tokio::sync::Mutex::default(),
            input: Mutex::new(Some(sender)),
        });
        let gatherer = Gatherer {
            process: process.clone(),
        };
        group.spawn(gatherer.run(running));
        process
    }

    pub(super) fn is_gone(&self) -> bool {
        self.is_gone.load(SeqCst)
    }

    pub(super) fn info(&self) -> ProcessInfo {
        let exit = self.exit.get();
        ProcessInfo {
            id: self.id.clone(),
            command: self.command.clone(),
            running: exit.is_none(),
            exit_code: exit.and_then(|exit| exit.code),
        }
    }

    /// Takes the new output, first waiting up to `timeout` for `until` to match it or, with none, for there to be some.
    pub async fn read(
        &self,
        until: Option<Until>,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<ProcessOutput> {
        cancel.check()?;
        let deadline = Instant::now() + timeout;
        let turn = runtime::timeout(timeout, self.reader.lock());
        let Some(mut unfinished_line) = cancel.race(turn).await?? else {
            let waited = until.map(|_| Waited::NotMatched);
            return Ok(self.output(Printed::default(), waited));
        };

        let mut waited = None;
        if let Some(until) = until {
            let until = continuing(until, &unfinished_line, cancel)?;
            waited = Some(self.wait_for_match(until, deadline, cancel).await?);
        } else {
            let has_output = |unread: &Unread| !unread.text.held().is_empty();
            self.wait(has_output, deadline, cancel).await?;
        }
        cancel.check()?;

        let mut unread = self.unread.lock();
        let printed = unread.text.take();
        unfinished_line.push_str(&printed.text);
        let last_line = &unfinished_line[line_start(&unfinished_line, unfinished_line.len())..];
        *unfinished_line = end_of(last_line).into();
        Ok(self.output(printed, waited))
    }

    async fn wait_for_match(
        &self,
        until: Until,
        deadline: Instant,
        cancel: &Cancel,
    ) -> Result<Waited> {
        let wait = Arc::new(Wait {
            until,
            outcome: OnceLock::new(),
        });
        let (text_so_far, had_gap) = {
            let mut unread = self.unread.lock();
            unread.wait = Some(wait.clone());
            (unread.text.held().to_owned(), unread.text.has_gap())
        };

        let is_there_already = (wait.until)(&text_so_far, &|| !cancel.is_cancelled());
        let mut waited = Ok(());
        if matches!(is_there_already, Ok(false)) {
            // The gatherer takes the wait away once the matching output has been added.
            let is_taken = |unread: &Unread| unread.wait.is_none();
            waited = self.wait(is_taken, deadline, cancel).await;
        }
        let is_delivered = self.unread.lock().wait.take().is_none();
        let outcome = wait.outcome.get_or_init(|| Ok(false));
        waited?;
        if is_there_already? || (is_delivered && outcome.clone()?) {
            Ok(Waited::Matched)
        } else if had_gap {
            Ok(Waited::MayHaveMissed)
        } else {
            Ok(Waited::NotMatched)
        }
    }

    /// Also returns when the process has gone, or at the deadline.
    async fn wait(
        &self,
        is_satisfied: fn(&Unread) -> bool,
        deadline: Instant,
        cancel: &Cancel,
    ) -> Result<()> {
        let is_ready = || self.is_gone() || is_satisfied(&self.unread.lock());
        let time_left = deadline.saturating_duration_since(Instant::now());
        let ready = runtime::timeout(time_left, runtime::wait_until(&self.changed, is_ready));
        cancel.race(ready).await??;
        Ok(())
    }

    fn output(&self, printed: Printed, waited: Option<Waited>) -> ProcessOutput {
        let exit = self.exit.get();
        ProcessOutput {
            output: printed.text,
            running: exit.is_none(),
            exit_code: exit.and_then(|exit| exit.code),
            signal: exit.and_then(|exit| exit.signal),
            matched: waited.map(|waited| waited == Waited::Matched),
            truncated: printed.was_cut,
            output_path: None,
            spool: printed.spool,
            may_have_missed: waited == Some(Waited::MayHaveMissed),
        }
    }

    /// With `close`, the process then sees the end of its input.
    pub fn write(&self, text: String, close: bool) -> Result<()> {
        if text.len() > MAX_INPUT_BYTES {
            return Err(Code::TooLarge
                .error("One write may be 1 MB. Put the input in a file and redirect it instead."));
        }
        let mut input = self.input.lock();
        let sent = match &*input {
            Some(sender) if self.exit.get().is_none() => sender.try_send(text),
            _ => Err(TrySendError::Closed(text)),
        };
        match sent {
            Ok(()) if close => *input = None,
            Ok(()) => {}
            Err(TrySendError::Full(_)) => {
                return Err(self.refusal("is not reading its input. Wait, or stop it."));
            }
            Err(TrySendError::Closed(_)) => {
                let problem = "has ended or closed its input. Read its output to see why.";
                return Err(self.refusal(problem));
            }
        }
        Ok(())
    }

    fn refusal(&self, problem: &str) -> Error {
        let message = format!("{} {problem}", self.id);
        Code::Io.error(message).caused_by(Origin::Process)
    }

    pub(super) fn begin_stop(&self) {
        self.stop.cancel();
    }

    /// Returns when its whole group has ended.
    pub async fn stop(&self) {
        self.begin_stop();
        runtime::wait_until(&self.changed, || self.is_gone()).await;
    }
}

/// A failed write ends this, and the next input is then refused.
async fn feed(mut pipe: Input, mut inputs: mpsc::Receiver<String>) {
    while let Some(text) = inputs.recv().await {
        if pipe.write_all(text.as_bytes()).await.is_err() {
            return;
        }
    }
}

/// Marks the process as gone however its task ends, so that nobody waits for it for ever.
struct Gatherer {
    process: Arc<Process>,
}

impl Gatherer {
    async fn run(mut self, mut running: Running) {
        let process = self.process.clone();
        running.watch(None, &process.stop, &mut self).await;
        let is_outlived = running.has_group();
        if !is_outlived {
            running.release();
        }
        {
            // Under the lock, so that a read sees the two change together.
            let _unread = process.unread.lock();
            process.exit.get_or_init(|| running.exit());
            process.is_gone.store(!is_outlived, SeqCst);
        }
        process.changed.notify_waiters();
        running.linger(&process.stop, &mut self).await;
    }

    /// Tests the waiting read's pattern on `chunk`, with the lock released. One read may end and another begin during
    /// a test, and the new one has not seen this chunk either, so it is tested too.
    fn test_pattern(&self, unread: &mut MutexGuard<Unread>, chunk: Chunk) {
        while let Some(wait) = unread.wait.clone() {
            let separator = if chunk.redraws { "\n" } else { "" };
            let text = [end_of(unread.text.held()), separator, chunk.text].concat();
            MutexGuard::unlocked(unread, || wait.test(&text, &self.process.stop));
            let current = unread.wait.as_ref();
            if current.is_some_and(|current| Arc::ptr_eq(current, &wait)) {
                return;
            }
        }
    }
}

impl Sink for Gatherer {
    fn add(&mut self, chunk: Chunk) {
        let process = self.process.clone();
        let mut unread = process.unread.lock();
        self.test_pattern(&mut unread, chunk);
        unread.text.add(chunk);
        // The reader is told only now, so that the output which it takes includes the match.
        unread.wait.take_if(|wait| wait.outcome.get().is_some());
        drop(unread);
        process.changed.notify_waiters();
    }
}

impl Drop for Gatherer {
    fn drop(&mut self) {
        let process = &self.process;
        *process.input.lock() = None;
        process.exit.get_or_init(Exit::default);
        process.is_gone.store(true, SeqCst);
        process.changed.notify_waiters();
    }
}

impl Wait {
    fn test(&self, text: &str, cancel: &Cancel) {
        let go_on = || self.outcome.get().is_none() && !cancel.is_cancelled();
        let result = (self.until)(text, &go_on);
        if !matches!(result, Ok(false)) {
            self.outcome.get_or_init(|| result);
        }
    }
}

/// A match may start in the line that an earlier read left unfinished. It must not be whole there, as an old prompt
/// would be.
fn continuing(until: Until, unfinished_line: &str, cancel: &Cancel) -> Result<Until> {
    if unfinished_line.is_empty() || until(unfinished_line, &|| !cancel.is_cancelled())? {
        return Ok(until);
    }
    let start = unfinished_line.to_owned();
    Ok(Box::new(move |text, go_on| {
        Ok(until(text, go_on)? || until(&[&start, text].concat(), go_on)?)
    }))
}

fn end_of(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(LOOK_BACK_BYTES))..]
}
