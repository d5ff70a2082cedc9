//! Reduces a JSON Schema to [`Shape`]s, following its references.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::shape::{Field, Form, Object, Scalar, Shape, kind_of};

/// References can multiply, so that a small schema stands for a huge tree.
const MAX_NODES: usize = 10_000;

/// The keywords that providers take beside a type.
const BOUNDS: [&str; 2] = ["minimum", "maximum"];

/// Keywords that can let in names which no shape lists.
const OTHER_NAMES: [&str; 4] = [
    "patternProperties",
    "unevaluatedProperties",
    "if",
    "dependentSchemas",
];

/// What each [`Form::Recursive`] stands for.
pub type Definitions = HashMap<String, Shape>;

pub fn reduce(schema: &Value) -> (Shape, Definitions) {
    let mut reducer = Reducer {
        root: schema,
        followed: Vec::new(),
        recursive: Vec::new(),
        depth: 0,
        nodes: 0,
    };
    let shape = reducer.follow("#");
    let mut definitions = Definitions::new();
    while let Some(reference) = reducer.recursive.pop() {
        if !definitions.contains_key(reference) {
            definitions.insert(reference.into(), reducer.follow(reference));
        }
    }
    (shape, definitions)
}

struct Reducer<'a> {
    root: &'a Value,
    /// The references that are being followed, each with the depth at which it was met.
    followed: Vec<(&'a str, usize)>,
    /// The references that were met inside themselves.
    recursive: Vec<&'a str>,
    /// How many objects and lists are around the current schema.
    depth: usize,
    nodes: usize,
}

impl<'a> Reducer<'a> {
    fn shape(&mut self, schema: &'a Value) -> Shape {
        self.nodes += 1;
        let parts = list(&schema["allOf"]);
        let mut shape = if self.nodes > MAX_NODES {
            Shape::any()
        } else if !schema["properties"].is_null() {
            self.typed(schema)
        } else if let Some(reference) = schema["$ref"].as_str() {
            self.follow(reference)
        } else if let [only] = parts {
            self.shape(only)
        } else if !alternatives(schema).is_empty() {
            self.union(alternatives(schema))
        } else if !parts.is_empty() {
            self.intersection(schema)
        } else {
            self.typed(schema)
        };
        if let Some(description) = schema["description"].as_str() {
            shape.description = description.into();
        }
        shape
    }

    fn nested(&mut self, schema: &'a Value) -> Shape {
        self.depth += 1;
        let shape = self.shape(schema);
        self.depth -= 1;
        shape
    }

    fn follow(&mut self, reference: &'a str) -> Shape {
        let pointer = reference.strip_prefix('#');
        let Some(target) = pointer.and_then(|pointer| self.root.pointer(pointer)) else {
            return Shape::any();
        };
        if let Some((_, depth)) = self.followed.iter().find(|(other, _)| *other == reference) {
            // A schema that is its own alternative would have one value read for ever.
            if *depth == self.depth {
                return Shape::any();
            }
            self.recursive.push(reference);
            return Shape::new(Form::Recursive(reference.into()));
        }
        self.followed.push((reference, self.depth));
        let shape = self.shape(target);
        self.followed.pop();
        shape
    }

    fn union(&mut self, choices: &'a [Value]) -> Shape {
        let mut shapes = Vec::new();
        let mut is_nullable = false;
        for choice in choices {
            if choice["type"] == "null" {
                is_nullable = true;
            } else {
                shapes.push(self.shape(choice));
            }
        }
        one_of(shapes, is_nullable)
    }

    /// Only objects are put together.
    fn intersection(&mut self, schema: &'a Value) -> Shape {
        let object = self.object(schema);
        if object.fields.is_empty() {
            return Shape::any();
        }
        Shape::new(Form::Object(object))
    }

    fn typed(&mut self, schema: &'a Value) -> Shape {
        let mut kinds = kinds_of(schema);
        let is_nullable = kinds.contains(&"null");
        kinds.retain(|&kind| kind != "null");
        let mut shapes = Vec::new();
        for kind in kinds {
            shapes.push(Shape::new(match kind {
                "object" => Form::Object(self.object(schema)),
                "array" if !schema["prefixItems"].is_null() => Form::Array(Box::new(Shape::any())),
                "array" => Form::Array(Box::new(self.nested(&schema["items"]))),
                _ => Form::Scalar(scalar(kind, schema)),
            }));
        }
        one_of(shapes, is_nullable)
    }

