//! One HTTP/1.1 request on a connection that is open already.

use std::io;
use std::pin::Pin;

use base64::Engine;
use http_body_util::{BodyExt, Empty};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{
    ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH, HOST, PROXY_AUTHORIZATION,
    TRANSFER_ENCODING, USER_AGENT,
};
use hyper::http::request::Builder;
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use tokio::io::{AsyncRead, AsyncWrite};
use url::{Position, Url};

use crate::error::{Code, Error, Origin, Result};

const AGENT: &str = concat!("toolcrib/", env!("CARGO_PKG_VERSION"));
/// Browsers leave some of these in a URL, but strict servers refuse them.
const UNSAFE_IN_TARGET: &AsciiSet = &CONTROLS
    .add(b'|')
    .add(b'{')
    .add(b'}')
    .add(b'`')
    .add(b'^')
    .add(b'\\');

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// A socket, perhaps under layers of TLS and a proxy's tunnel.
pub type Connection = Box<dyn Stream>;

pub struct Response {
    message: hyper::Response<Incoming>,
    driver: Driver,
}

/// Moves a connection's bytes. It is polled by the call, not as a task of its own, so it ends when the call does.
struct Driver(Option<Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>>>);

impl Driver {
    async fn drive<T>(&mut self, work: impl Future<Output = hyper::Result<T>>) -> hyper::Result<T> {
        let mut work = std::pin::pin!(work);
        if let Some(connection) = &mut self.0 {
            tokio::select! {
                biased;
                result = &mut work => return result,
                // If the connection failed, so does `work`.
                _ = connection => self.0 = None,
            }
        }
        work.await
    }
}

pub async fn get(connection: Connection, url: &Url) -> Result<Response> {
    let target = &url[Position::BeforePath..Position::AfterQuery];
    let mut request = Request::get(utf8_percent_encode(target, UNSAFE_IN_TARGET).to_string())
        .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
        .header(ACCEPT, "*/*")
        .header(ACCEPT_ENCODING, "gzip");
    if let Some(credentials) = basic_credentials(url) {
        request = request.header(AUTHORIZATION, credentials);
    }
    send(connection, request).await
}

/// Asks the proxy at the other end of `connection` for a tunnel to `target`, a host and a port.
pub async fn tunnel(connection: Connection, proxy: &Url, target: &str) -> Result<Connection> {
    let mut request = Request::connect(target).header(HOST, target);
    if let Some(credentials) = basic_credentials(proxy) {
        request = request.header(PROXY_AUTHORIZATION, credentials);
    }
    let mut response = send(connection, request).await?;
    let status = response.status();
    if !status.is_success() {
        let problem = format!("the proxy answered HTTP {status}. Get the document another way.");
        return Err(Code::Io.error(problem).caused_by(Origin::Http {
            status: status.as_u16(),
        }));
    }
    let upgrade = hyper::upgrade::on(response.message);
    let tunnel = response.driver.drive(upgrade).await.map_err(failed)?;
    Ok(Box::new(TokioIo::new(tunnel)))
}

async fn send(connection: Connection, request: Builder) -> Result<Response> {
    let request = request.header(USER_AGENT, AGENT);
    let request = request.body(Empty::<Bytes>::new()).map_err(failed)?;
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(connection));
    let (mut sender, connection) = handshake.await.map_err(failed)?;
    let mut driver = Driver(Some(Box::pin(connection.with_upgrades())));
    let message = driver.drive(sender.send_request(request)).await;
    let message = message.map_err(failed)?;
    Ok(Response { message, driver })
}

fn basic_credentials(url: &Url) -> Option<String> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let pair: Vec<u8> = percent_decode_str(&pair).collect();
    let encoded = base64::engine::general_purpose::STANDARD.encode(pair);
    Some(format!("Basic {encoded}"))
}

impl Response {
    pub fn status(&self) -> StatusCode {
        self.message.status()
    }

    pub fn header(&self, name: &str) -> Option<String> {
        let value = self.message.headers().get(name)?;
        Some(String::from_utf8_lossy(value.as_bytes()).trim().into())
    }

    /// The least that is still to come of the body.
    pub fn remaining_bytes(&self) -> u64 {
        self.message.body().size_hint().lower()
    }

    /// `None` at the end of the body.
    pub async fn next_chunk(&mut self) -> Result<Option<Bytes>> {
        let body = self.message.body_mut();
        let next = async { body.frame().await.transpose() };
        match self.driver.drive(next).await {
            Ok(frame) => Ok(frame.map(|frame| frame.into_data().unwrap_or_default())),
            // Many servers close a connection without ending its TLS first.
            Err(error) if self.ends_with_connection() && is_end_of_stream(&error) => Ok(None),
            Err(error) => Err(failed(error)),
        }
    }

    fn ends_with_connection(&self) -> bool {
        let headers = self.message.headers();
        !headers.contains_key(CONTENT_LENGTH) && !headers.contains_key(TRANSFER_ENCODING)
    }
}

fn is_end_of_stream(error: &hyper::Error) -> bool {
    let source = std::error::Error::source(error);
    let io_error = source.and_then(|source| source.downcast_ref::<io::Error>());
    io_error.is_some_and(|error| error.kind() == io::ErrorKind::UnexpectedEof)
}

pub fn failed(error: impl std::error::Error) -> Error {
    let mut reason: &dyn std::error::Error = &error;
    while let Some(source) = reason.source() {
        reason = source;
    }
    Code::Io.error(format!(
        "the download failed ({reason}). Check the URL, or try again later."
    ))
}
