//! Fonts with one byte a glyph. A code's text comes from the font's own map, else from its glyph's name, else from the
//! encoding beneath.

use std::collections::HashMap;

use hayro_cmap::CMap;

use super::{mapped, standard, tidy};
use crate::documents::pdf::file::File;
use crate::documents::pdf::lexer::{Lexer, Token};
use crate::documents::pdf::object::Object;

const ENCODINGS: [&str; 3] = ["WinAnsiEncoding", "MacRomanEncoding", "MacExpertEncoding"];
const MAX_NAME_BYTES: usize = 127;

type Names = HashMap<u8, String>;

/// The text and width of each of the 256 codes, and the font's height.
pub fn load(
    file: &File,
    font: &Object,
    to_unicode: Option<&CMap>,
) -> (Vec<(Option<String>, f64)>, f64) {
    let (encoding, descriptor) = (file.get(font, "Encoding"), file.get(font, "FontDescriptor"));
    let (subtype, likeness) = (
        file.get(font, "Subtype"),
        likeness(file.get(font, "BaseFont").name()),
    );
    let base = file.get(&encoding, "BaseEncoding").or(|| encoding.clone());
    let base = ENCODINGS
        .into_iter()
        .find(|name| name.as_bytes() == base.name());
    let is_symbolic = matches!(likeness, "Symbol" | "ZapfDingbats");
    let usual = (subtype.name() == b"TrueType" && !is_symbolic).then_some(ENCODINGS[0]);
    let mut codes = standard::codes(likeness, base.or(usual));

    let mut names = Names::new();
    if base.is_none() {
        if let Ok(program) = file.data(&file.get(&descriptor, "FontFile")) {
            names = program_names(&program);
        } else if let Ok(program) = file.data(&file.get(&descriptor, "FontFile3")) {
            let own = codes.iter_mut().zip(standard::compact_codes(program));
            own.filter(|(_, own)| !own.0.is_empty())
                .for_each(|(code, own)| code.0 = own.0);
        }
    }
    add_differences(file, &file.get(&encoding, "Differences"), &mut names);
    let widths = file.get(font, "Widths");
    if !names.is_empty() {
        let usual_widths: HashMap<_, _> = if widths.is_null() {
            standard::codes(likeness, Some(ENCODINGS[0]))
                .into_iter()
                .collect()
        } else {
            HashMap::new()
        };
        for (code, text) in spell(&names) {
            let width = usual_widths.get(&text).copied().unwrap_or(0.0);
            codes[usize::from(code)] = (text, width);
        }
    }

    let is_drawn = subtype.name() == b"Type3";
    let scale = file
        .numbers::<1>(font, "FontMatrix")
        .filter(|_| is_drawn)
        .map_or(0.001, |[scale]| scale);
    let first = file.get(font, "FirstChar").index().unwrap_or(0);
    let missing = file
        .get(&descriptor, "MissingWidth")
        .number()
        .unwrap_or(0.0);
    let glyph = |(code, (text, usual_width)): (usize, standard::Glyph)| {
        let stated = code
            .checked_sub(first)
            .and_then(|index| file.resolve(widths.items().get(index)?).number());
        let width = match stated {
            None if widths.items().is_empty() => {
                if usual_width > 0.0 {
                    usual_width
                } else {
                    0.5
                }
            }
            stated => stated.unwrap_or(missing) * scale,
        };
        (
            to_unicode
                .and_then(|map| mapped(map, code as u32))
                .or_else(|| tidy(&text)),
            width,
        )
    };
    let codes: Vec<_> = codes.into_iter().enumerate().map(glyph).collect();
    let height = if is_drawn {
        height_by_widths(&codes)
    } else {
        1.0
    };
    (codes, height)
}

/// A letter is about half as wide as its font is tall.
fn height_by_widths(codes: &[(Option<String>, f64)]) -> f64 {
    let widths: Vec<_> = codes
        .iter()
        .map(|code| code.1.abs())
        .filter(|&width| width > 0.0)
        .collect();
    if widths.is_empty() {
        1.0
    } else {
        1.8 * widths.iter().sum::<f64>() / widths.len() as f64
    }
}

