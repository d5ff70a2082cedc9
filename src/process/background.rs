//! Processes that outlast the call that started them. Each has a thread that gathers its output until it is read.

use std::io::Write;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;

use super::clean::Cleaner;
use super::running::in_background;
use super::{Capture, Exit, Running};
use crate::cancel::{Cancel, TICK};
use crate::error::{Code, Result};
use crate::limits::Limits;
use crate::text::quote;

/// How far back an awaited pattern may start, from the output that completes it.
const LOOK_BACK_BYTES: usize = 4096;
const WAITING_INPUTS: usize = 16;
const MOST_INPUT_BYTES: usize = 1024 * 1024;

pub type Until = Box<dyn Fn(&str) -> bool + Send>;

#[derive(Default)]
pub struct Processes {
    table: Mutex<(Vec<Arc<Process>>, usize)>,
}

pub struct Process {
    id: String,
    command: String,
    stop: Cancel,
    /// Outside `state`, so that listing, which runs on the JavaScript thread, never waits for a slow pattern.
    exit: OnceLock<Exit>,
    state: Mutex<State>,
    changed: Condvar,
    /// Held by the one call that may read at a time.
    reader: Mutex<()>,
    input: Mutex<Option<SyncSender<String>>>,
}

struct State {
    unread: Capture,
    /// Nothing of its group is left.
    gone: bool,
    /// Tested as output arrives, so that a flood cannot push the awaited line out unseen. Cleared by a match.
    until: Option<Until>,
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
    pub fn start(&self, command: &str, limits: &Limits, spawn: impl FnOnce() -> Result<Running>) -> Result<String> {
        let (table, started) = &mut *self.table.lock();
        let is_gone = |process: &Arc<Process>| process.state.lock().gone;
        if table.iter().filter(|process| !is_gone(process)).count() >= limits.processes {
            return Err(Code::TooLarge
                .error(format!("{} processes are running, which is the limit. Stop one first.", limits.processes)));
        }
        let mut running = spawn()?;
        if let Some(oldest) = table.iter().position(is_gone).filter(|_| table.len() >= 4 * limits.processes) {
            table.remove(oldest);
        }
        *started += 1;
        let state = State { unread: Capture::new(limits.process_output_bytes), gone: false, until: None };
        let process = Arc::new(Process {
            id: format!("p{started}"),
            command: command.to_owned(),
            stop: Cancel::default(),
            exit: OnceLock::new(),
            state: Mutex::new(state),
            changed: Condvar::new(),
            reader: Mutex::default(),
            input: Mutex::new(running.take_input().map(feed)),
        });
        table.push(process.clone());
        let (id, gathering) = (process.id.clone(), Gathering(process));
        in_background(move || gathering.run(running));
        Ok(id)
    }

    pub fn get(&self, id: &str) -> Result<Arc<Process>> {
        let table = &self.table.lock().0;
        table.iter().find(|process| process.id == id).cloned().ok_or_else(|| {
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
        self.table.lock().0.iter().map(summary).collect()
    }

    pub fn stop_all(&self) {
        let all = self.table.lock().0.clone();
        all.iter().for_each(|process| process.stop.cancel());
        all.iter().for_each(|process| process.stop());
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        self.table.get_mut().0.iter().for_each(|process| process.stop.cancel());
    }
}

/// A process that does not read would block whoever wrote to it, so a thread does the writing.
fn feed(mut pipe: std::fs::File) -> SyncSender<String> {
    let (sender, inputs) = sync_channel::<String>(WAITING_INPUTS);
    in_background(move || drop(inputs.iter().try_for_each(|input| pipe.write_all(input.as_bytes()))));
    sender
}

/// Marks the process as gone however the gathering ends, so that nobody waits for it for ever.
struct Gathering(Arc<Process>);

impl Gathering {
    fn run(self, mut running: Running) {
        let process = &self.0;
        let mut cleaners = [Cleaner::default(), Cleaner::default()];
        let mut last_stream = None;
        let mut gather = |stream, text: &str| {
            let mut cleaned = cleaners[stream as usize].feed(text);
            // The unfinished line may be the other stream's prompt.
            cleaned.redraws &= last_stream.replace(stream) == Some(stream);
            let state = &mut *process.state.lock();
            let held = state.unread.held();
            let recent = &held[held.floor_char_boundary(held.len().saturating_sub(LOOK_BACK_BYTES))..];
            state
                .until
                .take_if(|until| until(&[recent, if cleaned.redraws { "\n" } else { "" }, cleaned.text].concat()));
            cleaned.add_to(&mut state.unread);
            process.changed.notify_all();
        };
        let (_, exit) = running.watch(None, &process.stop, &mut gather);
        let outlived = running.has_group();
        let mut state = process.state.lock();
        process.exit.get_or_init(|| exit);
        state.gone = !outlived;
        drop(state);
        process.changed.notify_all();
        running.linger(&process.stop, &mut gather);
    }
}

impl Drop for Gathering {
    fn drop(&mut self) {
        self.0.input.lock().take();
        let mut state = self.0.state.lock();
        self.0.exit.get_or_init(Exit::default);
        state.gone = true;
        self.0.changed.notify_all();
    }
}

impl Process {
    /// Takes the new output, first waiting up to `patience` for `until` to match it or, with none, for there to be some.
    pub fn read(&self, until: Option<Until>, patience: Duration, cancel: &Cancel) -> Result<Progress> {
        let end = Instant::now() + patience;
        let _reader = loop {
            cancel.check()?;
            if let Some(turn) = self.reader.try_lock_for(TICK) {
                break turn;
            }
        };
        let mut state = self.state.lock();
        let awaits = until.is_some();
        state.until = until.filter(|until| !until(state.unread.held()));
        let is_satisfied = |state: &State| if awaits { state.until.is_none() } else { !state.unread.held().is_empty() };
        while !is_satisfied(&state) && !state.gone && Instant::now() < end && !cancel.is_cancelled() {
            self.changed.wait_until(&mut state, end.min(Instant::now() + TICK));
        }
        let matched = state.until.take().is_none();
        cancel.check()?;
        Ok(Progress { matched: awaits.then_some(matched), ..state.progress(self.exit.get().copied()) })
    }

    /// With `close`, the process then sees the end of its input.
    pub fn write(&self, text: String, close: bool) -> Result<()> {
        if text.len() > MOST_INPUT_BYTES {
            return Err(Code::TooLarge.error("One write may be 1 MB. Put the input in a file and redirect it instead."));
        }
        let mut input = self.input.lock();
        match input.as_ref().filter(|_| self.exit.get().is_none()).map(|input| input.try_send(text)) {
            Some(Ok(())) => {}
            Some(Err(TrySendError::Full(_))) => {
                return Err(Code::Io.error(format!("{} is not reading its input. Wait, or stop it.", self.id)));
            }
            _ => {
                return Err(
                    Code::Io.error(format!("{} has ended or closed its input. Read its output to see why.", self.id))
                );
            }
        }
        input.take_if(|_| close);
        Ok(())
    }

    /// Returns when its whole group has ended.
    pub fn stop(&self) {
        self.stop.cancel();
        self.changed.wait_while(&mut self.state.lock(), |state| !state.gone);
    }
}

impl State {
    fn progress(&mut self, ended: Option<Exit>) -> Progress {
        let (exit, truncated) = (ended.unwrap_or_default(), self.unread.is_truncated());
        Progress {
            output: self.unread.take(),
            running: ended.is_none(),
            exit_code: exit.code,
            signal: exit.signal,
            matched: None,
            truncated,
        }
    }
}
