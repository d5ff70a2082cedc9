use schemars::JsonSchema;
use serde::Serialize;

use super::{Call, Handler, Need, Outcome, Session, Tool};
use crate::args::{Arg, arguments};
use crate::error::Result;

pub fn tool() -> Tool {
    let description =
        "Get the instructions of a skill. Load one before a task that it covers. Skills:";
    Tool {
        needs: Need::Skills,
        details: Some(details),
        ..Tool::meta("load_skill", description, Handler::run(run))
    }
}

arguments! {
    struct Args {
        /// An id from the list.
        skill_id: String = Arg::WORD.or(&["id", "name", "skill"]),
    }
}

#[derive(Serialize, JsonSchema)]
struct SkillResult {
    id: String,
    folder: String,
    content: String,
}

fn details(session: &dyn Session) -> String {
    let skills = session.context().skills.all();
    if skills.is_empty() {
        return " none.".into();
    }
    let lines = skills
        .iter()
        .map(|skill| format!("\n- {}: {}", skill.id, skill.description));
    lines.collect()
}

async fn run(call: Call, args: Args) -> Result<Outcome<SkillResult>> {
    let skill = call.context().skills.get(&args.skill_id)?;
    let result = SkillResult {
        id: skill.id.clone(),
        folder: skill.root.path().display().to_string(),
        content: skill.text()?,
    };
    let note = format!("Files that it mentions are in {}", result.folder);
    Ok(Outcome::new(result.content.clone(), result).with_notes([note]))
}
