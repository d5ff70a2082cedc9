//! Paragraphs and tables as lines. Word and DrawingML use the same names for them, so this reads documents, slides,
//! notes and diagrams alike: a paragraph a line, and a table row a line with tabs between its cells.

use std::fmt::Write;

use super::equation::Equation;
use super::numbering::{LEVELS, Membership, Numbering};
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
            Event::Open(..) if flow.skipped > 0 => flow.skipped += 1,
            Event::Close(_) if flow.skipped > 0 => flow.skipped -= 1,
            Event::Open(name, tag) => flow.open(name, tag),
            Event::Close(name) => flow.close(name, numbering),
            Event::Text(text) if flow.in_text => flow.write(&flow.run.spell(text)),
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
    /// Goes in front of the next text: a note's mark, or a list's number.
    lead: String,
    /// The text boxes that follow the current line.
    boxes: String,
    /// For each open row, the cell boundaries that come before its next cell.
    rows: Vec<usize>,
    /// A break within a cell is owed.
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

    fn finish(mut self) -> String {
        self.end_block();
        self.text
    }
}

#[derive(Default)]
struct Flow {
    story: Story,
    outer: Vec<Story>,
    open_boxes: usize,
    /// How deep within an element whose text does not count.
    skipped: usize,
    in_text: bool,
    in_properties: bool,
    in_run: bool,
    run: Run,
    writes: usize,
    /// `writes` at the start of each open set of alternatives.
    alternatives: Vec<usize>,
    equation: Equation,
    /// The current paragraph's list, until it has been counted.
    membership: Option<Membership>,
    /// The mark of a note, which stays until the note has text.
    mark: String,
    slide_level: usize,
    slide_counts: [i64; LEVELS],
    is_slide_item: bool,
}

