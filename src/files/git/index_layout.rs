//! Makes the bytes of a git index safe to give to `gix-index`.
//!
//! That crate decodes two optional extensions by recursion, and expands the shortened paths of version 4 with no limit.
//! A file in an unpacked archive could use either to end the host, by its stack or by its memory. So the entries are
//! measured first, and the optional extensions, which are only git's own caches, are dropped.
//!
//! An index is a header of 12 bytes, the entries, the extensions and a checksum. An entry has 40 bytes of times and
//! modes, a hash, two or four bytes of flags, and a path that ends in NUL.

use memchr::memchr;

const HEADER_BYTES: usize = 12;
const STAT_BYTES: usize = 40;
const HAS_MORE_FLAGS: u8 = 0x40;

/// `None` if `index` is damaged, or its paths come to more than `max_path_bytes`.
pub fn drop_optional_extensions(
    index: &mut Vec<u8>,
    hash_len: usize,
    max_path_bytes: usize,
) -> Option<()> {
    let body = index.get(..index.len().checked_sub(hash_len)?)?;
    let entries_end = end_of_entries(body, hash_len, max_path_bytes)?;
    let mut tail = Vec::new();
    let mut rest = body.get(entries_end..)?;
    while !rest.is_empty() {
        let length = number_at(rest, 4)?.checked_add(8)?;
        let (extension, after) = rest.split_at_checked(length)?;
        if !extension[0].is_ascii_uppercase() {
            tail.extend_from_slice(extension);
        }
        rest = after;
    }
    tail.extend_from_slice(&index[body.len()..]);
    index.truncate(entries_end);
    index.extend(tail);
    Some(())
}

fn end_of_entries(body: &[u8], hash_len: usize, max_path_bytes: usize) -> Option<usize> {
    let shortens_paths = number_at(body, 4)? == 4;
    let mut at = HEADER_BYTES;
    let mut path_len: usize = 0;
    let mut path_bytes = 0;
    for _ in 0..number_at(body, 8)? {
        let start = at;
        at += STAT_BYTES + hash_len;
        let flags = u16::from_be_bytes(*body.get(at..)?.first_chunk()?);
        let has_more_flags = body[at] & HAS_MORE_FLAGS != 0;
        at += if has_more_flags { 4 } else { 2 };
        if shortens_paths {
            let dropped = take_varint(body, &mut at)?;
            let added = memchr(0, body.get(at..)?)?;
            path_len = path_len.checked_sub(dropped)? + added;
            at += added + 1;
        } else {
            path_len = memchr(0, body.get(at..)?)?;
            // The decoder goes by the length in the flags, and must not come to another end than this does.
            if path_len != usize::from(flags & 0xFFF) || path_len == 0xFFF {
                return None;
            }
            at = start + (at + path_len + 1 - start).next_multiple_of(8);
        }
        path_bytes += path_len;
        if path_bytes > max_path_bytes {
            return None;
        }
    }
    Some(at)
}

fn number_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// Git's own form: seven bits a byte, the high ones first, with one added for each byte that follows.
fn take_varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut number: usize = 0;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        number = number.checked_add(usize::from(byte & 0x7F))?;
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(128)?;
    }
}
