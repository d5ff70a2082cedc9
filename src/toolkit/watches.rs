//! The host's watches of the root. JavaScript polls each one on a timer that does not keep Node alive.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::args::{Arg, arguments};
use crate::error::Result;
use crate::face::{Reply, Request};
use crate::files::clock;
use crate::files::mirror::Scope;
use crate::files::watch::Watch;

arguments! {
    struct WatchArgs {
        id: usize = Arg::POSITIVE,
    }
}

#[derive(Default)]
pub struct Watches {
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    watches: HashMap<usize, Arc<Mutex<Watch>>>,
    started: usize,
}

impl Watches {
    /// Gives the watch's id. It holds the thread for up to a tick of the clock.
    pub fn start(&self, scope: &Scope) -> usize {
        let started = clock::now();
        clock::wait_past(started);
        let mut table = self.table.lock();
        table.started += 1;
        let id = table.started;
        let watch = Watch::new(scope.clone(), started);
        table.watches.insert(id, Arc::new(Mutex::new(watch)));
        id
    }

    pub fn poll(&self, request: &Request) -> Result<Reply> {
        let WatchArgs { id } = request.arguments()?;
        let watch = self.table.lock().watches.get(&id).cloned();
        match watch {
            Some(watch) => Reply::of(watch.lock().poll(&request.cancel)?),
            None => Reply::of([(); 0].as_slice()),
        }
    }

    pub fn stop(&self, request: &Request) -> Result<Reply> {
        let WatchArgs { id } = request.arguments()?;
        // Freeing a large one takes a while, so that is done after the lock is released.
        let watch = self.table.lock().watches.remove(&id);
        drop(watch);
        Reply::of(())
    }

    pub fn stop_all(&self) {
        let watches = std::mem::take(&mut self.table.lock().watches);
        drop(watches);
    }
}
