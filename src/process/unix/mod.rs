//! A child on Linux and macOS. It is reaped by its pid, because Node owns SIGCHLD.

mod family;
mod pipes;
mod sandbox;
mod spawn;
mod watchdog;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

pub use pipes::Input;
use pipes::Output;
use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, kill_process, kill_process_group, test_kill_process_group, waitpid,
};
pub use sandbox::sandbox_supported;
use tokio::io::unix::AsyncFd;

use super::{Exit, Launch, Setup, Stream, background_group};
use crate::runtime::{Backoff, Reactor};

pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// For a system that gives no sign of a child's end.
const EXIT_CHECKS: Backoff = Backoff::new(Duration::from_millis(1), Duration::from_millis(50));
const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

pub struct Child {
    /// Also the id of its process group and of its session.
    pid: Pid,
    /// Becomes readable when the child ends, where the system has such a thing.
    pidfd: Option<AsyncFd<OwnedFd>>,
    exit_checks: Backoff,
    pub stdin: Option<Input>,
    outputs: [Output; 2],
    exit: Option<Exit>,
    /// Descendants that were seen outside its group.
    strays: Vec<Pid>,
    /// Its group ends with this value, and with the host.
    owned: bool,
    reactor: Reactor,
}

impl Child {
    pub fn spawn(launch: &Launch, setup: &Setup, reactor: &Reactor) -> io::Result<Self> {
        let input = launch.takes_input.then(|| Input::new(reactor));
        let (stdin, child_stdin) = input.transpose()?.unzip();
        let (stdout, child_stdout) = Output::new(reactor)?;
        let (stderr, child_stderr) = Output::new(reactor)?;
        let stdio = [
            child_stdin.as_ref().map(AsFd::as_fd),
            Some(child_stdout.as_fd()),
            Some(child_stderr.as_fd()),
        ];
        let spawn = || spawn::spawn(launch, &setup.env, stdio);
        let pid = watchdog::watch(&child_stderr, || match &setup.sandbox {
            Some(sandbox) => sandbox::inside(sandbox, spawn),
            None => spawn(),
        })?;
        Ok(Self {
            pid,
            pidfd: open_pidfd(pid, reactor),
            exit_checks: EXIT_CHECKS,
            stdin,
            outputs: [stdout, stderr],
            exit: None,
            strays: Vec::new(),
            owned: true,
            reactor: reactor.clone(),
        })
    }

    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// It has ended and nobody holds its pipes.
    pub fn is_finished(&self) -> bool {
        self.exit.is_some() && self.outputs.iter().all(Output::has_ended)
    }

    /// Returns when there may be output, or the child may have ended. Call it only after [`Self::read_available`] has
    /// found nothing.
    pub async fn changed(&mut self) {
        let pause = self.exit_checks.next_pause();
        let [stdout, stderr] = &self.outputs;
        tokio::select! {
            () = stdout.changed() => self.exit_checks = EXIT_CHECKS,
            () = stderr.changed() => self.exit_checks = EXIT_CHECKS,
            () = self.may_have_ended(pause), if self.exit.is_none() => {}
        }
    }

    async fn may_have_ended(&self, pause: Duration) {
        match &self.pidfd {
            Some(pidfd) => drop(pidfd.readable().await),
            None => self.reactor.sleep(pause).await,
        }
    }

    /// Never waits. True if there was any output. By the time that the child's end shows, all that it wrote has been
    /// passed on.
    pub fn read_available(&mut self, on_bytes: &mut dyn FnMut(Stream, &[u8])) -> bool {
        if self.exit.is_none() && self.reap() {
            self.drain(on_bytes);
            return true;
        }
        let mut total = 0;
        for (output, stream) in self.outputs.iter_mut().zip(STREAMS) {
            total += output.read(&mut |bytes| on_bytes(stream, bytes));
        }
        total > 0
    }

    /// Passes on all that is in the pipes now.
    pub fn drain(&mut self, on_bytes: &mut dyn FnMut(Stream, &[u8])) {
        for (output, stream) in self.outputs.iter_mut().zip(STREAMS) {
            output.drain(&mut |bytes| on_bytes(stream, bytes));
        }
    }

    /// True if the child has ended.
    fn reap(&mut self) -> bool {
        self.exit = try_wait(self.pid);
        if self.exit.is_some() {
            self.pidfd = None;
        }
        self.exit.is_some()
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

    /// Whether anything is left in its group or its session. This is cheap, but counts members that have ended and
    /// are waiting for init to reap them.
    pub fn has_group(&self) -> bool {
        test_kill_process_group(self.pid).is_ok() || family::has_session(self.pid)
    }

    /// Whether anything that [`Self::signal`] aimed at still runs.
    pub fn has_survivors(&self) -> bool {
        if !self.has_group() && self.strays.is_empty() {
            return false;
        }
        family::living(self.pid, &self.strays).is_none_or(|family| !family.is_empty())
    }

    /// Whether anything that it left behind ran at some time after `moment`. This may lag behind
    /// [`Self::has_survivors`], and costs far less when many children ask.
    pub fn had_survivors_after(&self, moment: Instant) -> bool {
        family::was_running_after(self.pid, moment).unwrap_or(true)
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
        if self.exit.is_none() && !self.reap() {
            background_group().spawn(reap_later(self.pid, self.reactor.clone()));
        }
    }
}

fn try_wait(pid: Pid) -> Option<Exit> {
    match waitpid(Some(pid), WaitOptions::NOHANG) {
        Ok(None) | Err(Errno::INTR) => None,
        Ok(Some((_, status))) => Some(Exit {
            code: status.exit_status().map(i64::from),
            signal: status.terminating_signal().map(signal_name),
        }),
        // The host reaps every child itself, and has taken the status.
        Err(_) => Some(Exit::default()),
    }
}

async fn reap_later(pid: Pid, reactor: Reactor) {
    let mut checks = EXIT_CHECKS;
    while try_wait(pid).is_none() {
        reactor.sleep(checks.next_pause()).await;
    }
}

/// Without one, the child's end is found by checking now and then.
#[cfg(target_os = "linux")]
fn open_pidfd(pid: Pid, reactor: &Reactor) -> Option<AsyncFd<OwnedFd>> {
    let pidfd = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()).ok()?;
    let _entered = reactor.enter();
    // SAFETY: the `AsyncFd` owns the descriptor, so it stays open and the same for as long as it is registered.
    unsafe { AsyncFd::register_with_interest(pidfd, tokio::io::Interest::READABLE) }.ok()
}

#[cfg(not(target_os = "linux"))]
fn open_pidfd(_pid: Pid, _reactor: &Reactor) -> Option<AsyncFd<OwnedFd>> {
    None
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
