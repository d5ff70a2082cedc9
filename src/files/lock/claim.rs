//! The lock between toolcrib processes. It makes no file, needs no shared settings, and ends with its process however
//! that ends.
//!
//! A claim is a number within a folder. A name's number is its hash, within the folder that holds it. A file with
//! several names also claims the hash of its identity, within the top folder of the system. How a number is held differs
//! by platform. All versions of toolcrib must agree on this, so it cannot change.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::xxh3_64;

use super::{Key, keys_of};
use crate::cancel::Cancel;
use crate::error::{At, Code, Result};
use crate::files::Place;
use crate::runtime;

/// A change takes far less, so the holder must have been stopped.
const TIMEOUT: Duration = Duration::from_secs(30);

type Numbers<'a> = BTreeMap<&'a Path, BTreeSet<u32>>;

pub struct Claim {
    _held: Vec<platform::Held>,
}

impl Claim {
    /// For a step of a restore, which must not be left halfway. So this holds the thread while it waits.
    pub fn on(places: &[Place], cancel: &Cancel) -> Result<Self> {
        let places: Vec<&Place> = places.iter().collect();
        runtime::block_on(Self::on_keys(&keys_of(&places)?, cancel))
    }

    pub(super) async fn on_keys(keys: &[Key], cancel: &Cancel) -> Result<Self> {
        let numbers = numbers_of(keys);
        let deadline = Instant::now() + TIMEOUT;
        loop {
            if let Some(claim) = Self::try_all(&numbers).at("Locking the file")? {
                return Ok(claim);
            }
            if Instant::now() >= deadline {
                let seconds = TIMEOUT.as_secs();
                return Err(Code::Io.error(format!(
                    "Another process has kept the file locked for {seconds} s. Try later."
                )));
            }
            runtime::pause_before_retry(cancel).await?;
        }
    }

    /// Holds all of the numbers or none, so that two processes cannot each wait for the other.
    fn try_all(numbers: &Numbers) -> io::Result<Option<Self>> {
        let mut held = Vec::new();
        for (folder, numbers) in numbers {
            match platform::try_hold(folder, numbers) {
                Ok(Some(handle)) => held.push(handle),
                Ok(None) => return Ok(None),
                Err(error) if cannot_be_claimed(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Some(Self { _held: held }))
    }
}

fn numbers_of(keys: &[Key]) -> Numbers<'_> {
    let number = |bytes: &[u8]| (xxh3_64(bytes) >> 33) as u32;
    let mut numbers = Numbers::new();
    for Key { path, shared } in keys {
        if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
            numbers
                .entry(folder)
                .or_default()
                .insert(number(name.as_encoded_bytes()));
        }
        if let (Some((device, inode)), Some(top)) = (shared, path.ancestors().last()) {
            numbers
                .entry(top)
                .or_default()
                .insert(number(format!("{device}:{inode}").as_bytes()));
        }
    }
    numbers
}

/// A folder that does not exist yet needs no claim, since making a file never overwrites one. One that cannot be listed,
/// or whose file system has no locks, must go without.
fn cannot_be_claimed(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidInput, NotADirectory, NotFound, PermissionDenied, Unsupported};
    #[cfg(unix)]
    if matches!(
        error.raw_os_error(),
        Some(libc::ENOLCK | libc::ENOTSUP | libc::EBADF)
    ) {
        return true;
    }
    matches!(
        error.kind(),
        NotFound | NotADirectory | PermissionDenied | Unsupported | InvalidInput
    )
}

#[cfg(unix)]
fn open_folder(folder: &Path) -> io::Result<std::fs::File> {
    use rustix::fs::{Mode, OFlags};
    Ok(rustix::fs::open(
        folder,
        OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC,
        Mode::empty(),
    )?
    .into())
}

/// A number is a lock on that byte of the folder. A folder cannot be opened for writing, so it takes only read locks,
/// which do not exclude each other. Each process therefore sets its lock first, and then looks for another's: of two that
/// try together, at least one sees the other and backs off.
#[cfg(target_os = "linux")]
mod platform {
    use std::fs::File;
    use std::os::fd::AsRawFd;

    use super::{BTreeSet, Path, io, open_folder};

    pub type Held = File;

    pub fn try_hold(folder: &Path, numbers: &BTreeSet<u32>) -> io::Result<Option<Held>> {
        let folder = open_folder(folder)?;
        for &number in numbers {
            control(&folder, libc::F_OFD_SETLK, libc::F_RDLCK, number)?;
            if control(&folder, libc::F_OFD_GETLK, libc::F_WRLCK, number)? != libc::F_UNLCK {
                return Ok(None);
            }
        }
        Ok(Some(folder))
    }

    /// Gives the type of lock that the system left in the request.
    fn control(folder: &File, command: i32, lock_type: i32, byte: u32) -> io::Result<i32> {
        let mut lock = libc::flock {
            l_type: lock_type as _,
            l_whence: libc::SEEK_SET as _,
            l_start: byte.into(),
            l_len: 1,
            l_pid: 0,
        };
        // SAFETY: the descriptor is open, and the pointer is to a live `flock`.
        if unsafe { libc::fcntl(folder.as_raw_fd(), command, &raw mut lock) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(lock.l_type.into())
    }
}

/// Only a whole folder can be locked, so changes to its files take turns.
#[cfg(all(unix, not(target_os = "linux")))]
mod platform {
    use std::fs::{File, TryLockError};

    use super::{BTreeSet, Path, io, open_folder};

    pub type Held = File;

    pub fn try_hold(folder: &Path, _numbers: &BTreeSet<u32>) -> io::Result<Option<Held>> {
        let folder = open_folder(folder)?;
        match folder.try_lock() {
            Ok(()) => Ok(Some(folder)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

/// A number is a named event, which exists for as long as a handle to it is open. Whoever made it holds the number.
#[cfg(windows)]
mod platform {
    use std::os::windows::io::{HandleOrNull, OwnedHandle};

    use windows_sys::Win32::Foundation::{ERROR_ALREADY_EXISTS, SetLastError};
    use windows_sys::Win32::System::Threading::CreateEventW;

    use super::{BTreeSet, Path, io, xxh3_64};

    pub type Held = Vec<OwnedHandle>;

    pub fn try_hold(folder: &Path, numbers: &BTreeSet<u32>) -> io::Result<Option<Held>> {
        let folder = xxh3_64(folder.to_string_lossy().to_lowercase().as_bytes());
        let mut events = Vec::new();
        for number in numbers {
            let name: Vec<u16> = format!("Local\\toolcrib-{folder:x}-{number:x}\0")
                .encode_utf16()
                .collect();
            // SAFETY: the attributes may be null, the name ends in a NUL, and the result is a new handle or null.
            let event = unsafe {
                SetLastError(0);
                HandleOrNull::from_raw_handle(CreateEventW(std::ptr::null(), 0, 0, name.as_ptr()))
            };
            let status = io::Error::last_os_error();
            let Ok(event) = OwnedHandle::try_from(event) else {
                return Err(status);
            };
            if status.raw_os_error() == Some(ERROR_ALREADY_EXISTS as i32) {
                return Ok(None);
            }
            events.push(event);
        }
        Ok(Some(events))
    }
}
