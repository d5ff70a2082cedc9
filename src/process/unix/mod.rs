//! A child on Linux and macOS. It is reaped by its pid, because Node owns SIGCHLD.

mod family;
mod sandbox;
mod spawn;
mod watchdog;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, kill_process, kill_process_group, test_kill_process_group, waitpid,
};

pub use sandbox::sandbox_supported;

use super::{Exit, Launch, Setup, Stream};

pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub struct Child {
    /// Also the id of its process group and of its session.
    pid: Pid,
    /// Becomes readable when the child ends, where the system has such a thing.
    ended: Option<OwnedFd>,
    pub stdin: Option<File>,
    outputs: [Option<File>; 2],
    exit: Option<Exit>,
    /// Descendants that were seen outside its group.
    strays: Vec<Pid>,
    /// Its group ends with this value, and with the host.
    owned: bool,
}

impl Child {
    pub fn spawn(launch: &Launch, setup: &Setup) -> io::Result<Self> {
        let (stdin, feed) = launch.takes_input.then(io::pipe).transpose()?.unzip();
        let ((stdout, out), (stderr, err)) = (io::pipe()?, io::pipe()?);
        let spawn = || {
            spawn::spawn(
                launch,
                &setup.env,
                [
                    stdin.as_ref().map(AsFd::as_fd),
                    Some(out.as_fd()),
                    Some(err.as_fd()),
                ],
            )
        };
        let pid = watchdog::watch(&err, || {
            setup
                .sandbox
                .as_ref()
                .map_or_else(spawn, |sandbox| sandbox::inside(sandbox, spawn))
        })?;
        let outputs = [stdout, stderr].map(|pipe| Some(File::from(OwnedFd::from(pipe))));
        let stdin = feed.map(|pipe| File::from(OwnedFd::from(pipe)));
        Ok(Self {
            pid,
            ended: exit_signal(pid),
            stdin,
            outputs,
            exit: None,
            strays: Vec::new(),
            owned: true,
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
    /// has been passed on.
    pub fn pump(&mut self, patience: Duration, on_bytes: &mut dyn FnMut(Stream, &[u8])) {
        let is_blind =
            self.ended.is_none() && self.exit.is_none() && self.outputs.iter().all(Option::is_none);
        let ready = self.wait(if is_blind {
            patience.min(Duration::from_millis(2))
        } else {
            patience
        });
        if self.exit.is_none() && self.reap(WaitOptions::NOHANG) {
            self.drain(on_bytes);
        } else {
            self.read(ready.map(u64::from), on_bytes);
        }
    }

    /// Passes on what is in the pipes now, and no more: something left in the background may never stop writing.
    pub fn drain(&mut self, on_bytes: &mut dyn FnMut(Stream, &[u8])) {
        // If the amount cannot be learnt, the read below still takes a full pipe's worth.
        let waiting = |pipe: &Option<File>| {
            pipe.as_ref()
                .and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok())
        };
        let owed = [0, 1].map(|index| waiting(&self.outputs[index]).unwrap_or(0));
        self.read(owed, on_bytes);
        // This notices a pipe's end.
        let ready = self.wait(Duration::ZERO);
        self.read(ready.map(u64::from), on_bytes);
    }

    fn wait(&self, patience: Duration) -> [bool; 2] {
        let sources = self
            .outputs
            .iter()
            .flatten()
            .map(AsFd::as_fd)
            .chain(self.ended.as_ref().map(AsFd::as_fd));
        let mut polled: Vec<PollFd> = sources
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
            .collect();
        // After a failure nothing is ready, and the caller comes round again.
        let _ = poll(&mut polled, Timespec::try_from(patience).ok().as_ref());
        let mut ready = polled.iter().map(|fd| !fd.revents().is_empty());
        [0, 1].map(|index| self.outputs[index].is_some() && ready.next() == Some(true))
    }

    /// Reads at least `owed` bytes from each pipe, or to its end.
    fn read(&mut self, owed: [u64; 2], on_bytes: &mut dyn FnMut(Stream, &[u8])) {
        let mut buffer = [0; 64 * 1024];
        for ((slot, stream), mut owed) in self
            .outputs
            .iter_mut()
            .zip([Stream::Stdout, Stream::Stderr])
            .zip(owed)
        {
            while let Some(pipe) = slot.as_mut().filter(|_| owed > 0) {
                match pipe.read(&mut buffer) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => *slot = None,
                    Ok(length) => {
                        on_bytes(stream, &buffer[..length]);
                        owed = owed.saturating_sub(length as u64);
                    }
                }
            }
        }
    }

    fn reap(&mut self, options: WaitOptions) -> bool {
        self.exit = match waitpid(Some(self.pid), options) {
            Ok(None) | Err(Errno::INTR) => return false,
            Ok(Some((_, status))) => Some(Exit {
                code: status.exit_status().map(i64::from),
                signal: status.terminating_signal().map(signal_name),
            }),
            // The host reaps every child itself, and has taken the status.
            Err(_) => Some(Exit::default()),
        };
        self.ended = None;
        true
    }

    /// Asks the child and all its descendants to end, or with `force` kills them.
    pub fn signal(&mut self, force: bool) {
        // A stopped process acts on TERM only once it runs again.
        let signals: &[Signal] = if force {
            &[Signal::KILL]
        } else {
            &[Signal::TERM, Signal::CONT]
        };
        if let Some(family) = family::living(self.pid, &self.strays) {
            self.strays = family
                .into_iter()
                .filter(|member| member.group != self.pid)
                .map(|member| member.pid)
                .collect();
        }
        // A signal fails only for a process that has ended or is not ours to end.
        for &signal in signals {
            let _ = kill_process_group(self.pid, signal);
            for &stray in &self.strays {
                let _ = kill_process(stray, signal);
            }
        }
    }

    /// Whether anything is left in its group or its session. Cheap, but counts members that have ended and are waiting for init to reap them.
    pub fn has_group(&self) -> bool {
        test_kill_process_group(self.pid).is_ok() || family::has_session(self.pid)
    }

    /// Whether anything that [`Self::signal`] aimed at still runs.
    pub fn has_survivors(&self) -> bool {
        (self.has_group() || !self.strays.is_empty())
            && family::living(self.pid, &self.strays).is_none_or(|family| !family.is_empty())
    }

    pub fn disown(&mut self) {
        if std::mem::take(&mut self.owned) {
            watchdog::forget(self.pid);
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.owned && (self.exit.is_none() || self.has_group()) {
            self.signal(true);
        }
        self.disown();
        if self.exit.is_none() && !self.reap(WaitOptions::NOHANG) {
            let pid = self.pid;
            // With no thread to be had, the dead child keeps its number until the host ends.
            let _ = super::running::in_background(move || {
                while matches!(waitpid(Some(pid), WaitOptions::empty()), Err(Errno::INTR)) {}
            });
        }
    }
}

fn exit_signal(pid: Pid) -> Option<OwnedFd> {
    #[cfg(target_os = "linux")]
    return rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()).ok();
    #[cfg(not(target_os = "linux"))]
    {
        let _ = pid;
        None
    }
}

fn signal_name(number: i32) -> &'static str {
    macro_rules! names {
        ($($name:ident)*) => {
            match number {
                $(libc::$name => stringify!($name),)*
                _ => "SIGUNKNOWN",
            }
        };
    }
    names!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM SIGTERM
        SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGIO SIGSYS)
}
