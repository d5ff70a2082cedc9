//! The one walker. It goes depth first with names in byte order, opens each folder relative to its open parent, never
//! enters a link, and does no more work than is taken from it.

pub mod memory;
pub mod rules;

use std::ffi::{OsStr, OsString};
use std::io;
use std::sync::Arc;

use memory::{Note, Recall, Site, View};
use rules::Rules;

use super::{Folder, Kind, OpenFile, Place, Root, Stamp, Stat};
use crate::cancel::Cancel;
use crate::error::{At, Code, Error, Result, UnlessRefused};

/// Dependencies, build output and caches: large, and rarely what is being looked for.
pub const HEAVY_FOLDERS: &[&str] = &[
    "node_modules",
    ".git",
    ".next",
    ".nuxt",
    "dist",
    "build",
    ".output",
    "__pycache__",
    ".venv",
    "venv",
    ".tox",
    "vendor",
    ".bundle",
    "coverage",
    ".cache",
    ".turbo",
    ".parcel-cache",
];

/// Each open folder holds a descriptor.
pub const DEEPEST: usize = 512;

#[derive(Clone, Copy)]
pub struct Skip {
    pub folders: &'static [&'static str],
    /// Whether `.gitignore` files and `.git/info/exclude` count.
    pub ignored: bool,
}

impl Skip {
    pub const NOTHING: Self = Self {
        folders: &[],
        ignored: false,
    };

    /// What a model's searches skip.
    pub const CLUTTER: Self = Self {
        folders: HEAVY_FOLDERS,
        ignored: true,
    };

    pub fn is_heavy(self, name: &OsStr, kind: Kind) -> bool {
        // In a worktree or a submodule, `.git` is a file.
        (kind == Kind::Folder || name == ".git") && self.folders.iter().any(|heavy| name == *heavy)
    }

    /// What is still skipped inside a skipped folder that the caller asked for by name.
    pub fn lifted(self) -> Self {
        Self {
            folders: if self.folders.is_empty() {
                &[]
            } else {
                &[".git"]
            },
            ignored: false,
        }
    }
}

/// Decides which entries a walk is about. Each open folder has a state, from which its children's follow.
pub trait Select {
    type State;
    fn start(&self) -> Self::State;
    fn choose(&self, state: &Self::State, name: &str, kind: Kind) -> Option<Choice<Self::State>>;

    /// False only if it would choose nothing but folders here. `names` are the folder's, run together.
    fn may_choose_files(&self, _state: &Self::State, _names: &[u8]) -> bool {
        true
    }
}

pub struct Choice<State> {
    /// The state inside a folder, if it is to be entered.
    pub inside: Option<State>,
    /// The caller spelt this name out, so it is not skipped.
    pub named: bool,
}

/// Everything, down to a number of levels.
pub struct Depth(pub usize);

impl Depth {
    pub const ANY: Self = Self(usize::MAX);
}

impl Select for Depth {
    type State = usize;

    fn start(&self) -> usize {
        self.0
    }

    fn choose(&self, levels: &usize, _name: &str, _kind: Kind) -> Option<Choice<usize>> {
        Some(Choice {
            inside: (*levels > 1).then(|| levels - 1),
            named: false,
        })
    }
}

pub enum Status {
    Included,
    /// One of [`Skip::folders`].
    Heavy,
    Ignored,
    Denied,
    /// A folder that could not be entered.
    Unreadable(Error),
}

pub struct Entry {
    site: Arc<Site>,
    pub(super) name: OsString,
    /// Relative to the root, with `/`.
    pub path: String,
    pub kind: Kind,
    /// 1 for a child of the starting folder.
    pub depth: usize,
    pub status: Status,
    /// The index rules this file out, provided that it still has this stamp.
    ruled_out_if: Option<Stamp>,
}

impl Entry {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn require_included(&self) -> Result<()> {
        match &self.status {
            Status::Unreadable(error) => Err(error.clone()),
            Status::Denied => Err(super::root::denied(&self.path)),
            _ => Ok(()),
        }
    }

    /// The folder that it is in.
    pub(super) fn folder(&self) -> io::Result<&Folder> {
        self.site.folder()
    }

    pub fn stat(&self) -> io::Result<Stat> {
        self.folder()?.stat(&self.name)
    }

    pub fn open(&self) -> io::Result<OpenFile> {
        self.folder()?.open_file(&self.name)
    }

