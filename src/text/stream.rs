//! Decodes text that arrives in pieces, in constant memory, to the same result as [`Encoding::decode`] on the whole.

use super::encoding::{Encoding, FAR_BYTES, LEAD_BYTES, WINDOW_BYTES, is_mostly_utf8};

#[derive(Default)]
pub struct Decoder {
    chosen: Option<(Encoding, encoding_rs::Decoder)>,
    /// Bytes held back until there are enough to choose an encoding by.
    held: Vec<u8>,
    past_start: bool,
}

impl Decoder {
    /// For text that is known to be UTF-8. A BOM is kept.
    pub fn utf8() -> Self {
        let mut decoder = Self::default();
        decoder.choose(Encoding::UTF8);
        decoder
    }

    /// The encoding, once the text has shown it.
    pub fn encoding(&self) -> Option<Encoding> {
        self.chosen.as_ref().map(|(encoding, _)| *encoding)
    }

    /// Appends to `out` the text that `bytes` complete.
    pub fn feed(&mut self, bytes: &[u8], last: bool, out: &mut String) {
        if let Some((_, decoder)) = &mut self.chosen {
            // The decoder touches every page of spare room that it is given, so it gets only what it needs.
            let mut piece = String::with_capacity(
                decoder
                    .max_utf8_buffer_length(bytes.len())
                    .unwrap_or_default(),
            );
            let _ = decoder.decode_to_string(bytes, &mut piece, last);
            return out.push_str(&piece);
        }
        self.held.extend_from_slice(bytes);
        let by_bom = if self.past_start {
            None
        } else {
            Encoding::by_bom(&self.held)
        };
        if by_bom.is_none() && !last {
            self.release_ascii(out);
            if self.held.len() < FAR_BYTES
                && !self.held.get(..WINDOW_BYTES).is_some_and(is_mostly_utf8)
            {
                return;
            }
        }
        let encoding = by_bom.unwrap_or_else(|| Encoding::by_content(&self.held));
        self.choose(encoding);
        let held = std::mem::take(&mut self.held);
        self.feed(&held[encoding.bom_len..], last, out);
    }

    fn release_ascii(&mut self, out: &mut String) {
        let ascii = encoding_rs::Encoding::ascii_valid_up_to(&self.held).saturating_sub(LEAD_BYTES);
        out.push_str(std::str::from_utf8(&self.held[..ascii]).unwrap_or_default());
        self.held.drain(..ascii);
        self.past_start |= ascii > 0;
    }

    fn choose(&mut self, encoding: Encoding) {
        self.chosen = Some((
            encoding,
            encoding.charset.new_decoder_without_bom_handling(),
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_gives_the_text_of_the_whole() {
        let mut random = fastrand::Rng::with_seed(2);
        let tails: [&[u8]; 5] = [
            b"",
            "日本語".as_bytes(),
            b"caf\xE9 ",
            b"\x93\xFA\x96\x7B\x8C\xEA",
            b"\xFF\xFEa\0",
        ];
        for round in 0..60 {
            let mut file = b"ascii line\n".repeat([0, 1, 9000][round % 3]);
            file.extend(tails[round % 5].repeat([1, 30_000][round % 2]));
            let (mut decoder, mut text, mut rest) = (Decoder::default(), String::new(), &file[..]);
            while !rest.is_empty() {
                let most = [2, 50_000][random.usize(..2)];
                let (piece, after) = rest.split_at(random.usize(1..=most).min(rest.len()));
                decoder.feed(piece, false, &mut text);
                rest = after;
            }
            decoder.feed(b"", true, &mut text);
            assert!(text == Encoding::of(&file).decode(&file), "round {round}");
        }
    }
}
