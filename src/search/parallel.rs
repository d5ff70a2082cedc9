//! Works through an ordered source on several threads and gives the results in its order, stopping once the results
//! so far are enough.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

static THREADS: LazyLock<usize> = LazyLock::new(|| {
    std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(8)
});

/// Its number, and its results.
type Batch<R> = (usize, Vec<R>);

struct Shared<I, R> {
    source: Mutex<(I, usize)>,
    /// The batches that gave something, and their total weight.
    done: Mutex<(Vec<Batch<R>>, usize)>,
    /// No batch after this one can matter.
    last_needed: AtomicUsize,
}

/// A thread takes `batch` items at a time: enough to make taking turns cheap, and few enough to stop soon.
///
/// `work` gives a result and its weight for an item, with the state that `start` made for its thread and a way to ask
/// whether the item still matters. Every result up to the one that brings the total weight to `enough` is there; some
/// after it may be there too, and may be incomplete.
pub fn in_order<T, S, R: Send>(
    source: impl Iterator<Item = T> + Send,
    batch: usize,
    enough: usize,
    start: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T, &dyn Fn() -> bool) -> Option<(R, usize)> + Sync,
) -> Vec<R> {
    let shared = Shared {
        source: Mutex::new((source, 0)),
        done: Mutex::default(),
        last_needed: AtomicUsize::new(usize::MAX),
    };
    // True when there may be more to do.
    let one_batch = |state: &mut S| {
        let (items, number) = {
            let (source, next) = &mut *shared.source.lock();
            if *next > shared.last_needed.load(Relaxed) {
                return false;
            }
            *next += 1;
            (source.take(batch).collect::<Vec<T>>(), *next - 1)
        };
        let (more, matters) = (items.len() == batch, || {
            number <= shared.last_needed.load(Relaxed)
        });
        let (mut results, mut weight) = (Vec::new(), 0);
        for item in items {
            if weight >= enough || !matters() {
                break;
            }
            if let Some((result, added)) = work(state, item, &matters) {
                results.push(result);
                weight += added;
            }
        }
        if !results.is_empty() {
            let (batches, total) = &mut *shared.done.lock();
            batches.push((number, results));
            *total += weight;
            if *total >= enough {
                shared.last_needed.fetch_min(
                    batches.iter().map(|batch| batch.0).max().unwrap_or(number),
                    Relaxed,
                );
            }
        }
        more && number < shared.last_needed.load(Relaxed)
    };

    let mut state = start();
    // A small search is over before a thread could start.
    if one_batch(&mut state) {
        std::thread::scope(|scope| {
            for _ in 1..*THREADS {
                // With no thread to be had, this one does it all.
                let _ = std::thread::Builder::new()
                    .name("toolcrib-search".into())
                    .spawn_scoped(scope, || {
                        let mut state = start();
                        while one_batch(&mut state) {}
                    });
            }
            while one_batch(&mut state) {}
        });
    }
    let mut batches = shared.done.into_inner().0;
    batches.sort_unstable_by_key(|batch| batch.0);
    batches.into_iter().flat_map(|batch| batch.1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_an_endless_source_is_left_early() {
        let sevens = |(): &mut (), number: usize, _: &dyn Fn() -> bool| {
            number.is_multiple_of(7).then_some((number, 1))
        };
        let found = in_order(0.., 32, 500, || (), sevens);
        assert_eq!(found[..500], (0..500).map(|n| n * 7).collect::<Vec<_>>());
    }
}
