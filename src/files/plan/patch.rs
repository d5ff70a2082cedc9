//! The plan for a patch. Its sections are played against drafts in memory, so a later one sees an earlier one's result,
//! and each file is then written once.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Before, Change, ChangeKind, Plan, Planner, Write, entries};
use crate::edit::encode_whole;
use crate::edit::patch::{self, Action, FilePatch, Hunk};
use crate::error::{Code, Error, Result, UnlessRefused};
use crate::files::lock::Lock;
use crate::files::{Intent, Kind, Place, read};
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
}

impl Planner<'_> {
    pub async fn patch(&self, text: &str) -> Result<(Plan, Vec<PatchedFile>)> {
        let sections = patch::parse(text)?;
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

        let mut drafts = Drafts {
            planner: self,
            files: Vec::new(),
        };
        let mut patched = Vec::new();
        for (section, (place, to)) in sections.iter().zip(&places) {
            let kind = match &section.action {
                Action::Add { content } => {
                    drafts.add(place, content)?;
                    ChangeKind::Added
                }
                Action::Delete => {
                    drafts.delete(place)?;
                    ChangeKind::Deleted
                }
                Action::Update { hunks, .. } => {
                    drafts.update(place, hunks, to.as_ref())?;
                    ChangeKind::Modified
                }
            };
            drafts.check_size()?;
            let from = to.as_ref().map(|_| place.shown.clone());
            let destination = to.as_ref().unwrap_or(place);
            patched.push(PatchedFile {
                path: destination.shown.clone(),
                kind,
                from,
                encoding: drafts.notice(destination),
            });
        }
        let plan = Plan::new(drafts.into_changes()?, lock, memory);
        Ok((plan, patched))
    }

    /// The file that a section is about, and where it moves to.
    fn places(&self, section: &FilePatch) -> Result<(Place, Option<Place>)> {
        let path = section.path;
        match section.action {
            Action::Add { .. } => Ok((self.file_to_write(path)?, None)),
            Action::Delete => Ok((self.entry(path, "deleted")?, None)),
            Action::Update {
                move_to: Some(to), ..
            } if to != path => {
                let from = self.entry(path, "moved")?;
                if from.kind == Some(Kind::Link) {
                    return Err(Code::NotAFile.error(format!(
                        "{} is a link. Move it and patch it in separate calls.",
                        from.shown
                    )));
                }
                Ok((from, Some(self.file_to_write(to)?)))
            }
            Action::Update { .. } => Ok((self.root.resolve(path, Intent::Change)?, None)),
        }
    }
}

impl Drafts<'_> {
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
                "{} already exists. Update it, or delete it first.",
                place.shown
            ))
        };
        let draft = self.draft(place, || match place.stat()? {
            Some(_) => Err(taken()),
            None => Ok(Before::Nothing),
        })?;
        if draft.after.is_some() || matches!(draft.before, Before::Anything) {
            return Err(taken());
        }
        Ok(draft)
    }

    fn add(&mut self, place: &Place, content: &str) -> Result<()> {
        let planner = self.planner;
        let draft = self.vacant(place)?;
        // Deleting a file and adding it again is writing it.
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
        Ok(())
    }

    fn delete(&mut self, place: &Place) -> Result<()> {
        let planner = self.planner;
        let draft = self.draft(place, || {
            if place.kind == Some(Kind::Link) {
                return Ok(Before::Anything);
            }
            let bytes = read::whole(place, planner.limits.edit_bytes)?;
            planner.check_guard(place, &bytes, false)?;
            Ok(Before::Content(bytes))
        })?;
        if draft.after.is_none() {
            return Err(Error::missing(&place.shown));
        }
        draft.after = None;
        Ok(())
    }

    fn update(&mut self, place: &Place, hunks: &[Hunk], to: Option<&Place>) -> Result<()> {
        let planner = self.planner;
        let draft = self.draft(place, || planner.load_to_edit(place).map(Before::Content))?;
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
        let new = patch::apply(source, hunks).map_err(|(index, miss)| {
            let Some(hunk) = hunks.get(index) else {
                return miss;
            };
            let Some(on_disk) = draft.before.content() else {
                return miss;
            };
            let on_disk = planner.source(place, on_disk, source.encoding);
            planner.explain_miss(place, on_disk, miss, &hunk.old_lines().join("\n"))
        })?;
        let Some(to) = to else {
            draft.after = Some(new);
            return Ok(());
        };
        let mode_on_disk = place.stat()?.map(|stat| stat.mode & 0o777);
        let mode = draft.mode.or(mode_on_disk);
        let edit_of = draft.edit_of.clone();
        let Some(target) = self.vacant(to).unless_refused()? else {
            return Err(entries::taken(to));
        };
        target.after = Some(new);
        target.mode = mode;
        target.edit_of = edit_of;
        target.encoding = Some(source.encoding);
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        let limit = 2 * self.planner.limits.edit_bytes;
        let contents = self.files.iter().filter_map(|draft| draft.before.content());
        let total: usize = contents.map(<[u8]>::len).sum();
        if total <= limit {
            return Ok(());
        }
        Err(Code::TooLarge.error(format!(
            "The files of one patch may total {}. Split the patch.",
            human_size(limit as u64)
        )))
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
