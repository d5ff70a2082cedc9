//! A custom tool's schema for a provider that takes only part of JSON Schema. It has the same keywords as a built-in
//! tool's. A property that the provider could not describe is offered as JSON text.

use serde_json::{Value, json};

use super::shape::{Field, Form, Object, Scalar, Shape};
use crate::args::schema::{self, AS_JSON_TEXT, Dialect, JSON_SUFFIX, Property, allow_null};

pub fn object(object: &Object, dialect: Dialect) -> Value {
    let properties = object.fields.iter().map(|field| property(field, dialect));
    schema::object(properties.collect(), dialect)
}

fn property(field: &Field, dialect: Dialect) -> Property {
    let mut name = field.name.clone();
    // Strict mode makes an optional property nullable by itself.
    let schema = match typed(&field.shape, dialect, field.is_required) {
        Some(schema) => schema,
        None => {
            name += JSON_SUFFIX;
            let description = format!("{} {AS_JSON_TEXT}", field.shape.description);
            json!({ "type": "string", "description": description.trim_start() })
        }
    };
    Property {
        name,
        schema,
        is_required: field.is_required,
    }
}

/// `None` if the dialect cannot describe it.
fn typed(shape: &Shape, dialect: Dialect, keeps_null: bool) -> Option<Value> {
    let is_strict = dialect == Dialect::OpenaiStrict;
    let mut schema = match &shape.form {
        Form::Scalar(kind) => scalar(kind, dialect),
        Form::Array(item) => json!({ "type": "array", "items": typed(item, dialect, true)? }),
        Form::Object(fields) if !fields.is_open && !fields.fields.is_empty() => {
            object(fields, dialect)
        }
        Form::OneOf(shapes) if is_strict => {
            let choices = shapes.iter().map(|shape| typed(shape, dialect, false));
            json!({ "anyOf": choices.collect::<Option<Vec<_>>>()? })
        }
        Form::Object(_) | Form::OneOf(_) | Form::Any => return None,
    };
    if is_strict && shape.is_nullable && keeps_null {
        allow_null(&mut schema);
    }
    if !shape.description.is_empty() {
        schema["description"] = shape.description.as_str().into();
    }
    Some(schema)
}

fn scalar(scalar: &Scalar, dialect: Dialect) -> Value {
    let mut schema = json!({ "type": scalar.kind });
    // Gemini takes a list of values only for strings.
    let may_list = dialect != Dialect::Gemini || scalar.kind == "string";
    if may_list && !scalar.choices.is_empty() {
        schema["enum"] = scalar.choices.clone().into();
    }
    for (keyword, bound) in &scalar.bounds {
        schema[keyword] = bound.clone();
    }
    schema
}
