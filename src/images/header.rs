//! What an image file says about itself. Reading this decodes no pixels, so a false claim costs nothing.

use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::gif::GifDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;

use super::chunks::Chunks;
use super::{Size, damaged, from_decoder, jpeg};
use crate::error::{Code, Result};
use crate::limits::MIB;
use crate::text::{Content, Hint, sniff};

/// For a PNG's rows in hand and its metadata, which is compressed and so can be of any size.
const MAX_PNG_BUFFER_BYTES: usize = 32 * MIB;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Png,
    Jpeg,
    Gif,
    WebP,
}

impl Format {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Jpeg => "image/jpeg",
            Self::Gif => "image/gif",
            Self::WebP => "image/webp",
        }
    }

    fn of(bytes: &[u8]) -> Result<Self> {
        let content = sniff(bytes, Hint::None);
        [Self::Png, Self::Jpeg, Self::Gif, Self::WebP]
            .into_iter()
            .find(|format| content == Content::Image(format.media_type()))
            .ok_or_else(|| Code::Unsupported.error("it is not a PNG, JPEG, GIF or WebP image."))
    }
}

pub struct Header {
    pub format: Format,
    /// As stored, before `orientation` is applied.
    pub size: Size,
    pub orientation: Orientation,
    /// Of the decoded pixels.
    pub bytes_per_pixel: usize,
    /// Grey or RGB, with at most 8 bits a channel. CMYK and 16 bits are not.
    pub has_usual_colors: bool,
    /// A JPEG that is built up in passes, as a progressive one is.
    pub has_several_scans: bool,
    pub channels: usize,
}

impl Header {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let format = Format::of(bytes)?;
        let header = match format {
            Format::Jpeg => jpeg::header(bytes)?,
            Format::Png => Self::from_decoder(format, open_png(bytes)?)?,
            Format::Gif => Self::from_decoder(format, open_gif(bytes)?)?,
            Format::WebP => Self::from_decoder(format, open_webp(bytes)?)?,
        };
        if header.size.area() == 0 {
            return Err(damaged());
        }
        Ok(header)
    }

    fn from_decoder(format: Format, mut decoder: impl ImageDecoder) -> Result<Self> {
        let (width, height) = decoder.dimensions();
        let color = decoder.color_type();
        let exif = decoder.exif_metadata().map_err(from_decoder)?;
        Ok(Self {
            format,
            size: Size { width, height },
            orientation: orientation(exif.as_deref()),
            bytes_per_pixel: color.bytes_per_pixel().into(),
            has_usual_colors: color.bytes_per_pixel() == color.channel_count(),
            has_several_scans: false,
            channels: color.channel_count().into(),
        })
    }

    pub fn upright_size(&self) -> Size {
        match self.orientation {
            Orientation::Rotate90
            | Orientation::Rotate270
            | Orientation::Rotate90FlipH
            | Orientation::Rotate270FlipH => Size {
                width: self.size.height,
                height: self.size.width,
            },
            _ => self.size,
        }
    }
}

pub fn orientation(exif: Option<&[u8]>) -> Orientation {
    let exif = exif.unwrap_or_default();
    // Only a JPEG should have this prefix, but some programs write it into a WebP too.
    let exif = exif.strip_prefix(b"Exif\0\0").unwrap_or(exif);
    Orientation::from_exif_chunk(exif).unwrap_or(Orientation::NoTransforms)
}

pub fn open_png(bytes: &[u8]) -> Result<PngDecoder<Cursor<&[u8]>>> {
    let limits = allocation_limit(MAX_PNG_BUFFER_BYTES);
    PngDecoder::with_limits(Cursor::new(bytes), limits).map_err(from_decoder)
}

pub fn open_gif(bytes: &[u8]) -> Result<GifDecoder<Cursor<&[u8]>>> {
    GifDecoder::new(Cursor::new(bytes)).map_err(from_decoder)
}

pub fn open_webp(bytes: &[u8]) -> Result<WebPDecoder<Cursor<&[u8]>>> {
    // The decoder makes up missing bytes without a word, and allocates whatever length a chunk claims.
    if !Chunks::of_webp(bytes).is_some_and(Chunks::are_whole) {
        return Err(damaged());
    }
    WebPDecoder::new(Cursor::new(bytes)).map_err(from_decoder)
}

pub fn allocation_limit(bytes: usize) -> image::Limits {
    let mut limits = image::Limits::no_limits();
    limits.max_alloc = Some(bytes as u64);
    limits
}
