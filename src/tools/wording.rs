//! Phrases that several tools share.

use std::time::Duration;

use crate::search::Skipped;
use crate::text::{counted, human_size};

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

pub fn lines<T>(items: &[T], line: impl Fn(&T) -> String) -> String {
    let lines: Vec<String> = items.iter().map(line).collect();
    lines.join("\n")
}

pub fn timed_out(timeout: Duration) -> String {
    let seconds = timeout.as_secs_f64();
    format!("Timed out after {seconds} s and was stopped.")
}

pub fn problems(problems: &[String]) -> Option<String> {
    (!problems.is_empty()).then(|| format!("Not searched: {}", problems.join(" ")))
}

/// `Exit code 1`, or the signal that ended it.
pub fn exit(code: Option<i64>, signal: Option<&str>) -> String {
    match (code, signal) {
        (Some(code), _) => format!("Exit code {code}"),
        (None, Some(signal)) => format!("Ended by {signal}"),
        (None, None) => "Killed".into(),
    }
}

/// What a process printed, with stderr under a heading.
pub fn streams(stdout: &str, stderr: &str) -> String {
    let gap = if stdout.is_empty() || stdout.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    if stderr.is_empty() {
        stdout.to_owned()
    } else {
        format!("{stdout}{gap}[stderr]\n{stderr}")
    }
}

/// A JSON value for a model to read, cut at `max_bytes`.
pub fn clipped(json: &str, max_bytes: usize) -> String {
    let kept = &json[..json.floor_char_boundary(max_bytes)];
    if kept.len() < json.len() {
        format!("{kept}\n[Cut at {}.]", human_size(max_bytes as u64))
    } else {
        json.to_owned()
    }
}
