//! The state that one toolkit's tools work on.

use std::sync::Arc;

use serde_json::Value;

use super::{EditStyle, Skills};
use crate::args::{self, Arg, arguments};
use crate::error::{Code, Result};
use crate::files::{Checkpoints, ReadGuard, Root};
use crate::kv::Store;
use crate::limits::Limits;
use crate::process::Runner;
use crate::process::background::Processes;
use crate::process::snippet::Runtimes;
use crate::search::Lease;

/// Which URLs may be fetched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    Off,
    Public,
    AllowPrivate,
}

/// What is in an `Arc` is shared with sub-tasks.
pub struct Equipment {
    pub root: Arc<Root>,
    pub index: Arc<Lease>,
    pub checkpoints: Arc<Checkpoints>,
    pub store: Option<Arc<Store>>,
    pub skills: Arc<Skills>,
    pub runtimes: Arc<Runtimes>,
    pub limits: Limits,
    pub edit_style: EditStyle,
    pub network: Network,
    pub guard: ReadGuard,
    pub runner: Runner,
    pub processes: Processes,
}

impl Equipment {
    pub fn for_sub_task(&self) -> Self {
        Self {
            root: self.root.clone(),
            index: self.index.clone(),
            checkpoints: self.checkpoints.clone(),
            store: self.store.clone(),
            skills: self.skills.clone(),
            runtimes: self.runtimes.clone(),
            limits: self.limits.clone(),
            edit_style: self.edit_style,
            network: self.network,
            guard: ReadGuard::new(self.guard.mode),
            runner: Runner::new(self.runner.settings.clone()),
            processes: Processes::default(),
        }
    }

    pub fn store(&self) -> Result<&Store> {
        self.store
            .as_deref()
            .ok_or_else(|| Code::NotAllowed.error("The store is switched off."))
    }
}

arguments! {
    struct IndexOptions {
        watch: Option<bool> = Arg::FLAG,
        memory_bytes: Option<usize> = Arg::POSITIVE,
    }
}

/// Reads the `index` option, which unlike other switches is on by default.
pub fn lease(root: &Root, option: Option<Value>) -> Result<Lease> {
    let IndexOptions {
        watch,
        memory_bytes,
    } = match option.unwrap_or_default() {
        Value::Bool(false) => return Ok(Lease::default()),
        option => args::exactly(if option == true { Value::Null } else { option }, "index")?,
    };
    Ok(Lease::new(root, watch != Some(false), memory_bytes))
}
