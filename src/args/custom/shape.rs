//! The few forms that a JSON Schema is reduced to. Whatever does not fit one of them is [`Form::Any`], so a shape may
//! allow more than its schema does, but never less.

use serde_json::{Map, Value};

#[derive(Clone, PartialEq)]
pub struct Shape {
    pub form: Form,
    pub description: String,
    pub is_nullable: bool,
}

#[derive(Clone, PartialEq)]
pub enum Form {
    Scalar(Scalar),
    Array(Box<Shape>),
    Object(Object),
    OneOf(Vec<Shape>),
    /// A reference to a schema that this is nested in.
    Recursive(String),
    Any,
}

#[derive(Clone, PartialEq)]
pub struct Scalar {
    /// `string`, `number`, `integer` or `boolean`.
    pub kind: String,
    /// Empty if any value of the kind will do.
    pub choices: Vec<Value>,
    pub bounds: Map<String, Value>,
    /// Keywords that providers refuse, such as `format`, in words for the description.
    pub hints: Vec<String>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Object {
    pub fields: Vec<Field>,
    /// The shape of the values under other names, if it takes other names.
    pub others: Option<Box<Shape>>,
}

#[derive(Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub shape: Shape,
    pub is_required: bool,
}

impl Shape {
    pub fn new(form: Form) -> Self {
        Self {
            form,
            description: String::new(),
            is_nullable: false,
        }
    }

    pub fn any() -> Self {
        Self {
            is_nullable: true,
            ..Self::new(Form::Any)
        }
    }

    /// The objects that a value of this shape can be.
    pub fn objects(&self) -> Vec<&Object> {
        match &self.form {
            Form::Object(object) => vec![object],
            Form::OneOf(shapes) => shapes.iter().flat_map(Self::objects).collect(),
            _ => Vec::new(),
        }
    }

    /// Makes it allow what `other` allows too.
    fn widen(&mut self, other: &Self) {
        self.is_nullable |= other.is_nullable;
        if self.form == other.form {
            return;
        }
        match (&mut self.form, &other.form) {
            (Form::Scalar(ours), Form::Scalar(theirs)) if ours.kind == theirs.kind => {
                ours.widen(theirs);
            }
            (Form::OneOf(shapes), form) => shapes.push(Self::new(form.clone())),
            (ours, theirs) => {
                *ours = Form::OneOf(vec![Self::new(ours.clone()), Self::new(theirs.clone())]);
            }
        }
    }
}

impl Object {
    pub fn open() -> Self {
        Self {
            fields: Vec::new(),
            others: Some(Box::new(Shape::any())),
        }
    }

    /// One object that allows all that any of `choices` does.
    pub fn any_of(choices: &[&Self]) -> Self {
        let mut merged = Self::default();
        for choice in choices {
            for field in &choice.fields {
                match merged.field_mut(&field.name) {
                    Some(same) => same.shape.widen(&field.shape),
                    None => merged.fields.push(field.clone()),
                }
            }
            match (&mut merged.others, &choice.others) {
                (Some(ours), Some(theirs)) => ours.widen(theirs),
                (None, theirs) => merged.others.clone_from(theirs),
                (Some(_), None) => {}
            }
        }
        for field in &mut merged.fields {
            field.is_required = choices.iter().all(|choice| choice.requires(&field.name));
        }
        merged
    }

    /// Takes in the fields of another schema that the same value must fit.
    pub fn include(&mut self, other: Self) {
        for field in other.fields {
            match self.field_mut(&field.name) {
                Some(same) => same.is_required |= field.is_required,
                None => self.fields.push(field),
            }
        }
        if self.others.is_none() {
            self.others = other.others;
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn field_mut(&mut self, name: &str) -> Option<&mut Field> {
        self.fields.iter_mut().find(|field| field.name == name)
    }

    fn requires(&self, name: &str) -> bool {
        self.field(name).is_some_and(|field| field.is_required)
    }
}

impl Scalar {
    pub fn has_kind_of(&self, value: &Value) -> bool {
        self.kind == kind_of(value) || (self.kind == "integer" && value.is_number())
    }

    fn widen(&mut self, other: &Self) {
        if self.choices.is_empty() || other.choices.is_empty() {
            self.choices.clear();
        } else {
            for choice in &other.choices {
                if !self.choices.contains(choice) {
                    self.choices.push(choice.clone());
                }
            }
        }
        self.bounds
            .retain(|keyword, bound| other.bounds.get(keyword) == Some(bound));
        self.hints.retain(|hint| other.hints.contains(hint));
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
