//! Lifetimes and moments, in milliseconds since 1970.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::error::{Code, Result};
use crate::text::quote;

const DAY: f64 = 86_400.0;
const LONGEST_DAYS: f64 = 36_500.0;

pub fn now() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as i64)
}

/// `ttl` is seconds, or a number and one of `s`, `m`, `h` and `d`.
pub fn lifetime(ttl: &str) -> Result<i64> {
    let unit = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', DAY)]
        .into_iter()
        .find_map(|(letter, seconds)| Some((ttl.strip_suffix(letter)?, seconds)));
    let (number, unit) = unit.unwrap_or((ttl, 1.0));
    match number.trim().parse::<f64>().map(|number| number * unit) {
        Ok(seconds) if seconds > 0.0 && seconds <= LONGEST_DAYS * DAY => Ok((seconds * 1000.0).ceil() as i64),
        _ => Err(Code::InvalidArgument.error(format!(
            "ttl cannot be {}. Give seconds above 0, or \"30s\", \"5m\", \"1h\" or \"2d\", up to 100 years.",
            quote(ttl)
        ))),
    }
}

pub fn iso_8601(moment: i64) -> String {
    humantime::format_rfc3339_millis(
        UNIX_EPOCH + std::time::Duration::from_millis(moment.unsigned_abs()),
    )
    .to_string()
}
