//! Reads the files of a surveyed tree that need it, on several threads, and makes the tree that knows their content.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use super::Scope;
use super::tree::{Bytes, Content, Node, Reason, Tree, Uncovered};
use crate::cancel::Cancel;
use crate::error::{At, Code, Error, IfFound, Result};
use crate::files::open_file::SQLITE_HEADER;
use crate::files::{Folder, Hash, Kind, Stat, hash, sys};
use crate::limits::MIB;
use crate::runtime::in_order;

/// The files of a batch are compressed together, which takes far less room than compressing each alone.
const BATCH_BYTES: u64 = MIB as u64;
const BATCH_FILES: usize = 512;
/// A larger file is not read just to tell whether a write changed it.
const MAX_HASHED_BYTES: u64 = MIB as u64;

/// What a scan does with content.
pub enum Reading<'a> {
    /// No file is read.
    Nothing,
    /// Files that have changed are hashed, and no others are read.
    Hash,
    /// Every covered file is stored.
    Store {
        keeper: &'a dyn Keeper,
        on_progress: &'a (dyn Fn(Progress) + Sync),
    },
}

/// Stores content. It gives `TooLarge` when it has no room.
pub trait Keeper: Sync {
    fn keep_together(&self, contents: &[(Hash, Vec<u8>)]) -> Result<()>;

    /// For a file that is too large to hold. `path` names it in errors.
    fn keep_stream(&self, content: &mut dyn Read, path: &str, cancel: &Cancel) -> Result<Hash>;
}

/// How far the storing of a baseline has got.
#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "BaselineProgress")]
pub struct Progress {
    pub files: usize,
    pub total_files: usize,
    pub bytes: u64,
    pub total_bytes: u64,
}

struct Wanted<'a> {
    folder: Arc<Path>,
    node: &'a Node,
}

/// What a read makes of a node's content. `None` if the file has gone.
type Outcome = Option<Content>;

struct Reader<'a> {
    scope: &'a Scope,
    reading: &'a Reading<'a>,
    cancel: &'a Cancel,
    progress: Mutex<Progress>,
}

pub fn read(
    scope: &Scope,
    tree: Arc<Tree>,
    reading: &Reading,
    cancel: &Cancel,
) -> Result<Arc<Tree>> {
    let mut wanted = Vec::new();
    collect_wanted(&tree, scope.root.path().into(), reading, &mut wanted);
    if wanted.is_empty() {
        return Ok(tree);
    }
    let reader = Reader {
        scope,
        reading,
        cancel,
        progress: Mutex::new(Progress {
            total_files: wanted.len(),
            total_bytes: bytes_of(&wanted),
            ..Progress::default()
        }),
    };
    // The work stops once the weights add up to 1, so at the first failure.
    let read_batch = |(): &mut (), batch, _: &dyn Fn() -> bool| {
        let outcomes = reader.read_batch(batch);
        let weight = usize::from(outcomes.is_err());
        Some((outcomes, weight))
    };
    let batches = match batches(&wanted).as_slice() {
        [only] => vec![reader.read_batch(only)],
        several => in_order(several.iter().copied(), 1, 1, || (), read_batch),
    };
    let outcomes: Vec<Vec<Outcome>> = batches.into_iter().collect::<Result<_>>()?;
    Ok(with_outcomes(
        &tree,
        reading,
        &mut outcomes.into_iter().flatten(),
    ))
}

impl Reading<'_> {
    fn wants_file(&self, node: &Node) -> bool {
        match (self, &node.content) {
            (Self::Nothing | Self::Hash, Content::File(bytes)) => {
                matches!(bytes, Bytes::Changed { .. })
            }
            (Self::Store { .. }, Content::File(bytes)) => !matches!(bytes, Bytes::Stored(_)),
            _ => false,
        }
    }

    fn wants_some_of(&self, tree: &Tree) -> bool {
        match self {
            Self::Nothing | Self::Hash => tree.totals().has_changed_file,
            Self::Store { .. } => tree.totals().has_unstored_file,
        }
    }
}

fn collect_wanted<'a>(
    tree: &'a Tree,
    folder: Arc<Path>,
    reading: &Reading,
    wanted: &mut Vec<Wanted<'a>>,
) {
    for node in tree.nodes() {
        if reading.wants_file(node) {
            let folder = folder.clone();
            wanted.push(Wanted { folder, node });
        } else if let Some(inside) = node.tree().filter(|tree| reading.wants_some_of(tree)) {
            collect_wanted(inside, folder.join(&*node.name).into(), reading, wanted);
        }
    }
}

/// `outcomes` are in the order in which [`collect_wanted`] met their nodes.
fn with_outcomes(
    tree: &Tree,
    reading: &Reading,
    outcomes: &mut dyn Iterator<Item = Outcome>,
) -> Arc<Tree> {
    let mut nodes = Vec::with_capacity(tree.nodes().len());
    for node in tree.nodes() {
        let content = if reading.wants_file(node) {
            outcomes.next().flatten()
        } else if let Some(inside) = node.tree().filter(|tree| reading.wants_some_of(tree)) {
            Some(Content::Folder(with_outcomes(inside, reading, outcomes)))
        } else {
            Some(node.content.clone())
        };
        nodes.extend(content.map(|content| Node {
            content,
            ..node.clone()
        }));
    }
    Tree::new(nodes, tree.rules.clone(), tree.watch)
}

