//! What is at one path, in enough detail to compare it and to put it back.

use std::path::PathBuf;

use crate::cancel::Cancel;
use crate::error::{At, Result};
use crate::files::{Hash, Kind, Place, Stat, read};

#[derive(Clone, PartialEq, Eq)]
pub enum State {
    Absent,
    File {
        content: Hash,
        mode: u32,
    },
    Folder {
        mode: u32,
    },
    Link(PathBuf),
    /// A pipe, socket or device, or something that cannot be read.
    Unknown,
}

impl State {
    /// `content` gives the hash of a file.
    pub fn of(place: &Place, content: impl FnOnce(&Place, &Stat) -> Result<Hash>) -> Result<Self> {
        let stat = match place.stat() {
            Ok(Some(stat)) => stat,
            // With a link for a parent, nothing is at this path any more, whatever the link leads to.
            Err(error) if !place.real.ancestors().skip(1).any(|parent| parent.is_symlink()) => return Err(error),
            _ => return Ok(Self::Absent),
        };
        let place = Place { kind: Some(stat.kind), ..place.clone() };
        Ok(match stat.kind {
            Kind::File => Self::File { content: content(&place, &stat)?, mode: stat.mode },
            Kind::Folder => Self::Folder { mode: stat.mode },
            Kind::Link => Self::Link(
                place.parent().and_then(|parent| parent.dir.read_link_contents(place.name())).at(&place.shown)?,
            ),
            Kind::Special => Self::Unknown,
        })
    }

    pub fn now(place: &Place) -> Self {
        Self::of(place, |place, _| read::hash_of(place, &Cancel::default())).unwrap_or(Self::Unknown)
    }

    /// Whether a review shows this: folders appear through the files in them.
    pub fn is_leaf(&self) -> bool {
        !matches!(self, Self::Absent | Self::Folder { .. })
    }
}
