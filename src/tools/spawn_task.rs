use serde::Deserialize;
use serde_json::json;

use super::{Call, Need, Outcome, Tool};
use crate::args::{Arg, Arguments, Type, arguments};
use crate::error::{Code, Result};
use crate::face::Lane;
use crate::text::clip_around;

pub const TOOL: Tool = Tool {
    needs: Need::Tasks,
    lane: Lane::Waiting,
    ..Tool::meta(
        "spawn_task",
        "Hand a self-contained job to another agent and get its final answer. Several calls in a row run at the same time.",
        Args::DECLARED,
        run,
    )
};

arguments! {
    struct Args {
        /// The whole job, and what to report. The agent sees nothing else.
        prompt: String = Arg::PAYLOAD,
        /// A title of a few words.
        description: Option<String> = Arg::WORD,
        /// explore can only read. Default general, which has your tools.
        r#type: Option<String> = Arg::of(Type::Choice(&["general", "explore"], &[("general-purpose", "general")])).or(&["subagent_type"]),
    }
}

#[derive(Default, Deserialize)]
struct Answer {
    text: Option<String>,
    failure: Option<String>,
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args {
        prompt,
        description,
        r#type,
    } = call.arguments()?;
    let description = description.unwrap_or_else(|| {
        clip_around(prompt.trim().lines().next().unwrap_or_default(), 0, 60).into_owned()
    });
    let task = json!({ "prompt": prompt, "description": description, "type": r#type.as_deref().unwrap_or("general") });
    match call.request.job.ask(&json!({ "task": task }))? {
        Answer {
            text: Some(text), ..
        } => Outcome::new(
            if text.is_empty() {
                "(the task gave no answer)"
            } else {
                &text
            },
            json!({ "answer": text }),
        ),
        Answer { failure, .. } => Err(Code::Io
            .error(format!("The task failed: {}", failure.unwrap_or_default()))
            .and("Do the job yourself, or try again.")),
    }
}
