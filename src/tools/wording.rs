//! Phrases that several tools share.

use serde::Serialize;

use crate::search::Skipped;
use crate::text::{counted, line_start};

/// The model wrote the change, so it needs only enough of the diff to see where it landed.
const SHOWN_DIFF_BYTES: usize = 6 * 1024;

#[derive(Serialize)]
pub struct WithDiff<T> {
    #[serde(flatten)]
    pub change: T,
    pub diff: String,
}

pub fn above_diff(summary: &str, diff: &str) -> String {
    if diff.len() <= SHOWN_DIFF_BYTES {
        return format!("{summary}\n{diff}");
    }
    let shown = &diff[..line_start(diff, SHOWN_DIFF_BYTES)];
    format!("{summary}\n{shown}[The diff is cut here. The whole change was made; read the file to see it.]")
}

/// What a search did not look at, and how to make it.
pub fn skipped(skipped: &Skipped) -> Option<String> {
    let mut parts: Vec<String> = skipped.folders.iter().map(|folder| format!("{folder}/")).collect();
    let more = skipped.folder_count - skipped.folders.len();
    parts.extend((more > 0).then(|| counted(more, "more folder")));
    parts.extend((skipped.file_count > 0).then(|| counted(skipped.file_count, "ignored file")));
    (!parts.is_empty()).then(|| format!("Skipped: {}. Set include_ignored to include them.", parts.join(", ")))
}

pub fn problems(problems: &[String]) -> Option<String> {
    (!problems.is_empty()).then(|| format!("Not searched: {}", problems.join(" ")))
}
