//! The ways in which one file can be spelt, and the spellings that a platform would misread.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf, Prefix};

use unicode_normalization::UnicodeNormalization;

use crate::error::{Code, Result};
use crate::files::folder::{Folder, Kind};
use crate::text::quote;

const MOST_PATH_BYTES: usize = 4096;

/// Refuses what no system takes for a path.
pub fn check_path(path: &str) -> Result<()> {
    if path.len() > MOST_PATH_BYTES || path.contains('\0') {
        let rule = format!("A path has at most {MOST_PATH_BYTES} bytes and no NUL character");
        return Err(Code::InvalidArgument.error(format!("{} is not a path. {rule}.", quote(path))));
    }
    Ok(())
}

/// Removes `.` and `..` from an absolute path without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            part => normal.push(part),
        }
    }
    normal
}

/// Whether the path can only be a folder's, as `docs/` can.
pub fn names_folder(path: &str) -> bool {
    matches!(path.trim_end().rsplit(std::path::is_separator).next(), Some("" | "." | ".."))
}

/// Reads a leading `~` as the home folder, unless `base` really has something of that name.
pub fn expand_home<'a>(path: &'a str, base: &Path) -> Result<Cow<'a, Path>> {
    match Path::new(path).strip_prefix("~") {
        Ok(rest) if base.join("~").symlink_metadata().is_err() => match std::env::home_dir() {
            Some(home) => Ok(home.join(rest).into()),
            None => Err(Code::InvalidArgument.error("There is no home folder for ~ to stand for. Spell the path out.")),
        },
        _ => Ok(dunce::simplified(Path::new(path)).into()),
    }
}

/// A pattern with its accents composed and decomposed, since a name on disk may be either.
pub fn normal_forms(pattern: &str) -> Vec<String> {
    let mut forms = vec![pattern.to_owned(), pattern.nfc().collect(), pattern.nfd().collect()];
    forms.dedup();
    forms
}

/// A pattern with its backslashes as escapes, and on Windows as separators too, or `keys\a.pem` would protect nothing.
pub fn separator_forms(pattern: &str, backslash_separates: bool) -> Vec<String> {
    if !backslash_separates || !pattern.contains('\\') {
        return vec![pattern.to_owned()];
    }
    // An escape needs something after it.
    let may_escape = !pattern.ends_with('\\');
    may_escape.then(|| pattern.to_owned()).into_iter().chain([pattern.replace('\\', "/")]).collect()
}

/// Whether `.ENV` opens `.env` in `folder`. If it holds no name to try, its own name is tried.
pub fn ignores_case(folder: &Path) -> bool {
    let flip = |c: char| if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
    let flipped = |name: &OsStr| Some(name.to_str()?.chars().map(flip).collect::<String>());
    let inside = || {
        let folder = Folder::open(folder).ok()?;
        let listing = folder.list().ok()?;
        let unlisted =
            listing.iter().filter_map(|(name, _)| flipped(name)).find(|name| listing.kind_of(name).is_none());
        unlisted.map(|name| folder.stat(name.as_ref()).is_ok())
    };
    let itself = || {
        let other = folder.file_name().and_then(flipped).map(|name| folder.with_file_name(name));
        other.is_some_and(|other| other != folder && other.symlink_metadata().is_ok())
    };
    inside().unwrap_or_else(|| !cfg!(target_os = "linux") || itself())
}

/// macOS and Windows open a file under another case, normal form or short name, and so does Linux on their disks (in
/// WSL or a container). Rules, locks and the read guard need the one name that it really has. `path` exists.
pub fn name_on_disk(path: &Path, kind: Kind, ignores_case: bool) -> Option<OsString> {
    if cfg!(target_os = "linux") || kind == Kind::Link {
        return ignores_case.then(|| name_as_listed(path)).flatten();
    }
    let name = dunce::canonicalize(path).ok()?.file_name()?.to_owned();
    // Only Windows has names that look nothing alike. Elsewhere that would be another hard link's.
    if cfg!(windows) || fold(&name) == fold(path.file_name()?) { Some(name) } else { name_as_listed(path) }
}

