//! URLs as people and servers write them, made into ones that can be requested.

use std::fmt::Write;

use ureq::http::Uri;

use crate::error::{Code, Result};
use crate::process::is_web_url;
use crate::text::quote;

pub fn parse(url: &str) -> Result<Uri> {
    let mut escaped = String::new();
    for byte in url.bytes().take_while(|&byte| byte != b'#') {
        if byte.is_ascii_graphic() && !b"\"<>\\^`{|}".contains(&byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
    }
    let has_host = |uri: &Uri| {
        let after_host = uri
            .authority()
            .and_then(|authority| authority.as_str().rsplit(['@', ']']).next());
        let port = after_host
            .and_then(|text| text.split_once(':'))
            .map_or("", |(_, port)| port);
        uri.host().is_some_and(|host| !host.is_empty())
            && (port.is_empty() || uri.port_u16().is_some())
    };
    let uri = escaped
        .parse()
        .ok()
        .filter(|uri| is_web_url(url) && has_host(uri));
    uri.ok_or_else(|| {
        Code::InvalidArgument.error(format!("{} is not a valid http or https URL.", quote(url)))
    })
}

/// Where a `Location` header leads from `base`.
pub fn follow(base: &Uri, location: &str) -> Result<Uri> {
    let (scheme, path) = (base.scheme_str().unwrap_or_default(), base.path());
    let origin = format!(
        "{scheme}://{}",
        base.authority().map_or("", |authority| authority.as_str())
    );
    let has_scheme = location
        .find([':', '/', '?', '#'])
        .is_some_and(|at| location[at..].starts_with(':'));
    parse(&match location.as_bytes() {
        _ if has_scheme => location.into(),
        [b'/', b'/', ..] => format!("{scheme}:{location}"),
        [b'/', ..] => origin + &without_dots(location),
        [] | [b'?' | b'#', ..] => format!("{origin}{path}{location}"),
        _ => {
            origin
                + &without_dots(&format!(
                    "{}/{location}",
                    path.rsplit_once('/').map_or("", |(folder, _)| folder)
                ))
        }
    })
}

fn without_dots(target: &str) -> String {
    let (path, query) = target.split_at(target.find(['?', '#']).unwrap_or(target.len()));
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    kept.extend((path.ends_with("/.") || path.ends_with("/..")).then_some(""));
    format!("/{}{query}", kept.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_is_read_relative_to_its_request() {
        let base = parse("https://a.test:8/x/y/z?q=1#top").unwrap();
        let to = |location| follow(&base, location).map(|uri| uri.to_string()).ok();
        assert_eq!(
            to("../é f.pdf?a=../b").unwrap(),
            "https://a.test:8/x/%C3%A9%20f.pdf?a=../b"
        );
        assert_eq!(to("?page=2").unwrap(), "https://a.test:8/x/y/z?page=2");
        assert_eq!(to("//b.test/c").unwrap(), "https://b.test/c");
        assert_eq!(to("file:///notes.txt"), None);
        assert_eq!(to("http://b.test:99999/"), None);
    }
}
