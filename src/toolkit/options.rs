//! A toolkit's options, and the equipment that they make.

use serde_json::{Map, Value};

use crate::args::{Arg, Type, arguments};
use crate::error::Result;
use crate::files::{Checkpoints, GuardMode, Policy, ReadGuard, Root};
use crate::limits::Limits;
use crate::tools::{EditStyle, Equipment};

arguments! {
    #[doc = "`index.d.ts` says what each means."]
    pub struct Options {
        root: Option<String> = Arg::PAYLOAD,
        write: Option<bool> = Arg::FLAG,
        deny: Option<Vec<String>> = Arg::of(Type::Strings),
        read_guard: Option<GuardMode> = Arg::choice(&["strict", "changed", "off"]),
        edit_style: Option<EditStyle> = Arg::choice(&["replace", "patch"]),
        index: Option<bool> = Arg::FLAG,
        limits: Option<Map<String, Value>> = Arg::of(Type::Object),
    }
}

impl Options {
    pub fn equipment(&self) -> Result<Equipment> {
        let limits = self.limits.as_ref().map_or_else(|| Ok(Limits::default()), Limits::with)?;
        let policy = Policy { protect_git: true, ..Policy::default() };
        Ok(Equipment {
            root: Root::new(self.root.as_deref().unwrap_or("."), policy, self.deny.as_deref().unwrap_or_default())?,
            guard: ReadGuard::new(self.read_guard.unwrap_or_default()),
            checkpoints: Checkpoints::new(&limits),
            edit_style: self.edit_style.unwrap_or_default(),
            limits,
        })
    }
}
