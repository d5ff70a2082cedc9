//! A response's body, from its arrival until it is unpacked.
//!
//! A download cannot draw on the memory budget. It goes on to wait for a permit, and the calls that hold the permits
//! may be waiting for that memory. So the large bodies are counted instead: one that finds no slot stops reading.

use std::io::Read;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::http::{Response, failed};
use crate::error::{Code, Error, Result};
use crate::limits::MIB;
use crate::text::human_size;

const LARGE_BYTES: usize = MIB;
static LARGE_BODY_SLOTS: Semaphore = Semaphore::const_new(8);

pub struct Body {
    received: Vec<u8>,
    compression: String,
    /// This holds both for what is received and for what that unpacks to.
    max_bytes: usize,
    slot: Option<SemaphorePermit<'static>>,
}

impl Body {
    pub async fn receive(mut response: Response, max_bytes: usize) -> Result<Self> {
        if response.remaining_bytes() > max_bytes as u64 {
            return Err(too_large(max_bytes));
        }
        let compression = response.header("content-encoding").unwrap_or_default();
        let mut body = Self {
            received: Vec::new(),
            compression: compression.to_ascii_lowercase(),
            max_bytes,
            slot: None,
        };
        while let Some(chunk) = response.next_chunk().await? {
            body.received.extend_from_slice(&chunk);
            if body.received.len() > max_bytes {
                return Err(too_large(max_bytes));
            }
            if body.received.len() > LARGE_BYTES && body.slot.is_none() {
                body.slot = Some(LARGE_BODY_SLOTS.acquire().await.map_err(failed)?);
            }
        }
        Ok(body)
    }

    pub fn unpack(self) -> Result<Vec<u8>> {
        let received = &self.received[..];
        // Only gzip is asked for. Some servers send deflate regardless.
        let decoder: Box<dyn Read> = match self.compression.as_str() {
            "gzip" | "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(received)),
            "deflate" => Box::new(flate2::read::ZlibDecoder::new(received)),
            name @ ("br" | "zstd" | "compress") => {
                return Err(Code::Unsupported.error(format!(
                    "the server compressed it with {name}, which was not asked for."
                )));
            }
            _ => return Ok(self.received),
        };
        let mut bytes = Vec::new();
        let mut limited = decoder.take(self.max_bytes as u64 + 1);
        limited.read_to_end(&mut bytes).map_err(failed)?;
        if bytes.len() > self.max_bytes {
            return Err(too_large(self.max_bytes));
        }
        Ok(bytes)
    }
}

fn too_large(max_bytes: usize) -> Error {
    let limit = human_size(max_bytes as u64);
    Code::TooLarge.error(format!("the download is over the limit of {limit}."))
}
