//! The JSON Schemas of results and options, made from their Rust types.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// For what is sent to JavaScript.
pub fn for_results() -> SchemaSettings {
    SchemaSettings::draft2020_12()
        .for_serialize()
        .with_transform(RecursiveTransform(optional_flags_are_true))
        .with_transform(RecursiveTransform(optional_is_not_null))
        .with_transform(RecursiveTransform(drop_rust_details))
}

/// For what JavaScript sends.
pub fn for_options() -> SchemaSettings {
    SchemaSettings::draft2020_12()
        .for_deserialize()
        .with_transform(RecursiveTransform(optional_is_not_null))
        .with_transform(RecursiveTransform(drop_rust_details))
}

/// One that stands alone, with no references.
pub fn of_result<T: JsonSchema>() -> Value {
    let mut settings = for_results();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

fn optional_properties(schema: &mut Schema) -> Vec<&mut Value> {
    let required = schema.get("required").cloned().unwrap_or_default();
    let required = required.as_array().map_or(&[][..], Vec::as_slice);
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return Vec::new();
    };
    properties
        .iter_mut()
        .filter(|(name, _)| !required.iter().any(|required| required == *name))
        .map(|(_, property)| property)
        .collect()
}

/// A plain `bool` is optional only where `false` is left out.
fn optional_flags_are_true(schema: &mut Schema) {
    for property in optional_properties(schema) {
        if property["type"] == "boolean" {
            property["const"] = true.into();
        }
    }
}

/// An `Option` that may be left out is never written as `null`.
fn optional_is_not_null(schema: &mut Schema) {
    for property in optional_properties(schema) {
        remove_choice(property, "type", &json!("null"));
        remove_choice(property, "enum", &Value::Null);
        remove_choice(property, "anyOf", &json!({ "type": "null" }));
        if let Some([only]) = property["type"].as_array().map(Vec::as_slice) {
            property["type"] = only.clone();
        }
    }
}

fn remove_choice(schema: &mut Value, keyword: &str, unwanted: &Value) {
    if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
        choices.retain(|choice| choice != unwanted);
    }
}

/// Formats such as `uint` are no part of JSON Schema, and strict validators refuse them.
fn drop_rust_details(schema: &mut Schema) {
    schema.remove("format");
}
