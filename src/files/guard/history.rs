//! What the caller's own recent edits of a file replaced. It tells whether a later edit missed because of them.

use std::collections::VecDeque;

const MAX_BYTES: usize = 256 * 1024;
const MAX_EDITS: usize = 32;

#[derive(Clone, Default)]
pub struct History {
    /// Newest first.
    undos: VecDeque<Undo>,
}

/// Turns a file's content back into what it was before one edit.
#[derive(Clone)]
pub struct Undo {
    /// How many bytes at the start the edit left alone.
    head: usize,
    replaced: Vec<u8>,
    /// How many bytes at the end it left alone.
    tail: usize,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.undos.is_empty()
    }

    /// An edit that cannot be undone puts all the earlier ones out of reach.
    pub fn push(&mut self, undo: Option<Undo>) {
        let Some(undo) = undo else {
            self.undos.clear();
            return;
        };
        self.undos.push_front(undo);
        while self.undos.len() > MAX_EDITS || self.bytes() > MAX_BYTES {
            self.undos.pop_back();
        }
    }

    fn bytes(&self) -> usize {
        self.undos.iter().map(|undo| undo.replaced.len()).sum()
    }

    /// Undoes the edits one by one, and tells whether any version on the way passes `test`.
    pub fn any_version(&self, content: &[u8], test: impl Fn(&[u8]) -> bool) -> bool {
        let mut version = content.to_vec();
        for undo in &self.undos {
            let edited = undo.head..version.len() - undo.tail;
            version.splice(edited, undo.replaced.iter().copied());
            if test(&version) {
                return true;
            }
        }
        false
    }
}

impl Undo {
    /// `None` if the edit replaced too much to keep.
    pub fn between(old: &[u8], new: &[u8]) -> Option<Self> {
        let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let tail = old[head..]
            .iter()
            .rev()
            .zip(new[head..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let replaced = &old[head..old.len() - tail];
        if replaced.len() > MAX_BYTES {
            return None;
        }
        Some(Self {
            head,
            replaced: replaced.to_vec(),
            tail,
        })
    }
}
