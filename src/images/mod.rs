//! Makes an image into one that every model provider accepts. No I/O.
//!
//! An image stays in a conversation's history, so a provider that rejects it rejects every later request too. The
//! original bytes therefore go out only if nothing about them is in doubt. Any other image that decodes is encoded
//! again from its pixels, as a plain PNG or JPEG.
//!
//! `header` reads what a file claims, `decode` gets its pixels, `intact` looks for the flaws that only a stricter
//! decoder minds, `pixels` makes them plain and small, and `encode` makes the new file.

mod chunks;
mod decode;
mod encode;
mod header;
mod intact;
mod jpeg;
mod pixels;

use std::fmt;
use std::sync::Arc;

use image::DynamicImage;
use image::metadata::Orientation;

use crate::cancel::Cancel;
use crate::error::{Code, Error, Result};
use crate::memory::Reservation;
use decode::Decoded;
use header::{Format, Header};
use pixels::Background;

/// The file, and a decoder's copy of it or of its metadata.
pub const COPIES_OF_FILE: usize = 2;

/// In pixels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    fn of(pixels: &DynamicImage) -> Self {
        Self {
            width: pixels.width(),
            height: pixels.height(),
        }
    }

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

/// A file that is safe to send.
pub struct Encoded {
    pub format: Format,
    pub bytes: Vec<u8>,
    pub size: Size,
}

pub struct Fitted {
    pub file: Encoded,
    /// There are none if `file` is the original.
    pub changes: Option<Changes>,
}

/// How a new file differs from the original, apart from its format and size.
pub struct Changes {
    pub is_turned_upright: bool,
    pub is_first_frame: bool,
    pub background: Option<Background>,
    /// The decoder went on past errors in the original.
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
        cancel: &Arc<Cancel>,
    ) -> Result<Fitted> {
        let target = self.header.size.within(bounds.side);
        memory.reserve(self.memory_needed(target), cancel).await?;
        cancel.check()?;
        let decoded = decode::first_frame(&self.bytes, &self.header, target, cancel)?;
        cancel.check()?;
        if !self.can_go_unchanged(&decoded, bounds) {
            return self.encode_again(decoded, target, bounds.bytes, cancel);
        }
        let file = Encoded {
            format: self.header.format,
            size: self.size(),
            bytes: self.bytes,
        };
        Ok(Fitted {
            file,
            changes: None,
        })
    }

    fn encode_again(
        &self,
        decoded: Decoded,
        target: Size,
        max_bytes: usize,
        cancel: &Cancel,
    ) -> Result<Fitted> {
        let mut full_size = pixels::into_8_bits(decoded.pixels);
        let changes = Changes {
            is_turned_upright: self.is_turned(),
            is_first_frame: decoded.is_animated,
            background: pixels::flatten(&mut full_size),
            has_errors: decoded.has_errors,
        };
        cancel.check()?;
        let mut scaled = pixels::drop_alpha(pixels::scale(full_size, target));
        scaled.apply_orientation(self.header.orientation);
        let is_photo = self.header.format == Format::Jpeg;
        Ok(Fitted {
            file: encode::within(scaled, is_photo, max_bytes, cancel)?,
            changes: Some(changes),
        })
    }

    /// A provider need not read EXIF, and then its model sees such an image on its side.
    fn is_turned(&self) -> bool {
        self.header.orientation != Orientation::NoTransforms
    }

    fn can_go_unchanged(&self, decoded: &Decoded, bounds: Bounds) -> bool {
        !decoded.is_animated
            && !decoded.has_errors
            && self.header.size.longer_side() <= bounds.side
            && self.bytes.len() <= bounds.bytes
            && self.header.has_usual_colors
            && !self.is_turned()
            && intact::suits_every_provider(&self.bytes, &self.header)
    }

    fn memory_needed(&self, target: Size) -> usize {
        let decoded = decode::decoded_size(&self.header, target);
        let parts = [
            self.bytes.len() * COPIES_OF_FILE,
            decode::memory_needed(&self.header, decoded),
            pixels::memory_to_scale(decoded, target),
            encode::memory_needed(target),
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
