//! Whether a file that decodes here will also decode at a provider, whose decoder may be stricter. It may mind a wrong
//! checksum, a missing end marker, bytes after the end, or metadata that is not read here at all.

use std::io::{self, Cursor, Read};

use flate2::read::ZlibDecoder;

use super::chunks::{Chunk, Chunks};
use super::header::{Format, Header};
use super::jpeg;
use crate::limits::MIB;

const JPEG_END: &[u8] = b"\xFF\xD9";
/// The last chunk's name and its checksum.
const PNG_END: &[u8] = b"IEND\xAE\x42\x60\x82";
/// Pillow, which many servers decode with, refuses a PNG with a chunk that unpacks to more.
const MAX_METADATA_BYTES: u64 = MIB as u64;

pub fn suits_every_provider(bytes: &[u8], header: &Header) -> bool {
    match header.format {
        Format::Png => is_sound_png(bytes),
        // Between the scans of a progressive one, even strict decoding passes over errors that libjpeg stops at.
        Format::Jpeg => {
            !header.has_several_scans && jpeg::has_baseline_scan(bytes) && bytes.ends_with(JPEG_END)
        }
        // Some providers take neither, and libwebp refuses damaged files that decode here.
        Format::Gif | Format::WebP => false,
    }
}

fn is_sound_png(bytes: &[u8]) -> bool {
    let mut room = MAX_METADATA_BYTES;
    for chunk in Chunks::of_png(bytes) {
        if !is_png_chunk_name(chunk.name) {
            return false;
        }
        if let Some(compressed) = compressed_metadata(&chunk) {
            let mut unpacked = ZlibDecoder::new(compressed).take(room);
            match io::copy(&mut unpacked, &mut io::sink()) {
                Ok(length) if length < room => room -= length,
                _ => return false,
            }
        }
    }
    bytes.ends_with(PNG_END) && verify_png_checksums(bytes).is_ok()
}

fn is_png_chunk_name(name: &[u8; 4]) -> bool {
    name.iter().all(u8::is_ascii_alphabetic) && name[2].is_ascii_uppercase()
}

/// A colour profile or a text. Each starts with a keyword, which ends in a NUL.
fn compressed_metadata<'a>(chunk: &Chunk<'a>) -> Option<&'a [u8]> {
    match (chunk.name, after_nul(chunk.content)) {
        (b"iCCP" | b"zTXt", Some([_method, compressed @ ..])) => Some(compressed),
        // A language and a translated keyword come first.
        (b"iTXt", Some([1, _method, rest @ ..])) => after_nul(after_nul(rest)?),
        _ => None,
    }
}

fn after_nul(bytes: &[u8]) -> Option<&[u8]> {
    let nul = memchr::memchr(0, bytes)?;
    Some(&bytes[nul + 1..])
}

/// `image` skips the checksums of the pixel stream and of optional chunks, and does not read past the pixels.
fn verify_png_checksums(bytes: &[u8]) -> Result<(), png::DecodingError> {
    let mut options = png::DecodeOptions::default();
    options.set_ignore_adler32(false);
    options.set_skip_ancillary_crc_failures(false);
    let mut reader = png::Decoder::new_with_options(Cursor::new(bytes), options).read_info()?;
    while reader.next_row()?.is_some() {}
    reader.finish()
}
