//! Reads a unified diff, as `diff -u` and git print it and as models imitate it.
//!
//! ```text
//! file = ["diff " ... git's headers] ["--- " old name "+++ " new name hunk+]
//! hunk = "@@" [ranges "@@"] ((" " | "-" | "+") line)+
//! ```
//!
//! Models miscount, so a hunk ends where the next hunk or file begins. Its counts only settle what would otherwise be
//! in doubt.

use std::borrow::Cow;

use super::hunk::{LINE_FORMS, Line};
use super::reader::{Reader, check_size};
use super::{Action, FilePatch, Hunk};
use crate::error::{Code, Result};

const NO_FILE: &str = "/dev/null";
const GIT_HEADER: &str = "diff --git ";
/// Lines above a file's names that say nothing of use here.
const IGNORED_HEADERS: &[&str] = &[
    "index ",
    "====",
    "old mode ",
    "similarity index ",
    "dissimilarity index ",
];

pub fn starts_file(lines: &[&str]) -> bool {
    lines.first().is_some_and(|line| is_file_header(line)) || starts_with_names(lines)
}

fn is_file_header(line: &str) -> bool {
    line.starts_with("diff -") || line.starts_with("Index: ")
}

fn starts_with_names(lines: &[&str]) -> bool {
    matches!(lines, [old, new, hunk, ..]
        if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@"))
}

/// Passes over what comes before the diff, such as a commit's message. False if no diff follows.
pub fn skip_to_first_file(reader: &mut Reader) -> bool {
    let rest = reader.rest();
    for (index, line) in rest.iter().enumerate() {
        if starts_file(&rest[index..]) {
            reader.taken += index;
            return true;
        }
        // These belong to a change, which must not be passed over.
        if line.starts_with("@@") || line.starts_with("***") || is_binary_notice(line) {
            break;
        }
    }
    false
}

/// Passes over the `---` and `+++` lines that models put below `*** Update File: path`.
pub fn skip_names_of(path: &str, reader: &mut Reader) {
    if starts_with_names(reader.rest()) && reader.rest()[0].trim_end().ends_with(path) {
        reader.taken += 2;
    }
}

pub fn files(mut reader: Reader<'_>) -> Result<Vec<FilePatch<'_>>> {
    let mut files = Vec::new();
    while reader.peek().is_some() {
        files.push(file(&mut reader)?);
        check_size(&files)?;
    }
    Ok(files)
}

/// What the lines above a file's hunks say.
#[derive(Default)]
struct Header<'a> {
    old: Option<Cow<'a, str>>,
    new: Option<Cow<'a, str>>,
    is_added: bool,
    is_deleted: bool,
    is_renamed: bool,
    mode: Option<&'a str>,
}

fn file<'a>(reader: &mut Reader<'a>) -> Result<FilePatch<'a>> {
    let header = header(reader)?;
    let mut hunks = Vec::new();
    while let Some(line) = reader.next_if(|line| line.starts_with("@@")) {
        hunks.push(hunk(reader, line)?);
    }
    let says_enough = header.is_added || header.is_deleted || header.is_renamed;
    let is_complete = !hunks.is_empty() || says_enough || header.mode.is_some();
    let (Some(old), Some(new), true) = (header.old, header.new, is_complete) else {
        reader.next();
        return Err(reader.unexpected("Expected \"--- old path\", \"+++ new path\" and \"@@\"."));
    };
    let (path, action) = if header.is_added {
        let content = added_content(&new, &hunks)?;
        (new, Action::Add { content })
    } else if header.is_deleted {
        (old, Action::Delete { hunks })
    } else if header.is_renamed {
        let move_to = Some(new);
        (old, Action::Update { move_to, hunks })
    } else {
        // The old name may be that of a backup, as in `diff -u f.orig f`.
        let move_to = None;
        (new, Action::Update { move_to, hunks })
    };
    Ok(FilePatch {
        path,
        action,
        mode: header.mode,
    })
}

