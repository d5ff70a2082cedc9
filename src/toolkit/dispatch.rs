//! One model call: find the tool, see that it is on, read its arguments, run it, and word what went wrong.

use serde::Deserialize;
use serde_json::json;

use super::Toolkit;
use crate::args;
use crate::error::{Code, Error, Result};
use crate::face::Request;
use crate::job::Reply;
use crate::text::{did_you_mean, quote};
use crate::tools::{Call, Effect, Equipment, Need, Proposal, Session, TOOLS, Tool, advise};

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS
        .iter()
        .find(|tool| tool.name == name.trim() || tool.aliases.contains(&name.trim()))
}

impl Toolkit {
    pub(super) fn dispatch(&self, name: &str, request: &Request) -> Result<Reply> {
        request.cancel().check()?;
        let tool = find(name).ok_or_else(|| self.unknown(name))?;
        self.access.check(tool, &self.kit)?;
        if self.access.is_lazy {
            // A model that calls a tool from the menu has said clearly enough that it wants it.
            self.loaded.lock().insert(tool.name);
        }
        let reading = args::read(tool.arguments, request.value()?, tool.name)?;
        // An unknown argument may be `dry_run`, so only a tool that changes nothing goes on without it.
        if matches!(tool.effect, Effect::Write | Effect::Exec) || tool.needs == Need::Tasks {
            reading
                .refuse_unknown(tool.arguments, tool.name)
                .map_err(|error| error.and("Nothing was done."))?;
        }
        let ignored = reading.about_unknown(tool.arguments, tool.name);
        match (tool.run)(&mut Call {
            tool,
            session: self,
            kit: &self.kit,
            request,
            values: reading.values,
        }) {
            Ok(outcome) => outcome
                .noting(ignored.map(|ignored| format!("Ignored: {ignored}")))
                .into_reply(),
            Err(error) => Err(ignored
                .into_iter()
                .fold(advise(error, tool, &self.kit, request.cancel()), Error::and)),
        }
    }

    pub(super) fn unknown(&self, name: &str) -> Error {
        let names: Vec<&str> = self.switched_on().map(|tool| tool.name).collect();
        let hint = did_you_mean(name.trim(), names.iter().copied());
        Code::UnknownTool.error(format!(
            "There is no tool {}.{hint} The tools are {}.",
            quote(name),
            names.join(", ")
        ))
    }
}

/// Anything but an explicit yes is a no.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Verdict {
    approved: bool,
    reason: Option<String>,
}

impl Session for Toolkit {
    fn kit(&self) -> &Equipment {
        &self.kit
    }

    fn may_write(&self) -> bool {
        self.access.may_write()
    }

    fn asks(&self) -> bool {
        self.approves
    }

    fn permit(
        &self,
        Proposal {
            call,
            effect,
            diff,
            paths,
        }: Proposal,
    ) -> Result<()> {
        if self.approves {
            let mut question =
                json!({ "name": call.tool.name, "args": call.values, "effect": effect });
            if !diff.is_empty() {
                question["diff"] = diff.into();
            }
            if effect == Effect::Write {
                question["paths"] = paths.into();
            }
            let Verdict { approved, reason } =
                call.request.job.ask(&json!({ "approve": question }))?;
            if !approved {
                let reason = reason.unwrap_or_else(|| {
                    "Do not try it another way; ask the user how to go on.".into()
                });
                return Err(Code::NotAllowed.error(format!(
                    "The call was not approved, and nothing was done. {reason}"
                )));
            }
        }
        // Access may have been withdrawn while the call waited.
        self.access
            .check(call.tool, &self.kit)
            .and_then(|()| call.cancel().check())
    }

    fn menu(&self) -> String {
        self.unloaded()
    }

    fn load(&self, names: &[String]) -> Result<Vec<&'static str>> {
        self.load_named(names)
    }
}
