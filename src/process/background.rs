//! Processes that outlast the call that started them. Each has a thread that gathers its output until it is read.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use serde::Serialize;

use super::output::{Capture, Chunk};
use super::running::in_background;
use super::{Exit, Running, Stream};
use crate::cancel::{Cancel, TICK};
use crate::error::{Code, Result};
use crate::limits::Limits;
use crate::text::{line_start, quote};

/// How far back an awaited pattern may start, from the output that completes it.
const LOOK_BACK_BYTES: usize = 4096;
const WAITING_INPUTS: usize = 16;
const MAX_INPUT_BYTES: usize = 1024 * 1024;

/// Tests some output. It may be slow, so it is never called under a lock, and it gives up once `go_on` says no.
pub type Until = Box<dyn Fn(&str, &dyn Fn() -> bool) -> Result<bool> + Send + Sync>;

#[derive(Default)]
pub struct Processes {
    /// Listing runs on the JavaScript thread, so nothing slow may be done while this is held.
    table: Mutex<Vec<Arc<Process>>>,
    /// How many have been started. It is held throughout a start, so that two cannot both take the last free place.
    started: Mutex<usize>,
}

pub struct Process {
    id: String,
    command: String,
    stop: Cancel,
    exit: OnceLock<Exit>,
    /// Nothing of its group is left. It is set under `state`, so that no waiter misses it.
    is_gone: AtomicBool,
    state: Mutex<State>,
    changed: Condvar,
    /// Held by the one call that may read at a time. It keeps the unfinished line that the last read ended with.
    reader: Mutex<String>,
    input: Mutex<Option<SyncSender<String>>>,
}

struct State {
    unread: Capture,
    /// Tested as output arrives, so that a flood cannot push the awaited line out unseen.
    wait: Option<Arc<Wait>>,
}

/// One read's wait for a pattern.
struct Wait {
    until: Until,
    /// Set by a match, by a failure of the test, or by the reader when it stops waiting.
    outcome: OnceLock<Result<bool>>,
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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub id: String,
    pub command: String,
    pub running: bool,
    pub exit_code: Option<i64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub output: String,
    pub running: bool,
    pub exit_code: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

impl Processes {
    /// Gives the new process's id.
    pub fn start(
        &self,
        command: &str,
        limits: &Limits,
        spawn: impl FnOnce() -> Result<Running>,
    ) -> Result<String> {
        let mut started = self.started.lock();
        if self
            .table
            .lock()
            .iter()
            .filter(|process| !process.is_gone())
            .count()
            >= limits.processes
        {
            return Err(Code::TooLarge.error(format!(
                "{} processes are running, which is the limit. Stop one first.",
                limits.processes
            )));
        }
        let mut running = spawn()?;
        let process = Arc::new(Process {
            id: format!("p{}", *started + 1),
            command: command.to_owned(),
            stop: Cancel::default(),
            exit: OnceLock::new(),
            is_gone: AtomicBool::new(false),
            state: Mutex::new(State {
                unread: Capture::new(limits.process_output_bytes),
                wait: None,
            }),
            changed: Condvar::new(),
            reader: Mutex::default(),
            input: Mutex::new(running.take_input().map(feed).transpose()?),
        });
        let gathering = Gathering {
            process: process.clone(),
            last_stream: None,
            is_line_shared: false,
        };
        in_background(move || gathering.run(running))?;
        *started += 1;

        let mut table = self.table.lock();
        if table.len() >= 4 * limits.processes
            && let Some(oldest) = table.iter().position(|process| process.is_gone())
        {
            table.remove(oldest);
        }
        table.push(process.clone());
        Ok(process.id.clone())
    }

    pub fn get(&self, id: &str) -> Result<Arc<Process>> {
        let table = self.table.lock();
        table
            .iter()
            .find(|process| process.id == id)
            .cloned()
            .ok_or_else(|| {
                let ids: Vec<&str> = table.iter().map(|process| process.id.as_str()).collect();
                let known = if ids.is_empty() {
                    "None has been started.".into()
                } else {
                    format!("The ids are {}.", ids.join(", "))
                };
                Code::NotFound.error(format!("There is no process {}. {known}", quote(id)))
            })
    }

