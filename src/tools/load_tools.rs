use serde_json::json;

use super::{Call, Need, Outcome, Session, Tool};
use crate::args::{Arg, Arguments, Type, arguments};
use crate::error::Result;

pub const TOOL: Tool = Tool {
    needs: Need::LazyTools,
    details: Some(details),
    ..Tool::meta(
        "load_tools",
        "Add tools to those that you can call.",
        Args::DECLARED,
        run,
    )
};

arguments! {
    struct Args {
        /// Tools, or whole categories.
        names: Vec<String> = Arg::of(Type::Strings).or(&["name", "tools"]),
    }
}

fn details(session: &dyn Session) -> String {
    Some(session.menu())
        .filter(|menu| !menu.is_empty())
        .map_or_else(|| " All are loaded.".into(), |menu| format!("\n{menu}"))
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args { names } = call.arguments()?;
    let loaded = call.session.load(&names)?;
    Outcome::new(
        format!("You can now call {}.", loaded.join(", ")),
        json!({ "loaded": loaded }),
    )
}
