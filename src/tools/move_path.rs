use super::{Call, Outcome, Tool};
use crate::args::{Arg, Arguments, arguments};
use crate::error::Result;

pub const TOOL: Tool = Tool::writer(
    "move_path",
    "Move or rename a file or folder. Never overwrites.",
    Args::DECLARED,
    run,
);

arguments! {
    pub struct Args {
        /// The current path.
        from: String = Arg::PATH.or(&["source", "src", "old_path"]),
        /// The whole new path, name included.
        to: String = Arg::PATH.or(&["destination", "dest", "new_path"]),
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (plan, moved) = call.planner().rename(&args.from, &args.to)?;
    call.commit(plan)?;
    Outcome::new(format!("Moved {} to {}.", moved.from, moved.to), moved)
}
