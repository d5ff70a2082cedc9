use super::{Call, Handler, Outcome, Tool, search_notes, wording};
use crate::args::{Arg, arguments};
use crate::error::Result;
use crate::files::{Intent, Kind};
use crate::operations::files::FOLDER;
use crate::operations::search::ListResult;
use crate::search::{Listed, Results, list};
use crate::text::human_size;

pub fn tool() -> Tool {
    let description = "List a folder's files, with sizes, and its subfolders. \
        Leaves out what .gitignore ignores.";
    Tool {
        aliases: &["list_files"],
        ..Tool::reader("list_directory", description, Handler::run(run))
    }
}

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

async fn run(call: Call, args: Args) -> Result<Outcome<ListResult>> {
    let path = args.path.as_deref().unwrap_or(".");
    let folder = call.context().root.resolve(path, Intent::Read)?;
    let depth = args.depth.unwrap_or(1);
    let limit = call.limits().list_entries;
    let found = list(
        call.scope(args.include_ignored),
        &folder,
        depth,
        limit,
        true,
    )?;
    Ok(word(folder.shown(), found, depth))
}

fn word(folder: &str, found: Results<Listed>, depth: usize) -> Outcome<ListResult> {
    let mut text = wording::lines(&found.items, |entry| line(entry, depth));
    let mut note = None;
    if found.items.is_empty() {
        note = search_notes::skipped(&found.skipped);
        text = match note {
            Some(_) => format!("{folder} holds only ignored files."),
            None => format!("{folder} is empty."),
        };
    } else if found.truncated {
        let count = found.items.len();
        note = Some(format!(
            "Cut at {count} entries. For the rest, list a subfolder, lower depth, or use glob."
        ));
    }
    let problems = search_notes::problems(&found.problems);
    Outcome::new(text, ListResult::new(folder, found))
        .with_notes(note)
        .with_notes(problems)
}

fn line(entry: &Listed, depth: usize) -> String {
    let path = &entry.path;
    match (entry.kind, entry.size) {
        (Kind::Folder, _) if entry.closed && depth > 1 => format!("{path}/ (not entered)"),
        (Kind::Folder, _) => format!("{path}/"),
        (Kind::Link, _) => format!("{path} (link)"),
        (_, Some(size)) => format!("{path} ({})", human_size(size)),
        (_, None) => path.clone(),
    }
}
