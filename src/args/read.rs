//! Reads an object against a declaration: other spellings, what is missing, and what is unknown.

use serde_json::{Map, Value};

use super::coerce::{coerce, describe};
use super::json::unwrap_text;
use super::{Arg, Arguments, Type};
use crate::error::{Code, Error, Result};
use crate::text::{clip_around, did_you_mean, fold_name};

/// Models add these to any call, to say why they make it.
const REMARKS: &[&str] = &["description", "reason", "explanation"];
const MAX_UNKNOWN: usize = 10;

pub struct Reading {
    /// Under their declared names, and of their declared types.
    pub values: Map<String, Value>,
    pub unknown: Vec<String>,
}

/// Reads a model's arguments to the tool `owner`.
pub fn read(declared: &[Arg], input: Value, owner: &str) -> Result<Reading> {
    read_object(declared, input, owner, true)
}

/// Reads a program's arguments or options, where an unknown name is an error.
pub fn exactly<T: Arguments>(input: Value, owner: &str) -> Result<T> {
    if input.is_string() {
        return Err(not_an_object(owner, &input));
    }
    let reading = read_object(T::DECLARED, input, owner, false)?;
    reading.refuse_unknown(T::DECLARED, owner)?;
    typed(reading.values)
}

pub fn typed<T: Arguments>(values: Map<String, Value>) -> Result<T> {
    serde_json::from_value(Value::Object(values)).map_err(|error| {
        Code::InvalidArgument.error(format!(
            "Invalid argument: {}.",
            clip_around(&error.to_string(), 0, 400)
        ))
    })
}

pub(super) fn read_object(
    declared: &[Arg],
    input: Value,
    owner: &str,
    from_model: bool,
) -> Result<Reading> {
    let given = match unwrap_text(input)? {
        Value::Object(given) => given,
        Value::Null => Map::new(),
        other => return Err(not_an_object(owner, &other)),
    };
    let mut reading = Reading {
        values: Map::new(),
        unknown: Vec::new(),
    };
    let mut spellings: Vec<(&str, String)> = Vec::new();
    for (mut key, mut value) in given {
        if let Some(arg) = key
            .strip_suffix("_json")
            .and_then(|name| find(declared, name))
            .filter(|arg| matches!(arg.kind, Type::Json))
        {
            let invalid = || {
                Code::InvalidArgument.error(format!(
                    "{key} must be a string of JSON. Put quotes around text: \"\\\"text\\\"\"."
                ))
            };
            value = match value {
                Value::Null => continue,
                Value::String(text) if text.trim().is_empty() => continue,
                Value::String(text) => super::parse(&text).map_err(|_| invalid())?,
                _ => return Err(invalid()),
            };
            key = arg.name.to_owned();
        }
        let Some(arg) = find(declared, &key) else {
            if key == "timeout" && !value.is_null() && find(declared, "timeout_ms").is_some() {
                return Err(Code::InvalidArgument
                    .error("timeout has no unit. Send timeout_ms instead, in milliseconds."));
            }
            let is_harmless = from_model && (REMARKS.contains(&key.as_str()) || value.is_null());
            if !is_harmless && reading.unknown.len() < MAX_UNKNOWN {
                reading.unknown.push(clip_around(&key, 0, 60).into_owned());
            }
            continue;
        };
        let Some(value) = coerce(arg, &key, value, &mut reading.unknown)? else {
            continue;
        };
        if let Some((_, other)) = spellings
            .iter()
            .find(|(name, _)| *name == arg.name && reading.values[arg.name] != value)
        {
            return Err(Code::InvalidArgument.error(format!(
                "{other} and {key} mean the same but differ. Send only {}.",
                arg.name
            )));
        }
        reading.values.insert(arg.name.to_owned(), value);
        spellings.push((arg.name, key));
    }
    if let Some(arg) = declared
        .iter()
        .find(|arg| arg.required && !reading.values.contains_key(arg.name))
    {
        let about = if arg.about.is_empty() {
            ".".into()
        } else {
            format!(": {}", arg.about)
        };
        let missing = Code::MissingArgument.error(format!("{owner} needs {}{about}", arg.name));
        return Err(reading
            .about_unknown(declared, owner)
            .into_iter()
            .fold(missing, Error::and));
    }
    Ok(reading)
}

fn find<'a>(declared: &'a [Arg], key: &str) -> Option<&'a Arg> {
    declared.iter().find(|arg| arg.name == key).or_else(|| {
        // A flag such as `-C` is not `-c`.
        let folded = Some(key)
            .filter(|key| !key.starts_with('-') && key.len() < 64)
            .map(fold_name);
        let same = |name: &&str| {
            *name == key || (!name.starts_with('-') && Some(fold_name(name)) == folded)
        };
        declared
            .iter()
            .find(|arg| same(&arg.name) || arg.aliases.iter().any(same))
    })
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| {
        name + &word[..1].to_uppercase() + &word[1..]
    })
}

fn not_an_object(owner: &str, value: &Value) -> Error {
    Code::InvalidArgument.error(format!(
        "{owner} takes an object of named values, not {}.",
        describe(value)
    ))
}

impl Reading {
    /// A sentence that names the unknown arguments and the known ones.
    pub fn about_unknown(&self, declared: &[Arg], owner: &str) -> Option<String> {
        let first = self.unknown.first()?;
        // A stray name inside an item of a list is set against what an item takes.
        let item =
            first
                .split_once('[')
                .zip(first.split_once("]."))
                .and_then(|((list, _), (_, name))| {
                    let Type::List(declared) = find(declared, list)?.kind else {
                        return None;
                    };
                    Some((declared, name, format!("An item of {list}")))
                });
        let (declared, first, subject) = item.unwrap_or((declared, first, "It".into()));
        let advertised = declared.iter().any(|arg| !arg.about.is_empty());
        let names: Vec<&str> = declared
            .iter()
            .filter(|arg| !advertised || !arg.about.is_empty())
            .map(|arg| arg.name)
            .collect();
        // Only what a model is shown has descriptions, and only that is spelt with underscores.
        let names: Vec<String> = names
            .into_iter()
            .map(|name| {
                if advertised {
                    name.to_owned()
                } else {
                    camel_case(name)
                }
            })
            .collect();
        let takes = if names.is_empty() {
            "none".into()
        } else {
            names.join(", ")
        };
        let hint = did_you_mean(first, names.iter().map(String::as_str));
        Some(format!(
            "{owner} does not take {}.{hint} {subject} takes {takes}.",
            self.unknown.join(", ")
        ))
    }

    pub fn refuse_unknown(&self, declared: &[Arg], owner: &str) -> Result<()> {
        self.about_unknown(declared, owner)
            .map_or(Ok(()), |message| Err(Code::InvalidArgument.error(message)))
    }
}
