use super::{Call, Handler, Outcome, Tool};
use crate::error::Result;
use crate::files::Plan;
use crate::files::plan::MoveResult;
use crate::operations::files::MoveArgs;

pub fn tool() -> Tool {
    let description = "Move or rename a file or folder. Never overwrites.";
    Tool::writer(
        "move_path",
        description,
        Handler::plan_then_word(plan, word),
    )
}

async fn plan(call: Call, args: MoveArgs) -> Result<(Plan, MoveResult)> {
    call.planner().rename(&args.from, &args.to).await
}

fn word(moved: MoveResult, _diff: String) -> Outcome<MoveResult> {
    Outcome::new(format!("Moved {} to {}.", moved.from, moved.to), moved)
}
