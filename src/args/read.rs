//! Reads an object against a declaration: other spellings, what is missing, and what is unknown.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::coerce::{coerce, describe, wrong};
use super::declare::{Arg, Arguments, Type};
use super::json::{parse, unwrap_text};
use super::schema::JSON_SUFFIX;
use crate::error::{Code, Error, Result};
use crate::text::{clip_around, did_you_mean, fold_name};

/// Models add these to any call, to say why they make it.
const REMARKS: &[&str] = &["description", "reason", "explanation"];
const MAX_UNKNOWN: usize = 10;

pub struct Reading {
    /// Under their declared names, and of their declared types.
    pub values: Map<String, Value>,
    /// A sentence that names the unknown arguments and the known ones.
    pub unknown: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sender {
    Model,
    Program,
}

/// Reads a model's arguments to the tool `owner`.
pub fn read(declared: &[Arg], input: Value, owner: &str) -> Result<Reading> {
    let mut unknown = Unknown::default();
    let values = read_object(declared, input, owner, Sender::Model, &mut unknown)?;
    Ok(Reading {
        values,
        unknown: unknown.sentence(owner),
    })
}

/// Reads a program's arguments or options, where an unknown name is an error.
pub fn exactly<T: Arguments>(input: Value, owner: &str) -> Result<T> {
    if input.is_string() {
        return Err(not_an_object(owner, &input));
    }
    typed(read_exactly(T::DECLARED, input, owner)?)
}

pub fn typed<T: Arguments>(values: Map<String, Value>) -> Result<T> {
    serde_json::from_value(Value::Object(values)).map_err(|error| {
        let problem = error.to_string();
        let problem = clip_around(&problem, 0, 400);
        Code::InvalidArgument.error(format!("Invalid argument: {problem}."))
    })
}

fn read_exactly(declared: &[Arg], input: Value, owner: &str) -> Result<Map<String, Value>> {
    let mut unknown = Unknown::default();
    let values = read_object(declared, input, owner, Sender::Program, &mut unknown)?;
    match unknown.sentence(owner) {
        Some(sentence) => Err(Code::InvalidArgument.error(sentence)),
        None => Ok(values),
    }
}

fn read_object(
    declared: &[Arg],
    input: Value,
    owner: &str,
    sender: Sender,
    unknown: &mut Unknown,
) -> Result<Map<String, Value>> {
    let mut values = Map::new();
    let mut spellings: HashMap<&str, String> = HashMap::new();
    for (mut key, mut value) in object_of(input, owner)? {
        if let Some(arg) = find_as_json_text(declared, &key) {
            let Some(parsed) = from_json_text(&key, value)? else {
                continue;
            };
            key = arg.name.to_owned();
            value = parsed;
        }
        let Some(arg) = find(declared, &key) else {
            refuse_bare_timeout(declared, &key, &value)?;
            if sender == Sender::Program || !is_harmless(&key, &value) {
                unknown.add(&key, || names_of(declared));
            }
            continue;
        };
        let Some(value) = read_value(arg, &key, value, unknown)? else {
            continue;
        };
        if let Some(other) = spellings.get(arg.name)
            && values[arg.name] != value
        {
            return Err(given_twice(other, &key, arg.name));
        }
        values.insert(arg.name.to_owned(), value);
        spellings.entry(arg.name).or_insert(key);
    }

    let is_missing = |arg: &&Arg| arg.required && !values.contains_key(arg.name);
    match declared.iter().find(is_missing) {
        Some(arg) => Err(missing(owner, arg.name, arg.about, unknown)),
        None => Ok(values),
    }
}

/// `None` means absent. `given` is the name that the caller used.
fn read_value(
    arg: &Arg,
    given: &str,
    value: Value,
    unknown: &mut Unknown,
) -> Result<Option<Value>> {
    let empty = || Code::InvalidArgument.error(format!("{given} is empty. Give it a value."));
    let is_blank = value.as_str().is_some_and(|text| text.trim().is_empty());
    match arg.kind {
        Type::Json => Ok(Some(value)),
        _ if value.is_null() => Ok(None),
        Type::Payload { may_be_empty } if !may_be_empty && value == "" => Err(empty()),
        Type::Payload { .. } => coerce(arg.kind, given, value).map(Some),
        _ if is_blank && arg.required => Err(empty()),
        _ if is_blank => Ok(None),
        Type::List(declared) => read_list(declared, given, value, unknown),
        Type::Switch(declared) => read_switch(declared, given, value),
        kind => coerce(kind, given, value).map(Some),
    }
}

fn read_list(
    declared: &[Arg],
    given: &str,
    value: Value,
    unknown: &mut Unknown,
) -> Result<Option<Value>> {
    let items = match unwrap_text(value).map_err(|error| error.within(given))? {
        Value::Array(items) if items.is_empty() => return Ok(None),
        Value::Array(items) => items,
        single @ Value::Object(_) => vec![single],
        other => return Err(wrong(Type::List(&[]), given, &other)),
    };
    let mut list = Vec::new();
    for (index, item) in items.into_iter().enumerate() {
        let place = format!("{given}[{index}]");
        let mut in_item = Unknown::default();
        let values = read_object(declared, item, &place, Sender::Model, &mut in_item)?;
        unknown.add_nested(in_item, &place, || format!("An item of {given}"));
        list.push(Value::Object(values));
    }
    Ok(Some(list.into()))
}

fn read_switch(declared: &[Arg], given: &str, value: Value) -> Result<Option<Value>> {
    match value {
        Value::Bool(false) => Ok(None),
        Value::Bool(true) => Ok(Some(Map::new().into())),
        Value::Object(_) => Ok(Some(read_exactly(declared, value, given)?.into())),
        other => Err(wrong(Type::Switch(&[]), given, &other)),
    }
}

fn find<'a>(declared: &'a [Arg], key: &str) -> Option<&'a Arg> {
    if let Some(arg) = declared.iter().find(|arg| arg.name == key) {
        return Some(arg);
    }
    let is_key = |name: &&str| is_spelling_of(name, key);
    declared
        .iter()
        .find(|arg| is_key(&arg.name) || arg.aliases.iter().any(is_key))
}

