//! A child on Windows. Its job object stands for the process group, and the system ends the job when the host's handle
//! to it closes, however the host ends.

mod job;

use std::fs::File;
use std::io::{self, Read};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use job::Job;
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, CREATE_SUSPENDED,
};

use super::{Exit, Launch, Setup, Stream};

pub const DEFAULT_PATH: &str = r"C:\Windows\System32;C:\Windows";

pub fn sandbox_supported() -> bool {
    false
}

pub struct Child {
    process: std::process::Child,
    job: Job,
    pub stdin: Option<File>,
    outputs: [Option<File>; 2],
    exit: Option<Exit>,
}

impl Child {
    pub fn spawn(launch: &Launch, setup: &Setup) -> io::Result<Self> {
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
        let ((stdout, out), (stderr, err)) = (io::pipe()?, io::pipe()?);
        command
            .stdin(stdin.map_or_else(Stdio::null, Stdio::from))
            .stdout(out)
            .stderr(err);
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
            stdin: feed.map(|pipe| File::from(OwnedHandle::from(pipe))),
            outputs,
            exit: None,
        })
    }

    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// It has ended and nobody holds its pipes.
    pub fn is_finished(&self) -> bool {
        self.exit.is_some() && self.outputs.iter().all(Option::is_none)
    }

    /// Waits up to `patience` for output or for the child's end. By the time the end shows, all that the child wrote
    /// has been passed on. Anonymous pipes cannot be waited on, so this polls.
    pub fn pump(&mut self, patience: Duration, on_bytes: &mut dyn FnMut(Stream, &[u8])) {
        let start = Instant::now();
        loop {
            // After a failure it is asked again on the next round.
            let ended = if self.exit.is_none() {
                self.process.try_wait().ok().flatten()
            } else {
                None
            };
            let got_some = self.read_available(on_bytes);
            self.exit = self.exit.or(ended.map(|status| Exit {
                code: status.code().map(i64::from),
                signal: None,
            }));
            if got_some || ended.is_some() || start.elapsed() >= patience {
                return;
            }
            std::thread::sleep((start.elapsed() / 2).min(Duration::from_millis(50)));
        }
    }

    /// Passes on what is in the pipes now.
    pub fn drain(&mut self, on_bytes: &mut dyn FnMut(Stream, &[u8])) {
        self.read_available(on_bytes);
    }

    fn read_available(&mut self, on_bytes: &mut dyn FnMut(Stream, &[u8])) -> bool {
        let mut got_some = false;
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
                got_some = true;
            }
        }
        got_some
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

    pub fn disown(&mut self) {
        // If this fails, what is left in the job ends with it.
        let _ = self.job.end_on_close(false);
    }
}