fn header<'a>(reader: &mut Reader<'a>) -> Result<Header<'a>> {
    let mut header = Header::default();
    if let Some(line) = reader.next_if(is_file_header)
        && let Some(names) = line.strip_prefix(GIT_HEADER)
        && let Some((old, new)) = names.split_at_checked(names.len() / 2)
        && let Some(new) = new.strip_prefix(' ')
    {
        // A name may hold spaces. The two are the same but for a rename, which has lines of its own.
        header.set_names(name(reader, old)?, name(reader, new)?);
    }
    while !starts_file(reader.rest()) {
        let Some(line) = reader.next_if(|line| !line.starts_with("@@")) else {
            break;
        };
        header.read_git_line(reader, line)?;
    }
    if starts_with_names(reader.rest()) {
        let old = next_name(reader)?;
        let new = next_name(reader)?;
        if !header.is_renamed {
            header.set_names(old, new);
        }
    }
    Ok(header)
}

impl<'a> Header<'a> {
    fn set_names(&mut self, mut old: Cow<'a, str>, mut new: Cow<'a, str>) {
        self.is_added |= old == NO_FILE;
        self.is_deleted |= new == NO_FILE;
        let old_has_prefix = old.starts_with("a/") || old == NO_FILE;
        let new_has_prefix = new.starts_with("b/") || new == NO_FILE;
        if old_has_prefix && new_has_prefix {
            for name in [&mut old, &mut new] {
                if *name != NO_FILE {
                    name.to_mut().drain(..2);
                }
            }
        }
        self.old = Some(old);
        self.new = Some(new);
    }

    fn read_git_line(&mut self, reader: &Reader, line: &'a str) -> Result<()> {
        if let Some(old) = line.strip_prefix("rename from ") {
            self.old = Some(name(reader, old)?);
            self.is_renamed = true;
        } else if let Some(new) = line.strip_prefix("rename to ") {
            self.new = Some(name(reader, new)?);
        } else if let Some(mode) = line.strip_prefix("new file mode ") {
            self.is_added = true;
            self.mode = Some(permissions(reader, mode)?).filter(|&mode| mode != "644");
        } else if let Some(mode) = line.strip_prefix("new mode ") {
            self.mode = Some(permissions(reader, mode)?);
        } else if line.starts_with("deleted file mode ") {
            self.is_deleted = true;
        } else if is_binary_notice(line) {
            return Err(reader.unexpected("A patch changes only text. Leave this file out."));
        } else if line.starts_with("copy from ") {
            return Err(reader.unexpected("A patch cannot copy a file. Add it with all its lines."));
        } else if !line.is_empty() && !IGNORED_HEADERS.iter().any(|start| line.starts_with(start)) {
            return Err(
                reader.unexpected("Expected \"--- old path\", \"+++ new path\" and \"@@\".")
            );
        }
        Ok(())
    }
}

fn is_binary_notice(line: &str) -> bool {
    line.starts_with("Binary files ") || line == "GIT binary patch"
}

/// The end of a git mode, which starts with 100 for a plain file.
fn permissions<'a>(reader: &Reader, mode: &'a str) -> Result<&'a str> {
    match mode.trim().strip_prefix("100") {
        Some(permissions) if permissions.len() == 3 => Ok(permissions),
        _ => Err(reader.unexpected("A patch cannot make a link or a submodule. Leave it out.")),
    }
}

/// The name on a `---` or `+++` line. A time may follow it, after a tab.
fn next_name<'a>(reader: &mut Reader<'a>) -> Result<Cow<'a, str>> {
    let line = reader.next().unwrap_or_default();
    let rest = line.get("--- ".len()..).unwrap_or_default();
    name(reader, rest.split('\t').next().unwrap_or_default())
}

fn name<'a>(reader: &Reader, text: &'a str) -> Result<Cow<'a, str>> {
    let text = text.trim();
    let Some(quoted) = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    else {
        return Ok(text.into());
    };
    match unescape(quoted) {
        Some(name) => Ok(name.into()),
        None => Err(reader.unexpected("Write the path without quotes and escapes.")),
    }
}

