//! Processes that outlast the call that started them. This file is a toolkit's table of them.

mod process;

use std::sync::Arc;

use parking_lot::Mutex;
pub use process::{Process, ProcessInfo, ProcessOutput, Until};

use super::output::Transcript;
use super::{Running, SavedOutputs};
use crate::error::{Code, Result};
use crate::limits::Limits;
use crate::text::quote;

/// The table keeps this many times the limit on running processes, so that ended ones can still be read.
const KEPT_PER_RUNNING: usize = 4;

#[derive(Default)]
pub struct Processes {
    /// Listing runs on the JavaScript thread, so nothing slow may be done while this is held.
    table: Mutex<Vec<Arc<Process>>>,
    /// How many have been started. It is held throughout a start, so that two cannot both take the last free place.
    started: Mutex<usize>,
}

impl Processes {
    /// Gives the new process's id.
    pub fn start(
        &self,
        command: &str,
        limits: &Limits,
        saved_outputs: Option<&Arc<SavedOutputs>>,
        spawn: impl FnOnce() -> Result<Running>,
    ) -> Result<String> {
        let mut started = self.started.lock();
        if self.count_running() >= limits.processes {
            return Err(Code::TooLarge.error(format!(
                "{} processes are running, which is the limit. Stop one first.",
                limits.processes
            )));
        }
        let running = spawn()?;
        *started += 1;
        let id = format!("p{started}");
        let transcript = Transcript::new(limits.process_output_bytes, saved_outputs);
        let process = Process::watch(&id, command, running, transcript);

        let mut table = self.table.lock();
        if table.len() >= KEPT_PER_RUNNING * limits.processes
            && let Some(oldest) = table.iter().position(|process| process.is_gone())
        {
            table.remove(oldest);
        }
        table.push(process);
        Ok(id)
    }

    fn count_running(&self) -> usize {
        let table = self.table.lock();
        table.iter().filter(|process| !process.is_gone()).count()
    }

    pub fn get(&self, id: &str) -> Result<Arc<Process>> {
        let table = self.table.lock();
        if let Some(process) = table.iter().find(|process| process.id == id) {
            return Ok(process.clone());
        }
        let ids: Vec<&str> = table.iter().map(|process| process.id.as_str()).collect();
        let known = if ids.is_empty() {
            "None has been started.".into()
        } else {
            format!("The ids are {}.", ids.join(", "))
        };
        Err(Code::NotFound.error(format!("There is no process {}. {known}", quote(id))))
    }

    pub fn list(&self) -> Vec<ProcessInfo> {
        let table = self.table.lock();
        table.iter().map(|process| process.info()).collect()
    }

    pub async fn stop_all(&self) {
        let all = self.table.lock().clone();
        for process in &all {
            process.begin_stop();
        }
        for process in &all {
            process.stop().await;
        }
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        for process in self.table.get_mut() {
            process.begin_stop();
        }
    }
}
