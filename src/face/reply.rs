//! A call's result, before it is put in the form in which it crosses.

use serde::Serialize;
use serde_json::value::RawValue;

use crate::error::{Code, Result};
use crate::memory::Reservation;

/// Any value that serde can write. Bytes reach JavaScript as a `Buffer`.
pub type AnyValue = Box<dyn erased_serde::Serialize + Send>;

pub struct Reply {
    pub value: AnyValue,
    /// Held until the value has been handed over.
    pub memory: Reservation,
}

impl Reply {
    pub fn of(value: impl Serialize + Send + 'static) -> Result<Self> {
        Self::holding(value, Reservation::default())
    }

    pub fn holding(value: impl Serialize + Send + 'static, memory: Reservation) -> Result<Self> {
        Ok(Self {
            value: Box::new(value),
            memory,
        })
    }
}

pub fn to_json(value: impl Serialize) -> Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&value)
        .map_err(|error| Code::InvalidArgument.error(format!("The value is not JSON: {error}.")))
}
