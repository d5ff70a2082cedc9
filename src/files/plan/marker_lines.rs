//! Tells the patch parser whether a file has a line that looks like one of a patch's markers, as a page about patches
//! does. It is asked only about an indented marker, so most patches cost no read here.

use std::collections::{HashMap, HashSet};

use super::Planner;
use crate::edit::patch::is_marker;
use crate::error::{Result, UnlessRefused};
use crate::files::{Intent, read};
use crate::memory::Reservation;
use crate::text::{Hint, decode};

pub struct MarkerLines<'a> {
    planner: &'a Planner<'a>,
    /// `None` for a file that cannot be read as text.
    files: HashMap<String, Option<HashSet<u128>>>,
}

impl<'a> MarkerLines<'a> {
    pub fn new(planner: &'a Planner<'a>) -> Self {
        Self {
            planner,
            files: HashMap::new(),
        }
    }

    /// In doubt the answer is yes: context that is wrong only misses, while a header that is wrong may delete a file.
    pub fn has(&mut self, path: &str, line: &str) -> Result<bool> {
        if !self.files.contains_key(path) {
            let markers = self.markers_in(path).unless_refused()?;
            self.files.insert(path.to_owned(), markers.flatten());
        }
        let markers = self.files[path].as_ref();
        Ok(markers.is_none_or(|markers| markers.contains(&hash_of(line))))
    }

    fn markers_in(&self, path: &str) -> Result<Option<HashSet<u128>>> {
        let planner = self.planner;
        let place = planner.root.resolve(path, Intent::Read)?;
        let size = place.stat()?.map_or(0, |stat| stat.size as usize);
        let mut memory = Reservation::default();
        memory.grow_to(2 * size.min(planner.limits.edit_bytes), planner.cancel)?;
        let bytes = read::whole(&place, planner.limits.edit_bytes)?;
        let Some(decoded) = decode(&bytes, Hint::given(planner.encoding)) else {
            return Ok(None);
        };
        let markers = decoded.text.lines().filter(|line| is_marker(line));
        Ok(Some(markers.map(hash_of).collect()))
    }
}

fn hash_of(line: &str) -> u128 {
    crate::files::hash(line.trim().as_bytes())
}