    fn object(&mut self, schema: &'a Value) -> Object {
        let mut object = Object::default();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            object.fields.push(Field {
                name: name.clone(),
                shape: self.nested(property),
                is_required: false,
            });
        }
        for part in self.parts(schema) {
            object.include(match &part.objects()[..] {
                [] => Object::open(),
                choices => Object::any_of(choices),
            });
        }

        // JSON Schema allows other names unless it says no. But beside a list of names, another is far more often a
        // model's mistake, so there the schema must say yes.
        let mut takes_others = OTHER_NAMES.iter().any(|keyword| allows(&schema[keyword]));
        if object.fields.is_empty() && schema["properties"].is_null() {
            takes_others |= schema["additionalProperties"] != false;
        }
        for name in list(&schema["required"]).iter().filter_map(Value::as_str) {
            match object.field_mut(name) {
                Some(field) => field.is_required = true,
                None => takes_others = true,
            }
        }
        let additional = &schema["additionalProperties"];
        if allows(additional) && schema["patternProperties"].is_null() {
            object.others = Some(Box::new(self.nested(additional)));
        } else if takes_others {
            object.others = Some(Box::new(Shape::any()));
        }
        object
    }

    /// The other schemas that an object must fit, beside its own properties.
    fn parts(&mut self, schema: &'a Value) -> Vec<Shape> {
        let mut parts = Vec::new();
        for part in list(&schema["allOf"]) {
            parts.push(self.shape(part));
        }
        if let Some(reference) = schema["$ref"].as_str() {
            parts.push(self.follow(reference));
        }
        if !alternatives(schema).is_empty() {
            parts.push(self.union(alternatives(schema)));
        }
        parts
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn alternatives(schema: &Value) -> &[Value] {
    list(schema.get("anyOf").unwrap_or(&schema["oneOf"]))
}

pub fn allows(keyword: &Value) -> bool {
    !keyword.is_null() && *keyword != false
}

fn one_of(mut shapes: Vec<Shape>, is_nullable: bool) -> Shape {
    let is_nullable = is_nullable || shapes.iter().any(|shape| shape.is_nullable);
    let shape = match shapes.len() {
        0 => return Shape::any(),
        1 => shapes.remove(0),
        _ => Shape::new(Form::OneOf(shapes)),
    };
    Shape {
        is_nullable,
        ..shape
    }
}

/// The types that it names, or else those that its other keywords imply.
fn kinds_of(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(kind) => return vec![kind],
        Value::Array(kinds) => return kinds.iter().filter_map(Value::as_str).collect(),
        _ if !schema["properties"].is_null() => return vec!["object"],
        _ => {}
    }
    let mut kinds = Vec::new();
    for kind in choices_of(schema).iter().map(kind_of) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    kinds
}

fn choices_of(schema: &Value) -> &[Value] {
    match schema.get("const") {
        Some(only) => std::slice::from_ref(only),
        None => list(&schema["enum"]),
    }
}

fn scalar(kind: &str, schema: &Value) -> Scalar {
    let mut scalar = Scalar {
        kind: kind.into(),
        choices: Vec::new(),
        bounds: Map::new(),
        hints: Vec::new(),
    };
    for choice in choices_of(schema) {
        if scalar.has_kind_of(choice) {
            scalar.choices.push(choice.clone());
        }
    }
    for keyword in BOUNDS {
        if let Some(bound) = schema.get(keyword) {
            scalar.bounds.insert(keyword.into(), bound.clone());
        }
    }
    // The pattern that goes with a format is long, and says no more.
    let syntax = match schema.get("format") {
        Some(_) => "format",
        None => "pattern",
    };
    for keyword in [syntax, "default"] {
        if let Some(value) = schema.get(keyword) {
            scalar.hints.push(format!("{keyword}: {value}"));
        }
    }
    scalar
}
