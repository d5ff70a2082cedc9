//! `posix_spawn`. The standard library would fork to start a new session, which takes time in proportion to the host's
//! memory, and would pass on the signals that Node ignores.

use std::ffi::{CString, c_char, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;

use rustix::process::Pid;

use crate::process::{Environment, Launch};

#[cfg(target_os = "linux")]
const NEW_SESSION: c_int = libc::POSIX_SPAWN_SETSID as c_int;
/// `POSIX_SPAWN_SETSID`, and `POSIX_SPAWN_CLOEXEC_DEFAULT` because pipes cannot be made close-on-exec atomically here.
#[cfg(not(target_os = "linux"))]
const NEW_SESSION: c_int = 0x0400 | 0x4000;

unsafe extern "C" {
    /// In glibc 2.29, musl 1.1.24 and macOS 10.15.
    fn posix_spawn_file_actions_addchdir_np(
        actions: *mut libc::posix_spawn_file_actions_t,
        path: *const c_char,
    ) -> c_int;
}

/// `stdio` gives the child's first three descriptors; `None` is `/dev/null`.
pub fn spawn(
    launch: &Launch,
    env: &Environment,
    stdio: [Option<BorrowedFd>; 3],
) -> io::Result<Pid> {
    let program = CString::new(launch.program.as_os_str().as_bytes())?;
    let cwd = CString::new(launch.cwd.as_os_str().as_bytes())?;
    let args = std::iter::once(Ok(program.clone()))
        .chain(launch.args.iter().map(|arg| CString::new(arg.as_str())));
    let args = args.collect::<Result<Vec<_>, _>>()?;
    let env = env
        .iter()
        .map(|(name, value)| CString::new([name, "=", value].concat()))
        .collect::<Result<Vec<_>, _>>()?;
    let pointers = |strings: &[CString]| -> Vec<*mut c_char> {
        strings
            .iter()
            .map(|string| string.as_ptr().cast_mut())
            .chain([std::ptr::null_mut()])
            .collect()
    };
    let (argv, envp) = (pointers(&args), pointers(&env));
    let check = |code: c_int| {
        if code == 0 {
            Ok(())
        } else {
            Err(io::Error::from_raw_os_error(code))
        }
    };

    let (mut actions, mut attributes, mut signals) = (
        MaybeUninit::uninit(),
        MaybeUninit::uninit(),
        MaybeUninit::uninit(),
    );
    let (actions, attributes, signals) = (
        actions.as_mut_ptr(),
        attributes.as_mut_ptr(),
        signals.as_mut_ptr(),
    );
    let mut pid = 0;
    // SAFETY: each structure is initialised before use and destroyed once. The strings, the null-terminated arrays
    // that point to them and the descriptors all outlive the calls.
    unsafe {
        check(libc::posix_spawn_file_actions_init(actions))?;
        let result = check(libc::posix_spawnattr_init(attributes)).and_then(|()| {
            let mut start = || {
                for (target, source) in (0..).zip(stdio) {
                    check(match source {
                        Some(source) => libc::posix_spawn_file_actions_adddup2(
                            actions,
                            source.as_raw_fd(),
                            target,
                        ),
                        None => libc::posix_spawn_file_actions_addopen(
                            actions,
                            target,
                            c"/dev/null".as_ptr(),
                            libc::O_RDWR,
                            0,
                        ),
                    })?;
                }
                check(posix_spawn_file_actions_addchdir_np(actions, cwd.as_ptr()))?;
                libc::sigemptyset(signals);
                check(libc::posix_spawnattr_setsigmask(attributes, signals))?;
                libc::sigfillset(signals);
                check(libc::posix_spawnattr_setsigdefault(attributes, signals))?;
                let flags =
                    NEW_SESSION | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK;
                check(libc::posix_spawnattr_setflags(
                    attributes,
                    flags as libc::c_short,
                ))?;
                check(libc::posix_spawn(
                    &raw mut pid,
                    program.as_ptr(),
                    actions,
                    attributes,
                    argv.as_ptr(),
                    envp.as_ptr(),
                ))
            };
            let result = start();
            libc::posix_spawnattr_destroy(attributes);
            result
        });
        libc::posix_spawn_file_actions_destroy(actions);
        result?;
    }
    Pid::from_raw(pid).ok_or_else(|| io::Error::other("no process was started"))
}
