//! Turns changes to a file's text into changes to its bytes. Every byte that is not replaced is copied, never
//! re-encoded.

use std::ops::Range;

use super::Source;
use super::endings::Endings;
use crate::error::{Code, Error, Result};
use crate::text::{Offsets, human_size, line_number_at};

/// Applies replacements of `text`, the source's decoded text. They must be in order and must not overlap.
pub fn splice<'n>(
    source: Source,
    text: &str,
    changes: impl Iterator<Item = (Range<usize>, &'n str)>,
) -> Result<Vec<u8>> {
    let mut endings = Endings::of(text);
    let mut offsets = Offsets::new(source.encoding, source.bytes, text);
    let mut bytes = crate::memory::buffer(source.bytes.len() + 1024);
    // In a legacy encoding, or beside a stray byte, new bytes could combine with their neighbours. So the result is
    // read back and compared with the text that was meant.
    let mut meant = (!offsets.is_identity()).then(String::new);
    let (mut bytes_done, mut text_done) = (0, 0);

    for (range, new) in changes {
        source.cancel.check()?;
        let new = endings.fit(new, &range);
        let (range, new) = narrow(text, range, &new);
        let (start, end) = (offsets.in_file(range.start), offsets.in_file(range.end));
        let (Some(kept), Some(replaced)) = (
            source.bytes.get(bytes_done..start),
            source.bytes.get(start..end),
        ) else {
            return Err(stray_bytes(source, line_number_at(text, range.start)));
        };
        if new.contains(char::REPLACEMENT_CHARACTER) && source.encoding.has_stray_bytes(replaced) {
            return Err(stray_bytes(source, line_number_at(text, range.start)));
        }
        bytes.extend_from_slice(kept);
        source
            .encoding
            .encode(new, &mut bytes)
            .map_err(|unfit| cannot_encode(source, unfit))?;
        check_size(source, bytes.len())?;
        if let Some(meant) = &mut meant {
            meant.extend([&text[text_done..range.start], new]);
        }
        (bytes_done, text_done) = (end, range.end);
    }
    bytes.extend_from_slice(&source.bytes[bytes_done..]);
    check_size(source, bytes.len())?;

    if let Some(mut meant) = meant {
        meant.push_str(&text[text_done..]);
        let real = source.encoding.decode(&bytes);
        if real != meant {
            return Err(stray_bytes(
                source,
                line_number_at(&meant, common_prefix(&meant, &real)),
            ));
        }
    }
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
    if let Some(at) = content
        .find(char::REPLACEMENT_CHARACTER)
        .filter(|_| source.encoding.has_stray_bytes(source.bytes))
    {
        return Err(stray_bytes(source, line_number_at(content, at)));
    }
    let mut bytes = bom.to_vec();
    source
        .encoding
        .encode(content, &mut bytes)
        .map_err(|unfit| cannot_encode(source, unfit))?;
    check_size(source, bytes.len())?;
    Ok(bytes)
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
    let blocks = a
        .as_bytes()
        .chunks_exact(256)
        .zip(b.as_bytes().chunks_exact(256))
        .take_while(|(a, b)| a == b)
        .count()
        * 256;
    a.floor_char_boundary(
        blocks
            + a.bytes()
                .skip(blocks)
                .zip(b.bytes().skip(blocks))
                .take_while(|(a, b)| a == b)
                .count(),
    )
}

/// In bytes, starting between characters.
pub fn common_suffix(a: &str, b: &str) -> usize {
    let blocks = a
        .as_bytes()
        .rchunks_exact(256)
        .zip(b.as_bytes().rchunks_exact(256))
        .take_while(|(a, b)| a == b)
        .count()
        * 256;
    let rest = a
        .bytes()
        .rev()
        .skip(blocks)
        .zip(b.bytes().rev().skip(blocks))
        .take_while(|(a, b)| a == b)
        .count();
    a.len() - a.ceil_char_boundary(a.len() - blocks - rest)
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

fn cannot_encode(source: Source, unfit: char) -> Error {
    Code::Unsupported.error(format!(
        "{} is encoded as {}, which has no character {unfit} (U+{:04X}). Use another character or an escape sequence.",
        source.path,
        source.encoding.name(),
        unfit as u32
    ))
}

fn stray_bytes(source: Source, line: usize) -> Error {
    Code::Unsupported.error(format!(
        "{} has bytes near line {line} that are not valid {} (shown as \u{FFFD}), and this change would damage them. \
         Edit the text on each side of them separately.",
        source.path,
        source.encoding.name()
    ))
}