    pub fn list(&self) -> Vec<Summary> {
        let summary = |process: &Arc<Process>| {
            let exit = process.exit.get();
            Summary {
                id: process.id.clone(),
                command: process.command.clone(),
                running: exit.is_none(),
                exit_code: exit.and_then(|exit| exit.code),
            }
        };
        self.table.lock().iter().map(summary).collect()
    }

    pub fn stop_all(&self) {
        let all = self.table.lock().clone();
        all.iter().for_each(|process| process.stop.cancel());
        all.iter().for_each(|process| process.stop());
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        self.table
            .get_mut()
            .iter()
            .for_each(|process| process.stop.cancel());
    }
}

/// A process that does not read would block whoever wrote to it, so a thread does the writing.
fn feed(mut pipe: std::fs::File) -> Result<SyncSender<String>> {
    let (sender, inputs) = sync_channel::<String>(WAITING_INPUTS);
    // A failed write ends the thread, and the next input is then refused.
    in_background(move || {
        drop(
            inputs
                .iter()
                .try_for_each(|input| pipe.write_all(input.as_bytes())),
        )
    })?;
    Ok(sender)
}

/// Marks the process as gone however the gathering ends, so that nobody waits for it for ever.
struct Gathering {
    process: Arc<Process>,
    last_stream: Option<Stream>,
    /// Both streams have written to the unfinished line.
    is_line_shared: bool,
}

impl Gathering {
    fn run(mut self, mut running: Running) {
        let process = self.process.clone();
        let (_, exit) = running.watch(None, &process.stop, &mut |chunk| self.add(chunk));
        let is_outlived = running.has_group();
        let state = process.state.lock();
        process.exit.get_or_init(|| exit);
        process.is_gone.store(!is_outlived, SeqCst);
        drop(state);
        process.changed.notify_all();
        running.linger(&process.stop, &mut |chunk| self.add(chunk));
    }

    fn add(&mut self, mut chunk: Chunk) {
        let mut state = self.process.state.lock();
        // One read may end and another begin during a test, and the new one has not seen this chunk either.
        let mut tested: Option<Arc<Wait>> = None;
        while let Some(wait) = state.wait.clone()
            && !tested.is_some_and(|tested| Arc::ptr_eq(&tested, &wait))
        {
            let text = [
                end_of(state.unread.held()),
                if chunk.redraws { "\n" } else { "" },
                chunk.text,
            ]
            .concat();
            MutexGuard::unlocked(&mut state, || wait.test(&text, &self.process.stop));
            tested = Some(wait);
        }

        let is_mid_line = state.unread.held().ends_with(|c| c != '\n');
        self.is_line_shared =
            is_mid_line && (self.is_line_shared || self.last_stream != Some(chunk.stream));
        self.last_stream = Some(chunk.stream);
        // The unfinished line may hold the other stream's prompt, so the new drawing goes below it.
        if chunk.redraws && std::mem::take(&mut self.is_line_shared) {
            chunk.redraws = false;
            state.unread.push("\n");
        }
        self.is_line_shared &= !chunk.text.contains('\n');
        state.unread.add(chunk);
        // The reader is told only now, so that the output which it takes includes the match.
        state.wait.take_if(|wait| wait.outcome.get().is_some());
        self.process.changed.notify_all();
    }
}

impl Drop for Gathering {
    fn drop(&mut self) {
        let process = &self.process;
        process.input.lock().take();
        let _state = process.state.lock();
        process.exit.get_or_init(Exit::default);
        process.is_gone.store(true, SeqCst);
        process.changed.notify_all();
    }
}

impl Process {
    fn is_gone(&self) -> bool {
        self.is_gone.load(SeqCst)
    }

