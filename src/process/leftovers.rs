//! What finished commands left in the background. It lives until its toolkit is closed, or until the host ends.

use std::sync::Arc;

use tokio::sync::watch;

use super::running::Discard;
use super::{Running, background_group};
use crate::cancel::Cancel;

#[derive(Default)]
pub(super) struct Leftovers {
    stop: Arc<Cancel>,
    /// Each task holds a receiver, so the channel is closed exactly when none is left.
    tasks: watch::Sender<()>,
}

impl Leftovers {
    pub fn adopt(&self, running: Running) {
        if !running.has_group() {
            running.abandon();
            return;
        }
        let stop = self.stop.clone();
        let task = self.tasks.subscribe();
        background_group().spawn(async move {
            running.linger(&stop, &mut Discard).await;
            drop(task);
        });
    }

    /// Ends them all, and any that are adopted later.
    pub async fn stop(&self) {
        self.stop.cancel();
        self.tasks.closed().await;
    }
}

impl Drop for Leftovers {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}
