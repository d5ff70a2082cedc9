//! Makes calls run one at a time, in the order in which they were made. Tasks start in any order, so each takes its
//! place in line before it is spawned.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct Turns(Arc<Mutex<Line>>);

#[derive(Default)]
struct Line {
    next_number: u64,
    /// The lowest number has the turn.
    places: BTreeMap<u64, Arc<Notify>>,
}

/// A place in line, which is given up when this is dropped.
pub struct Turn {
    turns: Turns,
    number: u64,
    is_first: Arc<Notify>,
}

impl Turns {
    pub fn join(&self) -> Turn {
        let mut line = self.0.lock();
        let number = line.next_number;
        line.next_number += 1;
        let is_first = Arc::new(Notify::new());
        if line.places.is_empty() {
            is_first.notify_one();
        }
        line.places.insert(number, is_first.clone());
        Turn {
            turns: self.clone(),
            number,
            is_first,
        }
    }
}

impl Turn {
    /// Returns when every earlier place has been given up.
    pub async fn wait(&self) {
        self.is_first.notified().await;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut line = self.turns.0.lock();
        line.places.remove(&self.number);
        let first = line.places.values().next().cloned();
        drop(line);
        if let Some(first) = first {
            first.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn leaving_the_line_early_does_not_let_a_later_call_overtake() {
        let turns = Turns::default();
        let first = turns.join();
        let second = turns.join();
        let third = turns.join();
        drop(second);
        assert!(third.wait().now_or_never().is_none());
        drop(first);
        assert!(third.wait().now_or_never().is_some());
    }
}
