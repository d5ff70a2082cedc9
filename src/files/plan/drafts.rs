//! A patch's sections are played against drafts of its files in memory, so a later one sees an earlier one's result, and
//! each file is then written once.

use super::content::writable;
use super::{Before, Change, ChangeKind, Planner, Write, entries};
use crate::edit::encode_whole;
use crate::edit::patch::{self, Action, FilePatch, Hunk};
use crate::error::{Code, Error, Result, UnlessRefused};
use crate::files::{GuardMode, Kind, Place, read};
use crate::text::{Encoding, EncodingNotice};

struct Draft {
    place: Place,
    before: Before,
    /// The content that the sections so far leave, or `None` if they leave no file.
    after: Option<Vec<u8>>,
    mode: Option<u32>,
    edit_of: Option<Place>,
    encoding: Option<Encoding>,
}

impl Draft {
    fn new(place: &Place, before: Before) -> Self {
        let after = match &before {
            Before::Nothing => None,
            Before::Content(bytes) => Some(bytes.clone()),
            _ => Some(Vec::new()),
        };
        Self {
            place: place.clone(),
            before,
            after,
            mode: None,
            edit_of: Some(place.clone()),
            encoding: None,
        }
    }

    /// Returns `None` if the patch leaves the file as it is.
    fn into_change(self) -> Option<Change> {
        let Some(bytes) = self.after else {
            if matches!(self.before, Before::Nothing) {
                return None;
            }
            return Some(Change::Delete {
                place: self.place,
                recursive: false,
                before: self.before,
            });
        };
        if self.before.content() == Some(&bytes) {
            return None;
        }
        Some(Change::Write(Write {
            place: self.place,
            bytes,
            before: self.before,
            mode: self.mode,
            edit_of: self.edit_of,
            encoding: self.encoding,
        }))
    }
}

pub struct Drafts<'a> {
    planner: &'a Planner<'a>,
    files: Vec<Draft>,
    pub warnings: Vec<String>,
}

