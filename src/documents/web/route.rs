//! How one request reaches its server: which address, and through which proxy. The name is resolved once, and the
//! connection goes to the address that was checked, so a name that answers differently the second time gains nothing.

use std::collections::BTreeSet;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use url::Url;

use super::address::is_public;
use super::http::{self, Connection, failed};
use super::proxy::{self, bare_host};
use crate::error::{Code, Result};
use crate::process::Environment;

/// How long one of a name's addresses is tried alone, before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

/// Which addresses a URL may lead to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Public,
    Any,
}

pub async fn connect(url: &Url, reach: Reach, env: &Environment) -> Result<Connection> {
    let connection = match proxy::for_url(url, env)? {
        Some(proxy) => connect_through(&proxy, url, reach).await?,
        None => connect_to_any(&resolve(url, reach).await?).await?,
    };
    secure_if_https(connection, url).await
}

async fn connect_through(proxy: &Url, url: &Url, reach: Reach) -> Result<Connection> {
    let target = match reach {
        // The proxy is asked for the checked address, where it would otherwise resolve the name for itself.
        Reach::Public => resolve(url, reach).await?[0].to_string(),
        Reach::Any => format!("{}:{}", url.host_str().unwrap_or_default(), port(url)),
    };
    let connection = connect_to_any(&resolve(proxy, Reach::Any).await?).await?;
    let connection = secure_if_https(connection, proxy).await?;
    http::tunnel(connection, proxy, &target).await
}

/// Gives at least one address.
async fn resolve(url: &Url, reach: Reach) -> Result<Vec<SocketAddr>> {
    let host = bare_host(url);
    let found = tokio::net::lookup_host((host, port(url))).await;
    let addresses: Vec<SocketAddr> = found.map_err(failed)?.collect();
    if addresses.is_empty() {
        return Err(failed(io::Error::other("host not found")));
    }
    if reach == Reach::Public && !addresses.iter().all(|address| is_public(address.ip())) {
        return Err(Code::NotAllowed.error(format!(
            "{host} is not a public address. The host allows local ones with network: {{ allowPrivate: true }}."
        )));
    }
    Ok(addresses)
}

fn port(url: &Url) -> u16 {
    url.port_or_known_default().unwrap_or_default()
}

async fn connect_to_any(addresses: &[SocketAddr]) -> Result<Connection> {
    let mut untried = addresses.iter();
    let mut attempts = FuturesUnordered::new();
    let mut problems = BTreeSet::new();
    loop {
        if let Some(address) = untried.next() {
            attempts.push(TcpStream::connect(address));
        }
        match tokio::time::timeout(HEAD_START, attempts.next()).await {
            Ok(Some(Ok(socket))) => return Ok(Box::new(socket)),
            Ok(Some(Err(error))) => {
                problems.insert(error.to_string());
            }
            Ok(None) => break,
            Err(_still_connecting) => {}
        }
    }
    let problems = Vec::from_iter(problems).join("; ");
    Err(failed(io::Error::other(problems)))
}

async fn secure_if_https(connection: Connection, url: &Url) -> Result<Connection> {
    if url.scheme() != "https" {
        return Ok(connection);
    }
    let name = ServerName::try_from(bare_host(url).to_owned()).map_err(failed)?;
    let connector = TlsConnector::from(Arc::new(tls_config().map_err(failed)?));
    let secured = connector.connect(name, connection).await.map_err(failed)?;
    Ok(Box::new(secured))
}

fn tls_config() -> std::result::Result<ClientConfig, rustls::Error> {
    #[allow(
        deprecated,
        reason = "the other provider adds post-quantum key exchange, but is a far larger C library"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_platform_verifier()?;
    Ok(builder.with_no_client_auth())
}