    /// This may cost a system call, so it is left to the thread that would otherwise read the file.
    pub fn is_ruled_out(&self, recall: &Recall) -> bool {
        let Some(stamp) = self.ruled_out_if else {
            return false;
        };
        let holds = self
            .folder()
            .is_ok_and(|folder| stamp.holds_for(folder, &self.name));
        if !holds {
            recall.note_change();
        }
        holds
    }

    pub(super) fn place(&self) -> Place {
        Place {
            real: self.site.real.join(&self.name),
            shown: self.path.clone(),
            kind: Some(self.kind),
        }
    }
}

struct Frame<State> {
    view: View,
    next: usize,
    /// Empty, or ending in `/`.
    prefix: String,
    state: State,
    skip: Skip,
    rules: Rules,
    /// The view's notes on what is ignored were made under these rules, or do not matter.
    trusts_notes: bool,
    /// Found out when the frame is first used.
    wants_files: Option<bool>,
}

/// Yields every entry that its [`Select`] chooses, a folder before its content. Only [`Status::Included`] folders are
/// entered. It ends early when cancelled, so check the flag before trusting that it is complete.
pub struct Walk<'a, S: Select> {
    root: &'a Root,
    denied_targets: Arc<[String]>,
    select: S,
    recall: Option<&'a Recall>,
    cancel: &'a Cancel,
    stack: Vec<Frame<S::State>>,
    /// The start, when that is not a folder.
    single: Option<Entry>,
    /// The depth of the folder that this walk is inside of, when it was split off from another.
    base: usize,
}

impl<'a, S: Select> Walk<'a, S> {
    pub fn new(
        root: &'a Root,
        start: &Place,
        skip: Skip,
        select: S,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        Self::recalling(None, root, start, skip, select, cancel)
    }

    /// The same walk with less I/O, and without the files that `recall` is sure cannot match.
    pub fn recalling(
        recall: Option<&'a Recall>,
        root: &'a Root,
        start: &Place,
        skip: Skip,
        select: S,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let mut walk = Self {
            root,
            denied_targets: root.denied_targets()?.into(),
            select,
            recall,
            cancel,
            stack: Vec::new(),
            single: None,
            base: 0,
        };
        let (path, kind) = (
            start.shown.clone(),
            start.kind.ok_or_else(|| Error::missing(&start.shown))?,
        );
        if kind != Kind::Folder {
            let (site, name) = (
                Arc::new(Site::opened(start.parent().at(&path)?)),
                start.name().to_owned(),
            );
            walk.single = Some(Entry {
                site,
                name,
                path,
                kind,
                depth: 0,
                status: Status::Included,
                ruled_out_if: None,
            });
            return Ok(walk);
        }
        let (skip, rules) = rules_above(root, start, skip)?;
        let known = recall.and_then(|recall| {
            start
                .real
                .strip_prefix(root.path())
                .ok()?
                .iter()
                .try_fold(&recall.top, |folder, name| folder.child(name))
        });
        let view = View::of(
            &Site::unopened(start.real.clone()),
            ".".as_ref(),
            known.cloned(),
            recall,
        )
        .at(&path)?;
        let prefix = if path == "." {
            String::new()
        } else {
            format!("{}/", path.trim_end_matches('/'))
        };
        walk.stack.push(Frame::new(
            view,
            prefix,
            walk.select.start(),
            skip,
            &rules,
            recall,
        )?);
        Ok(walk)
    }
}

impl<State> Frame<State> {
    fn new(
        view: View,
        prefix: String,
        state: State,
        skip: Skip,
        above: &Rules,
        recall: Option<&Recall>,
    ) -> Result<Self> {
        let rules = if skip.ignored {
            view.rules(above, &prefix)?
        } else {
            Rules::default()
        };
        let trusts_notes = !skip.ignored
            || view
                .known
                .as_ref()
                .is_none_or(|known| known.rules_id == rules.id());
        recall
            .filter(|_| !trusts_notes)
            .into_iter()
            .for_each(Recall::note_change);
        Ok(Self {
            view,
            next: 0,
            prefix,
            state,
            skip,
            rules,
            trusts_notes,
            wants_files: None,
        })
    }
}

impl<S: Select + Clone> Walk<'_, S> {
    /// Takes the content of the folder just entered out of this walk, as a walk of its own for another thread.
    pub fn split_off(&mut self, folder: &Entry) -> Option<Self> {
        let frame = (self.base + self.stack.len() > folder.depth)
            .then(|| self.stack.pop())
            .flatten()?;
        Some(Self {
            denied_targets: self.denied_targets.clone(),
            select: self.select.clone(),
            stack: vec![frame],
            single: None,
            base: folder.depth,
            ..*self
        })
    }
}

