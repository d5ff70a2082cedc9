//! Reads one value as its declared type. What has one sensible reading is accepted; nothing is guessed.

use serde_json::Value;

use super::json::unwrap_text;
use super::read::read_object;
use super::{Arg, Type, UNBOUNDED};
use crate::error::{Code, Error, Result};
use crate::text::{clip_around, fold_name};

/// `None` means absent. `given` is the name that the caller used, and `unknown` collects stray names in nested objects.
pub fn coerce(
    arg: &Arg,
    given: &str,
    value: Value,
    unknown: &mut Vec<String>,
) -> Result<Option<Value>> {
    let is_blank = value.as_str().is_some_and(|text| text.trim().is_empty());
    match arg.kind {
        Type::Json => return Ok(Some(value)),
        _ if value.is_null() => return Ok(None),
        Type::Payload { may_be_empty } if may_be_empty || value != "" => {}
        Type::Payload { .. } => return Err(empty(given)),
        _ if is_blank => {
            return if arg.required {
                Err(empty(given))
            } else {
                Ok(None)
            };
        }
        _ => {}
    }
    let word = value.as_str().map(str::trim);
    let number = || {
        value
            .as_f64()
            .or_else(|| word?.parse().ok())
            .filter(|number: &f64| number.is_finite())
    };
    let coerced: Option<Value> = match arg.kind {
        Type::Path | Type::Payload { .. } if value.is_string() => return Ok(Some(value)),
        Type::Object if value.is_object() => return Ok(Some(value)),
        Type::Path | Type::Payload { .. } | Type::Object | Type::Json => None,
        Type::TextOrNumber => word
            .map(Into::into)
            .or_else(|| Some(value.as_number()?.to_string().into())),
        Type::Switch(_) if value == false => return Ok(None),
        Type::Switch(_) if value == true => Some(serde_json::json!({})),
        Type::Switch(declared) if value.is_object() => {
            let reading = read_object(declared, value, given, false)?;
            return reading
                .refuse_unknown(declared, given)
                .map(|()| Some(reading.values.into()));
        }
        Type::Switch(_) => None,
        Type::Word => word.map(Into::into),
        Type::Flag => value
            .as_bool()
            .or_else(|| word?.to_ascii_lowercase().parse().ok())
            .map(Into::into),
        Type::Number => number().map(Into::into),
        Type::Count { min, max } => {
            let fits =
                |number: &f64| number.fract() == 0.0 && (min as f64..=max as f64).contains(number);
            number().filter(fits).map(|number| (number as u64).into())
        }
        Type::Choice(values, others) => {
            let mut spellings = values
                .iter()
                .map(|&value| (value, value))
                .chain(others.iter().copied());
            word.and_then(|word| {
                spellings.find(|(spelling, _)| fold_name(spelling) == fold_name(word))
            })
            .map(|(_, value)| value.into())
        }
        Type::Mode => word
            .map(Into::into)
            .or_else(|| value.as_u64().and_then(mode_digits).map(Into::into)),
        Type::List(declared) => return list(declared, given, value, unknown),
        Type::Strings => strings(&value),
    };
    coerced
        .map(Some)
        .ok_or_else(|| wrong(arg.kind, given, &value))
}

/// 755 means `"755"`. But a program's `0o644` arrives as 420, which read that way would lock the owner out; no real mode
/// gives others more than the owner.
fn mode_digits(number: u64) -> Option<String> {
    let (owner, group, others) = (number / 100 % 10, number / 10 % 10, number % 10);
    ((group | others) & !owner == 0 && number != 0o777).then(|| format!("{number:03}"))
}

fn list(
    declared: &[Arg],
    given: &str,
    value: Value,
    unknown: &mut Vec<String>,
) -> Result<Option<Value>> {
    let items = match unwrap_text(value).map_err(|error| error.within(given))? {
        Value::Array(items) if items.is_empty() => return Ok(None),
        Value::Array(items) => items,
        single @ Value::Object(_) => vec![single],
        other => return Err(wrong(Type::List(&[]), given, &other)),
    };
    let read = |(index, item)| {
        let reading = read_object(declared, item, &format!("{given}[{index}]"), true)?;
        unknown.extend(
            reading
                .unknown
                .iter()
                .map(|name| format!("{given}[{index}].{name}")),
        );
        Ok(Value::Object(reading.values))
    };
    items
        .into_iter()
        .enumerate()
        .map(read)
        .collect::<Result<_>>()
        .map(Some)
}

fn strings(value: &Value) -> Option<Value> {
    match value {
        Value::Array(items) => items.iter().all(Value::is_string).then(|| value.clone()),
        Value::String(text) => Some(
            serde_json::from_str(text)
                .unwrap_or_else(|_| vec![text.clone()])
                .into(),
        ),
        _ => None,
    }
}

fn empty(given: &str) -> Error {
    Code::InvalidArgument.error(format!("{given} is empty. Give it a value."))
}

fn wrong(kind: Type, given: &str, value: &Value) -> Error {
    let expected = match kind {
        Type::Path | Type::Word | Type::Payload { .. } => "a string".into(),
        Type::Flag => "true or false".into(),
        Type::Count {
            min,
            max: UNBOUNDED,
        } => format!("a whole number, {min} or more"),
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
    Code::InvalidArgument.error(format!(
        "{given} must be {expected}, not {}.",
        describe(value)
    ))
}

pub fn describe(value: &Value) -> String {
    match value {
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
        Value::String(text) => crate::text::quote(&clip_around(text, 0, 40)),
        other => other.to_string(),
    }
}
