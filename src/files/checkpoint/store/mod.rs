//! The undo store: content by its hash, and each conversation's checkpoints. `docs/undo.md` describes the format.
//!
//! Content is compressed into frames, which are appended to [`packs`]. The [`catalogue`] says where each blob is, and
//! holds the [`conversation`]s. The baseline of a root is a tree of blobs too ([`trees`]), so conversations share what
//! they have in common. [`collect`] removes what nobody needs.
//!
//! # Invariants
//!
//! 1. **The catalogue never names bytes that are not in a pack.** A frame is written, and in a lasting store synced,
//!    before the transaction that lists it commits. A kill in between leaves bytes past the pack's listed length, which
//!    the next frame overwrites.
//! 2. **Only the holder of the catalogue's write lock appends,** so processes need no other agreement about packs.
//! 3. **A blob that someone has seen stays until they have referred to it.** Every use of the store is inside a
//!    [`Hold`], which is a shared lock, and saves its references before it lets go. Collecting takes that lock alone.
//! 4. **Content is checked against its hash on every read.**

mod catalogue;
pub mod codec;
mod collect;
mod conversation;
mod location;
mod packs;
mod trees;

use std::collections::{HashMap, HashSet};
use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use catalogue::{Location, damaged};
pub use collect::{Collection, Effort};
pub use conversation::{Key, StoredConversation, Update};
pub use location::StateDir;
use packs::{Frame, FrameWriter};
use parking_lot::Mutex;
use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::cancel::Cancel;
use crate::error::{At, Code, IfFound, Result};
use crate::files::mirror::Keeper;
use crate::files::private_folder::PrivateFolder;
use crate::files::{Folder, Hash, Identity, hash};
use crate::limits::MIB;
use crate::runtime;
use crate::text::{SAMPLE_BYTES, human_size};

const NAME: &str = "The undo store";
const LOCK_NAME: &str = "lock";
const LOCKS_FOLDER: &str = "locks";
/// Each transaction rewrites many pages of the catalogue, so frames wait until there are this many bytes of them.
const MAX_PENDING_BYTES: u64 = 8 * MIB as u64;
/// This much of the disk is left free, or a tenth of a small one.
const RESERVED_DISK_BYTES: u64 = 1024 * MIB as u64;
/// Even an empty catalogue takes room, which a small budget should not have to pay for.
const FREE_CATALOGUE_BYTES: u64 = MIB as u64;
/// Another process may be taking a baseline, or collecting.
const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Store {
    folder: PathBuf,
    /// Of the catalogue that was opened.
    identity: Option<Identity>,
    max_bytes: u64,
    inner: Mutex<Inner>,
    /// Set if the store ends with this value. It comes last, so that the files are closed before it is removed.
    temporary: Option<PrivateFolder>,
}

struct Inner {
    catalogue: Connection,
    /// Frames that no pack has yet.
    pending: Vec<Frame>,
    /// The length of each blob in them.
    pending_blobs: HashMap<Hash, u64>,
    /// The frame that was read last. A restore reads neighbours one after another.
    last_frame: Option<(i64, Vec<u8>)>,
    /// Since the last collection by this process.
    written_bytes: u64,
    /// Those of them that are known to be needed.
    needed_bytes: u64,
    /// Since then, content has been refused for lack of room.
    has_been_full: bool,
    has_ever_been_full: bool,
}

/// While this lives, nothing is collected, and no other process works on the same conversation.
pub struct Hold {
    store: SharedLock,
    /// Its length is the mark that [`Self::mark_intents_done`] sets.
    conversation: File,
}

/// While this lives, nothing is collected.
pub struct SharedLock {
    _file: File,
}

impl Hold {
    pub fn into_shared_lock(self) -> SharedLock {
        self.store
    }

    /// Says that the stored intent was carried out, in a way that needs no room on the disk.
    pub fn mark_intents_done(&self, are_done: bool) -> Result<()> {
        if self.are_intents_done()? != are_done {
            self.conversation.set_len(are_done.into()).in_store()?;
        }
        Ok(())
    }

    pub fn are_intents_done(&self) -> Result<bool> {
        Ok(self.conversation.metadata().in_store()?.len() > 0)
    }
}

impl Store {
    pub fn lasting(folder: &Path, max_bytes: u64) -> Result<Self> {
        make_private_folder(folder)?;
        Self::open(folder.to_owned(), None, max_bytes)
    }

    /// Its folder is under none of `avoided`, if that can be.
    pub fn temporary(avoided: &[PathBuf], max_bytes: u64) -> Result<Self> {
        let folder = PrivateFolder::outside(avoided)?;
        Self::open(folder.path().to_owned(), Some(folder), max_bytes)
    }

