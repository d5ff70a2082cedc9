//! Turns what `cmd.exe` prints into UTF-8. Its own commands and messages use the console's code page, while programs such
//! as Node and git print UTF-8 into the same pipe, so each line is taken by itself.

use windows_sys::Win32::Globalization::{CP_OEMCP, MultiByteToWideChar};

/// A line that is longer is passed on before its end.
const MAX_HELD_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub struct Transcoder {
    /// An unfinished line, which may end in half a character.
    held: Vec<u8>,
    /// Binary data holds short lines that have no control character by chance.
    follows_binary: bool,
}

impl Transcoder {
    /// No bytes mean that the pipe is idle, as it is after a prompt.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        let line_start = memchr::memrchr(b'\n', &self.held).map_or(0, |at| at + 1);
        let ready = match std::str::from_utf8(&self.held[line_start..]) {
            Err(error) if error.error_len().is_none() => line_start + error.valid_up_to(),
            Err(_) if !bytes.is_empty() && self.held.len() < MAX_HELD_BYTES => line_start,
            _ => self.held.len(),
        };
        let rest = self.held.split_off(ready);
        let text = self.finish();
        self.held = rest;
        text
    }

    pub fn finish(&mut self) -> Vec<u8> {
        let mut text = Vec::new();
        for line in std::mem::take(&mut self.held).split_inclusive(|&byte| byte == b'\n') {
            let has_controls = has_controls(line);
            // Any bytes would decode, and binary output would then pass for text.
            if has_controls || self.follows_binary || std::str::from_utf8(line).is_ok() {
                text.extend_from_slice(line);
            } else {
                text.extend_from_slice(decode(line).as_bytes());
            }
            self.follows_binary = has_controls;
        }
        text
    }
}

fn has_controls(line: &[u8]) -> bool {
    line.iter()
        .any(|byte| matches!(byte, 0..=6 | 14..=25 | 28..=31))
}

/// A command gets a new console, which starts with the system's OEM code page.
fn decode(line: &[u8]) -> String {
    let mut units = vec![0; line.len()];
    let length = line.len() as i32;
    // SAFETY: both buffers have `length` elements, and no byte becomes more than one unit.
    let written = unsafe {
        MultiByteToWideChar(
            CP_OEMCP,
            0,
            line.as_ptr(),
            length,
            units.as_mut_ptr(),
            length,
        )
    };
    match written {
        0 => String::from_utf8_lossy(line).into_owned(),
        _ => String::from_utf16_lossy(&units[..written as usize]),
    }
}
