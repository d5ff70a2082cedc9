//! Where checkpoints keep old content: one temporary file with no name, so it is in no root, nobody else can open it,
//! and it is gone when the process ends, however it ends. Equal content is stored once.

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
pub struct Vault {
    file: Mutex<Option<File>>,
    /// Offset and length.
    blobs: HashMap<Hash, (u64, u64)>,
    end: u64,
}

impl Vault {
    /// Copies a file in, unless that would take the vault past `limit` bytes.
    pub fn keep(
        &mut self,
        place: &Place,
        size: u64,
        limit: usize,
        cancel: &Cancel,
    ) -> Result<Hash> {
        let full = || {
            Code::TooLarge.error(format!(
                "Keeping {} for undo would pass the checkpoints' limit of {}, so nothing was changed. Ask the user to make \
                 this change, or to drop a checkpoint.",
                place.shown,
                human_size(limit as u64)
            ))
        };
        if self.end + size > limit as u64 {
            let known = if size <= self.end {
                Some(read::hash_of(place, cancel)?)
            } else {
                None
            };
            return known
                .filter(|hash| self.blobs.contains_key(hash))
                .ok_or_else(full);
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
        if !self.blobs.contains_key(&hash) {
            self.blobs.insert(hash, (self.end, length));
            self.end += length;
        }
        Ok(hash)
    }

    pub fn size(&self, hash: Hash) -> u64 {
        self.blobs.get(&hash).map_or(0, |&(_, length)| length)
    }

    pub fn get(&self, hash: Hash) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.size(hash) as usize);
        self.copy(hash, &mut bytes).at(NAME)?;
        Ok(bytes)
    }

    /// Frees everything but `live`. On failure the vault is as it was.
    pub fn retain(&mut self, live: &HashSet<Hash>) -> io::Result<()> {
        let ends = |hash: &Hash| {
            self.blobs
                .get(hash)
                .map_or(0, |(offset, length)| offset + length)
        };
        let (needed, last) = (
            live.iter().map(|&hash| self.size(hash)).sum::<u64>(),
            live.iter().map(ends).max(),
        );
        if last.unwrap_or(0) == needed {
            self.file
                .get_mut()
                .as_ref()
                .map_or(Ok(()), |file| file.set_len(needed))?;
            self.blobs.retain(|hash, _| live.contains(hash));
            self.file.get_mut().take_if(|_| live.is_empty());
        } else {
            let (mut file, mut blobs) = (tempfile::tempfile()?, HashMap::new());
            for &hash in live {
                blobs.insert(hash, (file.stream_position()?, self.size(hash)));
                self.copy(hash, &mut file)?;
            }
            (self.file, self.blobs) = (Mutex::new(Some(file)), blobs);
        }
        self.end = needed;
        Ok(())
    }

    fn copy(&self, hash: Hash, out: &mut impl Write) -> io::Result<()> {
        let mut file = self.file.lock();
        let (file, &(offset, length)) = file
            .as_mut()
            .zip(self.blobs.get(&hash))
            .ok_or(ErrorKind::UnexpectedEof)?;
        file.seek(SeekFrom::Start(offset))?;
        if io::copy(&mut file.take(length), out)? == length {
            Ok(())
        } else {
            Err(ErrorKind::UnexpectedEof.into())
        }
    }
}
