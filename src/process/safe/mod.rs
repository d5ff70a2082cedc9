//! Keeps `grep -r`, `rg` and `find` out of the heavy folders, by adding options to a command line and changing nothing
//! else. Only a search whose results go to the model is changed. Whenever there is doubt about what a command means, it
//! is left as it is.

mod programs;
mod usage;

use programs::Insertions;
use tree_sitter::{Node, Parser};

use crate::files::walk::HEAVY_FOLDERS;

const MAX_BYTES: usize = 16 * 1024;

/// An argument as the program will receive it, wildcards aside.
struct Word {
    text: String,
    /// Where it ends in the command line.
    end: usize,
}

/// `None` when there is nothing to add.
pub fn rewrite(line: &str) -> Option<String> {
    // A here-document is free text, and may be a script for another shell.
    if line.len() > MAX_BYTES
        || line.contains("<<")
        || !["grep", "rg", "find"]
            .iter()
            .any(|name| line.contains(name))
    {
        return None;
    }
    if usage::has_hidden_uses(line) {
        return None;
    }
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()?;
    let tree = parser
        .parse(line, None)
        .filter(|tree| !tree.root_node().has_error())?;

    let (mut todo, mut insertions) = (vec![tree.root_node()], Vec::new());
    while let Some(node) = todo.pop() {
        match node.kind() {
            "command" if is_about_heavy_folder(node, line) => return None,
            "command" if name_of(node, line) == "alias" => return None,
            "command" => insertions.extend(exclusions(node, line)),
            "for_statement"
                if node
                    .children_by_field_name("value", &mut node.walk())
                    .any(|value| names_heavy_folder(&line[value.byte_range()])) =>
            {
                return None;
            }
            // `grep` might mean something else from here on.
            "function_definition" => return None,
            // Arguments after a redirection are filed under it, where they would go unseen.
            "file_redirect"
                if node
                    .children_by_field_name("destination", &mut node.walk())
                    .count()
                    > 1 =>
            {
                return None;
            }
            "string" | "command_substitution" | "process_substitution" | "variable_assignment" => {}
            _ => todo.extend(node.named_children(&mut node.walk())),
        }
    }
    insertions.sort_by_key(|&(at, _)| at);
    let mut rewritten = line.to_owned();
    insertions
        .iter()
        .rev()
        .for_each(|(at, text)| rewritten.insert_str(*at, text));
    Some(rewritten).filter(|_| !insertions.is_empty())
}

fn exclusions(command: Node, line: &str) -> Insertions {
    let Some(words) = words(command, line) else {
        return Vec::new();
    };
    let insertions = programs::exclusions(&words, is_piped_into(command));
    if insertions.is_empty() || !usage::only_prints(&words) || !usage::is_only_read(command, line) {
        return Vec::new();
    }
    insertions
}

fn name_of<'a>(command: Node, line: &'a str) -> &'a str {
    let name = command
        .child_by_field_name("name")
        .map_or("", |name| &line[name.byte_range()]);
    name.rsplit('/').next().unwrap_or(name)
}

/// A search that names a heavy folder, or a move into one, shows that they are wanted.
fn is_about_heavy_folder(command: Node, line: &str) -> bool {
    let matters = matches!(
        name_of(command, line),
        "cd" | "pushd" | "grep" | "egrep" | "fgrep" | "rg" | "find"
    );
    let ignores_case = ["-iname", "-ipath", "-iwholename", "-iregex", "--iglob"]
        .iter()
        .any(|flag| line.contains(flag));
    let names_one = |text: &str| {
        names_heavy_folder(text) || ignores_case && names_heavy_folder(&text.to_lowercase())
    };
    matters
        && command
            .children_by_field_name("argument", &mut command.walk())
            .any(|argument| names_one(&line[argument.byte_range()]))
}

pub fn names_heavy_folder(text: &str) -> bool {
    text.replace(['\'', '"', '\\'], "")
        .split(['/', '=', ',', '{', '}', '!', ' '])
        .any(|part| {
            let mut pieces = part
                .split(['*', '?', '['])
                .filter(|piece| !piece.is_empty());
            let is_wild = |heavy: &&str| {
                pieces.clone().all(|piece| heavy.contains(piece))
                    && pieces.clone().any(|piece| {
                        piece.len() > 3
                            || part.starts_with(piece)
                                && (piece.len() > 1 || piece != "." && heavy.starts_with(piece))
                    })
            };
            HEAVY_FOLDERS.contains(&part)
                || (part.contains(['*', '?', '['])
                    && HEAVY_FOLDERS.iter().any(is_wild)
                    && pieces.next().is_some())
        })
}

fn is_piped_into(command: Node) -> bool {
    let stage = command
        .parent()
        .filter(|parent| parent.kind() == "redirected_statement")
        .unwrap_or(command);
    stage
        .prev_sibling()
        .is_some_and(|before| matches!(before.kind(), "|" | "|&"))
}

/// The program and its arguments, unless one of them is only known when the shell expands it.
fn words(command: Node, line: &str) -> Option<Vec<Word>> {
    let mut words = vec![Word {
        text: name_of(command, line).to_owned(),
        end: command.child_by_field_name("name")?.end_byte(),
    }];
    for argument in command.children_by_field_name("argument", &mut command.walk()) {
        let (raw, mut parts) = (&line[argument.byte_range()], vec![argument]);
        while let Some(part) = parts.pop() {
            if !matches!(
                part.kind(),
                "word" | "number" | "raw_string" | "string" | "string_content" | "concatenation"
            ) {
                return None;
            }
            parts.extend(part.named_children(&mut part.walk()));
        }
        // The parser can split what the shell takes as one word, such as `{}\;`.
        if words
            .last()
            .is_some_and(|last| last.end == argument.start_byte())
        {
            return None;
        }
        words.push(Word {
            text: shlex::split(raw)?.concat(),
            end: argument.end_byte(),
        });
    }
    Some(words)
}
