use std::time::Duration;

use serde_json::Value;

use super::tracked::Tracked;
use super::{Call, Handler, LongText, Outcome, Section, Tool, printed, wording};
use crate::args::{Arg, arguments};
use crate::error::Result;
use crate::operations::code::LANGUAGE;
use crate::process::snippet::{CodeResult, Language, Snippet};
use schemars::JsonSchema;
use serde::Serialize;

pub fn tool() -> Tool {
    let description = "Run a snippet as the body of a function, in an empty temporary folder, and get what it \
        prints and returns. It sees `input`. JS and TS are async and load modules with await import().";
    Tool::command("run_code", description, Handler::run(run))
}

arguments! {
    struct Args {
        /// Default js.
        language: Option<Language> = LANGUAGE,
        /// The function's body. Return a JSON value.
        code: String = Arg::PAYLOAD,
        /// Any value, for the snippet's `input`.
        input: Option<Value> = Arg::JSON,
    }
}

#[derive(Serialize, JsonSchema)]
struct RunCodeResult {
    #[serde(flatten)]
    ran: CodeResult,
    #[serde(flatten)]
    tracked: Tracked,
}

async fn run(call: Call, args: Args) -> Result<Outcome<RunCodeResult>> {
    let limits = call.limits();
    let snippet = Snippet {
        language: args.language.unwrap_or_default(),
        code: &args.code,
        input: &args.input.unwrap_or_default(),
        timeout: Duration::from_millis(limits.code_timeout_ms as u64),
        saved_outputs: call.context().saved_outputs.as_ref(),
    };
    let runtimes = &call.context().runtimes;
    let listener = call.request.listener();
    let execution = call.start_execution().await?;
    let ran = snippet
        .run(runtimes, call.setup()?, limits, call.cancel(), listener)
        .await?;
    let tracked = Tracked::finish(execution, &call).await?;
    Ok(word(&call, ran, snippet.timeout, tracked))
}

fn word(
    call: &Call,
    mut ran: CodeResult,
    timeout: Duration,
    (tracked, changes_note): (Tracked, Option<String>),
) -> Outcome<RunCodeResult> {
    let mut spool = ran.spool.take();
    let mut sections = printed::streams(&ran.stdout, &ran.stderr);
    if let Some(result) = &ran.result {
        let text = match &mut spool {
            Some(spool) => {
                spool.end_line();
                spool.push(result.get());
                result.get().into()
            }
            None => wording::clipped(result.get(), call.limits().code_output_chars).into(),
        };
        sections.push(Section {
            heading: "Result: ",
            text,
        });
    } else if ran.stdout.is_empty() && ran.stderr.is_empty() {
        sections.push(printed::plain("(no output, and no value returned)"));
    }
    let status = match ran.exit_code {
        _ if ran.timed_out => Some(wording::timed_out(timeout)),
        Some(0) => None,
        code => Some(wording::exit(code, None)),
    };
    let long_text = LongText {
        sections,
        has_gap: ran.was_cut,
        notes: status.into_iter().chain(changes_note).collect(),
        suggests_tools: true,
    };
    let shown = long_text.show(call.budget, spool);
    ran.output_path = shown.path;
    Outcome::new(shown.text, RunCodeResult { ran, tracked })
}
