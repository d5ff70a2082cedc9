//! Watches a child to its end: passes its output on as text, enforces the deadline, and deals with whatever it leaves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde::Serialize;

use super::output::{Capture, Chunk, Pipeline, Sink};
use super::sys::Child;
use super::{Exit, Launch, Setup, Stream};
use crate::cancel::{Cancel, TICK};
use crate::error::{At, Code, Error, Result, UnlessRefused};

/// Between asking a group to end and killing it.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited,
    TimedOut,
    Cancelled,
}

/// How to gather a child's output.
pub struct Collect<'a> {
    pub timeout: Duration,
    /// For stdout and for stderr. Of more, the start and the end are kept.
    pub max_bytes: [usize; 2],
    /// How long to go on reading after the child has ended, while what it left in the background holds its pipes.
    pub late_output: Duration,
    pub on_output: &'a dyn Fn(Stream, &str),
}

impl Collect<'_> {
    pub fn new(timeout: Duration, max_bytes: [usize; 2]) -> Self {
        Self {
            timeout,
            max_bytes,
            late_output: Duration::ZERO,
            on_output: &|_, _| {},
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finished {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: Option<i64>,
    pub signal: Option<&'static str>,
    pub timed_out: bool,
    pub truncated: bool,
    #[serde(skip)]
    pub ending: Ending,
    #[serde(skip)]
    pub stdout_was_cut: bool,
    /// Part of stdout was taken for a progress line, which data with a stray CR in it can look like.
    #[serde(skip)]
    pub overwrote: bool,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited && self.exit_code == Some(0)
    }
}

/// Dropping this kills the child's whole group.
pub struct Running {
    child: Child,
    pipeline: Pipeline,
}

impl Running {
    pub(super) fn start(launch: &Launch, setup: &Setup) -> Result<Self> {
        if launch.args.iter().any(|arg| arg.contains('\0')) {
            return Err(Code::InvalidArgument
                .error("A command cannot hold a NUL character. Write it as an escape sequence."));
        }
        let folder = format!("The folder {}", launch.cwd.display());
        if !launch
            .cwd
            .metadata()
            .at(&folder)
            .unless_refused()?
            .is_some_and(|metadata| metadata.is_dir())
        {
            return Err(Error::missing(&folder));
        }
        match Child::spawn(launch, setup) {
            Ok(child) => Ok(Self { child, pipeline: Pipeline::new(launch.cleans_output) }),
            Err(error) if error.kind() == std::io::ErrorKind::ArgumentListTooLong => {
                Err(Code::TooLarge
                    .error("The command is too long for the system. Write it to a script file and run that."))
            }
            Err(error) => {
                Err(Error::io(&error, &launch.program.to_string_lossy()).within("Could not start the program"))
            }
        }
    }

    /// Waits for the child's end, and gives what it printed.
    pub fn collect(&mut self, options: &Collect, cancel: &Cancel) -> Finished {
        let mut captures = options.max_bytes.map(Capture::new);
        let mut is_mid_line = [false; 2];
        let mut keep = |chunk: Chunk| {
            let index = chunk.stream as usize;
            captures[index].add(chunk);
            // What was streamed cannot be taken back, so a new drawing goes on a new line.
            if chunk.redraws && is_mid_line[index] {
                (options.on_output)(chunk.stream, "\n");
            }
            (options.on_output)(chunk.stream, chunk.text);
            is_mid_line[index] = !chunk.text.ends_with('\n');
        };
        let (ending, exit) = self.watch(Some(options.timeout), cancel, &mut keep);
        let deadline = Instant::now() + options.late_output;
        while ending == Ending::Exited
            && !self.child.is_finished()
            && Instant::now() < deadline
            && !cancel.is_cancelled()
        {
            self.pump(TICK, &mut keep);
        }
        self.pipeline.flush(&mut keep);

        let [mut stdout, mut stderr] = captures;
        Finished {
            truncated: stdout.is_truncated() || stderr.is_truncated(),
            stdout_was_cut: stdout.is_truncated(),
            stdout: stdout.take(),
            stderr: stderr.take(),
            exit_code: exit.code,
            signal: exit.signal,
            timed_out: ending == Ending::TimedOut,
            ending,
            overwrote: self.pipeline.overwrote(Stream::Stdout),
        }
    }

    /// Returns when the child itself has ended, whether or not others still hold its pipes. On a timeout or a
    /// cancellation its whole group has ended too.
    pub(super) fn watch(
        &mut self,
        timeout: Option<Duration>,
        cancel: &Cancel,
        sink: &mut Sink,
    ) -> (Ending, Exit) {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        let ending = loop {
            let time_left = deadline.map_or(TICK, |deadline| {
                deadline.saturating_duration_since(Instant::now())
            });
            self.pump(time_left.min(TICK), sink);
            if self.child.exit().is_some() {
                break Ending::Exited;
            }
            if cancel.is_cancelled() {
                break Ending::Cancelled;
            }
            if time_left.is_zero() {
                break Ending::TimedOut;
            }
        };
        if ending != Ending::Exited {
            self.stop(sink);
        }
        if self.child.is_finished() {
            self.pipeline.flush(sink);
        }
        (ending, self.child.exit().unwrap_or_default())
    }

    fn pump(&mut self, timeout: Duration, sink: &mut Sink) {
        self.child.pump(timeout, &mut |stream, bytes| {
            self.pipeline.feed(stream, bytes, sink)
        });
    }

    pub fn take_input(&mut self) -> Option<std::fs::File> {
        self.child.stdin.take()
    }

    /// Whether the child, or anything that it started, is still there.
    pub fn has_group(&self) -> bool {
        self.child.has_group()
    }

    /// Stays with what the ended child left in the background, until that ends too or `cancel` ends it.
    pub(super) fn linger(mut self, cancel: &Cancel, sink: &mut Sink) {
        let mut looked = Instant::now();
        while self.child.has_group() {
            if cancel.is_cancelled() {
                self.stop(sink);
                break;
            }
            self.pump(4 * TICK, sink);
            // In a container with no init, the dead stay in their group for good.
            if looked.elapsed() > 5 * GRACE {
                if !self.child.has_survivors() {
                    break;
                }
                looked = Instant::now();
            }
        }
        // The last of them may have printed just before it ended.
        self.child
            .drain(&mut |stream, bytes| self.pipeline.feed(stream, bytes, sink));
        self.pipeline.flush(sink);
        self.abandon();
    }

    /// Waits a while for the child to end, and leaves it running if it does not.
    pub fn glance(&mut self, timeout: Duration, cancel: &Cancel) -> Option<Exit> {
        let end = Instant::now() + timeout;
        while self.child.exit().is_none() && Instant::now() < end && !cancel.is_cancelled() {
            self.pump(TICK, &mut |_| {});
        }
        self.child.exit()
    }

    fn stop(&mut self, sink: &mut Sink) {
        for force in [false, true] {
            self.child.signal(force);
            let end = Instant::now() + GRACE;
            while Instant::now() < end {
                self.pump(Duration::from_millis(5), sink);
                if self.child.exit().is_some() && !self.child.has_survivors() {
                    return self.pump(Duration::ZERO, sink);
                }
            }
        }
    }

    /// Lets what the child left in the background live on, even past the host. Its pipes are drained meanwhile, or it
    /// would block or die on writing to them.
    pub fn abandon(mut self) {
        self.child.disown();
        if !self.child.is_finished() {
            // With no thread to be had, the pipes close, as they would with the host.
            let _ = in_background(move || {
                while !self.child.is_finished() {
                    self.child.pump(Duration::from_secs(1), &mut |_, _| {});
                }
            });
        }
    }
}

/// What finished commands left in the background. It lives until [`Leftovers::stop`], or until the host ends.
#[derive(Default)]
pub struct Leftovers {
    cancel: Cancel,
    count: Mutex<usize>,
    gone: Condvar,
}

impl Leftovers {
    /// After an error they have been killed, since nothing could have watched them.
    pub fn adopt(self: &Arc<Self>, running: Running) -> Result<()> {
        if !running.has_group() {
            running.abandon();
            return Ok(());
        }
        let counted = Counted::new(self);
        in_background(move || {
            running.linger(&counted.0.cancel, &mut |_| {});
            drop(counted);
        })
    }

    /// Tells them all to end, now and from now on.
    pub fn stop(&self) {
        self.cancel.cancel();
    }

    pub fn wait(&self) {
        self.gone
            .wait_while(&mut self.count.lock(), |count| *count > 0);
    }
}

struct Counted(Arc<Leftovers>);

impl Counted {
    fn new(leftovers: &Arc<Leftovers>) -> Self {
        *leftovers.count.lock() += 1;
        Self(leftovers.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        *self.0.count.lock() -= 1;
        self.0.gone.notify_all();
    }
}

/// If no thread can be had, `work` is dropped, and with it the child that it holds.
pub(super) fn in_background(work: impl FnOnce() + Send + 'static) -> Result<()> {
    std::thread::Builder::new()
        .name("toolcrib-child".into())
        .spawn(work)
        .map(drop)
        .at("Starting a thread")
}
