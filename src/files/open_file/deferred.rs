//! Puts off closing a descriptor for as long as that could drop a lock of the host's.
//!
//! A descriptor stays here for as long as some other descriptor in this process is open on the same file, or anyone holds
//! a lock on it. Looking only for a lock would leave a race: the host could begin a transaction between our look and
//! our close. Looking only at descriptors would too, since the host can open the file while we list them. With both, the
//! host would have to open the file during the list, and then lock it between our last two system calls.
//!
//! Meanwhile the descriptor serves later opens of that file, so reading a database a thousand times holds one.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::{Key, SQLITE_HEADER};
use crate::files::{Identity, Stat};

const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const DESCRIPTOR_FOLDER: &str = if cfg!(target_os = "linux") {
    "/proc/self/fd"
} else {
    "/dev/fd"
};

static POOL: Mutex<Pool> = Mutex::new(Pool {
    files: Vec::new(),
    has_closer: false,
});
/// Spares every open the lock while the pool is empty, as it nearly always is.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

struct Deferred {
    key: Key,
    file: File,
}

struct Pool {
    files: Vec<Deferred>,
    /// A thread is running [`close_later`].
    has_closer: bool,
}

/// A deferred descriptor for the file that `stat` describes, if there is one.
pub fn take(key: Key, stat: impl FnOnce() -> io::Result<Stat>) -> io::Result<Option<File>> {
    if !IS_IN_USE.load(Relaxed) || !POOL.lock().files.iter().any(|held| held.key == key) {
        return Ok(None);
    }
    let wanted = stat()?.identity;
    let mut pool = POOL.lock();
    for index in 0..pool.files.len() {
        let held = &pool.files[index];
        if held.key == key && Stat::of(&held.file)?.identity == wanted {
            return Ok(Some(pool.files.swap_remove(index).file));
        }
    }
    Ok(None)
}

/// `is_database` is given if the caller has seen the start of the file.
pub fn close_when_safe(file: File, key: Key, is_database: Option<bool>) {
    let is_database = is_database.unwrap_or_else(|| has_database_header(&file));
    if !is_database && !is_locked(&file) {
        return;
    }
    let mut pool = POOL.lock();
    pool.files.push(Deferred { key, file });
    pool.close_unshared();
    if !pool.files.is_empty() && !pool.has_closer {
        // Without a thread, the descriptor waits for the next one to be deferred.
        pool.has_closer = std::thread::Builder::new()
            .name("files-closer".into())
            .spawn(close_later)
            .is_ok();
    }
}

fn close_later() {
    loop {
        std::thread::sleep(RETRY_INTERVAL);
        let mut pool = POOL.lock();
        pool.close_unshared();
        if pool.files.is_empty() {
            pool.has_closer = false;
            return;
        }
    }
}

impl Pool {
    /// Closes each file that nothing else in this process has open or locked. What cannot be told now is kept for the next time.
    fn close_unshared(&mut self) {
        let ours: HashSet<RawFd> = self
            .files
            .iter()
            .map(|held| held.file.as_raw_fd())
            .collect();
        match open_files_except(&ours) {
            Ok(others) => {
                let is_shared = |held: &Deferred| match identity_of(held.file.as_raw_fd()) {
                    Ok(identity) => others.contains(&identity) || is_locked(&held.file),
                    Err(_) => true,
                };
                self.files.retain(is_shared);
            }
            // The system does not list a process's descriptors, so the locks themselves must tell.
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied
                ) =>
            {
                self.files.retain(|held| is_locked(&held.file));
            }
            Err(_) => {}
        }
        IS_IN_USE.store(!self.files.is_empty(), Relaxed);
    }
}

/// A file that cannot be read counts as a database, which at worst delays its closing.
fn has_database_header(file: &File) -> bool {
    let mut header = [0; SQLITE_HEADER.len()];
    file.read_at(&mut header, 0).is_err() || header == *SQLITE_HEADER
}

/// Whether anyone holds a lock on the file. Unlike `F_GETLK`, this shows the locks of our own process too.
fn is_locked(file: &File) -> bool {
    let mut lock = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and the pointer is to a live `flock`.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &raw mut lock) } == 0 {
        return lock.l_type != libc::F_UNLCK as libc::c_short;
    }
    // These mean that the question cannot be asked here. After any other failure the file may be locked.
    let number = io::Error::last_os_error().raw_os_error();
    !matches!(
        number,
        Some(libc::EINVAL | libc::ENOSYS | libc::ENOTSUP | libc::ENOLCK)
    )
}

fn open_files_except(excluded: &HashSet<RawFd>) -> io::Result<HashSet<Identity>> {
    let mut identities = HashSet::new();
    for entry in std::fs::read_dir(DESCRIPTOR_FOLDER)? {
        let Ok(descriptor) = entry?.file_name().to_string_lossy().parse() else {
            continue;
        };
        if excluded.contains(&descriptor) {
            continue;
        }
        match identity_of(descriptor) {
            Ok(identity) => identities.insert(identity),
            // It was closed after it was listed.
            Err(error) if error.raw_os_error() == Some(libc::EBADF) => continue,
            Err(error) => return Err(error),
        };
    }
    Ok(identities)
}

#[allow(
    clippy::unnecessary_cast,
    reason = "the fields' types differ between platforms"
)]
fn identity_of(descriptor: RawFd) -> io::Result<Identity> {
    let mut stat = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `fstat` takes any number, changes nothing, and has filled in `stat` when it succeeds.
    let stat = unsafe {
        if libc::fstat(descriptor, stat.as_mut_ptr()) != 0 {
            return Err(io::Error::last_os_error());
        }
        stat.assume_init()
    };
    Ok((stat.st_dev as u64, stat.st_ino as u64))
}
