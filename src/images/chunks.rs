//! Splits a PNG or a WebP into its chunks. The decoders do not show these, and pass over some that are wrong.

const PNG_SIGNATURE_BYTES: usize = 8;
const PNG_CHECKSUM_BYTES: usize = 4;

pub struct Chunk<'a> {
    pub name: &'a [u8; 4],
    pub content: &'a [u8],
}

/// The first chunk, if it is whole, and the bytes after it.
type Split<'a> = Option<(Chunk<'a>, &'a [u8])>;

/// Ends at the first chunk that is not whole.
pub struct Chunks<'a> {
    rest: &'a [u8],
    split: fn(&'a [u8]) -> Split<'a>,
}

impl<'a> Chunks<'a> {
    pub fn of_png(bytes: &'a [u8]) -> Self {
        Self {
            rest: bytes.get(PNG_SIGNATURE_BYTES..).unwrap_or_default(),
            split: split_png_chunk,
        }
    }

    /// A WebP is one RIFF chunk, which holds the word `WEBP` and then the other chunks.
    pub fn of_webp(bytes: &'a [u8]) -> Option<Self> {
        let (outer, _) = split_riff_chunk(bytes)?;
        Some(Self {
            rest: outer.content.strip_prefix(b"WEBP")?,
            split: split_riff_chunk,
        })
    }

    /// Whether no chunk is longer than the bytes that are there for it.
    pub fn are_whole(mut self) -> bool {
        while self.next().is_some() {}
        self.rest.is_empty()
    }
}

impl<'a> Iterator for Chunks<'a> {
    type Item = Chunk<'a>;

    fn next(&mut self) -> Option<Chunk<'a>> {
        let (chunk, rest) = (self.split)(self.rest)?;
        self.rest = rest;
        Some(chunk)
    }
}

fn split_png_chunk(bytes: &[u8]) -> Split<'_> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (name, rest) = rest.split_first_chunk()?;
    let (content, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    Some((Chunk { name, content }, rest.get(PNG_CHECKSUM_BYTES..)?))
}

fn split_riff_chunk(bytes: &[u8]) -> Split<'_> {
    let (name, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let (content, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let padding = content.len() % 2;
    let rest = rest.get(padding..).unwrap_or_default();
    Some((Chunk { name, content }, rest))
}
