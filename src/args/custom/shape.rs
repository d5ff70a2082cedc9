//! A JSON Schema reduced to a tree of a few forms, with its references followed. Whatever does not fit one of them is
//! [`Form::Any`], so a shape may allow more than its schema does, but never less.

use serde_json::{Map, Value};

/// References can multiply, so that a small schema stands for a huge tree.
const MAX_NODES: usize = 10_000;

/// The keywords that providers take beside a type.
const BOUNDS: [&str; 2] = ["minimum", "maximum"];

pub struct Shape {
    pub form: Form,
    pub description: String,
    pub is_nullable: bool,
}

pub enum Form {
    Scalar(Scalar),
    Array(Box<Shape>),
    Object(Object),
    OneOf(Vec<Shape>),
    Any,
}

pub struct Scalar {
    /// `string`, `number`, `integer` or `boolean`.
    pub kind: String,
    /// Empty if any value of the kind will do.
    pub choices: Vec<Value>,
    pub bounds: Map<String, Value>,
}

pub struct Object {
    pub fields: Vec<Field>,
    /// It takes names besides those of its fields.
    pub is_open: bool,
}

pub struct Field {
    pub name: String,
    pub shape: Shape,
    pub is_required: bool,
}

impl Object {
    pub fn open() -> Self {
        Self {
            fields: Vec::new(),
            is_open: true,
        }
    }
}

impl Shape {
    pub fn of(schema: &Value) -> Self {
        let mut reducer = Reducer {
            root: schema,
            references: vec!["#"],
            nodes: 0,
        };
        reducer.shape(schema)
    }

    fn new(form: Form) -> Self {
        Self {
            form,
            description: String::new(),
            is_nullable: false,
        }
    }

    fn any() -> Self {
        Self {
            is_nullable: true,
            ..Self::new(Form::Any)
        }
    }
}

struct Reducer<'a> {
    root: &'a Value,
    /// Those that are being followed. To meet one of them again is recursion.
    references: Vec<&'a str>,
    nodes: usize,
}

impl<'a> Reducer<'a> {
    fn shape(&mut self, schema: &'a Value) -> Shape {
        self.nodes += 1;
        let mut shape = if self.nodes > MAX_NODES {
            Shape::any()
        } else if !schema["properties"].is_null() {
            self.typed(schema)
        } else if let Some(reference) = schema["$ref"].as_str() {
            self.follow(reference)
        } else if let Some([only]) = schema["allOf"].as_array().map(Vec::as_slice) {
            self.shape(only)
        } else if let Some(choices) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            self.union(choices)
        } else {
            self.typed(schema)
        };
        if let Some(description) = schema["description"].as_str() {
            shape.description = description.into();
        }
        shape
    }

    fn follow(&mut self, reference: &'a str) -> Shape {
        let pointer = reference.strip_prefix('#');
        let target = pointer.and_then(|pointer| self.root.pointer(pointer));
        let Some(target) = target else {
            return Shape::any();
        };
        if self.references.contains(&reference) {
            return Shape::any();
        }
        self.references.push(reference);
        let shape = self.shape(target);
        self.references.pop();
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

    fn typed(&mut self, schema: &'a Value) -> Shape {
        let mut kinds = kinds_of(schema);
        let is_nullable = kinds.contains(&"null");
        kinds.retain(|&kind| kind != "null");
        let mut shapes = Vec::new();
        for kind in kinds {
            shapes.push(Shape::new(match kind {
                "object" => Form::Object(self.object(schema)),
                "array" if !schema["prefixItems"].is_null() => Form::Array(Box::new(Shape::any())),
                "array" => Form::Array(Box::new(self.shape(&schema["items"]))),
                _ => Form::Scalar(scalar(kind, schema)),
            }));
        }
        one_of(shapes, is_nullable)
    }

    fn object(&mut self, schema: &'a Value) -> Object {
        let Some(properties) = schema["properties"].as_object() else {
            return Object {
                fields: Vec::new(),
                is_open: schema["additionalProperties"] != false,
            };
        };
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let mut fields = Vec::new();
        for (name, property) in properties {
            fields.push(Field {
                name: name.clone(),
                shape: self.shape(property),
                is_required: required.iter().any(|required| required == name),
            });
        }
        // JSON Schema allows other names unless it says no. But a name that the author did not list is far more often
        // a model's mistake, so the schema must say yes, or have a way to bring in more names.
        let ways_in = [
            "additionalProperties",
            "patternProperties",
            "unevaluatedProperties",
            "allOf",
            "anyOf",
            "oneOf",
            "$ref",
            "if",
            "dependentSchemas",
        ];
        let is_way_in = |keyword: &&str| !schema[keyword].is_null() && schema[keyword] != false;
        let is_unlisted = |name: &Value| !fields.iter().any(|field| *name == field.name);
        let is_open = ways_in.iter().any(is_way_in) || required.iter().any(is_unlisted);
        Object { fields, is_open }
    }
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
        None => schema["enum"].as_array().map_or(&[], Vec::as_slice),
    }
}

/// An integer is a `number` here.
pub fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn scalar(kind: &str, schema: &Value) -> Scalar {
    let mut scalar = Scalar {
        kind: kind.into(),
        choices: Vec::new(),
        bounds: Map::new(),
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
    scalar
}

impl Scalar {
    pub fn has_kind_of(&self, value: &Value) -> bool {
        self.kind == kind_of(value) || (self.kind == "integer" && value.is_number())
    }
}
