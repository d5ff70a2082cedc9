//! The one way by which an image gets into a result, from `read_file` or from a custom tool. `crate::images` makes it
//! safe to send, and this says what that changed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Serialize;

use super::{Call, Outcome};
use crate::error::{Code, Error, Result};
use crate::files::{Place, read};
use crate::images::{Bounds, COPIES_OF_FILE, Fitted, Image, Size};
use crate::limits::Limits;
use crate::memory::Reservation;
use crate::operations::files::ReadResult;
use crate::text::{counted, human_size};

/// Providers limit both the number of images in a request and its length, so one result must not use up either.
const MAX_IMAGES: usize = 20;
/// The images of one result share this many times `limits.imageBytes`.
const MAX_FULL_IMAGES: usize = 4;
/// Small print is lost in an image that has been scaled down by this much.
const ILLEGIBLE_FACTOR: u32 = 3;
/// The most that a JPEG can hold.
const MAX_SIDE: u32 = u16::MAX as u32;

/// What `read_file` gives for an image, whose file had `length` bytes a moment ago.
pub async fn show_file(call: &Call, place: &Place, length: usize) -> Result<Outcome<ReadResult>> {
    let path = place.shown();
    let _permit = call.request.start_heavy_read().await?;
    let mut memory = Reservation::for_estimate(length * COPIES_OF_FILE, call.cancel()).await?;
    let bytes = read::whole(place, call.limits().image_file_bytes)?;
    let length = human_size(bytes.len() as u64);
    let image = open(bytes, path)?;

    let text = format!("{path} is an image ({}, {length}).", image.media_type());
    let result = ReadResult {
        path: path.into(),
        ..ReadResult::default()
    };
    let bounds = bounds(call.limits(), 1);
    let shown = prepare(call, image, path, bounds, &mut memory).await?;
    Ok(shown.add_to(Outcome::new(text, result), "It"))
}

/// Adds a custom tool's images, given as base64. The tool has had its effect by now, so an image that cannot be shown
/// is left out with a note, and the call still succeeds.
pub async fn attach<D: Serialize + Send + 'static>(
    call: &Call,
    mut outcome: Outcome<D>,
    mut images: Vec<String>,
) -> Result<Outcome<D>> {
    if images.is_empty() {
        return Ok(outcome);
    }
    let excess = images.len().saturating_sub(MAX_IMAGES);
    images.truncate(MAX_IMAGES);
    let bounds = bounds(call.limits(), images.len());
    let _permit = call.request.start_heavy_read().await?;
    for (number, base64) in (1..).zip(images) {
        let name = format!("image {number}");
        outcome = match prepare_base64(call, base64, &name, bounds).await {
            Ok(shown) => shown.add_to(outcome, &format!("Image {number}")),
            Err(error) if error.code == Code::Aborted => return Err(error),
            Err(error) => outcome.with_notes([error.message]),
        };
    }
    let note = (excess > 0).then(|| {
        let left_out = counted(excess, "more image");
        format!("{left_out} left out. A result holds at most {MAX_IMAGES}.")
    });
    Ok(outcome.with_notes(note))
}

/// For each of the `count` images of one result.
fn bounds(limits: &Limits, count: usize) -> Bounds {
    let share = limits.image_bytes * MAX_FULL_IMAGES / count;
    Bounds {
        side: limits.image_side_pixels.min(MAX_SIDE as usize) as u32,
        bytes: limits.image_bytes.min(share),
    }
}

fn open(bytes: Vec<u8>, name: &str) -> Result<Image> {
    Image::open(bytes).map_err(|error| cannot_show(name, error))
}

async fn prepare_base64(call: &Call, base64: String, name: &str, bounds: Bounds) -> Result<Shown> {
    let decoded = BASE64.decode(base64);
    let bytes = decoded.map_err(|_| cannot_show(name, Code::Io.error("it is not base64.")))?;
    let image = open(bytes, name)?;
    prepare(call, image, name, bounds, &mut Reservation::default()).await
}

async fn prepare(
    call: &Call,
    image: Image,
    name: &str,
    bounds: Bounds,
    memory: &mut Reservation,
) -> Result<Shown> {
    let original = image.size();
    if !call.context().shows_images {
        return Ok(Shown {
            original,
            fitted: None,
        });
    }
    match image.fit(bounds, memory, &call.request.cancel).await {
        Ok(fitted) => Ok(Shown {
            original,
            fitted: Some(fitted),
        }),
        Err(error) => Err(cannot_show(&format!("{name} ({original} pixels)"), error)),
    }
}

fn cannot_show(name: &str, error: Error) -> Error {
    match error.code {
        Code::Aborted => error,
        _ => error.within(format!("Cannot show {name}")),
    }
}

/// What a model gets of one image.
struct Shown {
    original: Size,
    /// There is none with `images: false`.
    fitted: Option<Fitted>,
}

impl Shown {
    /// `subject` starts the note, if there is one.
    fn add_to<D: Serialize + Send + 'static>(
        self,
        outcome: Outcome<D>,
        subject: &str,
    ) -> Outcome<D> {
        let original = self.original;
        let Some(fitted) = self.fitted else {
            let note = format!("{subject} has {original} pixels. Images cannot be shown here.");
            return outcome.with_notes([note]);
        };
        outcome
            .with_notes(describe_changes(subject, original, &fitted))
            .with_image(fitted.file.format.media_type(), fitted.file.bytes)
    }
}

fn describe_changes(subject: &str, original: Size, fitted: &Fitted) -> Option<String> {
    let changes = fitted.changes.as_ref()?;
    let size = fitted.file.size;
    let mut note = format!("{subject} is shown as {}", fitted.file.format.media_type());
    if changes.is_first_frame {
        note.push_str(", the first frame of an animation");
    }
    if changes.is_turned_upright {
        note.push_str(", turned upright");
    }
    if let Some(background) = changes.background {
        note.push_str(&format!(
            ", with {} for what is transparent",
            background.name()
        ));
    }
    if size != original {
        note.push_str(&format!(", scaled down from {original} to {size}"));
    }
    note.push('.');
    if changes.has_errors {
        note.push_str(" The file has errors, so parts may be wrong or missing.");
    }
    if original.longer_side() / size.longer_side() >= ILLEGIBLE_FACTOR {
        note.push_str(" Small details need a cropped copy.");
    }
    Some(note)
}
