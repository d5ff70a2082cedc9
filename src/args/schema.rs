//! A declaration as JSON Schema.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::declare::{Arg, Type, UNBOUNDED};

/// Where a dialect cannot say "any JSON", a string is offered under the name with this after it.
pub(super) const JSON_SUFFIX: &str = "_json";
pub(super) const AS_JSON_TEXT: &str = "Written as JSON text.";

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    /// Left open, so that a validator in front of us lets other spellings through.
    #[default]
    JsonSchema,
    /// Every property is required, the optional ones are nullable, and objects are closed.
    OpenaiStrict,
    /// As the plain one, except that every property has a type.
    Gemini,
}

pub fn schema(declared: &[Arg], dialect: Dialect) -> Value {
    let mut properties = Vec::new();
    for arg in declared.iter().filter(|arg| !arg.about.is_empty()) {
        let mut name = arg.name.to_owned();
        let mut schema = property(arg.kind, dialect);
        schema["description"] = arg.about.into();
        if matches!(arg.kind, Type::Json) && dialect != Dialect::JsonSchema {
            name += JSON_SUFFIX;
            let description = format!("{} {AS_JSON_TEXT}", arg.about);
            schema = json!({ "type": "string", "description": description });
        }
        properties.push(Property {
            name,
            schema,
            is_required: arg.required,
        });
    }
    object(properties, dialect)
}

pub(super) struct Property {
    pub name: String,
    pub schema: Value,
    pub is_required: bool,
}

pub(super) fn object(list: Vec<Property>, dialect: Dialect) -> Value {
    let is_strict = dialect == Dialect::OpenaiStrict;
    let mut properties = Map::new();
    let mut required = Vec::new();
    for mut property in list {
        if is_strict && !property.is_required {
            allow_null(&mut property.schema);
        }
        if is_strict || property.is_required {
            required.push(property.name.clone());
        }
        properties.insert(property.name, property.schema);
    }
    let mut object = json!({ "type": "object", "properties": properties });
    if is_strict || !required.is_empty() {
        object["required"] = required.into();
    }
    if is_strict {
        object["additionalProperties"] = false.into();
    }
    object
}

/// `schema` has one type, or is a choice of schemas.
pub(super) fn allow_null(schema: &mut Value) {
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        return choices.push(json!({ "type": "null" }));
    }
    schema["type"] = json!([schema["type"], "null"]);
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.push(Value::Null);
    }
}

fn property(kind: Type, dialect: Dialect) -> Value {
    match kind {
        Type::Path | Type::Word | Type::Payload { .. } | Type::Mode | Type::TextOrNumber => {
            json!({ "type": "string" })
        }
        Type::Flag => json!({ "type": "boolean" }),
        Type::Count {
            min,
            max: UNBOUNDED,
        } => json!({ "type": "integer", "minimum": min }),
        Type::Count { min, max } => json!({ "type": "integer", "minimum": min, "maximum": max }),
        Type::Number => json!({ "type": "number" }),
        Type::Choice(values, _) => json!({ "type": "string", "enum": values }),
        Type::List(items) => json!({ "type": "array", "items": schema(items, dialect) }),
        Type::Strings => json!({ "type": "array", "items": { "type": "string" } }),
        Type::Object | Type::Switch(_) => json!({ "type": "object" }),
        Type::Json => json!({}),
    }
}
