//! HTML as a reader sees it: no scripts, styles or tags, a block a line, and a table row a line with tabs between cells.

use std::borrow::Cow;

use ego_tree::NodeRef;
use ego_tree::iter::Edge;
use html5ever::tendril::TendrilSink;
use memchr::memmem;
use scraper::node::Element;
use scraper::{Html, HtmlTreeSink, Node};

use super::marks::{Marker, Marks};
use super::numeral::numeral;
use super::{Budget, Content, Use, bad, decode, mathml};
use crate::error::{Code, Result};

/// The parser's work for each tag grows with the depth, so it is fed a little at a time and the tree is checked between.
const CHUNK_BYTES: usize = 1024;
const SMALL_CELL_BYTES: usize = 600;
const MAX_DEPTH: usize = 512;
/// The parser copies unclosed tags, attributes and all, into each block that follows.
const MAX_OPEN_ATTRIBUTES: usize = 8192;
const MAX_NODES_AND_ATTRIBUTES: usize = 3_000_000;
/// What one of them takes, with the spare room of the list that holds it.
const NODE_BYTES: usize = 220;

/// The charset that a `meta` tag declares.
pub fn charset(bytes: &[u8]) -> Option<crate::text::Charset> {
    let head = bytes[..bytes.len().min(16 * 1024)].to_ascii_lowercase();
    memmem::find_iter(&head, b"<meta")
        .find_map(|at| decode::charset_in(head[at..].split(|&byte| byte == b'>').next()?))
}

/// In XML `<script/>` is a whole element. To an HTML parser it is a start, and all that follows is its content.
pub fn from_xml(source: &str) -> Cow<'_, str> {
    let empty = regex::Regex::new(
        r"<(title|script|style|textarea|iframe|template|a|s|del|su[bp])(\s[^<>]*)?/>",
    );
    empty.map_or(source.into(), |empty| {
        empty.replace_all(source, "<$1$2></$1>")
    })
}

pub fn read(source: &str, budget: &Budget) -> Result<Content> {
    let (html, mut page) = (parse(source, budget)?, Page::default());
    let mut hidden = None;
    for edge in html.tree.root().traverse() {
        budget.tick()?;
        match edge {
            Edge::Close(node) if hidden == Some(node.id()) => hidden = None,
            _ if hidden.is_some() => {}
            Edge::Open(node) => match node.value() {
                Node::Text(text) => page.write(text),
                Node::Element(element) if is_hidden(element) => {
                    hidden = Some(node.id());
                    page.has_scripts |= element.name() == "script";
                    if element.name() == "title"
                        && element.name.ns == html5ever::ns!(html)
                        && page.title.is_none()
                    {
                        let words = node.children().filter_map(|child| child.value().as_text());
                        page.title = Some(
                            words
                                .flat_map(|text| text.split_whitespace())
                                .collect::<Vec<_>>()
                                .join(" "),
                        );
                    }
                }
                Node::Element(element) => {
                    if matches!(element.name(), "td" | "th") {
                        page.in_small_cell = is_small_cell(node);
                    }
                    mathml::signs(node)
                        .iter()
                        .for_each(|[before, _]| page.write(before));
                    page.open(element, node);
                }
                _ => {}
            },
            Edge::Close(node) => {
                if let Some(element) = node.value().as_element() {
                    mathml::signs(node)
                        .iter()
                        .for_each(|[_, after]| page.write(after));
                    page.close(element.name());
                }
            }
        }
    }
    page.text.truncate(page.text.trim_end().len());
    let is_scripted = page.text.is_empty() && page.has_scripts;
    let warnings = Vec::from_iter(
        is_scripted.then(|| "The page has no text of its own; its scripts were not run.".into()),
    );
    Ok(Content {
        text: page.text,
        title: page.title.filter(|title| !title.is_empty()),
        warnings,
        ..Content::default()
    })
}

