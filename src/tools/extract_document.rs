use serde::Serialize;

use super::{Call, Category, FILE, Network, Outcome, Session, Tool};
use crate::args::{Arg, Arguments, Type, UNBOUNDED, arguments};
use crate::documents::{
    self, Document, Facts, Kind, Layout, Location, Pdftotext, Reach, Selection, Source,
};
use crate::error::{Code, Error, Result};
use crate::face::{Lane, Request};
use crate::files::Root;
use crate::limits::Limits;
use crate::process::Setup;
use crate::text::Charset;

pub const TOOL: Tool = Tool {
    category: Category::Documents,
    lane: Lane::Compute,
    environment: true,
    details: Some(details),
    ..Tool::reader(
        "extract_document",
        "Read the text of a PDF, Word, Excel, PowerPoint, HTML, CSV or JSON document. A long one comes in parts, each saying how to get the next.",
        Args::DECLARED,
        run,
    )
};

arguments! {
    pub struct Args {
        /// The file, relative to the project root.
        path: Option<String> = FILE,
        /// An http or https URL to fetch, instead of path.
        url: Option<String> = Arg::WORD,
        /// Read it as this type. Usually detected.
        r#type: Option<Kind> = Arg::of(Type::Choice(Kind::NAMES, &[("txt", "text"), ("md", "markdown"), ("htm", "html")])),
        /// The PDF pages, slides or sheets to read, such as "3-5" or "1,4-".
        pages: Option<String> = Arg::of(Type::TextOrNumber).or(&["page"]),
        /// Characters of the text to skip.
        offset: Option<usize> = Arg::count(0, UNBOUNDED),
        /// Most characters to return.
        max_chars: Option<usize> = Arg::POSITIVE,
        /// Such as shift_jis. Usually detected.
        encoding: Option<Charset> = Arg::WORD,
        // These shape `rows`, which a model does not see, so it is not told of them.
        delimiter: Option<String> = Arg::PAYLOAD,
        header_line: Option<usize> = Arg::POSITIVE,
    }
}

fn details(session: &dyn Session) -> String {
    if session.kit().network == Network::Off {
        " URLs are switched off."
    } else {
        " It also fetches URLs."
    }
    .into()
}

fn run(call: &mut Call) -> Result<Outcome> {
    let mut args: Args = call.arguments()?;
    let (kit, request) = (call.kit, call.request);
    let limits = &kit.limits;
    args.max_chars = args.max_chars.map(|most| most.min(limits.document_chars));
    let (offset, same_pages) = (
        args.offset.unwrap_or(0),
        if args.pages.is_some() {
            "the same pages and "
        } else {
            ""
        },
    );
    // `pdftotext` has no reason to write in the root.
    let setup = kit.runner.setup(&request.context.env, None)?;
    let reach = |url: &str| {
        let reach = match kit.network {
            Network::Off => return Err(Code::NotAllowed.error("Fetching URLs is switched off by the host (the network option). Give a file as path.")),
            Network::Public => Reach::Public,
            Network::AllowPrivate => Reach::Any,
        };
        call.approve_fetch(url).map(|()| reach)
    };
    let reader = Reader {
        root: &kit.root,
        limits,
        pdftotext: &Pdftotext::IfInstalled,
        setup: &setup,
        slot: "data.",
    };
    let (text, result) = reader.extract(args, request, reach)?;
    let facts = &result.facts;
    let place = match facts.next_offset {
        Some(next) => {
            let pages = facts
                .pages
                .map(|count| format!(", or choose pages out of {count}"))
                .unwrap_or_default();
            Some(format!(
                "Cut at character {next}. For more, call extract_document with {same_pages}offset {next}{pages}."
            ))
        }
        None if text.is_empty() && offset > 0 => {
            Some("That offset is past the end of the text.".into())
        }
        None if text.trim().is_empty() => Some("There is no text.".into()),
        None => None,
    };
    let title = facts
        .title
        .as_ref()
        .map(|title| format!("Title: {}", crate::text::clip_around(title, 0, 300)));
    let outcome = Outcome::new("", &result)?.with_body(text, &["text", "data.text"]);
    Ok(title
        .iter()
        .chain(&facts.warnings)
        .chain(&place)
        .fold(outcome, |outcome, note| outcome.noting(Some(note))))
}

/// The steps from arguments to a result, which the `Documents` class shares.
pub struct Reader<'a> {
    pub root: &'a Root,
    pub limits: &'a Limits,
    pub pdftotext: &'a Pdftotext,
    pub setup: &'a Setup,
    /// Where the result will be in the reply, with a dot after it.
    pub slot: &'a str,
}

/// Its text crosses as the reply's body, and its rows or data in pieces ahead of it.
#[derive(Serialize)]
pub struct Extracted {
    #[serde(flatten)]
    facts: Facts,
    text: &'static str,
}

impl Reader<'_> {
    /// `reach` is asked only for a URL.
    pub fn extract(
        &self,
        args: Args,
        request: &Request,
        reach: impl FnOnce(&str) -> Result<Reach>,
    ) -> Result<(String, Extracted)> {
        let Self {
            root,
            limits,
            pdftotext,
            setup,
            slot,
        } = *self;
        let (env, cancel) = (&request.context.env, request.cancel());
        let pages = args.pages.as_deref().map(Selection::parse).transpose()?;
        let layout = Layout::new(args.delimiter.as_deref(), args.header_line)?;
        let source = match Location::of(args.path, args.url)? {
            Location::Path(path) => Source::file(root, &path, limits, cancel)?,
            Location::Url(url) => Source::url(&url, reach(&url)?, limits, env, cancel)?,
        };
        let (offset, max_chars) = (
            args.offset.unwrap_or(0),
            args.max_chars.unwrap_or(limits.document_chars),
        );
        let wanted = documents::Request {
            kind: args.r#type,
            pages,
            layout,
            encoding: args.encoding,
            offset,
            max_chars,
            pdftotext,
            limits,
            setup,
            cancel,
        };
        let Document {
            facts,
            text,
            structure,
            memory: _memory,
        } = documents::extract(source, &wanted)?;
        if let Some(structure) = structure {
            let refused = |error: Error| {
                error
                    .within(&facts.source)
                    .and("To read it as it is, set type to text.")
            };
            request
                .job
                .claim_heap(structure.heap_bytes())
                .map_err(|error| {
                    if error.code == Code::TooLarge {
                        refused(error)
                    } else {
                        error
                    }
                })?;
            let slot = format!("{slot}{}", structure.field);
            request.job.send_piece(&slot, &[], structure.start)?;
            structure
                .pieces
                .into_iter()
                .try_for_each(|piece| request.job.send_piece(&slot, &piece.path, piece.json))?;
        }
        Ok((text, Extracted { facts, text: "" }))
    }
}
