//! Estimates how much of V8's heap `JSON.parse` takes for a JSON text. That can be thousands of times the size of the
//! file that the JSON came from, and running out of heap ends the host.
//!
//! The sizes are those of 64-bit V8 without pointer compression, as in Node. The estimate errs on the high side.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// One value's place in an array or an object.
const SLOT_BYTES: usize = 8;
const OBJECT_BYTES: usize = 56;
const ARRAY_BYTES: usize = 48;
const STRING_BYTES: usize = 16;
/// A number that is not a small integer.
const NUMBER_BYTES: usize = 16;
/// An object with this many keys is a hash table. Its capacity is a power of two, at least 1.5 times the count.
const DICTIONARY_KEYS: usize = 128;
const DICTIONARY_ENTRY_BYTES: usize = 24;
/// Objects with the same keys in the same order share a description. This is the price of each key of a new one.
const SHAPE_BYTES: usize = 160;
/// Past this many descriptions, objects may become hash tables, so every object with a new one is charged as such.
const MAX_SHAPES: usize = 1024;
/// Keys such as `"2024"` go into a second table, with much spare room.
const INDEX_TABLE_BYTES: usize = 300;
const INDEX_KEY_BYTES: usize = 72;

/// The running total for the pieces of one value.
#[derive(Default)]
pub struct HeapCost {
    bytes: usize,
    shapes: HashSet<u64>,
}

/// An object that is being read.
#[derive(Default)]
struct Object {
    keys: usize,
    index_keys: usize,
    key_bytes: usize,
    shape: u64,
}

impl HeapCost {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `json` must be valid, and one whole value.
    pub fn add(&mut self, json: &str) {
        let json = json.as_bytes();
        let mut open_objects: Vec<Object> = Vec::new();
        let mut at = 0;
        while let Some(&byte) = json.get(at) {
            let start = at;
            at += 1;
            match byte {
                b'{' => open_objects.push(Object::default()),
                b'}' => self.close(&open_objects.pop().unwrap_or_default()),
                b'[' => self.bytes += SLOT_BYTES + ARRAY_BYTES,
                b'"' => {
                    at = end_of_string(json, at);
                    let text = &json[start + 1..at - 1];
                    let is_key = json[at..].trim_ascii_start().starts_with(b":");
                    match open_objects.last_mut() {
                        Some(object) if is_key => object.add_key(text),
                        _ => self.bytes += SLOT_BYTES + string_cost(text),
                    }
                }
                b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => {
                    at += json[at..]
                        .iter()
                        .take_while(|byte| !matches!(byte, b',' | b']' | b'}'))
                        .count();
                    self.bytes += SLOT_BYTES + scalar_cost(json[start..at].trim_ascii_end());
                }
                _ => {}
            }
        }
    }

    fn close(&mut self, object: &Object) {
        self.bytes += SLOT_BYTES + OBJECT_BYTES;
        if object.index_keys > 0 {
            self.bytes += INDEX_TABLE_BYTES + object.index_keys * INDEX_KEY_BYTES;
        }
        let mut is_dictionary = object.keys >= DICTIONARY_KEYS;
        if !self.shapes.contains(&object.shape) {
            self.bytes += object.keys * SHAPE_BYTES + object.key_bytes;
            if self.shapes.len() < MAX_SHAPES {
                self.shapes.insert(object.shape);
            } else {
                is_dictionary = true;
            }
        }
        if is_dictionary {
            self.bytes += (object.keys * 3 / 2).next_power_of_two() * DICTIONARY_ENTRY_BYTES;
        }
    }
}

impl Object {
    fn add_key(&mut self, key: &[u8]) {
        if !key.is_empty() && key.iter().all(u8::is_ascii_digit) {
            self.index_keys += 1;
        } else {
            self.keys += 1;
            self.key_bytes += string_cost(key);
            self.shape = xxh3_64_with_seed(key, self.shape);
        }
    }
}

/// The offset after the closing quote of the string whose text starts at `at`.
pub fn end_of_string(json: &[u8], mut at: usize) -> usize {
    while let Some(found) = json
        .get(at..)
        .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        at += found + 1;
        if json[at - 1] == b'"' {
            return at;
        }
        at += 1;
    }
    json.len()
}

fn string_cost(text: &[u8]) -> usize {
    // V8 keeps one copy of the empty string and of each single character.
    if text.len() <= 1 {
        return 0;
    }
    let is_one_byte = text.is_ascii() && !text.windows(2).any(|pair| pair == b"\\u");
    let bytes = if is_one_byte {
        text.len()
    } else {
        2 * text.len()
    };
    STRING_BYTES + bytes.next_multiple_of(8)
}

fn scalar_cost(text: &[u8]) -> usize {
    let is_small_integer = text.len() <= 9 && text.iter().all(u8::is_ascii_digit);
    if is_small_integer || matches!(text, b"true" | b"false" | b"null") {
        0
    } else {
        NUMBER_BYTES
    }
}
