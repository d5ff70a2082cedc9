//! One model call: find the tool, see that it is on, read its arguments, run it, and word what went wrong.

use super::Toolkit;
use crate::args;
use crate::error::{Code, Error, Result};
use crate::face::Request;
use crate::files::Plan;
use crate::job::Reply;
use crate::text::{did_you_mean, quote};
use crate::tools::{Call, Effect, Gate, TOOLS, Tool, advise};

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name.trim() || tool.aliases.contains(&name.trim()))
}

impl Toolkit {
    pub(super) fn dispatch(&self, name: &str, request: &Request) -> Result<Reply> {
        request.cancel().check()?;
        let tool = find(name).ok_or_else(|| self.unknown(name))?;
        self.access.check(tool, &self.kit)?;
        let reading = args::read(tool.arguments, request.value()?, tool.name)?;
        // An unknown argument may be `dry_run`, so only a tool that changes nothing goes on without it.
        if tool.effect == Effect::Write {
            reading.refuse_unknown(tool.arguments, tool.name).map_err(|error| error.and("Nothing was done."))?;
        }
        let ignored = reading.about_unknown(tool.arguments, tool.name);
        let gate = CallGate { toolkit: self, tool };
        match (tool.run)(&mut Call { kit: &self.kit, request, gate: &gate, values: reading.values }) {
            Ok(outcome) => outcome.noting(ignored.map(|ignored| format!("Ignored: {ignored}"))).into_reply(),
            Err(error) => Err(ignored.into_iter().fold(advise(error, tool, &self.kit, request.cancel()), Error::and)),
        }
    }

    fn unknown(&self, name: &str) -> Error {
        let names: Vec<&str> = self.offered().map(|tool| tool.name).collect();
        let hint = did_you_mean(name.trim(), names.iter().copied());
        Code::UnknownTool.error(format!("There is no tool {}.{hint} The tools are {}.", quote(name), names.join(", ")))
    }
}

struct CallGate<'a> {
    toolkit: &'a Toolkit,
    tool: &'static Tool,
}

impl Gate for CallGate<'_> {
    fn pass(&self, _plan: &mut Plan, _diff: &str) -> Result<()> {
        // Access may have been withdrawn while the call waited for a lock.
        self.toolkit.access.check(self.tool, &self.toolkit.kit)
    }
}
