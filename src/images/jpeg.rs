//! Reads a JPEG with `zune-jpeg`, the decoder inside `image`. Through `image` it is always lenient: half a file decodes
//! without an error, and providers reject such a file.

use std::sync::Arc;

use image::{DynamicImage, GrayImage, RgbImage};
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, JpegScale};

use super::decode::Decoded;
use super::header::{Format, Header, orientation};
use super::{Size, damaged};
use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};

/// Smallest result first, each with its divisor.
const SCALES: [(JpegScale, u32); 3] = [
    (JpegScale::Eighth, 8),
    (JpegScale::Quarter, 4),
    (JpegScale::Half, 2),
];
/// The end of a scan's header: from coefficient 0 to 63, with no bits held back.
const BASELINE_SCAN_PARAMETERS: [u8; 3] = [0, 63, 0];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Strict,
    Lenient,
}

fn lenient_options() -> DecoderOptions {
    DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
}

pub fn header(bytes: &[u8]) -> Result<Header> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), lenient_options());
    decoder.decode_headers().map_err(from_decoder)?;
    let info = decoder.info().ok_or_else(damaged)?;
    // The decoder calls the bits of a sample its pixel density.
    if info.sof.is_lossless() || info.pixel_density != 8 {
        return Err(rare_kind());
    }
    let channels = usize::from(info.components);
    Ok(Header {
        format: Format::Jpeg,
        size: Size {
            width: info.width.into(),
            height: info.height.into(),
        },
        orientation: orientation(info.exif_data.as_deref()),
        bytes_per_pixel: if channels == 1 { 1 } else { 3 },
        has_usual_colors: matches!(channels, 1 | 3),
        has_several_scans: decoder.buffers_all_coefficients() == Some(true),
        channels,
    })
}

/// Whether the first scan says that it holds every coefficient in full, as that of a baseline JPEG must. Some phones
/// write zeros there.
pub fn has_baseline_scan(bytes: &[u8]) -> bool {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), lenient_options());
    if decoder.decode_headers().is_err() {
        return false;
    }
    let Ok(end) = decoder.inner_reader().position() else {
        return false;
    };
    let headers = bytes.get(..end as usize).unwrap_or_default();
    headers.ends_with(&BASELINE_SCAN_PARAMETERS)
}

fn scale_for(size: Size, target: Size) -> Option<(JpegScale, u32)> {
    SCALES
        .into_iter()
        .find(|(_, divisor)| size.longer_side() / divisor >= target.longer_side())
}

pub fn decoded_size(size: Size, target: Size) -> Size {
    let divisor = scale_for(size, target).map_or(1, |(_, divisor)| divisor);
    Size {
        width: size.width.div_ceil(divisor),
        height: size.height.div_ceil(divisor),
    }
}

/// Cameras and scanners write many files with small errors, which every viewer shows. Those get a second, lenient try.
pub fn decode(
    bytes: &[u8],
    header: &Header,
    target: Size,
    cancel: &Arc<Cancel>,
) -> Result<Decoded> {
    let (pixels, has_errors) = match read_pixels(bytes, header, target, Mode::Strict, cancel) {
        Ok(pixels) => (pixels, false),
        Err(_) => (
            read_pixels(bytes, header, target, Mode::Lenient, cancel)?,
            true,
        ),
    };
    Ok(Decoded {
        pixels,
        is_animated: false,
        has_errors,
    })
}

fn read_pixels(
    bytes: &[u8],
    header: &Header,
    target: Size,
    mode: Mode,
    cancel: &Arc<Cancel>,
) -> Result<DynamicImage> {
    let is_grey = header.channels == 1;
    let colors = if is_grey {
        ColorSpace::Luma
    } else {
        ColorSpace::RGB
    };
    let options = lenient_options()
        .set_strict_mode(mode == Mode::Strict)
        .jpeg_set_out_colorspace(colors)
        .jpeg_set_scale(scale_for(header.size, target).map(|(scale, _)| scale));
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    // This makes an early end of the file an error, even for the lenient try.
    decoder.set_incremental_mode(mode == Mode::Lenient);
    let cancel = cancel.clone();
    decoder.set_cancel(move || cancel.is_cancelled());
    let samples = decoder.decode().map_err(from_decoder)?;

    let Size { width, height } = decoded_size(header.size, target);
    let pixels = if is_grey {
        GrayImage::from_raw(width, height, samples).map(DynamicImage::from)
    } else {
        RgbImage::from_raw(width, height, samples).map(DynamicImage::from)
    };
    pixels.ok_or_else(damaged)
}

fn from_decoder(error: DecodeErrors) -> Error {
    match error {
        DecodeErrors::Cancelled => Error::aborted(),
        DecodeErrors::Unsupported(_) => rare_kind(),
        _ => damaged(),
    }
}

/// Lossless, 12 bits a channel, or arithmetic coding.
fn rare_kind() -> Error {
    Code::Unsupported.error("it is a rare kind of JPEG. Convert it to PNG.")
}
