//! The rows of a table or the value of a JSON file, on their way to JavaScript. They are never cut, so what they will
//! cost there is counted as they grow, and too much is refused.

use super::{Budget, Use};
use crate::error::{Code, Result};
use crate::memory::HeapCost;

/// JSON text: a start, and the pieces that fill it, in order.
pub struct Structure {
    pub field: &'static str,
    pub start: String,
    pub pieces: Vec<Piece>,
    json_bytes: usize,
    heap: HeapCost,
}

/// More items for an array, or more entries for an object.
pub struct Piece {
    /// The way down to that array or object. Each step is JSON: a quoted key or an index.
    pub path: Vec<String>,
    pub json: String,
}

impl Structure {
    pub(super) fn new(field: &'static str, start: String, budget: &Budget) -> Result<Self> {
        let mut structure = Self {
            field,
            start: String::new(),
            pieces: Vec::new(),
            json_bytes: 0,
            heap: HeapCost::default(),
        };
        structure.count(&start, budget)?;
        structure.start = start;
        Ok(structure)
    }

    pub(super) fn push(&mut self, path: Vec<String>, json: String, budget: &Budget) -> Result<()> {
        self.json_bytes += path.iter().map(String::len).sum::<usize>();
        self.count(&json, budget)?;
        self.pieces.push(Piece { path, json });
        Ok(())
    }

    /// What it will take in V8.
    pub fn heap_bytes(&self) -> usize {
        self.heap.bytes()
    }

    fn count(&mut self, json: &str, budget: &Budget) -> Result<()> {
        self.json_bytes += json.len();
        self.heap.add(json);
        budget.allow_output(self.json_bytes)?;
        budget
            .use_memory(Use::Output, self.json_bytes + self.heap.bytes())
            .map_err(|error| match error.code {
                Code::TooLarge => error.and("To read it as it is, set type to text."),
                _ => error,
            })
    }
}
