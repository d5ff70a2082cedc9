//! Turns paragraphs and tables into lines: one for each paragraph, and one for each table row, with tabs
//! between its cells. Word and DrawingML use the same tag names, so this reads documents, slides, notes
//! and diagrams alike.

use std::fmt::Write;

use super::equation::Equation;
use super::numbering::{LEVELS, ListProperties, Numbering};
use super::run::{self, Run};
use super::xml::{Event, Part, Tag};
use crate::documents::Budget;
use crate::documents::marks::Marker;
use crate::documents::numeral::numeral;
use crate::error::Result;

/// A text box's text is copied into the paragraph around it, so boxes deeper than this are read in line.
const MAX_BOXES: usize = 16;
const MAX_SPANNED_CELLS: i64 = 63;

pub fn lines(part: &Part, numbering: &mut Numbering, budget: &Budget) -> Result<String> {
    let mut flow = Flow::default();
    part.walk(budget, |event| {
        match event {
            Event::Open(..) if flow.skip_depth > 0 => flow.skip_depth += 1,
            Event::Close(_) if flow.skip_depth > 0 => flow.skip_depth -= 1,
            Event::Open(name, tag) => flow.open(name, tag),
            Event::Close(name) => flow.close(name, numbering),
            Event::Text(text) if flow.in_text => flow.write(&flow.run.map_symbols(text)),
            Event::Text(_) => {}
        }
        budget.allow_output(flow.story.text.len() + flow.story.boxes.len())
    })?;
    Ok(flow.story.finish())
}

/// The text of the body, or of one text box.
#[derive(Default)]
struct Story {
    text: String,
    /// The label of a list item, which goes in front of the next text.
    prefix: String,
    /// The text boxes that follow the current line.
    boxes: String,
    /// For each open row, the cell boundaries that come before its next cell.
    rows: Vec<usize>,
    /// Whether a line ended within a cell, where a space stands for the break.
    needs_space: bool,
    marker: Marker,
}

impl Story {
    fn end_line(&mut self) {
        if !self.rows.is_empty() {
            self.needs_space = true;
            return;
        }
        self.text
            .truncate(self.text.trim_end_matches([' ', '\t']).len());
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        if self.rows.is_empty() {
            self.text.push_str(&std::mem::take(&mut self.boxes));
        }
    }

    fn begin_cell(&mut self) {
        let is_nested = self.rows.len() > 1;
        let Some(pending) = self.rows.last_mut() else {
            return;
        };
        // The cells of an inner table are set apart with bars, to keep the outer one's columns.
        if !is_nested {
            self.text.extend(std::iter::repeat_n('\t', *pending));
        } else if *pending > 0 {
            self.text.push_str(" |");
        }
        *pending = 1;
    }

    /// Makes the next cell of an outermost row start this many columns on.
    fn skip_columns(&mut self, columns: i64) {
        if let [pending] = self.rows.as_mut_slice() {
            *pending = columns.clamp(0, MAX_SPANNED_CELLS) as usize;
        }
    }

    fn finish(mut self) -> String {
        self.end_block();
        self.text
    }
}

#[derive(Default)]
struct Flow {
    story: Story,
    outer_stories: Vec<Story>,
    open_boxes: usize,
    /// How deep within an element whose text does not count.
    skip_depth: usize,
    in_text: bool,
    in_properties: bool,
    in_run: bool,
    run: Run,
    writes: usize,
    /// `writes` at the start of each open set of alternatives.
    alternatives: Vec<usize>,
    equation: Equation,
    /// The current paragraph's list, until it has been counted.
    list_properties: Option<ListProperties>,
    /// The label of a note or a comment, which is held back until that has text.
    note_label: String,
    slide_level: usize,
    slide_counts: [i64; LEVELS],
    is_slide_item: bool,
}

impl Flow {
    /// Whether an element is left out, with everything in it.
    fn is_skipped(&self, name: &str, tag: Tag) -> bool {
        match name {
            // Tracked changes are read as accepted.
            "del" | "moveFrom" | "pPrChange" | "rPrChange" | "tcPrChange" => true,
            // Each alternative says the same; the first that has text is kept.
            "Choice" | "Fallback" => self
                .alternatives
                .last()
                .is_some_and(|&before| before < self.writes),
            "fld" => tag.get("type").as_deref() == Some("slidenum"),
            _ => false,
        }
    }

    fn open(&mut self, name: &str, tag: Tag) {
        if self.is_skipped(name, tag) {
            self.skip_depth = 1;
            // A deleted paragraph takes no number.
            if self.in_properties && matches!(name, "del" | "moveFrom") {
                self.list_properties = None;
            }
            return;
        }
        if name == "oMath" || self.equation.is_open() {
            self.write("");
            self.equation.open(name, tag, &mut self.story.text);
        }
        let id = || tag.get("id").unwrap_or_default();
        match name {
            "t" => self.in_text = true,
            "AlternateContent" => self.alternatives.push(self.writes),
            "p" => {
                self.list_properties = Some(ListProperties::default());
                self.is_slide_item = false;
                self.slide_level = 0;
            }
            "pPr" => {
                self.in_properties = true;
                self.slide_level =
                    tag.number("lvl").unwrap_or(0).clamp(0, LEVELS as i64 - 1) as usize;
            }
            _ if self.in_properties => self.property(name, tag),
            "tab" | "ptab" if tag.get("pos").is_none() => {
                let in_table = !self.story.rows.is_empty();
                self.write(if in_table { " " } else { "\t" });
            }
            "br" | "cr" => self.story.end_line(),
            "noBreakHyphen" => self.write("-"),
            "sym" if tag.get("char").is_some() => self.write(&symbol_text(tag).unwrap_or_default()),
            "textpath" => {
                if let Some(text) = tag.get("string") {
                    self.story.boxes.push_str(&text);
                    self.story.boxes.push('\n');
                }
            }
            "rt" => self.write("("),
            "footnoteReference" => self.write(&format!("[^{}]", id())),
            "endnoteReference" => self.write(&format!("[^e{}]", id())),
            "footnote" => self.note_label = format!("[^{}]: ", id()),
            "endnote" => self.note_label = format!("[^e{}]: ", id()),
            "comment" => self.note_label = comment_label(tag),
            "r" => {
                self.run = Run::default();
                self.in_run = true;
            }
            "txBody" => self.slide_counts = [0; LEVELS],
            "txbxContent" => {
                self.open_boxes += 1;
                if self.open_boxes <= MAX_BOXES {
                    self.outer_stories.push(std::mem::take(&mut self.story));
                }
            }
            "tr" => {
                self.story.end_line();
                self.story.rows.push(0);
            }
            "tc" => self.story.begin_cell(),
            "gridSpan" | "gridBefore" => self.story.skip_columns(tag.number("val").unwrap_or(1)),
            _ if self.in_run => self.run.read_tag(name, tag),
            _ => {}
        }
    }

