//! Gets the pixels of an image, or of an animation's first frame, and says beforehand how much memory that takes.

use std::sync::Arc;

use image::{AnimationDecoder, DynamicImage, ImageDecoder};

use super::header::{Format, Header, allocation_limit, open_gif, open_png, open_webp};
use super::{Size, damaged, from_decoder, jpeg};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::limits::MIB;

pub struct Decoded {
    pub pixels: DynamicImage,
    pub is_animated: bool,
    /// The decoder went on past errors in the file.
    pub has_errors: bool,
}

/// A JPEG can be decoded at a fraction of its size, as long as that is no smaller than `target`.
pub fn decoded_size(header: &Header, target: Size) -> Size {
    match header.format {
        Format::Jpeg => jpeg::decoded_size(header.size, target),
        _ => header.size,
    }
}

pub fn memory_needed(header: &Header, decoded: Size) -> usize {
    let bytes_per_pixel = match header.format {
        // There is a second copy, with 8 bits a channel.
        Format::Png if !header.has_usual_colors => header.bytes_per_pixel * 3 / 2,
        Format::Png => header.bytes_per_pixel,
        // The result, and a plane for each channel.
        Format::Jpeg => header.bytes_per_pixel + header.channels,
        // Two frames, a frame's own rectangle and the canvas, in RGBA.
        Format::Gif => 16,
        // The result, a frame and the canvas.
        Format::WebP => 12,
    };
    let pixels = decoded.area().saturating_mul(bytes_per_pixel);
    if !header.has_several_scans {
        return pixels;
    }
    // The coefficients of the full-size image are kept until the last scan.
    let coefficients = header.size.area() * header.channels * size_of::<i16>();
    pixels.saturating_add(coefficients)
}

pub fn first_frame(
    bytes: &[u8],
    header: &Header,
    target: Size,
    cancel: &Arc<Cancel>,
) -> Result<Decoded> {
    match header.format {
        Format::Jpeg => jpeg::decode(bytes, header, target, cancel),
        Format::Gif => first_gif_frame(bytes, header),
        Format::Png => {
            let decoder = open_png(bytes)?;
            let is_animated = decoder.is_apng().map_err(from_decoder)?;
            read(decoder, is_animated)
        }
        Format::WebP => {
            let decoder = open_webp(bytes)?;
            let is_animated = decoder.has_animation();
            read(decoder, is_animated)
        }
    }
}

fn read(decoder: impl ImageDecoder, is_animated: bool) -> Result<Decoded> {
    Ok(Decoded {
        pixels: DynamicImage::from_decoder(decoder).map_err(from_decoder)?,
        is_animated,
        has_errors: false,
    })
}

/// A GIF does not say whether it is animated, so this looks for a second frame.
fn first_gif_frame(bytes: &[u8], header: &Header) -> Result<Decoded> {
    let mut decoder = open_gif(bytes)?;
    // A frame can claim to be far larger than the canvas that memory was reserved for.
    let limits = allocation_limit(memory_needed(header, header.size).max(MIB));
    decoder.set_limits(limits).map_err(from_decoder)?;
    let mut frames = decoder.into_frames();
    let first = frames.next().ok_or_else(damaged)?.map_err(from_decoder)?;
    let second = frames.next();
    Ok(Decoded {
        pixels: first.into_buffer().into(),
        is_animated: matches!(second, Some(Ok(_))),
        has_errors: matches!(second, Some(Err(_))),
    })
}
