//! The plan for a patch. Its sections are played against drafts in memory, so a later one sees an earlier one's result,
//! and each file is then written once.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::content::writable;
use super::marker_lines::MarkerLines;
use super::{Before, Change, ChangeKind, Plan, Planner, Write, entries};
use crate::edit::encode_whole;
use crate::edit::patch::{self, Action, FilePatch, Hunk};
use crate::error::{Code, Error, Result, UnlessRefused};
use crate::files::guard::Refusals;
use crate::files::lock::Lock;
use crate::files::{GuardMode, Intent, Kind, Place, read};
use crate::text::{Encoding, EncodingNotice, human_size};

#[derive(Serialize, JsonSchema)]
pub struct PatchedFile {
    pub path: String,
    pub kind: ChangeKind,
    /// The old path of a file that was moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The encoding that was used, if it was a guess or if a BOM overrode the `encoding` argument.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<EncodingNotice>,
}

impl PatchedFile {
    pub fn encoding_note(files: &[Self]) -> Option<String> {
        EncodingNotice::note_for_files(files.iter().map(|file| (file.path.as_str(), file.encoding)))
    }
}

#[derive(Default)]
pub struct Patched {
    pub files: Vec<PatchedFile>,
    /// The paths of the sections that have only context.
    pub unchanged: Vec<String>,
    /// What was done in a way that the patch may not have meant.
    pub warnings: Vec<String>,
}

/// The file that a section is about, and where it moves to.
type Places = (Place, Option<Place>);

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

struct Drafts<'a> {
    planner: &'a Planner<'a>,
    files: Vec<Draft>,
    warnings: Vec<String>,
}

impl Planner<'_> {
    pub async fn patch(&self, text: &str) -> Result<(Plan, Patched)> {
        let mut marker_lines = MarkerLines::new(self);
        let sections = patch::parse(text, &mut |path, line| marker_lines.has(path, line))?;
        let places = sections
            .iter()
            .map(|section| self.places(section))
            .collect::<Result<Vec<_>>>()?;
        let mut all_places = Vec::new();
        for (place, to) in &places {
            all_places.push(place);
            if let Some(to) = to {
                all_places.push(to);
            }
        }
        let memory = self.reserve(&all_places, text.len()).await?;
        let lock = Lock::on(&all_places, self.cancel).await?;
        self.check_reads(&sections, &places)?;

        let mut drafts = Drafts {
            planner: self,
            files: Vec::new(),
            warnings: Vec::new(),
        };
        let mut patched = Patched::default();
        for (section, (place, to)) in sections.iter().zip(&places) {
            let kind = drafts.play(section, place, to.as_ref())?;
            if section.is_context_only() {
                patched.unchanged.push(place.shown.clone());
                continue;
            }
            let from = to.as_ref().map(|_| place.shown.clone());
            let destination = to.as_ref().unwrap_or(place);
            patched.files.push(PatchedFile {
                path: destination.shown.clone(),
                kind,
                from,
                encoding: drafts.notice(destination),
            });
        }
        patched.warnings = std::mem::take(&mut drafts.warnings);
        let plan = Plan::new(drafts.into_changes()?, lock, memory);
        Ok((plan, patched))
    }

    fn places(&self, section: &FilePatch) -> Result<Places> {
        let path = &section.path;
        match (&section.action, section.destination()) {
            (Action::Add { .. }, _) => Ok((self.file_to_write(path)?, None)),
            (Action::Delete { .. }, _) => Ok((self.entry(path, "deleted")?, None)),
            (Action::Update { .. }, None) => Ok((self.root.resolve(path, Intent::Change)?, None)),
            (Action::Update { .. }, Some(to)) => {
                let from = self.entry(path, "moved")?;
                if from.kind == Some(Kind::Link) {
                    return Err(Code::NotAFile.error(format!(
                        "{} is a link. Move it and patch it in separate calls.",
                        from.shown
                    )));
                }
                Ok((from, Some(self.file_to_write(to)?)))
            }
        }
    }

    /// Asks the read guard about every file before any hunk is tried, so that one error can name all that it refuses.
    /// Whatever else is wrong with a file is left for its section to report.
    fn check_reads(&self, sections: &[FilePatch], places: &[Places]) -> Result<()> {
        let Some(guard) = self.guard.filter(|guard| guard.mode != GuardMode::Off) else {
            return Ok(());
        };
        let mut refusals = Refusals::default();
        let mut checked = HashSet::new();
        let mut total_bytes = 0;
        for (section, (place, _)) in sections.iter().zip(places) {
            self.cancel.check()?;
            if section.is_context_only() || place.kind != Some(Kind::File) {
                continue;
            }
            let is_added = matches!(section.action, Action::Add { .. });
            if !checked.insert((&place.real, is_added)) {
                continue;
            }
            let content = match section.action {
                Action::Update { .. } => self.load_to_edit(place),
                _ if is_added && !guard.has_record(place) => continue,
                _ => read::whole(place, self.limits.edit_bytes),
            };
            let Some(content) = content.unless_refused()? else {
                continue;
            };
            if !checked.contains(&(&place.real, !is_added)) {
                total_bytes += content.len();
                self.check_total_size(total_bytes)?;
            }
            if let Err(refusal) = self.check_guard(place, &content, is_added) {
                refusals.add(place, refusal);
            }
        }
        refusals.into_result()
    }

    fn check_total_size(&self, bytes: usize) -> Result<()> {
        let limit = 2 * self.limits.edit_bytes;
        if bytes <= limit {
            return Ok(());
        }
        Err(Code::TooLarge.error(format!(
            "The files of one patch may total {}. Split the patch.",
            human_size(limit as u64)
        )))
    }
}

impl Drafts<'_> {
    fn play(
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

    fn notice(&self, place: &Place) -> Option<EncodingNotice> {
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

    fn into_changes(self) -> Result<Vec<Change>> {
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
