//! An Office equation on one line, as in `x=(-b±√(b^2-4ac))/(2a)`. The flow writes its text; this adds the structure.

use super::xml::Tag;

#[derive(Default)]
pub struct Equation {
    open: Vec<Node>,
    /// Where in the line the last fraction ended.
    fraction_end: Option<usize>,
}

#[derive(Default)]
struct Node {
    role: Role,
    /// Where its text starts in the line.
    start: usize,
    arguments: usize,
    /// Its opening, separating and closing signs, where they are not the usual ones.
    signs: [Option<char>; 3],
    is_unsigned: [bool; 3],
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    #[default]
    Other,
    Delimiter,
    Radical,
    Operator,
    Function,
    Accent,
    Matrix,
    Row,
    Lines,
}

impl Node {
    fn sign(&self, which: usize, usual: char) -> Option<char> {
        (!self.is_unsigned[which]).then(|| self.signs[which].unwrap_or(usual))
    }
}

impl Equation {
    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn open(&mut self, name: &str, tag: Tag, line: &mut String) {
        if let Some(which) = ["begChr", "sepChr", "endChr", "chr"]
            .iter()
            .position(|sign| *sign == name)
            && let [.., owner, _properties] = self.open.as_mut_slice()
        {
            let sign = tag.get("val").and_then(|value| value.chars().next());
            (owner.signs[which % 3], owner.is_unsigned[which % 3]) = (sign, sign.is_none());
        }
        if let Some(parent) = self
            .open
            .last_mut()
            .filter(|_| matches!(name, "e" | "sub" | "sup" | "mr"))
        {
            parent.arguments += 1;
            match (parent.role, parent.arguments) {
                (Role::Delimiter, 1) => line.extend(parent.sign(0, '(')),
                (Role::Delimiter, _) => line.extend(parent.sign(1, '|')),
                (Role::Operator, 1) => line.extend(parent.sign(0, '∫')),
                (Role::Row, 2..) => line.push_str(", "),
                (Role::Matrix | Role::Lines, 2..) => line.push_str("; "),
                _ => {}
            }
            if name == "e" && matches!(parent.role, Role::Operator | Role::Function) {
                line.push(' ');
            }
        }
        let role = match name {
            "d" => Role::Delimiter,
            "rad" => Role::Radical,
            "nary" => Role::Operator,
            "func" => Role::Function,
            "acc" => Role::Accent,
            "m" => Role::Matrix,
            "mr" => Role::Row,
            "eqArr" => Role::Lines,
            _ => Role::Other,
        };
        // Run together, 2½ would read as 21/2.
        let follows_sibling = self
            .open
            .last()
            .is_some_and(|parent| parent.start < line.len());
        if name == "f"
            && follows_sibling
            && line.ends_with(|c: char| c.is_alphanumeric() || c == ')')
        {
            line.push(' ');
        }
        line.extend((role == Role::Radical).then_some('√'));
        self.open.push(Node {
            role,
            start: line.len(),
            ..Node::default()
        });
    }

    /// Keeps `text` from running into a fraction before it.
    pub fn set_apart(&self, text: &str, line: &mut String) {
        if self.is_open()
            && self.fraction_end == Some(line.len())
            && text.starts_with(char::is_alphanumeric)
        {
            line.push(' ');
        }
    }

    pub fn close(&mut self, name: &str, line: &mut String) {
        let Some(node) = self.open.pop() else { return };
        let Some(text) = line.get(node.start..).filter(|text| !text.is_empty()) else {
            return;
        };
        let is_single =
            text.chars().nth(1).is_none() || text.bytes().all(|byte| byte.is_ascii_digit());
        let (open, close) = if is_single { ("", "") } else { ("(", ")") };
        let (before, after) = match name {
            "sup" => (["^", open], close),
            "sub" | "lim" => (["_", open], close),
            "num" => (["", open], close),
            "den" => (["/", open], close),
            "deg" => (["", "["], "]"),
            "e" if self
                .open
                .last()
                .is_some_and(|parent| parent.role == Role::Radical) =>
            {
                (["", open], close)
            }
            "f" => return self.fraction_end = Some(line.len()),
            "d" => return line.extend(node.sign(2, ')')),
            "acc" => return line.extend(node.sign(0, '\u{302}')),
            _ => return,
        };
        line.insert_str(node.start, &before.concat());
        line.push_str(after);
    }
}
