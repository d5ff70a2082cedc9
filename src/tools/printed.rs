//! Words what a command, a process or a snippet printed.

use super::excerpt::Section;
use crate::text::without_binary;

const BINARY: &str = "[Binary output is not shown. Redirect it to a file, or encode it as text.]";

/// Output that needs no heading: stdout, or both streams as one.
pub fn plain(text: &str) -> Section<'_> {
    Section {
        heading: "",
        text: without_binary(text, BINARY),
    }
}

pub fn streams<'a>(stdout: &'a str, stderr: &'a str) -> Vec<Section<'a>> {
    let stderr = Section {
        heading: "[stderr]\n",
        ..plain(stderr)
    };
    vec![plain(stdout), stderr]
}
