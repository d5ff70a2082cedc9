//! How one request reaches its server: which address, and through which proxy. The name is resolved once, and the
//! connection goes to the address that was checked, so a name that answers differently the second time gains nothing.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    ConnectProxyConnector, ConnectionDetails, Connector, NextTimeout, RustlsConnector, TcpConnector,
};
use ureq::{Agent, Proxy};

use super::Reach;
use super::address::is_public;
use crate::error::{Code, Result};
use crate::process::{Environment, variable};

pub fn agent(uri: &Uri, reach: Reach, env: &Environment, timeout: Duration) -> Result<Agent> {
    let checked = if reach == Reach::Public {
        public_addresses(uri)?
    } else {
        Vec::new()
    };
    let proxy = proxy(uri, env)?;
    let tunnel = Tunnel {
        to: checked.first().copied().filter(|_| proxy.is_some()),
    };
    let resolver = Fixed(if proxy.is_some() { Vec::new() } else { checked });
    #[allow(
        deprecated,
        reason = "the other provider adds post-quantum key exchange, but is a far larger C library"
    )]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Config::builder()
        .proxy(proxy)
        .tls_config(tls.build())
        .timeout_global(Some(timeout))
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("toolcrib/", env!("CARGO_PKG_VERSION")));
    let connector = tunnel
        .chain(TcpConnector::default())
        .chain(RustlsConnector::default());
    Ok(Agent::with_parts(config.build(), connector, resolver))
}

fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn public_addresses(uri: &Uri) -> Result<Vec<SocketAddr>> {
    let (host, port) = (
        host(uri),
        uri.port_u16()
            .unwrap_or(if uri.scheme_str() == Some("https") {
                443
            } else {
                80
            }),
    );
    let found: Vec<_> = (host, port)
        .to_socket_addrs()
        .into_iter()
        .flatten()
        .collect();
    match found.iter().find(|address| !is_public(address.ip())) {
        Some(_) => Err(Code::NotAllowed.error(format!(
            "{host} is not a public address. The host allows local ones with network: {{ allowPrivate: true }}."
        ))),
        None if found.is_empty() => Err(super::failed(ureq::Error::HostNotFound)),
        None => Ok(found),
    }
}

/// From the caller's `process.env`, which in a worker thread is not the C environment that `ureq` would read.
fn proxy(uri: &Uri, env: &Environment) -> Result<Option<Proxy>> {
    let setting =
        |name: &str| variable(env, name).or_else(|| variable(env, &name.to_ascii_uppercase()));
    let name = format!("{}_proxy", uri.scheme_str().unwrap_or_default());
    let address = setting(&name).or_else(|| setting("all_proxy"));
    let Some(address) =
        address.filter(|_| !is_direct(host(uri), setting("no_proxy").unwrap_or_default()))
    else {
        return Ok(None);
    };
    // The setting is not quoted, since it may hold a password.
    let proxy = Proxy::new(address)
        .ok()
        .filter(|_| !address.starts_with("socks"));
    proxy.map(Some).ok_or_else(|| {
        Code::Unsupported.error(format!(
            "the proxy in {name} or all_proxy is not an HTTP proxy."
        ))
    })
}

fn is_direct(host: &str, no_proxy: &str) -> bool {
    let host = host.to_ascii_lowercase();
    let covers = |entry: &str| {
        let domain = entry
            .trim_start_matches(['*', '.'])
            .trim_matches(['[', ']'])
            .to_ascii_lowercase();
        entry == "*"
            || !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}")))
    };
    // A proxy's loopback is not ours.
    let is_loopback = host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback());
    is_loopback || no_proxy.split([',', ' ']).any(covers)
}

/// Answers with these addresses, or asks the system if there are none.
#[derive(Debug)]
struct Fixed(Vec<SocketAddr>);

impl Resolver for Fixed {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> std::result::Result<ResolvedSocketAddrs, ureq::Error> {
        const MAX_ADDRESSES: usize = 16;
        if self.0.is_empty() {
            return DefaultResolver::default().resolve(uri, config, timeout);
        }
        let mut addresses = self.empty();
        self.0
            .iter()
            .take(MAX_ADDRESSES)
            .for_each(|&address| addresses.push(address));
        Ok(addresses)
    }
}

/// Asks a proxy for this address, where it would otherwise resolve the name for itself.
#[derive(Debug)]
struct Tunnel {
    to: Option<SocketAddr>,
}

impl Connector for Tunnel {
    type Out = <ConnectProxyConnector as Connector>::Out;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<()>,
    ) -> std::result::Result<Option<Self::Out>, ureq::Error> {
        let pinned = self.to.map(|address| {
            Uri::builder()
                .scheme("http")
                .authority(address.to_string())
                .path_and_query("/")
                .build()
        });
        let pinned = pinned.transpose()?;
        let details = ConnectionDetails {
            uri: pinned.as_ref().unwrap_or(details.uri),
            addrs: details.resolver.empty(),
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        ConnectProxyConnector::default().connect(&details, chained)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_covers_a_domain_and_what_is_under_it() {
        let direct = |host| is_direct(host, "a.test, .B.test");
        assert!(direct("a.test") && direct("x.a.test") && direct("b.test") && direct("::1"));
        assert!(!direct("xa.test") && !direct("c.test"));
    }
}
