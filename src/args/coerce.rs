//! Reads one plain value as its declared type. What has one sensible reading is accepted; nothing is guessed.

use serde_json::Value;

use super::declare::{Type, UNBOUNDED};
use crate::error::{Code, Error, Result};
use crate::text::{clip_around, fold_name, quote};

/// `given` is the name that the caller used. Lists of objects and switches are taken apart by the reader of objects.
pub fn coerce(kind: Type, given: &str, value: Value) -> Result<Value> {
    let coerced: Option<Value> = match kind {
        Type::Json => return Ok(value),
        Type::Path | Type::Payload { .. } if value.is_string() => return Ok(value),
        Type::Object if value.is_object() => return Ok(value),
        Type::Path | Type::Payload { .. } | Type::Object | Type::List(_) | Type::Switch(_) => None,
        Type::Word => word(&value).map(Into::into),
        Type::TextOrNumber => text_or_number(&value).map(Into::into),
        Type::Flag => flag(&value).map(Into::into),
        Type::Number => number(&value).map(Into::into),
        Type::Count { min, max } => count(&value, min, max).map(Into::into),
        Type::Choice(values, synonyms) => choice(&value, values, synonyms).map(Into::into),
        Type::Mode => mode(&value).map(Into::into),
        Type::Strings => strings(&value),
    };
    coerced.ok_or_else(|| wrong(kind, given, &value))
}

fn word(value: &Value) -> Option<&str> {
    Some(value.as_str()?.trim())
}

fn text_or_number(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        _ => word(value).map(Into::into),
    }
}

pub fn flag(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        _ => word(value)?.to_ascii_lowercase().parse().ok(),
    }
}

pub fn number(value: &Value) -> Option<f64> {
    let number = match value {
        Value::Number(number) => number.as_f64()?,
        _ => word(value)?.parse().ok()?,
    };
    number.is_finite().then_some(number)
}

fn count(value: &Value, min: u64, max: u64) -> Option<u64> {
    let number = number(value)?;
    let fits = number.fract() == 0.0 && (min as f64..=max as f64).contains(&number);
    fits.then_some(number as u64)
}

fn choice<'a>(value: &Value, values: &[&'a str], synonyms: &[(&str, &'a str)]) -> Option<&'a str> {
    let folded = fold_name(word(value)?);
    if let Some(value) = values.iter().find(|value| fold_name(value) == folded) {
        return Some(value);
    }
    let (_, value) = synonyms
        .iter()
        .find(|(synonym, _)| fold_name(synonym) == folded)?;
    Some(value)
}

/// 755 means `"755"`. But a program's `0o644` arrives as 420, which read that way would lock the owner out; no real mode
/// gives others more than the owner.
fn mode(value: &Value) -> Option<String> {
    let Some(number) = value.as_u64() else {
        return word(value).map(Into::into);
    };
    let owner = number / 100 % 10;
    let group = number / 10 % 10;
    let others = number % 10;
    let is_plausible = (group | others) & !owner == 0 && number != 0o777;
    is_plausible.then(|| format!("{number:03}"))
}

/// A list, a list written as JSON text, or one string.
fn strings(value: &Value) -> Option<Value> {
    match value {
        Value::Array(items) if items.iter().all(Value::is_string) => Some(value.clone()),
        Value::String(text) => {
            let list: Vec<String> =
                serde_json::from_str(text).unwrap_or_else(|_| vec![text.clone()]);
            Some(list.into())
        }
        _ => None,
    }
}

pub fn wrong(kind: Type, given: &str, value: &Value) -> Error {
    let expected = match kind {
        Type::Path | Type::Word | Type::Payload { .. } => "a string".into(),
        Type::Flag => "true or false".into(),
        Type::Count { min, max } if max == UNBOUNDED => format!("a whole number, {min} or more"),
        Type::Count { min, max } => format!("a whole number from {min} to {max}"),
        Type::Number => "a number".into(),
        Type::Choice(values, _) => format!("one of {}", values.join(", ")),
        Type::Mode => "a string such as \"755\" or \"+x\"".into(),
        Type::List(_) => "a list of objects".into(),
        Type::Strings => "a list of strings".into(),
        Type::Object | Type::Json => "an object".into(),
        Type::TextOrNumber => "a string or a number".into(),
        Type::Switch(_) => "true, false or an object".into(),
    };
    let found = describe(value);
    Code::InvalidArgument.error(format!("{given} must be {expected}, not {found}."))
}

pub fn describe(value: &Value) -> String {
    match value {
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
        Value::String(text) => quote(&clip_around(text, 0, 40)),
        other => other.to_string(),
    }
}
