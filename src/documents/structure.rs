//! Holds the rows of a table or the value of a JSON file, as JSON text. They are never cut, so what they will cost in V8
//! is counted as they grow, and too much is refused.

use serde_json::value::RawValue;

use super::{Budget, Use, damaged};
use crate::error::{Code, Result};
use crate::memory::HeapCost;

pub const READ_AS_TEXT: &str = "To read it as it is, set type to text.";

pub struct Structure {
    pub json: Box<RawValue>,
    /// What it will take in V8.
    pub heap_bytes: usize,
}

impl Structure {
    pub fn new(json: &RawValue, budget: &Budget) -> Result<Self> {
        let mut heap = HeapCost::default();
        heap.add(json.get());
        charge(budget, json.get().len(), &heap)?;
        Ok(Self {
            json: json.to_owned(),
            heap_bytes: heap.bytes(),
        })
    }
}

/// A JSON array that is being put together.
#[derive(Default)]
pub struct Rows {
    /// The array so far, without its closing bracket.
    json: String,
    heap: HeapCost,
}

impl Rows {
    /// Adds the items of `array`, which is JSON text and has at least one.
    pub fn append(&mut self, array: &str, budget: &Budget) -> Result<()> {
        self.heap.add(array);
        charge(budget, self.json.len() + array.len(), &self.heap)?;
        let separator = if self.json.is_empty() { '[' } else { ',' };
        let items = &array[1..array.len() - 1];
        self.json.push(separator);
        self.json.push_str(items);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Structure> {
        if self.json.is_empty() {
            self.json.push('[');
        }
        self.json.push(']');
        Ok(Structure {
            json: RawValue::from_string(self.json).map_err(damaged)?,
            heap_bytes: self.heap.bytes(),
        })
    }
}

/// Counts JSON of this length, and the value that V8 will make of it, against the budget.
fn charge(budget: &Budget, json_bytes: usize, heap: &HeapCost) -> Result<()> {
    budget.allow_output(json_bytes)?;
    match budget.use_memory(Use::Output, json_bytes + heap.bytes()) {
        Err(error) if error.code == Code::TooLarge => Err(error.and(READ_AS_TEXT)),
        result => result,
    }
}
