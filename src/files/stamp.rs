//! Tells whether a file or a folder has changed, without reading it. A failed system call counts as a change, which
//! sends the caller to the file itself.

use std::ffi::OsStr;
use std::fs::File;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::folder::Folder;

/// A second change within one tick of the file system's clock leaves the times as they were. Whole seconds mean a
/// coarse clock; FAT's ticks every two.
pub const TICK: Duration = Duration::from_millis(50);
const COARSE_TICK: Duration = Duration::from_millis(2100);

/// A hash of identity, size, and the times of the last write and the last change. The latter cannot be set back.
#[derive(Clone, Copy, Default)]
pub struct Stamp(u64);

struct Facts {
    numbers: [u64; 5],
    changed: Duration,
}

impl Facts {
    fn hash(&self) -> u64 {
        let numbers = self
            .numbers
            .into_iter()
            .chain([self.changed.as_nanos() as u64]);
        numbers.fold(0, |hash: u64, number| {
            (hash ^ number)
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
                .rotate_left(29)
        }) | 1
    }

    fn stamp(self) -> Stamp {
        let tick = if self.changed.subsec_nanos() == 0 {
            COARSE_TICK
        } else {
            TICK
        };
        let is_settled = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .is_ok_and(|now| now > self.changed + tick);
        Stamp(if is_settled { self.hash() } else { 0 })
    }
}

impl Stamp {
    /// Take it before reading. One taken just after a change vouches for nothing.
    pub fn of_file(file: &File) -> Self {
        platform::of_file(file)
            .map(Facts::stamp)
            .unwrap_or_default()
    }

    pub fn of_folder(folder: &Folder) -> Self {
        platform::of_folder(folder)
            .map(Facts::stamp)
            .unwrap_or_default()
    }

    pub fn vouches(self) -> bool {
        self.0 != 0
    }

    pub fn holds_for(self, folder: &Folder, name: &OsStr) -> bool {
        platform::of_name(folder, name).is_some_and(|facts| facts.hash() == self.0)
    }

    pub fn holds_for_folder(self, folder: &Folder) -> bool {
        platform::of_folder(folder).is_some_and(|facts| facts.hash() == self.0)
    }
}

#[cfg(unix)]
mod platform {
    use rustix::fs::{AtFlags, Stat};

    use super::{Duration, Facts, File, Folder, OsStr};

    #[allow(
        clippy::unnecessary_cast,
        reason = "the fields' types differ between platforms"
    )]
    fn facts(stat: Stat) -> Facts {
        let numbers = [
            stat.st_dev as u64,
            stat.st_ino as u64,
            stat.st_size as u64,
            stat.st_mtime as u64,
            stat.st_mtime_nsec as u64,
        ];
        Facts {
            numbers,
            changed: Duration::new(
                (stat.st_ctime as i64).max(0) as u64,
                stat.st_ctime_nsec as u32,
            ),
        }
    }

    pub fn of_file(file: &File) -> Option<Facts> {
        rustix::fs::fstat(file).ok().map(facts)
    }

    /// A folder of no size may be one of the kernel's own, whose entries come and go without a trace.
    pub fn of_folder(folder: &Folder) -> Option<Facts> {
        rustix::fs::fstat(&folder.dir)
            .ok()
            .filter(|stat| stat.st_size > 0)
            .map(facts)
    }

    pub fn of_name(folder: &Folder, name: &OsStr) -> Option<Facts> {
        rustix::fs::statat(&folder.dir, name, AtFlags::SYMLINK_NOFOLLOW)
            .ok()
            .map(facts)
    }
}

#[cfg(windows)]
mod platform {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Storage::FileSystem::{
        FILE_BASIC_INFO, FileBasicInfo, GetFileInformationByHandleEx,
    };

    use super::{Duration, Facts, File, Folder, OsStr};
    use crate::files::Stat;

    /// 1970, in the tenths of a microsecond since 1601 that Windows counts.
    const EPOCH: i64 = 116_444_736_000_000_000;

    pub fn of_file(file: &File) -> Option<Facts> {
        let (stat, mut info) = (Stat::of(file).ok()?, FILE_BASIC_INFO::default());
        // SAFETY: the handle is open, and the pointer and size describe `info`.
        unsafe {
            GetFileInformationByHandleEx(
                file.as_raw_handle(),
                FileBasicInfo,
                (&raw mut info).cast(),
                size_of::<FILE_BASIC_INFO>() as u32,
            )
        };
        // Left at zero by a failure, and by file systems that keep no such time.
        let changed = Duration::from_nanos(
            u64::try_from(info.ChangeTime - EPOCH)
                .ok()?
                .saturating_mul(100),
        );
        Some(Facts {
            numbers: [
                stat.identity.0,
                stat.identity.1,
                stat.size,
                info.LastWriteTime as u64,
                0,
            ],
            changed,
        })
    }

    /// Not every file system here updates a folder's times, so folders are always listed.
    pub fn of_folder(_folder: &Folder) -> Option<Facts> {
        None
    }

    pub fn of_name(folder: &Folder, name: &OsStr) -> Option<Facts> {
        of_file(&folder.open_file(name).ok()?)
    }
}
