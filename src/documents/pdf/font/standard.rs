//! Supplies the tables that PDF expects every reader to know: the standard encodings, the glyph names,
//! and the widths of the standard fonts.
//!
//! `pdf-extract` has these tables but keeps them private. To get at them, this module builds a
//! one-page document that shows all 256 codes of a font, and records what `pdf-extract` outputs for
//! each. That library sees nothing of the real document that could make it loop or grow.

use pdf_extract::{
    Dictionary, Document, MediaBox, Object, OutputDev, OutputError, Stream, Transform, dictionary,
};

use crate::error::contain;

const CODE_COUNT: usize = 256;

#[derive(Clone, Default)]
pub struct StandardGlyph {
    /// This is empty if the text is unknown.
    pub text: String,
    /// The width as a fraction of the font size, or zero if it is unknown.
    pub width: f64,
}

/// Returns the glyphs for the 256 codes of a standard font, in a named encoding or in its own.
pub fn codes(font: &str, encoding: Option<&str>) -> Vec<StandardGlyph> {
    let mut font = dictionary! { "Subtype" => "Type1", "BaseFont" => font };
    if let Some(encoding) = encoding {
        font.set("Encoding", encoding);
    }
    show_all_codes(Document::new(), font)
}

/// Returns the glyphs for the 256 codes of a compact (CFF) font program, in the encoding it carries.
pub fn compact_codes(program: Vec<u8>) -> Vec<StandardGlyph> {
    let mut document = Document::new();
    let stream = Stream::new(dictionary! { "Subtype" => "Type1C" }, program);
    let program = document.add_object(stream);
    let font = dictionary! {
        "Subtype" => "Type1",
        "BaseFont" => "Times-Roman",
        "FontDescriptor" => dictionary! { "FontFile3" => program },
    };
    show_all_codes(document, font)
}

/// Returns the text for each glyph name, or `None` for a name that is not a standard one.
pub fn texts_of_names(names: &[&str]) -> Vec<Option<String>> {
    // An unknown name leaves its code with the text that it had. So each name is put at two codes,
    // which have the same text only if the name is known.
    let mut texts = Vec::new();
    for batch in names.chunks(CODE_COUNT / 2) {
        let mut differences = vec![Object::from(0)];
        for &name in batch {
            differences.push(name.into());
            differences.push(name.into());
        }
        let font = dictionary! {
            "Subtype" => "Type1",
            "BaseFont" => "-",
            "Encoding" => dictionary! { "Differences" => differences },
        };
        let glyphs = show_all_codes(Document::new(), font);
        let (pairs, _) = glyphs.as_chunks();
        for [first, second] in &pairs[..batch.len()] {
            let is_known = first.text == second.text && !first.text.is_empty();
            texts.push(is_known.then(|| first.text.clone()));
        }
    }
    texts
}

/// Adds a page that shows every code of `font` to `document`, and returns what each code gave.
fn show_all_codes(mut document: Document, font: Dictionary) -> Vec<StandardGlyph> {
    let codes: String = (0..CODE_COUNT).map(|code| format!("{code:02X}")).collect();
    let instructions = format!("BT /F 1 Tf <{codes}> Tj ET");
    let content = document.add_object(Stream::new(Dictionary::new(), instructions.into()));
    let page = document.add_object(dictionary! {
        "Type" => "Page",
        "MediaBox" => vec![0.into(), 0.into(), 1.into(), 1.into()],
        "Resources" => dictionary! { "Font" => dictionary! { "F" => font } },
        "Contents" => content,
    });
    let pages = document.add_object(dictionary! {
        "Type" => "Pages",
        "Kids" => vec![page.into()],
        "Count" => 1,
    });
    let catalog = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages });
    document.trailer.set("Root", catalog);

    let mut recorder = Recorder::default();
    // `pdf-extract` panics on a font program that it cannot parse. The codes then stay unknown.
    let _ = contain(|| Ok(pdf_extract::output_doc(&document, &mut recorder)));
    recorder.glyphs.resize(CODE_COUNT, StandardGlyph::default());
    recorder.glyphs
}

#[derive(Default)]
struct Recorder {
    glyphs: Vec<StandardGlyph>,
}

type OutputResult = Result<(), OutputError>;

impl OutputDev for Recorder {
    fn output_character(
        &mut self,
        _: &Transform,
        width: f64,
        _: f64,
        _: f64,
        text: &str,
    ) -> OutputResult {
        let text = text.replace(char::is_control, "");
        self.glyphs.push(StandardGlyph { text, width });
        Ok(())
    }

    fn begin_page(
        &mut self,
        _: u32,
        _: &MediaBox,
        _: Option<(f64, f64, f64, f64)>,
    ) -> OutputResult {
        Ok(())
    }

    fn end_page(&mut self) -> OutputResult {
        Ok(())
    }

    fn begin_word(&mut self) -> OutputResult {
        Ok(())
    }

    fn end_word(&mut self) -> OutputResult {
        Ok(())
    }

    fn end_line(&mut self) -> OutputResult {
        Ok(())
    }
}
