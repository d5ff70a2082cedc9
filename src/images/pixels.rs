//! Makes decoded pixels plain (opaque, with 8 bits a channel) and scales them down.

use image::imageops::FilterType;
use image::{ColorType, DynamicImage};

use super::Size;

/// `image` scales the height first, into four floats a pixel.
const SCALING_BYTES_PER_PIXEL: usize = 16;
/// A drawing whose mean brightness is over this, out of 255, would hardly show on white.
const MAX_BRIGHTNESS_ON_WHITE: u64 = 200;

/// What shows where an image was transparent.
#[derive(Clone, Copy)]
pub enum Background {
    White,
    Black,
}

impl Background {
    pub fn name(self) -> &'static str {
        match self {
            Self::White => "white",
            Self::Black => "black",
        }
    }

    fn brightness(self) -> u8 {
        match self {
            Self::White => u8::MAX,
            Self::Black => 0,
        }
    }
}

pub fn memory_to_scale(from: Size, to: Size) -> usize {
    if from == to {
        return 0;
    }
    let half_scaled = Size {
        width: from.width,
        height: to.height,
    };
    half_scaled.area().saturating_mul(SCALING_BYTES_PER_PIXEL)
}

pub fn into_8_bits(pixels: DynamicImage) -> DynamicImage {
    match pixels.color() {
        ColorType::L16 => pixels.into_luma8().into(),
        ColorType::La16 => pixels.into_luma_alpha8().into(),
        ColorType::Rgb16 => pixels.into_rgb8().into(),
        ColorType::Rgba16 => pixels.into_rgba8().into(),
        _ => pixels,
    }
}

/// Puts 8-bit pixels on a background that they stand out from, if any of them is transparent.
///
/// This must come before scaling, which would mix the unseen colours of transparent pixels into their neighbours.
pub fn flatten(pixels: &mut DynamicImage) -> Option<Background> {
    match pixels {
        DynamicImage::ImageRgba8(rgba) => flatten_samples(rgba, 3),
        DynamicImage::ImageLumaA8(grey) => flatten_samples(grey, 1),
        _ => None,
    }
}

/// Each pixel is `colors` samples and then its alpha.
fn flatten_samples(samples: &mut [u8], colors: usize) -> Option<Background> {
    // Many screenshots have an alpha channel that is opaque throughout.
    let mut alphas = samples.iter().skip(colors).step_by(colors + 1);
    if alphas.all(|&alpha| alpha == u8::MAX) {
        return None;
    }
    let background = background_for(samples, colors);
    for pixel in samples.chunks_exact_mut(colors + 1) {
        let alpha = u16::from(pixel[colors]);
        let behind = u16::from(background.brightness()) * (255 - alpha);
        for color in &mut pixel[..colors] {
            *color = ((u16::from(*color) * alpha + behind) / 255) as u8;
        }
        pixel[colors] = u8::MAX;
    }
    Some(background)
}

fn background_for(samples: &[u8], colors: usize) -> Background {
    let mut brightness = 0;
    let mut weight = 0;
    for pixel in samples.chunks_exact(colors + 1) {
        let alpha = u64::from(pixel[colors]);
        for &color in &pixel[..colors] {
            brightness += u64::from(color) * alpha;
            weight += alpha;
        }
    }
    if brightness > MAX_BRIGHTNESS_ON_WHITE * weight {
        Background::Black
    } else {
        Background::White
    }
}

pub fn scale(pixels: DynamicImage, target: Size) -> DynamicImage {
    if Size::of(&pixels) == target {
        return pixels;
    }
    pixels.resize_exact(target.width, target.height, FilterType::CatmullRom)
}

/// For pixels that have been flattened.
pub fn drop_alpha(pixels: DynamicImage) -> DynamicImage {
    if pixels.color().has_color() {
        pixels.into_rgb8().into()
    } else {
        pixels.into_luma8().into()
    }
}
