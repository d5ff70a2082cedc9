//! Stores a mirror's tree as blobs, one for each folder. A folder's blob names those of its files and folders, so one
//! hash stands for a whole baseline, and only the folders on the way to a change are stored again.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::codec::{self, AnyPath};
use super::{Store, catalogue};
use crate::error::Result;
use crate::files::mirror::tree::{Bytes, Content, Facts, FolderRules, Node, Tree, Uncovered};
use crate::files::walk::MAX_DEPTH;
use crate::files::{Hash, hash};
use crate::limits::MIB;

#[derive(Serialize, Deserialize)]
struct StoredTree {
    rules_id: u64,
    nodes: Vec<StoredNode>,
}

#[derive(Serialize, Deserialize)]
struct StoredNode {
    name: ByteBuf,
    facts: Facts,
    content: StoredContent,
    is_ignored: bool,
    is_hidden: bool,
}

#[derive(Serialize, Deserialize)]
enum StoredContent {
    File(Hash),
    Link(AnyPath),
    Folder(Hash),
    Uncovered(Uncovered),
    /// A file whose content is not in the store.
    UnreadFile,
}

/// The folders that have been encoded, and are waiting to be stored together.
#[derive(Default)]
struct Batch<'a> {
    trees: Vec<&'a Tree>,
    blobs: Vec<(Hash, Vec<u8>)>,
    bytes: usize,
}

impl Store {
    pub(super) fn add_tree(&self, tree: &Tree) -> Result<Hash> {
        let mut batch = Batch::default();
        let hash = self.encode_tree(tree, &mut batch)?;
        self.add_batch(batch)?;
        Ok(hash)
    }

    fn encode_tree<'a>(&self, tree: &'a Tree, batch: &mut Batch<'a>) -> Result<Hash> {
        if let Some(&hash) = tree.stored_as.get() {
            return Ok(hash);
        }
        let mut nodes = Vec::with_capacity(tree.nodes().len());
        for node in tree.nodes() {
            let content = match &node.content {
                Content::File(Bytes::Stored(hash)) => StoredContent::File(*hash),
                Content::File(_) => StoredContent::UnreadFile,
                Content::Link(target) => StoredContent::Link(AnyPath(target.to_path_buf())),
                Content::Folder(inside) => StoredContent::Folder(self.encode_tree(inside, batch)?),
                Content::Uncovered(uncovered) => StoredContent::Uncovered(*uncovered),
            };
            nodes.push(StoredNode {
                name: ByteBuf::from(codec::to_bytes(&node.name)),
                facts: node.facts,
                content,
                is_ignored: node.is_ignored,
                is_hidden: node.is_hidden,
            });
        }
        let rules_id = tree.rules.id;
        let blob = codec::encode(&StoredTree { rules_id, nodes })?;
        let hash = hash(&blob);
        batch.bytes += blob.len();
        batch.blobs.push((hash, blob));
        batch.trees.push(tree);
        if batch.bytes >= MIB {
            self.add_batch(std::mem::take(batch))?;
        }
        Ok(hash)
    }

    /// A tree is stored even past the budget, since without it nothing else is of use.
    fn add_batch(&self, batch: Batch) -> Result<()> {
        self.add_together(&batch.blobs, false)?;
        for (tree, (hash, _)) in batch.trees.iter().zip(&batch.blobs) {
            tree.stored_as.get_or_init(|| *hash);
        }
        Ok(())
    }

    pub fn load_tree(&self, hash: Hash) -> Result<Arc<Tree>> {
        self.load_tree_at(hash, 0)
    }

    fn load_tree_at(&self, hash: Hash, depth: usize) -> Result<Arc<Tree>> {
        if depth > MAX_DEPTH {
            return Err(catalogue::damaged("a tree is too deep"));
        }
        let stored: StoredTree = codec::decode(&self.get(hash)?)?;
        let mut nodes = Vec::with_capacity(stored.nodes.len());
        for node in stored.nodes {
            let content = match node.content {
                StoredContent::File(hash) => Content::File(Bytes::Stored(hash)),
                StoredContent::UnreadFile => Content::File(Bytes::Unread),
                StoredContent::Link(target) => Content::Link(target.0.into()),
                StoredContent::Folder(hash) => Content::Folder(self.load_tree_at(hash, depth + 1)?),
                StoredContent::Uncovered(uncovered) => Content::Uncovered(uncovered),
            };
            nodes.push(Node {
                name: codec::checked_name(node.name.into_vec())?.into(),
                facts: node.facts,
                content,
                is_ignored: node.is_ignored,
                is_hidden: node.is_hidden,
            });
        }
        let rules = FolderRules {
            own_files: None,
            id: stored.rules_id,
        };
        let tree = Tree::new(nodes, rules, None);
        tree.stored_as.get_or_init(|| hash);
        Ok(tree)
    }

    /// Adds the blobs of a tree to `live`. `seen` spares reading a folder that another tree shares.
    pub(super) fn mark_tree(
        &self,
        top: Hash,
        seen: &mut HashSet<Hash>,
        live: &mut HashSet<Hash>,
    ) -> Result<()> {
        let mut todo = vec![top];
        while let Some(hash) = todo.pop() {
            if !seen.insert(hash) {
                continue;
            }
            live.insert(hash);
            let stored: StoredTree = codec::decode(&self.get(hash)?)?;
            for node in stored.nodes {
                match node.content {
                    StoredContent::File(content) => {
                        live.insert(content);
                    }
                    StoredContent::Folder(inside) => todo.push(inside),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
