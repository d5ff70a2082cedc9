//! Follows a path one name at a time, links included, checking every name on the way.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use super::{Aliases, Intent, Place, Root, spelling};
use crate::error::{At, Code, Error, Result, UnlessRefused};
use crate::files::folder::{Folder, Kind};
use crate::text::{fold_spelling, quote};

const MAX_LINKS: usize = 40;

impl Root {
    /// The place need not exist.
    pub fn resolve(&self, path: &str, intent: Intent) -> Result<Place> {
        spelling::check_path(path)?;
        let trimmed = if self.policy.verbatim {
            path
        } else {
            path.trim()
        };
        if trimmed.len() < path.len() {
            let untrimmed = self.resolve_exact(path, Intent::Read).unless_refused()?;
            if untrimmed.is_some_and(|place| place.kind.is_some()) {
                return self.resolve_exact(path, intent);
            }
        }
        self.resolve_exact(trimmed, intent)
    }

    fn resolve_exact(&self, given: &str, intent: Intent) -> Result<Place> {
        let path = spelling::expand_home(given, &self.real)?;
        if self.policy.relative_only
            && !path
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(Code::OutsideRoot.error(format!(
                "{} is refused. Give a path relative to the root, without \"..\".",
                quote(given)
            )));
        }
        let mut trail = Trail {
            root: self,
            intent,
            at: self.real.clone(),
            kind: Some(Kind::Folder),
            todo: Vec::new(),
            links: 0,
        };
        trail.queue(&path, None);
        let followed = trail.follow();
        // Whatever went wrong outside is not reported, so nothing can be learnt about what is there.
        if !self.contains(&trail.at) {
            // The way to the root is no secret, and a failure there says nothing of where the path leads.
            if self.real.starts_with(&trail.at) {
                followed.unless_refused()?;
            }
            let root = self.real.display();
            return Err(Code::OutsideRoot.error(format!(
                "{} leads outside the root. Use a path inside {root}.",
                quote(given)
            )));
        }
        followed?;

        let place = self.place(trail.at, trail.kind);
        if trail.links > 0 && !self.deny.is_empty() {
            // A rule may spell the path through a link, as the caller did.
            let spelt = spelling::normalize(&self.real.join(&path));
            let mut names = spelt.ancestors().take_while(|name| self.contains(name));
            if let Some(name) = names.find(|name| {
                self.denies(
                    &self.show(name),
                    *name != spelt || place.kind == Some(Kind::Folder),
                )
            }) {
                return Err(super::denied(&self.show(name)));
            }
        }
        if self
            .denied_targets()?
            .iter()
            .any(|target| Path::new(&place.shown).starts_with(target))
        {
            return Err(super::denied(&place.shown));
        }
        let git = if self.policy.protect_git && intent != Intent::Read {
            self.git_target()?
        } else {
            None
        };
        if let Some(git) = git.filter(|git| {
            place.real.starts_with(git)
                || (intent == Intent::Unlink && git.starts_with(&place.real))
        }) {
            return Err(super::protected(&self.show(&git)));
        }
        if place.kind == Some(Kind::File)
            && !self.deny.is_empty()
            && let Some(stat) = place.stat()?
            && Aliases::of(self).hides(&stat)?
        {
            return Err(super::denied(&place.shown));
        }
        Ok(place)
    }
}

struct Step {
    name: OsString,
    /// The link whose target this name is part of.
    link: Option<String>,
}

struct Trail<'a> {
    root: &'a Root,
    intent: Intent,
    at: PathBuf,
    kind: Option<Kind>,
    /// The next name is last.
    todo: Vec<Step>,
    links: usize,
}