    /// Takes the new output, first waiting up to `timeout` for `until` to match it or, with none, for there to be some.
    pub fn read(
        &self,
        until: Option<Until>,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Progress> {
        let deadline = Instant::now() + timeout;
        let mut begun = loop {
            cancel.check()?;
            match self.reader.try_lock_for(TICK) {
                Some(turn) => break turn,
                None if Instant::now() >= deadline => {
                    return Ok(self.progress(String::new(), until.map(|_| false), false));
                }
                None => {}
            }
        };
        let matched = match until {
            Some(until) => {
                Some(self.wait_for_match(continuing(until, &begun, cancel)?, deadline, cancel)?)
            }
            None => {
                self.wait(deadline, cancel, |state| !state.unread.held().is_empty());
                None
            }
        };
        cancel.check()?;
        let mut state = self.state.lock();
        let truncated = state.unread.is_truncated();
        let output = state.unread.take();
        begun.push_str(&output);
        *begun = end_of(&begun[line_start(&begun, begun.len())..]).into();
        Ok(self.progress(output, matched, truncated))
    }

    fn wait_for_match(&self, until: Until, deadline: Instant, cancel: &Cancel) -> Result<bool> {
        let wait = Arc::new(Wait {
            until,
            outcome: OnceLock::new(),
        });
        let mut state = self.state.lock();
        state.wait = Some(wait.clone());
        let unread = state.unread.held().to_owned();
        drop(state);

        let is_there_already = (wait.until)(&unread, &|| !cancel.is_cancelled());
        if matches!(is_there_already, Ok(false)) {
            self.wait(deadline, cancel, |state| state.wait.is_none());
        }
        // The gathering thread takes the wait away once the matching output has been added.
        let is_delivered = self.state.lock().wait.take().is_none();
        let outcome = wait.outcome.get_or_init(|| Ok(false));
        Ok(is_there_already? || (is_delivered && outcome.clone()?))
    }

    fn wait(&self, deadline: Instant, cancel: &Cancel, is_satisfied: impl Fn(&State) -> bool) {
        let mut state = self.state.lock();
        while !is_satisfied(&state)
            && !self.is_gone()
            && Instant::now() < deadline
            && !cancel.is_cancelled()
        {
            self.changed
                .wait_until(&mut state, deadline.min(Instant::now() + TICK));
        }
    }

    fn progress(&self, output: String, matched: Option<bool>, truncated: bool) -> Progress {
        let ended = self.exit.get().copied();
        let exit = ended.unwrap_or_default();
        Progress {
            output,
            running: ended.is_none(),
            exit_code: exit.code,
            signal: exit.signal,
            matched,
            truncated,
        }
    }

    /// With `close`, the process then sees the end of its input.
    pub fn write(&self, text: String, close: bool) -> Result<()> {
        if text.len() > MAX_INPUT_BYTES {
            return Err(Code::TooLarge
                .error("One write may be 1 MB. Put the input in a file and redirect it instead."));
        }
        let mut input = self.input.lock();
        match input
            .as_ref()
            .filter(|_| self.exit.get().is_none())
            .map(|input| input.try_send(text))
        {
            Some(Ok(())) => {}
            Some(Err(TrySendError::Full(_))) => {
                return Err(Code::Io.error(format!(
                    "{} is not reading its input. Wait, or stop it.",
                    self.id
                )));
            }
            _ => {
                return Err(Code::Io.error(format!(
                    "{} has ended or closed its input. Read its output to see why.",
                    self.id
                )));
            }
        }
        input.take_if(|_| close);
        Ok(())
    }

    /// Returns when its whole group has ended.
    pub fn stop(&self) {
        self.stop.cancel();
        self.changed
            .wait_while(&mut self.state.lock(), |_| !self.is_gone());
    }
}

/// A match may start in the line that an earlier read `begun`, but must not be whole there, as an old prompt would be.
fn continuing(until: Until, begun: &str, cancel: &Cancel) -> Result<Until> {
    if begun.is_empty() || until(begun, &|| !cancel.is_cancelled())? {
        return Ok(until);
    }
    let begun = begun.to_owned();
    Ok(Box::new(move |text, go_on| {
        Ok(until(text, go_on)? || until(&[&begun, text].concat(), go_on)?)
    }))
}

fn end_of(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(LOOK_BACK_BYTES))..]
}
