//! Our ends of a child's pipes. They never block, and the reactor tells when they are ready.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::OwnedFd;

use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::unix::pipe::Sender;

use crate::runtime::Reactor;

const READ_BYTES: usize = 64 * 1024;

pub struct Input {
    pipe: Sender,
    _reactor: Reactor,
}

impl Input {
    /// Also gives the child's end.
    pub(super) fn new(reactor: &Reactor) -> io::Result<(Self, PipeReader)> {
        let (child_end, our_end) = io::pipe()?;
        let _entered = reactor.enter();
        let input = Self {
            pipe: Sender::from_owned_fd(our_end.into())?,
            _reactor: reactor.clone(),
        };
        Ok((input, child_end))
    }

    pub async fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.pipe.write_all(bytes).await
    }
}

/// `None` once the pipe has ended.
pub(super) struct Output(Option<AsyncFd<File>>);

impl Output {
    /// Also gives the child's end.
    pub fn new(reactor: &Reactor) -> io::Result<(Self, PipeWriter)> {
        let (our_end, child_end) = io::pipe()?;
        rustix::io::ioctl_fionbio(&our_end, true)?;
        let _entered = reactor.enter();
        let our_end = OwnedFd::from(our_end).into();
        // SAFETY: the `AsyncFd` owns the descriptor, so it stays open and the same for as long as it is registered.
        let pipe = unsafe { AsyncFd::register_with_interest(our_end, Interest::READABLE) }?;
        Ok((Self(Some(pipe)), child_end))
    }

    pub fn has_ended(&self) -> bool {
        self.0.is_none()
    }

    /// Returns when something has arrived since [`Self::read`] last found nothing.
    pub async fn changed(&self) {
        let Some(pipe) = &self.0 else {
            return std::future::pending().await;
        };
        // This fails only without a reactor, and the child holds one.
        if let Ok(mut ready) = pipe.readable().await {
            ready.clear_ready();
        }
    }

    /// Reads once, and gives the number of bytes.
    pub fn read(&mut self, on_bytes: &mut dyn FnMut(&[u8])) -> usize {
        let mut buffer = [0; READ_BYTES];
        while let Some(pipe) = &mut self.0 {
            match pipe.get_mut().read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Ok(0) | Err(_) => self.0 = None,
                Ok(length) => {
                    on_bytes(&buffer[..length]);
                    return length;
                }
            }
        }
        0
    }

    /// Reads what is in the pipe now, and little more: something left in the background may never stop writing.
    pub fn drain(&mut self, on_bytes: &mut dyn FnMut(&[u8])) {
        let Some(pipe) = &self.0 else { return };
        // If the amount cannot be learnt, one read still takes a full pipe's worth.
        let waiting = rustix::io::ioctl_fionread(pipe).unwrap_or(0) as usize;
        let mut total = 0;
        // One read past the amount notices the pipe's end.
        while total <= waiting {
            match self.read(on_bytes) {
                0 => return,
                length => total += length,
            }
        }
    }
}
