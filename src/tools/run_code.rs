use std::time::Duration;

use serde_json::Value;

use super::{Call, Handler, Outcome, Tool, wording};
use crate::args::{Arg, arguments};
use crate::error::Result;
use crate::operations::code::LANGUAGE;
use crate::process::snippet::{CodeResult, Language, Snippet};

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

async fn run(call: Call, args: Args) -> Result<Outcome<CodeResult>> {
    let limits = call.limits();
    let snippet = Snippet {
        language: args.language.unwrap_or_default(),
        code: &args.code,
        input: &args.input.unwrap_or_default(),
        timeout: Duration::from_millis(limits.code_timeout_ms as u64),
    };
    let runtimes = &call.context().runtimes;
    let listener = call.request.listener();
    let ran = snippet
        .run(runtimes, call.setup()?, limits, call.cancel(), listener)
        .await?;
    Ok(word(ran, snippet.timeout, limits.code_output_chars))
}

fn word(ran: CodeResult, timeout: Duration, max_chars: usize) -> Outcome<CodeResult> {
    let mut text = wording::streams(&ran.stdout, &ran.stderr);
    if let Some(result) = &ran.result {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += "Result: ";
        text += &wording::clipped(result.get(), max_chars);
    } else if text.is_empty() {
        text += "(no output, and no value returned)";
    }
    let status = match ran.exit_code {
        _ if ran.timed_out => Some(wording::timed_out(timeout)),
        Some(0) => None,
        code => Some(wording::exit(code, None)),
    };
    Outcome::new(text, ran).with_notes(status)
}
