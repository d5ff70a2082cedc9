//! A declaration as JSON Schema.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Arg, Type, UNBOUNDED};

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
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
    let is_strict = dialect == Dialect::OpenaiStrict;
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for arg in declared.iter().filter(|arg| !arg.about.is_empty()) {
        let mut property = property(arg.kind, dialect);
        let (mut name, mut about) = (arg.name.to_owned(), arg.about.to_owned());
        if matches!(arg.kind, Type::Json) && dialect != Dialect::JsonSchema {
            (name, about) = (name + "_json", about + " Written as JSON text.");
            property["type"] = "string".into();
        }
        if is_strict && !arg.required {
            property["type"] = json!([property["type"], "null"]);
            property
                .get_mut("enum")
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|values| values.push(Value::Null));
        }
        property["description"] = about.into();
        required.extend((arg.required || is_strict).then(|| name.clone()));
        properties.insert(name, property);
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
