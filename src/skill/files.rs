//! The drop-in's file tools. They use the same file code as every other face, with Node's path rules and error words.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::read_arguments;
use crate::args::{Arg, arguments};
use crate::error::{Cause, Code, Error, Result, UnlessRefused};
use crate::face::Request;
use crate::files::plan::Planner;
use crate::files::walk::Skip;
use crate::files::{
    Intent, Kind, Policy, Root, Trackers, check_path, commit, expand_home, names_folder, normalize,
    read,
};
use crate::limits::{KIB, Limits};
use crate::search::{self, Listed, Scope};

const READ_BYTES: usize = 256 * KIB;

arguments! {
    pub struct ReadArgs {
        /// The file, relative to the workspace or absolute.
        path: String = Arg::PATH,
    }
}

arguments! {
    pub struct WriteArgs {
        /// The file, relative to the workspace or absolute.
        path: String = Arg::PATH,
        /// The whole content.
        content: String = Arg::ANY_TEXT,
    }
}

arguments! {
    pub struct ListArgs {
        /// The folder. Default: the workspace.
        path: Option<String> = Arg::PATH,
    }
}

pub fn read(request: &Request, confine: bool) -> Result<String> {
    let args: ReadArgs = read_arguments(request)?;
    at(request, confine, &args.path, "open", |root, path| {
        let place = root.resolve(path, Intent::Read)?;
        let bytes = read::whole(&place, READ_BYTES).map_err(|error| match place.stat() {
            Ok(Some(stat)) if error.code == Code::TooLarge => error.code.error(format!(
                "File too large ({}KB). Max: 256KB",
                (stat.size.max(READ_BYTES as u64) + 512) / 1024
            )),
            _ => error,
        })?;
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    })
}

pub fn write(request: &Request, confine: bool) -> Result<String> {
    let WriteArgs {
        path: given,
        content,
    } = read_arguments(request)?;
    check_path(&given)?;
    if names_folder(&given) {
        return Err(Code::NotAFile.error(format!(
            "EISDIR: '{given}' names a folder, not a file. Add a file name to the path."
        )));
    }
    at(request, confine, &given, "open", |root, path| {
        let planner = Planner {
            root,
            guard: None,
            encoding: None,
            limits: &Limits::default(),
            cancel: request.cancel(),
        };
        commit(
            root,
            planner.overwrite(path, content.into_bytes())?,
            Trackers::default(),
            request.cancel(),
        )?;
        let relative =
            pathdiff::diff_paths(path, &request.context.workspace).unwrap_or_else(|| path.into());
        Ok(json!({ "ok": true, "path": relative.to_string_lossy() }).to_string())
    })
}

pub fn list(request: &Request, confine: bool) -> Result<String> {
    let args: ListArgs = read_arguments(request)?;
    at(
        request,
        confine,
        args.path.as_deref().unwrap_or("."),
        "scandir",
        |root, path| {
            let scope = Scope {
                root,
                index: None,
                skip: Skip::NOTHING,
                cancel: request.cancel(),
            };
            let found = search::list(
                scope,
                &root.resolve(path, Intent::Read)?,
                1,
                usize::MAX,
                false,
            )?;
            let mut lines = Vec::new();
            for Listed {
                path, name, kind, ..
            } in found.items
            {
                let target = if kind == Kind::Link {
                    root.resolve(&path, Intent::Read).unless_refused()?
                } else {
                    None
                };
                let is_folder = kind == Kind::Folder
                    || target.is_some_and(|place| place.kind() == Some(Kind::Folder));
                lines.push(if is_folder { name + "/" } else { name });
            }
            Ok(lines.join("\n"))
        },
    )
}

/// As Node's `path.resolve` gives it: `..` is removed before links are followed.
pub fn absolute(request: &Request, given: &str) -> Result<PathBuf> {
    check_path(given)?;
    let workspace = Path::new(&request.context.workspace);
    Ok(normalize(&workspace.join(expand_home(given, workspace)?)))
}

/// Runs `work` on the absolute form of `given`. `action` is the system call that Node would name in an error.
fn at(
    request: &Request,
    confine: bool,
    given: &str,
    action: &str,
    work: impl FnOnce(&Root, &str) -> Result<String>,
) -> Result<String> {
    let path = absolute(request, given)?.to_string_lossy().into_owned();
    let policy = Policy {
        verbatim: true,
        ..Policy::default()
    };
    let root = if confine {
        Root::new(&request.context.workspace, policy, &[])
    } else {
        Ok(Root::ambient())
    };
    root.and_then(|root| work(&root, &path)).map_err(|error| {
        let message = match (error.code, &error.cause) {
            (Code::NotFound, _) => format!("ENOENT: no such file or directory, {action} '{path}'"),
            (Code::NotADirectory, _) => format!("ENOTDIR: not a directory, {action} '{path}'"),
            (_, Cause::Folder) => {
                format!("EISDIR: illegal operation on a directory, {action} '{path}'")
            }
            (_, Cause::System(name)) => format!("{name}: {error}"),
            _ => return error,
        };
        Error { message, ..error }
    })
}
