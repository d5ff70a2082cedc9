//! The package's plain functions.

use serde_json::Value;

use crate::error::{Code, Result};
use crate::face::{Face, Host, Lane, Request, no_such_method};
use crate::job::Reply;
use crate::process::{Shell, safe, sandbox_supported};

pub struct System(pub Host);

impl Face for System {
    fn lane(&self, _method: &str) -> Lane {
        Lane::Files
    }

    fn call(&self, request: &Request) -> Result<Reply> {
        Err(no_such_method(request.method))
    }

    fn query(&self, method: &str, input: Value) -> Result<Reply> {
        match (method, input) {
            ("safeCommand", Value::String(command)) => Reply::of(safe::rewrite(&command)),
            ("safeCommand", _) => Err(Code::InvalidArgument.error("safeCommand takes a string.")),
            ("detectShell", _) => Reply::of(Shell::detect(&self.0.env)),
            ("sandboxSupported", _) => Reply::of(sandbox_supported()),
            _ => Err(no_such_method(method)),
        }
    }
}
