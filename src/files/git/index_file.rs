//! Reads git's index, which lists the tracked files.
//!
//! Git replaces the file by a rename, so a reader sees one whole version. The checksum catches any other writer.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use gix_hash::ObjectId;
use gix_index::extension::Link;
use gix_index::{Entry, State};

use super::cache::Sources;
use super::index_layout::drop_optional_extensions;
use super::{Repository, Tracked};
use crate::error::{At, Code, Error, Result, contain};
use crate::limits::MIB;

/// About two million files.
const MAX_BYTES: usize = 256 * MIB;

/// The inner error holds for as long as the files stay the same. The outer one may pass.
pub fn load(repository: &Repository, sources: &mut Sources) -> Result<Result<Arc<Tracked>>> {
    let mut tracked = read(repository, sources);
    if tracked
        .as_ref()
        .is_err_and(|error| error.code == Code::NotFound)
    {
        // Git may have replaced a split index, and removed its other half, between the two reads.
        tracked = read(repository, sources);
    }
    match tracked {
        Err(error) if error.code != Code::BadDocument => Err(error),
        tracked => Ok(tracked.map(Arc::new)),
    }
}

fn read(repository: &Repository, sources: &mut Sources) -> Result<Tracked> {
    let mut tracked = Tracked::new(repository.folding);
    let path = repository.git_dir.join("index");
    let Some(index) = decode(&path, repository.hash, sources)? else {
        require_absent(&path, sources)?;
        return Ok(tracked);
    };
    // In a split index, an entry with no path only updates one in the shared half.
    for entry in index.entries() {
        if !entry.path(&index).is_empty() {
            add(&mut tracked, entry, &index);
        }
    }
    if let Some(link) = index.link()
        && !link.shared_index_checksum.is_null()
    {
        add_shared(&mut tracked, link, repository, sources)?;
    }
    Ok(tracked.finish())
}

/// A new repository has no index. But one that is out of reach, or whose folder has gone, is not known to be empty.
fn require_absent(path: &Path, sources: &mut Sources) -> Result<()> {
    let shown = sources.show(path);
    match path.symlink_metadata() {
        Ok(_) => Err(Code::NotAFile.error(format!("{shown} is not a file."))),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            // Whether the folder is there can change with no sign in any file.
            sources.expire();
            let git_dir = path.parent().unwrap_or(path);
            git_dir.metadata().at(&sources.show(git_dir)).map(drop)
        }
        Err(error) => Err(Error::io(&error, &shown)),
    }
}

/// Adds the entries of a split index's shared half, but for those that `link` deletes.
fn add_shared(
    tracked: &mut Tracked,
    link: &Link,
    repository: &Repository,
    sources: &mut Sources,
) -> Result<()> {
    let name = format!("sharedindex.{}", link.shared_index_checksum);
    let path = repository.git_dir.join(name);
    let Some(shared) = decode(&path, repository.hash, sources)? else {
        return Err(Error::missing(&sources.show(&path)));
    };
    let mut is_deleted = vec![false; shared.entries().len()];
    if let Some(bitmaps) = &link.bitmaps {
        let marked = bitmaps.delete.for_each_set_bit(|at| {
            *is_deleted.get_mut(at)? = true;
            Some(())
        });
        marked.ok_or_else(|| damaged(&sources.show(&path)))?;
    }
    for (entry, is_deleted) in shared.entries().iter().zip(is_deleted) {
        if !is_deleted {
            add(tracked, entry, &shared);
        }
    }
    Ok(())
}

fn add(tracked: &mut Tracked, entry: &Entry, index: &State) {
    tracked.push(entry.path(index), entry.mode.is_submodule());
}

/// `None` if no file is there.
fn decode(path: &Path, hash: gix_hash::Kind, sources: &mut Sources) -> Result<Option<State>> {
    let Some(bytes) = sources.read(path, MAX_BYTES)? else {
        return Ok(None);
    };
    match contain(|| Ok(parse(bytes, hash))) {
        Ok(Some(index)) => Ok(Some(index)),
        _ => Err(damaged(&sources.show(path))),
    }
}

fn parse(mut bytes: Vec<u8>, hash: gix_hash::Kind) -> Option<State> {
    let hash_len = hash.len_in_bytes();
    let (body, checksum) = bytes.split_at(bytes.len().checked_sub(hash_len)?);
    let checksum = ObjectId::try_from(checksum).ok()?;
    // With `index.skipHash`, git writes zeros.
    if !checksum.is_null() {
        let mut hasher = gix_hash::hasher(hash);
        hasher.update(body);
        if hasher.try_finalize().ok()? != checksum {
            return None;
        }
    }
    drop_optional_extensions(&mut bytes, hash_len, MAX_BYTES)?;
    let options = gix_index::decode::Options {
        thread_limit: Some(1),
        ..Default::default()
    };
    let (index, _) =
        State::from_bytes(&bytes, SystemTime::UNIX_EPOCH.into(), hash, options).ok()?;
    Some(index)
}

fn damaged(shown: &str) -> Error {
    Code::BadDocument.error(format!("{shown} is damaged, or in an unknown format."))
}
