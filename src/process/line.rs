//! Reads a command line as a POSIX shell would, and gives the simple commands in it.
//!
//! A host allows a line by what this says of it, so it errs towards doubt. A line is *plain* only if every node of its tree
//! is of a kind that does nothing but run those commands, and tree-sitter has skipped nothing that the shell would read.

use std::borrow::Cow;

use tree_sitter::{Node, Parser, Tree};

const MAX_BYTES: usize = 16 * 1024;

/// These only say when their commands run, or make words of text.
const HARMLESS: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "subshell",
    "negated_command",
    "if_statement",
    "elif_clause",
    "else_clause",
    "redirected_statement",
    "command_name",
    "concatenation",
    "string",
    "raw_string",
    "number",
    "variable_name",
    "special_variable_name",
    "file_descriptor",
];
const HARMLESS_REDIRECTIONS: &[&str] = &[
    "2>&1",
    ">&2",
    "1>&2",
    ">/dev/null",
    "1>/dev/null",
    "2>/dev/null",
    "</dev/null",
];
const OPERATORS: [char; 9] = [';', '&', '|', '<', '>', '(', ')', '\'', '"'];

#[derive(Default)]
pub struct Line {
    /// In order, those inside substitutions too.
    pub commands: Vec<SimpleCommand>,
    /// It does nothing but run `commands`: no redirection to a file, no assignment, and nothing that is not understood.
    pub is_plain: bool,
    /// `commands` are all that it has, as far as can be told.
    pub is_parsed: bool,
}

pub struct SimpleCommand {
    /// The program and its arguments, as they were written.
    pub text: String,
    /// As the program gets them. `None` is known only once the shell has expanded it.
    pub words: Vec<Option<String>>,
}

impl Line {
    /// `is_posix` is whether the shell that will run it is one. For another, only a line of bare words is plain.
    pub fn parse(text: &str, is_posix: bool) -> Self {
        let Some(tree) = parse_tree(text) else {
            return Self::default();
        };
        let is_bare = |c: char| c.is_ascii_alphanumeric() || " _-./:=".contains(c);
        let is_odd =
            |c: char| (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n');
        let mut line = Self {
            commands: Vec::new(),
            is_parsed: !tree.root_node().has_error() || !is_posix,
            is_plain: !tree.root_node().has_error()
                && !text.contains(is_odd)
                && (is_posix || text.chars().all(is_bare)),
        };
        // To cmd and PowerShell, a backslash in a program's path separates folders.
        let program_text = if is_posix {
            Cow::from(text)
        } else {
            Cow::from(text.replace('\\', "/"))
        };
        let mut token_end = 0;
        for node in nodes(&tree) {
            if node.kind() == "command" {
                line.commands
                    .push(SimpleCommand::of(node, text, &program_text));
            }
            line.is_plain &= is_harmless(node, text);
            line.is_parsed &= !hides_words(node) || !is_posix;
            if node.child_count() == 0 {
                let gap = text.get(token_end..node.start_byte());
                line.is_plain &= gap.is_some_and(is_blank);
                line.is_parsed &= gap != Some("\\\n") || !is_posix;
                token_end = node.end_byte();
            }
        }
        line.is_plain &= is_blank(&text[token_end..]) && !line.commands.is_empty();
        line
    }
}

impl SimpleCommand {
    /// `program_text` is `text` as the shell reads a program's path.
    fn of(command: Node, text: &str, program_text: &str) -> Self {
        let mut parts: Vec<Node> = command.child_by_field_name("name").into_iter().collect();
        parts.extend(command.children_by_field_name("argument", &mut command.walk()));
        let written: Vec<&str> = parts.iter().map(|part| &text[part.byte_range()]).collect();
        let program = parts.first().map(|&part| literal(part, program_text));
        let arguments = parts.iter().skip(1).map(|&part| literal(part, text));
        let words = program.into_iter().chain(arguments).collect();
        Self {
            text: written.join(" "),
            words,
        }
    }
}

/// `None` for a line that is too long to be worth it.
pub(super) fn parse_tree(text: &str) -> Option<Tree> {
    if text.len() > MAX_BYTES {
        return None;
    }
    crate::memory::tree_sitter::install();
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()?;
    parser.parse(text, None)
}

/// Whether it has a pipeline, and ends in such a way that a further line would be a command of its own.
pub(super) fn has_complete_pipeline(text: &str) -> bool {
    // The shell also takes the end of the text for the end of a here-document.
    if !text.contains('|') || text.trim_end().ends_with('\\') || text.contains("<<") {
        return false;
    }
    let has_pipeline = |tree: &Tree| nodes(tree).any(|node| node.kind() == "pipeline");
    parse_tree(text).is_some_and(|tree| !tree.root_node().has_error() && has_pipeline(&tree))
}

/// Each node before its children.
fn nodes(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    below(tree.root_node())
}

fn below(top: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut pending = vec![top];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        let children: Vec<Node> = node.children(&mut node.walk()).collect();
        pending.extend(children.into_iter().rev());
        Some(node)
    })
}