fn parse(mut source: &str, budget: &Budget) -> Result<Html> {
    let mut options = html5ever::ParseOpts::default();
    // No script runs here, so what is in `noscript` is markup and is shown.
    options.tree_builder.scripting_enabled = false;
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), options);
    let attributes = |node: &Node| node.as_element().map_or(0, |element| element.attrs.len());
    let (mut seen, mut size) = (0, 0);
    while !source.is_empty() {
        budget.check()?;
        let (chunk, rest) = source.split_at(source.ceil_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        source = rest;
        let tree = &parser.tokenizer.sink.sink.0.borrow().tree;
        let count = tree.nodes().len();
        for node in tree
            .nodes()
            .rev()
            .take(count - seen)
            .filter(|node| !node.has_children())
        {
            let path = node.ancestors().take(MAX_DEPTH + 2);
            let (depth, open) = path.fold((0, 0), |(depth, open), above| {
                (depth + 1, open + attributes(above.value()))
            });
            if depth > MAX_DEPTH + 1 || open > MAX_OPEN_ATTRIBUTES {
                return Err(bad(format!(
                    "its tags are nested more than {MAX_DEPTH} deep, or have thousands of attributes. To see the source, set type to text."
                )));
            }
        }
        size += tree
            .values()
            .rev()
            .take(count - seen)
            .map(|node| 1 + attributes(node))
            .sum::<usize>();
        if size > MAX_NODES_AND_ATTRIBUTES {
            return Err(
                Code::TooLarge.error("it has too many tags. To see the source, set type to text.")
            );
        }
        budget.use_memory(Use::Parsing, size * NODE_BYTES)?;
        seen = count;
    }
    Ok(parser.finish())
}

/// A cell of data stays on its row's line. One that lays out a page keeps its own lines.
fn is_small_cell(cell: NodeRef<Node>) -> bool {
    let weight = |node: NodeRef<Node>| match node.value() {
        Node::Text(text) => text.trim().len() + 1,
        Node::Element(element) if matches!(element.name(), "table" | "pre") => SMALL_CELL_BYTES,
        _ => 10,
    };
    let has_neighbour = cell
        .prev_siblings()
        .chain(cell.next_siblings())
        .any(|node| node.value().is_element());
    has_neighbour
        && cell
            .descendants()
            .take(SMALL_CELL_BYTES)
            .map(weight)
            .sum::<usize>()
            < SMALL_CELL_BYTES
}

fn is_hidden(element: &Element) -> bool {
    match element.name() {
        "template" => element.attr("shadowrootmode").is_none(),
        name => {
            matches!(
                name,
                "script"
                    | "style"
                    | "title"
                    | "iframe"
                    | "noembed"
                    | "noframes"
                    | "datalist"
                    | "annotation"
            )
        }
    }
}

fn marks_within(element: &Element, outer: Marks) -> Marks {
    let has_line = element
        .attr("style")
        .is_some_and(|style| style.contains("line-through"));
    match element.name() {
        "sup" => Marks {
            script: Some('^'),
            ..outer
        },
        "sub" => Marks {
            script: Some('_'),
            ..outer
        },
        name => Marks {
            is_struck: outer.is_struck || has_line || matches!(name, "del" | "s" | "strike"),
            ..outer
        },
    }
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

/// What is owed before the next word. The larger wins.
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
    /// Cell boundaries owed before the next word.
    tabs: usize,
    /// A cell has begun and is still empty, so a block in it stays on the row's line.
    at_cell_start: bool,
    in_small_cell: bool,
    /// What the images in a cell stand for, in case it has no text.
    alt: String,
    /// For each open element.
    marks: Vec<Marks>,
    marker: Marker,
    tables: Vec<Table>,
    preformatted: usize,
    /// Each open list, if it is numbered.
    lists: Vec<Option<List>>,
    number: Option<String>,
}

struct List {
    next: i64,
    step: i64,
    format: &'static str,
}

#[derive(Default)]
struct Table {
    /// For each column, the rows that a cell from above still covers, this one included.
    covered: Vec<usize>,
    /// Where the row's last cell starts, and where the next may.
    start: usize,
    next: usize,
}

impl Table {
    fn begin_row(&mut self) {
        self.covered
            .iter_mut()
            .for_each(|rows| *rows = rows.saturating_sub(1));
        (self.start, self.next) = (0, 0);
    }

    /// Gives the cell boundaries between the last cell's start and this one's.
    fn place(&mut self, columns: usize, rows: usize) -> usize {
        let start = self.next
            + self
                .covered
                .iter()
                .skip(self.next)
                .take_while(|&&rows| rows > 0)
                .count();
        self.next = start + columns;
        // Every row pays for the width of this list.
        if rows > 1 && self.next <= 100 {
            self.covered.resize(self.covered.len().max(self.next), 0);
            self.covered[start..self.next].fill(rows);
        }
        start - std::mem::replace(&mut self.start, start)
    }
}

