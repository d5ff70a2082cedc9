use serde_json::json;

use super::{Call, Need, Outcome, Session, Tool};
use crate::args::{Arg, Arguments, arguments};
use crate::error::Result;

pub const TOOL: Tool = Tool {
    needs: Need::Skills,
    details: Some(details),
    ..Tool::meta(
        "load_skill",
        "Get the instructions of a skill. Load one before a task that it covers. Skills:",
        Args::DECLARED,
        run,
    )
};

arguments! {
    struct Args {
        /// An id from the list.
        skill_id: String = Arg::WORD.or(&["id", "name", "skill"]),
    }
}

fn details(session: &dyn Session) -> String {
    let lines = session
        .kit()
        .skills
        .all()
        .iter()
        .map(|skill| format!("\n- {}: {}", skill.id, skill.description));
    Some(lines.collect::<String>())
        .filter(|lines| !lines.is_empty())
        .unwrap_or_else(|| " none.".into())
}

fn run(call: &mut Call) -> Result<Outcome> {
    let Args { skill_id } = call.arguments()?;
    let skill = call.kit.skills.get(&skill_id)?;
    let folder = skill.root.path().display().to_string();
    let outcome = Outcome::new(
        "",
        json!({ "id": skill.id, "folder": folder, "content": "" }),
    )?;
    Ok(outcome
        .with_body(skill.text()?, &["text", "data.content"])
        .noting(Some(format!("Files that it mentions are in {folder}"))))
}
