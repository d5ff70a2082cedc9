//! What the tools that change a file's content have in common in their results.

use schemars::JsonSchema;
use serde::Serialize;

use crate::text::line_start;

/// The model wrote the change, so it needs only enough of the diff to see where it landed.
const SHOWN_DIFF_BYTES: usize = 6 * 1024;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}WithDiff")]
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
    format!(
        "{summary}\n{shown}[The diff is cut here. The whole change was made; read the file to see it.]"
    )
}
