//! The zip around an Office file: its parts, and the relations that lead from one to another.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use zip::ZipArchive;
use zip::result::ZipError;

use super::xml::{Event, Part};
use crate::documents::budget::{Use, inflated};
use crate::documents::{Budget, damaged, locked};
use crate::error::Result;
use crate::text::Encoding;

const MAX_RELATIONS: usize = 500_000;
const MAX_NAME_BYTES: usize = 512;

pub struct Package<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// By folded name.
    entries: HashMap<String, usize>,
    pub budget: &'a Budget<'a>,
    limit: usize,
    unpacked: usize,
}

pub struct Relation {
    pub id: String,
    /// The last word of its type.
    pub kind: String,
    pub target: String,
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8], budget: &'a Budget<'a>) -> Result<Self> {
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let entries = (0..zip.len())
            .filter_map(|index| Some((fold(&zip.name_for_index(index)?.ok()?), index)))
            .collect();
        Ok(Self {
            zip,
            entries,
            budget,
            limit: budget.inflation(bytes.len()),
            unpacked: 0,
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(&fold(name))
    }

    /// The name of the part that everything else hangs from. Empty if there is none.
    pub fn main(&mut self) -> Result<String> {
        let declared = self
            .relations("")?
            .into_iter()
            .find(|relation| relation.kind == "officeDocument");
        let usual = || {
            [
                "word/document.xml",
                "xl/workbook.xml",
                "ppt/presentation.xml",
            ]
            .into_iter()
            .find(|name| self.has(name))
        };
        Ok(declared.map_or_else(
            || usual().unwrap_or_default().into(),
            |relation| relation.target,
        ))
    }

    pub fn part(&mut self, name: &str) -> Result<Part> {
        let index = *self
            .entries
            .get(&fold(name))
            .ok_or_else(|| damaged(format!("{name} is missing")))?;
        let mut bytes = Vec::new();
        self.unpack(index, |block| bytes.extend_from_slice(block))?;
        let xml = String::from_utf8(bytes).unwrap_or_else(|error| {
            Encoding::of(error.as_bytes())
                .decode(error.as_bytes())
                .into()
        });
        Ok(Part {
            name: name.into(),
            xml,
        })
    }

    /// Unpacks each entry that `is_wanted` by its folded name, for a caller that only looks.
    pub fn scan(
        &mut self,
        is_wanted: impl Fn(&str) -> bool,
        mut visit: impl FnMut(&str, &[u8]),
    ) -> Result<()> {
        // By index, since two entries may fold to one name.
        for index in 0..self.zip.len() {
            let name = self
                .zip
                .name_for_index(index)
                .and_then(|name| name.ok())
                .map(|name| fold(&name))
                .unwrap_or_default();
            if is_wanted(&name) {
                self.unpack(index, |block| visit(&name, block))?;
            }
        }
        Ok(())
    }

    /// The size that an entry declares may be false, so what comes out is counted too.
    fn unpack(&mut self, index: usize, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let mut entry = self.zip.by_index(index).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => locked(),
            other => damaged(other),
        })?;
        if entry.size() > self.limit.saturating_sub(self.unpacked) as u64 {
            return Err(inflated(self.limit));
        }
        let mut block = [0; 32 * 1024];
        loop {
            self.budget.check()?;
            let length = entry.read(&mut block).map_err(damaged)?;
            self.unpacked += length;
            self.budget
                .use_memory(Use::Parsing, self.unpacked.min(self.limit))?;
            match length {
                0 => return Ok(()),
                _ if self.unpacked > self.limit => return Err(inflated(self.limit)),
                _ => visit(&block[..length]),
            }
        }
    }

    /// Where each of a part's relations leads, by its id.
    pub fn targets(&mut self, from: &str) -> Result<HashMap<String, String>> {
        Ok(self
            .relations(from)?
            .into_iter()
            .map(|relation| (relation.id, relation.target))
            .collect())
    }

    /// Those that lead from a part to others in the package.
    pub fn relations(&mut self, from: &str) -> Result<Vec<Relation>> {
        let (name, mut found) = (relations_of(from), Vec::new());
        if !self.has(&name) {
            return Ok(found);
        }
        self.part(&name)?.walk(self.budget, |event| {
            if let Event::Open("Relationship", tag) = event
                && let (Some(id), Some(kind), Some(target)) =
                    (tag.get("Id"), tag.get("Type"), tag.get("Target"))
                && tag.get("TargetMode").as_deref() != Some("External")
            {
                let target = join(from, &target);
                if found.len() == MAX_RELATIONS || target.len() > MAX_NAME_BYTES {
                    return Err(damaged(format!("{name} is absurdly large")));
                }
                found.push(Relation {
                    id,
                    kind: kind.rsplit('/').next().unwrap_or_default().into(),
                    target,
                });
            }
            Ok(())
        })?;
        Ok(found)
    }
}

pub fn relations_of(part: &str) -> String {
    let (folder, name) = part.rsplit_once('/').unwrap_or(("", part));
    format!("{folder}/_rels/{name}.rels")
}

/// Part names ignore case, and some writers use backslashes or a leading slash.
pub fn fold(name: &str) -> String {
    name.replace('\\', "/")
        .replace("%20", " ")
        .trim_start_matches('/')
        .to_ascii_lowercase()
}

fn join(from: &str, target: &str) -> String {
    let mut segments: Vec<_> = if target.starts_with('/') {
        Vec::new()
    } else {
        from.split('/').collect()
    };
    segments.pop();
    for segment in target.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}
