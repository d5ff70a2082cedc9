//! Which tools a toolkit offers right now.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Code, Result};
use crate::tools::{EditStyle, Equipment, Need, Tool};

pub struct Access {
    pub write: AtomicBool,
}

impl Access {
    pub fn check(&self, tool: &Tool, kit: &Equipment) -> Result<()> {
        let (option, instead) = match tool.needs {
            Need::Write | Need::Editing(_) if !self.write.load(Relaxed) => {
                ("write: true", "Say what you would change instead.")
            }
            Need::Editing(EditStyle::Patch) if kit.edit_style != EditStyle::Patch => {
                ("editStyle: 'patch'", "Use edit_file.")
            }
            Need::Editing(EditStyle::Replace) if kit.edit_style != EditStyle::Replace => {
                ("editStyle: 'replace'", "Use apply_patch.")
            }
            _ => return Ok(()),
        };
        Err(Code::NotAllowed.error(format!("{} is switched off: the host has not set {option}. {instead}", tool.name)))
    }
}
