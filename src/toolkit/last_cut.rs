//! What holds for the text of every result, whatever its tool made: it has no NUL, and it fits `limits.resultChars`.

use std::borrow::Cow;

use crate::process::Spool;
use crate::text::with_visible_nuls;
use crate::tools::{Context, LongText, Section};

pub fn apply(text: &mut String, context: &Context) {
    if let Cow::Owned(visible) = with_visible_nuls(text) {
        *text = visible;
    }
    let budget = context.budget();
    if let Some(saved_outputs) = &context.saved_outputs
        && !budget.fits(text)
    {
        let mut spool = Spool::new(saved_outputs);
        spool.push(text);
        let section = Section {
            heading: "",
            text: Cow::Borrowed(text),
        };
        let long_text = LongText {
            sections: vec![section],
            has_gap: false,
            notes: Vec::new(),
            suggests_tools: true,
        };
        *text = long_text.show(budget, Some(spool)).text;
    }
    // The budget may be too small even for the note on the cut.
    budget.clip(text);
}
