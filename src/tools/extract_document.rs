use serde_json::Value;

use super::handler::Values;
use super::{Call, Handler, Outcome, Session, Tool};
use crate::documents::{ExtractResult, Location, Pdftotext, Reach};
use crate::error::{Code, Result};
use crate::face::Effect;
use crate::operations::extract::{ExtractArgs, Extraction, Reader};
use crate::text::clip_around;

const MAX_TITLE_CHARS: usize = 300;

pub fn tool() -> Tool {
    let description = "Read the text of a PDF, Word, Excel, PowerPoint, HTML, CSV or JSON document. \
        A long one comes in parts, each saying how to get the next.";
    Tool {
        category: "Documents".into(),
        details: Some(details),
        effect_of_call: Some(effect),
        paths_of_call: Some(paths),
        uses_environment: true,
        ..Tool::reader(
            "extract_document",
            description,
            Handler::prepare_then_run(prepare, run),
        )
    }
}

fn details(session: &dyn Session) -> String {
    match session.context().network {
        Some(_) => " It also fetches URLs.".into(),
        None => " URLs are switched off.".into(),
    }
}

fn location(values: &Values) -> Result<Location> {
    let text = |name| values.get(name).and_then(Value::as_str).map(String::from);
    Location::of(text("path"), text("url"))
}

fn effect(values: &Values) -> Effect {
    match location(values) {
        Ok(Location::Url(_)) => Effect::Network,
        _ => Effect::Read,
    }
}

fn paths(values: &Values) -> Vec<String> {
    match location(values) {
        Ok(Location::Path(path)) => vec![path],
        _ => Vec::new(),
    }
}

fn prepare(call: &Call, mut args: ExtractArgs, shown: &mut Values) -> Result<Extraction> {
    let limit = call.limits().document_chars;
    args.max_chars = args.max_chars.map(|asked| asked.min(limit));
    let extraction = Extraction::new(args)?;
    if let Location::Url(url) = &extraction.location {
        if call.context().network.is_none() {
            return Err(Code::NotAllowed.error(
                "Fetching URLs is switched off by the host (the network option). Give a file as path.",
            ));
        }
        // A URL may have come as `path`.
        shown.shift_remove("path");
        shown.insert("url".into(), url.as_str().into());
    }
    Ok(extraction)
}

async fn run(call: Call, extraction: Extraction) -> Result<Outcome<ExtractResult>> {
    let context = call.context();
    let has_offset = extraction.offset > 0;
    let has_pages = extraction.pages.is_some();
    // `pdftotext` has no reason to write in the root.
    let setup = context.runner.setup(&call.request.context.env, None)?;
    let reader = Reader {
        root: &context.root,
        reach: context.network.unwrap_or(Reach::Public),
        limits: &context.limits,
        pdftotext: &Pdftotext::IfInstalled,
        setup: &setup,
    };
    let document = reader.extract(extraction, &call.request).await?;
    let notes = notes(&document.result, has_offset, has_pages);
    let outcome = Outcome::new(document.result.text.clone(), document.result);
    Ok(outcome.with_notes(notes).holding(document.memory))
}

fn notes(result: &ExtractResult, has_offset: bool, has_pages: bool) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(title) = &result.title {
        notes.push(format!("Title: {}", clip_around(title, 0, MAX_TITLE_CHARS)));
    }
    notes.extend_from_slice(&result.warnings);
    if let Some(next) = result.next_offset {
        let same_pages = if has_pages { "the same pages and " } else { "" };
        let choice = match result.pages {
            Some(count) => format!(", or choose pages out of {count}"),
            None => String::new(),
        };
        notes.push(format!(
            "Cut at character {next}. For more, call extract_document with {same_pages}offset {next}{choice}."
        ));
    } else if result.text.is_empty() && has_offset {
        notes.push("That offset is past the end of the text.".into());
    } else if result.text.trim().is_empty() {
        notes.push("There is no text.".into());
    }
    notes
}
