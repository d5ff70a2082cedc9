//! Where each object is: from the file's cross-reference sections or, when those are broken, from a scan of its bytes.

use std::collections::{HashMap, HashSet};

use memchr::memmem;

use super::file::File;
use super::lexer::{Lexer, Token, is_space};
use super::object::Object;
use crate::documents::damaged;
use crate::error::Result;

/// About what an entry takes in the table.
const ENTRY_BYTES: usize = 32;

#[derive(Clone, Copy)]
pub enum Entry {
    Free,
    At(u32),
    /// In this object stream.
    Within(u32),
}

pub type Table = HashMap<u32, Entry>;

/// The table and the trailer. Sections are read newest first, and the first entry for an object stands.
pub fn read(file: &File) -> Result<(Table, Object)> {
    let broken = || damaged("its index is broken");
    let last = memmem::rfind(file.bytes, b"startxref").ok_or_else(broken)?;
    let mut pending = vec![
        Lexer::new(file.bytes, last + "startxref".len())
            .index()
            .ok_or_else(broken)?,
    ];
    let (mut table, mut newest, mut seen) = (Table::new(), None, HashSet::new());
    while let Some(offset) = pending.pop() {
        if !seen.insert(offset) {
            continue;
        }
        let mut lexer = Lexer::new(file.bytes, offset);
        let trailer = if lexer.eat(b"xref") {
            plain(file, &mut lexer, &mut table)
        } else {
            packed(file, offset, &mut table)
        };
        file.spend(lexer.at.saturating_sub(offset))?;
        let trailer = trailer.ok_or_else(broken)?;
        // A file for both old and new readers lists its packed objects as free, and again in a stream.
        if !trailer.raw("XRefStm").is_null() {
            file.spend(table.len())?;
            table.retain(|_, entry| !matches!(entry, Entry::Free));
        }
        pending.extend(
            ["Prev", "XRefStm"]
                .into_iter()
                .filter_map(|key| trailer.raw(key).index()),
        );
        newest.get_or_insert(trailer);
    }
    Ok((table, newest.unwrap_or_default()))
}

fn plain(file: &File, lexer: &mut Lexer, table: &mut Table) -> Option<Object> {
    while !lexer.eat(b"trailer") {
        let (first, count) = (lexer.index()? as u32, lexer.index()? as u32);
        for id in first..first.checked_add(count)? {
            let (offset, _generation) = (lexer.index()?, lexer.index()?);
            let is_used = matches!(lexer.token()?, Token::Word(b"n"));
            table.entry(id).or_insert(if is_used {
                Entry::At(offset as u32)
            } else {
                Entry::Free
            });
            file.hold(ENTRY_BYTES).ok()?;
        }
    }
    file.parse(lexer)
}

fn packed(file: &File, offset: usize, table: &mut Table) -> Option<Object> {
    let (_, stream) = file.object_at(offset)?;
    let [kind_width, place_width, last_width] = file
        .numbers(&stream, "W")?
        .map(|width| (width as usize).min(16));
    let data = file.data(&stream).ok()?;
    let mut rows =
        data.chunks_exact(Some(kind_width + place_width + last_width).filter(|&width| width > 0)?);
    let whole = [Object::Number(0.0), stream.raw("Size").clone()];
    let runs = Some(stream.raw("Index").items())
        .filter(|runs| !runs.is_empty())
        .unwrap_or(&whole);
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .fold(0_u32, |number, &byte| number << 8 | u32::from(byte))
    };
    for [first, count] in runs.as_chunks().0 {
        let first = first.index()? as u32;
        for (id, row) in (first..first.checked_add(count.index()? as u32)?).zip(&mut rows) {
            let place = number(&row[kind_width..][..place_width]);
            table.entry(id).or_insert(
                match if kind_width == 0 {
                    1
                } else {
                    number(&row[..kind_width])
                } {
                    1 => Entry::At(place),
                    2 => Entry::Within(place),
                    _ => Entry::Free,
                },
            );
            file.hold(ENTRY_BYTES).ok()?;
        }
    }
    Some(stream)
}

/// Every `12 0 obj` in the file. A later one replaces an earlier.
pub fn scan(bytes: &[u8]) -> Table {
    let back = |end: usize, test: fn(u8) -> bool| {
        end - bytes[..end]
            .iter()
            .rev()
            .take(20)
            .take_while(|&&byte| test(byte))
            .count()
    };
    let number_before = |end: usize| {
        let end = back(end, is_space);
        Some(back(end, |byte| byte.is_ascii_digit())).filter(|&start| start < end)
    };
    let header = |at: usize| {
        let start = number_before(number_before(at)?)?;
        Some((
            Lexer::new(&bytes[..at], start).index()? as u32,
            Entry::At(start as u32),
        ))
    };
    memmem::find_iter(bytes, b"obj")
        .filter_map(header)
        .collect()
}

/// The last trailer that names a catalogue, whether it is a dictionary or the head of a cross-reference stream.
pub fn find_trailer(file: &File) -> Result<Object> {
    const MAX_TRIES: usize = 64;
    let plain = memmem::rfind_iter(file.bytes, b"trailer").take(MAX_TRIES);
    let plain =
        plain.filter_map(|at| file.parse(&mut Lexer::new(file.bytes, at + "trailer".len())));
    let packed = memmem::rfind_iter(file.bytes, b"/XRef")
        .take(MAX_TRIES)
        .filter_map(|at| {
            file.parse(&mut Lexer::new(
                file.bytes,
                memmem::rfind(&file.bytes[..at], b"obj")? + "obj".len(),
            ))
        });
    let found = plain
        .chain(packed)
        .find(|trailer| !trailer.raw("Root").is_null());
    file.check()?;
    found.ok_or_else(|| damaged("its end is missing"))
}

/// A scanned table, with the objects inside its object streams added.
pub fn with_contained(file: &File, scanned: &Table) -> Result<Table> {
    let mut in_order: Vec<_> = scanned
        .iter()
        .filter_map(|(&id, entry)| {
            if let Entry::At(at) = *entry {
                Some((at, id))
            } else {
                None
            }
        })
        .collect();
    in_order.sort_unstable();
    let mut table = Table::new();
    for (at, id) in in_order {
        table.insert(id, Entry::At(at));
        if file.resolve(&Object::Reference(id)).raw("Type").name() == b"ObjStm"
            && let Ok(container) = file.container(id)
        {
            table.extend(container.1.keys().map(|&inner| (inner, Entry::Within(id))));
        }
        file.check()?;
    }
    Ok(table)
}
