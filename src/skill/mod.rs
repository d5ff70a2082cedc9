//! The drop-in for Zibby's core tools: six handlers whose answers are the original's exact strings.

mod commands;
mod files;

use std::sync::Arc;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::args::{self, Arg, Arguments, Dialect, options};
use crate::error::{Code, Result};
use crate::face::{Face, Needs, Reply, Request};
use crate::limits::Limits;
use crate::operations::wait::{self, WaitArgs};
use crate::runtime;

pub struct CoreTools {
    confine: bool,
}

/// Each has its tool's name.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CoreToolsMethod {
    ReadFile,
    WriteFile,
    ListDirectory,
    RunCommand,
    OpenUrl,
    Wait,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CoreToolsQuery {
    Tools,
}

options! {
    pub struct CoreToolsOptions {
        /// Keep the file tools inside the workspace.
        confine: Option<bool> = Arg::FLAG,
    }
}

const TOOLS: &[(&str, &str, &[Arg])] = &[
    (
        "read_file",
        "Read a text file of up to 256 KB.",
        files::ReadArgs::DECLARED,
    ),
    (
        "write_file",
        "Create a file, with any missing folders, or replace all of its content.",
        files::WriteArgs::DECLARED,
    ),
    (
        "list_directory",
        "List the names in a folder, one a line. Folders end in /.",
        files::ListArgs::DECLARED,
    ),
    (
        "run_command",
        "Run a shell command, for up to 30 seconds, and get what it prints.",
        commands::RunArgs::DECLARED,
    ),
    (
        "open_url",
        "Open a web page in the user's browser.",
        commands::OpenArgs::DECLARED,
    ),
    ("wait", wait::DESCRIPTION, WaitArgs::DECLARED),
];

impl CoreTools {
    pub fn new(options: Value) -> Result<Self> {
        let options: CoreToolsOptions = args::exactly(options, "createCoreToolsSkill")?;
        Ok(Self {
            confine: options.confine == Some(true),
        })
    }
}

impl Face for CoreTools {
    type Method = CoreToolsMethod;
    type Query = CoreToolsQuery;

    fn needs(&self, method: &CoreToolsMethod) -> Needs {
        match method {
            CoreToolsMethod::RunCommand | CoreToolsMethod::OpenUrl => Needs::ENVIRONMENT,
            CoreToolsMethod::Wait => Needs {
                own_abort: true,
                ..Needs::default()
            },
            _ => Needs::default(),
        }
    }

    async fn call(
        self: Arc<Self>,
        method: CoreToolsMethod,
        request: Arc<Request>,
    ) -> Result<Reply> {
        let answer = match method {
            CoreToolsMethod::ReadFile => files::read(&request, self.confine),
            CoreToolsMethod::WriteFile => files::write(&request, self.confine).await,
            CoreToolsMethod::ListDirectory => files::list(&request, self.confine),
            CoreToolsMethod::RunCommand => commands::run(&request).await,
            CoreToolsMethod::OpenUrl => commands::open(&request).await,
            CoreToolsMethod::Wait => pause(&request).await,
        };
        Reply::of(answer?)
    }

    fn query(&self, _query: CoreToolsQuery, _input: Value) -> Result<Reply> {
        let mut tools = Vec::new();
        for (name, description, declared) in TOOLS {
            let schema = args::schema(declared, Dialect::JsonSchema);
            tools.push(json!({ "name": name, "description": description, "input_schema": schema }));
        }
        Reply::of(tools)
    }
}

/// Unknown arguments are ignored.
fn read_arguments<T: Arguments>(request: &Request) -> Result<T> {
    let reading = args::read(T::DECLARED, request.value()?, &request.name)?;
    args::typed(reading.values)
}

async fn pause(request: &Request) -> Result<String> {
    let args: WaitArgs = read_arguments(request)?;
    let seconds = args.seconds(Limits::default().wait_seconds);
    let mut answer = json!({ "ok": true, "waited": number(seconds), "reason": args.reason() });
    let start = Instant::now();
    match runtime::sleep(Duration::from_secs_f64(seconds), &request.cancel).await {
        Err(error) if error.code == Code::Aborted => {
            answer["waited"] = number(start.elapsed().as_secs_f64().round());
            answer["interrupted"] = true.into();
        }
        result => result?,
    }
    Ok(answer.to_string())
}

/// Written as JavaScript would: `2`, not `2.0`.
fn number(seconds: f64) -> Value {
    if seconds.fract() == 0.0 {
        (seconds as u64).into()
    } else {
        seconds.into()
    }
}
