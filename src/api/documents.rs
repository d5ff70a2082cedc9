//! `Documents`: the document reader, for the files under one root and for URLs.

use serde_json::Value;

use crate::args::{self, Arg, Type, arguments};
use crate::documents::{Pdftotext, Reach};
use crate::error::{Cause, Code, Result};
use crate::face::{Face, Lane, Request, no_such_method};
use crate::files::{Policy, Root};
use crate::job::Reply;
use crate::limits::Limits;
use crate::process::Setup;
use crate::tools::extract_document::Reader;

pub struct Documents {
    root: Root,
    limits: Limits,
    pdftotext: Pdftotext,
    network: bool,
}

arguments! {
    struct Options {
        root: Option<String> = Arg::PAYLOAD,
        max_chars: Option<usize> = Arg::POSITIVE,
        pdftotext: Option<Value> = Arg::of(Type::Json),
        network: Option<bool> = Arg::FLAG,
    }
}

impl Documents {
    pub fn new(options: Value) -> Result<Self> {
        let options: Options = args::exactly(options, "Documents")?;
        let pdftotext = match options.pdftotext.unwrap_or_default() {
            Value::Null | Value::Bool(true) => Pdftotext::IfInstalled,
            Value::Bool(false) => Pdftotext::Off,
            Value::String(program) if !program.is_empty() => Pdftotext::Program(program),
            _ => {
                return Err(Code::InvalidArgument
                    .error("pdftotext must be true, false or the path of the program."));
            }
        };
        let (policy, limits) = (
            Policy {
                relative_only: true,
                ..Policy::default()
            },
            Limits::default(),
        );
        Ok(Self {
            root: Root::new(options.root.as_deref().unwrap_or("."), policy, &[])?,
            limits: Limits {
                document_chars: options.max_chars.unwrap_or(limits.document_chars),
                ..limits
            },
            pdftotext,
            network: options.network != Some(false),
        })
    }

    fn extract(&self, request: &Request) -> Result<Reply> {
        let off = || {
            Code::NotAllowed
                .error("This Documents fetches no URLs. Create it without { network: false }.")
        };
        let reach = |_: &str| {
            if self.network {
                Ok(Reach::Any)
            } else {
                Err(off())
            }
        };
        let setup = &Setup::of_host(&request.context.env);
        let reader = Reader {
            root: &self.root,
            limits: &self.limits,
            pdftotext: &self.pdftotext,
            setup,
            slot: "",
        };
        let (text, result) = reader.extract(request.arguments()?, request, reach)?;
        Ok(Reply::of(result)?.with_body(text, &["text"]))
    }
}

impl Face for Documents {
    fn lane(&self, _method: &str) -> Lane {
        Lane::Compute
    }

    fn needs_environment(&self, _method: &str) -> bool {
        true
    }

    fn call(&self, request: &Request) -> Result<Reply> {
        request.cancel().check()?;
        match request.method {
            "extract" => self.extract(request).map_err(|error| match error.cause {
                Cause::Missing(_) => error.and("Check the path, which is relative to the root."),
                _ => error,
            }),
            other => Err(no_such_method(other)),
        }
    }
}
