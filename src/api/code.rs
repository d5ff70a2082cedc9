//! `Code`: runs snippets in one language.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::args::{self, Arg, Type, arguments, options};
use crate::error::Result;
use crate::face::{Face, HostInfo, Needs, Nothing, Reply, Request};
use crate::limits::Limits;
use crate::operations::code::{LANGUAGE, RuntimesOption, runtimes};
use crate::process::Setup;
use crate::process::snippet::{Language, Runtimes, Snippet};

pub struct CodeRunner {
    language: Language,
    limits: Limits,
    runtimes: Runtimes,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CodeMethod {
    Run,
}

options! {
    pub struct CodeOptions {
        #[schemars(skip)]
        language: Option<Language> = LANGUAGE,
        /// Default 10,000.
        timeout_ms: Option<usize> = Arg::count(1, u32::MAX as u64),
        runtimes: Option<RuntimesOption> = Arg::of(Type::Object),
    }
}

arguments! {
    struct RunArgs {
        code: String = Arg::ANY_TEXT,
        input: Option<Value> = Arg::JSON,
    }
}

impl CodeRunner {
    pub fn new(options: Value, host: HostInfo) -> Result<Self> {
        let options: CodeOptions = args::exactly(options, "Code")?;
        let mut limits = Limits::default();
        if let Some(timeout_ms) = options.timeout_ms {
            limits.code_timeout_ms = timeout_ms;
        }
        Ok(Self {
            language: options.language.unwrap_or_default(),
            limits,
            runtimes: runtimes(options.runtimes, host.node),
        })
    }
}

impl Face for CodeRunner {
    type Method = CodeMethod;
    type Query = Nothing;

    fn needs(&self, _method: &CodeMethod) -> Needs {
        Needs::ENVIRONMENT
    }

    async fn call(self: Arc<Self>, _method: CodeMethod, request: Arc<Request>) -> Result<Reply> {
        let cancel = &request.cancel;
        cancel.check()?;
        let RunArgs { code, input } = request.arguments()?;
        let snippet = Snippet {
            language: self.language,
            code: &code,
            input: &input.unwrap_or_default(),
            timeout: Duration::from_millis(self.limits.code_timeout_ms as u64),
            saved_outputs: None,
        };
        let setup = Setup::of_host(&request.context.env);
        let result = snippet
            .run(&self.runtimes, setup, &self.limits, cancel, None)
            .await?;
        Reply::of(result)
    }
}
