//! Lets a toolkit tell what file tools did from what its own command did at the same time. Each commit in this process
//! is announced to the toolkits that have something running.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::state::PathState;
use crate::files::Hash;

static LISTENERS: Mutex<Vec<Weak<Notices>>> = Mutex::new(Vec::new());

/// What a commit leaves at a path, and below it.
#[derive(Clone, Copy)]
pub enum Leaves {
    Content {
        new: Hash,
        /// What it replaces, if that is known.
        old: Option<Hash>,
    },
    Nothing,
    Something,
}

/// Held until the commit is over.
pub struct Announcement {
    _token: Arc<()>,
}

#[derive(Default)]
pub struct Notices {
    paths: Mutex<HashMap<PathBuf, Notice>>,
}

struct Notice {
    leaves: Leaves,
    commit: Weak<()>,
    /// The commit was over before the current scan began, so no later scan will see it.
    is_used_up: bool,
}

#[derive(PartialEq, Eq)]
pub enum Explanation {
    None,
    Whole,
    /// A commit changed the path, and so did something else.
    Partial,
}

/// `changes` is called only if someone is listening.
pub fn announce(changes: impl FnOnce() -> Vec<(PathBuf, Leaves)>) -> Option<Announcement> {
    let listeners: Vec<Arc<Notices>> = LISTENERS.lock().iter().filter_map(Weak::upgrade).collect();
    if listeners.is_empty() {
        return None;
    }
    let token = Arc::new(());
    let changes = changes();
    for listener in listeners {
        let mut paths = listener.paths.lock();
        for (path, leaves) in &changes {
            let mut leaves = *leaves;
            // Of two commits in a row, a scan sees what the first replaced.
            if let Leaves::Content { old, .. } = &mut leaves
                && let Some(Leaves::Content { old: first, new }) =
                    paths.get(path).map(|earlier| earlier.leaves)
                && *old == Some(new)
            {
                *old = first;
            }
            let notice = Notice {
                leaves,
                commit: Arc::downgrade(&token),
                is_used_up: false,
            };
            paths.insert(path.clone(), notice);
        }
    }
    Some(Announcement { _token: token })
}

impl Notices {
    /// It listens for as long as it lives.
    pub fn listen() -> Arc<Self> {
        let notices = Arc::new(Self::default());
        let mut listeners = LISTENERS.lock();
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(Arc::downgrade(&notices));
        notices
    }

    pub fn before_scan(&self) {
        for notice in self.paths.lock().values_mut() {
            notice.is_used_up = notice.commit.strong_count() == 0;
        }
    }

    pub fn after_scan(&self) {
        self.paths.lock().retain(|_, notice| !notice.is_used_up);
    }

    /// For paths that the listener has recorded itself.
    pub fn withdraw(&self, paths: &[PathBuf]) {
        let mut notices = self.paths.lock();
        for path in paths {
            notices.remove(path);
        }
    }

    /// Whether a commit accounts for `path` going from `before` to `now`.
    pub fn explain(&self, path: &Path, before: &PathState, now: &PathState) -> Explanation {
        let notices = self.paths.lock();
        let Some(notice) = path.ancestors().find_map(|above| notices.get(above)) else {
            return Explanation::None;
        };
        let is_as_left = match (notice.leaves, now) {
            (Leaves::Content { new, old }, PathState::File { content, .. }) => {
                let replaced = old.zip(before.content());
                new == *content && replaced.is_none_or(|(old, seen)| old == seen)
            }
            (Leaves::Content { .. }, now) => now.uncovered().is_some(),
            (Leaves::Nothing, now) => *now == PathState::Absent,
            (Leaves::Something, now) => *now != PathState::Absent,
        };
        if is_as_left {
            Explanation::Whole
        } else {
            Explanation::Partial
        }
    }
}
