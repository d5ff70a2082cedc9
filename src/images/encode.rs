//! Scales pixels down, and writes them as a PNG or a JPEG of at most a given length.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType as PngFilter, PngEncoder};
use image::imageops::FilterType;
use image::{ColorType, DynamicImage, ImageError};

use super::header::Format;
use super::{Changes, Fitted, Size};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::limits::MIB;
use crate::text::human_size;

const JPEG_QUALITY: u8 = 85;
/// Screenshots and drawings stay well under this as PNG, which keeps their text sharp. A longer PNG is most likely a
/// photo. Every later request repeats the image, and a request has a size limit too, so that becomes a JPEG.
const MAX_OPAQUE_PNG_BYTES: usize = 3 * MIB / 2;
/// `image` scales the height first, into four floats a pixel.
const SCALING_BYTES_PER_PIXEL: usize = 16;
/// The scaled pixels, a turned or flattened copy, and the encoder's input and output.
const ENCODING_BYTES_PER_PIXEL: usize = 16;

pub fn memory_needed(decoded: Size, target: Size) -> usize {
    let half_scaled = Size {
        width: decoded.width,
        height: target.height,
    };
    let scaling = half_scaled.area().saturating_mul(SCALING_BYTES_PER_PIXEL);
    let encoding = target.area().saturating_mul(ENCODING_BYTES_PER_PIXEL);
    scaling.saturating_add(encoding)
}

/// The result has 8 bits a channel.
pub fn scale(pixels: DynamicImage, target: Size) -> DynamicImage {
    let pixels = match pixels.color() {
        ColorType::L16 => pixels.into_luma8().into(),
        ColorType::La16 => pixels.into_luma_alpha8().into(),
        ColorType::Rgb16 => pixels.into_rgb8().into(),
        ColorType::Rgba16 => pixels.into_rgba8().into(),
        _ => pixels,
    };
    if size_of(&pixels) == target {
        return pixels;
    }
    pixels.resize_exact(target.width, target.height, FilterType::CatmullRom)
}

/// Scales down further for as long as the file is over `max_bytes`.
pub fn within(
    mut pixels: DynamicImage,
    is_photo: bool,
    max_bytes: usize,
    cancel: &Cancel,
) -> Result<Fitted> {
    let first_size = size_of(&pixels);
    loop {
        cancel.check()?;
        let fitted = encode(&pixels, is_photo, max_bytes)?;
        if fitted.bytes.len() <= max_bytes {
            return Ok(fitted);
        }
        // The length goes roughly with the area. Aiming a little low saves another round.
        let ratio = (max_bytes as f64 / fitted.bytes.len() as f64).sqrt() * 0.9;
        let side = (f64::from(fitted.size.longer_side()) * ratio) as u32;
        if side == 0 {
            let limit = human_size(max_bytes as u64);
            return Err(Code::TooLarge.error(format!("it cannot be made to fit in {limit}.")));
        }
        pixels = scale(pixels, first_size.within(side));
    }
}

fn encode(pixels: &DynamicImage, is_photo: bool, max_bytes: usize) -> Result<Fitted> {
    let fitted = |format: Format, bytes, is_put_on_white| Fitted {
        media_type: format.media_type(),
        bytes,
        size: size_of(pixels),
        changes: Changes {
            is_encoded_again: true,
            is_put_on_white,
            ..Changes::default()
        },
    };
    let is_transparent = is_transparent(pixels);
    if !is_photo {
        let png = to_png(pixels)?;
        let is_worth_its_length = is_transparent || png.len() <= MAX_OPAQUE_PNG_BYTES;
        if png.len() <= max_bytes && is_worth_its_length {
            return Ok(fitted(Format::Png, png, false));
        }
    }
    let jpeg = if pixels.has_alpha() {
        to_jpeg(&on_white(pixels))?
    } else {
        to_jpeg(pixels)?
    };
    Ok(fitted(Format::Jpeg, jpeg, is_transparent))
}

fn to_png(pixels: &DynamicImage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let encoder =
        PngEncoder::new_with_quality(&mut bytes, CompressionType::Level(3), PngFilter::Adaptive);
    pixels.write_with_encoder(encoder).map_err(from_encoder)?;
    Ok(bytes)
}

fn to_jpeg(pixels: &DynamicImage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let encoder = JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
    pixels.write_with_encoder(encoder).map_err(from_encoder)?;
    Ok(bytes)
}

/// Many screenshots have an alpha channel that is opaque throughout.
fn is_transparent(pixels: &DynamicImage) -> bool {
    match pixels {
        DynamicImage::ImageRgba8(rgba) => rgba.pixels().any(|pixel| pixel[3] < u8::MAX),
        DynamicImage::ImageLumaA8(grey) => grey.pixels().any(|pixel| pixel[1] < u8::MAX),
        _ => false,
    }
}

/// A JPEG has no alpha channel. Merely dropping it would show whatever colours the transparent pixels happen to have.
fn on_white(pixels: &DynamicImage) -> DynamicImage {
    let mut rgba = pixels.to_rgba8();
    for pixel in rgba.pixels_mut() {
        let [colors @ .., alpha] = &mut pixel.0;
        for color in colors {
            let darkness = u16::from(u8::MAX - *color) * u16::from(*alpha) / u16::from(u8::MAX);
            *color = u8::MAX - darkness as u8;
        }
    }
    DynamicImage::from(rgba).into_rgb8().into()
}

fn size_of(pixels: &DynamicImage) -> Size {
    Size {
        width: pixels.width(),
        height: pixels.height(),
    }
}

fn from_encoder(error: ImageError) -> Error {
    Code::Io.error(format!("it could not be encoded ({error})."))
}