    fn open(folder: PathBuf, temporary: Option<PrivateFolder>, max_bytes: u64) -> Result<Self> {
        let catalogue = catalogue::open(&folder, temporary.is_none())?;
        make_private_folder(&folder.join(LOCKS_FOLDER))?;
        Ok(Self {
            identity: identity_of_catalogue(&folder)?,
            folder,
            max_bytes,
            inner: Mutex::new(Inner {
                catalogue,
                pending: Vec::new(),
                pending_blobs: HashMap::new(),
                last_frame: None,
                written_bytes: 0,
                needed_bytes: 0,
                has_been_full: false,
                has_ever_been_full: false,
            }),
            temporary,
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn is_lasting(&self) -> bool {
        self.temporary.is_none()
    }

    /// `None` if someone has deleted the store, whether or not there is a new one in its place.
    pub async fn hold(&self, key: &Key, cancel: &Cancel) -> Result<Option<Hold>> {
        if identity_of_catalogue(&self.folder)? != self.identity {
            return Ok(None);
        }
        let store = open_private(&self.folder.join(LOCK_NAME))?;
        wait_for_lock(|| store.try_lock_shared(), cancel).await?;
        let conversation = open_private(&self.lock_path(key))?;
        wait_for_lock(|| conversation.try_lock(), cancel).await?;
        Ok(Some(Hold {
            store: SharedLock { _file: store },
            conversation,
        }))
    }

    fn lock_path(&self, key: &Key) -> PathBuf {
        self.folder.join(LOCKS_FOLDER).join(key.lock_name())
    }

    /// `None` if there is no such blob.
    pub fn length_of(&self, hash: Hash) -> Result<Option<u64>> {
        let inner = self.inner.lock();
        if let Some(&length) = inner.pending_blobs.get(&hash) {
            return Ok(Some(length));
        }
        let location = catalogue::locate(&inner.catalogue, hash)?;
        Ok(location.map(|location| location.blob_length))
    }

    pub fn get(&self, wanted: Hash) -> Result<Vec<u8>> {
        let mut inner = self.inner.lock();
        if inner.pending_blobs.contains_key(&wanted) {
            self.write(&mut inner, |_| Ok(()))?;
        }
        let location = catalogue::locate(&inner.catalogue, wanted)?;
        let location = location.ok_or_else(|| damaged("some content is missing"))?;
        let content = self.read_blob(&mut inner, &location)?;
        if hash(&content) != wanted {
            return Err(damaged("some content is not what was stored"));
        }
        Ok(content)
    }

    fn read_blob(&self, inner: &mut Inner, location: &Location) -> Result<Vec<u8>> {
        let frame = match inner.last_frame.take() {
            Some((id, frame)) if id == location.frame.id => frame,
            _ => packs::read_frame(&self.folder, &location.frame)?,
        };
        if location.blob_length == frame.len() as u64 {
            return Ok(frame);
        }
        let blob = packs::slice(&frame, location.blob_offset, location.blob_length)?.to_vec();
        inner.last_frame = Some((location.frame.id, frame));
        Ok(blob)
    }

    /// Stores the contents that are new. With `may_refuse`, only if there is room.
    fn add_together(&self, contents: &[(Hash, Vec<u8>)], may_refuse: bool) -> Result<()> {
        let mut new = HashSet::new();
        let mut in_order = Vec::new();
        for (hash, content) in contents {
            if self.length_of(*hash)?.is_none() && new.insert(*hash) {
                in_order.push((*hash, content.as_slice()));
            }
        }
        if in_order.is_empty() {
            return Ok(());
        }
        self.add_frame(Frame::of(&in_order)?, may_refuse)
    }

    /// The same for one content of any size.
    pub fn add_stream(
        &self,
        content: &mut dyn Read,
        path: &str,
        may_refuse: bool,
        cancel: &Cancel,
    ) -> Result<Hash> {
        let room = if may_refuse {
            self.room(&self.inner.lock())?
        } else {
            u64::MAX
        };
        let mut writer = FrameWriter::new(&self.folder)?;
        let mut block = vec![0; SAMPLE_BYTES];
        loop {
            cancel.check()?;
            let length = content.read(&mut block).at(path)?;
            if length == 0 {
                break;
            }
            writer.write_all(&block[..length]).in_store()?;
            // The frame is spooled on the same disk, so it must not grow without end.
            if writer.compressed_bytes()? > room.max(MAX_PENDING_BYTES) {
                return Err(self.full(&mut self.inner.lock()));
            }
        }
        let (hash, frame) = writer.finish()?;
        if self.length_of(hash)?.is_none() {
            self.add_frame(frame, may_refuse)?;
        }
        Ok(hash)
    }

    fn add_frame(&self, frame: Frame, may_refuse: bool) -> Result<()> {
        let mut inner = self.inner.lock();
        if may_refuse && frame.length > self.room(&inner)? {
            return Err(self.full(&mut inner));
        }
        for blob in &frame.blobs {
            inner.pending_blobs.insert(blob.hash, blob.length);
        }
        inner.pending.push(frame);
        if inner.pending_bytes() >= MAX_PENDING_BYTES {
            self.write(&mut inner, |_| Ok(()))?;
        }
        Ok(())
    }

    /// How many more compressed bytes may be stored.
    fn room(&self, inner: &Inner) -> Result<u64> {
        let listed = catalogue::own_bytes(&inner.catalogue)?.saturating_sub(FREE_CATALOGUE_BYTES);
        let used = catalogue::packed_bytes(&inner.catalogue)? + listed;
        let disk = fs4::statvfs(&self.folder).in_store()?;
        let reserved = RESERVED_DISK_BYTES.min(disk.total_space() / 10);
        let on_disk = disk.available_space().saturating_sub(reserved);
        let room = self.max_bytes.saturating_sub(used).min(on_disk);
        Ok(room.saturating_sub(inner.pending_bytes()))
    }

    fn full(&self, inner: &mut Inner) -> crate::error::Error {
        inner.has_been_full = true;
        inner.has_ever_been_full = true;
        Code::TooLarge.error(format!(
            "The undo store has reached its limit of {}, or its disk is nearly full.",
            human_size(self.max_bytes)
        ))
    }

    /// Appends the pending frames, and does `more` in the transaction that lists them. On failure they stay pending.
    fn write<T>(
        &self,
        inner: &mut Inner,
        more: impl FnOnce(&Transaction) -> Result<T>,
    ) -> Result<T> {
        let bytes = inner.pending_bytes();
        let transaction = begin(&mut inner.catalogue)?;
        let mut appender = packs::Appender::new(&self.folder, &transaction, self.is_lasting());
        for frame in &mut inner.pending {
            appender.append(frame)?;
        }
        appender.finish()?;
        let result = more(&transaction)?;
        transaction.commit().map_err(catalogue::failed)?;
        inner.pending.clear();
        inner.pending_blobs.clear();
        inner.written_bytes += bytes;
        Ok(result)
    }
}

impl Inner {
    fn pending_bytes(&self) -> u64 {
        self.pending.iter().map(|frame| frame.length).sum()
    }
}

impl Keeper for Store {
    fn keep_together(&self, contents: &[(Hash, Vec<u8>)]) -> Result<()> {
        self.add_together(contents, true)
    }

    fn keep_stream(&self, content: &mut dyn Read, path: &str, cancel: &Cancel) -> Result<Hash> {
        self.add_stream(content, path, true, cancel)
    }
}

/// Whatever the system says of the store's own files is `IO`. Another code would be taken for a fact about a user's file.
trait InStore<T> {
    fn in_store(self) -> Result<T>;
}

impl<T> InStore<T> for std::io::Result<T> {
    fn in_store(self) -> Result<T> {
        self.at(NAME).map_err(|error| Code::Io.error(error.message))
    }
}

fn identity_of_catalogue(folder: &Path) -> Result<Option<Identity>> {
    let stat = Folder::open(folder).and_then(|folder| folder.stat(catalogue::FILE_NAME.as_ref()));
    Ok(stat.if_found().in_store()?.map(|stat| stat.identity))
}

fn begin(catalogue: &mut Connection) -> Result<Transaction<'_>> {
    catalogue
        .transaction_with_behavior(TransactionBehavior::Immediate)
        .map_err(catalogue::failed)
}

async fn wait_for_lock(
    try_lock: impl Fn() -> std::result::Result<(), TryLockError>,
    cancel: &Cancel,
) -> Result<()> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    loop {
        match try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error).in_store(),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => {
                return Err(Code::Io.error(format!(
                    "Another process has kept the undo store locked for {} s. Try again later.",
                    LOCK_TIMEOUT.as_secs()
                )));
            }
            Err(TryLockError::WouldBlock) => runtime::pause_before_retry(cancel).await?,
        }
    }
}

/// Opens a file for reading and writing. A new one is for this user alone.
fn open_private(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path).in_store()
}

fn make_private_folder(path: &Path) -> Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    builder.recursive(true);
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.create(path).in_store()
}
