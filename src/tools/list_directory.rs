use super::{Call, FOLDER, Outcome, Tool, wording};
use crate::args::{Arg, Arguments, arguments};
use crate::error::Result;
use crate::files::{Intent, Kind};
use crate::search::{Listed, list};
use crate::text::human_size;

pub const TOOL: Tool = Tool {
    aliases: &["list_files"],
    ..Tool::reader(
        "list_directory",
        "List a folder's files, with sizes, and its subfolders. Leaves out what .gitignore ignores.",
        Args::DECLARED,
        run,
    )
};

arguments! {
    struct Args {
        /// The folder. Default: the project root.
        path: Option<String> = FOLDER,
        /// Levels to list. Default 1.
        depth: Option<usize> = Arg::POSITIVE,
        /// Also list ignored files, and enter folders such as node_modules.
        include_ignored: Option<bool> = Arg::FLAG,
    }
}

fn run(call: &mut Call) -> Result<Outcome> {
    let args: Args = call.arguments()?;
    let folder = call
        .kit
        .root
        .resolve(args.path.as_deref().unwrap_or("."), Intent::Read)?;
    let (depth, most) = (args.depth.unwrap_or(1), call.kit.limits.list_entries);
    let found = list(call.scope(args.include_ignored), &folder, depth, most, true)?;

    let line = |entry: &Listed| match (entry.kind, entry.size) {
        (Kind::Folder, _) if entry.closed && depth > 1 => format!("{}/ (not entered)", entry.path),
        (Kind::Folder, _) => format!("{}/", entry.path),
        (Kind::Link, _) => format!("{} (link)", entry.path),
        (_, Some(size)) => format!("{} ({})", entry.path, human_size(size)),
        (_, None) => entry.path.clone(),
    };
    let skipped = wording::skipped(&found.skipped).filter(|_| found.items.is_empty());
    let text = match &found.items[..] {
        [] if skipped.is_some() => format!("{} holds only ignored files.", folder.shown()),
        [] => format!("{} is empty.", folder.shown()),
        entries => entries.iter().map(line).collect::<Vec<_>>().join("\n"),
    };
    let cut = found.truncated.then(|| {
        format!("Cut at {most} entries. For the rest, list a subfolder, lower depth, or use glob.")
    });
    let outcome = Outcome::new(text, found.report(("path", folder.shown()), "entries"))?;
    Ok(outcome
        .noting(cut)
        .noting(skipped)
        .noting(wording::problems(&found.problems)))
}
