//! Reads the files in a folder that change what is ignored there.

use std::ffi::OsStr;
use std::sync::Arc;

use crate::error::{At, IfFound, Result};
use crate::files::git::{self, MAX_FILE_BYTES, text_of, unknown_rules};
use crate::files::{Folder, Kind, Listing, Stat, sys};

pub const IGNORE_FILES: [&str; 2] = [".gitignore", ".ignore"];

#[derive(Clone, Default)]
pub struct OwnFiles {
    /// The text of `.gitignore`.
    pub gitignore: Option<Arc<str>>,
    /// The text of `.ignore`.
    pub ignore: Option<Arc<str>>,
    /// The folder has a `.git`, so it may be the top of a repository.
    pub has_git: bool,
}

impl OwnFiles {
    /// `prefix` is the folder's path: empty, or ending in `/`.
    pub fn read(folder: &Folder, listing: &Listing, prefix: &str) -> Result<Self> {
        let text = |name: &str| {
            // Like git, this does not follow a link.
            if listing.kind_of(name) != Some(Kind::File) {
                return Ok(None);
            }
            read_text(folder, name.as_ref(), &format!("{prefix}{name}")).map_err(unknown_rules)
        };
        Ok(Self {
            gitignore: text(".gitignore")?,
            ignore: text(".ignore")?,
            has_git: listing.kind_of(".git").is_some(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.gitignore.is_none() && self.ignore.is_none() && !self.has_git
    }

    pub fn bytes(&self) -> usize {
        let texts = self.gitignore.iter().chain(&self.ignore);
        texts.map(|text| text.len()).sum()
    }
}

/// `None` if no regular file has that name any more.
fn read_text(folder: &Folder, name: &OsStr, shown: &str) -> Result<Option<Arc<str>>> {
    let file = match folder.open_file(name) {
        Err(error) if sys::is_link_loop(&error) => None,
        result => result.if_found().at(shown)?,
    };
    let Some(file) = file else {
        return Ok(None);
    };
    let stat = Stat::of(&file).at(shown)?;
    if stat.kind != Kind::File {
        return Ok(None);
    }
    let bytes = git::read_up_to(file, stat.size, MAX_FILE_BYTES, shown)?;
    text_of(&bytes, shown)
}
