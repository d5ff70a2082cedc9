use super::{Call, FOLDER, Outcome, Tool};
use crate::args::{Arguments, arguments};
use crate::error::Result;

pub const TOOL: Tool = Tool::writer(
    "make_directory",
    "Create a folder, with any missing parents.",
    Args::DECLARED,
    run,
);

arguments! {
    struct Args {
        /// The folder.
        path: String = FOLDER,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (plan, made) = call.planner().make_folder(&args.path)?;
    call.commit(plan)?;
    Outcome::new(
        if made.created {
            format!("Created {}/.", made.path)
        } else {
            format!("{}/ already exists.", made.path)
        },
        made,
    )
}
