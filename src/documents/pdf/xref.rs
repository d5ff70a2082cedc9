//! Reads a PDF's cross-reference sections, which are its index of objects. A section is either a
//! table in plain text or a compressed stream. For a file whose sections are broken, this module
//! also finds the trailer and the objects that a scan cannot see.

use std::collections::HashSet;

use memchr::memmem;

use super::file::File;
use super::lexer::{Lexer, Token};
use super::object::{Object, big_endian};
use super::object_table::{Entry, ObjectTable};
use crate::documents::damaged;
use crate::error::Result;

/// About how much memory one entry takes in the table.
const ENTRY_BYTES: usize = 32;
/// How many candidates of each kind are tried when the trailer has to be searched for.
const MAX_TRAILER_CANDIDATES: usize = 64;

/// Returns the object table and the trailer. Sections are read newest first, so the first entry
/// found for an object is the one that counts.
pub fn read(file: &File) -> Result<(ObjectTable, Object)> {
    let broken = || damaged("its index is broken");
    let mut pending = vec![newest_section(file.bytes).ok_or_else(broken)?];
    let mut visited = HashSet::new();
    let mut table = ObjectTable::new();
    let mut newest_trailer = None;

    while let Some(offset) = pending.pop() {
        if !visited.insert(offset) {
            continue;
        }
        let mut lexer = Lexer::new(file.bytes, offset);
        let trailer = if lexer.eat(b"xref") {
            read_table_section(file, &mut lexer, &mut table)
        } else {
            read_stream_section(file, offset, &mut table)
        };
        file.charge_work(lexer.position.saturating_sub(offset))?;
        let trailer = trailer.ok_or_else(broken)?;

        // A hybrid file lists its compressed objects as free for old readers, and again in a stream.
        if !trailer.raw("XRefStm").is_null() {
            file.charge_work(table.len())?;
            table.retain(|_, entry| !matches!(entry, Entry::Free));
        }
        for key in ["Prev", "XRefStm"] {
            if let Some(offset) = trailer.raw(key).unsigned() {
                pending.push(offset);
            }
        }
        if newest_trailer.is_none() {
            newest_trailer = Some(trailer);
        }
    }
    Ok((table, newest_trailer.unwrap_or_default()))
}

/// Returns the offset that follows the file's last `startxref`.
fn newest_section(bytes: &[u8]) -> Option<usize> {
    let keyword = memmem::rfind(bytes, b"startxref")?;
    Lexer::new(bytes, keyword + "startxref".len()).unsigned()
}

/// Adds the entries of a section in plain text, and returns its trailer.
fn read_table_section(file: &File, lexer: &mut Lexer, table: &mut ObjectTable) -> Option<Object> {
    while !lexer.eat(b"trailer") {
        let first = lexer.unsigned()? as u32;
        let count = lexer.unsigned()? as u32;
        for number in first..first.checked_add(count)? {
            let offset = lexer.unsigned()?;
            let _generation = lexer.unsigned()?;
            let entry = match lexer.token()? {
                Token::Word(b"n") => Entry::Offset(offset as u32),
                _ => Entry::Free,
            };
            table.entry(number).or_insert(entry);
            file.charge_memory(ENTRY_BYTES).ok()?;
        }
    }
    file.parse(lexer)
}

/// Adds the entries of a cross-reference stream, and returns the stream, which is also the trailer.
fn read_stream_section(file: &File, offset: usize, table: &mut ObjectTable) -> Option<Object> {
    let (_, stream) = file.object_at(offset)?;
    let widths: [f64; 3] = file.numbers(&stream, "W")?;
    let [type_width, value_width, unused_width] = widths.map(|width| (width as usize).min(16));
    let data = file.stream_data(&stream).ok()?;
    let row_width = type_width + value_width + unused_width;
    if row_width == 0 {
        return None;
    }
    let mut rows = data.chunks_exact(row_width);

    let all_objects = [Object::Number(0.0), stream.raw("Size").clone()];
    let mut subsections = stream.raw("Index").items();
    if subsections.is_empty() {
        subsections = &all_objects;
    }
    for [first, count] in subsections.as_chunks().0 {
        let first = first.unsigned()? as u32;
        let count = count.unsigned()? as u32;
        for (number, row) in (first..first.checked_add(count)?).zip(&mut rows) {
            let (type_field, rest) = row.split_at(type_width);
            let entry = stream_entry(type_field, &rest[..value_width]);
            table.entry(number).or_insert(entry);
            file.charge_memory(ENTRY_BYTES).ok()?;
        }
    }
    Some(stream)
}

fn stream_entry(type_field: &[u8], value_field: &[u8]) -> Entry {
    let value = big_endian(value_field);
    if type_field.is_empty() {
        return Entry::Offset(value);
    }
    match big_endian(type_field) {
        1 => Entry::Offset(value),
        2 => Entry::InStream(value),
        _ => Entry::Free,
    }
}

/// Searches for the last trailer that names a catalog. It may be a dictionary of its own, or that
/// of a cross-reference stream.
pub fn find_trailer(file: &File) -> Result<Object> {
    let after_keyword = memmem::rfind_iter(file.bytes, b"trailer")
        .take(MAX_TRAILER_CANDIDATES)
        .map(|keyword| keyword + "trailer".len());
    let in_stream = memmem::rfind_iter(file.bytes, b"/XRef")
        .take(MAX_TRAILER_CANDIDATES)
        .filter_map(|name| memmem::rfind(&file.bytes[..name], b"obj"))
        .map(|keyword| keyword + "obj".len());

    for offset in after_keyword.chain(in_stream) {
        if let Some(trailer) = file.parse(&mut Lexer::new(file.bytes, offset))
            && !trailer.raw("Root").is_null()
        {
            file.check()?;
            return Ok(trailer);
        }
    }
    file.check()?;
    Err(damaged("its end is missing"))
}

/// Returns the file's scanned table with the objects inside its object streams added. Objects are
/// taken in file order, so that a later one replaces an earlier one.
pub fn with_object_streams(file: &File) -> Result<ObjectTable> {
    let mut by_offset = Vec::new();
    for (&number, &entry) in &file.table {
        if let Entry::Offset(offset) = entry {
            by_offset.push((offset, number));
        }
    }
    by_offset.sort_unstable();

    let mut table = ObjectTable::new();
    for (offset, number) in by_offset {
        table.insert(number, Entry::Offset(offset));
        let object = file.resolve(&Object::Reference(number));
        if object.raw("Type").name() == b"ObjStm"
            && let Ok(stream) = file.object_stream(number)
        {
            for &inner in stream.offsets.keys() {
                table.insert(inner, Entry::InStream(number));
            }
        }
        file.check()?;
    }
    Ok(table)
}
