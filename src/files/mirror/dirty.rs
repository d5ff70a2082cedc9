//! The entries that a scan must look at, as a tree of names.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

#[derive(Default)]
pub struct Dirty {
    pub names: BTreeMap<OsString, Dirty>,
    /// Something happened to this entry itself, so a file is read even if its fingerprint is the same.
    pub is_touched: bool,
    /// A folder here may be another one than before, or may have lost its watch. It is listed again.
    pub is_replaced: bool,
    /// The name was made since the last scan.
    pub has_appeared: bool,
}

impl Dirty {
    /// The mark for `path`, which is relative. Every name on the way is looked at too.
    pub fn at(&mut self, path: &Path) -> &mut Self {
        let mut dirty = self;
        for name in path {
            dirty = dirty.names.entry(name.to_owned()).or_default();
        }
        dirty
    }
}
