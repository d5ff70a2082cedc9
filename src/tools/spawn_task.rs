use schemars::JsonSchema;
use serde::Serialize;

use super::{Call, Handler, Need, Outcome, Tool};
use crate::args::{Arg, Type, arguments};
use crate::error::{Code, Origin, Result};
use crate::face::{Completion, Question, TaskType};
use crate::text::clip_around;

pub fn tool() -> Tool {
    let description = "Hand a self-contained job to another agent and get its final answer. \
        Several calls in a row run at the same time.";
    Tool {
        needs: Need::Tasks,
        ..Tool::meta("spawn_task", description, Handler::run(run))
    }
}

const TASK_TYPE: Arg = Arg::of(Type::Choice(
    &["general", "explore"],
    &[("general-purpose", "general")],
));

arguments! {
    struct Args {
        /// The whole job, and what to report. The agent sees nothing else.
        prompt: String = Arg::PAYLOAD,
        /// A title of a few words.
        description: Option<String> = Arg::WORD,
        /// explore can only read. Default general, which has your tools.
        r#type: Option<TaskType> = TASK_TYPE.or(&["subagent_type"]),
    }
}

#[derive(Serialize, JsonSchema)]
struct TaskResult {
    answer: String,
}

async fn run(call: Call, args: Args) -> Result<Outcome<TaskResult>> {
    let first_line = args.prompt.trim().lines().next().unwrap_or_default();
    let title = clip_around(first_line, 0, 60);
    let question = Question::RunTask {
        prompt: &args.prompt,
        description: args.description.as_deref().unwrap_or(&title),
        task_type: args.r#type.unwrap_or_default(),
    };
    let completion: Completion = call.request.ask(question).await?;
    let Some(answer) = completion.text else {
        let reason = completion.failure.unwrap_or_default();
        let error = Code::Io.error(format!("The task failed: {reason}"));
        return Err(error
            .and("Do the job yourself, or try again.")
            .caused_by(Origin::Task));
    };
    let text = match answer.as_str() {
        "" => "(the task gave no answer)",
        answer => answer,
    };
    Ok(Outcome::new(text.to_owned(), TaskResult { answer }))
}
