//! Reads HTML as a person sees it, without scripts, styles or tags. Each block becomes a line, and so does each table
//! row, with tabs between its cells.

use std::borrow::Cow;

use ego_tree::iter::Edge;
use ego_tree::{NodeRef, Tree};
use html5ever::tendril::TendrilSink;
use memchr::memmem;
use scraper::node::Element;
use scraper::{Html, HtmlTreeSink, Node};

use super::marks::{Marker, Marks};
use super::numeral::numeral;
use super::{Budget, Content, Use, bad, decode, mathml};
use crate::error::{Code, Result};
use crate::text::Charset;

/// The parser's work for each tag grows with the depth, so it is fed a little at a time and the tree is checked between.
const CHUNK_BYTES: usize = 1024;
const SMALL_CELL_BYTES: usize = 600;
const MAX_DEPTH: usize = 512;
/// The parser copies unclosed tags, attributes and all, into each block that follows.
const MAX_OPEN_ATTRIBUTES: usize = 8192;
const MAX_NODES_AND_ATTRIBUTES: usize = 3_000_000;
/// What one of them takes, with the spare room of the list that holds it.
const NODE_BYTES: usize = 220;
/// How far into the file a `meta` tag is looked for.
const CHARSET_SEARCH_BYTES: usize = 16 * 1024;
const MAX_COLSPAN: i64 = 20;
const MAX_ROWSPAN: i64 = 65_534;
/// A `rowspan` counts only within this many columns, since every row pays for each column that is tracked.
const MAX_TRACKED_COLUMNS: usize = 100;

/// Returns the charset that a `meta` tag declares.
pub fn charset(bytes: &[u8]) -> Option<Charset> {
    let head = bytes[..bytes.len().min(CHARSET_SEARCH_BYTES)].to_ascii_lowercase();
    memmem::find_iter(&head, b"<meta").find_map(|start| {
        let tag = head[start..].split(|&byte| byte == b'>').next()?;
        decode::charset_in(tag)
    })
}

/// Gives an end tag to the empty elements of XHTML. In XML `<script/>` is a whole element, but to an HTML parser it is a
/// start, and all that follows is its content.
pub fn from_xml(source: &str) -> Cow<'_, str> {
    let pattern = r"<(title|script|style|textarea|iframe|template|a|s|del|su[bp])(\s[^<>]*)?/>";
    match regex::Regex::new(pattern) {
        Ok(empty_element) => empty_element.replace_all(source, "<$1$2></$1>"),
        Err(_) => source.into(),
    }
}

pub fn read(source: &str, budget: &Budget) -> Result<Content> {
    let html = parse(source, budget)?;
    let mut page = Page::default();
    // The hidden element that the walk is inside.
    let mut hidden = None;
    for edge in html.tree.root().traverse() {
        budget.tick()?;
        if let Some(id) = hidden {
            if matches!(edge, Edge::Close(node) if node.id() == id) {
                hidden = None;
            }
            continue;
        }
        match edge {
            Edge::Open(node) => match node.value() {
                Node::Text(text) => page.write(text),
                Node::Element(element) if is_hidden(element) => {
                    hidden = Some(node.id());
                    page.note_hidden(element, node);
                }
                Node::Element(element) => page.open(element, node),
                _ => {}
            },
            Edge::Close(node) => {
                if let Node::Element(element) = node.value() {
                    page.close(element.name(), node);
                }
            }
        }
    }
    Ok(page.finish())
}

fn parse(mut source: &str, budget: &Budget) -> Result<Html> {
    let mut options = html5ever::ParseOpts::default();
    // No script runs here, so what is in `noscript` is markup and is shown.
    options.tree_builder.scripting_enabled = false;
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), options);
    let mut checked_nodes = 0;
    let mut size = 0;
    while !source.is_empty() {
        budget.check()?;
        let (chunk, rest) = source.split_at(source.ceil_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        source = rest;

        let tree = &parser.tokenizer.sink.sink.0.borrow().tree;
        size += check_new_nodes(tree, checked_nodes)?;
        checked_nodes = tree.nodes().len();
        if size > MAX_NODES_AND_ATTRIBUTES {
            let problem = "it has too many tags. To see the source, set type to text.";
            return Err(Code::TooLarge.error(problem));
        }
        budget.use_memory(Use::Parsing, size * NODE_BYTES)?;
    }
    Ok(parser.finish())
}

