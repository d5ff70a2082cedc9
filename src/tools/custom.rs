//! A tool that the host supplies. Its function lives in JavaScript, so running it is a question to the host.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde_json::{Map, Value};

use super::handler::{Action, Handler, Input, Proposal, Values};
use super::tracked::Tracked;
use super::{AnyOutcome, Call, Need, Outcome, Tool, image};
use crate::args::{Arg, CustomSchema, Type, options};
use crate::error::{Code, Error, Origin, Result};
use crate::face::{Completion, Effect, Question};
use crate::text::{clip_around, quote};

const MAX_NAME_CHARS: usize = 64;
/// What is thrown can be as long as a whole page that a server sent.
const MAX_FAILURE_CHARS: usize = 8000;

options! {
    /// A custom tool without its function.
    pub struct CustomDefinition {
        name: String = Arg::PAYLOAD,
        description: String = Arg::PAYLOAD,
        #[schemars(rename = "input_schema")]
        input_schema: Map<String, Value> = Arg::of(Type::Object),
        #[schemars(rename = "output_schema")]
        output_schema: Option<Map<String, Value>> = Arg::of(Type::Object),
        effect: Effect = Arg::choice(&["read", "write", "exec", "network", "meta"]),
        category: Option<String> = Arg::WORD,
        /// The schema was made from a Standard Schema, which checks the arguments itself.
        is_standard: Option<bool> = Arg::FLAG,
    }
}

/// A custom tool's `data` can be anything, and stays in JavaScript.
#[derive(serde::Serialize, JsonSchema)]
#[schemars(inline, description = "")]
struct HostData(#[schemars(with = "Value")] ());

impl CustomDefinition {
    pub fn into_tool(self) -> Result<Tool> {
        check_name(&self.name)?;
        let schema = CustomSchema::new(self.input_schema, self.is_standard == Some(true))?;
        let name = self.name.clone();
        let propose = move |call, values, shown| {
            let action = Action::Run(Box::pin(run(call, name.clone(), values)));
            std::future::ready(Ok(Proposal { shown, action }))
        };
        let mut handler = Handler::new::<HostData, _>(Input::Custom(schema), propose);
        if let Some(output_schema) = self.output_schema {
            handler.output.schema = Box::new(move || output_schema.clone().into());
        }
        Ok(Tool {
            category: self.category.unwrap_or_else(|| "Custom".into()),
            needs: Need::Custom,
            effect: self.effect,
            ..Tool::reader(&self.name, &self.description, handler)
        })
    }
}

/// The rule is that of the model providers.
fn check_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if name.len() <= MAX_NAME_CHARS && name.chars().all(is_allowed) {
        return Ok(());
    }
    Err(Code::InvalidArgument.error(format!(
        "{} cannot be a tool's name. Use up to {MAX_NAME_CHARS} letters, digits, _ and -.",
        quote(name)
    )))
}

async fn run(call: Call, name: String, args: Values) -> Result<AnyOutcome> {
    let question = Question::RunTool {
        name: &name,
        args: &args,
    };
    let execution = call.start_execution().await?;
    let completion: Completion = call.request.ask(question).await?;
    // Its text and its data are the host's own, so the changes show only in the checkpoints.
    Tracked::finish(execution, &call).await?;
    let Some(text) = completion.text else {
        return Err(failure(&name, completion));
    };
    let images = completion.images.unwrap_or_default();
    let outcome = image::attach(&call, Outcome::new(text, HostData(())), images).await?;
    Ok(outcome.erase())
}

/// A `ToolError` keeps its code and its words.
fn failure(name: &str, completion: Completion) -> Error {
    let reason = completion.failure.unwrap_or_default();
    let reason = clip_around(&reason, 0, MAX_FAILURE_CHARS);
    let code = completion.code.unwrap_or_default();
    let error = match Code::deserialize(StrDeserializer::<ValueError>::new(&code)) {
        Ok(code) => code.error(reason),
        Err(_) => Code::Io.error(format!("{name} failed: {reason}")),
    };
    error.caused_by(Origin::Tool)
}
