//! The drop-in for Zibby's core tools: six handlers whose answers are the original's exact strings.

mod commands;
mod files;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::args::{self, Arg, Arguments, Dialect, arguments};
use crate::error::Result;
use crate::face::{Face, Lane, Request, no_such_method};
use crate::job::Reply;
use crate::limits::Limits;
use crate::tools::wait;

pub struct CoreTools {
    confine: bool,
}

arguments! {
    struct Options {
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
    ("wait", wait::TOOL.description, wait::Args::DECLARED),
];

impl CoreTools {
    pub fn new(options: Value) -> Result<Self> {
        Ok(Self {
            confine: args::exactly::<Options>(options, "createCoreToolsSkill")?.confine
                == Some(true),
        })
    }

    fn run(&self, request: &Request) -> Result<String> {
        match request.method {
            "read_file" => files::read(request, self.confine),
            "write_file" => files::write(request, self.confine),
            "list_directory" => files::list(request, self.confine),
            "run_command" => commands::run(request),
            "open_url" => commands::open(request),
            "wait" => pause(request),
            other => Ok(json!({ "error": format!("Unknown tool: {other}") }).to_string()),
        }
    }
}

impl Face for CoreTools {
    fn lane(&self, method: &str) -> Lane {
        if method == "wait" || self.needs_environment(method) {
            Lane::Waiting
        } else {
            Lane::Files
        }
    }

    fn needs_environment(&self, method: &str) -> bool {
        matches!(method, "run_command" | "open_url")
    }

    fn call(&self, request: &Request) -> Result<Reply> {
        Reply::text(self.run(request)?)
    }

    fn query(&self, method: &str, _input: Value) -> Result<Reply> {
        let definition = |&(name, description, declared): &(&str, &str, &[Arg])| json!({ "name": name, "description": description, "input_schema": args::schema(declared, Dialect::JsonSchema) });
        if method == "tools" {
            Reply::of(TOOLS.iter().map(definition).collect::<Vec<_>>())
        } else {
            Err(no_such_method(method))
        }
    }
}

/// Unknown arguments are ignored.
fn read_arguments<T: Arguments>(request: &Request) -> Result<T> {
    args::typed(args::read(T::DECLARED, request.value()?, request.method)?.values)
}

fn pause(request: &Request) -> Result<String> {
    let args: wait::Args = read_arguments(request)?;
    let (seconds, start) = (args.seconds(Limits::default().wait_seconds), Instant::now());
    let mut answer =
        json!({ "ok": true, "waited": wait::number(seconds), "reason": args.reason() });
    if request
        .cancel()
        .sleep(Duration::from_secs_f64(seconds))
        .is_err()
    {
        (answer["waited"], answer["interrupted"]) = (
            wait::number(start.elapsed().as_secs_f64().round()),
            true.into(),
        );
    }
    Ok(answer.to_string())
}
