use super::{Call, FOLDER, Outcome, Tool};
use crate::args::{Arg, Arguments, arguments};
use crate::error::Result;

pub const TOOL: Tool = Tool::writer(
    "delete_path",
    "Delete a file, a link or a folder.",
    Args::DECLARED,
    run,
);

arguments! {
    struct Args {
        /// What to delete.
        path: String = FOLDER,
        /// Needed for a folder that is not empty.
        recursive: Option<bool> = Arg::FLAG,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (plan, deleted) = call
        .planner()
        .delete(&args.path, args.recursive == Some(true))?;
    call.commit(plan)?;
    Outcome::new(format!("Deleted {}.", deleted.path), deleted)
}
