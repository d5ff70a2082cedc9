//! What an entry was like when a change to it was proposed. Approval can take minutes, and it is given for the entry as
//! it was: `u+x` on a file of mode 644 means 744, which is wrong once the file is 600.

use std::time::SystemTime;

use super::{Change, changed_since};
use crate::error::{Cause, Result};
use crate::files::{Identity, Kind, Place, Stat};

pub(in crate::files) struct Expectation {
    place: Place,
    scope: Scope,
    found: Facts,
}

#[derive(Clone, Copy)]
pub(super) enum Scope {
    /// For a change that compares the content itself, and so allows a save that changed nothing.
    KindAndMode,
    /// It must be the very same entry, and a file must not have been written to.
    SameEntry,
}

#[derive(PartialEq)]
struct Facts {
    kind: Kind,
    mode: u32,
    /// A new entry may get a deleted one's number, so the time of its making counts too.
    identity: Option<(Identity, Option<SystemTime>)>,
    last_write: Option<(u64, Option<SystemTime>)>,
}

impl Facts {
    fn of(stat: Stat, scope: Scope) -> Self {
        let mut facts = Self {
            kind: stat.kind,
            mode: stat.mode,
            identity: None,
            last_write: None,
        };
        if matches!(scope, Scope::SameEntry) {
            facts.identity = Some((stat.identity, stat.created));
            if stat.kind != Kind::Folder {
                facts.last_write = Some((stat.size, stat.modified));
            }
        }
        facts
    }
}

impl Expectation {
    pub(super) fn for_change(change: &Change) -> Result<Option<Self>> {
        match change {
            Change::Write(write) => Self::of(&write.place, Scope::KindAndMode),
            Change::Delete { place, .. } => Self::of(place, Scope::KindAndMode),
            Change::Move { from: place, .. } | Change::SetMode { place, .. } => {
                Self::of(place, Scope::SameEntry)
            }
            // Making these fails by itself if the name has been taken.
            Change::MakeFolder(_) | Change::MakeLink { .. } => Ok(None),
        }
    }

    /// `None` if nothing is there.
    pub(super) fn of(place: &Place, scope: Scope) -> Result<Option<Self>> {
        let Some(stat) = place.stat()? else {
            return Ok(None);
        };
        Ok(Some(Self {
            place: place.clone(),
            scope,
            found: Facts::of(stat, scope),
        }))
    }

    pub fn check(&self) -> Result<()> {
        let now = self.place.stat()?;
        if now.is_some_and(|stat| Facts::of(stat, self.scope) == self.found) {
            return Ok(());
        }
        let error = changed_since(&self.place, "this change was prepared");
        let kind = now.map_or(self.found.kind, |stat| stat.kind);
        if kind == Kind::Folder {
            return Err(error.because(Cause::Folder));
        }
        Err(error)
    }
}
