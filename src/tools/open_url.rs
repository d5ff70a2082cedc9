use schemars::JsonSchema;
use serde::Serialize;

use super::handler::Values;
use super::{Call, Handler, Outcome, Tool};
use crate::args::{Arg, arguments};
use crate::error::{Code, Result};
use crate::process::{is_web_url, open_in_browser};

pub fn tool() -> Tool {
    let description = "Open a web page in the user's browser. You do not see the page.";
    Tool::command(
        "open_url",
        description,
        Handler::prepare_then_run(prepare, run),
    )
}

arguments! {
    struct Args {
        /// An http or https URL.
        url: String = Arg::WORD,
    }
}

#[derive(Serialize, JsonSchema)]
struct OpenResult {
    opened: String,
}

fn prepare(_call: &Call, args: Args, _shown: &mut Values) -> Result<String> {
    if !is_web_url(&args.url) {
        return Err(Code::InvalidArgument.error("url must start with http:// or https://."));
    }
    Ok(args.url)
}

async fn run(call: Call, url: String) -> Result<Outcome<OpenResult>> {
    let opened = open_in_browser(&url, &call.setup()?.env, call.cancel()).await;
    opened.map_err(|error| error.and("Give the user the URL instead."))?;
    Ok(Outcome::new(
        format!("Opened {url}"),
        OpenResult { opened: url },
    ))
}
