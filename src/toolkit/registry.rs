//! The tools that one toolkit has: the built-in ones that are not disabled, and then the host's own.

use std::sync::Arc;

use serde_json::Value;

use crate::args;
use crate::error::{Code, Result};
use crate::text::{did_you_mean, quote};
use crate::tools::{BUILT_IN, CustomDefinition, Tool};

pub struct Registry {
    tools: Vec<Arc<Tool>>,
}

impl Registry {
    pub fn new(disabled: &[String], custom: Vec<Value>) -> Result<Self> {
        for name in disabled {
            check_built_in(name)?;
        }
        let mut tools = BUILT_IN.clone();
        tools.retain(|tool| !disabled.iter().any(|name| tool.is_named(name)));
        let mut registry = Self { tools };
        for (index, definition) in custom.into_iter().enumerate() {
            let added = registry.add(definition);
            added.map_err(|error| error.within(format!("customTools[{index}]")))?;
        }
        Ok(registry)
    }

    fn add(&mut self, definition: Value) -> Result<()> {
        let definition: CustomDefinition = args::exactly(definition, "The tool")?;
        let tool = definition.into_tool()?;
        if let Some(other) = self.find(&tool.name) {
            let is_built_in = BUILT_IN
                .iter()
                .any(|built_in| std::ptr::eq(&**built_in, other));
            let advice = if is_built_in {
                "To replace the built-in one, list it in disable."
            } else {
                "Rename one of them."
            };
            let name = &tool.name;
            return Err(
                Code::InvalidArgument.error(format!("There is a tool {name} already. {advice}"))
            );
        }
        self.tools.push(Arc::new(tool));
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<&Tool> {
        self.all().find(|tool| tool.is_named(name.trim()))
    }

    pub fn names_disabled_tool(&self, text: &str) -> bool {
        let is_disabled =
            |word: &str| BUILT_IN.iter().any(|tool| tool.name == word) && self.find(word).is_none();
        text.split([' ', ',', ';', '.']).any(is_disabled)
    }

    pub fn all(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().map(Arc::as_ref)
    }
}

/// A misspelt name would leave a tool on that the host believes to be off.
fn check_built_in(name: &str) -> Result<()> {
    if BUILT_IN.iter().any(|tool| tool.is_named(name)) {
        return Ok(());
    }
    let hint = did_you_mean(name, BUILT_IN.iter().map(|tool| tool.name.as_str()));
    Err(Code::InvalidArgument.error(format!(
        "disable: there is no built-in tool {}.{hint}",
        quote(name)
    )))
}
