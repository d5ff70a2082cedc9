//! What `read_file` gives for an image.

use super::{Call, Outcome};
use crate::error::Result;
use crate::operations::files::ReadResult;
use crate::text::human_size;

pub fn show(
    _call: &Call,
    path: &str,
    media_type: &'static str,
    bytes: Vec<u8>,
) -> Result<Outcome<ReadResult>> {
    let size = human_size(bytes.len() as u64);
    let text = format!("{path} is an image ({media_type}, {size}).");
    let result = ReadResult {
        path: path.into(),
        ..ReadResult::default()
    };
    Ok(Outcome::new(text, result).with_image(media_type, bytes))
}
