//! The skills that the host offers: folders that hold a `SKILL.md`. They are listed once, when the toolkit is made, and
//! an id is only ever looked up in that list.

use std::path::Path;

use crate::cancel::Cancel;
use crate::error::{At, Code, Error, Result, UnlessRefused};
use crate::files::walk::{Depth, Skip, Walk};
use crate::files::{Intent, Place, Policy, Root, read};
use crate::limits::MIB;
use crate::text::{Encoding, clip_around, did_you_mean, quote};

const MAX_DESCRIPTION_CHARS: usize = 1024;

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
    fn open(id: String, folder: &Path, deny: &[String]) -> Result<Self> {
        let mut skill = Self {
            id,
            description: String::new(),
            root: Root::new(&folder.to_string_lossy(), Policy::default(), deny)?,
        };
        skill.description = description(&skill.text()?);
        Ok(skill)
    }

    pub fn text(&self) -> Result<String> {
        let bytes = read::whole(&self.root.resolve("SKILL.md", Intent::Read)?, MIB)?;
        Ok(Encoding::of(&bytes).decode(&bytes).into_owned())
    }
}

impl Skills {
    /// A folder that does not exist has no skills. Of two skills with one id, the first counts.
    pub fn find(folders: &[String], deny: &[String]) -> Result<Self> {
        let mut found = Self::default();
        for folder in folders {
            let metadata = Path::new(folder).metadata().at(folder);
            if metadata.unless_refused()?.is_some() {
                found.add_folder(Root::new(folder, Policy::default(), deny)?, deny)?;
            }
        }
        Ok(found)
    }

    fn add_folder(&mut self, folder: Root, deny: &[String]) -> Result<()> {
        let never = Cancel::default();
        for entry in Walk::new(&folder, &folder.top(), Skip::NOTHING, Depth(1), &never)? {
            if self.get(&entry.path).is_ok() {
                continue;
            }
            let path = folder.path().join(&entry.path);
            if let Some(skill) = Skill::open(entry.path, &path, deny).unless_refused()? {
                self.skills.push(skill);
            }
        }
        self.folders.push(folder);
        Ok(())
    }

    pub fn all(&self) -> &[Skill] {
        &self.skills
    }

    pub fn get(&self, id: &str) -> Result<&Skill> {
        if let Some(skill) = self.skills.iter().find(|skill| skill.id == id) {
            return Ok(skill);
        }
        let ids: Vec<&str> = self.skills.iter().map(|skill| skill.id.as_str()).collect();
        let hint = did_you_mean(id, ids.iter().copied());
        let known = if ids.is_empty() {
            "There are none.".into()
        } else {
            format!("The ids are {}.", ids.join(", "))
        };
        Err(Code::NotFound.error(format!("There is no skill {}.{hint} {known}", quote(id))))
    }

    /// The folders in which `read_file` may read.
    pub fn roots(&self) -> impl Iterator<Item = &Root> {
        let of_skills = self.skills.iter().map(|skill| &skill.root);
        of_skills.chain(&self.folders)
    }

    /// Gives a path that the toolkit's root refused a second chance, inside the skills' folders.
    pub fn resolve(&self, path: &str, refusal: Error) -> Result<Place> {
        if refusal.code != Code::OutsideRoot || !Path::new(path.trim()).is_absolute() {
            return Err(refusal);
        }
        for root in self.roots() {
            match root.resolve(path, Intent::Read) {
                Err(error) if error.code == Code::OutsideRoot => {}
                result => return result.map(Place::shown_in_full),
            }
        }
        Err(refusal)
    }
}

/// Front matter is often not valid YAML, with a colon in an unquoted description, so it is read by its layout.
fn description(text: &str) -> String {
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut lines = text.lines();
    if !lines.next().is_some_and(is_fence) {
        return String::new();
    }
    let mut lines = lines.take_while(|line| !is_fence(line));
    let Some(first) = lines.find_map(|line| line.strip_prefix("description:")) else {
        return String::new();
    };

    let mut words = Vec::new();
    // `>` and `|` only announce the lines below.
    if !first.trim_start().starts_with(['>', '|']) {
        words.extend(first.split_whitespace());
    }
    for line in lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t'])) {
        words.extend(line.split_whitespace());
    }
    clip_around(&unquoted(words.join(" ")), 0, MAX_DESCRIPTION_CHARS).into_owned()
}

fn unquoted(text: String) -> String {
    if let Some(rest) = text.strip_prefix('\'')
        && let Some(inner) = rest.strip_suffix('\'')
    {
        return inner.replace("''", "'");
    }
    serde_json::from_str(&text).unwrap_or(text)
}
