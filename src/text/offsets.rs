//! Finds the bytes behind a range of decoded text, so that an edit can replace those and copy the rest.

use encoding_rs::UTF_8;

use super::Encoding;

/// How many bytes are decoded at a time on the way to an offset.
const MAX_STEP_BYTES: usize = 4096;

/// Turns offsets in a file's text into offsets in its bytes. Offsets must be asked for in ascending order.
pub struct Offsets<'a> {
    encoding: Encoding,
    file: &'a [u8],
    text: &'a str,
    decoder: encoding_rs::Decoder,
    scratch: Vec<u8>,
    file_at: usize,
    text_at: usize,
}

impl<'a> Offsets<'a> {
    /// `text` is what [`Encoding::decode`] gave for `file`.
    pub fn new(encoding: Encoding, file: &'a [u8], text: &'a str) -> Self {
        Self {
            encoding,
            file,
            text,
            decoder: encoding.charset.new_decoder_without_bom_handling(),
            scratch: Vec::new(),
            file_at: encoding.bom_len,
            text_at: 0,
        }
    }

    /// Whether the text is the file's own bytes, which is so for valid UTF-8 and for ASCII.
    pub fn is_identity(&self) -> bool {
        self.file
            .get(self.encoding.bom_len..)
            .is_some_and(|body| std::ptr::eq(body, self.text.as_bytes()))
    }

    pub fn in_file(&mut self, offset: usize) -> usize {
        if offset == self.text.len() {
            return self.file.len();
        }
        if self.is_identity() {
            return offset + self.encoding.bom_len;
        }
        if self.encoding.is_utf16() {
            self.file_at += 2 * self.text[self.text_at..offset].encode_utf16().count();
            self.text_at = offset;
            return self.file_at;
        }
        self.decode_to(offset);
        self.file_at - self.bytes_past(offset)
    }

    fn decode_to(&mut self, offset: usize) {
        self.scratch.resize(4 * MAX_STEP_BYTES, 0);
        while self.text_at < offset && self.file_at < self.file.len() {
            // A byte yields at most three, so this step stops short of the offset until it is a single byte.
            let step = ((offset - self.text_at) / 8).clamp(1, MAX_STEP_BYTES);
            let rest = &self.file[self.file_at..];
            let input = &rest[..step.min(rest.len())];
            let (_, read, written, _) =
                self.decoder.decode_to_utf8(input, &mut self.scratch, false);
            self.file_at += read;
            self.text_at += written;
        }
    }

    /// A broken sequence is reported only when the next character has begun, so the decoder may be past the offset.
    fn bytes_past(&self, offset: usize) -> usize {
        let decoded_past = self.text.get(offset..self.text_at).unwrap_or_default();
        let follows_broken_utf8 = self.encoding.charset == UTF_8
            && self.text[..offset].ends_with(char::REPLACEMENT_CHARACTER);
        let began_next = follows_broken_utf8
            && self.text_at == offset
            && matches!(self.file[self.file_at - 1], 0xC2..=0xF4);
        decoded_past.chars().count() + usize::from(began_next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_in_broken_utf8_maps_to_the_bytes_that_made_it() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces: [&[u8]; 7] = [
            b"a",
            "é".as_bytes(),
            "語".as_bytes(),
            b"\xFF",
            b"\xE8\xAA",
            b"\xC3",
            b"\x80",
        ];
        for _ in 0..3000 {
            let file: Vec<u8> = (0..random.usize(1..12))
                .flat_map(|_| pieces[random.usize(..7)])
                .copied()
                .collect();
            let text = Encoding::UTF8.decode(&file);
            let mut offsets = Offsets::new(Encoding::UTF8, &file, &text);
            for (offset, _) in text.char_indices() {
                let (before, after) = file.split_at(offsets.in_file(offset));
                assert_eq!(String::from_utf8_lossy(before), text[..offset], "{file:?}");
                assert_eq!(String::from_utf8_lossy(after), text[offset..], "{file:?}");
            }
        }
    }
}
