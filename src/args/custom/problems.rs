//! Words what the validator finds wrong.

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::error::{Code, Result};
use crate::text::clip_around;

const MAX_PROBLEMS: usize = 5;

pub fn check(validator: &Validator, arguments: &Value) -> Result<()> {
    let errors = validator.iter_errors(arguments).take(MAX_PROBLEMS);
    let problems: Vec<String> = errors.map(|error| describe(&error)).collect();
    if problems.is_empty() {
        return Ok(());
    }
    Err(Code::InvalidArgument.error(problems.join(" ")))
}

fn describe(error: &ValidationError) -> String {
    if let Some(cause) = cause_in_nearest_alternative(error) {
        return describe(cause);
    }
    let name = match error.instance_path().as_str() {
        "" => "The set of arguments".into(),
        pointer => pointer[1..].replace('/', "."),
    };
    // The value is left out: the model knows what it sent, and it may be long.
    let problem = error.masked_with(name.as_str()).to_string();
    let problem = clip_around(&problem, 0, 300);
    if problem.contains(&name) {
        format!("{problem}.")
    } else {
        format!("{name}: {problem}.")
    }
}

/// "It fits none of the alternatives" does not tell a model what to change.
fn cause_in_nearest_alternative<'a>(
    error: &'a ValidationError,
) -> Option<&'a ValidationError<'static>> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else {
        return None;
    };
    let distance = |errors: &&Vec<ValidationError>| {
        let has_other_tag = errors
            .iter()
            .any(|error| matches!(error.kind(), Kind::Constant { .. }));
        let has_other_type = errors.iter().any(|cause| {
            matches!(cause.kind(), Kind::Type { .. })
                && cause.instance_path().as_str() == error.instance_path().as_str()
        });
        (has_other_type, has_other_tag, errors.len())
    };
    context.iter().min_by_key(distance)?.first()
}
