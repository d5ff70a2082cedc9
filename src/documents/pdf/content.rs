//! Follows a page's drawing instructions, as far as they concern text, and hands each glyph to the [`Layout`].

use std::collections::HashMap;
use std::rc::Rc;

use super::file::File;
use super::font::Font;
use super::layout::{Layout, Placement};
use super::lexer::{Lexer, Token};
use super::matrix::Matrix;
use super::object::Object;
use super::tree::Page;
use crate::documents::{bad, damaged};
use crate::error::{Error, Result};

const MAX_FORM_DEPTH: usize = 32;
const MAX_SAVED_STATES: usize = 4096;
/// What drawing a form or a glyph counts for, beside the bytes that ask for it.
const FORM_COST: usize = 256;
const GLYPH_COST: usize = 96;

/// What is worth keeping from page to page, by [`Object::identity`]. Each entry holds its object, so the key stays its own.
#[derive(Default)]
pub struct Memory {
    fonts: HashMap<usize, (Object, Rc<Font>)>,
    /// Forms that showed no text, and whether they had an image.
    wordless: HashMap<usize, (Object, bool)>,
}

#[derive(Default)]
pub struct Drawn {
    pub text: String,
    pub has_images: bool,
    /// Glyphs whose fonts do not say what they are.
    pub unknown_glyphs: usize,
    /// What stopped it. The text is what came before.
    pub failure: Option<Error>,
}

pub fn draw(file: &File, page: &Page, memory: &mut Memory) -> Drawn {
    file.start_page();
    let layout = Layout::new(page.media_box);
    let mut painter = Painter {
        file,
        memory,
        layout,
        state: State::default(),
        forms: Vec::new(),
        replacement: None,
        glyphs: 0,
        images: 0,
        unknown: 0,
    };
    let failure = crate::error::contain(|| painter.page(page)).err();
    Drawn {
        text: painter.layout.finish(),
        has_images: painter.images > 0,
        unknown_glyphs: painter.unknown,
        failure,
    }
}

#[derive(Clone, Default)]
struct State {
    transform: Matrix,
    font: Option<Rc<Font>>,
    size: f64,
    character_spacing: f64,
    word_spacing: f64,
    /// By how much the glyphs are wider than usual: 0 for no change.
    stretch: f64,
    leading: f64,
    rise: f64,
    pen: Matrix,
    line: Matrix,
}

/// Text that stands for all the glyphs in a marked span.
struct Replacement {
    text: String,
    depth: usize,
    placement: Option<Placement>,
}

struct Painter<'a> {
    file: &'a File<'a>,
    memory: &'a mut Memory,
    layout: Layout,
    state: State,
    /// Those being drawn.
    forms: Vec<usize>,
    replacement: Option<Replacement>,
    glyphs: usize,
    images: usize,
    unknown: usize,
}