impl Page {
    fn open(&mut self, element: &Element, node: NodeRef<Node>) {
        let number = |name: &str| {
            element
                .attr(name)
                .and_then(|value| value.trim().parse().ok())
        };
        self.separate(element.name());
        self.marks.push(marks_within(
            element,
            self.marks.last().copied().unwrap_or_default(),
        ));
        match element.name() {
            "pre" | "textarea" => self.preformatted += 1,
            "table" => self.tables.push(Table::default()),
            "img" if self.at_cell_start => self
                .alt
                .extend([" ", element.attr("alt").unwrap_or_default()]),
            "ol" => {
                let formats = [
                    ("a", "lowerLetter"),
                    ("A", "upperLetter"),
                    ("i", "lowerRoman"),
                    ("I", "upperRoman"),
                ];
                let format = formats
                    .iter()
                    .find(|pair| element.attr("type") == Some(pair.0))
                    .map_or("", |pair| pair.1);
                let items = || {
                    node.children()
                        .filter(|child| child.value().is_element())
                        .count() as i64
                };
                let (first, step) = if element.attr("reversed").is_some() {
                    (items(), -1)
                } else {
                    (1, 1)
                };
                self.lists.push(Some(List {
                    next: number("start").unwrap_or(first),
                    step,
                    format,
                }));
            }
            "ul" | "menu" => self.lists.push(None),
            "li" => {
                if let Some(Some(list)) = self.lists.last_mut() {
                    let own = number("value").unwrap_or(list.next);
                    (self.number, list.next) = (
                        Some(numeral(own, list.format)),
                        own.saturating_add(list.step),
                    );
                }
            }
            "tr" => {
                self.tables
                    .last_mut()
                    .into_iter()
                    .for_each(Table::begin_row);
                (self.gap, self.tabs) = (Gap::Line, 0);
            }
            "td" | "th" => {
                let span = |name, most| number(name).unwrap_or(1).clamp(1, most) as usize;
                self.tabs += self.tables.last_mut().map_or(0, |table| {
                    table.place(span("colspan", 20), span("rowspan", 65_534))
                });
                self.at_cell_start = true;
            }
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        self.separate(name);
        self.marks.pop();
        if matches!(name, "td" | "th") {
            let alt = std::mem::take(&mut self.alt);
            self.write(if self.at_cell_start { &alt } else { "" });
        }
        match name {
            "pre" | "textarea" => self.preformatted -= 1,
            "ol" | "ul" | "menu" => drop(self.lists.pop()),
            "li" => self.number = None,
            "td" | "th" if !self.at_cell_start => {
                (self.gap, self.in_small_cell) = (Gap::None, false)
            }
            "tr" => {
                (self.gap, self.tabs, self.at_cell_start, self.in_small_cell) =
                    (Gap::Line, 0, false, false)
            }
            "table" => drop(self.tables.pop()),
            _ => {}
        }
    }

    fn separate(&mut self, name: &str) {
        if (is_block(name) || name == "br") && !self.at_cell_start {
            self.gap = if self.in_small_cell {
                self.gap.max(Gap::Space)
            } else {
                Gap::Line
            };
        } else if matches!(name, "button" | "select" | "input" | "img") {
            self.gap = self.gap.max(Gap::Space);
        }
    }

    fn write(&mut self, text: &str) {
        if self.preformatted > 0 && !text.is_empty() {
            return self.word(text);
        }
        for (index, word) in text
            .split(|c: char| c.is_ascii_whitespace() || c == '\u{A0}')
            .enumerate()
        {
            if index > 0 {
                self.gap = self.gap.max(Gap::Space);
            }
            if !word.is_empty() {
                self.word(word);
            }
        }
    }

    fn word(&mut self, word: &str) {
        match std::mem::take(&mut self.gap) {
            _ if self.text.is_empty() || self.text.ends_with('\n') => {}
            Gap::Line => self.text.push('\n'),
            Gap::Space if self.tabs == 0 => self.text.push(' '),
            _ => {}
        }
        self.text
            .extend(std::iter::repeat_n('\t', std::mem::take(&mut self.tabs)));
        if let Some(number) = self.number.take() {
            self.text.push_str(&format!("{number}. "));
        }
        self.marker.write(
            &mut self.text,
            word,
            self.marks.last().copied().unwrap_or_default(),
        );
        self.at_cell_start = false;
    }
}
