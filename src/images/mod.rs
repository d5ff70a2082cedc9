//! Makes an image into one that every model provider accepts. No I/O.
//!
//! An image stays in a conversation's history, so a provider that rejects it rejects every later request too. The
//! original bytes therefore go out only if nothing about them is in doubt. Any other image that decodes is encoded
//! again from its pixels, as a plain PNG or JPEG.
//!
//! `header` reads what a file claims, `decode` gets its pixels, `intact` looks for the flaws that only a stricter
//! decoder minds, and `encode` makes the new file.

mod decode;
mod encode;
mod header;
mod intact;
mod jpeg;

use std::fmt;

use image::metadata::Orientation;

use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::memory::Reservation;
use header::{Format, Header};

/// The file, and a decoder's copy of it or of its metadata.
pub const COPIES_OF_FILE: usize = 2;

/// In pixels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub fn longer_side(self) -> u32 {
        self.width.max(self.height)
    }

    fn area(self) -> usize {
        (self.width as usize).saturating_mul(self.height as usize)
    }

    /// The same shape with no side over `max_side`, and none under one pixel.
    fn within(self, max_side: u32) -> Self {
        if self.longer_side() <= max_side {
            return self;
        }
        let ratio = f64::from(max_side) / f64::from(self.longer_side());
        let scale = |side: u32| (f64::from(side) * ratio).round().max(1.0) as u32;
        Self {
            width: scale(self.width),
            height: scale(self.height),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}

/// The most that an image may be when it goes out.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub side: u32,
    pub bytes: usize,
}

/// A file whose header has been read. Its pixels may yet turn out to be damaged.
pub struct Image {
    bytes: Vec<u8>,
    header: Header,
}

/// An image that is safe to send.
pub struct Fitted {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
    pub size: Size,
    pub changes: Changes,
}

/// How a [`Fitted`] image differs from its file, apart from its size.
#[derive(Default)]
pub struct Changes {
    pub is_encoded_again: bool,
    pub is_turned_upright: bool,
    pub is_first_frame: bool,
    pub is_put_on_white: bool,
    /// The decoder went on past errors in the file.
    pub has_errors: bool,
}

impl Image {
    /// The format is told by the content, whatever the name or the stated type.
    pub fn open(bytes: Vec<u8>) -> Result<Self> {
        let header = Header::read(&bytes)?;
        Ok(Self { bytes, header })
    }

    pub fn media_type(&self) -> &'static str {
        self.header.format.media_type()
    }

    /// As a viewer shows it, after any EXIF rotation.
    pub fn size(&self) -> Size {
        self.header.upright_size()
    }

    /// Keeps a core busy, so the caller must hold a permit.
    pub async fn fit(
        self,
        bounds: Bounds,
        memory: &mut Reservation,
        cancel: &Cancel,
    ) -> Result<Fitted> {
        let target = self.header.size.within(bounds.side);
        memory.reserve(self.memory_needed(target), cancel).await?;
        cancel.check()?;
        let decoded = decode::first_frame(&self.bytes, &self.header, target)?;
        cancel.check()?;

        let is_still_and_sound = !decoded.is_animated && !decoded.has_errors;
        if is_still_and_sound && self.is_acceptable(bounds) {
            return Ok(Fitted {
                media_type: self.media_type(),
                size: self.size(),
                bytes: self.bytes,
                changes: Changes::default(),
            });
        }

        let mut pixels = encode::scale(decoded.pixels, target);
        pixels.apply_orientation(self.header.orientation);
        let is_photo = self.header.format == Format::Jpeg;
        let mut fitted = encode::within(pixels, is_photo, bounds.bytes, cancel)?;
        fitted.changes.is_turned_upright = self.is_turned();
        fitted.changes.is_first_frame = decoded.is_animated;
        fitted.changes.has_errors = decoded.has_errors;
        Ok(fitted)
    }

    /// Providers do not read EXIF, so their models would see such an image on its side.
    fn is_turned(&self) -> bool {
        self.header.orientation != Orientation::NoTransforms
    }

    fn is_acceptable(&self, bounds: Bounds) -> bool {
        self.header.size.longer_side() <= bounds.side
            && self.bytes.len() <= bounds.bytes
            && self.header.has_usual_colors
            && !self.is_turned()
            // Gemini and Grok take no GIF at all.
            && self.header.format != Format::Gif
            && intact::is_intact(&self.bytes, self.header.format)
    }

    fn memory_needed(&self, target: Size) -> usize {
        let decoded = decode::decoded_size(&self.header, target);
        let parts = [
            self.bytes.len() * COPIES_OF_FILE,
            decode::memory_needed(&self.header, decoded),
            encode::memory_needed(decoded, target),
        ];
        parts.into_iter().fold(0, usize::saturating_add)
    }
}

/// A decoder's own words name chunks and tables, which would not help a model.
fn damaged() -> Error {
    Code::BadDocument.error("it is damaged or cut short.")
}

fn from_decoder(error: image::ImageError) -> Error {
    match error {
        image::ImageError::Limits(_) => Code::TooLarge.error("it takes too much memory to decode."),
        _ => damaged(),
    }
}
