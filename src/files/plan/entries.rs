//! Plans that make, delete, move or change the mode of an entry, without regard to its content.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::expectation::{Expectation, Scope};
use super::{Before, Change, Plan, Planner, present};
use crate::error::{At, Code, Error, Result, UnlessRefused};
use crate::files::lock::Lock;
use crate::files::{Intent, Kind, Place, mode, names_folder, read};
use crate::memory::Reservation;

/// A deleted file up to this size is shown in the diff.
const MAX_SHOWN_BYTES: usize = 1024 * 1024;

#[derive(Serialize, JsonSchema)]
pub struct MkdirResult {
    pub path: String,
    pub created: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct DeleteResult {
    pub path: String,
    pub deleted: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct MoveResult {
    pub from: String,
    pub to: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ModeResult {
    pub path: String,
    /// In octal.
    pub mode: String,
}

impl Planner<'_> {
    pub async fn make_folder(&self, path: &str) -> Result<(Plan, MkdirResult)> {
        let place = self.root.resolve(path, Intent::Change)?;
        self.root.permit(&place.shown, true, Intent::Change)?;
        let lock = Lock::on(&[&place], self.cancel).await?;
        let created = match place.stat()? {
            Some(stat) if stat.kind != Kind::Folder => {
                return Err(Code::AlreadyExists.error(format!(
                    "{} is a file. Choose another name for the folder.",
                    place.shown
                )));
            }
            found => found.is_none(),
        };
        let made = MkdirResult {
            path: place.shown.clone(),
            created,
        };
        let mut plan = Plan::new(Vec::new(), lock, Reservation::default());
        if created {
            plan.changes.push(Change::MakeFolder(place));
        } else {
            plan.expectations
                .extend(Expectation::of(&place, Scope::KindAndMode)?);
        }
        Ok((plan, made))
    }

    pub async fn delete(&self, path: &str, recursive: bool) -> Result<(Plan, DeleteResult)> {
        let place = self.entry(path, "deleted")?;
        let lock = Lock::on(&[&place], self.cancel).await?;
        let place = present(&place)?;
        let before = match read::whole(&place, MAX_SHOWN_BYTES).unless_refused()? {
            Some(bytes) => Before::Content(bytes),
            None => Before::Anything,
        };
        let deleted = DeleteResult {
            path: place.shown.clone(),
            deleted: true,
        };
        let change = Change::Delete {
            place,
            recursive,
            before,
        };
        let plan = self.checked_plan(change, lock)?;
        Ok((plan, deleted))
    }

    pub async fn rename(&self, from: &str, given: &str) -> Result<(Plan, MoveResult)> {
        let from = self.entry(from, "moved")?;
        let mut to = self.root.resolve(given, Intent::Unlink)?;
        if to.real == from.real
            && let Some(name) = Path::new(given.trim()).file_name()
        {
            // Where case is ignored, `readme.md` resolves to the `README.md` that is being renamed to it.
            to = self.root.place(to.real.with_file_name(name), None);
        }
        let lock = Lock::on(&[&from, &to], self.cancel).await?;
        let from = present(&from)?;
        if to.real != from.real && to.real.starts_with(&from.real) {
            return Err(Code::InvalidArgument.error(format!(
                "{} cannot be moved into itself. Choose a path outside it.",
                from.shown
            )));
        }
        if names_folder(given) && from.kind != Some(Kind::Folder) && to.kind.is_none() {
            let whole = format!("{}/{}", to.shown, from.name().display());
            return Err(Code::InvalidArgument.error(format!(
                "Give the whole new path, with the file's name: {whole}."
            )));
        }
        let moved = MoveResult {
            from: from.shown.clone(),
            to: to.shown.clone(),
        };
        let plan = self.checked_plan(Change::Move { from, to }, lock)?;
        Ok((plan, moved))
    }

    pub async fn set_mode(&self, path: &str, spec: &str) -> Result<(Plan, ModeResult)> {
        let place = self.root.resolve(path, Intent::Change)?;
        let lock = Lock::on(&[&place], self.cancel).await?;
        let stat = place.stat()?.ok_or_else(|| Error::missing(&place.shown))?;
        let mode = mode::apply(spec, stat.mode)?;
        let set = ModeResult {
            path: place.shown.clone(),
            mode: format!("{mode:03o}"),
        };
        let plan = self.checked_plan(Change::SetMode { place, mode }, lock)?;
        Ok((plan, set))
    }

    pub(super) fn entry(&self, path: &str, action: &str) -> Result<Place> {
        let place = self.root.resolve(path, Intent::Unlink)?;
        if place.real == self.root.path() {
            return Err(Code::NotAllowed.error(format!(
                "The root itself cannot be {action}. Name something inside it."
            )));
        }
        if names_folder(path) && matches!(place.kind, Some(Kind::File | Kind::Special)) {
            return Err(Code::NotADirectory.error(format!(
                "{} is a file, not a folder. If you mean that file, leave out the slash.",
                place.shown
            )));
        }
        Ok(place)
    }

    /// Makes a plan of one change, which is checked first so that nobody is asked to approve what cannot be done.
    fn checked_plan(&self, change: Change, lock: Lock) -> Result<Plan> {
        change.check(self.root, self.cancel)?;
        Ok(Plan::new(vec![change], lock, Reservation::default()))
    }
}

pub(super) fn taken(place: &Place) -> Error {
    let advice = match place.kind {
        Some(Kind::Folder) => {
            "To move into that folder, give the whole new path, ending in the name."
        }
        _ => "Delete it first, or choose another name.",
    };
    Code::AlreadyExists.error(format!("{} already exists. {advice}", place.shown))
}

/// Whether `to` exists only because the file system takes it for another spelling of `from`.
pub(in crate::files) fn is_respelling(from: &Place, to: &Place) -> Result<bool> {
    let identity = |place: &Place| place.stat().map(|stat| stat.map(|stat| stat.identity));
    if from.real == to.real || identity(from)? != identity(to)? {
        return Ok(false);
    }
    let listing = to.parent().and_then(|parent| parent.list()).at(&to.shown)?;
    Ok(listing.position(to.name()).is_none())
}
