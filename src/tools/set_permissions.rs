use super::{Call, FOLDER, Outcome, Tool};
use crate::args::{Arg, Arguments, Type, arguments};
use crate::error::Result;

pub const TOOL: Tool = Tool::writer(
    "set_permissions",
    "Change the permissions of a file or folder, as chmod does.",
    Args::DECLARED,
    run,
);

arguments! {
    pub struct Args {
        /// The file or folder.
        path: String = FOLDER,
        /// Such as "755" or "+x".
        mode: String = Arg::of(Type::Mode),
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let (plan, set) = call.planner().set_mode(&args.path, &args.mode)?;
    call.commit(plan)?;
    Outcome::new(
        format!("Set the mode of {} to {}.", set.path, set.mode),
        set,
    )
}
