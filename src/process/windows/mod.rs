//! A child on Windows. Its job object stands for the process group, and the system ends the job when the host's handle
//! to it closes, however the host ends.

mod job;

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};
use std::ptr::null_mut;
use std::time::Duration;

use job::Job;
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, CREATE_SUSPENDED,
};

use super::{Exit, Launch, Setup, Stream};
use crate::runtime::{Backoff, Reactor};

pub const DEFAULT_PATH: &str = r"C:\Windows\System32;C:\Windows";

/// Anonymous pipes cannot be awaited, so they are checked now and then.
const CHECKS: Backoff = Backoff::new(Duration::from_millis(1), Duration::from_millis(50));

pub fn sandbox_supported() -> bool {
    false
}

pub struct Input(File);

impl Input {
    /// Holds its thread while the pipe is full, since an anonymous pipe has no other way to be written.
    pub async fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }
}

pub struct Child {
    process: std::process::Child,
    job: Job,
    pub stdin: Option<Input>,
    outputs: [Option<File>; 2],
    exit: Option<Exit>,
    checks: Backoff,
    reactor: Reactor,
}

impl Child {
    pub fn spawn(launch: &Launch, setup: &Setup, reactor: &Reactor) -> io::Result<Self> {
        if setup.sandbox.is_some() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let job = Job::new()?;
        let mut command = Command::new(&launch.program);
        command
            .args(&launch.args)
            .current_dir(launch.cwd)
            .env_clear()
            .envs(&setup.env);
        if let Some(tail) = &launch.raw_tail {
            command.raw_arg(tail);
        }
        let (stdin, feed) = launch.takes_input.then(io::pipe).transpose()?.unzip();
        let (stdout, child_stdout) = io::pipe()?;
        let (stderr, child_stderr) = io::pipe()?;
        command
            .stdin(stdin.map_or_else(Stdio::null, Stdio::from))
            .stdout(child_stdout)
            .stderr(child_stderr);
        // Suspended, so that it can start nothing before it is in the job.
        let mut process = command
            .creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP)
            .spawn()?;
        job.adopt_and_resume(&process)
            .inspect_err(|_| drop(process.kill()))?;
        let outputs = [stdout, stderr].map(|pipe| Some(File::from(OwnedHandle::from(pipe))));
        Ok(Self {
            process,
            job,
            stdin: feed.map(|pipe| Input(OwnedHandle::from(pipe).into())),
            outputs,
            exit: None,
            checks: CHECKS,
            reactor: reactor.clone(),
        })
    }

    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// It has ended and nobody holds its pipes.
    pub fn is_finished(&self) -> bool {
        self.exit.is_some() && self.outputs.iter().all(Option::is_none)
    }

    /// Returns when there may be output, or the child may have ended.
    pub async fn changed(&mut self) {
        self.reactor.sleep(self.checks.next_pause()).await;
    }

    /// Never waits. True if there was any output. By the time that the child's end shows, all that it wrote has been
    /// passed on.
    pub fn read_available(&mut self, on_bytes: &mut dyn FnMut(Stream, &[u8])) -> bool {
        // After a failure it is asked again on the next round.
        if self.exit.is_none()
            && let Ok(Some(status)) = self.process.try_wait()
        {
            self.exit = Some(Exit {
                code: status.code().map(i64::from),
                signal: None,
            });
        }
        let has_read = self.read_pipes(on_bytes);
        if has_read {
            self.checks = CHECKS;
        }
        has_read
    }

    /// Passes on all that is in the pipes now.
    pub fn drain(&mut self, on_bytes: &mut dyn FnMut(Stream, &[u8])) {
        self.read_pipes(on_bytes);
    }

    fn read_pipes(&mut self, on_bytes: &mut dyn FnMut(Stream, &[u8])) -> bool {
        let mut has_read = false;
        for (slot, stream) in self
            .outputs
            .iter_mut()
            .zip([Stream::Stdout, Stream::Stderr])
        {
            let Some(pipe) = slot else { continue };
            let mut available = 0;
            // SAFETY: the handle is open, and the one pointer that is not null is to a live integer.
            let is_open = unsafe {
                PeekNamedPipe(
                    pipe.as_raw_handle(),
                    null_mut(),
                    0,
                    null_mut(),
                    &raw mut available,
                    null_mut(),
                )
            } != 0;
            let mut bytes = vec![0; available as usize];
            if !is_open || pipe.read_exact(&mut bytes).is_err() {
                *slot = None;
            } else if available > 0 {
                on_bytes(stream, &bytes);
                has_read = true;
            }
        }
        has_read
    }

    /// A process without a console cannot be asked to end, so both forms kill.
    pub fn signal(&mut self, _force: bool) {
        self.job.terminate();
    }

    pub fn has_group(&self) -> bool {
        self.job.is_active()
    }

    pub fn has_survivors(&self) -> bool {
        self.has_group()
    }

    pub fn had_survivors_after(&self, _moment: std::time::Instant) -> bool {
        self.has_group()
    }

    pub fn disown(&mut self) {
        // If this fails, what is left in the job ends with it.
        let _ = self.job.end_on_close(false);
    }
}
