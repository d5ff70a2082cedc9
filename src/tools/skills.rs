//! The skills that the host offers: folders that hold a `SKILL.md`. They are listed once, when the toolkit is made, and
//! an id is only ever looked up in that list.

use std::path::Path;

use crate::cancel::Cancel;
use crate::error::{At, Code, Error, Result, UnlessRefused};
use crate::files::walk::{Depth, Skip, Walk};
use crate::files::{Intent, Place, Policy, Root, read};
use crate::limits::MIB;
use crate::text::{Encoding, clip_around, did_you_mean, quote};

#[derive(Default)]
pub struct Skills {
    skills: Vec<Skill>,
    folders: Vec<Root>,
}

pub struct Skill {
    pub id: String,
    pub description: String,
    /// Its own, because a skill's folder is often a link to somewhere else.
    pub root: Root,
}

impl Skill {
    pub fn text(&self) -> Result<String> {
        let bytes = read::whole(&self.root.resolve("SKILL.md", Intent::Read)?, MIB)?;
        Ok(Encoding::of(&bytes).decode(&bytes).into_owned())
    }
}

impl Skills {
    /// A folder that does not exist has no skills. Of two skills with one id, the first counts.
    pub fn find(folders: &[String], deny: &[String]) -> Result<Self> {
        let (mut found, never) = (Self::default(), Cancel::default());
        for folder in folders {
            if Path::new(folder)
                .metadata()
                .at(folder)
                .unless_refused()?
                .is_none()
            {
                continue;
            }
            let folder = Root::new(folder, Policy::default(), deny)?;
            for entry in Walk::new(&folder, &folder.top(), Skip::NOTHING, Depth(1), &never)? {
                let path = folder.path().join(&entry.path);
                let Some(root) =
                    Root::new(&path.to_string_lossy(), Policy::default(), deny).unless_refused()?
                else {
                    continue;
                };
                let skill = Skill {
                    id: entry.path,
                    description: String::new(),
                    root,
                };
                if let Some(text) = skill.text().unless_refused()?
                    && found.get(&skill.id).is_err()
                {
                    found.skills.push(Skill {
                        description: description(&text),
                        ..skill
                    });
                }
            }
            found.folders.push(folder);
        }
        Ok(found)
    }

    pub fn all(&self) -> &[Skill] {
        &self.skills
    }

    pub fn get(&self, id: &str) -> Result<&Skill> {
        self.skills
            .iter()
            .find(|skill| skill.id == id)
            .ok_or_else(|| {
                let ids = || self.skills.iter().map(|skill| skill.id.as_str());
                let known = if self.skills.is_empty() {
                    "There are none.".into()
                } else {
                    format!("The ids are {}.", ids().collect::<Vec<_>>().join(", "))
                };
                Code::NotFound.error(format!(
                    "There is no skill {}.{} {known}",
                    quote(id),
                    did_you_mean(id, ids())
                ))
            })
    }

    /// Gives a path that the toolkit's root refused a second chance, inside the skills' folders.
    pub fn resolve(&self, path: &str, refusal: Error) -> Result<Place> {
        if refusal.code != Code::OutsideRoot || !Path::new(path.trim()).is_absolute() {
            return Err(refusal);
        }
        let roots = self
            .skills
            .iter()
            .map(|skill| &skill.root)
            .chain(&self.folders);
        let mut tries =
            roots.map(|root| root.resolve(path, Intent::Read).map(Place::shown_in_full));
        tries
            .find(|result| {
                !matches!(
                    result,
                    Err(Error {
                        code: Code::OutsideRoot,
                        ..
                    })
                )
            })
            .unwrap_or(Err(refusal))
    }
}

/// Front matter is often not valid YAML, with a colon in an unquoted description, so it is read by its layout.
fn description(text: &str) -> String {
    let mut lines = text.lines();
    let is_fence = |line: &str| line.trim_end() == "---";
    let has_front_matter = lines.next().is_some_and(is_fence);
    let mut lines = lines.take_while(|line| has_front_matter && !is_fence(line));
    let Some(first) = lines
        .find_map(|line| line.strip_prefix("description:"))
        .map(str::trim)
    else {
        return String::new();
    };
    let first = if first.starts_with(['>', '|']) {
        ""
    } else {
        first
    };
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let joined = std::iter::once(first)
        .chain(rest)
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ");
    let single_quoted = joined
        .strip_prefix('\'')
        .and_then(|inner| inner.strip_suffix('\''))
        .map(|inner| inner.replace("''", "'"));
    clip_around(
        &single_quoted
            .or_else(|| serde_json::from_str(&joined).ok())
            .unwrap_or(joined),
        0,
        1024,
    )
    .into_owned()
}
