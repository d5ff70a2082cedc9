//! Which of the tools that are switched on a model is shown. With `lazyTools` that starts small, to save tokens.

use serde_json::{Value, json};

use super::Toolkit;
use super::dispatch::find;
use crate::args::{self, Dialect};
use crate::error::{Code, Result};
use crate::tools::{TOOLS, Tool};

const BASIC: &[&str] = &["read_file", "list_directory", "glob", "grep", "load_tools"];

impl Toolkit {
    pub(super) fn switched_on(&self) -> impl Iterator<Item = &'static Tool> {
        TOOLS
            .iter()
            .filter(|tool| self.access.check(tool, &self.kit).is_ok())
    }

    fn is_loaded(&self, tool: &Tool) -> bool {
        !self.access.is_lazy || BASIC.contains(&tool.name) || self.loaded.lock().contains(tool.name)
    }

    /// `all` is for a framework whose list of tools cannot change: it has every tool, and so no `load_tools`.
    pub(super) fn definitions(&self, dialect: Dialect, all: bool) -> Vec<Value> {
        let definition = |tool: &Tool| {
            json!({
                "name": tool.name,
                "description": tool.description.to_owned() + &tool.details.map(|details| details(self)).unwrap_or_default(),
                "input_schema": args::schema(tool.arguments, dialect),
                "category": tool.category,
                "effect": tool.effect,
            })
        };
        self.switched_on()
            .filter(|tool| {
                if all {
                    tool.name != "load_tools"
                } else {
                    self.is_loaded(tool)
                }
            })
            .map(definition)
            .collect()
    }

    pub(super) fn unloaded(&self) -> String {
        let rest: Vec<&Tool> = self
            .switched_on()
            .filter(|tool| !self.is_loaded(tool))
            .collect();
        let line = |group: &[&Tool]| {
            format!(
                "{:?}: {}",
                group[0].category,
                group
                    .iter()
                    .map(|tool| tool.name)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        };
        rest.chunk_by(|a, b| a.category == b.category)
            .map(line)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// All or none.
    pub(super) fn load_named(&self, names: &[String]) -> Result<Vec<&'static str>> {
        let mut chosen = Vec::new();
        for name in names
            .iter()
            .flat_map(|names| names.split(','))
            .map(str::trim)
        {
            let category: Vec<&str> = self
                .switched_on()
                .filter(|tool| format!("{:?}", tool.category).eq_ignore_ascii_case(name))
                .map(|tool| tool.name)
                .collect();
            match find(name) {
                Some(tool) => chosen.push(self.access.check(tool, &self.kit).map(|()| tool.name)?),
                None if category.is_empty() => return Err(self.unknown(name)),
                None => chosen.extend(category),
            }
        }
        if chosen.is_empty() {
            return Err(Code::InvalidArgument
                .error(format!("names is empty. Choose from:\n{}", self.unloaded())));
        }
        self.loaded.lock().extend(&chosen);
        Ok(TOOLS
            .iter()
            .map(|tool| tool.name)
            .filter(|name| chosen.contains(name))
            .collect())
    }
}
