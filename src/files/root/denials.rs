//! Tells which of many paths `deny` covers, for code that learns of paths without resolving them.

use std::path::Path;

use super::{Aliases, Root};
use crate::error::{Result, UnlessRefused};

/// One of these lasts for one call.
pub struct Denials<'a> {
    root: &'a Root,
    aliases: Aliases<'a>,
    /// What denied links lead to, once that is known.
    targets: Option<Vec<String>>,
}

impl<'a> Denials<'a> {
    pub fn of(root: &'a Root) -> Self {
        Self {
            root,
            aliases: Aliases::of(root),
            targets: None,
        }
    }

    /// The path need not exist. What cannot be checked counts as denied.
    pub fn covers(&mut self, real: &Path, is_folder: bool) -> bool {
        !self.root.deny.is_empty() && self.check(real, is_folder).unwrap_or(true)
    }

    fn check(&mut self, real: &Path, is_folder: bool) -> Result<bool> {
        let root = self.root;
        let targets = match &mut self.targets {
            Some(targets) => targets,
            none => none.insert(root.denied_targets()?),
        };
        for path in real.ancestors().take_while(|path| root.contains(path)) {
            let shown = root.show(path);
            if root.denies(&shown, is_folder || path != real) || targets.contains(&shown) {
                return Ok(true);
            }
        }
        let stat = root.place(real.to_owned(), None).stat();
        match stat.unless_refused()?.flatten() {
            Some(stat) if stat.shared().is_some() => self.aliases.is_denied(&stat),
            _ => Ok(false),
        }
    }
}
