//! The paths that git tracks in one repository, packed for look-up.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

/// Which differences between two spellings of a path git overlooks.
#[derive(Clone, Copy)]
pub struct Folding {
    /// `core.ignoreCase`. Git folds only ASCII.
    pub case: bool,
    /// `core.precomposeUnicode`, for macOS, where a name on disk may have its accents apart from their letters.
    pub accents: bool,
}

impl Folding {
    fn apply(self, path: &str) -> Cow<'_, str> {
        let mut path = Cow::Borrowed(path);
        if self.accents && !path.is_ascii() {
            path = path.nfc().collect();
        }
        if self.case {
            path.to_mut().make_ascii_lowercase();
        }
        path
    }
}

/// Paths are relative to the top of the repository. One that ends in `/` is a submodule, or a folder of a sparse
/// checkout, whose files the index does not name.
pub struct Tracked {
    folding: Folding,
    /// All the paths, end to end, as git spells them.
    text: String,
    /// Where each path is in `text`, in the order of their folded forms.
    paths: Vec<Range<u32>>,
}

impl Tracked {
    pub(super) fn new(folding: Folding) -> Self {
        Self {
            folding,
            text: String::new(),
            paths: Vec::new(),
        }
    }

    /// A name that is not UTF-8 becomes the same text as it does in a walk.
    pub(super) fn push(&mut self, path: &[u8], is_folder: bool) {
        let start = self.text.len() as u32;
        self.text.push_str(&String::from_utf8_lossy(path));
        if is_folder && !path.ends_with(b"/") {
            self.text.push('/');
        }
        self.paths.push(start..self.text.len() as u32);
    }

    /// Call this after the last [`Self::push`].
    pub(super) fn finish(mut self) -> Self {
        let mut paths = std::mem::take(&mut self.paths);
        paths.sort_by_cached_key(|range| self.folded(range));
        paths.shrink_to_fit();
        self.paths = paths;
        self.text.shrink_to_fit();
        self
    }

    pub fn has(&self, file: &str) -> bool {
        let file = self.folding.apply(file);
        let first = self.from(&file).first();
        first.is_some_and(|range| self.folded(range) == file)
    }

    pub fn has_any_in(&self, folder: &str) -> bool {
        self.paths_in(&[folder, "/"].concat()).next().is_some()
    }

    /// The rest of each path that starts with `prefix`, which is empty or ends in `/`.
    pub(super) fn paths_in(&self, prefix: &str) -> impl Iterator<Item = &str> {
        let prefix = self.folding.apply(prefix);
        let depth = prefix.matches('/').count();
        self.from(&prefix)
            .iter()
            .take_while(move |range| self.folded(range).starts_with(&*prefix))
            .filter_map(move |range| self.path(range).splitn(depth + 1, '/').last())
    }

    /// The paths that do not come before `folded`.
    fn from(&self, folded: &str) -> &[Range<u32>] {
        let start = self
            .paths
            .partition_point(|range| *self.folded(range) < *folded);
        &self.paths[start..]
    }

    fn path(&self, range: &Range<u32>) -> &str {
        &self.text[range.start as usize..range.end as usize]
    }

    fn folded(&self, range: &Range<u32>) -> Cow<'_, str> {
        self.folding.apply(self.path(range))
    }
}
