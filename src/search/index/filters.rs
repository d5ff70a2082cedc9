//! A Bloom filter for each file. A filter can only rule a file out; matches always come from reading it.
//!
//! Small filters of one size are interleaved 64 to a block, bit by bit, so that one word answers for 64 files. Large
//! ones are few, and a half-empty block of them would cost megabytes, so each has a block of its own.

use std::collections::{BTreeSet, HashMap};

use super::grams::Need;

const PROBES: u64 = 4;
const BITS_PER_GRAM: f64 = 6.0;
const LARGEST_INTERLEAVED: usize = 32 * 1024;

pub struct Filter {
    words: Vec<u64>,
}

impl Filter {
    /// A false alarm costs a read of the whole file, so a file that is large for its vocabulary gets more bits.
    pub fn of(grams: &[u32], file_bytes: u64) -> Self {
        let bytes_per_gram = file_bytes as f64 / grams.len().max(1) as f64;
        let wanted = (grams.len() as f64
            * (BITS_PER_GRAM + 2.0 * (bytes_per_gram / 8.0).log2().clamp(0.0, 6.0)))
            as usize
            / 64
            + 1;
        // Four sizes to each doubling.
        let mut words = vec![0; wanted.next_multiple_of((wanted.next_power_of_two() / 8).max(1))];
        let rows = words.len() * 64;
        for row in grams.iter().flat_map(|&gram| rows_of(gram, rows)) {
            words[row / 64] |= 1 << (row % 64);
        }
        Self { words }
    }
}

fn rows_of(gram: u32, rows: usize) -> impl Iterator<Item = usize> {
    (0..PROBES).map(move |probe| {
        let mixed = (u64::from(gram) << 2 | probe).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        (((mixed >> 32) * rows as u64) >> 32) as usize
    })
}

#[derive(Default)]
struct Block {
    rows: usize,
    words: Box<[u64]>,
    /// A bit for each lane that holds a filter.
    taken: u64,
    /// The lanes that have ever held one, and must be wiped before they hold another.
    used: u64,
}

impl Block {
    fn is_interleaved(&self) -> bool {
        self.rows <= LARGEST_INTERLEAVED
    }

    /// Which of the `lanes` may meet the need.
    fn test(&self, need: &Need, mut lanes: u64) -> u64 {
        for row in need.grams.iter().flat_map(|&gram| rows_of(gram, self.rows)) {
            if lanes == 0 {
                return 0;
            }
            lanes &= if self.is_interleaved() {
                self.words[row]
            } else {
                self.words[row / 64] >> (row % 64)
            };
        }
        need.choices.iter().fold(lanes, |lanes, options| {
            options
                .iter()
                .fold(0, |met, need| met | self.test(need, lanes & !met))
        })
    }
}

/// A filter's slot is its block's index times 64, plus its lane.
#[derive(Default)]
pub struct Filters {
    blocks: Vec<Block>,
    unused: Vec<usize>,
    /// By size, the blocks with a free lane.
    open: HashMap<usize, BTreeSet<usize>>,
    bytes: usize,
}

impl Filters {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `None` if that would take more than `room` further bytes.
    pub fn insert(&mut self, filter: Filter, room: usize) -> Option<u32> {
        let rows = filter.words.len() * 64;
        if rows > LARGEST_INTERLEAVED {
            let block = Block {
                rows,
                words: filter.words.into(),
                taken: 1,
                used: 1,
            };
            return self.add(block, room).map(|index| index as u32 * 64);
        }
        let index = match self.open.get(&rows).and_then(BTreeSet::first) {
            Some(&index) => index,
            None => self.add(
                Block {
                    rows,
                    words: vec![0; rows].into(),
                    taken: 0,
                    used: 0,
                },
                room,
            )?,
        };
        let block = &mut self.blocks[index];
        let lane = block.taken.trailing_ones();
        if block.used >> lane & 1 == 1 {
            block
                .words
                .iter_mut()
                .for_each(|word| *word &= !(1 << lane));
        }
        for (words, bits) in block.words.chunks_exact_mut(64).zip(filter.words) {
            words
                .iter_mut()
                .zip(0..)
                .for_each(|(word, row)| *word |= (bits >> row & 1) << lane);
        }
        (block.taken, block.used) = (block.taken | 1 << lane, block.used | 1 << lane);
        let open = self.open.entry(rows).or_default();
        if block.taken == u64::MAX {
            open.remove(&index)
        } else {
            open.insert(index)
        };
        Some(index as u32 * 64 + lane)
    }

    fn add(&mut self, block: Block, room: usize) -> Option<usize> {
        self.bytes += Some(size_of_val(&*block.words)).filter(|&bytes| bytes <= room)?;
        let index = self.unused.pop().unwrap_or(self.blocks.len());
        self.blocks
            .resize_with(self.blocks.len().max(index + 1), Block::default);
        self.blocks[index] = block;
        Some(index)
    }

    pub fn remove(&mut self, slot: u32) {
        let index = slot as usize / 64;
        let block = &mut self.blocks[index];
        block.taken &= !(1 << (slot % 64));
        if block.taken != 0 {
            self.open.entry(block.rows).or_default().insert(index);
            return;
        }
        self.open
            .get_mut(&block.rows)
            .map(|open| open.remove(&index));
        self.bytes -= size_of_val(&*std::mem::take(block).words);
        self.unused.push(index);
    }

    /// A bit for each slot whose file cannot meet the need.
    pub fn rule_out(&self, need: &Need) -> Vec<u64> {
        self.blocks
            .iter()
            .map(|block| block.taken & !block.test(need, block.taken))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_never_rules_out_its_own_grams_as_slots_are_reused() {
        let (mut random, mut filters, mut held) =
            (fastrand::Rng::with_seed(7), Filters::default(), Vec::new());
        for round in 0..600 {
            let grams: Vec<u32> = (0..[40, 41, 20_000][round % 3])
                .map(|_| random.u32(..1 << 22))
                .collect();
            held.push((
                filters.insert(Filter::of(&grams, 0), usize::MAX).unwrap(),
                grams,
            ));
            if random.u8(..3) == 0 {
                filters.remove(held.swap_remove(random.usize(..held.len())).0);
            }
        }
        for (slot, grams) in &held {
            let ruled_out = filters.rule_out(&Need {
                grams: grams[..20].to_vec(),
                choices: Vec::new(),
            });
            assert_eq!(ruled_out[*slot as usize / 64] >> (slot % 64) & 1, 0);
            assert_eq!(
                ruled_out
                    .iter()
                    .map(|bits| bits.count_ones() as usize)
                    .sum::<usize>(),
                held.len() - 1
            );
        }
        held.iter().for_each(|(slot, _)| filters.remove(*slot));
        assert_eq!(filters.bytes(), 0);
        assert!(
            filters
                .rule_out(&Need {
                    grams: vec![1],
                    choices: Vec::new()
                })
                .iter()
                .all(|&bits| bits == 0)
        );
        assert!(filters.insert(Filter::of(&[1], 0), 10).is_none());
    }
}
