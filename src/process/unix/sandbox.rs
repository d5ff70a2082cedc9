//! The sandbox, on Linux's Landlock.

use std::io;

use crate::process::Sandbox;

#[cfg(target_os = "linux")]
mod linux {
    use landlock::{
        ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
        RulesetCreated, RulesetCreatedAttr, RulesetError,
    };

    use crate::process::Sandbox;

    /// The first that covers TCP, in Linux 6.7.
    const VERSION: ABI = ABI::V4;
    const DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

    pub fn rules(sandbox: &Sandbox) -> Result<RulesetCreated, RulesetError> {
        let writes = AccessFs::from_write(VERSION);
        let mut rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(writes)?;
        if !sandbox.network {
            rules = rules.handle_access(AccessNet::from_all(VERSION))?;
        }
        let mut paths = sandbox.writable.iter().map(AsRef::as_ref).chain(DEVICES.map(std::path::Path::new));
        paths.try_fold(rules.create()?, |rules, path| {
            // A device made in a writable folder would be a way to write anywhere.
            let allowed = if path.is_dir() {
                writes & !(AccessFs::MakeBlock | AccessFs::MakeChar)
            } else {
                writes & AccessFs::from_file(VERSION)
            };
            // What has gone since it was named is simply not writable.
            match PathFd::new(path) {
                Ok(handle) => rules.add_rule(PathBeneath::new(handle, allowed)),
                Err(_) => Ok(rules),
            }
        })
    }
}

pub fn sandbox_supported() -> bool {
    #[cfg(target_os = "linux")]
    return linux::rules(&Sandbox::default()).is_ok();
    #[cfg(not(target_os = "linux"))]
    false
}

/// Landlock restricts a whole thread for good, and its children inherit that. So `spawn` runs on a thread made for it.
pub fn inside<T: Send>(sandbox: &Sandbox, spawn: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    #[cfg(target_os = "linux")]
    return std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || {
            linux::rules(sandbox).and_then(landlock::RulesetCreated::restrict_self).map_err(io::Error::other)?;
            spawn()
        })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    #[cfg(not(target_os = "linux"))]
    {
        let _ = (sandbox, spawn);
        Err(io::ErrorKind::Unsupported.into())
    }
}
