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
use crate::text::{line_start, quote};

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
    /// Held by the one call that may read at a time. It keeps the unfinished line that the last read ended with.
    reader: Mutex<String>,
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
        let (mut last_stream, mut is_shared) = (None, false);
        let mut gather = |stream, text: &str| {
            let mut cleaned = cleaners[stream as usize].feed(text);
            if cleaned.text.is_empty() {
                return;
            }
            let state = &mut *process.state.lock();
            let is_open = state.unread.held().ends_with(|c| c != '\n');
            is_shared = is_open && (is_shared || last_stream != Some(stream));
            last_stream = Some(stream);
            // The unfinished line may hold the other stream's prompt, so the new drawing goes below it.
            if cleaned.redraws && std::mem::take(&mut is_shared) {
                cleaned.redraws = false;
                state.unread.push("\n");
            }
            is_shared &= !cleaned.text.contains('\n');
            let recent = end_of(state.unread.held());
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
        let (end, awaits) = (Instant::now() + patience, until.is_some());
        let mut begun = loop {
            cancel.check()?;
            match self.reader.try_lock_for(TICK) {
                Some(turn) => break turn,
                None if Instant::now() >= end => {
                    return Ok(self.progress(String::new(), awaits.then_some(false), false));
                }
                None => {}
            }
        };
        // A match may start in what was read before, but must not be whole there, as an old prompt would be.
        let until = until.map(|until| match begun.clone() {
            start if start.is_empty() || until(&start) => until,
            start => Box::new(move |text: &str| until(text) || until(&[&start, text].concat())),
        });
        let mut state = self.state.lock();
        state.until = until.filter(|until| !until(state.unread.held()));
        let is_satisfied = |state: &State| if awaits { state.until.is_none() } else { !state.unread.held().is_empty() };
        while !is_satisfied(&state) && !state.gone && Instant::now() < end && !cancel.is_cancelled() {
            self.changed.wait_until(&mut state, end.min(Instant::now() + TICK));
        }
        let matched = state.until.take().is_none();
        cancel.check()?;
        let (truncated, output) = (state.unread.is_truncated(), state.unread.take());
        begun.push_str(&output);
        *begun = end_of(&begun[line_start(&begun, begun.len())..]).into();
        Ok(self.progress(output, awaits.then_some(matched), truncated))
    }

    fn progress(&self, output: String, matched: Option<bool>, truncated: bool) -> Progress {
        let ended = self.exit.get().copied();
        let exit = ended.unwrap_or_default();
        Progress { output, running: ended.is_none(), exit_code: exit.code, signal: exit.signal, matched, truncated }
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

fn end_of(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(LOOK_BACK_BYTES))..]
}
