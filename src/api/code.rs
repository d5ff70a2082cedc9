//! `Code`: runs snippets in one language.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;

use crate::args::{self, Arg, Type, arguments};
use crate::error::Result;
use crate::face::{Face, Host, Lane, Request};
use crate::job::Reply;
use crate::limits::Limits;
use crate::process::Setup;
use crate::process::snippet::{Language, Named, Runtimes, Snippet};
use crate::tools::run_code::LANGUAGE;

pub struct CodeRunner {
    language: Language,
    timeout: Duration,
    runtimes: Runtimes,
}

arguments! {
    struct Options {
        language: Option<Language> = LANGUAGE,
        timeout_ms: Option<usize> = Arg::count(1, u32::MAX as u64),
        runtimes: Option<HashMap<Language, Named>> = Arg::of(Type::Object),
    }
}

arguments! {
    struct RunArgs {
        code: String = Arg::ANY_TEXT,
        input: Option<Value> = Arg::JSON,
    }
}

impl CodeRunner {
    pub fn new(options: Value, host: Host) -> Result<Self> {
        let Options {
            language,
            timeout_ms,
            runtimes,
        } = args::exactly(options, "Code")?;
        let timeout =
            Duration::from_millis(timeout_ms.unwrap_or(Limits::default().code_timeout_ms) as u64);
        Ok(Self {
            language: language.unwrap_or_default(),
            timeout,
            runtimes: Runtimes::new(runtimes.unwrap_or_default(), host.node),
        })
    }
}

impl Face for CodeRunner {
    fn lane(&self, _method: &str) -> Lane {
        Lane::Waiting
    }

    fn needs_environment(&self, _method: &str) -> bool {
        true
    }

    fn call(&self, request: &Request) -> Result<Reply> {
        request.cancel().check()?;
        let RunArgs { code, input } = request.arguments()?;
        let snippet = Snippet {
            language: self.language,
            code: &code,
            input: &input.unwrap_or_default(),
            timeout: self.timeout,
        };
        let setup = Setup::of_host(&request.context.env);
        Reply::of(snippet.run(
            &self.runtimes,
            &setup,
            &Limits::default(),
            request.cancel(),
            &|_, _| {},
        )?)
    }
}