/// The standard font whose widths are nearest. Slanting changes them too little to matter.
fn likeness(name: &[u8]) -> &'static str {
    let name =
        String::from_utf8_lossy(&name[..name.len().min(MAX_NAME_BYTES)]).to_ascii_lowercase();
    let name = name.rsplit('+').next().unwrap_or_default();
    match (name.contains("bold"), name.contains("italic")) {
        _ if name.starts_with("symbol") => "Symbol",
        _ if name.contains("dingbats") => "ZapfDingbats",
        _ if name.contains("courier") => "Courier",
        (true, true) if name.contains("times") => "Times-BoldItalic",
        (true, false) if name.contains("times") => "Times-Bold",
        (false, true) if name.contains("times") => "Times-Italic",
        (false, false) if name.contains("times") => "Times-Roman",
        (true, _) => "Helvetica-Bold",
        (false, _) => "Helvetica",
    }
}

fn add_name(names: &mut Names, code: usize, name: &[u8]) {
    if let Ok(code) = u8::try_from(code)
        && name.len() <= MAX_NAME_BYTES
    {
        names.insert(
            code,
            name.iter()
                .filter(|byte| byte.is_ascii())
                .map(|&byte| char::from(byte))
                .collect(),
        );
    }
}

/// A Type 1 program lists its encoding in its readable start, as `dup 65 /A put`.
fn program_names(program: &[u8]) -> Names {
    let start = &program[..memchr::memmem::find(program, b"eexec").unwrap_or(program.len())];
    let mut lexer = Lexer::new(
        start,
        memchr::memmem::find(start, b"/Encoding").unwrap_or(start.len()),
    );
    let mut names = Names::new();
    while let Some(token) = lexer.token() {
        match token {
            Token::Word(b"def") => break,
            Token::Word(b"dup") => {
                if let Some((code, name)) = lexer.index().zip(lexer.value()) {
                    add_name(&mut names, code, name.name());
                }
            }
            _ => {}
        }
    }
    names
}

fn add_differences(file: &File, differences: &Object, names: &mut Names) {
    let mut code = 0_usize;
    for item in differences
        .items()
        .iter()
        .take(1024)
        .map(|item| file.resolve(item))
    {
        code = item.index().unwrap_or_else(|| {
            add_name(names, code, item.name());
            code.saturating_add(1)
        });
    }
}

/// The text of each name that has one. A name may have a suffix (`a.sc`), join several (`f_i`) or hold a code point.
fn spell(names: &Names) -> Vec<(u8, String)> {
    fn parts(name: &str) -> impl Iterator<Item = &str> {
        name.split('.')
            .next()
            .unwrap_or_default()
            .split('_')
            .take(4)
    }
    let all: Vec<_> = names.values().flat_map(|name| parts(name)).collect();
    let known: HashMap<_, _> = all.iter().copied().zip(standard::names(&all)).collect();
    let text = |(&code, name): (&u8, &String)| {
        let text: Option<String> = parts(name)
            .map(|part| known.get(part)?.clone().or_else(|| code_points(part)))
            .collect();
        // A subset font that numbers its glyphs says nothing of them, unless the number is the code.
        let number = name.trim_start_matches(char::is_alphabetic);
        let is_code = number.parse() == Ok(code)
            || u8::from_str_radix(name.get(1..).unwrap_or_default(), 16) == Ok(code);
        let is_opaque = !is_code && number.parse::<u32>().is_ok();
        Some((code, text.or_else(|| is_opaque.then(String::new))?))
    };
    names.iter().filter_map(text).collect()
}

fn code_points(name: &str) -> Option<String> {
    let character = |digits: &str| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
    match name.strip_prefix("uni") {
        Some(digits) if !digits.is_empty() => (0..digits.len())
            .step_by(4)
            .map(|at| character(digits.get(at..at + 4)?))
            .collect(),
        _ => character(
            name.strip_prefix('u')
                .filter(|digits| (4..=6).contains(&digits.len()))?,
        )
        .map(String::from),
    }
}
