//! Tells the host what has changed under the root, whoever changed it.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::clock::{Moment, moment_of};
use super::mirror::tree::{Node, Tree};
use super::mirror::{Difference, Mirror, Reading, Scope};
use super::plan::ChangeKind;
use super::root::Denials;
use crate::cancel::Cancel;
use crate::error::Result;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WatchedChange {
    path: String,
    kind: ChangeKind,
    /// It is a folder, or was one before it was deleted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    folder: bool,
}

/// One listener's view of the root.
pub struct Watch {
    scope: Scope,
    started: Moment,
    mirror: Option<Mirror>,
}

impl Watch {
    /// Does no I/O. Every change after `started` must carry a later time than that.
    pub fn new(scope: Scope, started: Moment) -> Self {
        Self {
            // It stores nothing.
            scope: Scope {
                max_bytes: u64::MAX / 2,
                ..scope
            },
            started,
            mirror: None,
        }
    }

    /// The changes since the last call.
    pub fn poll(&mut self, cancel: &Cancel) -> Result<Vec<WatchedChange>> {
        let root = self.scope.root.clone();
        let mut denials = Denials::of(&root);
        let mirror = match &mut self.mirror {
            Some(mirror) => mirror,
            none => none.insert(Mirror::new(self.scope.clone(), None)?),
        };
        let is_first = mirror.tree().is_none();
        // A write between a file's first `stat` and its first read would never show as a difference.
        let reading = if is_first {
            Reading::Nothing
        } else {
            Reading::Hash
        };
        let mut differences = mirror.scan(&reading, cancel)?;
        if is_first && let Some(tree) = mirror.tree() {
            collect_newer(root.path(), tree, self.started, &mut differences);
        }

        let mut changes = Vec::new();
        for difference in differences.iter().filter(|it| is_worth_telling(it)) {
            let node = difference.new.as_ref().or(difference.old.as_ref());
            let folder = node.is_some_and(Node::is_folder);
            if !denials.covers(&difference.path, folder) {
                changes.push(WatchedChange {
                    path: root.show(&difference.path),
                    kind: difference.kind(),
                    folder,
                });
            }
        }
        Ok(changes)
    }
}

/// Of a folder that is not followed, only its coming and going.
fn is_worth_telling(difference: &Difference) -> bool {
    let is_unfollowed_folder = |node: &Node| node.is_folder() && node.uncovered().is_some();
    let sides = [&difference.old, &difference.new];
    !sides
        .into_iter()
        .all(|side| side.as_ref().is_some_and(is_unfollowed_folder))
}

/// What was made or written between the start of the watch and its first scan, as far as times show it.
fn collect_newer(folder: &Path, tree: &Arc<Tree>, started: Moment, found: &mut Vec<Difference>) {
    let now = moment_of(std::time::SystemTime::now());
    let is_since_start = |time: Moment| time > started && time <= now;
    for node in tree.nodes() {
        let is_new = node.facts.has_birth_time && is_since_start(node.facts.born);
        let is_written = !node.is_folder() && is_since_start(node.facts.modified);
        if is_new || is_written {
            found.push(Difference {
                path: folder.join(&*node.name),
                old: (!is_new).then(|| node.clone()),
                new: Some(node.clone()),
                is_only_seen_differently: false,
            });
        }
        if let Some(inside) = node.tree() {
            collect_newer(&folder.join(&*node.name), inside, started, found);
        }
    }
}
