//! Lists what is in a folder, down to a given depth. It always reads the disk, and never uses the index.

use serde::Serialize;

use super::{Results, Scope};
use crate::error::{At, Result, UnlessRefused};
use crate::files::walk::{Depth, Status, Walk};
use crate::files::{Kind, Place};

#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "ListEntry")]
pub struct Listed {
    pub path: String,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// A heavy folder, shown but not entered.
    #[serde(skip)]
    pub closed: bool,
}

pub fn list(
    scope: Scope,
    folder: &Place,
    depth: usize,
    limit: usize,
    show_heavy: bool,
) -> Result<Results<Listed>> {
    folder.require_folder()?;
    let mut results = Results::default();
    for entry in Walk::new(scope.root, folder, scope.skip, Depth(depth), scope.cancel)? {
        let closed = matches!(entry.status, Status::Heavy);
        match &entry.status {
            Status::Included => {}
            Status::Heavy if show_heavy && entry.name() != ".git" => {}
            Status::Unreadable(error) => results.problem(error.message.clone()),
            _ => {
                results.skipped.note(&entry);
                continue;
            }
        }
        let stat = if entry.kind == Kind::File {
            entry.stat().at(&entry.path).unless_refused()?
        } else {
            None
        };
        let size = stat.map(|stat| stat.size);
        results.items.push(Listed {
            name: entry.name().to_owned(),
            path: entry.path,
            kind: entry.kind,
            size,
            closed,
        });
        if results.items.len() > limit {
            break;
        }
    }
    scope.cancel.check()?;
    Ok(results.truncate(limit))
}
