//! Reads `.gitignore` and `.git/info/exclude`, and tells the walker which paths they ignore.
//!
//! The [`Rules`] of a folder are a chain: its own ignore files, then those of each folder above it, up to the root.

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{At, Cause, Code, Error, IfFound, Result};
use crate::files::folder::{Folder, Kind, Listing, Stat};
use crate::files::sys;
use crate::limits::MIB;

const MAX_FILE_BYTES: usize = 4 * MIB;
/// No path is longer. A pattern of this size always compiles.
const MAX_PATTERN_BYTES: usize = 4096;
/// Patterns are compiled in groups, because one regex has a size limit that some thousands of wildcards pass.
const GROUP_LINES: usize = 1024;

#[derive(Clone, Default)]
pub struct Rules(Option<Arc<Layer>>);

struct Layer {
    above: Rules,
    /// How much of a path leads to the folder that these rules are in.
    prefix_len: usize,
    source: Arc<str>,
    /// The same for any chain of the same rules.
    id: u64,
    /// Compiling costs more than listing a folder, and a narrow glob never asks about most of them.
    compiled: OnceLock<Vec<Gitignore>>,
}

impl Rules {
    /// These rules, and below them a folder's own.
    pub fn with(&self, source: Option<Arc<str>>, prefix_len: usize) -> Self {
        let Some(source) = source else {
            return self.clone();
        };
        let id =
            xxhash_rust::xxh3::xxh3_64_with_seed(source.as_bytes(), self.id() ^ prefix_len as u64);
        Self(Some(Arc::new(Layer {
            above: self.clone(),
            prefix_len,
            source,
            id,
            compiled: OnceLock::new(),
        })))
    }

    pub fn id(&self) -> u64 {
        self.0.as_ref().map_or(0, |layer| layer.id)
    }

    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        // The last line that matches decides, and a folder's own lines come after those of the folders above.
        let mut next = self.0.as_deref();
        while let Some(layer) = next {
            let groups = layer.compiled.get_or_init(|| compile(&layer.source));
            for group in groups.iter().rev() {
                let found = group.matched(&path[layer.prefix_len..], is_folder);
                if !found.is_none() {
                    return found.is_ignore();
                }
            }
            next = layer.above.0.as_deref();
        }
        false
    }
}

/// The text of a folder's own ignore files. `prefix` is the folder's path: empty, or ending in `/`.
///
/// A file that cannot be read is an error. Taking it for empty would show a model the secrets that it hides.
pub fn source(folder: &Folder, listing: &Listing, prefix: &str) -> Result<Option<Arc<str>>> {
    let unknown = |error: Error| {
        error
            .within("The ignore rules cannot be read")
            .because(Cause::IgnoreFile)
    };
    // Of two lines that match, the later wins, and `.gitignore` outranks `exclude`.
    let mut source = String::new();
    if listing.kind_of(".git") == Some(Kind::Folder) {
        let shown = format!("{prefix}.git/info/exclude");
        if let Some(info) = open_git_info(folder).at(&shown).map_err(unknown)? {
            source += &read(&info, "exclude", &shown).map_err(unknown)?;
        }
    }
    if listing.kind_of(".gitignore") == Some(Kind::File) {
        source += &read(folder, ".gitignore", &format!("{prefix}.gitignore")).map_err(unknown)?;
    }
    if source.is_empty() {
        return Ok(None);
    }
    Ok(Some(source.into()))
}

fn open_git_info(folder: &Folder) -> io::Result<Option<Folder>> {
    let git = folder.child(".git".as_ref());
    let info = git.and_then(|git| git.child("info".as_ref()));
    match info {
        // To git, a `.git` that this user cannot enter is no repository. Links are never followed here.
        Err(error)
            if error.kind() == io::ErrorKind::PermissionDenied || sys::is_link_loop(&error) =>
        {
            Ok(None)
        }
        result => result.if_found(),
    }
}

/// Empty if no regular file has that name.
fn read(folder: &Folder, name: &str, shown: &str) -> Result<String> {
    let file = match folder.open_file(name.as_ref()) {
        Err(error) if sys::is_link_loop(&error) => None,
        result => result.if_found().at(shown)?,
    };
    let Some(file) = file else {
        return Ok(String::new());
    };
    if Stat::of(&file).at(shown)?.kind != Kind::File {
        return Ok(String::new());
    }
    let mut bytes = Vec::with_capacity(4096);
    file.take(MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .at(shown)?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Code::TooLarge.error(format!(
            "{shown} is over the limit of {} MB.",
            MAX_FILE_BYTES / MIB
        )));
    }
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{FEFF}');
    let is_too_long = |line: &str| line.len() > MAX_PATTERN_BYTES && !line.starts_with('#');
    if text.lines().any(is_too_long) {
        return Err(Code::TooLarge.error(format!(
            "{shown} has a pattern of over {MAX_PATTERN_BYTES} bytes."
        )));
    }
    Ok(format!("{text}\n"))
}

fn compile(source: &str) -> Vec<Gitignore> {
    let lines: Vec<&str> = source.lines().collect();
    let mut groups = Vec::new();
    for group in lines.chunks(GROUP_LINES) {
        compile_group(group, &mut groups);
    }
    groups
}

fn compile_group(lines: &[&str], groups: &mut Vec<Gitignore>) {
    let mut builder = GitignoreBuilder::new(".");
    for line in lines {
        // Like git, go on past a line that means nothing.
        let _ = builder.add_line(None, &with_plain_braces(line));
    }
    match builder.build() {
        Ok(group) => groups.push(group),
        Err(_) if lines.len() > 1 => {
            let (first, second) = lines.split_at(lines.len() / 2);
            compile_group(first, groups);
            compile_group(second, groups);
        }
        // One line is never too large, so it is another that means nothing.
        Err(_) => {}
    }
}

/// To git a brace is a character like any other, but `ignore` would read `{a,b}` as a choice.
pub fn with_plain_braces(line: &str) -> String {
    let mut plain = String::new();
    let mut is_escaped = false;
    let mut in_class = false;
    for c in line.chars() {
        match c {
            _ if is_escaped => {}
            '[' | ']' => in_class = c == '[',
            '{' | '}' if !in_class => plain.push('\\'),
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
        plain.push(c);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_pattern_allowed_compiles() {
        for (piece, name) in [("a*", "a"), ("?", "b"), ("[^a]", "b"), ("**/a/", "a/")] {
            let count = MAX_PATTERN_BYTES / piece.len();
            let rules = Rules::default().with(Some(piece.repeat(count).into()), 0);
            assert!(
                rules.ignores(name.repeat(count).trim_end_matches('/'), true),
                "{piece}"
            );
        }
    }
}
