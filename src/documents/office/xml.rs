//! A part's XML as a stream of events, with no tree and no recursion. Names lose their prefixes, so the strict and the
//! transitional vocabularies read alike.

use std::borrow::Cow;

use quick_xml::events::{BytesStart, Event as Raw};
use quick_xml::{Reader, XmlVersion};

use crate::documents::{Budget, bad, damaged};
use crate::error::Result;

const MAX_DEPTH: usize = 50_000;

pub enum Event<'a> {
    Open(&'a str, Tag<'a>),
    Close(&'a str),
    Text(&'a str),
}

#[derive(Clone, Copy)]
pub struct Tag<'a>(&'a BytesStart<'a>);

impl Tag<'_> {
    pub fn get(&self, name: &str) -> Option<String> {
        self.find(|key| key.rsplit(':').next() == Some(name))
    }

    /// `r:id`, which may stand beside a plain `id`.
    pub fn relation(&self) -> Option<String> {
        self.find(|key| key.ends_with(":id"))
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.get(name)?.trim().parse().ok()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name)
            .map(|value| !matches!(value.as_str(), "0" | "false" | "off"))
    }

    fn find(&self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let mut attributes = self.0.attributes();
        let found = attributes
            .with_checks(false)
            .map_while(|attribute| attribute.ok())
            .find(|attribute| is_wanted(attribute.key.0))?;
        found
            .normalized_value(XmlVersion::Implicit1_0)
            .ok()
            .map(Cow::into_owned)
    }
}

pub struct Part {
    pub name: String,
    pub xml: String,
}

impl Part {
    pub fn walk(&self, budget: &Budget, mut visit: impl FnMut(Event) -> Result<()>) -> Result<()> {
        let broken = |problem: &dyn std::fmt::Display| damaged(format!("{}: {problem}", self.name));
        let (mut reader, mut depth) = (Reader::from_str(&self.xml), 0);
        loop {
            budget.tick()?;
            match reader.read_event().map_err(|error| broken(&error))? {
                Raw::Start(_) if depth == MAX_DEPTH => {
                    return Err(bad(format!(
                        "{} is nested more than {MAX_DEPTH} deep. Get another copy.",
                        self.name
                    )));
                }
                Raw::Start(tag) => {
                    depth += 1;
                    visit(Event::Open(tag.local_name().into_inner(), Tag(&tag)))?;
                }
                Raw::Empty(tag) => {
                    visit(Event::Open(tag.local_name().into_inner(), Tag(&tag)))?;
                    visit(Event::Close(tag.local_name().into_inner()))?;
                }
                Raw::End(tag) => {
                    depth -= 1;
                    visit(Event::Close(tag.local_name().into_inner()))?;
                }
                Raw::Text(text) => visit(Event::Text(&text))?,
                Raw::CData(text) => visit(Event::Text(&text))?,
                Raw::GeneralRef(name) => match name.resolve_char_ref().ok().flatten() {
                    Some(c) => visit(Event::Text(c.encode_utf8(&mut [0; 4])))?,
                    None => {
                        let text = quick_xml::escape::resolve_predefined_entity(&name);
                        visit(Event::Text(text.ok_or_else(|| {
                            broken(&format!("unknown entity &{};", &*name))
                        })?))?;
                    }
                },
                Raw::Eof if depth > 0 || !self.xml.contains('<') => {
                    return Err(broken(&"it ends too early"));
                }
                Raw::Eof => return Ok(()),
                _ => {}
            }
        }
    }
}
