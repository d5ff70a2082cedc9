//! The change feed: what the system reports of changes under a root.
//!
//! The search index, the checkpoints and the host's `watch` each subscribe to it. They share one [`Watcher`], so a
//! folder has one watch however many of them follow it, and each gets the events of the folders that it asked for.
//! Where a folder cannot be watched, a subscriber compares its stamps instead.

mod watcher;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use watcher::Watcher;
pub use watcher::{Change, Event};

use super::Folder;

/// A subscriber that falls further behind is told that it has lost events.
const MAX_QUEUED_EVENTS: usize = 100_000;

static FEEDS: Mutex<Vec<(PathBuf, Weak<Mutex<Feed>>)>> = Mutex::new(Vec::new());

struct Feed {
    watcher: Watcher,
    subscribers: HashMap<u64, Subscriber>,
    next_id: u64,
}

#[derive(Default)]
struct Subscriber {
    watches: HashSet<i32>,
    events: Vec<Event>,
}

pub struct Subscription {
    feed: Arc<Mutex<Feed>>,
    id: u64,
}

impl Subscription {
    /// `None` if the system has no watcher to give, for now or at all.
    pub fn new(root: &Path) -> Option<Self> {
        let feed = feed_of(root)?;
        let mut locked = feed.lock();
        let id = locked.next_id;
        locked.next_id += 1;
        locked.subscribers.insert(id, Subscriber::default());
        drop(locked);
        Some(Self { feed, id })
    }

    /// Gives the folder's watch, which is the same every time, and under any path.
    pub fn add(&mut self, folder: &Folder) -> Option<i32> {
        let mut feed = self.feed.lock();
        let Feed {
            watcher,
            subscribers,
            ..
        } = &mut *feed;
        let watch = watcher.add(folder, |watch| is_followed(subscribers, watch))?;
        subscribers.get_mut(&self.id)?.watches.insert(watch);
        Some(watch)
    }

    pub fn remove(&mut self, watch: i32) {
        let mut feed = self.feed.lock();
        if let Some(subscriber) = feed.subscribers.get_mut(&self.id)
            && subscriber.watches.remove(&watch)
        {
            feed.release(watch);
        }
    }

    /// Every event up to this moment that this subscriber has not had yet.
    pub fn drain(&self) -> Vec<Event> {
        let mut feed = self.feed.lock();
        for event in feed.watcher.drain() {
            for subscriber in feed.subscribers.values_mut() {
                subscriber.offer(&event);
            }
        }
        match feed.subscribers.get_mut(&self.id) {
            Some(subscriber) => std::mem::take(&mut subscriber.events),
            None => vec![Event::Lost],
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut feed = self.feed.lock();
        let subscriber = feed.subscribers.remove(&self.id).unwrap_or_default();
        // The last subscriber takes the watcher with it, and so all the watches at once.
        if Arc::strong_count(&self.feed) > 1 {
            for watch in subscriber.watches {
                feed.release(watch);
            }
        }
    }
}

impl Feed {
    fn release(&mut self, watch: i32) {
        if !is_followed(&self.subscribers, watch) {
            self.watcher.remove(watch);
        }
    }
}

impl Subscriber {
    fn offer(&mut self, event: &Event) {
        let is_wanted = match event {
            Event::Lost => true,
            Event::Folder(watch) | Event::Entry { watch, .. } => self.watches.contains(watch),
        };
        if !is_wanted {
            return;
        }
        if self.events.len() >= MAX_QUEUED_EVENTS {
            self.events = vec![Event::Lost];
        }
        self.events.push(event.clone());
    }
}

fn is_followed(subscribers: &HashMap<u64, Subscriber>, watch: i32) -> bool {
    subscribers
        .values()
        .any(|subscriber| subscriber.watches.contains(&watch))
}

fn feed_of(root: &Path) -> Option<Arc<Mutex<Feed>>> {
    let mut feeds = FEEDS.lock();
    feeds.retain(|(_, feed)| feed.strong_count() > 0);
    let known = feeds.iter().find(|(path, _)| path == root);
    if let Some(feed) = known.and_then(|(_, feed)| feed.upgrade()) {
        return Some(feed);
    }
    let feed = Arc::new(Mutex::new(Feed {
        watcher: Watcher::new()?,
        subscribers: HashMap::new(),
        next_id: 0,
    }));
    feeds.push((root.to_owned(), Arc::downgrade(&feed)));
    Some(feed)
}
