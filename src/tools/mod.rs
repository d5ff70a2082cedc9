//! The tools that a model sees: one file each, with its name, description, arguments, handler and wording.

mod advice;
pub mod apply_patch;
mod call;
pub mod delete_path;
pub mod edit_file;
mod equipment;
pub mod extract_document;
pub mod glob;
pub mod grep;
pub mod kv_delete;
pub mod kv_get;
pub mod kv_incr;
pub mod kv_list;
pub mod kv_set;
pub mod list_directory;
pub mod list_processes;
pub mod load_skill;
pub mod load_tools;
pub mod make_directory;
pub mod move_path;
pub mod open_url;
pub mod read_file;
pub mod read_process;
pub mod run_code;
pub mod run_command;
pub mod set_permissions;
mod skills;
pub mod spawn_task;
pub mod start_process;
pub mod stop_process;
pub mod wait;
mod wording;
pub mod write_file;
pub mod write_process;

pub use advice::advise;
pub use call::{Call, Outcome, Proposal, Session};
pub use equipment::{Equipment, Network, lease};
use serde::Serialize;
pub use skills::Skills;

use crate::args::Arg;
use crate::error::Result;
use crate::face::Lane;

macro_rules! catalogue {
    ($($tool:ident)*) => {
        /// In the order in which a model sees them.
        pub const TOOLS: &[Tool] = &[$($tool::TOOL),*];
    };
}

catalogue! {
    read_file list_directory write_file edit_file apply_patch make_directory delete_path move_path set_permissions
    glob grep
    run_command run_code open_url start_process read_process write_process stop_process list_processes
    extract_document
    kv_get kv_set kv_delete kv_list kv_incr
    wait load_skill spawn_task load_tools
}

pub struct Tool {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub category: Category,
    pub effect: Effect,
    pub needs: Need,
    pub lane: Lane,
    /// Whether the handler needs the host's `process.env`.
    pub environment: bool,
    pub description: &'static str,
    /// What the description goes on to say about this toolkit.
    pub details: Option<fn(&dyn Session) -> String>,
    pub arguments: &'static [Arg],
    pub run: fn(&mut Call) -> Result<Outcome>,
}

impl Tool {
    /// A tool that reads files. Others start from this and say how they differ.
    const fn reader(
        name: &'static str,
        description: &'static str,
        arguments: &'static [Arg],
        run: fn(&mut Call) -> Result<Outcome>,
    ) -> Self {
        let (category, effect, needs, lane) =
            (Category::Files, Effect::Read, Need::Nothing, Lane::Files);
        Self {
            name,
            aliases: &[],
            category,
            effect,
            needs,
            lane,
            environment: false,
            description,
            details: None,
            arguments,
            run,
        }
    }

    const fn writer(
        name: &'static str,
        description: &'static str,
        arguments: &'static [Arg],
        run: fn(&mut Call) -> Result<Outcome>,
    ) -> Self {
        Self {
            effect: Effect::Write,
            needs: Need::Write,
            ..Self::reader(name, description, arguments, run)
        }
    }

    const fn command(
        name: &'static str,
        description: &'static str,
        arguments: &'static [Arg],
        run: fn(&mut Call) -> Result<Outcome>,
    ) -> Self {
        let (category, effect, needs, lane) =
            (Category::Commands, Effect::Exec, Need::Exec, Lane::Waiting);
        Self {
            category,
            effect,
            needs,
            lane,
            environment: true,
            ..Self::reader(name, description, arguments, run)
        }
    }

    const fn memory(
        name: &'static str,
        description: &'static str,
        arguments: &'static [Arg],
        run: fn(&mut Call) -> Result<Outcome>,
    ) -> Self {
        Self {
            category: Category::Memory,
            needs: Need::Store,
            lane: Lane::Ordered,
            ..Self::reader(name, description, arguments, run)
        }
    }

    const fn meta(
        name: &'static str,
        description: &'static str,
        arguments: &'static [Arg],
        run: fn(&mut Call) -> Result<Outcome>,
    ) -> Self {
        Self {
            category: Category::Meta,
            effect: Effect::Meta,
            ..Self::reader(name, description, arguments, run)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Category {
    Files,
    Search,
    Commands,
    Documents,
    Memory,
    Meta,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Read,
    Write,
    Exec,
    Network,
    Meta,
}

/// The option that switches a tool on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing,
    Write,
    /// `write`, and this way of editing.
    Editing(EditStyle),
    Exec,
    Store,
    Skills,
    Tasks,
    LazyTools,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EditStyle {
    #[default]
    Replace,
    Patch,
}

const FILE: Arg = Arg::PATH.or(&["file_path", "file", "filename"]);
const FOLDER: Arg = Arg::PATH.or(&["dir_path", "directory", "dir", "file_path"]);
const PROCESS: Arg = Arg::of(crate::args::Type::TextOrNumber).or(&["process_id"]);