impl Flow {
    fn open(&mut self, name: &str, tag: Tag) {
        let is_skipped = match name {
            // Tracked changes are read as accepted.
            "del" | "moveFrom" | "pPrChange" | "rPrChange" | "tcPrChange" => true,
            // Each alternative says the same; the first that has text is kept.
            "Choice" | "Fallback" => self
                .alternatives
                .last()
                .is_some_and(|&before| before < self.writes),
            "fld" => tag.get("type").as_deref() == Some("slidenum"),
            _ => false,
        };
        if is_skipped {
            self.skipped = 1;
            // A deleted paragraph takes no number.
            self.membership
                .take_if(|_| self.in_properties && matches!(name, "del" | "moveFrom"));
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
                (self.membership, self.is_slide_item, self.slide_level) =
                    (Some(Membership::default()), false, 0)
            }
            "pPr" => {
                self.in_properties = true;
                self.slide_level =
                    tag.number("lvl").unwrap_or(0).clamp(0, LEVELS as i64 - 1) as usize;
            }
            _ if self.in_properties => self.property(name, tag),
            "tab" | "ptab" if tag.get("pos").is_none() => {
                self.write(if self.story.rows.is_empty() {
                    "\t"
                } else {
                    " "
                })
            }
            "br" | "cr" => self.story.end_line(),
            "noBreakHyphen" => self.write("-"),
            "sym" if tag.get("char").is_some() => {
                let code = tag
                    .get("char")
                    .and_then(|code| u32::from_str_radix(&code, 16).ok());
                let font = tag.get("font").unwrap_or_default();
                self.write(
                    &code
                        .and_then(char::from_u32)
                        .map(|c| run::sign(c, &font))
                        .unwrap_or_default(),
                );
            }
            "textpath" => self
                .story
                .boxes
                .extend(tag.get("string").map(|text| text + "\n")),
            "rt" => self.write("("),
            "footnoteReference" => self.write(&format!("[^{}]", id())),
            "endnoteReference" => self.write(&format!("[^e{}]", id())),
            "footnote" => self.mark = format!("[^{}]: ", id()),
            "endnote" => self.mark = format!("[^e{}]: ", id()),
            // A comment in a sheet is known by its cell.
            "comment" => {
                self.mark = tag
                    .get("author")
                    .or_else(|| tag.get("ref"))
                    .filter(|name| !name.is_empty())
                    .map(|name| name + ": ")
                    .unwrap_or_default()
            }
            "r" => (self.run, self.in_run) = (Run::default(), true),
            "txBody" => self.slide_counts = [0; LEVELS],
            "txbxContent" => {
                self.open_boxes += 1;
                if self.open_boxes <= MAX_BOXES {
                    self.outer.push(std::mem::take(&mut self.story));
                }
            }
            "tr" => {
                self.story.end_line();
                self.story.rows.push(0);
            }
            // The cells of an inner table are set apart otherwise, to keep the outer one's columns.
            "tc" | "gridSpan" | "gridBefore" => match (name, self.story.rows.as_mut_slice()) {
                ("tc", [owed]) => self
                    .story
                    .text
                    .extend(std::iter::repeat_n('\t', std::mem::replace(owed, 1))),
                ("tc", [.., owed]) => self.story.text.push_str(if std::mem::replace(owed, 1) > 0 {
                    " |"
                } else {
                    ""
                }),
                (_, [owed]) => {
                    *owed = tag.number("val").unwrap_or(1).clamp(0, MAX_SPANNED_CELLS) as usize
                }
                _ => {}
            },
            _ if self.in_run => self.run.note(name, tag),
            _ => {}
        }
    }

    fn property(&mut self, name: &str, tag: Tag) {
        let Some(membership) = &mut self.membership else {
            return;
        };
        match name {
            "pStyle" => membership.style = tag.get("val"),
            "numId" => membership.list = tag.number("val"),
            "ilvl" => membership.level = tag.number("val"),
            "buChar" => self.label(self.slide_level, "-"),
            "buAutoNum" => {
                let (level, scheme) = (self.slide_level, tag.get("type").unwrap_or_default());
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
            self.story.lead.clear();
            let _ = write!(self.story.lead, "{:indent$}{label} ", "");
        }
    }

    fn close(&mut self, name: &str, numbering: &mut Numbering) {
        self.equation.close(name, &mut self.story.text);
        match name {
            "t" => self.in_text = false,
            "AlternateContent" => drop(self.alternatives.pop()),
            "pPr" => {
                self.in_properties = false;
                if let Some((level, label)) = self
                    .membership
                    .take()
                    .and_then(|paragraph| numbering.next(&paragraph))
                {
                    self.label(level, &label);
                }
            }
            "p" => {
                self.slide_counts[self.slide_level + usize::from(self.is_slide_item)..].fill(0);
                self.story.lead.clear();
                self.story.end_block();
            }
            "r" => (self.run, self.in_run) = (Run::default(), false),
            "checkBox" | "ddList" => {
                let answer = self.run.field(name);
                self.write(&answer);
            }
            "comment" => self.story.end_block(),
            "rt" => self.write(")"),
            "txbxContent" => {
                if self.open_boxes <= MAX_BOXES {
                    let inner =
                        std::mem::replace(&mut self.story, self.outer.pop().unwrap_or_default());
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
        if !self.mark.is_empty() {
            text = text.trim_start();
            if text.is_empty() {
                return;
            }
        }
        if std::mem::take(&mut story.needs_space)
            && !story.text.is_empty()
            && !story.text.ends_with([' ', '\t', '\n'])
        {
            story.text.push(' ');
        }
        story.text.extend([self.mark.as_str(), &story.lead]);
        self.equation.set_apart(text, &mut story.text);
        story.marker.write(
            &mut story.text,
            &text.replace(['\r', '\n'], " "),
            self.run.marks,
        );
        self.mark.clear();
        story.lead.clear();
        self.writes += 1;
    }
}

/// A scheme's name is its numerals and then its punctuation, as in `alphaLcParenR`.
fn slide_label(number: i64, scheme: &str) -> String {
    let formats = [
        ("alphaLc", "lowerLetter"),
        ("alphaUc", "upperLetter"),
        ("romanLc", "lowerRoman"),
        ("romanUc", "upperRoman"),
    ];
    let number = numeral(
        number,
        formats
            .iter()
            .find(|(start, _)| scheme.starts_with(start))
            .map_or("", |pair| pair.1),
    );
    match () {
        () if scheme.ends_with("ParenBoth") => format!("({number})"),
        () if scheme.ends_with("ParenR") => format!("{number})"),
        () if scheme.ends_with("Plain") => number,
        () => format!("{number}."),
    }
}
