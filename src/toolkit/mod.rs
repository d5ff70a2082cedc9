//! The face for models: their calls go to `dispatch`, and the host's own are answered here.

mod access;
mod dispatch;
mod menu;
mod options;
mod runaway;

use std::collections::HashSet;
use std::sync::Arc;

use access::Access;
use options::Options;
use parking_lot::Mutex;
use runaway::Runaway;
use serde_json::Value;

use crate::args::{self, Arg, Dialect, Type, arguments};
use crate::error::Result;
use crate::face::{Face, Host, Lane, Request, no_such_method};
use crate::files::{Intent, read};
use crate::job::Reply;
use crate::tools::{Effect, Equipment, stop_process};

/// The start of a method that is a model's call. The tool's name follows.
const TOOL_PREFIX: &str = "tool:";

pub struct Toolkit {
    kit: Equipment,
    access: Access,
    /// Whether the host has an `approve` hook.
    approves: bool,
    loaded: Mutex<HashSet<&'static str>>,
    runaway: Runaway,
}

arguments! {
    struct ToolsArgs {
        dialect: Option<Dialect> = Arg::choice(&["json-schema", "openai-strict", "gemini"]),
        all: Option<bool> = Arg::FLAG,
    }
}

arguments! {
    struct AccessArgs {
        write: Option<bool> = Arg::FLAG,
        exec: Option<bool> = Arg::FLAG,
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
    struct ChangesArgs {
        checkpoint: String = Arg::WORD,
        paths: Option<Vec<String>> = Arg::of(Type::Strings),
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
    pub fn new(options: Value, host: Host) -> Result<Self> {
        let options: Options = args::exactly(options, "Toolkit")?;
        let mut access = Access::new(options.write == Some(true), options.exec == Some(true));
        (access.spawns, access.is_lazy) = (host.spawns, options.lazy_tools == Some(true));
        access.has_skills = options
            .skills
            .as_ref()
            .is_some_and(|folders| !folders.is_empty());
        Ok(Self::with(options.equipment(&host)?, access, host.approves))
    }

    fn with(kit: Equipment, access: Access, approves: bool) -> Self {
        Self {
            kit,
            access,
            approves,
            loaded: Mutex::default(),
            runaway: Runaway::default(),
        }
    }

    fn close(&self) {
        let Equipment {
            processes,
            runner,
            guard,
            checkpoints,
            store,
            index,
            ..
        } = &self.kit;
        processes.stop_all();
        runner.close();
        guard.forget();
        if !self.access.is_sub_task() {
            checkpoints.clear();
            index.release();
            store.iter().for_each(|store| store.close());
        }
    }
}

impl Face for Toolkit {
    fn lane(&self, method: &str) -> Lane {
        match method.strip_prefix(TOOL_PREFIX).and_then(dispatch::find) {
            // A call that may wait for a person must not hold one of the few threads that others need.
            Some(tool)
                if self.approves
                    && tool.lane != Lane::Ordered
                    && (tool.effect != Effect::Read || tool.environment) =>
            {
                Lane::Waiting
            }
            Some(tool) => tool.lane,
            None => Lane::Waiting,
        }
    }

    fn needs_environment(&self, method: &str) -> bool {
        method
            .strip_prefix(TOOL_PREFIX)
            .and_then(dispatch::find)
            .is_some_and(|tool| tool.environment)
    }

    fn child(&self, task_type: Value) -> Result<Arc<dyn Face>> {
        Ok(Arc::new(Self::with(
            self.kit.for_sub_task(),
            self.access.for_sub_task(task_type != "general"),
            self.approves,
        )))
    }

    fn call(&self, request: &Request) -> Result<Reply> {
        if let Some(name) = request.method.strip_prefix(TOOL_PREFIX) {
            return self.runaway.watch(
                request,
                self.kit.limits.runaway_calls,
                self.dispatch(name, request),
            );
        }
        let (
            Equipment {
                root,
                guard,
                checkpoints,
                ..
            },
            cancel,
        ) = (&self.kit, request.cancel());
        cancel.check()?;
        match request.method {
            "markRead" => {
                let place = root.resolve(&request.arguments::<PathArgs>()?.path, Intent::Read)?;
                guard.saw(&place, read::hash_of(&place, cancel)?, None);
                Reply::of(())
            }
            "warm" => Reply::of(self.kit.index.warm(cancel)?),
            "checkpoint" => Reply::of(checkpoints.create()?),
            "changes" => {
                let ChangesArgs { checkpoint, paths } = request.arguments()?;
                let (changes, _memory) =
                    checkpoints.changes(root, &checkpoint, paths.as_deref(), cancel)?;
                request.job.send_list(&changes)
            }
            "original" => {
                let OriginalArgs { checkpoint, path } = request.arguments()?;
                checkpoints
                    .original(root, &checkpoint, &path, cancel)?
                    .map_or(Reply::of(()), Reply::text)
            }
            "restore" => {
                let RestoreArgs {
                    checkpoint,
                    paths,
                    force,
                } = request.arguments()?;
                Reply::of(checkpoints.restore(
                    root,
                    &checkpoint,
                    paths.as_deref(),
                    force == Some(true),
                    cancel,
                )?)
            }
            "dropCheckpoint" => {
                Reply::of(checkpoints.remove(&request.arguments::<CheckpointArgs>()?.checkpoint)?)
            }
            "stopProcess" => Reply::of(
                self.kit
                    .processes
                    .get(&request.arguments::<stop_process::Args>()?.id)
                    .map(|process| process.stop())?,
            ),
            "close" => {
                self.close();
                Reply::of(())
            }
            other => Err(no_such_method(other)),
        }
    }

    fn query(&self, method: &str, input: Value) -> Result<Reply> {
        match method {
            "tools" => {
                let ToolsArgs { dialect, all } = args::exactly(input, method)?;
                return Reply::of(self.definitions(dialect.unwrap_or_default(), all == Some(true)));
            }
            "menu" => return Reply::of(self.unloaded()),
            "processes" => return Reply::of(self.kit.processes.list()),
            "setAccess" => args::exactly(input, method)
                .map(|AccessArgs { write, exec }| self.access.set(write, exec))?,
            "forgetReads" => self.kit.guard.forget(),
            other => return Err(no_such_method(other)),
        }
        Reply::of(())
    }
}