/// Checks the nesting of the nodes after the first `checked`. Returns how many nodes and attributes they add.
fn check_new_nodes(tree: &Tree<Node>, checked: usize) -> Result<usize> {
    let new_nodes = tree.nodes().len() - checked;
    let mut size = 0;
    for node in tree.nodes().rev().take(new_nodes) {
        if !node.has_children() {
            check_nesting(node)?;
        }
        size += 1 + attribute_count(node);
    }
    Ok(size)
}

fn check_nesting(leaf: NodeRef<Node>) -> Result<()> {
    let mut open_attributes = 0;
    for (depth, ancestor) in leaf.ancestors().enumerate() {
        open_attributes += attribute_count(ancestor);
        if depth > MAX_DEPTH || open_attributes > MAX_OPEN_ATTRIBUTES {
            return Err(bad(format!(
                "its tags are nested more than {MAX_DEPTH} deep, or have thousands of attributes. To see the source, set type to text."
            )));
        }
    }
    Ok(())
}

fn attribute_count(node: NodeRef<Node>) -> usize {
    match node.value() {
        Node::Element(element) => element.attrs.len(),
        _ => 0,
    }
}

fn number_attribute(element: &Element, name: &str) -> Option<i64> {
    element.attr(name)?.trim().parse().ok()
}

/// A cell of data stays on its row's line. One that lays out a page keeps its own lines.
fn is_small_cell(cell: NodeRef<Node>) -> bool {
    let mut siblings = cell.prev_siblings().chain(cell.next_siblings());
    if !siblings.any(|node| node.value().is_element()) {
        return false;
    }
    let weight = |node: NodeRef<Node>| match node.value() {
        Node::Text(text) => text.trim().len() + 1,
        Node::Element(element) if matches!(element.name(), "table" | "pre") => SMALL_CELL_BYTES,
        _ => 10,
    };
    let total: usize = cell.descendants().take(SMALL_CELL_BYTES).map(weight).sum();
    total < SMALL_CELL_BYTES
}

fn is_hidden(element: &Element) -> bool {
    match element.name() {
        "template" => element.attr("shadowrootmode").is_none(),
        "script" | "style" | "title" | "iframe" | "noembed" | "noframes" | "datalist" => true,
        // It repeats a MathML formula in another notation.
        "annotation" => true,
        _ => false,
    }
}

/// Returns the marks of the text in `element`, given those of the text around it.
fn marks_within(element: &Element, outer: Marks) -> Marks {
    let mut marks = outer;
    match element.name() {
        "sup" => marks.script = Some('^'),
        "sub" => marks.script = Some('_'),
        "del" | "s" | "strike" => marks.is_struck = true,
        _ => {
            let style = element.attr("style");
            marks.is_struck |= style.is_some_and(|style| style.contains("line-through"));
        }
    }
    marks
}

#[rustfmt::skip]
fn is_block(name: &str) -> bool {
    matches!(name,
        "address" | "article" | "aside" | "blockquote" | "caption" | "center" | "dd" | "details" | "dialog" | "div" | "dl"
        | "dt" | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6"
        | "header" | "hgroup" | "hr" | "legend" | "li" | "main" | "menu" | "nav" | "noscript" | "ol" | "option" | "p"
        | "pre" | "section" | "summary" | "table" | "text" | "textarea" | "tr" | "ul"
    )
}

/// What must be written before the next word. When two are asked for, the larger wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    Space,
    Line,
}

