//! The remarks that `grep`, `glob` and `list_directory` share.

use crate::search::Skipped;
use crate::text::counted;

/// What a search did not look at, and how to make it.
pub fn skipped(skipped: &Skipped) -> Option<String> {
    let mut parts: Vec<String> = skipped
        .folders
        .iter()
        .map(|folder| format!("{folder}/"))
        .collect();
    let more = skipped.folder_count - skipped.folders.len();
    if more > 0 {
        parts.push(counted(more, "more folder"));
    }
    if skipped.file_count > 0 {
        parts.push(counted(skipped.file_count, "ignored file"));
    }
    if parts.is_empty() {
        return None;
    }
    let parts = parts.join(", ");
    Some(format!(
        "Skipped: {parts}. Set include_ignored to include them."
    ))
}

/// What is probably wrong with a glob that matched nothing.
pub fn glob_hint(glob: &str) -> Option<&'static str> {
    let opens = glob.contains('{');
    let closes = glob.contains('}');
    let is_glued_star = |part: &str| part.len() > 2 && part.starts_with("**");
    if !opens && (glob.contains([',', '|', ';']) || glob.contains(" *")) {
        Some(" For several globs, use braces: *.{ts,js}")
    } else if opens && !closes {
        Some(" A brace is not closed.")
    } else if opens && !glob.contains(',') && !glob.contains("..") {
        Some(" Braces need two choices with a comma between them, as in *.{ts,js}")
    } else if glob.split('/').skip(1).any(is_glued_star) {
        Some(" ** crosses folders only between slashes, as in src/**/*.ts")
    } else if glob.contains('\\') {
        Some(" Separate folders with /; a backslash escapes the next character.")
    } else {
        None
    }
}

pub fn problems(problems: &[String]) -> Option<String> {
    (!problems.is_empty()).then(|| format!("Not searched: {}", problems.join(" ")))
}
