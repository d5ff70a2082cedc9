//! A custom tool's schema for a provider that takes only part of JSON Schema. It has the same keywords as a built-in
//! tool's. A property that the provider could not describe is offered as JSON text.

use serde_json::{Value, json};

use super::shape::{Field, Form, Object, Scalar, Shape};
use crate::args::schema::{self, AS_JSON_TEXT, Dialect, JSON_SUFFIX, Property, allow_null};
use crate::text::clip_around;

const MAX_OUTLINE_CHARS: usize = 2000;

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
            as_json_text(&field.shape)
        }
    };
    Property {
        name,
        schema,
        is_required: field.is_required,
    }
}

fn as_json_text(shape: &Shape) -> Value {
    let mut description = format!("{} {AS_JSON_TEXT}", shape.description);
    if shape.form != Form::Any {
        description += " Type: ";
        description += &clip_around(&outline(shape), 0, MAX_OUTLINE_CHARS);
    }
    json!({ "type": "string", "description": description.trim_start() })
}

/// A shape as TypeScript would write it, which is short, and which models know.
fn outline(shape: &Shape) -> String {
    let mut alternatives: Vec<String> = match &shape.form {
        Form::Any => return "any".into(),
        Form::Scalar(scalar) if scalar.choices.is_empty() => vec![scalar.kind.clone()],
        Form::Scalar(scalar) => scalar.choices.iter().map(Value::to_string).collect(),
        Form::Array(item) => vec![format!("Array<{}>", outline(item))],
        Form::Object(object) => vec![outline_object(object)],
        Form::OneOf(shapes) => shapes.iter().map(outline).collect(),
        Form::Recursive(_) => vec!["the same as the object that holds it".into()],
    };
    if shape.is_nullable {
        alternatives.push("null".into());
    }
    alternatives.join(" | ")
}

fn outline_object(object: &Object) -> String {
    let mut members = Vec::new();
    for field in &object.fields {
        let mark = if field.is_required { "" } else { "?" };
        let mut member = format!("\"{}\"{mark}: {}", field.name, outline(&field.shape));
        if !field.shape.description.is_empty() {
            member += &format!(" /* {} */", field.shape.description);
        }
        members.push(member);
    }
    if let Some(others) = &object.others {
        members.push(format!("[name: string]: {}", outline(others)));
    }
    format!("{{ {} }}", members.join(", "))
}

/// `None` if the dialect cannot describe it.
fn typed(shape: &Shape, dialect: Dialect, keeps_null: bool) -> Option<Value> {
    let is_strict = dialect == Dialect::OpenaiStrict;
    let mut schema = match &shape.form {
        Form::Scalar(kind) => scalar(kind, dialect),
        Form::Array(item) => json!({ "type": "array", "items": typed(item, dialect, true)? }),
        Form::Object(fields) if fields.others.is_none() && !fields.fields.is_empty() => {
            object(fields, dialect)
        }
        Form::OneOf(shapes) if is_strict => {
            let choices = shapes.iter().map(|shape| typed(shape, dialect, false));
            json!({ "anyOf": choices.collect::<Option<Vec<_>>>()? })
        }
        Form::Object(_) | Form::OneOf(_) | Form::Recursive(_) | Form::Any => return None,
    };
    if shape.is_nullable && keeps_null {
        if is_strict {
            allow_null(&mut schema);
        } else {
            schema["nullable"] = true.into();
        }
    }
    let description = description_with_hints(shape);
    if !description.is_empty() {
        schema["description"] = description.into();
    }
    Some(schema)
}

fn description_with_hints(shape: &Shape) -> String {
    match &shape.form {
        Form::Scalar(scalar) if !scalar.hints.is_empty() => {
            let hints = scalar.hints.join(", ");
            format!("{} ({hints})", shape.description).trim().into()
        }
        _ => shape.description.clone(),
    }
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
