//! A mirror's subscription to the change feed, and the folder that each watch is for.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::dirty::Dirty;
use super::tree::Tree;
use crate::files::feed::{Change, Event, Subscription};
use crate::files::{Folder, Identity};

pub struct Watches {
    root: PathBuf,
    /// `None` where the feed is not used. The threads of a survey add to it.
    followed: Option<Mutex<Followed>>,
}

struct Followed {
    subscription: Subscription,
    /// Relative to the root.
    paths: HashMap<i32, PathBuf>,
}

impl Watches {
    pub fn new(root: &Path, may_watch: bool) -> Self {
        let subscription = may_watch.then(|| Subscription::new(root)).flatten();
        let followed = subscription.map(|subscription| {
            Mutex::new(Followed {
                subscription,
                paths: HashMap::new(),
            })
        });
        Self {
            root: root.to_owned(),
            followed,
        }
    }

    /// `identity` is that of `folder`.
    pub fn add(&self, folder: &Folder, identity: Identity) -> Option<i32> {
        let mut followed = self.followed.as_ref()?.lock();
        let path = folder.real.strip_prefix(&self.root).ok()?;
        let watch = followed.subscription.add(folder)?;
        // The watch follows a folder that has moved. But a second way to it, such as a bind mount, goes without.
        if let Some(known) = followed.paths.get(&watch)
            && known != path
            && self.identity_of(known) == Some(identity)
        {
            return None;
        }
        followed.paths.insert(watch, path.to_owned());
        Some(watch)
    }

    fn identity_of(&self, path: &Path) -> Option<Identity> {
        let folder = Folder::open(&self.root.join(path)).ok()?;
        Some(folder.stat(".".as_ref()).ok()?.identity)
    }

    /// Gives up the watches of the folders that have left the mirror.
    pub fn keep_those_of(&mut self, tree: &Tree) {
        let Some(followed) = &mut self.followed else {
            return;
        };
        if followed.get_mut().paths.len() == tree.totals().watches {
            return;
        }
        let mut wanted = HashSet::new();
        collect_watches(tree, &mut wanted);
        let Followed {
            subscription,
            paths,
        } = followed.get_mut();
        for (watch, _) in paths.extract_if(|watch, _| !wanted.contains(watch)) {
            subscription.remove(watch);
        }
    }

    /// What has been reported since the last call. `None` if that may not be all that happened in the watched folders.
    pub fn take_dirty(&mut self) -> Option<Dirty> {
        let followed = self.followed.as_mut()?.get_mut();
        let mut dirty = Dirty::default();
        for event in followed.subscription.drain() {
            match event {
                Event::Lost => return None,
                Event::Folder(watch) => {
                    if let Some(path) = followed.paths.get(&watch) {
                        dirty.at(path).is_replaced = true;
                    }
                }
                Event::Entry {
                    watch,
                    name,
                    change,
                } => {
                    let Some(path) = followed.paths.get(&watch) else {
                        continue;
                    };
                    let entry = dirty.at(&path.join(name));
                    // A name that came and went may have been a hard link, through which any file was written.
                    if change == Change::Deleted && entry.has_appeared {
                        return None;
                    }
                    entry.is_touched = true;
                    entry.is_replaced |= change != Change::Modified;
                    entry.has_appeared |= change == Change::Appeared;
                }
            }
        }
        Some(dirty)
    }
}

fn collect_watches(tree: &Tree, watches: &mut HashSet<i32>) {
    watches.extend(tree.watch);
    for inside in tree.nodes().iter().filter_map(|node| node.tree()) {
        collect_watches(inside, watches);
    }
}
