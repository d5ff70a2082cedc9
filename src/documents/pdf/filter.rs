//! The ways in which a PDF packs a stream, undone up to a limit. Image codecs are not here, since images are not read.

use std::io::Read;

use flate2::bufread::DeflateDecoder;
use weezl::decode::Decoder;
use weezl::{BitOrder, LzwStatus};

use super::lexer::from_hex;
use super::object::Object;
use crate::documents::{bad, damaged};
use crate::error::Result;

/// Stops soon after `out` has grown past `most`.
pub fn undo(
    name: &[u8],
    settings: &Object,
    data: &[u8],
    most: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    match name {
        _ if data.is_empty() => {}
        // The zlib header is passed over, and with it the checksum, which writers often get wrong.
        b"FlateDecode" | b"Fl" => {
            let mut stream =
                DeflateDecoder::new(data.get(2..).unwrap_or_default()).take(most as u64 + 1);
            match stream.read_to_end(out) {
                // Some writers flush a stream and never finish it.
                Err(_) if data.trim_ascii_end().ends_with(b"\0\0\xFF\xFF") && !out.is_empty() => {}
                result => drop(result.map_err(damaged)?),
            }
        }
        b"LZWDecode" | b"LZW" => lzw(
            data,
            settings.raw("EarlyChange").index() != Some(0),
            most,
            out,
        )?,
        b"ASCII85Decode" | b"A85" => base85(data, most, out),
        b"ASCIIHexDecode" | b"AHx" => *out = from_hex(data),
        b"RunLengthDecode" | b"RL" => runs(data, most, out),
        b"Crypt" => out.extend_from_slice(data),
        other => {
            let name = crate::text::quote(&String::from_utf8_lossy(other));
            return Err(bad(format!(
                "it is packed with {name}, which cannot be read."
            )));
        }
    }
    Ok(())
}

fn lzw(mut data: &[u8], is_early: bool, most: usize, out: &mut Vec<u8>) -> Result<()> {
    let mut decoder = if is_early {
        Decoder::with_tiff_size_switch(BitOrder::Msb, 8)
    } else {
        Decoder::new(BitOrder::Msb, 8)
    };
    let mut block = [0; 16 * 1024];
    while out.len() <= most {
        let step = decoder.decode_bytes(data, &mut block);
        out.extend_from_slice(&block[..step.consumed_out]);
        data = &data[step.consumed_in..];
        if !matches!(step.status.map_err(damaged)?, LzwStatus::Ok) {
            break;
        }
    }
    Ok(())
}

fn base85(data: &[u8], most: usize, out: &mut Vec<u8>) {
    let (mut group, mut digits) = (0_u32, 0);
    let add = |group: u32, digit: u8| group.wrapping_mul(85).wrapping_add(u32::from(digit - b'!'));
    for &byte in data
        .strip_prefix(b"<~")
        .unwrap_or(data)
        .iter()
        .take_while(|&&byte| byte != b'~')
    {
        match byte {
            _ if out.len() > most => return,
            b'z' => digits = 5,
            b'!'..=b'u' => (group, digits) = (add(group, byte), digits + 1),
            _ => {}
        }
        if digits == 5 {
            out.extend(group.to_be_bytes());
            (group, digits) = (0, 0);
        }
    }
    if digits > 1 {
        out.extend(
            &(digits..5)
                .fold(group, |group, _| add(group, b'u'))
                .to_be_bytes()[..digits - 1],
        );
    }
}

fn runs(mut data: &[u8], most: usize, out: &mut Vec<u8>) {
    while out.len() <= most {
        data = match *data {
            [length @ 129..=255, byte, ref rest @ ..] => {
                out.extend(std::iter::repeat_n(byte, 257 - usize::from(length)));
                rest
            }
            [length @ ..=127, ref rest @ ..] => {
                let (run, rest) = rest.split_at(rest.len().min(usize::from(length) + 1));
                out.extend_from_slice(run);
                rest
            }
            _ => return,
        };
    }
}

/// Undoes PNG prediction, which cross-reference streams use.
pub fn unpredict(data: Vec<u8>, settings: &Object) -> Result<Vec<u8>> {
    let setting =
        |key: &str, usual: usize| settings.raw(key).index().unwrap_or(usual).clamp(1, 1 << 16);
    if setting("Predictor", 1) < 10 {
        return Ok(data);
    }
    let pixel_bits = setting("Colors", 1).min(64) * setting("BitsPerComponent", 8).min(16);
    let (pixel, columns) = (pixel_bits.div_ceil(8), setting("Columns", 1));
    let whole_rows = data.len() - data.len() % (pixel * columns + 1);
    pdf_extract::filters::png::decode_frame(&data[..whole_rows], pixel, columns).map_err(damaged)
}