    fn property(&mut self, name: &str, tag: Tag) {
        let Some(list_properties) = &mut self.list_properties else {
            return;
        };
        match name {
            "pStyle" => list_properties.style = tag.get("val"),
            "numId" => list_properties.list = tag.number("val"),
            "ilvl" => list_properties.level = tag.number("val"),
            "buChar" => self.label(self.slide_level, "-"),
            "buAutoNum" => {
                let level = self.slide_level;
                let scheme = tag.get("type").unwrap_or_default();
                self.slide_counts[level] += 1;
                self.is_slide_item = true;
                let number = tag
                    .number("startAt")
                    .unwrap_or(1)
                    .saturating_add(self.slide_counts[level] - 1);
                self.label(level, &slide_label(number, &scheme));
            }
            _ => {}
        }
    }

    fn label(&mut self, level: usize, label: &str) {
        if !label.is_empty() {
            let indent = if self.story.rows.is_empty() {
                2 * level
            } else {
                0
            };
            self.story.prefix.clear();
            let _ = write!(self.story.prefix, "{:indent$}{label} ", "");
        }
    }

    fn close(&mut self, name: &str, numbering: &mut Numbering) {
        self.equation.close(name, &mut self.story.text);
        match name {
            "t" => self.in_text = false,
            "AlternateContent" => {
                self.alternatives.pop();
            }
            "pPr" => {
                self.in_properties = false;
                if let Some(paragraph) = self.list_properties.take()
                    && let Some((level, label)) = numbering.next(&paragraph)
                {
                    self.label(level, &label);
                }
            }
            "p" => {
                // An item restarts the levels below it. Any other paragraph restarts its own too.
                let first_restarted = self.slide_level + usize::from(self.is_slide_item);
                self.slide_counts[first_restarted..].fill(0);
                self.story.prefix.clear();
                self.story.end_block();
            }
            "r" => {
                self.run = Run::default();
                self.in_run = false;
            }
            "checkBox" | "ddList" => {
                let answer = self.run.field(name);
                self.write(&answer);
            }
            "comment" => self.story.end_block(),
            "rt" => self.write(")"),
            "txbxContent" => {
                if self.open_boxes <= MAX_BOXES {
                    let inner = std::mem::replace(
                        &mut self.story,
                        self.outer_stories.pop().unwrap_or_default(),
                    );
                    self.story.boxes.push_str(&inner.finish());
                }
                self.open_boxes -= 1;
            }
            "tr" => {
                self.story.rows.pop();
                self.story.end_block();
            }
            _ => {}
        }
    }

    fn write(&mut self, mut text: &str) {
        let story = &mut self.story;
        if !self.note_label.is_empty() {
            text = text.trim_start();
            if text.is_empty() {
                return;
            }
        }
        if story.needs_space && !story.text.is_empty() && !story.text.ends_with([' ', '\t', '\n']) {
            story.text.push(' ');
        }
        story.needs_space = false;
        story.text.push_str(&self.note_label);
        story.text.push_str(&story.prefix);
        self.equation.set_apart(text, &mut story.text);
        story.marker.write(
            &mut story.text,
            &text.replace(['\r', '\n'], " "),
            self.run.marks,
        );
        self.note_label.clear();
        story.prefix.clear();
        self.writes += 1;
    }
}

fn symbol_text(tag: Tag) -> Option<String> {
    let code = u32::from_str_radix(&tag.get("char")?, 16).ok()?;
    let font = tag.get("font").unwrap_or_default();
    Some(run::symbol_or_char(char::from_u32(code)?, &font))
}

/// A comment in a document is known by its author, and one in a sheet by its cell.
fn comment_label(tag: Tag) -> String {
    match tag.get("author").or_else(|| tag.get("ref")) {
        Some(name) if !name.is_empty() => name + ": ",
        _ => String::new(),
    }
}

/// A scheme's name is its numerals and then its punctuation, as in `alphaLcParenR`.
fn slide_label(number: i64, scheme: &str) -> String {
    let format = match scheme.get(.."alphaLc".len()) {
        Some("alphaLc") => "lowerLetter",
        Some("alphaUc") => "upperLetter",
        Some("romanLc") => "lowerRoman",
        Some("romanUc") => "upperRoman",
        _ => "decimal",
    };
    let number = numeral(number, format);
    if scheme.ends_with("ParenBoth") {
        format!("({number})")
    } else if scheme.ends_with("ParenR") {
        format!("{number})")
    } else if scheme.ends_with("Plain") {
        number
    } else {
        format!("{number}.")
    }
}
