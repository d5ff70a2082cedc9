//! Turns changes to a file's text into changes to its bytes. Every byte that is not replaced is copied, never
//! re-encoded.

use std::ops::Range;

use super::Source;
use super::endings::Endings;
use crate::error::{Code, Error, Result};
use crate::text::{Encoding, Offsets, human_size, line_number_at};

/// Common prefixes and suffixes are compared this many bytes at a time, which is much faster than one by one.
const COMPARED_BYTES: usize = 256;

/// Applies replacements of `text`, the source's decoded text. They must be in order and must not overlap.
pub fn splice<'n>(
    source: Source,
    text: &str,
    changes: impl Iterator<Item = (Range<usize>, &'n str)>,
) -> Result<Vec<u8>> {
    if source.encoding.is_stateful() {
        return splice_stateful(source, text, changes);
    }
    let mut endings = Endings::of(text);
    let mut offsets = Offsets::new(source.encoding, source.bytes, text);
    let mut bytes = crate::memory::buffer(source.bytes.len() + 1024);
    // In a legacy encoding, or beside a stray byte, new bytes could combine with their neighbours. So the result is
    // read back and compared with the text that was meant.
    let must_read_back = !offsets.is_identity();
    let mut expected = String::new();
    let mut bytes_done = 0;
    let mut text_done = 0;

    for (range, new) in changes {
        source.cancel.check()?;
        let new = endings.fit(new, &range);
        let (range, new) = narrow(text, range, &new);
        let start = offsets.in_file(range.start);
        let end = offsets.in_file(range.end);
        let damage = || stray_bytes(source, line_number_at(text, range.start));
        let kept = source.bytes.get(bytes_done..start).ok_or_else(damage)?;
        let replaced = source.bytes.get(start..end).ok_or_else(damage)?;
        if new.contains(char::REPLACEMENT_CHARACTER) && source.encoding.has_stray_bytes(replaced) {
            return Err(damage());
        }
        bytes.extend_from_slice(kept);
        append(source, new, &mut bytes)?;
        if must_read_back {
            expected.push_str(&text[text_done..range.start]);
            expected.push_str(new);
        }
        bytes_done = end;
        text_done = range.end;
    }
    bytes.extend_from_slice(&source.bytes[bytes_done..]);
    check_size(source, bytes.len())?;

    if must_read_back {
        expected.push_str(&text[text_done..]);
        let actual = source.encoding.decode(&bytes);
        if actual != expected {
            let line = line_number_at(&expected, common_prefix(&expected, &actual));
            return Err(stray_bytes(source, line));
        }
    }
    Ok(bytes)
}

/// New bytes cannot be put between the escape sequences of a stateful encoding, so the whole text is encoded again.
/// That keeps the rest of the file as it is only if encoding the old text gives the old bytes, which is checked first.
fn splice_stateful<'n>(
    source: Source,
    text: &str,
    changes: impl Iterator<Item = (Range<usize>, &'n str)>,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.encoding.encode(text, &mut bytes).is_err() || bytes != source.bytes {
        return Err(Code::Unsupported.error(format!(
            "{} cannot be edited as {} without changing other bytes. Write the whole file.",
            source.path,
            source.encoding.name()
        )));
    }
    let mut endings = Endings::of(text);
    let mut edited = String::new();
    let mut text_done = 0;
    for (range, new) in changes {
        source.cancel.check()?;
        edited.push_str(&text[text_done..range.start]);
        edited.push_str(&endings.fit(new, &range));
        // No character of a stateful encoding takes less than half of its bytes in UTF-8.
        check_size(source, edited.len() / 2)?;
        text_done = range.end;
    }
    edited.push_str(&text[text_done..]);
    bytes.clear();
    append(source, &edited, &mut bytes)?;
    Ok(bytes)
}

/// `content` as the whole of the source file, in its encoding and with its BOM.
pub fn encode_whole(source: Source, content: &str) -> Result<Vec<u8>> {
    let bom = source.encoding.bom();
    let content = if bom.is_empty() {
        content
    } else {
        content.strip_prefix('\u{FEFF}').unwrap_or(content)
    };
    check_size(source, content.len())?;
    if let Some(at) = content.find(char::REPLACEMENT_CHARACTER) {
        // It may stand for bytes that a read could not decode, either in this encoding or in the detected one.
        for encoding in [Encoding::of(source.bytes), source.encoding] {
            if encoding.has_stray_bytes(source.bytes) {
                let line = line_number_at(content, at);
                return Err(stray_bytes(Source { encoding, ..source }, line));
            }
        }
    }
    let mut bytes = bom.to_vec();
    append(source, content, &mut bytes)?;
    Ok(bytes)
}

/// Appends `text` to the new content of the source file, in its encoding.
fn append(source: Source, text: &str, bytes: &mut Vec<u8>) -> Result<()> {
    if let Err(character) = source.encoding.encode(text, bytes) {
        return Err(cannot_encode(source, character));
    }
    check_size(source, bytes.len())
}

/// Leaves out what the old and new text share at both ends, so that those bytes survive even when they are invalid.
fn narrow<'n>(text: &str, range: Range<usize>, new: &'n str) -> (Range<usize>, &'n str) {
    let old = &text[range.clone()];
    let head = common_prefix(old, new);
    let tail = common_suffix(&old[head..], &new[head..]);
    (
        range.start + head..range.end - tail,
        &new[head..new.len() - tail],
    )
}

/// In bytes, ending between characters.
pub fn common_prefix(a: &str, b: &str) -> usize {
    let a_blocks = a.as_bytes().chunks_exact(COMPARED_BYTES);
    let b_blocks = b.as_bytes().chunks_exact(COMPARED_BYTES);
    let mut length = count_equal(a_blocks, b_blocks) * COMPARED_BYTES;
    length += count_equal(a.bytes().skip(length), b.bytes().skip(length));
    a.floor_char_boundary(length)
}

/// In bytes, starting between characters.
pub fn common_suffix(a: &str, b: &str) -> usize {
    let a_blocks = a.as_bytes().rchunks_exact(COMPARED_BYTES);
    let b_blocks = b.as_bytes().rchunks_exact(COMPARED_BYTES);
    let mut length = count_equal(a_blocks, b_blocks) * COMPARED_BYTES;
    length += count_equal(a.bytes().rev().skip(length), b.bytes().rev().skip(length));
    a.len() - a.ceil_char_boundary(a.len() - length)
}

/// How many items are equal before the first pair that is not.
fn count_equal<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

fn check_size(source: Source, size: usize) -> Result<()> {
    if size <= source.max_bytes {
        return Ok(());
    }
    let limit = human_size(source.max_bytes as u64);
    Err(Code::TooLarge.error(format!(
        "{} would be larger than the limit of {limit}. Write less.",
        source.path
    )))
}

fn cannot_encode(source: Source, character: char) -> Error {
    let error = Code::Unsupported.error(format!(
        "{} cannot be written as {}, which has no character {character} (U+{:04X}). Use another character or an \
         escape sequence, or write the whole file with encoding utf-8.",
        source.path,
        source.encoding.name(),
        character as u32
    ));
    source.with_encoding_note(error)
}

fn stray_bytes(source: Source, line: usize) -> Error {
    let error = Code::Unsupported.error(format!(
        "{} has bytes near line {line} that are not valid {} (shown as \u{FFFD}), and this change would damage \
         them. Edit the text on each side of them separately.",
        source.path,
        source.encoding.name()
    ));
    source.with_encoding_note(error)
}
