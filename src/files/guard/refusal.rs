//! Makes one error of the read guard's refusals of several files, so that the caller can read them all in one turn.

use crate::error::{Cause, Code, Error, Result};
use crate::files::Place;

#[derive(Default)]
pub struct Refusals {
    /// Each with its file's path.
    errors: Vec<(String, Error)>,
}

impl Refusals {
    /// Only a file's first refusal is kept.
    pub fn add(&mut self, place: &Place, error: Error) {
        if self.errors.iter().all(|(path, _)| *path != place.shown) {
            self.errors.push((place.shown.clone(), error));
        }
    }

    /// The error has the code of the first refusal.
    pub fn into_result(self) -> Result<()> {
        let code = match &self.errors[..] {
            [] => return Ok(()),
            [(_, only)] => return Err(only.clone()),
            [(_, first), ..] => first.code,
        };
        let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
        for (path, error) in &self.errors {
            let reason = reason(error);
            match groups.iter_mut().find(|(other, _)| *other == reason) {
                Some((_, paths)) => paths.push(path),
                None => groups.push((reason, vec![path])),
            }
        }
        let mut message = format!("{} files are not known as they are now.", self.errors.len());
        for (reason, paths) in groups {
            message.push_str(&format!(" {reason}: {}.", paths.join(", ")));
        }
        let paths = self.errors.into_iter().map(|(path, _)| path).collect();
        Err(code.error(message).because(Cause::Unseen(paths)))
    }
}

fn reason(error: &Error) -> &'static str {
    match (error.code, &error.cause) {
        (Code::NotRead, _) => "Not read",
        (Code::PartialRead, _) => "To be replaced, but read only in part",
        (_, Cause::OwnEdit) => "Edited since the last read",
        _ => "Changed by something else since the last read",
    }
}
