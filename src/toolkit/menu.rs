//! Which of the tools that are switched on a model is shown. With `lazyTools` that starts small, to save tokens.

use serde::Serialize;
use serde_json::Value;

use super::Toolkit;
use crate::args::{Arg, Dialect, options};
use crate::error::{Code, Result};
use crate::face::Effect;
use crate::text::{did_you_mean, quote};
use crate::tools::{Need, Tool};

/// These are loaded from the start.
const BASIC: &[&str] = &["read_file", "list_directory", "glob", "grep", "load_tools"];

options! {
    pub struct ToolsOptions {
        /// The form of each `input_schema`. Default `'json-schema'`.
        dialect: Option<Dialect> = Arg::choice(&["json-schema", "openai-strict", "gemini"]),
        /// With `lazyTools`, give every tool and no `load_tools`, for a framework whose list of tools cannot change.
        all: Option<bool> = Arg::FLAG,
        /// Add each tool's `output_schema`.
        output_schemas: Option<bool> = Arg::FLAG,
    }
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct ToolDefinition {
    name: String,
    description: String,
    #[schemars(extend("tsType" = "InputSchema"))]
    input_schema: Value,
    /// The JSON Schema of a result's `data`, if `outputSchemas` was set.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("tsType" = "Record<string, unknown>"))]
    output_schema: Option<Value>,
    category: String,
    effect: Effect,
}

impl Toolkit {
    pub(super) fn look_up(&self, name: &str) -> Result<&Tool> {
        if let Some(tool) = self.registry.find(name) {
            return Ok(tool);
        }
        let names: Vec<&str> = self.switched_on().map(|tool| tool.name.as_str()).collect();
        let hint = did_you_mean(name.trim(), names.iter().copied());
        Err(Code::UnknownTool.error(format!(
            "There is no tool {}.{hint} The tools are {}.",
            quote(name),
            names.join(", ")
        )))
    }

    fn switched_on(&self) -> impl Iterator<Item = &Tool> {
        self.registry
            .all()
            .filter(|tool| self.access.check(tool).is_ok())
    }

    fn is_loaded(&self, tool: &Tool) -> bool {
        !self.access.features.lazy_tools
            || BASIC.contains(&tool.name.as_str())
            || self.loaded.lock().contains(&tool.name)
    }

    pub(super) fn mark_loaded(&self, tool: &Tool) {
        if !self.is_loaded(tool) {
            self.loaded.lock().insert(tool.name.clone());
        }
    }

    pub(super) fn definitions(&self, options: &ToolsOptions) -> Vec<ToolDefinition> {
        let is_listed = |tool: &&Tool| match options.all {
            Some(true) => tool.needs != Need::LazyTools,
            _ => self.is_loaded(tool),
        };
        let listed = self.switched_on().filter(is_listed);
        listed.map(|tool| self.definition(tool, options)).collect()
    }

    fn definition(&self, tool: &Tool, options: &ToolsOptions) -> ToolDefinition {
        let mut description = tool.description.clone();
        if let Some(details) = tool.details {
            description += &details(self);
        }
        let wants_output = options.output_schemas == Some(true);
        ToolDefinition {
            name: tool.name.clone(),
            description,
            input_schema: tool
                .handler
                .input
                .schema(options.dialect.unwrap_or_default()),
            output_schema: wants_output.then(&tool.handler.output.schema),
            category: tool.category.clone(),
            effect: tool.effect,
        }
    }

    /// A line for each category.
    pub(super) fn unloaded(&self) -> String {
        let mut categories: Vec<(&str, Vec<&str>)> = Vec::new();
        for tool in self.switched_on().filter(|tool| !self.is_loaded(tool)) {
            match categories
                .iter_mut()
                .find(|(name, _)| *name == tool.category)
            {
                Some((_, tools)) => tools.push(&tool.name),
                None => categories.push((&tool.category, vec![&tool.name])),
            }
        }
        let line =
            |(category, tools): &(&str, Vec<&str>)| format!("{category}: {}", tools.join(", "));
        let lines: Vec<String> = categories.iter().map(line).collect();
        lines.join("\n")
    }

    /// If one of the names is wrong, nothing is loaded. Gives the tools' names, in the registry's order.
    pub(super) fn load_named(&self, names: &[String]) -> Result<Vec<String>> {
        let mut chosen = Vec::new();
        for name in names.iter().flat_map(|names| names.split(',')) {
            chosen.extend(self.tools_meant_by(name.trim())?);
        }
        if chosen.is_empty() {
            let menu = self.unloaded();
            return Err(
                Code::InvalidArgument.error(format!("names is empty. Choose from:\n{menu}"))
            );
        }
        let mut loaded = Vec::new();
        for tool in self.registry.all() {
            if chosen.iter().any(|other| other.name == tool.name) {
                self.mark_loaded(tool);
                loaded.push(tool.name.clone());
            }
        }
        Ok(loaded)
    }

    /// `name` is a tool's or a category's.
    fn tools_meant_by(&self, name: &str) -> Result<Vec<&Tool>> {
        let is_in_category = |tool: &&Tool| tool.category.eq_ignore_ascii_case(name);
        let category: Vec<&Tool> = self.switched_on().filter(is_in_category).collect();
        if !category.is_empty() && self.registry.find(name).is_none() {
            return Ok(category);
        }
        let tool = self.look_up(name)?;
        self.access.check(tool)?;
        Ok(vec![tool])
    }
}
