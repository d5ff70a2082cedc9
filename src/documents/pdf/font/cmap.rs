//! Loads CMaps, the tables that map a font's character codes to character IDs or to Unicode.
//! `hayro-cmap` parses them and carries the predefined ones.

use hayro_cmap::{BfString, CMap, CMapName, load_embedded};
use memchr::memmem;

use super::glyph::normalize;
use crate::documents::pdf::file::File;
use crate::documents::pdf::object::Object;
use crate::error::{Result, contain};
use crate::limits::MIB;

const MAX_STREAM_BYTES: usize = 4 * MIB;
/// About how many times larger a CMap is once parsed. The predefined ones are stored more densely.
const PREDEFINED_EXPANSION: usize = 16;
const STREAM_EXPANSION: usize = 4;

/// Loads a CMap by its name or from its stream. Returns `None` if it is unknown or damaged.
pub fn load(file: &File, object: &Object) -> Result<Option<CMap>> {
    match object {
        Object::Name(name) => match load_embedded(CMapName::from_bytes(name)) {
            Some(data) => parse(file, data, PREDEFINED_EXPANSION),
            None => Ok(None),
        },
        Object::Stream(_) => match file.stream_data(object) {
            Ok(data) if data.len() <= MAX_STREAM_BYTES => parse(file, &data, STREAM_EXPANSION),
            _ => Ok(None),
        },
        _ => Ok(None),
    }
}

fn parse(file: &File, data: &[u8], expansion: usize) -> Result<Option<CMap>> {
    // Each predefined CMap that this one builds on is unpacked into it.
    let base_count = memmem::find_iter(data, b"usecmap").count();
    file.charge_memory(data.len() * expansion + base_count * MIB)?;
    let parsed = contain(|| Ok(CMap::parse(data, load_embedded)));
    Ok(parsed.unwrap_or(None))
}

/// Returns the text that a CMap gives for a code.
pub fn text_of(cmap: &CMap, code: u32) -> Option<String> {
    let text = match cmap.lookup_bf_string(code)? {
        BfString::Char(c) => c.to_string(),
        BfString::String(text) => text,
    };
    normalize(&text)
}
