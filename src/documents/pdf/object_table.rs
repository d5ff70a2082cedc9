//! The table that says where in a PDF each object is. The `xref` module normally fills it from the
//! file's own index. When that index is wrong, [`scan`] rebuilds the table from the file's bytes.

use std::collections::HashMap;

use memchr::memmem;

use super::lexer::{Lexer, is_space};

/// How far a scan looks back for the start of a number or of the spaces after it.
const MAX_LOOK_BACK: usize = 20;

#[derive(Clone, Copy)]
pub enum Entry {
    Free,
    /// The object starts at this offset in the file.
    Offset(u32),
    /// The object is inside the object stream that has this number.
    InStream(u32),
}

/// The entry for each object number.
pub type ObjectTable = HashMap<u32, Entry>;

/// Finds every object header, such as `12 0 obj`. A later object replaces an earlier one with the
/// same number.
pub fn scan(bytes: &[u8]) -> ObjectTable {
    let mut table = ObjectTable::new();
    for keyword in memmem::find_iter(bytes, b"obj") {
        if let Some(generation_start) = number_before(bytes, keyword)
            && let Some(start) = number_before(bytes, generation_start)
            && let Some(number) = Lexer::new(&bytes[..keyword], start).unsigned()
        {
            table.insert(number as u32, Entry::Offset(start as u32));
        }
    }
    table
}

/// Returns the start of the number that comes before `end`, with nothing but spaces in between.
fn number_before(bytes: &[u8], end: usize) -> Option<usize> {
    let digits_end = skip_back(bytes, end, is_space);
    let digits_start = skip_back(bytes, digits_end, |byte| byte.is_ascii_digit());
    (digits_start < digits_end).then_some(digits_start)
}

fn skip_back(bytes: &[u8], end: usize, is_skipped: fn(u8) -> bool) -> usize {
    let before = bytes[..end].iter().rev().take(MAX_LOOK_BACK);
    end - before.take_while(|&&byte| is_skipped(byte)).count()
}
