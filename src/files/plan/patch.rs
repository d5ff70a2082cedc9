//! The plan for a patch: it finds the files, asks the read guard about them all, and has [`Drafts`] apply the sections.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::drafts::Drafts;
use super::marker_lines::MarkerLines;
use super::{ChangeKind, Plan, Planner};
use crate::edit::patch::{self, Action, FilePatch};
use crate::error::{Code, Result, UnlessRefused};
use crate::files::guard::Refusals;
use crate::files::lock::Lock;
use crate::files::{GuardMode, Intent, Kind, Place, read};
use crate::text::{EncodingNotice, human_size};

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

        let mut drafts = Drafts::new(self);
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

    pub(super) fn check_total_size(&self, bytes: usize) -> Result<()> {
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
