//! What one extraction may spend. Every loop whose length a document decides checks here.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::Request;
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::limits::MIB;
use crate::text::{counted, human_size};

/// The least that any file may unpack to, and how much more for each of its bytes. Real documents seldom pack better
/// than 20 to 1; a bomb packs 1000 to 1.
const FREE_INFLATION: usize = 64 * MIB;
const INFLATION_RATIO: usize = 100;

pub struct Budget<'a> {
    pub cancel: &'a Cancel,
    seconds: usize,
    deadline: Instant,
    unpacked_bytes: usize,
    wanted_chars: usize,
    ticks: Cell<u32>,
}

impl<'a> Budget<'a> {
    pub fn new(request: &Request<'a>) -> Self {
        let seconds = request.limits.document_seconds;
        Self {
            cancel: request.cancel,
            seconds,
            deadline: Instant::now() + Duration::from_secs(seconds.min(1 << 30) as u64),
            unpacked_bytes: request.limits.document_unpacked_bytes,
            wanted_chars: request.offset.saturating_add(request.most_chars),
            ticks: Cell::new(0),
        }
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub fn check(&self) -> Result<()> {
        self.cancel.check()?;
        if self.time_left().is_zero() {
            let time = counted(self.seconds, "second");
            return Err(Code::TooLarge.error(format!("reading it took more than {time}. Ask for a smaller part.")));
        }
        Ok(())
    }

    /// [`Self::check`], for loops too tight to read the clock each time.
    pub fn tick(&self) -> Result<()> {
        self.ticks.set(self.ticks.get().wrapping_add(1));
        if self.ticks.get().is_multiple_of(256) { self.check() } else { Ok(()) }
    }

    /// The most that a file of this size may unpack to.
    pub fn inflation(&self, file_bytes: usize) -> usize {
        file_bytes.saturating_mul(INFLATION_RATIO).max(FREE_INFLATION).min(self.unpacked_bytes)
    }

    /// Refuses text or JSON that has grown past the limit, as it can when a file repeats one long string by reference.
    pub fn allow_output(&self, bytes: usize) -> Result<()> {
        if bytes > self.unpacked_bytes { Err(inflated(self.unpacked_bytes)) } else { Ok(()) }
    }

    /// Whether `text` surely runs past the part that was asked for. No UTF-16 unit takes more than three bytes.
    pub fn has_enough(&self, text: &str) -> bool {
        text.len() / 3 > self.wanted_chars.saturating_add(2)
    }
}

pub fn inflated(limit: usize) -> Error {
    let limit = human_size(limit as u64);
    Code::TooLarge.error(format!("it unpacks to more than {limit}, which is the limit. Get a smaller document."))
}