#[derive(Default)]
struct Page {
    text: String,
    title: Option<String>,
    has_scripts: bool,
    gap: Gap,
    /// How many cell boundaries come before the next word.
    tabs: usize,
    /// A cell has begun and is still empty, so a block in it stays on the row's line.
    at_cell_start: bool,
    in_small_cell: bool,
    /// What the images in a cell stand for, in case it has no text.
    alt: String,
    /// The marks of each open element.
    marks: Vec<Marks>,
    marker: Marker,
    tables: Vec<Table>,
    /// How many open elements keep their white space.
    preformatted: usize,
    /// Each open list, if it is numbered.
    lists: Vec<Option<List>>,
    /// The number of a list item, which goes in front of the next word.
    item_number: Option<String>,
}

struct List {
    next: i64,
    step: i64,
    format: &'static str,
}

impl List {
    fn new(element: &Element, node: NodeRef<Node>) -> Self {
        let format = match element.attr("type") {
            Some("a") => "lowerLetter",
            Some("A") => "upperLetter",
            Some("i") => "lowerRoman",
            Some("I") => "upperRoman",
            _ => "decimal",
        };
        let is_reversed = element.attr("reversed").is_some();
        let default_start = if is_reversed {
            let items = node.children().filter(|child| child.value().is_element());
            items.count() as i64
        } else {
            1
        };
        Self {
            next: number_attribute(element, "start").unwrap_or(default_start),
            step: if is_reversed { -1 } else { 1 },
            format,
        }
    }

    /// Counts an item, and returns its number.
    fn count_item(&mut self, item: &Element) -> String {
        let number = number_attribute(item, "value").unwrap_or(self.next);
        self.next = number.saturating_add(self.step);
        numeral(number, self.format)
    }
}

#[derive(Default)]
struct Table {
    /// For each column, the rows that a cell from above still covers, this one included.
    covered: Vec<usize>,
    /// The column in which the row's last cell starts.
    last_column: usize,
    /// The first column in which the next cell may start.
    next_column: usize,
}

impl Table {
    fn begin_row(&mut self) {
        for rows in &mut self.covered {
            *rows = rows.saturating_sub(1);
        }
        self.last_column = 0;
        self.next_column = 0;
    }

    /// Returns how many cell boundaries lie between the last cell's start and this one's.
    fn add_cell(&mut self, cell: &Element) -> usize {
        let span = |name, max| number_attribute(cell, name).unwrap_or(1).clamp(1, max) as usize;
        let columns = span("colspan", MAX_COLSPAN);
        let rows = span("rowspan", MAX_ROWSPAN);

        let mut start = self.next_column;
        while self.covered.get(start).is_some_and(|&rows| rows > 0) {
            start += 1;
        }
        let end = start + columns;
        if rows > 1 && end <= MAX_TRACKED_COLUMNS {
            self.covered.resize(self.covered.len().max(end), 0);
            self.covered[start..end].fill(rows);
        }
        let boundaries = start - self.last_column;
        self.last_column = start;
        self.next_column = end;
        boundaries
    }
}

impl Page {
    /// Records what an element that is not shown says about the page.
    fn note_hidden(&mut self, element: &Element, node: NodeRef<Node>) {
        match element.name() {
            "script" => self.has_scripts = true,
            // An SVG image has `title` elements too.
            "title" if self.title.is_none() && element.name.ns == html5ever::ns!(html) => {
                let texts = node.children().filter_map(|child| child.value().as_text());
                let words: Vec<&str> = texts.flat_map(|text| text.split_whitespace()).collect();
                self.title = Some(words.join(" "));
            }
            _ => {}
        }
    }