impl<'a> Drafts<'a> {
    pub fn new(planner: &'a Planner<'a>) -> Self {
        Self {
            planner,
            files: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn play(
        &mut self,
        section: &FilePatch,
        place: &Place,
        to: Option<&Place>,
    ) -> Result<ChangeKind> {
        let kind = match &section.action {
            Action::Add { content } => self.add(place, content)?,
            Action::Delete { hunks } => {
                self.delete(place, hunks)?;
                ChangeKind::Deleted
            }
            Action::Update { hunks, .. } => {
                self.update(place, hunks, to, section.is_context_only())?;
                ChangeKind::Modified
            }
        };
        self.check_size()?;
        if let Some(mode) = section.mode {
            let path = &to.unwrap_or(place).shown;
            self.warnings.push(format!(
                "{path} was not given the mode {mode}, since a patch changes only content."
            ));
        }
        Ok(kind)
    }

    fn index_of(&self, place: &Place) -> Option<usize> {
        self.files
            .iter()
            .position(|draft| draft.place.real == place.real)
    }

    /// The draft for `place`, which starts from what `load` finds on disk.
    fn draft(
        &mut self,
        place: &Place,
        load: impl FnOnce() -> Result<Before>,
    ) -> Result<&mut Draft> {
        let index = match self.index_of(place) {
            Some(index) => index,
            None => {
                self.files.push(Draft::new(place, load()?));
                self.files.len() - 1
            }
        };
        Ok(&mut self.files[index])
    }

    pub fn notice(&self, place: &Place) -> Option<EncodingNotice> {
        let index = self.index_of(place)?;
        self.files[index].encoding?.notice()
    }

    /// The draft for a file that is to be created at `place`, where there must be nothing.
    fn vacant(&mut self, place: &Place) -> Result<&mut Draft> {
        let is_inside = |a: &Place, b: &Place| a.real != b.real && a.real.starts_with(&b.real);
        for other in &self.files {
            if is_inside(place, &other.place) || is_inside(&other.place, place) {
                return Err(Code::NotADirectory.error(format!(
                    "{} and {} cannot both be files. Rename one.",
                    place.shown, other.place.shown
                )));
            }
        }
        let taken = || {
            Code::AlreadyExists.error(format!(
                "{} already exists. Update it, or read all of it first to replace it.",
                place.shown
            ))
        };
        let draft = self.draft(place, || match place.stat()? {
            Some(_) => Err(taken()),
            None => Ok(Before::Nothing),
        })?;
        if draft.after.is_some() || matches!(draft.before, Before::Anything) {
            return Err(Code::AlreadyExists.error(format!(
                "{} is added by this patch, which has an earlier section on it. Keep one of the two.",
                place.shown
            )));
        }
        Ok(draft)
    }

    /// The draft for a file that the caller has read and now adds again, or `None` if it is no such file.
    fn replaced(&mut self, place: &Place) -> Result<Option<&mut Draft>> {
        let planner = self.planner;
        let Some(guard) = planner.guard else {
            return Ok(None);
        };
        let is_known = match guard.mode {
            GuardMode::Off => guard.has_whole_read(place),
            _ => guard.has_record(place),
        };
        if !is_known || self.index_of(place).is_some() || writable(place)?.is_none() {
            return Ok(None);
        }
        let load = || read::whole(place, planner.limits.edit_bytes).map(Before::Content);
        self.draft(place, load).map(Some)
    }

    fn add(&mut self, place: &Place, content: &str) -> Result<ChangeKind> {
        let planner = self.planner;
        let (draft, kind) = match self.replaced(place)? {
            Some(draft) => (draft, ChangeKind::Modified),
            None => (self.vacant(place)?, ChangeKind::Added),
        };
        // Adding a file over one that is there, or after deleting it, is writing it.
        if let Some(old) = draft.before.content() {
            planner.check_guard(place, old, true)?;
        }
        let old = draft.before.content().unwrap_or_default();
        let mut source = planner
            .text_source(place, old)
            .unwrap_or_else(|_| planner.source(place, b"", Encoding::UTF8));
        source.encoding = source.encoding.for_overwrite(planner.encoding);
        let bytes = encode_whole(source, content)?;
        draft.encoding = Some(source.encoding);
        draft.after = Some(bytes);
        draft.edit_of = None;
        Ok(kind)
    }

    fn delete(&mut self, place: &Place, hunks: &[Hunk]) -> Result<()> {
        let planner = self.planner;
        let draft = self.draft(place, || {
            if place.kind == Some(Kind::Link) {
                return Ok(Before::Anything);
            }
            read::whole(place, planner.limits.edit_bytes).map(Before::Content)
        })?;
        let Some(old) = draft.after.take() else {
            return Err(Error::missing(&place.shown));
        };
        let Some(on_disk) = draft.before.content() else {
            return Ok(());
        };
        planner.check_guard(place, on_disk, false)?;
        if hunks.is_empty() {
            return Ok(());
        }
        let source = planner.text_source(place, &old)?;
        let left = patch::apply(source, hunks).map_err(|(_, miss)| miss)?;
        if source.encoding.decode(&left.bytes).trim().is_empty() {
            return Ok(());
        }
        Err(Code::NoMatch.error(format!(
            "The patch deletes {}, which has more lines than it removes. Put each of them on a - line.",
            place.shown
        )))
    }

    fn update(
        &mut self,
        place: &Place,
        hunks: &[Hunk],
        to: Option<&Place>,
        is_context_only: bool,
    ) -> Result<()> {
        let planner = self.planner;
        let draft = self.draft(place, || planner.load_to_edit(place).map(Before::Content))?;
        // The file may have changed since its read was checked.
        if !is_context_only && let Some(on_disk) = draft.before.content() {
            planner.check_guard(place, on_disk, false)?;
        }
        let Some(old) = draft.after.take() else {
            return Err(Error::missing(&place.shown));
        };
        let mut source = planner.text_source(place, &old)?;
        // A second guess, made on what an earlier section left, could put two encodings in one file.
        if let Some(earlier) = draft.encoding
            && earlier.is_guess()
        {
            source.encoding = earlier;
        }
        draft.encoding = Some(source.encoding);
        planner.check_one_encoding(source, hunks.iter().flat_map(Hunk::added_lines))?;
        let applied = patch::apply(source, hunks).map_err(|(index, miss)| {
            let Some(hunk) = hunks.get(index) else {
                return miss;
            };
            let Some(on_disk) = draft.before.content() else {
                return miss;
            };
            let on_disk = planner.source(place, on_disk, source.encoding);
            planner.explain_miss(place, on_disk, miss, &hunk.old_lines().join("\n"))
        })?;
        if let Some(to) = to {
            let mode_on_disk = place.stat()?.map(|stat| stat.mode & 0o777);
            let mode = draft.mode.or(mode_on_disk);
            let edit_of = draft.edit_of.clone();
            let Some(target) = self.vacant(to).unless_refused()? else {
                return Err(entries::taken(to));
            };
            target.after = Some(applied.bytes);
            target.mode = mode;
            target.edit_of = edit_of;
            target.encoding = Some(source.encoding);
        } else {
            draft.after = Some(applied.bytes);
        }
        if let Some(index) = applied.appended_early {
            self.warnings.push(format!(
                "Hunk {} only adds lines and does not show where, so they went at the end of {}.",
                index + 1,
                to.unwrap_or(place).shown
            ));
        }
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        let contents = self.files.iter().filter_map(|draft| draft.before.content());
        self.planner
            .check_total_size(contents.map(<[u8]>::len).sum())
    }

    pub fn into_changes(self) -> Result<Vec<Change>> {
        let drafts = self.files.into_iter();
        let mut changes: Vec<Change> = drafts.filter_map(Draft::into_change).collect();
        if changes.is_empty() {
            return Err(Code::InvalidArgument
                .error("The patch leaves every file as it is. Put the change in the + lines."));
        }
        // A moved file's record in the read guard must be carried over before the delete clears it.
        changes.sort_by_key(|change| matches!(change, Change::Delete { .. }));
        Ok(changes)
    }
}
