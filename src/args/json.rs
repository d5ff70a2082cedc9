//! JSON text from JavaScript or from a model.

use serde_json::Value;

use crate::error::{Code, Result};

/// Empty text is `null`. A lone surrogate becomes U+FFFD, as it does when Node writes a string.
pub fn parse<T: serde::de::DeserializeOwned + Default>(text: &str) -> Result<T> {
    if text.trim_ascii().is_empty() {
        return Ok(T::default());
    }
    serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&well_formed(text)))
        .map_err(|error| {
            Code::InvalidArgument.error(format!(
                "The arguments are not valid JSON: {error}. Send one complete JSON object."
            ))
        })
}

/// Takes text that holds JSON for that JSON, and anything else as it is.
pub fn unwrap_text(value: Value) -> Result<Value> {
    if let Value::String(text) = &value {
        parse(text)
    } else {
        Ok(value)
    }
}

fn well_formed(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let length = match unit(rest) {
            Some(0xD800..0xDC00) if matches!(unit(&rest[6..]), Some(0xDC00..0xE000)) => 12,
            Some(0xD800..0xE000) => {
                mended.push_str("\\ufffd");
                rest = &rest[6..];
                continue;
            }
            _ => rest.ceil_char_boundary(2),
        };
        mended.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        assert_eq!(
            parse::<String>(r#""\ud83d \ud83d\ude00 \\ud83d \ude00""#).unwrap(),
            "\u{FFFD} 😀 \\ud83d \u{FFFD}"
        );
    }
}
