//! Downloads a document, within a size, a time and a number of redirects. Each redirect is a new request with its own
//! [`route`], so the [`address`] rule holds at every step.

mod address;
mod link;
mod route;

use std::io::Read;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ureq::http::{Response, Uri};
use ureq::{Agent, Body};

use super::Source;
use crate::cancel::{Cancel, TICK};
use crate::error::{Code, Error, Result, contain};
use crate::limits::Limits;
use crate::process::Environment;
use crate::text::{clip_around, counted, human_size};

/// Which addresses a URL may lead to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Public,
    Any,
}

/// Resolving and connecting cannot be interrupted, so a download has a thread of its own that the caller can leave.
pub fn fetch(
    url: &str,
    reach: Reach,
    limits: &Limits,
    env: &Environment,
    cancel: &Cancel,
) -> Result<Source> {
    cancel.check()?;
    let (uri, agent) = (link::parse(url)?, Arc::new(Mutex::new(None)));
    let deadline = Instant::now() + Duration::from_millis(limits.fetch_timeout_ms as u64);
    let download = Download {
        url: url.into(),
        reach,
        limits: limits.clone(),
        env: env.clone(),
        deadline,
        agent: Arc::downgrade(&agent),
    };
    let (sender, receiver) = channel();
    let work = move || drop(sender.send(contain(|| download.run(uri))));
    std::thread::Builder::new()
        .name("toolcrib-fetch".into())
        .spawn(work)
        .map_err(|error| failed(error.into()))?;
    let result = loop {
        match receiver.recv_timeout(TICK) {
            _ if cancel.is_cancelled() => break Err(Error::aborted()),
            Ok(Ok(source)) => break Ok(source),
            _ if Instant::now() >= deadline => {
                let time = limits.fetch_timeout_ms;
                break Err(Code::Io.error(format!(
                    "the download timed out after {time} ms. Try again later."
                )));
            }
            Ok(Err(error)) => break Err(error),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                break Err(failed(ureq::Error::ConnectionFailed));
            }
        }
    };
    if let Some(agent) = agent.lock().take() {
        agent.shutdown();
    }
    result.map_err(|error| {
        if error.code == Code::Aborted {
            error
        } else {
            error.within(clip_around(url, 0, 200))
        }
    })
}

struct Download {
    url: String,
    reach: Reach,
    limits: Limits,
    env: Environment,
    deadline: Instant,
    /// Where the caller finds the connection to close. Gone once the caller has left.
    agent: Weak<Mutex<Option<Agent>>>,
}

impl Download {
    fn run(&self, mut uri: Uri) -> Result<Source> {
        let first_path = uri.path().to_owned();
        for _ in 0..=self.limits.fetch_redirects {
            let time_left = self.deadline.saturating_duration_since(Instant::now());
            let agent = route::agent(&uri, self.reach, &self.env, time_left + TICK)?;
            *self.agent.upgrade().ok_or_else(Error::aborted)?.lock() = Some(agent.clone());
            let mut response = agent.get(&uri).call().map_err(failed)?;
            let status = response.status();
            if let Some(location) =
                header(&response, "location").filter(|_| status.is_redirection())
            {
                let refused =
                    |error: Error| Code::NotAllowed.error(format!("it redirects, but {error}"));
                uri = link::follow(&uri, &location).map_err(refused)?;
                continue;
            }
            let (code, advice) = match status.as_u16() {
                200..300 => {
                    let saved_as = header(&response, "content-disposition")
                        .and_then(|value| file_name(&value));
                    let paths = saved_as
                        .into_iter()
                        .chain([uri.path().into(), first_path])
                        .collect();
                    let (content_type, bytes) =
                        (header(&response, "content-type"), self.body(&mut response)?);
                    return Ok(Source {
                        name: self.url.clone(),
                        paths,
                        content_type,
                        bytes,
                        memory: Default::default(),
                    });
                }
                404 | 410 => (Code::NotFound, "Check the URL."),
                401 | 403 => (
                    Code::Io,
                    "It may need a login. Get the document another way.",
                ),
                429 | 500.. => (Code::Io, "Try again later."),
                _ => (Code::Io, "Check the URL."),
            };
            return Err(code.error(format!("the server answered HTTP {status}. {advice}")));
        }
        Err(Code::Io.error(format!(
            "gave up after {}. Check the URL.",
            counted(self.limits.fetch_redirects, "redirect")
        )))
    }

    fn body(&self, response: &mut Response<Body>) -> Result<Vec<u8>> {
        let packing = header(response, "content-encoding")
            .unwrap_or_default()
            .to_ascii_lowercase();
        let most = self.limits.document_bytes as u64;
        let too_large = || {
            Code::TooLarge.error(format!(
                "the download is over the limit of {}.",
                human_size(most)
            ))
        };
        if response
            .body()
            .content_length()
            .is_some_and(|length| length > most)
        {
            return Err(too_large());
        }
        let mut bytes = Vec::new();
        let received = response.body_mut().as_reader();
        // Only gzip is asked for, and `ureq` unpacks that. Some servers send deflate regardless.
        let unpacked: Box<dyn Read> = match packing.as_str() {
            "deflate" => Box::new(flate2::read::ZlibDecoder::new(received)),
            "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(received)),
            "br" | "zstd" | "compress" => {
                return Err(Code::Unsupported.error(format!(
                    "the server compressed it with {packing}, which was not asked for."
                )));
            }
            _ => Box::new(received),
        };
        unpacked
            .take(most + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| failed(error.into()))?;
        if bytes.len() as u64 > most {
            Err(too_large())
        } else {
            Ok(bytes)
        }
    }
}

fn header(response: &Response<Body>, name: &str) -> Option<String> {
    Some(
        String::from_utf8_lossy(response.headers().get(name)?.as_bytes())
            .trim()
            .into(),
    )
}

fn file_name(disposition: &str) -> Option<String> {
    let (_, name) = disposition
        .split(';')
        .find(|part| part.trim_start().starts_with("filename"))?
        .split_once('=')?;
    Some(name.trim().trim_matches('"').into())
}

fn failed(error: ureq::Error) -> Error {
    let reason = match error {
        ureq::Error::Io(error) => error.to_string(),
        other => other.to_string(),
    };
    Code::Io.error(format!(
        "the download failed ({reason}). Check the URL, or try again later."
    ))
}
