//! The ignore files in force in one folder: its own, then those of each folder above it, up to the root.

use std::io::Read;
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::files::folder::{Folder, Kind, Listing, Stat};

const MOST_BYTES: u64 = 1024 * 1024;

#[derive(Clone, Default)]
pub struct Rules(Option<Arc<Layer>>);

struct Layer {
    above: Rules,
    /// How much of a path leads to the folder that these rules are in.
    prefix_len: usize,
    source: Arc<str>,
    /// The same for any chain of the same rules.
    id: u64,
    /// Compiling costs more than listing a folder, and a narrow glob never asks about most of them.
    compiled: OnceLock<Gitignore>,
}

impl Rules {
    /// These rules, and below them a folder's own.
    pub fn with(&self, source: Option<Arc<str>>, prefix_len: usize) -> Self {
        let Some(source) = source else { return self.clone() };
        let id = xxhash_rust::xxh3::xxh3_64_with_seed(source.as_bytes(), self.id() ^ prefix_len as u64);
        Self(Some(Arc::new(Layer { above: self.clone(), prefix_len, source, id, compiled: OnceLock::new() })))
    }

    pub fn id(&self) -> u64 {
        self.0.as_ref().map_or(0, |layer| layer.id)
    }

    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let mut layers = std::iter::successors(self.0.as_deref(), |layer| layer.above.0.as_deref());
        let verdict = layers.find_map(|layer| {
            let found =
                layer.compiled.get_or_init(|| compile(&layer.source)).matched(&path[layer.prefix_len..], is_folder);
            (!found.is_none()).then(|| found.is_ignore())
        });
        verdict.unwrap_or(false)
    }
}

/// The text of a folder's own ignore files.
pub fn source(folder: &Folder, listing: &Listing) -> Option<Arc<str>> {
    // Of two lines that match, the later wins, and `.gitignore` outranks `exclude`.
    let mut source = String::new();
    if listing.kind_of(".git") == Some(Kind::Folder)
        && let Ok(info) = folder.child(".git".as_ref()).and_then(|git| git.child("info".as_ref()))
    {
        source.extend(read(&info, "exclude"));
    }
    if listing.kind_of(".gitignore") == Some(Kind::File) {
        source.extend(read(folder, ".gitignore"));
    }
    (!source.is_empty()).then(|| source.into())
}

fn read(folder: &Folder, name: &str) -> Option<String> {
    let file =
        folder.open_file(name.as_ref()).ok().filter(|file| Stat::of(file).is_ok_and(|stat| stat.kind == Kind::File))?;
    let mut bytes = Vec::with_capacity(4096);
    file.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    Some(format!("{}\n", String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}')))
}

fn compile(source: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in source.lines() {
        // Like git, go on past a line that means nothing.
        let _ = builder.add_line(None, &with_plain_braces(line));
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// To git a brace is a character like any other, but `ignore` would read `{a,b}` as a choice.
pub fn with_plain_braces(line: &str) -> String {
    let (mut plain, mut is_escaped, mut in_class) = (String::new(), false, false);
    for c in line.chars() {
        match c {
            _ if is_escaped => {}
            '[' | ']' => in_class = c == '[',
            '{' | '}' if !in_class => plain.push('\\'),
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
        plain.push(c);
    }
    plain
}
