//! Which proxy a URL goes through. The settings come from the caller's `process.env`, which in a worker thread is not
//! the environment that the C library has.

use std::net::IpAddr;

use url::Url;

use crate::error::{Code, Result};
use crate::process::{Environment, variable};

pub fn for_url(url: &Url, env: &Environment) -> Result<Option<Url>> {
    let name = format!("{}_proxy", url.scheme());
    let Some(address) = setting(env, &name).or(setting(env, "all_proxy")) else {
        return Ok(None);
    };
    if is_direct(bare_host(url), setting(env, "no_proxy").unwrap_or_default()) {
        return Ok(None);
    }
    let scheme = if address.contains("://") {
        ""
    } else {
        "http://"
    };
    match Url::parse(&format!("{scheme}{address}")) {
        Ok(proxy) if matches!(proxy.scheme(), "http" | "https") => Ok(Some(proxy)),
        // The setting is not quoted, since it may hold a password.
        _ => Err(Code::Unsupported.error(format!(
            "the proxy in {name} or all_proxy is not an HTTP proxy."
        ))),
    }
}

/// Without the brackets of an IPv6 address.
pub fn bare_host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

fn setting<'a>(env: &'a Environment, name: &str) -> Option<&'a str> {
    variable(env, name).or(variable(env, &name.to_ascii_uppercase()))
}

/// `host` is in lower case.
fn is_direct(host: &str, no_proxy: &str) -> bool {
    // A proxy's loopback is not ours.
    if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
        return true;
    }
    no_proxy.split([',', ' ']).any(|entry| covers(entry, host))
}

fn covers(entry: &str, host: &str) -> bool {
    if entry == "*" {
        return true;
    }
    let domain = entry
        .trim_start_matches(['*', '.'])
        .trim_matches(['[', ']'])
        .to_ascii_lowercase();
    !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}")))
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
