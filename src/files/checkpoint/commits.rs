//! Takes a file tool's commit through the checkpoints: save what it will replace, let it run, and record what it left.

use std::path::PathBuf;

use super::event::Intent;
use super::notices::{self, Leaves};
use super::record::Outcome;
use super::{Checkpoints, journal, touched};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::files::plan::Change;
use crate::files::{Place, hash};

/// Tells the toolkits that have a command running that these changes are not its work. Hold the result until they are made.
pub(in crate::files) fn announce(changes: &[Change]) -> Option<notices::Announcement> {
    notices::announce(|| {
        let mut paths = Vec::new();
        for change in changes {
            let mut add = |place: &Place, leaves| paths.push((place.real.clone(), leaves));
            match change {
                Change::Write(write) => {
                    let new = hash(&write.bytes);
                    let old = write.before.content().map(hash);
                    add(&write.place, Leaves::Content { new, old });
                }
                Change::Delete { place, .. } => add(place, Leaves::Nothing),
                Change::Move { from, to } => {
                    add(from, Leaves::Nothing);
                    add(to, Leaves::Something);
                }
                Change::MakeLink { place, .. } => add(place, Leaves::Something),
                Change::SetMode { place, .. } if place.kind != Some(crate::files::Kind::Folder) => {
                    add(place, Leaves::Something);
                }
                // A notice would also cover what the command puts in the folder.
                Change::SetMode { .. } | Change::MakeFolder(_) => {}
            }
        }
        paths
    })
}

impl Checkpoints {
    /// Runs `apply` once there is a way back from `changes`, and not at all if there can be none.
    pub(in crate::files) async fn around(
        &self,
        changes: &[Change],
        cancel: &Cancel,
        apply: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if self.settings.state_dir.is_none() {
            let state = cancel.race(self.state.read()).await?;
            if state.journal.checkpoints.is_empty() {
                return apply();
            }
        }
        let root = &*self.settings.root;
        let mut session = self.session(cancel).await?;
        // One change is made whole or not at all, so with no checkpoint it needs no way back.
        let mut places = Vec::new();
        let journal = &mut session.state.journal;
        if !journal.checkpoints.is_empty() || changes.len() > 1 {
            let limit = journal.limits.checkpoint_paths;
            places = touched::places(root, changes, &mut journal.hard_links, limit, cancel)?;
        }
        let paths: Vec<PathBuf> = places.iter().map(|place| place.real.clone()).collect();
        session.catch_up_on(&paths, cancel)?;

        let is_lasting = session.is_lasting();
        let journal = &mut session.state.journal;
        let mut saved = journal.save(places, is_lasting, cancel)?;
        let folders = journal.folders.before_commit(root, &mut saved);
        let before = journal::layout_of(&saved);
        let after = touched::predict(&before, changes);
        let written = changes.iter().flat_map(Change::places).map(Place::real);
        session.store_intent(|| Intent::new(&saved, &after, false, written))?;

        let result = apply();
        // Even a failure is recorded, in case part of it stands.
        let outcome = Outcome {
            likely: if result.is_ok() { &after } else { &before },
            possible: &after,
            error: result.as_ref().err(),
        };
        let journal = &mut session.state.journal;
        journal.record(saved, &outcome);
        journal.folders.after_commit(root, folders);
        if result.is_err() {
            journal.free_unused_content();
        }
        session.absorb(&paths);
        session.end_intents();
        result
    }
}
