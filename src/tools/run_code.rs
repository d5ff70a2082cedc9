use std::time::Duration;

use serde_json::Value;

use super::{Call, Outcome, Tool, wording};
use crate::args::{Arg, Arguments, Type, arguments};
use crate::error::Result;
use crate::process::snippet::{Language, Snippet};

pub const TOOL: Tool = Tool::command(
    "run_code",
    "Run a snippet as the body of a function, in an empty temporary folder, and get what it prints and returns. It sees \
     `input`. JS and TS are async and load modules with await import().",
    Args::DECLARED,
    run,
);

pub const LANGUAGE: Arg = Arg::of(Type::Choice(
    &["js", "ts", "python"],
    &[
        ("javascript", "js"),
        ("node", "js"),
        ("typescript", "ts"),
        ("py", "python"),
        ("python3", "python"),
    ],
));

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

fn run(call: &mut Call) -> Result<Outcome> {
    let Args {
        language,
        code,
        input,
    } = call.arguments()?;
    call.approve_exec()?;
    let (limits, request) = (&call.kit.limits, call.request);
    let timeout = Duration::from_millis(limits.code_timeout_ms as u64);
    let snippet = Snippet {
        language: language.unwrap_or_default(),
        code: &code,
        input: &input.unwrap_or_default(),
        timeout,
    };
    let ran = snippet.run(
        &call.kit.runtimes,
        &call.setup()?,
        limits,
        call.cancel(),
        &|stream, text| request.output(stream, text),
    )?;

    let mut text = wording::streams(&ran.stdout, &ran.stderr);
    match &ran.result {
        Some(result) => {
            text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
            text.extend([
                "Result: ",
                &wording::clipped(result.get(), limits.code_output_chars),
            ]);
        }
        None if text.is_empty() => text.push_str("(no output, and no value returned)"),
        None => {}
    }
    let status = match ran.exit_code {
        _ if ran.timed_out => Some(format!(
            "Timed out after {} s and was stopped.",
            timeout.as_secs_f64()
        )),
        Some(0) => None,
        code => Some(wording::exit(code, None)),
    };
    Ok(Outcome::new(text, ran)?.noting(status))
}