impl<S: Select> Iterator for Walk<'_, S> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        while !self.cancel.is_cancelled() {
            let depth = self.base + self.stack.len();
            let Some(frame) = self.stack.last_mut() else {
                return self.single.take();
            };
            if !*frame.wants_files.get_or_insert_with(|| {
                self.select
                    .may_choose_files(&frame.state, frame.view.listing.run_together())
            }) {
                frame.next += frame.view.listing.files_from(frame.next);
            }
            if let Some(recall) = self
                .recall
                .filter(|recall| frame.trusts_notes && !recall.ruled_out.is_empty())
            {
                frame.next += frame.view.ruled_out_from(frame.next, recall);
            }
            let Some((name, kind)) = frame.view.listing.get(frame.next) else {
                self.stack.pop();
                continue;
            };
            frame.next += 1;
            let shown = frame.view.listing.text(frame.next - 1);
            let Some(choice) = self.select.choose(&frame.state, &shown, kind) else {
                continue;
            };
            let note = frame.view.note(frame.next - 1, name, kind);
            let ruled_out_if = match note {
                Some(&Note::Filtered {
                    slot,
                    stamp,
                    must_check,
                }) if self.recall.is_some_and(|recall| recall.rules_out(slot)) => {
                    if frame.trusts_notes && !must_check {
                        continue;
                    }
                    Some(stamp)
                }
                _ => None,
            };

            let path = [&frame.prefix, &*shown].concat();
            let noted = note
                .filter(|_| frame.trusts_notes)
                .map(|note| matches!(note, Note::Ignored));
            let (status, skip) = match skipped(frame.skip, name, kind, || {
                noted.unwrap_or_else(|| frame.rules.ignores(&path, kind == Kind::Folder))
            }) {
                _ if self.root.denies(&path, kind == Kind::Folder)
                    || self.denied_targets.contains(&path) =>
                {
                    (Status::Denied, frame.skip)
                }
                Some(_) if choice.named => (Status::Included, frame.skip.lifted()),
                reason => (reason.unwrap_or(Status::Included), frame.skip),
            };
            let mut entry = Entry {
                site: frame.view.site.clone(),
                name: name.to_owned(),
                path,
                kind,
                depth,
                status,
                ruled_out_if,
            };
            if let (Kind::Folder, Status::Included, Some(state)) =
                (kind, &entry.status, choice.inside)
            {
                let known = if let Some(Note::Folder(known)) = note {
                    Some(known.clone())
                } else {
                    None
                };
                let view = match depth {
                    ..DEEPEST => View::of(&entry.site, name, known, self.recall),
                    _ => Err(io::Error::other(format!(
                        "it is more than {DEEPEST} folders deep"
                    ))),
                };
                let prefix = [&entry.path, "/"].concat();
                let view = view.at(&entry.path);
                match view.and_then(|view| {
                    Frame::new(view, prefix, state, skip, &frame.rules, self.recall)
                }) {
                    Err(error) if error.code == Code::NotFound => continue,
                    Err(error) => entry.status = Status::Unreadable(error),
                    Ok(inside) => self.stack.push(inside),
                }
            }
            return Some(entry);
        }
        None
    }
}

fn skipped(
    skip: Skip,
    name: &OsStr,
    kind: Kind,
    is_ignored: impl FnOnce() -> bool,
) -> Option<Status> {
    if skip.is_heavy(name, kind) {
        Some(Status::Heavy)
    } else {
        (skip.ignored && is_ignored()).then_some(Status::Ignored)
    }
}

/// What is in force on reaching `start` from the root.
fn rules_above(root: &Root, start: &Place, skip: Skip) -> Result<(Skip, Rules)> {
    let (mut rules, mut path) = (Rules::default(), String::new());
    let names = start
        .real
        .strip_prefix(root.path())
        .ok()
        .filter(|_| !skip.folders.is_empty());
    let mut real = root.path().to_owned();
    for name in names.into_iter().flatten() {
        if skip.ignored {
            let folder = Folder::open(&real).at(&start.shown)?;
            let listing = folder
                .list()
                .at(&start.shown)
                .unless_refused()?
                .unwrap_or_default();
            rules = rules.with(rules::source(&folder, &listing, &path)?, path.len());
        }
        path.push_str(&name.to_string_lossy());
        if skipped(skip, name, Kind::Folder, || rules.ignores(&path, true)).is_some() {
            return Ok((skip.lifted(), Rules::default()));
        }
        path.push('/');
        real.push(name);
    }
    Ok((skip, rules))
}
