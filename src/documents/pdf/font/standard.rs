//! What PDF leaves to the reader to know: the standard encodings, the glyph names and the widths of the standard fonts.
//!
//! `pdf-extract` has these tables but keeps them private, so it is asked to draw each code of a font made here, on a page
//! made here, into our own `OutputDev`. It sees nothing of the document that could make it loop or grow.

use pdf_extract::{
    Dictionary, Document, MediaBox, Object, OutputDev, OutputError, Stream, Transform, dictionary,
};

use crate::error::contain;

/// A code's text, and its width as a share of the font's size. Either may be unknown: empty, or zero.
pub type Glyph = (String, f64);

const CODES: usize = 256;

/// The 256 codes of a standard font, in a named encoding or in its own.
pub fn codes(font: &str, encoding: Option<&str>) -> Vec<Glyph> {
    let mut font = dictionary! { "Subtype" => "Type1", "BaseFont" => font };
    encoding
        .into_iter()
        .for_each(|encoding| font.set("Encoding", encoding));
    draw(Document::new(), font)
}

/// The 256 codes of a compact font program, in the encoding that it carries.
pub fn compact_codes(program: Vec<u8>) -> Vec<Glyph> {
    let mut document = Document::new();
    let program = document.add_object(Stream::new(dictionary! { "Subtype" => "Type1C" }, program));
    let descriptor = dictionary! { "FontFile3" => program };
    draw(
        document,
        dictionary! { "Subtype" => "Type1", "BaseFont" => "Times-Roman", "FontDescriptor" => descriptor },
    )
}

/// The text of each glyph name that is known.
pub fn names(names: &[&str]) -> Vec<Option<String>> {
    // An unknown name leaves its code as it was, so each is put at two codes: they agree only if it is known.
    let look_up = |names: &[&str]| {
        let pairs = names
            .iter()
            .flat_map(|&name| [name, name])
            .map(Object::from);
        let encoding = dictionary! { "Differences" => std::iter::once(0.into()).chain(pairs).collect::<Vec<Object>>() };
        let drawn = draw(
            Document::new(),
            dictionary! { "Subtype" => "Type1", "BaseFont" => "-", "Encoding" => encoding },
        );
        let agreed = |[first, second]: &[Glyph; 2]| {
            (first.0 == second.0 && !first.0.is_empty()).then(|| first.0.clone())
        };
        drawn
            .as_chunks()
            .0
            .iter()
            .take(names.len())
            .map(agreed)
            .collect::<Vec<_>>()
    };
    names.chunks(CODES / 2).flat_map(look_up).collect()
}

fn draw(mut document: Document, font: Dictionary) -> Vec<Glyph> {
    let codes: String = (0..CODES).map(|code| format!("{code:02X}")).collect();
    let content = document.add_object(Stream::new(
        Dictionary::new(),
        format!("BT /F 1 Tf <{codes}> Tj ET").into(),
    ));
    let page = document.add_object(dictionary! {
        "Type" => "Page",
        "MediaBox" => vec![0.into(), 0.into(), 1.into(), 1.into()],
        "Resources" => dictionary! { "Font" => dictionary! { "F" => font } },
        "Contents" => content,
    });
    let pages = document
        .add_object(dictionary! { "Type" => "Pages", "Kids" => vec![page.into()], "Count" => 1 });
    let catalog = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages });
    document.trailer.set("Root", catalog);
    let mut drawn = Drawn(Vec::new());
    // It panics on a font program that it cannot parse; the codes are then unknown.
    let _ = contain(|| Ok(pdf_extract::output_doc(&document, &mut drawn)));
    drawn.0.resize(CODES, Glyph::default());
    drawn.0
}

struct Drawn(Vec<Glyph>);

type Done = Result<(), OutputError>;

impl OutputDev for Drawn {
    fn output_character(&mut self, _: &Transform, width: f64, _: f64, _: f64, text: &str) -> Done {
        self.0.push((text.replace(char::is_control, ""), width));
        Ok(())
    }

    fn begin_page(&mut self, _: u32, _: &MediaBox, _: Option<(f64, f64, f64, f64)>) -> Done {
        Ok(())
    }

    fn end_page(&mut self) -> Done {
        Ok(())
    }

    fn begin_word(&mut self) -> Done {
        Ok(())
    }

    fn end_word(&mut self) -> Done {
        Ok(())
    }

    fn end_line(&mut self) -> Done {
        Ok(())
    }
}