impl Painter<'_> {
    fn page(&mut self, page: &Page) -> Result<()> {
        let (file, mut content) = (self.file, Vec::new());
        let contents = file.get(&page.dictionary, "Contents");
        if page.dictionary.is_null()
            || contents.is_null() && !page.dictionary.raw("Contents").is_null()
        {
            return file.check().and(Err(damaged("a page is missing")));
        }
        // One instruction may be split between two streams.
        let unpacked = contents.one_or_more().iter().try_for_each(|stream| {
            content.append(&mut file.data(&file.resolve(stream))?);
            content.push(b'\n');
            Ok(())
        });
        let resources = file.resolve(&page.resources);
        self.run(&content, &resources).and(unpacked)?;
        let annotations = file.get(&page.dictionary, "Annots");
        annotations
            .items()
            .iter()
            .try_for_each(|annotation| self.annotation(&file.resolve(annotation), &resources))?;
        file.check()
    }

    /// Filled-in fields and typed notes are drawn over the page, each by a form of its own.
    fn annotation(&mut self, annotation: &Object, resources: &Object) -> Result<()> {
        const HIDDEN: usize = 0b10_0010;
        let file = self.file;
        file.spend(FORM_COST)?;
        let is_shown = file.get(annotation, "F").index().unwrap_or(0) & HIDDEN == 0;
        let Some([left, bottom, right, top]) =
            file.numbers(annotation, "Rect").filter(|_| is_shown)
        else {
            return Ok(());
        };
        let (x, y, before) = (left.min(right), bottom.min(top), self.glyphs);
        let looks = file.get(&file.get(annotation, "AP"), "N");
        let form = file
            .get(&looks, file.get(annotation, "AS").name())
            .or(|| looks.clone());
        if matches!(form, Object::Stream(_)) {
            let [from_x, from_y] = file.numbers(&form, "BBox").unwrap_or_default();
            let (from_x, from_y) = file
                .numbers(&form, "Matrix")
                .map(Matrix)
                .unwrap_or_default()
                .point(from_x, from_y);
            self.state = State {
                transform: Matrix::shift(x - from_x, y - from_y),
                ..State::default()
            };
            self.form(&form, resources)?;
        }
        let value = match file.get(annotation, "Subtype").name() {
            b"Widget" => file
                .get(annotation, "V")
                .or(|| file.get(&file.get(annotation, "Parent"), "V")),
            b"FreeText" => file.get(annotation, "Contents"),
            _ => Object::Null,
        };
        if let Some(text) = value.text().filter(|_| self.glyphs == before) {
            file.spend(text.len())?;
            let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
            self.layout.add(
                &text,
                Placement {
                    start: (x + 2.0, y + 2.0),
                    end: (left.max(right), y + 2.0),
                    direction: (1.0, 0.0),
                    size: 10.0,
                },
            );
        }
        Ok(())
    }

    fn run(&mut self, content: &[u8], resources: &Object) -> Result<()> {
        const MAX_OPERANDS: usize = 6;
        let (mut lexer, mut operands, mut saved, mut marks) =
            (Lexer::new(content, 0), Vec::new(), Vec::new(), 0);
        while let Some(token) = lexer.token() {
            self.file.budget.tick()?;
            let operator = match token {
                Token::Word(operator) => operator,
                Token::Value(value) => {
                    operands.drain(..usize::from(operands.len() == MAX_OPERANDS));
                    operands.push(value);
                    continue;
                }
            };
            match operator {
                b"q" if saved.len() < MAX_SAVED_STATES => saved.push(self.state.clone()),
                b"Q" => saved.pop().into_iter().for_each(|state| self.state = state),
                b"ID" => {
                    self.images += 1;
                    lexer.skip_image();
                }
                b"BMC" | b"BDC" => {
                    marks += 1;
                    let text = operands
                        .last()
                        .and_then(|properties| properties.raw("ActualText").text());
                    if self.replacement.is_none() {
                        self.replacement = text.map(|text| Replacement {
                            text,
                            depth: marks,
                            placement: None,
                        });
                    }
                }
                b"EMC" => {
                    self.end_replacement(marks);
                    marks = marks.saturating_sub(1);
                }
                _ => self.apply(operator, &operands, resources)?,
            }
            operands.clear();
        }
        if self.forms.is_empty() {
            self.end_replacement(0);
        }
        if lexer.gave_up {
            Err(damaged("a value is too deep or too long"))
        } else {
            Ok(())
        }
    }

    fn end_replacement(&mut self, depth: usize) {
        if let Some(Replacement {
            text,
            placement: Some(placement),
            ..
        }) = self.replacement.take_if(|open| open.depth >= depth)
        {
            self.layout
                .add(&text.replace(char::is_control, " "), placement);
        }
    }

    fn apply(&mut self, operator: &[u8], operands: &[Object], resources: &Object) -> Result<()> {
        use Object::{Name, Number};
        let (file, state) = (self.file, &mut self.state);
        match (operator, operands) {
            (
                b"cm" | b"Tm",
                &[
                    Number(a),
                    Number(b),
                    Number(c),
                    Number(d),
                    Number(e),
                    Number(f),
                ],
            ) => {
                let matrix = Matrix([a, b, c, d, e, f]);
                if operator == b"cm" {
                    state.transform = matrix.then(state.transform);
                } else {
                    (state.pen, state.line) = (matrix, matrix);
                }
            }
            (b"BT", _) => (state.pen, state.line) = Default::default(),
            (b"Tc", &[.., Number(spacing)]) => state.character_spacing = spacing,
            (b"Tw", &[.., Number(spacing)]) => state.word_spacing = spacing,
            (b"Tz", &[.., Number(percent)]) => state.stretch = percent / 100.0 - 1.0,
            (b"TL", &[.., Number(leading)]) => state.leading = leading,
            (b"Ts", &[.., Number(rise)]) => state.rise = rise,
            (b"Td", &[.., Number(x), Number(y)]) => state.move_line(x, y),
            (b"TD", &[.., Number(x), Number(y)]) => {
                state.leading = -y;
                state.move_line(x, y);
            }
            (b"T*", _) => state.move_line(0.0, -state.leading),
            (b"Tf", [.., Name(name), Number(size)]) => {
                self.set_font(&file.get(&file.get(resources, "Font"), name), *size)?
            }
            (b"gs", [.., Name(name)]) => {
                if let [font, Number(size)] = file
                    .get(&file.get(&file.get(resources, "ExtGState"), name), "Font")
                    .items()
                {
                    self.set_font(&file.resolve(font), *size)?;
                }
            }
            (b"Tj" | b"TJ", [.., shown]) => self.show(shown.one_or_more())?,
            (b"'" | b"\"", [spacing @ .., shown]) => {
                if let &[Number(word), Number(character)] = spacing {
                    (state.word_spacing, state.character_spacing) = (word, character);
                }
                state.move_line(0.0, -state.leading);
                self.show(shown.one_or_more())?;
            }
            (b"Do", [.., Name(name)]) => {
                let object = file.get(&file.get(resources, "XObject"), name);
                match file.get(&object, "Subtype").name() {
                    b"Form" => self.form(&object, resources)?,
                    _ => self.images += 1,
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn set_font(&mut self, object: &Object, size: f64) -> Result<()> {
        let font = match self.memory.fonts.get(&object.identity()) {
            Some((_, font)) => font.clone(),
            None => Rc::new(Font::load(self.file, object)?),
        };
        self.memory
            .fonts
            .insert(object.identity(), (object.clone(), font.clone()));
        (self.state.font, self.state.size) = (Some(font), size);
        Ok(())
    }

    fn form(&mut self, form: &Object, outer_resources: &Object) -> Result<()> {
        let (file, identity) = (self.file, form.identity());
        if let Some(&(_, has_images)) = self.memory.wordless.get(&identity) {
            self.images += usize::from(has_images);
            return Ok(());
        }
        if self.forms.contains(&identity) {
            return Err(bad("a form in it draws itself. Get another copy."));
        }
        if self.forms.len() == MAX_FORM_DEPTH {
            return Err(bad(format!(
                "its forms are nested more than {MAX_FORM_DEPTH} deep. Get another copy."
            )));
        }
        file.spend(FORM_COST)?;
        let (content, outer, glyphs, images) = (
            file.data(form)?,
            self.state.clone(),
            self.glyphs,
            self.images,
        );
        self.state.transform = file
            .numbers(form, "Matrix")
            .map(Matrix)
            .unwrap_or_default()
            .then(outer.transform);
        self.forms.push(identity);
        self.run(
            &content,
            &file.get(form, "Resources").or(|| outer_resources.clone()),
        )?;
        self.forms.pop();
        self.state = outer;
        if self.glyphs == glyphs {
            self.memory
                .wordless
                .insert(identity, (form.clone(), self.images > images));
        }
        Ok(())
    }

    fn show(&mut self, items: &[Object]) -> Result<()> {
        if self.state.font.is_none() {
            self.set_font(&Object::Null, 10.0)?;
        }
        let Some(font) = self.state.font.clone() else {
            return Ok(());
        };
        let (size, is_vertical) = (self.state.size, font.is_vertical());
        // Where the pen goes for each unit of advance.
        let (x, y) = if is_vertical {
            (0.0, -1.0)
        } else {
            (1.0 + self.state.stretch, 0.0)
        };
        for item in items {
            let Object::String(string) = item else {
                let back = item.number().unwrap_or(0.0) / 1000.0 * size;
                self.state.pen = Matrix::shift(-back * x, back * y).then(self.state.pen);
                continue;
            };
            font.each_glyph(string, |glyph| {
                let (state, width) = (&mut self.state, glyph.width * size);
                let matrix = Matrix::shift(0.0, state.rise)
                    .then(state.pen)
                    .then(state.transform);
                let height = matrix.vector(0.0, size * font.height);
                let placement = Placement {
                    start: matrix.point(0.0, 0.0),
                    end: matrix.point(width * x, width * y),
                    direction: matrix.vector(size * x, size * y),
                    size: height.0.hypot(height.1),
                };
                let spacing = state.character_spacing
                    + if glyph.is_space_code {
                        state.word_spacing
                    } else {
                        0.0
                    };
                state.pen =
                    Matrix::shift((width + spacing) * x, (width - spacing) * y).then(state.pen);
                self.glyphs += 1;
                match (&mut self.replacement, glyph.text) {
                    (Some(open), _) => open.placement.get_or_insert(placement).end = placement.end,
                    (None, Some(text)) => self.layout.add(text, placement),
                    (None, None) => self.unknown += usize::from(!glyph.is_space_code),
                }
                self.file.spend(GLYPH_COST)
            })?;
        }
        Ok(())
    }
}

impl State {
    fn move_line(&mut self, x: f64, y: f64) {
        self.line = Matrix::shift(x, y).then(self.line);
        self.pen = self.line;
    }
}
