//! Reports changes in folders. Only inotify has queued every change by the time the call that made it returns, which is
//! what lets a reader drain it and be sure. Elsewhere there is no watcher, and stamps are checked instead.

use std::ffi::OsString;

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
#[derive(Clone)]
pub enum Event {
    /// Some changes were not reported.
    Lost,
    /// The watched folder itself was moved, removed or given other permissions.
    Folder(i32),
    Entry {
        watch: i32,
        name: OsString,
        change: Change,
    },
}

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Appeared,
    MovedAway,
    Deleted,
    Modified,
}

pub use platform::Watcher;

#[cfg(target_os = "linux")]
mod platform {
    use std::ffi::OsStr;
    use std::fs::File;
    use std::io;
    use std::mem::MaybeUninit;
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::os::unix::ffi::OsStrExt;
    use std::sync::{Arc, OnceLock};

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::{Change, Event};
    use crate::error::IfFound;
    use crate::files::Folder;
    use crate::quota::{Quota, Share};

    /// ext4, XFS, Btrfs, tmpfs, F2FS, ZFS, overlayfs and bcachefs. Network and FUSE mounts change without telling.
    const LOCAL_FILE_SYSTEMS: [u32; 8] = [
        0xEF53,
        0x5846_5342,
        0x9123_683E,
        0x0102_1994,
        0xF2F5_2010,
        0x2FC1_2FC1,
        0x794C_7630,
        0xCA45_1A4E,
    ];
    /// A tree that changes faster than it can be drained is treated as an overflow.
    const MAX_EVENTS: usize = 100_000;

    pub struct Watcher {
        queue: OwnedFd,
        /// Signals when anything is mounted or unmounted, which inotify does not report.
        mounts: File,
        watches: Share,
        _instance: Share,
    }

    /// What all the feeds of this process may have. The rest is left for the host's own watchers and other programs.
    struct Quotas {
        watches: Arc<Quota>,
        instances: Arc<Quota>,
    }

    fn quotas() -> io::Result<&'static Quotas> {
        static QUOTAS: OnceLock<Quotas> = OnceLock::new();
        if let Some(known) = QUOTAS.get() {
            return Ok(known);
        }
        let watches = Quota::new(user_limit("watches", 8192)? / 2);
        let instances = Quota::new(user_limit("instances", 128)? / 4);
        Ok(QUOTAS.get_or_init(|| Quotas { watches, instances }))
    }

    /// A container may have a lower limit than the system.
    fn user_limit(what: &str, usual: usize) -> io::Result<usize> {
        let mut limits = Vec::new();
        for path in [
            format!("/proc/sys/fs/inotify/max_user_{what}"),
            format!("/proc/sys/user/max_inotify_{what}"),
        ] {
            let text = std::fs::read_to_string(path).if_found()?;
            if let Some(text) = text
                && let Ok(limit) = text.trim().parse::<usize>()
            {
                limits.push(limit);
            }
        }
        Ok(limits.into_iter().min().unwrap_or(usual))
    }

    impl Watcher {
        /// Whatever the reason for `None`, the caller checks stamps instead.
        pub fn new() -> Option<Self> {
            let quotas = quotas().ok()?;
            let mut instance = Share::of(&quotas.instances);
            if !instance.try_take_one() {
                return None;
            }
            Some(Self {
                queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
                mounts: File::open("/proc/self/mounts").ok()?,
                watches: Share::of(&quotas.watches),
                _instance: instance,
            })
        }

        /// `is_known` tells whether the folder had this watch already.
        pub fn add(&mut self, folder: &Folder, is_known: impl Fn(i32) -> bool) -> Option<i32> {
            let watch = self.add_watch(folder)?;
            if is_known(watch) || self.watches.try_take_one() {
                return Some(watch);
            }
            // This fails only when the system has dropped the watch already.
            let _ = inotify::remove_watch(&self.queue, watch);
            None
        }

        fn add_watch(&self, folder: &Folder) -> Option<i32> {
            let file_system = rustix::fs::fstatfs(folder.descriptor()).ok()?;
            if !LOCAL_FILE_SYSTEMS.contains(&(file_system.f_type as u32)) {
                return None;
            }
            // Closing after a write is the only sign of one made through a mapping.
            let content = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE;
            let names = WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE
                | WatchFlags::DELETE_SELF
                | WatchFlags::MOVE_SELF;
            let path = format!("/proc/self/fd/{}", folder.descriptor().as_raw_fd());
            inotify::add_watch(&self.queue, path, content | names).ok()
        }

        pub fn remove(&mut self, watch: i32) {
            self.watches.remove(1);
            // This fails only when the system has dropped the watch already.
            let _ = inotify::remove_watch(&self.queue, watch);
        }

        pub fn drain(&self) -> Vec<Event> {
            let mut polled = [
                PollFd::new(&self.queue, PollFlags::IN),
                PollFd::new(&self.mounts, PollFlags::PRI),
            ];
            let no_wait = Timespec::default();
            let result = rustix::io::retry_on_intr(|| poll(&mut polled, Some(&no_wait)));
            let [queue, mounts] = &polled;
            let mut events = Vec::new();
            if result.is_err() || !mounts.revents().is_empty() {
                events.push(Event::Lost);
            }
            if queue.revents().is_empty() {
                return events;
            }
            let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
            let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
            loop {
                match reader.next() {
                    Err(Errno::AGAIN) => return events,
                    Ok(event) if events.len() < MAX_EVENTS => events.push(translate(&event)),
                    _ => return vec![Event::Lost],
                }
            }
        }
    }

    fn translate(event: &inotify::Event) -> Event {
        let flags = event.events();
        if flags.intersects(ReadFlags::QUEUE_OVERFLOW) {
            return Event::Lost;
        }
        let change = if flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO) {
            Change::Appeared
        } else if flags.intersects(ReadFlags::MOVED_FROM) {
            Change::MovedAway
        } else if flags.intersects(ReadFlags::DELETE) {
            Change::Deleted
        } else {
            Change::Modified
        };
        match event.file_name() {
            Some(name) => Event::Entry {
                watch: event.wd(),
                name: OsStr::from_bytes(name.to_bytes()).to_owned(),
                change,
            },
            None => Event::Folder(event.wd()),
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub struct Watcher;

    impl Watcher {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn add(
            &mut self,
            _folder: &crate::files::Folder,
            _is_known: impl Fn(i32) -> bool,
        ) -> Option<i32> {
            None
        }

        pub fn remove(&mut self, _watch: i32) {}

        pub fn drain(&self) -> Vec<super::Event> {
            Vec::new()
        }
    }
}
