//! Limits where a command may write, and whether it may use TCP. It needs Linux's Landlock, so there is no sandbox on
//! other systems.

use std::io;

use crate::process::Sandbox;

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::io;

    use landlock::{
        ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, PathBeneath, Ruleset,
        RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
    };
    use rustix::fs::{Mode, OFlags};

    use crate::error::IfFound;
    use crate::process::Sandbox;

    /// The first that covers TCP, in Linux 6.7.
    const VERSION: ABI = ABI::V4;
    const DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

    fn ruleset(sandbox: &Sandbox) -> Result<Ruleset, RulesetError> {
        let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let rules = rules.handle_access(AccessFs::from_write(VERSION))?;
        if sandbox.network {
            Ok(rules)
        } else {
            rules.handle_access(AccessNet::from_all(VERSION))
        }
    }

    /// Asks only for the kernel's version of Landlock, which needs no descriptor.
    pub fn is_supported() -> bool {
        ruleset(&Sandbox::default()).is_ok()
    }

    pub fn rules(sandbox: &Sandbox) -> io::Result<RulesetCreated> {
        let writes = AccessFs::from_write(VERSION);
        let mut rules = ruleset(sandbox)
            .and_then(Ruleset::create)
            .map_err(io::Error::other)?;
        let writable = sandbox.writable.iter().map(AsRef::as_ref);
        for path in writable.chain(DEVICES.map(std::path::Path::new)) {
            let handle = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
            // What has gone since it was named is simply not writable.
            let Some(handle) = handle.map(File::from).map_err(io::Error::from).if_found()? else {
                continue;
            };
            // A device made in a writable folder would be a way to write anywhere.
            let allowed = if handle.metadata()?.is_dir() {
                writes & !(AccessFs::MakeBlock | AccessFs::MakeChar)
            } else {
                writes & AccessFs::from_file(VERSION)
            };
            rules = rules
                .add_rule(PathBeneath::new(handle, allowed))
                .map_err(io::Error::other)?;
        }
        Ok(rules)
    }
}

pub fn sandbox_supported() -> bool {
    #[cfg(target_os = "linux")]
    return linux::is_supported();
    #[cfg(not(target_os = "linux"))]
    false
}

/// Landlock restricts a whole thread for good, and its children inherit that. So `spawn` runs on a thread made for it.
pub fn inside<T: Send>(
    sandbox: &Sandbox,
    spawn: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    #[cfg(target_os = "linux")]
    return std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || {
            let rules = linux::rules(sandbox)?;
            rules.restrict_self().map_err(io::Error::other)?;
            spawn()
        })?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    #[cfg(not(target_os = "linux"))]
    {
        let _ = (sandbox, spawn);
        Err(io::ErrorKind::Unsupported.into())
    }
}