/// Git quotes an unusual name as C does, with bytes outside ASCII in octal.
fn unescape(quoted: &str) -> Option<String> {
    let mut bytes = Vec::new();
    let mut rest = quoted;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let (byte, length) = match escape.bytes().next()? {
            b't' => (b'\t', 1),
            literal @ (b'"' | b'\\') => (literal, 1),
            _ => (u8::from_str_radix(escape.get(..3)?, 8).ok()?, 3),
        };
        bytes.push(byte);
        rest = &escape[length..];
    }
    bytes.extend_from_slice(rest.as_bytes());
    String::from_utf8(bytes).ok()
}

fn hunk<'a>(reader: &mut Reader<'a>, header: &'a str) -> Result<Hunk<'a>> {
    let mut hunk = Hunk::default();
    hunk.read_header(&header["@@".len()..]);
    // How many more old and new lines the header promises.
    let mut due = hunk
        .numbers
        .map(|numbers| (numbers.old_count as i64, numbers.new_count as i64));
    while let Some(line) = reader.peek() {
        // A removed `-- a` and an added `++ b` look like the names of the next file.
        let is_last_pair = due == Some((1, 1)) && is_changed_pair(reader.rest());
        if line.starts_with("@@") || (starts_file(reader.rest()) && !is_last_pair) {
            break;
        }
        if due == Some((0, 0)) && is_mail_signature(reader.rest()) {
            reader.skip_while(|_| true);
            break;
        }
        reader.next();
        if !hunk.read_line(line) {
            return Err(reader.unexpected(LINE_FORMS));
        }
        if let Some((old, new)) = &mut due {
            *old -= i64::from(!line.starts_with(['+', '\\']));
            *new -= i64::from(!line.starts_with(['-', '\\']));
        }
    }
    if hunk.lines.is_empty() {
        return Err(reader.unexpected(LINE_FORMS));
    }
    // A unified diff has no end marker. Only its counts can show that the end of the last change is missing.
    let ends_in_change = reader.peek().is_none() && hunk.trailing_context() == 0;
    if ends_in_change && due.is_some_and(|(old, new)| old != new && old.max(new) > 0) {
        return Err(Code::InvalidArgument.error(
            "The last hunk has fewer lines than its @@ line counts. If it was cut short, send all of it. If not, \
             correct the counts.",
        ));
    }
    drop_bom(&mut hunk);
    Ok(hunk)
}

/// A diff shows a file's BOM as part of its first line, but the text that hunks are matched against has none.
fn drop_bom(hunk: &mut Hunk) {
    const BOM: char = '\u{FEFF}';
    let is_at_top = hunk.numbers.is_some_and(|numbers| numbers.first == 1);
    let has_bom = hunk
        .old_lines()
        .first()
        .is_some_and(|first| first.starts_with(BOM));
    if !is_at_top || !has_bom {
        return;
    }
    for Line::Keep(text) | Line::Remove(text) | Line::Add(text) in &mut hunk.lines {
        *text = text.strip_prefix(BOM).unwrap_or(text);
    }
}

/// Whether `lines`, which may start with a file's names, are a removed and an added line all the same.
fn is_changed_pair(lines: &[&str]) -> bool {
    starts_with_names(lines) && !lines[1].starts_with("+++ b/")
}

/// `git format-patch` ends with `-- ` and its version.
fn is_mail_signature(lines: &[&str]) -> bool {
    matches!(lines, ["-- ", version, rest @ ..]
        if version.starts_with(|c: char| c.is_ascii_digit()) && rest.iter().all(|line| line.is_empty()))
}

fn added_content(path: &str, hunks: &[Hunk]) -> Result<String> {
    let mut content = String::new();
    for hunk in hunks {
        for line in &hunk.lines {
            let (Line::Add(text) | Line::Keep(text @ "")) = *line else {
                return Err(Code::InvalidArgument.error(format!(
                    "The patch adds {path}, so each of its lines must start with +."
                )));
            };
            content.extend([text, "\n"]);
        }
        if hunk.final_newline == Some(false) {
            content.pop();
        }
    }
    Ok(content)
}
