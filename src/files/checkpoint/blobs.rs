//! Holds the old content that checkpoints need, by its hash, so equal content is stored once.
//!
//! It is all in one temporary file with no name. So it is in no root, nobody else can open it, and it is gone when the
//! process ends, however it ends.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};

use parking_lot::Mutex;

use crate::cancel::Cancel;
use crate::error::{At, Code, Result};
use crate::files::{Hash, Place, read};
use crate::text::human_size;

const NAME: &str = "The checkpoint store";

#[derive(Default)]
pub struct BlobStore {
    file: Mutex<Option<File>>,
    extents: HashMap<Hash, Extent>,
    end: u64,
}

/// Where one blob is in the file.
#[derive(Clone, Copy)]
struct Extent {
    offset: u64,
    length: u64,
}

impl BlobStore {
    /// Copies a file in, unless that would take the blob store past `limit` bytes.
    pub fn keep(
        &mut self,
        place: &Place,
        size: u64,
        limit: usize,
        cancel: &Cancel,
    ) -> Result<Hash> {
        let full = || {
            Code::TooLarge.error(format!(
                "Keeping {} for undo would pass the checkpoints' limit of {}, so nothing was changed. Ask the user \
                 to make this change, or to drop a checkpoint.",
                place.shown,
                human_size(limit as u64)
            ))
        };
        if self.end + size > limit as u64 {
            // There is no room for more, but the same content may be here already.
            if size <= self.end {
                let hash = read::hash_of(place, cancel)?;
                if self.extents.contains_key(&hash) {
                    return Ok(hash);
                }
            }
            return Err(full());
        }
        let file = match self.file.get_mut() {
            Some(file) => file,
            none => none.insert(tempfile::tempfile().at(NAME)?),
        };
        file.seek(SeekFrom::Start(self.end)).at(NAME)?;
        let mut length = 0;
        let hash = read::stream(place, cancel, |block| {
            length += block.len() as u64;
            if self.end + length > limit as u64 {
                Err(full())
            } else {
                file.write_all(block).at(NAME)
            }
        })?;
        if !self.extents.contains_key(&hash) {
            self.extents.insert(
                hash,
                Extent {
                    offset: self.end,
                    length,
                },
            );
            self.end += length;
        }
        Ok(hash)
    }

    pub fn size(&self, hash: Hash) -> u64 {
        self.extents.get(&hash).map_or(0, |extent| extent.length)
    }

    pub fn get(&self, hash: Hash) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.size(hash) as usize);
        self.copy(hash, &mut bytes).at(NAME)?;
        Ok(bytes)
    }

    /// Frees everything but `live`. On failure the blob store is as it was.
    pub fn retain(&mut self, live: &HashSet<Hash>) -> io::Result<()> {
        let mut live_bytes = 0;
        let mut live_end = 0;
        for extent in live.iter().filter_map(|hash| self.extents.get(hash)) {
            live_bytes += extent.length;
            live_end = live_end.max(extent.offset + extent.length);
        }
        let has_gaps = live_end != live_bytes;
        if has_gaps {
            self.copy_to_new_file(live)?;
        } else {
            let file = self.file.get_mut();
            if let Some(file) = file {
                file.set_len(live_bytes)?;
            }
            if live.is_empty() {
                *file = None;
            }
            self.extents.retain(|hash, _| live.contains(hash));
        }
        self.end = live_bytes;
        Ok(())
    }

    fn copy_to_new_file(&mut self, live: &HashSet<Hash>) -> io::Result<()> {
        let mut file = tempfile::tempfile()?;
        let mut extents = HashMap::new();
        for &hash in live {
            let offset = file.stream_position()?;
            let length = self.size(hash);
            self.copy(hash, &mut file)?;
            extents.insert(hash, Extent { offset, length });
        }
        self.file = Mutex::new(Some(file));
        self.extents = extents;
        Ok(())
    }

    fn copy(&self, hash: Hash, out: &mut impl Write) -> io::Result<()> {
        let mut file = self.file.lock();
        let file = file.as_mut().ok_or(ErrorKind::UnexpectedEof)?;
        let &Extent { offset, length } = self.extents.get(&hash).ok_or(ErrorKind::UnexpectedEof)?;
        file.seek(SeekFrom::Start(offset))?;
        if io::copy(&mut file.take(length), out)? == length {
            Ok(())
        } else {
            Err(ErrorKind::UnexpectedEof.into())
        }
    }
}
