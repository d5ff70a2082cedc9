//! Decodes text that arrives in pieces, in constant memory, to the same result as [`super::decode`] on the whole.

use super::detect::{LEAD_BYTES, MAX_LOOKAHEAD_BYTES, WINDOW_BYTES, is_mostly_utf8};
use super::{Charset, Encoding, Hint, SAMPLE_BYTES};

#[derive(Default)]
pub struct Decoder {
    given: Option<Charset>,
    chosen: Option<(Encoding, encoding_rs::Decoder)>,
    /// Bytes held back until there are enough to choose an encoding by.
    held: Vec<u8>,
    /// The start of the text has been looked at, and did not decide the encoding.
    is_past_start: bool,
}

impl Decoder {
    /// `given` is the caller's `encoding` argument.
    pub fn new(given: Option<Charset>) -> Self {
        Self {
            given,
            ..Self::default()
        }
    }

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
    pub fn feed(&mut self, bytes: &[u8], is_last: bool, out: &mut String) {
        if let Some((_, decoder)) = &mut self.chosen {
            // The decoder touches every page of spare room that it is given, so it gets only what it needs.
            let capacity = decoder.max_utf8_buffer_length(bytes.len());
            let mut piece = String::with_capacity(capacity.unwrap_or_default());
            let _ = decoder.decode_to_string(bytes, &mut piece, is_last);
            out.push_str(&piece);
            return;
        }
        self.held.extend_from_slice(bytes);
        let Some(encoding) = self.detect(is_last, out) else {
            return;
        };
        self.choose(encoding);
        let held = std::mem::take(&mut self.held);
        self.feed(&held[encoding.bom_len..], is_last, out);
    }

    /// The encoding, if enough is held to tell. Until then, ASCII that cannot affect the answer goes to `out`.
    fn detect(&mut self, is_last: bool, out: &mut String) -> Option<Encoding> {
        if !self.is_past_start {
            if self.held.len() < SAMPLE_BYTES && !is_last {
                return None;
            }
            if let Some(encoding) = Encoding::by_start(&self.held, Hint::given(self.given)) {
                return Some(encoding);
            }
            self.is_past_start = true;
        }
        if !is_last {
            self.release_ascii(out);
            let is_utf8 = self.held.get(..WINDOW_BYTES).is_some_and(is_mostly_utf8);
            if !is_utf8 && self.held.len() < MAX_LOOKAHEAD_BYTES {
                return None;
            }
        }
        Some(Encoding::by_content(&self.held))
    }

    fn release_ascii(&mut self, out: &mut String) {
        let ascii_len = encoding_rs::Encoding::ascii_valid_up_to(&self.held);
        let released = ascii_len.saturating_sub(LEAD_BYTES);
        out.push_str(&Encoding::UTF8.decode(&self.held[..released]));
        self.held.drain(..released);
    }

    fn choose(&mut self, encoding: Encoding) {
        let decoder = encoding.charset.new_decoder_without_bom_handling();
        self.chosen = Some((encoding, decoder));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_gives_the_text_of_the_whole() {
        let mut random = fastrand::Rng::with_seed(2);
        let tails: [&[u8]; 7] = [
            b"",
            "日本語".as_bytes(),
            b"caf\xE9 ",
            b"\x93\xFA\x96\x7B\x8C\xEA",
            b"\xFF\xFEa\0",
            b"a\0\xE9\0",
            b"\0a\0b",
        ];
        for round in 0..168 {
            let given = [None, Charset::from_label(b"koi8-r")][round / 42 % 2];
            let mut file = b"ascii line\n".repeat([0, 1, 9000][round % 3]);
            file.extend(tails[round % 7].repeat([1, 30_000][round % 2]));

            let mut decoder = Decoder::new(given);
            let mut text = String::new();
            let mut rest = &file[..];
            while !rest.is_empty() {
                let max_len = [2, 50_000][random.usize(..2)];
                let (piece, after) = rest.split_at(random.usize(1..=max_len).min(rest.len()));
                decoder.feed(piece, false, &mut text);
                rest = after;
            }
            decoder.feed(b"", true, &mut text);

            let encoding = Encoding::detect(&file, Hint::given(given));
            assert_eq!(decoder.encoding(), Some(encoding), "round {round}");
            assert!(text == encoding.decode(&file), "round {round}");
        }
    }
}
