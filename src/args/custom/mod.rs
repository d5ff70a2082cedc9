//! The JSON Schema of a custom tool. Its arguments get the same care as a built-in tool's.
//!
//! `shape` reduces the schema to the few forms that the rest understands. `normalize` uses that to accept other
//! spellings and to coerce values, and `dialect` to rewrite the schema for a provider. Whether the arguments are then
//! valid is decided by a full validator, against the schema as it was given.

mod dialect;
mod normalize;
mod shape;

use jsonschema::Validator;
use serde_json::{Map, Value};
use shape::{Form, Object, Shape};

use super::read::{Reading, Unknown, object_of};
use super::schema::Dialect;
use crate::error::{Code, Result};
use crate::text::clip_around;

const MAX_PROBLEMS: usize = 5;

pub struct CustomSchema {
    given: Map<String, Value>,
    object: Object,
    /// `None` for a Standard Schema, which the host checks with its own library.
    validator: Option<Validator>,
}

impl CustomSchema {
    pub fn new(mut given: Map<String, Value>, is_standard: bool) -> Result<Self> {
        let invalid =
            |problem: &str| Code::InvalidArgument.error(format!("input_schema {problem}"));
        if given.entry("type").or_insert("object".into()) != "object" {
            return Err(invalid("must describe an object of named values."));
        }
        let schema = Value::Object(given.clone());
        let mut validator = None;
        if !is_standard {
            let compiled = jsonschema::validator_for(&schema).map_err(|error| {
                let place = error.instance_path();
                invalid(&format!(
                    "is not a valid JSON Schema: {error}, at #{place}."
                ))
            })?;
            validator = Some(compiled);
        }
        let object = match Shape::of(&schema).form {
            Form::Object(object) => object,
            _ => Object::open(),
        };
        // Providers refuse the first, and want the second.
        given.shift_remove("$schema");
        given.entry("properties").or_insert(Map::new().into());
        Ok(Self {
            given,
            object,
            validator,
        })
    }

    pub fn is_standard(&self) -> bool {
        self.validator.is_none()
    }

    pub fn in_dialect(&self, dialect: Dialect) -> Value {
        match dialect {
            Dialect::JsonSchema => self.given.clone().into(),
            _ => dialect::object(&self.object, dialect),
        }
    }

    pub fn read(&self, input: Value, owner: &str) -> Result<Reading> {
        let mut unknown = Unknown::default();
        let given = object_of(input, owner)?;
        let values = normalize::object(&self.object, given, owner, "", &mut unknown)?;
        let arguments = Value::Object(values);
        self.validate(&arguments)?;
        Ok(Reading {
            values: object_of(arguments, owner)?,
            unknown: unknown.sentence(owner),
        })
    }

    fn validate(&self, arguments: &Value) -> Result<()> {
        let Some(validator) = &self.validator else {
            return Ok(());
        };
        let mut problems = Vec::new();
        for error in validator.iter_errors(arguments).take(MAX_PROBLEMS) {
            let name = match error.instance_path().as_str() {
                "" => "The set of arguments".into(),
                pointer => pointer[1..].replace('/', "."),
            };
            // The value is left out: the model knows what it sent, and it may be long.
            let problem = error.masked_with(name.as_str()).to_string();
            let problem = clip_around(&problem, 0, 300);
            if problem.contains(&name) {
                problems.push(format!("{problem}."));
            } else {
                problems.push(format!("{name}: {problem}."));
            }
        }
        if problems.is_empty() {
            return Ok(());
        }
        Err(Code::InvalidArgument.error(problems.join(" ")))
    }
}