fn bytes_of(files: &[Wanted]) -> u64 {
    files.iter().map(|file| file.node.facts.size).sum()
}

fn batches<'a, 'n>(wanted: &'a [Wanted<'n>]) -> Vec<&'a [Wanted<'n>]> {
    let mut batches = Vec::new();
    let mut start = 0;
    let mut bytes = 0;
    for (index, file) in wanted.iter().enumerate() {
        bytes += file.node.facts.size;
        if bytes >= BATCH_BYTES || index + 1 - start == BATCH_FILES || index + 1 == wanted.len() {
            batches.push(&wanted[start..=index]);
            start = index + 1;
            bytes = 0;
        }
    }
    batches
}

/// What one file turned out to be.
enum Found {
    Small(Hash, Vec<u8>),
    Done(Outcome),
}

impl Reader<'_> {
    fn read_batch(&self, batch: &[Wanted]) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        let mut small = Vec::new();
        let mut small_indexes = Vec::new();
        for files in batch.chunk_by(|one, next| Arc::ptr_eq(&one.folder, &next.folder)) {
            let folder = Folder::open(&files[0].folder);
            for file in files {
                self.cancel.check()?;
                match self.read_file(&folder, file)? {
                    Found::Done(outcome) => outcomes.push(outcome),
                    Found::Small(hash, content) => {
                        small_indexes.push(outcomes.len());
                        outcomes.push(Some(Content::File(Bytes::Hashed(hash))));
                        small.push((hash, content));
                    }
                }
            }
        }
        let Reading::Store {
            keeper,
            on_progress,
        } = self.reading
        else {
            return Ok(outcomes);
        };

        let all_fit = unless_full(keeper.keep_together(&small))?.is_some();
        for (index, file) in small_indexes.into_iter().zip(small) {
            let hash = file.0;
            // It may fit alone, or be stored already.
            let fits = all_fit || unless_full(keeper.keep_together(&[file]))?.is_some();
            outcomes[index] = if fits {
                stored(hash)
            } else {
                uncovered(Reason::NoRoom)
            };
        }
        let mut progress = self.progress.lock();
        progress.files += batch.len();
        progress.bytes += bytes_of(batch);
        on_progress(*progress);
        Ok(outcomes)
    }

    fn read_file(&self, folder: &io::Result<Folder>, file: &Wanted) -> Result<Found> {
        let node = file.node;
        let is_read = match self.reading {
            Reading::Nothing => false,
            Reading::Hash => node.facts.size <= MAX_HASHED_BYTES,
            Reading::Store { .. } => true,
        };
        if !is_read {
            return Ok(Found::Done(Some(Content::File(Bytes::Unread))));
        }
        let path = self.scope.root.show(&file.folder.join(&*node.name));
        let result = match folder {
            Ok(folder) => self.read_content(folder, &node.name, &path),
            Err(error) if sys::is_link_loop(error) => Ok(Found::Done(None)),
            Err(error) => Err(Error::io(error, &path)),
        };
        match result {
            Err(error) if matches!(error.code, Code::NotFound | Code::NotADirectory) => {
                Ok(Found::Done(None))
            }
            Err(error) if error.code == Code::NotAllowed => Ok(Found::Done(match node.content {
                // Its mode shuts us out, and nothing else about it has changed.
                Content::File(Bytes::Changed { likely: Some(hash) }) => stored(hash),
                _ => uncovered(Reason::Unreadable),
            })),
            result => result,
        }
    }

    fn read_content(&self, folder: &Folder, name: &OsStr, path: &str) -> Result<Found> {
        let opened = match folder.open_file(name) {
            Err(error) if sys::is_link_loop(&error) => None,
            opened => opened.if_found().at(path)?,
        };
        let Some(mut file) = opened else {
            return Ok(Found::Done(None));
        };
        let stat = Stat::of(&file).at(path)?;
        if stat.kind != Kind::File {
            return Ok(Found::Done(None));
        }
        let mut head = Vec::with_capacity(stat.size.min(BATCH_BYTES) as usize + 1);
        (&mut file)
            .take(BATCH_BYTES + 1)
            .read_to_end(&mut head)
            .at(path)?;
        if head.starts_with(SQLITE_HEADER) {
            return Ok(Found::Done(uncovered(Reason::Database)));
        }
        if head.len() as u64 <= BATCH_BYTES {
            return Ok(Found::Small(hash(&head), head));
        }
        let Reading::Store { keeper, .. } = self.reading else {
            return Ok(Found::Done(Some(Content::File(Bytes::Unread))));
        };

        // The file may be growing.
        let mut whole = head.chain(file).take(self.scope.max_file_bytes + 1);
        let kept = unless_full(keeper.keep_stream(&mut whole, path, self.cancel))?;
        Ok(Found::Done(match kept {
            _ if whole.limit() == 0 => uncovered(Reason::TooLarge),
            Some(hash) => stored(hash),
            None => uncovered(Reason::NoRoom),
        }))
    }
}

fn unless_full<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::TooLarge => Ok(None),
        result => result.map(Some),
    }
}

fn stored(hash: Hash) -> Outcome {
    Some(Content::File(Bytes::Stored(hash)))
}

fn uncovered(reason: Reason) -> Outcome {
    Some(Content::Uncovered(Uncovered {
        is_folder: false,
        reason,
    }))
}