pub(super) fn is_spelling_of(name: &str, key: &str) -> bool {
    // A flag such as `-C` is not `-c`.
    if name.starts_with('-') || key.starts_with('-') || key.len() >= 64 {
        return name == key;
    }
    fold_name(name) == fold_name(key)
}

fn find_as_json_text<'a>(declared: &'a [Arg], key: &str) -> Option<&'a Arg> {
    let arg = find(declared, key.strip_suffix(JSON_SUFFIX)?)?;
    matches!(arg.kind, Type::Json).then_some(arg)
}

/// `None` means absent.
pub(super) fn from_json_text(key: &str, value: Value) -> Result<Option<Value>> {
    let invalid = || {
        Code::InvalidArgument.error(format!(
            r#"{key} must be a string of JSON. Put quotes around text: "\"text\"". Write an object as "{{\"a\": 1}}"."#
        ))
    };
    match value {
        Value::Null => Ok(None),
        Value::String(text) if text.trim().is_empty() => Ok(None),
        Value::String(text) => parse(&text).map(Some).map_err(|_| invalid()),
        _ => Err(invalid()),
    }
}

fn refuse_bare_timeout(declared: &[Arg], key: &str, value: &Value) -> Result<()> {
    if key == "timeout" && !value.is_null() && find(declared, "timeout_ms").is_some() {
        return Err(Code::InvalidArgument
            .error("timeout has no unit. Send timeout_ms instead, in milliseconds."));
    }
    Ok(())
}

/// Whether a model's unknown argument can be dropped without a word.
pub(super) fn is_harmless(key: &str, value: &Value) -> bool {
    REMARKS.contains(&key) || value.is_null()
}

/// Only what a model is shown has descriptions, and only that is spelt with underscores.
fn names_of(declared: &[Arg]) -> Vec<String> {
    let advertised = declared.iter().filter(|arg| !arg.about.is_empty());
    let advertised: Vec<String> = advertised.map(|arg| arg.name.to_owned()).collect();
    if !advertised.is_empty() {
        return advertised;
    }
    declared.iter().map(|arg| camel_case(arg.name)).collect()
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut joined = words.next().unwrap_or_default().to_owned();
    for word in words {
        joined += &word[..1].to_uppercase();
        joined += &word[1..];
    }
    joined
}

pub(super) fn object_of(input: Value, owner: &str) -> Result<Map<String, Value>> {
    match unwrap_text(input)? {
        Value::Object(given) => Ok(given),
        Value::Null => Ok(Map::new()),
        other => Err(not_an_object(owner, &other)),
    }
}

fn not_an_object(owner: &str, value: &Value) -> Error {
    let found = describe(value);
    Code::InvalidArgument.error(format!(
        "{owner} takes an object of named values, not {found}."
    ))
}

pub(super) fn given_twice(one: &str, other: &str, name: &str) -> Error {
    Code::InvalidArgument.error(format!(
        "{one} and {other} mean the same but differ. Send only {name}."
    ))
}

pub(super) fn missing(owner: &str, name: &str, about: &str, unknown: &Unknown) -> Error {
    let message = match about {
        "" => format!("{owner} needs {name}."),
        about => format!("{owner} needs {name}: {about}"),
    };
    let error = Code::MissingArgument.error(message);
    match unknown.sentence(owner) {
        Some(sentence) => error.and(sentence),
        None => error,
    }
}

/// The names that were sent but are not declared.
#[derive(Default)]
pub(super) struct Unknown {
    paths: Vec<String>,
    first: Option<FirstUnknown>,
}

/// The first one is set against the names that the object it was found in does take.
struct FirstUnknown {
    name: String,
    object: String,
    known: Vec<String>,
}

impl Unknown {
    pub fn add(&mut self, key: &str, known: impl FnOnce() -> Vec<String>) {
        let name = clip_around(key, 0, 60).into_owned();
        self.first.get_or_insert_with(|| FirstUnknown {
            name: name.clone(),
            object: "It".into(),
            known: known(),
        });
        self.push(name);
    }

    /// Takes over those of the object at `place`.
    pub fn add_nested(&mut self, nested: Self, place: &str, object: impl FnOnce() -> String) {
        if self.first.is_none()
            && let Some(mut first) = nested.first
        {
            if first.name == nested.paths[0] {
                first.object = object();
            }
            self.first = Some(first);
        }
        for path in nested.paths {
            self.push(format!("{place}.{path}"));
        }
    }

    fn push(&mut self, path: String) {
        if self.paths.len() < MAX_UNKNOWN {
            self.paths.push(path);
        }
    }

    pub fn sentence(&self, owner: &str) -> Option<String> {
        let FirstUnknown {
            name,
            object,
            known,
        } = self.first.as_ref()?;
        let hint = did_you_mean(name, known.iter().map(String::as_str));
        let takes = if known.is_empty() {
            "none".into()
        } else {
            known.join(", ")
        };
        let paths = self.paths.join(", ");
        Some(format!(
            "{owner} does not take {paths}.{hint} {object} takes {takes}."
        ))
    }
}
