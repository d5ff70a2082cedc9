//! Mends what a model sent, where the schema leaves one sensible reading. A value that has none is left as it is, for
//! the validator to refuse.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::shape::{Field, Form, Object, Scalar, Shape};
use crate::args::coerce;
use crate::args::declare::UNBOUNDED;
use crate::args::json::parse;
use crate::args::read::{
    Unknown, from_json_text, given_twice, is_harmless, is_spelling_of, missing,
};
use crate::args::schema::JSON_SUFFIX;
use crate::error::Result;
use crate::text::fold_name;

/// `owner` is what errors call this object, and `prefix` what they put before the names in it.
pub fn object(
    object: &Object,
    given: Map<String, Value>,
    owner: &str,
    prefix: &str,
    unknown: &mut Unknown,
) -> Result<Map<String, Value>> {
    let mut values = Map::new();
    let mut spellings: HashMap<&str, String> = HashMap::new();
    for (key, mut value) in given {
        let field = if let Some(field) = find(object, &key) {
            field
        } else if let Some(field) = find_as_json_text(object, &key) {
            let Some(parsed) = from_json_text(&key, value)? else {
                continue;
            };
            value = parsed;
            field
        } else {
            if object.is_open {
                values.insert(key, value);
            } else if !is_harmless(&key, &value) {
                let names = object.fields.iter().map(|field| field.name.clone());
                unknown.add(&key, || names.collect());
            }
            continue;
        };
        if is_absent(field, &value) {
            continue;
        }
        let name = &field.name;
        let mut nested = Unknown::default();
        let value = normalize(&field.shape, value, &format!("{prefix}{name}"), &mut nested)?;
        unknown.add_nested(nested, name, || name.clone());
        if let Some(other) = spellings.get(name.as_str())
            && values[name] != value
        {
            return Err(given_twice(other, &key, name));
        }
        values.insert(name.clone(), value);
        spellings.entry(name).or_insert(key);
    }

    let is_missing = |field: &&Field| field.is_required && !values.contains_key(&field.name);
    match object.fields.iter().find(is_missing) {
        Some(field) => Err(missing(
            owner,
            &field.name,
            &field.shape.description,
            unknown,
        )),
        None => Ok(values),
    }
}

fn find<'a>(object: &'a Object, key: &str) -> Option<&'a Field> {
    let exact = object.fields.iter().find(|field| field.name == key);
    // In an open object, another spelling may be another name.
    if exact.is_some() || object.is_open {
        return exact;
    }
    let mut alike = object
        .fields
        .iter()
        .filter(|field| is_spelling_of(&field.name, key));
    match (alike.next(), alike.next()) {
        (Some(only), None) => Some(only),
        _ => None,
    }
}

fn find_as_json_text<'a>(object: &'a Object, key: &str) -> Option<&'a Field> {
    find(object, key.strip_suffix(JSON_SUFFIX)?)
}

/// A strict dialect makes a model send `null` for what it leaves out, and some models send an empty string.
fn is_absent(field: &Field, value: &Value) -> bool {
    match value {
        Value::Null => !field.shape.is_nullable,
        Value::String(text) => text.is_empty() && !field.is_required && !fits(&field.shape, value),
        _ => false,
    }
}

fn normalize(shape: &Shape, value: Value, place: &str, unknown: &mut Unknown) -> Result<Value> {
    if value.is_null() {
        return Ok(value);
    }
    match &shape.form {
        Form::Any => Ok(value),
        Form::Scalar(scalar) => Ok(coerce_scalar(scalar, &value).unwrap_or(value)),
        Form::Array(item) => array(item, value, place, unknown),
        Form::Object(fields) => match unwrapped(value, Value::is_object) {
            Value::Object(given) => {
                let values = object(fields, given, place, &format!("{place}."), unknown)?;
                Ok(values.into())
            }
            other => Ok(other),
        },
        Form::OneOf(shapes) => {
            let mut fitting = shapes.iter().filter(|shape| fits(shape, &value));
            match (fitting.next(), fitting.next()) {
                (Some(only), None) => normalize(only, value, place, unknown),
                _ => Ok(value),
            }
        }
    }
}

fn array(item: &Shape, value: Value, place: &str, unknown: &mut Unknown) -> Result<Value> {
    let items = match unwrapped(value, Value::is_array) {
        Value::Array(items) => items,
        single if fits(item, &single) => vec![single],
        other => return Ok(other),
    };
    let mut list = Vec::new();
    for (index, value) in items.into_iter().enumerate() {
        let mut nested = Unknown::default();
        list.push(normalize(
            item,
            value,
            &format!("{place}[{index}]"),
            &mut nested,
        )?);
        unknown.add_nested(nested, &index.to_string(), || format!("An item of {place}"));
    }
    Ok(list.into())
}

/// Takes text that holds the JSON of a wanted value for that value.
fn unwrapped(value: Value, is_wanted: fn(&Value) -> bool) -> Value {
    match value.as_str().map(parse::<Value>) {
        Some(Ok(parsed)) if is_wanted(&parsed) => parsed,
        _ => value,
    }
}

fn coerce_scalar(scalar: &Scalar, value: &Value) -> Option<Value> {
    let text = value.as_str()?;
    match scalar.kind.as_str() {
        "boolean" => coerce::flag(value).map(Into::into),
        "number" | "integer" => {
            let number = coerce::number(value)?;
            // A longer one, such as an id, would be rounded.
            if number.abs() > UNBOUNDED as f64 {
                return None;
            }
            if number.fract() == 0.0 {
                return Some((number as i64).into());
            }
            Some(number.into())
        }
        _ if scalar.choices.contains(value) => None,
        _ => {
            let folded = fold_name(text.trim());
            let is_alike = |choice: &&Value| choice.as_str().map(fold_name) == Some(folded.clone());
            let mut alike = scalar.choices.iter().filter(is_alike);
            match (alike.next(), alike.next()) {
                (Some(only), None) => Some(only.clone()),
                _ => None,
            }
        }
    }
}

/// Whether the value is of this shape at first sight. That is enough to tell the members of a tagged union apart.
fn fits(shape: &Shape, value: &Value) -> bool {
    match &shape.form {
        Form::Any => true,
        Form::Scalar(scalar) if scalar.choices.is_empty() => scalar.has_kind_of(value),
        Form::Scalar(scalar) => scalar.choices.contains(value),
        Form::Array(_) => value.is_array(),
        Form::Object(object) => {
            value.is_object() && object.fields.iter().all(|field| has_tag(field, value))
        }
        Form::OneOf(shapes) => shapes.iter().any(|shape| fits(shape, value)),
    }
}

/// False only if the field is required, has a fixed set of values, and `object` has none of them.
fn has_tag(field: &Field, object: &Value) -> bool {
    match &field.shape.form {
        Form::Scalar(scalar) if field.is_required && !scalar.choices.is_empty() => {
            scalar.choices.contains(&object[&field.name])
        }
        _ => true,
    }
}