/// A backslash and a line break join what is on either side, unless there is a space before them.
fn is_blank(gap: &str) -> bool {
    gap.replace(" \\\n", " ").trim().is_empty()
}

fn is_harmless(node: Node, text: &str) -> bool {
    let source = &text[node.byte_range()];
    let before = &text[..node.start_byte()];
    match node.kind() {
        "command" => has_separate_words(node, text),
        "word" => {
            !source.contains(['\n', '`'])
                && !has_substitution(source)
                && !has_bare(source, &OPERATORS)
        }
        "string_content" => {
            !source.contains('`') && !has_substitution(source) && !has_bare(source, &['"'])
        }
        // In zsh a subscript follows, which can run what it holds.
        "simple_expansion" | "expansion" if text[node.end_byte()..].starts_with('[') => false,
        "simple_expansion" => true,
        // `{PATH}>/dev/null` assigns.
        "file_redirect" if before.ends_with('}') => false,
        "command_substitution" => source.starts_with("$(") && !source.starts_with("$(("),
        // Any other form can assign, or run what a variable holds.
        "expansion" => {
            node.child_count() == 3
                && node
                    .child(1)
                    .is_some_and(|name| name.kind() == "variable_name")
        }
        "file_redirect" => HARMLESS_REDIRECTIONS.contains(&source.replace("> ", ">").as_str()),
        "comment" => {
            before.is_empty()
                || (before.ends_with([' ', '\t', '\n']) && !before.trim_end().ends_with('\\'))
        }
        // A lone sign that the shell may read together with what follows it.
        "$" => {
            node.parent()
                .is_some_and(|parent| parent.kind() == "simple_expansion")
                || text[node.end_byte()..].starts_with('"')
        }
        kind => !node.is_named() || HARMLESS.contains(&kind),
    }
}

/// tree-sitter files the arguments that follow a redirection under that.
fn hides_words(node: Node) -> bool {
    node.kind() == "file_redirect"
        && node
            .children_by_field_name("destination", &mut node.walk())
            .count()
            > 1
}

/// tree-sitter can split what the shell takes as one word, and can run on into the next line.
fn has_separate_words(command: Node, text: &str) -> bool {
    let parts: Vec<Node> = command.children(&mut command.walk()).collect();
    parts.windows(2).all(|pair| {
        let gap = text[pair[0].end_byte()..pair[1].start_byte()].replace(" \\\n", " ");
        !gap.is_empty() && !gap.contains('\n')
    })
}

fn has_substitution(source: &str) -> bool {
    ["$(", "${", "$["]
        .iter()
        .any(|start| source.contains(start))
}

/// Whether one of `signs` is there with no backslash before it.
fn has_bare(source: &str, signs: &[char]) -> bool {
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if signs.contains(&character) {
            return true;
        }
    }
    false
}

/// The one word that `part` stands for, if the shell has nothing to expand in it.
fn literal(part: Node, text: &str) -> Option<String> {
    for node in below(part).filter(Node::is_named) {
        let is_literal = match node.kind() {
            "word" => !has_bare(&text[node.byte_range()], &['*', '?', '[', '{', '$']),
            kind => matches!(
                kind,
                "command_name"
                    | "concatenation"
                    | "string"
                    | "string_content"
                    | "raw_string"
                    | "number"
            ),
        };
        if !is_literal {
            return None;
        }
    }
    let [word] = shlex::split(&text[part.byte_range()])?.try_into().ok()?;
    Some(word)
}
