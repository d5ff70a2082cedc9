//! Decides whether a search's results are only for the model to read. Leaving folders out of such a search saves noise.
//! Leaving them out of one that feeds `xargs`, a file or a condition would change what the command does.

use tree_sitter::Node;

use super::{Word, words};

/// Programs that only show what they are given.
const VIEWERS: &[&str] = &[
    "cat", "column", "cut", "du", "echo", "egrep", "fgrep", "fold", "grep", "head", "less", "ls",
    "more", "nl", "rg", "sort", "stat", "tac", "tail", "tr", "uniq", "wc",
];

/// Whether nothing in `line` acts on the output or the status of `command`.
///
/// This climbs the syntax tree from the command to the whole line. Each construct on the way must pass the output on to
/// the model and ignore the status. A construct that is not listed here counts as a use.
pub fn is_only_read(command: Node, line: &str) -> bool {
    let mut node = command;
    if !has_harmless_redirects(node, line) {
        return false;
    }
    while let Some(parent) = node.parent() {
        let is_fine = match parent.kind() {
            "program" | "subshell" | "compound_statement" | "do_group" | "else_clause"
            | "case_item" => true,
            "for_statement" | "c_style_for_statement" | "case_statement" => true,
            "redirected_statement" => has_harmless_redirects(parent, line),
            "pipeline" => following(node).all(|stage| is_viewer_stage(stage, line)),
            "list" => following(node).all(|next| is_find_then_search(node, next, line)),
            "if_statement" | "elif_clause" => preceding_kinds(node).any(|kind| kind == "then"),
            "while_statement" => node.kind() == "do_group",
            _ => false,
        };
        if !is_fine {
            return false;
        }
        node = parent;
    }
    true
}

/// Whether the shell may act on any command's status, or send its output elsewhere, without that showing beside it.
pub fn has_hidden_uses(line: &str) -> bool {
    let has_word = |wanted: &str| {
        line.split(|c: char| c.is_whitespace() || ";&|(){}".contains(c))
            .any(|word| word == wanted)
    };
    let status_variables = ["$?", "${?", "PIPESTATUS", "pipestatus", "$status"];
    let builtins = ["set", "setopt", "exec", "trap", "wait", "coproc"];
    status_variables
        .iter()
        .any(|variable| line.contains(variable))
        || builtins.into_iter().any(has_word)
}

/// Whether the program only prints, and prints what it finds.
pub fn only_prints(words: &[Word]) -> bool {
    let [program, arguments @ ..] = words else {
        return false;
    };
    let has_letter = |letter: char| {
        arguments.iter().any(|word| {
            word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains(letter)
        })
    };
    let has_option = |start: &str| arguments.iter().any(|word| word.text.starts_with(start));
    match program.text.as_str() {
        "find" => find_only_prints(arguments),
        "grep" | "egrep" | "fgrep" | "rg" => {
            !has_letter('q')
                && !has_option("--q")
                && !has_option("--si")
                && !has_option("--pre=")
                && !arguments.iter().any(|word| word.text == "--pre")
        }
        "sort" => !has_letter('o') && !has_option("--o") && !has_option("--co"),
        "less" => {
            !has_letter('o') && !has_letter('O') && !has_option("--log") && !has_option("--LOG")
        }
        // Its second operand is a file to write.
        "uniq" => arguments
            .iter()
            .all(|word| word.text.starts_with('-') && word.text != "-"),
        name => VIEWERS.contains(&name),
    }
}

fn find_only_prints(mut arguments: &[Word]) -> bool {
    while let [word, rest @ ..] = arguments {
        arguments = rest;
        match word.text.as_str() {
            "-exec" | "-execdir" => {
                let length = rest
                    .iter()
                    .position(|word| matches!(word.text.as_str(), ";" | "+"))
                    .unwrap_or(rest.len());
                let (command, after) = rest.split_at(length);
                // As a test within `find`, even `grep -q` only decides what is printed.
                let is_test = command
                    .first()
                    .is_some_and(|program| program.text == "grep");
                if !is_test && !only_prints(command) {
                    return false;
                }
                arguments = after;
            }
            "-delete" | "-ok" | "-okdir" | "-fls" | "-fprint" | "-fprint0" | "-fprintf" => {
                return false;
            }
            _ => {}
        }
    }
    true
}

fn following(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.next_named_sibling(), Node::next_named_sibling)
        .filter(|next| next.kind() != "comment")
}

fn preceding_kinds<'a>(node: Node<'a>) -> impl Iterator<Item = &'a str> {
    std::iter::successors(node.prev_sibling(), Node::prev_sibling).map(|before| before.kind())
}

fn is_viewer_stage(stage: Node, line: &str) -> bool {
    match stage.kind() {
        "command" => {
            has_harmless_redirects(stage, line)
                && words(stage, line).is_some_and(|words| only_prints(&words))
        }
        "redirected_statement" => {
            has_harmless_redirects(stage, line)
                && stage
                    .child_by_field_name("body")
                    .is_some_and(|body| is_viewer_stage(body, line))
        }
        "pipeline" => stage
            .named_children(&mut stage.walk())
            .all(|inner| is_viewer_stage(inner, line)),
        _ => false,
    }
}

/// In `find … && find …` the status, which is the same whatever `find` finds, leads only to more to read.
fn is_find_then_search(first: Node, next: Node, line: &str) -> bool {
    let is_one_of = |node: Node, names: &[&str]| {
        node.kind() == "command"
            && names.contains(&super::name_of(node, line))
            && is_viewer_stage(node, line)
    };
    let is_and = first
        .next_sibling()
        .is_some_and(|operator| operator.kind() == "&&");
    is_and && is_one_of(first, &["find"]) && is_one_of(next, &["find", "grep", "rg"])
}

/// Input may come from anywhere, and errors may be thrown away. Output must still reach the model.
fn has_harmless_redirects(statement: Node, line: &str) -> bool {
    const HARMLESS: &[&str] = &[
        "2>/dev/null",
        "2>&1",
        ">&2",
        "1>&2",
        ">/dev/stdout",
        ">/dev/stderr",
    ];
    for child in statement.named_children(&mut statement.walk()) {
        if !child.kind().ends_with("_redirect") {
            continue;
        }
        let text: String = line[child.byte_range()].split_whitespace().collect();
        let is_input = text.starts_with('<') && !text.starts_with("<>");
        if !is_input && !HARMLESS.contains(&text.as_str()) {
            return false;
        }
    }
    true
}
