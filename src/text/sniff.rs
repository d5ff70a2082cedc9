//! Tells text from everything else by a file's first bytes. Reading, editing and searching all ask here, so they agree.

/// How much of a file decides.
pub const SAMPLE_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Text,
    /// With its media type.
    Image(&'static str),
    /// A PDF, or a zip, which is what Office files are.
    Document,
    Binary,
}

pub fn sniff(head: &[u8]) -> Content {
    let head = &head[..head.len().min(SAMPLE_BYTES)];
    match head {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1A, b'\n', ..] => Content::Image("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Content::Image("image/jpeg"),
        [b'%', b'P', b'D', b'F', b'-', b'1' | b'2', b'.', ..] | [b'P', b'K', 3, 4, ..] => {
            Content::Document
        }
        [0xFF, 0xFE, units @ ..] | [0xFE, 0xFF, units @ ..] => {
            if units.chunks_exact(2).any(|unit| unit == [0, 0]) {
                Content::Binary
            } else {
                Content::Text
            }
        }
        _ if memchr::memchr(0, head).is_none() && !is_mostly_control(head) => Content::Text,
        // These signatures are plain letters, which a text file may also start with.
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Content::Image("image/gif"),
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => Content::Image("image/webp"),
        _ => Content::Binary,
    }
}

/// Catches short binary files that happen to hold no NUL. Bells, backspaces and escapes are common in logs.
fn is_mostly_control(head: &[u8]) -> bool {
    let start = &head[..head.len().min(1024)];
    let controls = || {
        start
            .iter()
            .filter(|byte| matches!(byte, 1..=6 | 0x0E..=0x19))
            .count()
    };
    std::str::from_utf8(start).is_err_and(|error| error.error_len().is_some())
        && controls() > 3.max(start.len() / 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_starts_like_an_image_is_text() {
        assert_eq!(sniff(b"GIF89a is a format\n"), Content::Text);
        assert_eq!(
            sniff(b"GIF89a\x01\x00\x01\x00"),
            Content::Image("image/gif")
        );
    }

    #[test]
    fn utf16_is_text_and_utf32_is_not() {
        assert_eq!(sniff(b"\xFF\xFEa\0b\0"), Content::Text);
        assert_eq!(sniff(b"\xFF\xFE\0\0a\0\0\0"), Content::Binary);
    }

    #[test]
    fn control_bytes_make_a_file_binary_only_when_it_is_not_utf8() {
        assert_eq!(sniff(b"a\x01b\x01c\x01d\x01e\n"), Content::Text);
        assert_eq!(sniff(b"\x01\x02\x03\x04\xFF\x05\x90"), Content::Binary);
    }
}
