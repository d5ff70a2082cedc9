//! How a caller steers a walk.

use crate::files::Kind;

/// Decides which entries a walk is about. Each open folder has a state, from which its children's follow.
pub trait Select {
    type FolderState;
    fn start(&self) -> Self::FolderState;
    fn choose(
        &self,
        state: &Self::FolderState,
        name: &str,
        kind: Kind,
    ) -> Option<Choice<Self::FolderState>>;

    /// False only if it would choose nothing but folders and links here. `names` holds all the folder's names, end to end.
    fn may_choose_files(&self, _state: &Self::FolderState, _names: &[u8]) -> bool {
        true
    }
}

pub struct Choice<FolderState> {
    /// The entry is wanted for itself.
    pub fits: bool,
    /// The state inside a folder, if it is to be entered. A link that is given one is still not entered.
    pub inside: Option<FolderState>,
    /// The caller spelt this name out, so it is not skipped.
    pub named: bool,
}

/// Everything, down to a number of levels.
pub struct Depth(pub usize);

impl Depth {
    pub const ANY: Self = Self(usize::MAX);
}

impl Select for Depth {
    type FolderState = usize;

    fn start(&self) -> usize {
        self.0
    }

    fn choose(&self, levels: &usize, _name: &str, _kind: Kind) -> Option<Choice<usize>> {
        Some(Choice {
            fits: true,
            inside: (*levels > 1).then(|| levels - 1),
            named: false,
        })
    }
}
