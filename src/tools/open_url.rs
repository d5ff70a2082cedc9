use serde_json::json;

use super::{Call, Outcome, Tool};
use crate::args::{Arg, Arguments, arguments};
use crate::error::{Code, Result};
use crate::process::{is_web_url, open_in_browser};

pub const TOOL: Tool = Tool::command(
    "open_url",
    "Open a web page in the user's browser. You do not see the page.",
    Args::DECLARED,
    run,
);

arguments! {
    struct Args {
        /// An http or https URL.
        url: String = Arg::WORD,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args { url } = call.arguments()?;
    if !is_web_url(&url) {
        return Err(Code::InvalidArgument.error("url must start with http:// or https://."));
    }
    call.approve_exec()?;
    open_in_browser(&url, &call.setup()?.env, call.cancel())
        .map_err(|error| error.and("Give the user the URL instead."))?;
    Outcome::new(format!("Opened {url}"), json!({ "opened": url }))
}
