//! Which tools a toolkit may run right now.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Code, Result};
use crate::tools::{Category, EditStyle, Effect, Equipment, Need, Tool};

#[derive(Clone)]
pub struct Access {
    rights: Arc<Rights>,
    /// A sub-task never has more than its parent has at the moment.
    parent: Option<Arc<Rights>>,
    only_reads: bool,
    pub spawns: bool,
    pub has_skills: bool,
    pub is_lazy: bool,
}

struct Rights {
    write: AtomicBool,
    exec: AtomicBool,
}

impl Access {
    pub fn new(write: bool, exec: bool) -> Self {
        let rights = Arc::new(Rights {
            write: write.into(),
            exec: exec.into(),
        });
        Self {
            rights,
            parent: None,
            only_reads: false,
            spawns: false,
            has_skills: false,
            is_lazy: false,
        }
    }

    pub fn for_sub_task(&self, only_reads: bool) -> Self {
        Self {
            rights: Self::new(true, true).rights,
            parent: Some(self.rights.clone()),
            only_reads,
            spawns: false,
            ..*self
        }
    }

    pub fn is_sub_task(&self) -> bool {
        self.parent.is_some()
    }

    pub fn set(&self, write: Option<bool>, exec: Option<bool>) {
        for (right, wanted) in [(&self.rights.write, write), (&self.rights.exec, exec)] {
            wanted
                .into_iter()
                .for_each(|wanted| right.store(wanted, Relaxed));
        }
    }

    pub fn may_write(&self) -> bool {
        self.has(|rights| &rights.write)
    }

    fn has(&self, right: fn(&Rights) -> &AtomicBool) -> bool {
        std::iter::once(&self.rights)
            .chain(&self.parent)
            .all(|rights| right(rights).load(Relaxed))
    }

    pub fn check(&self, tool: &Tool, kit: &Equipment) -> Result<()> {
        let refuse = |why: &str| {
            Err(Code::NotAllowed.error(format!("{} is switched off: {why}", tool.name)))
        };
        let (option, instead) = match tool.needs {
            _ if self.only_reads
                && (tool.effect == Effect::Write || tool.category == Category::Commands) =>
            {
                return refuse("an explore task only reads. Report what you would do instead.");
            }
            Need::Tasks if self.is_sub_task() => {
                return refuse("a task cannot start another. Do the job yourself.");
            }
            Need::Write | Need::Editing(_) if !self.may_write() => {
                ("write: true", "Say what you would change instead.")
            }
            Need::Editing(EditStyle::Patch) if kit.edit_style != EditStyle::Patch => {
                ("editStyle: 'patch'", "Use edit_file.")
            }
            Need::Editing(EditStyle::Replace) if kit.edit_style != EditStyle::Replace => {
                ("editStyle: 'replace'", "Use apply_patch.")
            }
            Need::Exec if !self.has(|rights| &rights.exec) => {
                ("exec: true", "Say what you would run instead.")
            }
            Need::Store if kit.store.is_none() => ("kv: true", "Go on without it."),
            Need::Skills if !self.has_skills => ("skills", "Go on without it."),
            Need::Tasks if !self.spawns => ("spawnTask", "Do the job yourself."),
            Need::LazyTools if !self.is_lazy => {
                ("lazyTools: true", "Every tool is loaded already.")
            }
            _ => return Ok(()),
        };
        refuse(&format!("the host has not set {option}. {instead}"))
    }
}
