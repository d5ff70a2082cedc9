//! Decodes the filters with which a PDF compresses or encodes a stream, up to a limit on the output.
//! The image codecs are not here, since images are never read.

use std::io::Read;

use flate2::bufread::DeflateDecoder;
use weezl::decode::Decoder;
use weezl::{BitOrder, LzwStatus};

use super::lexer::from_hex;
use super::object::Object;
use crate::documents::{bad, damaged};
use crate::error::Result;
use crate::text::quote;

/// Decodes `data` with the filter `name`. It stops soon after `out` has grown past `limit`, and
/// leaves it to the caller to notice that.
pub fn decode(
    name: &[u8],
    parameters: &Object,
    data: &[u8],
    limit: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    if data.is_empty() {
        return Ok(());
    }
    match name {
        b"FlateDecode" | b"Fl" => decode_flate(data, limit, out)?,
        b"LZWDecode" | b"LZW" => decode_lzw(data, parameters, limit, out)?,
        b"ASCII85Decode" | b"A85" => decode_base85(data, limit, out),
        b"ASCIIHexDecode" | b"AHx" => *out = from_hex(data),
        b"RunLengthDecode" | b"RL" => decode_run_length(data, limit, out),
        b"Crypt" => out.extend_from_slice(data),
        other => {
            let name = quote(&String::from_utf8_lossy(other));
            let problem = format!("it is packed with {name}, which cannot be read.");
            return Err(bad(problem));
        }
    }
    Ok(())
}

fn decode_flate(data: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
    const FLUSH_MARKER: &[u8] = b"\0\0\xFF\xFF";
    // Skipping the zlib header also skips the checksum, which writers often get wrong.
    let deflated = data.get(2..).unwrap_or_default();
    let mut decoder = DeflateDecoder::new(deflated).take(limit as u64 + 1);
    match decoder.read_to_end(out) {
        Ok(_) => Ok(()),
        // Some writers flush a stream and never finish it.
        Err(_) if data.trim_ascii_end().ends_with(FLUSH_MARKER) && !out.is_empty() => Ok(()),
        Err(error) => Err(damaged(error)),
    }
}

fn decode_lzw(mut data: &[u8], parameters: &Object, limit: usize, out: &mut Vec<u8>) -> Result<()> {
    let has_early_change = parameters.raw("EarlyChange").unsigned() != Some(0);
    let mut decoder = if has_early_change {
        Decoder::with_tiff_size_switch(BitOrder::Msb, 8)
    } else {
        Decoder::new(BitOrder::Msb, 8)
    };
    let mut block = [0; 16 * 1024];
    while out.len() <= limit {
        let step = decoder.decode_bytes(data, &mut block);
        out.extend_from_slice(&block[..step.consumed_out]);
        data = &data[step.consumed_in..];
        let status = step.status.map_err(damaged)?;
        if !matches!(status, LzwStatus::Ok) {
            break;
        }
    }
    Ok(())
}

/// Each group of five digits stands for four bytes, and `z` for four zeros.
fn decode_base85(data: &[u8], limit: usize, out: &mut Vec<u8>) {
    let data = data.strip_prefix(b"<~").unwrap_or(data);
    let mut group = 0;
    let mut digits = 0;
    for &byte in data {
        if byte == b'~' {
            break;
        }
        if out.len() > limit {
            return;
        }
        match byte {
            b'z' => digits = 5,
            b'!'..=b'u' => {
                group = append_base85_digit(group, byte);
                digits += 1;
            }
            _ => {}
        }
        if digits == 5 {
            out.extend(group.to_be_bytes());
            group = 0;
            digits = 0;
        }
    }
    // A short last group is padded with the highest digit, and gives one byte less than its digits.
    if digits > 1 {
        for _ in digits..5 {
            group = append_base85_digit(group, b'u');
        }
        out.extend_from_slice(&group.to_be_bytes()[..digits - 1]);
    }
}

fn append_base85_digit(group: u32, digit: u8) -> u32 {
    group.wrapping_mul(85).wrapping_add(u32::from(digit - b'!'))
}

/// Each run starts with a length. Above 128 it repeats one byte, below 128 it copies several, and
/// 128 ends the data.
fn decode_run_length(mut data: &[u8], limit: usize, out: &mut Vec<u8>) {
    while out.len() <= limit {
        match *data {
            [length @ 129..=255, byte, ref rest @ ..] => {
                out.extend(std::iter::repeat_n(byte, 257 - usize::from(length)));
                data = rest;
            }
            [length @ ..=127, ref rest @ ..] => {
                let (literal, rest) = rest.split_at(rest.len().min(usize::from(length) + 1));
                out.extend_from_slice(literal);
                data = rest;
            }
            _ => return,
        }
    }
}

/// Undoes PNG prediction, which cross-reference streams use.
pub fn undo_prediction(data: Vec<u8>, parameters: &Object) -> Result<Vec<u8>> {
    const FIRST_PNG_PREDICTOR: usize = 10;
    let parameter = |key: &str, default: usize| {
        let value = parameters.raw(key).unsigned().unwrap_or(default);
        value.clamp(1, 1 << 16)
    };
    if parameter("Predictor", 1) < FIRST_PNG_PREDICTOR {
        return Ok(data);
    }
    let pixel_bits = parameter("Colors", 1).min(64) * parameter("BitsPerComponent", 8).min(16);
    let pixel_bytes = pixel_bits.div_ceil(8);
    let columns = parameter("Columns", 1);
    // Each row starts with one byte that names its predictor.
    let row_bytes = pixel_bytes * columns + 1;
    let whole_rows = &data[..data.len() - data.len() % row_bytes];
    pdf_extract::filters::png::decode_frame(whole_rows, pixel_bytes, columns).map_err(damaged)
}
