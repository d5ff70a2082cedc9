//! Checks where a lasting store may be. It holds secrets, and a restore does what it says outside any sandbox. So no
//! tool may read it, and no sandboxed command may write it.

use std::path::{Path, PathBuf};

use crate::error::{At, Code, IfFound, Result};
use crate::files::normalize;
use crate::text::quote;

/// The store has a folder of its own, since `stateDir` may hold the host's other files too.
const FOLDER_NAME: &str = "toolcrib-undo";
const MAX_ID_BYTES: usize = 1024;

#[derive(Clone)]
pub struct StateDir {
    /// The store's folder, which need not exist yet. It has no link in it.
    pub folder: PathBuf,
    /// Without one, the conversation ends with its toolkit.
    pub conversation_id: Option<String>,
}

impl StateDir {
    /// `reachable` are the folders that tools or sandboxed commands can get at.
    pub fn new(path: &str, conversation_id: Option<String>, reachable: &[PathBuf]) -> Result<Self> {
        if conversation_id
            .as_ref()
            .is_some_and(|id| id.len() > MAX_ID_BYTES)
        {
            return Err(Code::InvalidArgument
                .error(format!("conversationId may have {MAX_ID_BYTES} bytes.")));
        }
        let shown = format!("stateDir {}", quote(path));
        // A `..` after a missing folder can lead back to a link, which only the second pass resolves.
        let folder = without_links(&Path::new(path).join(FOLDER_NAME)).at(&shown)?;
        let folder = without_links(&folder).at(&shown)?;
        let overlaps = |other: &&PathBuf| folder.starts_with(other) || other.starts_with(&folder);
        if let Some(other) = reachable.iter().find(overlaps) {
            return Err(Code::InvalidArgument.error(format!(
                "{shown} overlaps {}, which tools or commands can reach. Give a folder outside it.",
                other.display()
            )));
        }
        Ok(Self {
            folder,
            conversation_id,
        })
    }
}

/// Resolves the part of `path` that exists.
fn without_links(path: &Path) -> std::io::Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    for existing in absolute.ancestors() {
        if let Some(real) = dunce::canonicalize(existing).if_found()? {
            let rest = absolute.strip_prefix(existing).unwrap_or(&absolute);
            return Ok(normalize(&real.join(rest)));
        }
    }
    Ok(absolute)
}
