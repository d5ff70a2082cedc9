//! Bytes as text: what is text, in which encoding, and where it may be cut. No I/O.

mod cut;
mod encoding;
mod names;
mod sniff;
mod stream;

pub use cut::{clip_around, count_lines, counted, human_size, line_number_at, line_start, quote};
pub use encoding::{Encoding, Offsets};
pub use names::{closest, did_you_mean, fold_name, fold_spelling};
pub use sniff::{Content, SAMPLE_BYTES, sniff};
pub use stream::Decoder;
