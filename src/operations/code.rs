//! Snippets.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::args::{Arg, Type};
use crate::process::snippet::{Language, RuntimeOptions, Runtimes};

pub const LANGUAGE: Arg = Arg::of(Type::Choice(
    &["js", "ts", "python"],
    &[
        ("javascript", "js"),
        ("node", "js"),
        ("typescript", "ts"),
        ("py", "python"),
        ("python3", "python"),
    ],
));

/// The programs that run snippets, in place of `bun`, `node` and `python3`.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(rename = "Runtimes")]
pub struct RuntimesOption(HashMap<Language, RuntimeOptions>);

/// `node` is the host's own executable, if that is Node.
pub fn runtimes(option: Option<RuntimesOption>, node: Option<String>) -> Runtimes {
    Runtimes::new(option.unwrap_or_default().0, node)
}
