//! Everything that changes a journal is an [`Event`]. A lasting conversation stores its events, and playing them again
//! gives the same journal. These types are part of the stored format.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::state::{LastState, PathState};
use super::store::codec::{self, AnyPath};
use crate::error::Result;
use crate::files::clock::Moment;
use crate::files::folder::{Identity, Owner};

#[derive(Clone, Serialize, Deserialize)]
pub enum Event {
    Created(Header),
    Dropped {
        id: String,
    },
    /// In path order.
    Changed {
        author: Author,
        paths: Vec<Altered>,
    },
    /// What each path held before someone else changed it.
    ChangedByOthers(Vec<(AnyPath, PathState)>),
    /// A restore has discarded other people's changes at these paths.
    Forced {
        id: String,
        paths: Vec<AnyPath>,
    },
    /// A command ran, and nothing is known of what it changed.
    Missed {
        reason: String,
    },
}

/// What a checkpoint is when it is made.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Header {
    pub id: String,
    pub label: Option<String>,
    pub created: Moment,
    /// The limit on paths. It is stored, so that whoever plays the events again keeps the same ones.
    pub max_paths: u64,
    pub has_baseline: bool,
    /// Why it has none, though one was wanted.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Author {
    /// A file tool, or a restore.
    FileTool,
    Command,
    /// Only a background process was running, so it may as well have been someone else.
    Uncertain,
}

/// A path that a change altered.
#[derive(Clone, Serialize, Deserialize)]
pub struct Altered {
    #[serde(with = "codec::path")]
    pub path: PathBuf,
    pub before: PathState,
    /// The owner of `before`.
    pub owner: Option<Owner>,
    /// The identity of `before`, if it had hard links.
    pub shared: Option<Identity>,
    /// When the path last changed, before this, in a way that no event tells of.
    pub unrecorded_change: Moment,
    pub last: LastState,
    /// Where what is here now was before the change.
    pub initial_path: Option<AnyPath>,
    /// What is here now was moved in from a place that is not covered.
    pub is_import: bool,
}

/// A commit or a restore that is about to begin. If it is still stored at the next open, a kill interrupted it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Intent {
    /// Each with what it should hold afterwards as `last`.
    pub paths: Vec<Altered>,
    /// A commit cannot know the mode of what it makes.
    pub has_exact_modes: bool,
    /// Where temporary files may be left, and how their names begin.
    pub folders: Vec<AnyPath>,
    pub temporary_prefix: String,
}

/// Turns a path into its stored form, or back.
pub type Conversion<'a> = &'a dyn Fn(&Path) -> Result<PathBuf>;

impl Event {
    pub fn convert_paths(mut self, convert: Conversion) -> Result<Self> {
        match &mut self {
            Self::Changed { paths, .. } => convert_altered(paths, convert)?,
            Self::ChangedByOthers(paths) => {
                convert_all(paths.iter_mut().map(|(path, _)| path), convert)?
            }
            Self::Forced { paths, .. } => convert_all(paths, convert)?,
            Self::Created(_) | Self::Dropped { .. } | Self::Missed { .. } => {}
        }
        Ok(self)
    }
}

impl Intent {
    pub fn convert_paths(mut self, convert: Conversion) -> Result<Self> {
        convert_altered(&mut self.paths, convert)?;
        convert_all(&mut self.folders, convert)?;
        Ok(self)
    }
}

fn convert_altered(paths: &mut [Altered], convert: Conversion) -> Result<()> {
    for altered in paths {
        altered.path = convert(&altered.path)?;
        convert_all(&mut altered.initial_path, convert)?;
    }
    Ok(())
}

fn convert_all<'a>(
    paths: impl IntoIterator<Item = &'a mut AnyPath>,
    convert: Conversion,
) -> Result<()> {
    for path in paths {
        path.0 = convert(&path.0)?;
    }
    Ok(())
}
