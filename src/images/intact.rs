//! Whether a file that decodes here will also decode at a provider, whose decoder may be stricter. It may mind a wrong
//! checksum, a missing end marker, or bytes after the end.

use std::io::Cursor;

use super::header::{Format, stated_webp_length};

const JPEG_END: &[u8] = b"\xFF\xD9";
/// The last chunk's name and its checksum.
const PNG_END: &[u8] = b"IEND\xAE\x42\x60\x82";
const GIF_END: &[u8] = b";";

pub fn is_intact(bytes: &[u8], format: Format) -> bool {
    match format {
        Format::Png => bytes.ends_with(PNG_END) && verify_png_checksums(bytes).is_ok(),
        Format::Jpeg => bytes.ends_with(JPEG_END),
        Format::Gif => bytes.ends_with(GIF_END),
        Format::WebP => stated_webp_length(bytes) == Some(bytes.len()),
    }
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
