//! Writes opaque 8-bit pixels as a PNG or a JPEG of at most a given length.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ImageEncoder};

use super::header::Format;
use super::{Encoded, Size, pixels};
use crate::cancel::Cancel;
use crate::error::{Code, Result};
use crate::limits::MIB;
use crate::text::human_size;

const JPEG_QUALITY: u8 = 85;
/// Screenshots and drawings stay well under this as PNG, which keeps their text sharp. A longer PNG is most likely a
/// photo. Every later request repeats the image, and a request has a size limit too, so that becomes a JPEG.
const MAX_PNG_BYTES: usize = 3 * MIB / 2;
/// The pixels, and either the encoders' output or what it takes to scale them down again.
const BYTES_PER_PIXEL: usize = 24;

pub fn memory_needed(size: Size) -> usize {
    size.area().saturating_mul(BYTES_PER_PIXEL)
}

/// Scales down further for as long as the file is over `max_bytes`.
pub fn within(
    mut pixels: DynamicImage,
    is_photo: bool,
    max_bytes: usize,
    cancel: &Cancel,
) -> Result<Encoded> {
    let first_size = Size::of(&pixels);
    loop {
        cancel.check()?;
        let encoded = encode(&pixels, is_photo, max_bytes)?;
        if encoded.bytes.len() <= max_bytes {
            return Ok(encoded);
        }
        // The length goes roughly with the area. Aiming a little low saves another round.
        let ratio = (max_bytes as f64 / encoded.bytes.len() as f64).sqrt() * 0.9;
        let side = (f64::from(encoded.size.longer_side()) * ratio) as u32;
        if side == 0 {
            let limit = human_size(max_bytes as u64);
            return Err(Code::TooLarge.error(format!("it cannot be made to fit in {limit}.")));
        }
        pixels = pixels::scale(pixels, first_size.within(side));
    }
}

fn encode(pixels: &DynamicImage, is_photo: bool, max_bytes: usize) -> Result<Encoded> {
    let encoded = |format, bytes| Encoded {
        format,
        bytes,
        size: Size::of(pixels),
    };
    if !is_photo {
        let png = to_png(pixels)?;
        if png.len() <= max_bytes.min(MAX_PNG_BYTES) {
            return Ok(encoded(Format::Png, png));
        }
    }
    Ok(encoded(Format::Jpeg, to_jpeg(pixels)?))
}

fn to_png(pixels: &DynamicImage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let compression = CompressionType::Level(3);
    let encoder = PngEncoder::new_with_quality(&mut bytes, compression, FilterType::Adaptive);
    write(pixels, encoder)?;
    Ok(bytes)
}

fn to_jpeg(pixels: &DynamicImage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let encoder = JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
    write(pixels, encoder)?;
    Ok(bytes)
}

fn write(pixels: &DynamicImage, encoder: impl ImageEncoder) -> Result<()> {
    let Size { width, height } = Size::of(pixels);
    encoder
        .write_image(pixels.as_bytes(), width, height, pixels.color().into())
        .map_err(|error| Code::Io.error(format!("it could not be encoded ({error}).")))
}
