//! Watches a child to its end: passes its output on as text, enforces the deadline, and deals with whatever it leaves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::sys::Child;
use super::{Exit, Launch, Stream};
use crate::cancel::{Cancel, TICK};
use crate::error::{Code, Error, Result};
use crate::text::Decoder;

/// Between asking a group to end and killing it.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited,
    TimedOut,
    Cancelled,
}

/// Dropping this kills the child's whole group.
pub struct Running {
    child: Child,
}

impl Running {
    pub fn start(launch: &Launch) -> Result<Self> {
        if launch.args.iter().any(|arg| arg.contains('\0')) {
            return Err(
                Code::InvalidArgument.error("A command cannot hold a NUL character. Write it as an escape sequence.")
            );
        }
        if !launch.cwd.is_dir() {
            return Err(Error::missing(&format!("The folder {}", launch.cwd.display())));
        }
        Child::spawn(launch).map(|child| Self { child }).map_err(|error| match error.kind() {
            std::io::ErrorKind::ArgumentListTooLong => {
                Code::TooLarge.error("The command is too long for the system. Write it to a script file and run that.")
            }
            _ => Error::io(&error, &launch.program.to_string_lossy()).within("Could not start the program"),
        })
    }

    /// Returns when the child itself has ended, whether or not others still hold its pipes. On a timeout or a
    /// cancellation its whole group has ended too.
    pub fn watch(
        &mut self,
        timeout: Option<Duration>,
        cancel: &Cancel,
        on_text: &mut dyn FnMut(Stream, &str),
    ) -> (Ending, Exit) {
        let (mut decoders, mut text) = ([Decoder::utf8(), Decoder::utf8()], String::new());
        let mut decode = |stream: Stream, bytes: &[u8], last: bool| {
            text.clear();
            decoders[stream as usize].feed(bytes, last, &mut text);
            if !text.is_empty() {
                on_text(stream, &text);
            }
        };
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        let ending = loop {
            let left = deadline.map_or(TICK, |deadline| deadline.saturating_duration_since(Instant::now()));
            self.child.pump(left.min(TICK), &mut |stream, bytes| decode(stream, bytes, false));
            match () {
                () if self.child.exit().is_some() => break Ending::Exited,
                () if cancel.is_cancelled() => break Ending::Cancelled,
                () if left.is_zero() => break Ending::TimedOut,
                () => {}
            }
        };
        if ending != Ending::Exited {
            self.stop(&mut |stream, bytes| decode(stream, bytes, false));
        }
        decode(Stream::Stdout, b"", true);
        decode(Stream::Stderr, b"", true);
        (ending, self.child.exit().unwrap_or_default())
    }

    pub fn take_input(&mut self) -> Option<std::fs::File> {
        self.child.stdin.take()
    }

    /// Whether the child, or anything that it started, is still there.
    pub fn has_group(&self) -> bool {
        self.child.has_group()
    }

    /// Stays with what the ended child left in the background, until that ends too or `cancel` ends it.
    pub fn linger(mut self, cancel: &Cancel, on_text: &mut dyn FnMut(Stream, &str)) {
        let mut pass = |stream, bytes: &[u8]| on_text(stream, &String::from_utf8_lossy(bytes));
        let mut looked = Instant::now();
        while self.child.has_group() {
            if cancel.is_cancelled() {
                self.stop(&mut pass);
                break;
            }
            self.child.pump(4 * TICK, &mut pass);
            // In a container with no init, the dead stay in their group for good.
            if looked.elapsed() > 5 * GRACE {
                if !self.child.has_survivors() {
                    break;
                }
                looked = Instant::now();
            }
        }
        self.abandon();
    }

    /// Waits a while for the child to end, and leaves it running if it does not.
    pub fn glance(&mut self, patience: Duration, cancel: &Cancel) -> Option<Exit> {
        let end = Instant::now() + patience;
        while self.child.exit().is_none() && Instant::now() < end && !cancel.is_cancelled() {
            self.child.pump(TICK, &mut |_, _| {});
        }
        self.child.exit()
    }

    fn stop(&mut self, on_bytes: &mut dyn FnMut(Stream, &[u8])) {
        for force in [false, true] {
            self.child.signal(force);
            let end = Instant::now() + GRACE;
            while Instant::now() < end {
                self.child.pump(Duration::from_millis(5), on_bytes);
                if self.child.exit().is_some() && !self.child.has_survivors() {
                    return self.child.pump(Duration::ZERO, on_bytes);
                }
            }
        }
    }

    /// Lets what the child left in the background live on, even past the host. Its pipes are drained meanwhile, or it
    /// would block or die on writing to them.
    pub fn abandon(mut self) {
        self.child.disown();
        if !self.child.is_finished() {
            in_background(move || {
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
    pub fn adopt(self: &Arc<Self>, running: Running) {
        if !running.has_group() {
            return running.abandon();
        }
        let counted = Counted::new(self);
        in_background(move || {
            running.linger(&counted.0.cancel, &mut |_, _| {});
            drop(counted);
        });
    }

    /// Tells them all to end, now and from now on.
    pub fn stop(&self) {
        self.cancel.cancel();
    }

    pub fn wait(&self) {
        self.gone.wait_while(&mut self.count.lock(), |count| *count > 0);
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
pub(super) fn in_background(work: impl FnOnce() + Send + 'static) {
    let _ = std::thread::Builder::new().name("toolcrib-child".into()).spawn(work);
}