impl Trail<'_> {
    fn queue(&mut self, path: &Path, link: Option<String>) {
        for part in path.components() {
            if matches!(part, Component::Prefix(_) | Component::RootDir) {
                self.at.push(part);
            }
        }
        let names = path
            .components()
            .rev()
            .filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
        self.todo.extend(names.map(|part| Step {
            name: part.as_os_str().to_owned(),
            link: link.clone(),
        }));
    }

    fn follow(&mut self) -> Result<()> {
        let mut dangling = None;
        while let Some(Step { mut name, link }) = self.todo.pop() {
            if self.kind.is_some_and(|kind| kind != Kind::Folder) {
                return Err(Code::NotADirectory.error(format!(
                    "{} is a file, not a folder.",
                    self.root.show(&self.at)
                )));
            }
            if self.root.confined && spelling::is_remote(&self.at, &self.root.real) {
                break;
            }
            if name == ".." {
                self.at.pop();
                if self.kind.is_none() {
                    let metadata = self
                        .at
                        .metadata()
                        .at(&self.root.show(&self.at))
                        .unless_refused()?;
                    self.kind = metadata
                        .filter(|metadata| metadata.is_dir())
                        .map(|_| Kind::Folder);
                }
                continue;
            }
            spelling::check_name(&name)?;
            let parent_exists = self.kind.is_some();
            self.kind = if parent_exists {
                self.look_up(&mut name, link.is_none())?
            } else {
                None
            };
            self.at.push(name);
            dangling = dangling.or(link.filter(|_| self.kind.is_none() && self.root.confined));

            let is_last = self.todo.is_empty();
            if self.root.has_rules() && self.root.contains(&self.at) {
                self.root.permit(
                    &self.root.show(&self.at),
                    !is_last || self.kind == Some(Kind::Folder),
                    self.intent,
                )?;
            }
            if self.kind == Some(Kind::Link) && !(is_last && self.intent == Intent::Unlink) {
                self.enter_link()?;
            }
        }
        dangling.map_or(Ok(()), |link| Err(leads_nowhere(&link)))
    }

    /// What `name` is in the current folder. It is corrected to the spelling on disk.
    fn look_up(&self, name: &mut OsString, may_guess: bool) -> Result<Option<Kind>> {
        let path = self.at.join(&name);
        match std::fs::symlink_metadata(&path) {
            Ok(metadata) => {
                let kind = cap_std::fs::Metadata::from_just_metadata(metadata).file_type().into();
                let on_disk = spelling::name_on_disk(&path, kind, self.root.ignores_case);
                if let Some(real) = on_disk.map_err(|error| Error::io(&error, &self.root.show(&path)))? {
                    *name = real;
                }
                Ok(Some(kind))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => match self.look_alike(name)?.filter(|_| may_guess) {
                None => Ok(None),
                Some((real, kind)) if self.intent == Intent::Read => {
                    *name = real;
                    Ok(Some(kind))
                }
                Some((real, _)) => Err(Code::NotFound.error(format!(
                    "{} does not exist, but a name that only looks the same does. Did you mean {}? Copy that name exactly.",
                    self.root.show(&path),
                    self.root.show(&self.at.join(real))
                ))),
            },
            Err(error) => Err(Error::io(&error, &self.root.show(&path))),
        }
    }

    /// The one name here that differs from `name` only in how its accents and spaces are encoded.
    fn look_alike(&self, name: &OsStr) -> Result<Option<(OsString, Kind)>> {
        let Some(name) = name
            .to_str()
            .filter(|name| !name.is_ascii() || name.contains(' '))
        else {
            return Ok(None);
        };
        if self.root.policy.verbatim || !self.root.contains(&self.at) {
            return Ok(None);
        }
        let listing = Folder::open(&self.at)
            .and_then(|folder| folder.list())
            .at(&self.root.show(&self.at));
        let listing = listing.unless_refused()?.unwrap_or_default();
        let wanted = fold_spelling(name);
        let allowed = |name: &OsStr, kind| {
            !self
                .root
                .denies(&self.root.show(&self.at.join(name)), kind == Kind::Folder)
        };
        let mut alike = listing.iter().filter(|&(name, kind)| {
            fold_spelling(&name.to_string_lossy()) == wanted && allowed(name, kind)
        });
        match (alike.next(), alike.next()) {
            (Some((name, kind)), None) => Ok(Some((name.to_owned(), kind))),
            _ => Ok(None),
        }
    }

    fn enter_link(&mut self) -> Result<()> {
        let link = self.root.show(&self.at);
        self.links += 1;
        if self.links > MAX_LINKS {
            return Err(leads_nowhere(&link));
        }
        let target = std::fs::read_link(&self.at).at(&link)?;
        self.at.pop();
        self.kind = Some(Kind::Folder);
        self.queue(dunce::simplified(&target), Some(link));
        Ok(())
    }
}

fn leads_nowhere(link: &str) -> Error {
    Code::NotFound.error(format!(
        "{link} is a link that leads nowhere. Delete the link, or use another path."
    ))
}
