//! How a result reports an encoding that the caller could not have expected.

use serde::{Serialize, Serializer};

const MAX_LISTED_FILES: usize = 3;

/// In a result's data this is the encoding's name. In its text it is one short note.
#[derive(Clone, Copy, Debug, PartialEq, Eq, schemars::JsonSchema)]
#[schemars(with = "String", inline, description = "")]
pub struct EncodingNotice {
    pub(super) name: &'static str,
    pub(super) reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    Guessed,
    /// The file's BOM contradicts the caller's `encoding`.
    Bom,
}

impl EncodingNotice {
    /// The note for a result about one file.
    pub fn note(self) -> String {
        self.reason.note(self.name)
    }

    /// One note for a result about several files. A path may be repeated in neighbouring items.
    pub fn note_for_files<'a>(
        items: impl IntoIterator<Item = (&'a str, Option<Self>)>,
    ) -> Option<String> {
        let mut files = Vec::new();
        for (path, notice) in items {
            if let Some(notice) = notice {
                files.push((path, notice));
            }
        }
        files.dedup();
        // A call that has an `encoding` guesses nothing, so all of a call's notices have the same reason.
        let (_, first) = files.first()?;

        let mut listed = Vec::new();
        for (path, notice) in files.iter().take(MAX_LISTED_FILES) {
            listed.push(format!("{path} ({})", notice.name));
        }
        if files.len() > MAX_LISTED_FILES {
            listed.push(format!("{} more", files.len() - MAX_LISTED_FILES));
        }
        Some(first.reason.note(&listed.join(", ")))
    }
}

impl Reason {
    fn note(self, subject: &str) -> String {
        match self {
            Self::Guessed => format!(
                "Encoding guessed: {subject}. If wrong, pass encoding, and repeat it on edits and writes."
            ),
            Self::Bom => format!("A BOM overrides encoding: {subject}."),
        }
    }
}

impl Serialize for EncodingNotice {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}
