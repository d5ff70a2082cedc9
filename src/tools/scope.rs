//! Where a toolkit's searches look, and what they skip.

use super::Call;
use crate::error::Result;
use crate::face::HostInfo;
use crate::files::walk::Skip;
use crate::files::{Place, Root};
use crate::operations::search::{IndexOption, open_index};
use crate::search::{Lease, Scope};

/// What a toolkit and its sub-tasks search with.
pub struct Searcher {
    pub index: Lease,
}

impl Searcher {
    pub fn new(
        root: &Root,
        index: Option<IndexOption>,
        _heavy_folders: Option<Vec<String>>,
        _host: &HostInfo,
    ) -> Result<Self> {
        Ok(Self {
            index: open_index(root, index)?,
        })
    }
}

impl Call {
    pub fn scope(&self, include_ignored: Option<bool>) -> Scope<'_> {
        let skip = match include_ignored {
            Some(true) => Skip::CLUTTER.lifted(),
            _ => Skip::CLUTTER,
        };
        Scope {
            root: &self.context().root,
            index: Some(&self.context().searcher.index),
            skip,
            cancel: self.cancel(),
        }
    }

    /// The command with the heavy folders excluded, if it is a search that can safely be told so.
    pub fn rewrite_search(&self, command: &str, cwd: &Place) -> Result<Option<String>> {
        let runner = &self.context().runner;
        Ok(runner.rewrite(command, cwd.shown(), &self.setup()?))
    }
}
