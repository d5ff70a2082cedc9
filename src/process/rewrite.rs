//! Decides whether a toolkit's command goes through `safe`.

use super::{Environment, Runner, Setup, find_program, safe};

impl Runner {
    /// The command with the `heavy` folders excluded, if it is a search that can safely be told so. `cwd` is relative
    /// to the root.
    pub fn rewrite(
        &self,
        command: &str,
        cwd: &str,
        heavy: &[&str],
        setup: &Setup,
    ) -> Option<String> {
        let settings = &self.settings;
        if !settings.safe_commands
            || !settings.shell.is_posix()
            || safe::names_heavy_folder(cwd, heavy)
        {
            return None;
        }
        let rewritten = safe::rewrite_excluding(command, heavy)?;
        // BusyBox's grep has no --exclude-dir.
        if rewritten.contains("--exclude-dir") && has_busybox_grep(&setup.env) {
            return None;
        }
        Some(rewritten)
    }
}

fn has_busybox_grep(env: &Environment) -> bool {
    let Some(grep) = find_program("grep", env) else {
        return false;
    };
    grep.canonicalize()
        .is_ok_and(|real| real.ends_with("busybox"))
}
