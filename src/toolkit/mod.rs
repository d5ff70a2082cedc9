//! The face for models: their calls go to `dispatch`, and the host's own are answered here.

mod access;
mod dispatch;
mod options;

use std::sync::atomic::Ordering::Relaxed;

use access::Access;
use options::Options;
use serde_json::{Value, json};

use crate::args::{self, Arg, Dialect, Type, arguments};
use crate::error::Result;
use crate::face::{Face, Lane, Request, no_such_method};
use crate::files::{Intent, read};
use crate::job::Reply;
use crate::tools::{Equipment, TOOLS, Tool};

/// The start of a method that is a model's call. The tool's name follows.
const TOOL_PREFIX: &str = "tool:";

pub struct Toolkit {
    kit: Equipment,
    access: Access,
}

arguments! {
    struct ToolsArgs {
        dialect: Option<Dialect> = Arg::choice(&["json-schema", "openai-strict", "gemini"]),
    }
}

arguments! {
    struct AccessArgs {
        write: Option<bool> = Arg::FLAG,
    }
}

arguments! {
    struct PathArgs {
        path: String = Arg::PATH,
    }
}

arguments! {
    struct CheckpointArgs {
        checkpoint: String = Arg::WORD,
    }
}

arguments! {
    struct OriginalArgs {
        checkpoint: String = Arg::WORD,
        path: String = Arg::PATH,
    }
}

arguments! {
    struct RestoreArgs {
        checkpoint: String = Arg::WORD,
        paths: Option<Vec<String>> = Arg::of(Type::Strings),
        force: Option<bool> = Arg::FLAG,
    }
}

impl Toolkit {
    pub fn new(options: Value) -> Result<Self> {
        let options: Options = args::exactly(options, "Toolkit")?;
        Ok(Self { kit: options.equipment()?, access: Access { write: (options.write == Some(true)).into() } })
    }

    fn offered(&self) -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().filter(|tool| self.access.check(tool, &self.kit).is_ok())
    }

    fn definition(tool: &Tool, dialect: Dialect) -> Value {
        json!({
            "name": tool.name,
            "description": tool.description,
            "input_schema": args::schema(tool.arguments, dialect),
            "category": tool.category,
            "effect": tool.effect,
        })
    }
}

impl Face for Toolkit {
    fn lane(&self, method: &str) -> Lane {
        method.strip_prefix(TOOL_PREFIX).and_then(dispatch::find).map_or(Lane::Files, |tool| tool.lane)
    }

    fn call(&self, request: &Request) -> Result<Reply> {
        if let Some(name) = request.method.strip_prefix(TOOL_PREFIX) {
            return self.dispatch(name, request);
        }
        let (Equipment { root, guard, checkpoints, .. }, cancel) = (&self.kit, request.cancel());
        cancel.check()?;
        match request.method {
            "markRead" => {
                let place = root.resolve(&request.arguments::<PathArgs>()?.path, Intent::Read)?;
                guard.saw(&place, read::hash_of(&place, cancel)?, None);
                Reply::of(())
            }
            "checkpoint" => Reply::of(checkpoints.create()?),
            "changes" => {
                Reply::of(checkpoints.changes(root, &request.arguments::<CheckpointArgs>()?.checkpoint, cancel)?)
            }
            "original" => {
                let OriginalArgs { checkpoint, path } = request.arguments()?;
                checkpoints.original(root, &checkpoint, &path)?.map_or(Reply::of(()), Reply::text)
            }
            "restore" => {
                let RestoreArgs { checkpoint, paths, force } = request.arguments()?;
                Reply::of(checkpoints.restore(root, &checkpoint, paths.as_deref(), force == Some(true), cancel)?)
            }
            "dropCheckpoint" => Reply::of(checkpoints.remove(&request.arguments::<CheckpointArgs>()?.checkpoint)?),
            "close" => {
                checkpoints.clear();
                guard.forget();
                Reply::of(())
            }
            other => Err(no_such_method(other)),
        }
    }

    fn query(&self, method: &str, input: Value) -> Result<Reply> {
        match method {
            "tools" => {
                let dialect = args::exactly::<ToolsArgs>(input, method)?.dialect.unwrap_or_default();
                return Reply::of(self.offered().map(|tool| Self::definition(tool, dialect)).collect::<Vec<_>>());
            }
            "setAccess" => {
                let AccessArgs { write } = args::exactly(input, method)?;
                write.into_iter().for_each(|write| self.access.write.store(write, Relaxed));
            }
            "forgetReads" => self.kit.guard.forget(),
            other => return Err(no_such_method(other)),
        }
        Reply::of(())
    }
}
