//! Mends what a model sent, where the schema leaves one sensible reading. A value that has none is left as it is, for
//! the validator to refuse.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::reduce::Definitions;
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

type Values = Map<String, Value>;

pub struct Normalizer<'a> {
    pub definitions: &'a Definitions,
}

impl Normalizer<'_> {
    /// Reads `given` as the one of `choices` that it is meant to be. `owner` is what errors call this object, and
    /// `prefix` what they put before the names in it.
    pub fn one_of_objects(
        &self,
        choices: &[&Object],
        given: Values,
        owner: &str,
        prefix: &str,
        unknown: &mut Unknown,
    ) -> Result<Values> {
        if let [only] = choices {
            return self.object(only, given, owner, prefix, unknown);
        }
        if let Some(chosen) = choose(choices, &given) {
            return self.object(chosen, given, owner, prefix, unknown);
        }
        // Another spelling may be all that hides which one is meant.
        let mended = self.object(&Object::any_of(choices), given, owner, prefix, unknown)?;
        match choose(choices, &mended) {
            Some(chosen) => self.object(chosen, mended, owner, prefix, unknown),
            None => Ok(mended),
        }
    }

    fn object(
        &self,
        object: &Object,
        given: Values,
        owner: &str,
        prefix: &str,
        unknown: &mut Unknown,
    ) -> Result<Values> {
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
                if let Some(others) = &object.others {
                    let value = self.member(others, value, prefix, &key, unknown)?;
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
            let value = self.member(&field.shape, value, prefix, name, unknown)?;
            if let Some(other) = spellings.get(name.as_str())
                && values[name] != value
            {
                return Err(given_twice(other, &key, name));
            }
            values.insert(name.clone(), value);
            spellings.entry(name).or_insert(key);
        }

        for field in &object.fields {
            if field.is_required && !values.contains_key(&field.name) {
                let about = &field.shape.description;
                return Err(missing(owner, &field.name, about, unknown));
            }
        }
        Ok(values)
    }

    fn member(
        &self,
        shape: &Shape,
        value: Value,
        prefix: &str,
        name: &str,
        unknown: &mut Unknown,
    ) -> Result<Value> {
        let mut nested = Unknown::default();
        let value = self.value(shape, value, &format!("{prefix}{name}"), &mut nested)?;
        unknown.add_nested(nested, name, || name.into());
        Ok(value)
    }

    fn value(
        &self,
        shape: &Shape,
        value: Value,
        place: &str,
        unknown: &mut Unknown,
    ) -> Result<Value> {
        if value.is_null() {
            return Ok(value);
        }
        match &shape.form {
            Form::Any => Ok(value),
            Form::Scalar(scalar) => Ok(coerce_scalar(scalar, &value).unwrap_or(value)),
            Form::Array(item) => self.array(item, value, place, unknown),
            Form::Object(_) => {
                let value = unwrapped(value, Value::is_object);
                self.nested_object(shape, value, place, unknown)
            }
            Form::Recursive(reference) => match self.definitions.get(reference) {
                Some(shape) => self.value(shape, value, place, unknown),
                None => Ok(value),
            },
            Form::OneOf(shapes) => {
                let fitting: Vec<&Shape> = shapes.iter().filter(|s| fits(s, &value)).collect();
                let is_known = |shape: &&Shape| !shape.objects().is_empty();
                match fitting[..] {
                    [only] => self.value(only, value, place, unknown),
                    _ if fitting.iter().all(is_known) => {
                        self.nested_object(shape, value, place, unknown)
                    }
                    _ => Ok(value),
                }
            }
        }
    }

    fn nested_object(
        &self,
        shape: &Shape,
        value: Value,
        place: &str,
        unknown: &mut Unknown,
    ) -> Result<Value> {
        let choices = shape.objects();
        match value {
            Value::Object(given) if !choices.is_empty() => {
                let prefix = format!("{place}.");
                let values = self.one_of_objects(&choices, given, place, &prefix, unknown)?;
                Ok(values.into())
            }
            other => Ok(other),
        }
    }

    fn array(
        &self,
        item: &Shape,
        value: Value,
        place: &str,
        unknown: &mut Unknown,
    ) -> Result<Value> {
        let items = match unwrapped(value, Value::is_array) {
            Value::Array(items) => items,
            single if is_single_item(item, &single) => vec![single],
            other => return Ok(other),
        };
        let mut list = Vec::new();
        for (index, value) in items.into_iter().enumerate() {
            let mut nested = Unknown::default();
            list.push(self.value(item, value, &format!("{place}[{index}]"), &mut nested)?);
            unknown.add_nested(nested, &index.to_string(), || format!("An item of {place}"));
        }
        Ok(list.into())
    }
}

/// The only one whose tags fit, or else the only one of those that has all that it requires.
fn choose<'a>(choices: &[&'a Object], given: &Values) -> Option<&'a Object> {
    let mut fitting = choices.to_vec();
    fitting.retain(|choice| has_tags(choice, given));
    if fitting.len() > 1 {
        let is_given = |field: &Field| given.get(&field.name).is_some_and(|v| !is_absent(field, v));
        let is_complete = |field: &Field| !field.is_required || is_given(field);
        fitting.retain(|choice| choice.fields.iter().all(is_complete));
    }
    match fitting[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// A recursive item may be a list again, and the value would be wrapped for ever.
fn is_single_item(item: &Shape, value: &Value) -> bool {
    match &item.form {
        Form::Recursive(_) => false,
        Form::OneOf(shapes) => shapes.iter().any(|shape| is_single_item(shape, value)),
        _ => fits(item, value),
    }
}

fn find<'a>(object: &'a Object, key: &str) -> Option<&'a Field> {
    let exact = object.field(key);
    // In an open object, another spelling may be another name.
    if exact.is_some() || object.others.is_some() {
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
        Form::Recursive(_) => value.is_object() || value.is_array(),
        Form::Scalar(scalar) if scalar.choices.is_empty() => scalar.has_kind_of(value),
        Form::Scalar(scalar) => scalar.choices.contains(value),
        Form::Array(_) => value.is_array(),
        Form::Object(object) => value
            .as_object()
            .is_some_and(|given| has_tags(object, given)),
        Form::OneOf(shapes) => shapes.iter().any(|shape| fits(shape, value)),
    }
}

/// A tag is a required field with a fixed set of values.
fn has_tags(object: &Object, given: &Values) -> bool {
    object.fields.iter().all(|field| match &field.shape.form {
        Form::Scalar(scalar) if field.is_required && !scalar.choices.is_empty() => {
            let value = given.get(&field.name);
            value.is_some_and(|value| scalar.choices.contains(value))
        }
        _ => true,
    })
}
