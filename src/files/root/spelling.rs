//! The ways in which one file can be spelt, and the spellings that a platform would misread.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::error::{Code, Result};
use crate::files::folder::{Folder, Kind};
use crate::text::quote;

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

/// Whether `.ENV` opens `.env` in `folder`.
pub fn ignores_case(folder: &Path) -> bool {
    let probe = || {
        let folder = Folder::open(folder).ok()?;
        let listing = folder.list().ok()?;
        let flip = |c: char| if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
        let mut flipped =
            listing.iter().filter_map(|(name, _)| Some(name.to_str()?.chars().map(flip).collect::<String>()));
        flipped.find(|name| listing.kind_of(name).is_none()).map(|name| folder.stat(name.as_ref()).is_ok())
    };
    probe().unwrap_or(!cfg!(target_os = "linux"))
}

/// macOS and Windows open a file under another case, normal form or short name. Rules, locks and the read guard need
/// the one name that it really has.
pub fn name_on_disk(path: &Path, kind: Kind) -> Option<OsString> {
    if cfg!(target_os = "linux") || kind == Kind::Link {
        return None;
    }
    dunce::canonicalize(path).ok()?.file_name().map(OsStr::to_owned)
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
    } else if name.contains(|c: char| c < ' ' || "<>:\"|?*".contains(c)) {
        Some("has a character that a name cannot have")
    } else {
        name.ends_with(['.', ' ']).then_some("cannot end in a dot or a space")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_windows_would_misread_are_known() {
        for name in ["nul", "CON.txt", "com1", "LPT².log", "aux .c", ".env:stream", ".env.", ".git ", "a*"] {
            assert!(windows_objection(name).is_some(), "{name}");
        }
        for name in ["console.log", "com10", "null", ".env", "a b.txt", "COM"] {
            assert_eq!(windows_objection(name), None, "{name}");
        }
    }
}
