use schemars::JsonSchema;
use serde::Serialize;

use super::{Call, Handler, Need, Outcome, Session, Tool};
use crate::args::{Arg, Type, arguments};
use crate::error::Result;

pub fn tool() -> Tool {
    let description = "Add tools to those that you can call.";
    Tool {
        needs: Need::LazyTools,
        details: Some(details),
        ..Tool::meta("load_tools", description, Handler::run(run))
    }
}

arguments! {
    struct Args {
        /// Tools, or whole categories.
        names: Vec<String> = Arg::of(Type::Strings).or(&["name", "tools"]),
    }
}

#[derive(Serialize, JsonSchema)]
struct LoadToolsResult {
    loaded: Vec<String>,
}

fn details(session: &dyn Session) -> String {
    match session.menu().as_str() {
        "" => " All are loaded.".into(),
        menu => format!("\n{menu}"),
    }
}

async fn run(call: Call, args: Args) -> Result<Outcome<LoadToolsResult>> {
    let loaded = call.session.load(&args.names)?;
    let text = format!("You can now call {}.", loaded.join(", "));
    Ok(Outcome::new(text, LoadToolsResult { loaded }))
}