    fn open(&mut self, element: &Element, node: NodeRef<Node>) {
        let name = element.name();
        if let Some(signs) = mathml::signs(node) {
            self.write(&signs.before);
        }
        self.separate(name);
        self.marks.push(marks_within(element, self.current_marks()));
        match name {
            "pre" | "textarea" => self.preformatted += 1,
            "table" => self.tables.push(Table::default()),
            "img" if self.at_cell_start => {
                self.alt.push(' ');
                self.alt.push_str(element.attr("alt").unwrap_or_default());
            }
            "ol" => self.lists.push(Some(List::new(element, node))),
            "ul" | "menu" => self.lists.push(None),
            "li" => {
                if let Some(Some(list)) = self.lists.last_mut() {
                    self.item_number = Some(list.count_item(element));
                }
            }
            "tr" => {
                if let Some(table) = self.tables.last_mut() {
                    table.begin_row();
                }
                self.gap = Gap::Line;
                self.tabs = 0;
            }
            "td" | "th" => {
                if let Some(table) = self.tables.last_mut() {
                    self.tabs += table.add_cell(element);
                }
                self.at_cell_start = true;
                self.in_small_cell = is_small_cell(node);
            }
            _ => {}
        }
    }

    fn close(&mut self, name: &str, node: NodeRef<Node>) {
        if let Some(signs) = mathml::signs(node) {
            self.write(signs.after);
        }
        self.separate(name);
        self.marks.pop();
        match name {
            "pre" | "textarea" => self.preformatted -= 1,
            "ol" | "ul" | "menu" => {
                self.lists.pop();
            }
            "li" => self.item_number = None,
            "td" | "th" => self.close_cell(),
            "tr" => {
                self.gap = Gap::Line;
                self.tabs = 0;
                self.at_cell_start = false;
                self.in_small_cell = false;
            }
            "table" => {
                self.tables.pop();
            }
            _ => {}
        }
    }

    fn close_cell(&mut self) {
        let alt = std::mem::take(&mut self.alt);
        if self.at_cell_start {
            self.write(&alt);
        }
        // The images may have given the cell its first word.
        if !self.at_cell_start {
            self.gap = Gap::None;
            self.in_small_cell = false;
        }
    }

    /// Asks for the gap that the start or the end of an element makes.
    fn separate(&mut self, name: &str) {
        if (is_block(name) || name == "br") && !self.at_cell_start {
            let gap = if self.in_small_cell {
                Gap::Space
            } else {
                Gap::Line
            };
            self.widen_gap(gap);
        } else if matches!(name, "button" | "select" | "input" | "img") {
            self.widen_gap(Gap::Space);
        }
    }

    fn widen_gap(&mut self, gap: Gap) {
        self.gap = self.gap.max(gap);
    }

    fn current_marks(&self) -> Marks {
        self.marks.last().copied().unwrap_or_default()
    }

    fn write(&mut self, text: &str) {
        if self.preformatted > 0 && !text.is_empty() {
            self.write_word(text);
            return;
        }
        let is_space = |c: char| c.is_ascii_whitespace() || c == '\u{A0}';
        for (index, word) in text.split(is_space).enumerate() {
            if index > 0 {
                self.widen_gap(Gap::Space);
            }
            if !word.is_empty() {
                self.write_word(word);
            }
        }
    }

    fn write_word(&mut self, word: &str) {
        let at_line_start = self.text.is_empty() || self.text.ends_with('\n');
        if !at_line_start {
            match self.gap {
                Gap::Line => self.text.push('\n'),
                Gap::Space if self.tabs == 0 => self.text.push(' '),
                _ => {}
            }
        }
        self.text.extend(std::iter::repeat_n('\t', self.tabs));
        if let Some(number) = self.item_number.take() {
            self.text.push_str(&number);
            self.text.push_str(". ");
        }
        let marks = self.current_marks();
        self.marker.write(&mut self.text, word, marks);
        self.gap = Gap::None;
        self.tabs = 0;
        self.at_cell_start = false;
    }

    fn finish(mut self) -> Content {
        self.text.truncate(self.text.trim_end().len());
        let mut warnings = Vec::new();
        if self.text.is_empty() && self.has_scripts {
            warnings.push("The page has no text of its own; its scripts were not run.".into());
        }
        Content {
            text: self.text,
            title: self.title.filter(|title| !title.is_empty()),
            warnings,
            ..Content::default()
        }
    }
}