fn name_as_listed(path: &Path) -> Option<OsString> {
    let (given, listing) = (path.file_name()?, Folder::open(path.parent()?).ok()?.list().ok()?);
    if listing.kind_of(given.to_str()?).is_some() {
        return None;
    }
    let wanted = fold(given);
    listing.iter().find(|(name, _)| fold(name) == wanted).map(|(name, _)| name.to_owned())
}

fn fold(name: &OsStr) -> String {
    name.to_string_lossy().to_uppercase().to_lowercase().nfd().collect()
}

/// Whether `path` is on a Windows share or device that `root` is not on. Merely looking there would connect to it, with
/// the user's credentials.
pub fn is_remote(path: &Path, root: &Path) -> bool {
    let start = path.components().next();
    matches!(start, Some(Component::Prefix(prefix)) if !matches!(prefix.kind(), Prefix::Disk(_)))
        && start != root.components().next()
}

pub fn check_name(name: &OsStr) -> Result<()> {
    match name.to_str().filter(|_| cfg!(windows)).and_then(|name| Some((name, windows_objection(name)?))) {
        Some((name, why)) => {
            Err(Code::InvalidArgument.error(format!("On Windows, {} {why}. Use another name.", quote(name))))
        }
        None => Ok(()),
    }
}

/// Windows would take these for a device, a hidden stream or another file.
fn windows_objection(name: &str) -> Option<&'static str> {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_port = port.is_some_and(|number| number.chars().count() == 1 && "123456789¹²³".contains(number));
    if is_port || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str()) {
        Some("names a device")
    } else if name.contains(|c: char| c < ' ' || "<>:\"/|?*".contains(c)) {
        Some("has a character that a name cannot have")
    } else if name.encode_utf16().count() > 255 {
        Some("is too long a name")
    } else {
        name.ends_with(['.', ' ']).then_some("cannot end in a dot or a space")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_windows_would_misread_are_known() {
        for name in ["nul", "CON.txt", "com1", "LPT².log", "aux .c", ".env:stream", ".env.", ".git ", "a*", "a/b"] {
            assert!(windows_objection(name).is_some(), "{name}");
        }
        for name in ["console.log", "com10", "null", ".env", "a b.txt", "COM"] {
            assert_eq!(windows_objection(name), None, "{name}");
        }
    }

    #[test]
    fn a_deny_pattern_may_be_spelt_with_backslashes_where_they_separate() {
        assert_eq!(separator_forms(r".\keys\a.pem", true), [r".\keys\a.pem", "./keys/a.pem"]);
        assert_eq!(separator_forms(r"keys\", true), ["keys/"]);
        assert_eq!(separator_forms(r"./a\*", false), [r"./a\*"]);
    }

    #[test]
    fn a_name_in_another_case_or_form_is_corrected_to_the_listed_one() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = dunce::canonicalize(scratch.path()).unwrap();
        for name in [".env", "Caf\u{e9}"] {
            std::fs::write(folder.join(name), "").unwrap();
        }
        let corrected = |name| name_on_disk(&folder.join(name), Kind::Link, true);
        assert_eq!(corrected(".ENV").unwrap(), ".env");
        assert_eq!(corrected("CAFE\u{301}").unwrap(), "Caf\u{e9}");
        assert_eq!(corrected(".env"), None);
    }

    #[test]
    #[cfg(windows)]
    fn shares_and_devices_are_remote_unless_the_root_is_on_them() {
        let remote = |path: &str, root: &str| is_remote(path.as_ref(), root.as_ref());
        assert!(remote(r"\\server\share\a", r"C:\work") && remote(r"\\.\pipe\a", r"C:\work"));
        assert!(!remote(r"d:\a", r"C:\work") && !remote(r"\\?\UNC\server\share\a", r"\\?\UNC\server\share\work"));
    }
}
