//! A serializer that stands in front of serde_json's. It keeps the [`Extractor`]'s path current, offers it each string
//! and all bytes, and passes the rest on. So a long string is never scanned for what to escape.

use std::cell::RefCell;

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::Value;

use super::{Extractor, Step};

type Shared<'a> = &'a RefCell<Extractor>;

/// serde_json writes a `RawValue` as a struct of one string, and gives both a name that starts with this.
const RAW_VALUE_PREFIX: &str = "$serde_json::";

/// A value that is written without its attachments.
pub(super) struct Extracted<'a, T: ?Sized> {
    value: &'a T,
    extractor: Shared<'a>,
    /// From the parent to this value. The top has none.
    step: Option<Step>,
}

impl<'a, T: ?Sized> Extracted<'a, T> {
    pub fn new(value: &'a T, extractor: Shared<'a>) -> Self {
        Self {
            value,
            extractor,
            step: None,
        }
    }

    fn at(step: Step, value: &'a T, extractor: Shared<'a>) -> Self {
        Self {
            value,
            extractor,
            step: Some(step),
        }
    }
}

impl<T: Serialize + ?Sized> Serialize for Extracted<'_, T> {
    fn serialize<S: Serializer>(&self, inner: S) -> Result<S::Ok, S::Error> {
        let extractor = self.extractor;
        let depth = extractor.borrow().path.len();
        extractor.borrow_mut().path.extend(self.step.clone());
        let written = self.value.serialize(Front { inner, extractor });
        extractor.borrow_mut().path.truncate(depth);
        written
    }
}

struct Front<'a, S> {
    inner: S,
    extractor: Shared<'a>,
}

macro_rules! pass_on {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        fn $method(self, $($argument: $type),*) -> Result<S::Ok, S::Error> {
            self.inner.$method($($argument),*)
        }
    )*};
}

impl<'a, S: Serializer> Serializer for Front<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;
    type SerializeSeq = Members<'a, S::SerializeSeq>;
    type SerializeTuple = Members<'a, S::SerializeSeq>;
    type SerializeTupleStruct = Members<'a, S::SerializeSeq>;
    type SerializeTupleVariant = Members<'a, S::SerializeTupleVariant>;
    type SerializeMap = Members<'a, S::SerializeMap>;
    type SerializeStruct = Members<'a, S::SerializeStruct>;
    type SerializeStructVariant = Members<'a, S::SerializeStructVariant>;

    pass_on! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_i128(value: i128);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_u128(value: u128);
        serialize_f32(value: f32);
        serialize_f64(value: f64);
        serialize_char(value: char);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: &'static str);
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str);
    }

    fn serialize_str(self, string: &str) -> Result<S::Ok, S::Error> {
        let rest = self.extractor.borrow_mut().take_string(string);
        self.inner.serialize_str(rest)
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<S::Ok, S::Error> {
        self.extractor.borrow_mut().take_bytes(bytes);
        self.inner.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<S::Ok, S::Error> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _name: &'static str,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<S::Ok, S::Error> {
        let value = Extracted::at(Step::Name(variant), value, self.extractor);
        self.inner
            .serialize_newtype_variant(name, index, variant, &value)
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Self::SerializeSeq, S::Error> {
        let inner = self.inner.serialize_seq(length)?;
        Ok(Members::new(inner, self.extractor))
    }

    fn serialize_tuple(self, length: usize) -> Result<Self::SerializeTuple, S::Error> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_struct(
        self,
        _name: &'static str,
        length: usize,
    ) -> Result<Self::SerializeTupleStruct, S::Error> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Self::SerializeTupleVariant, S::Error> {
        let inner = self
            .inner
            .serialize_tuple_variant(name, index, variant, length)?;
        self.extractor.borrow_mut().path.push(Step::Name(variant));
        Ok(Members::new(inner, self.extractor))
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Self::SerializeMap, S::Error> {
        let inner = self.inner.serialize_map(length)?;
        Ok(Members::new(inner, self.extractor))
    }

    fn serialize_struct(
        self,
        name: &'static str,
        length: usize,
    ) -> Result<Self::SerializeStruct, S::Error> {
        let inner = self.inner.serialize_struct(name, length)?;
        Ok(Members::new(inner, self.extractor))
    }

    fn serialize_struct_variant(
        self,
        name: &'static str,
        index: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Self::SerializeStructVariant, S::Error> {
        let inner = self
            .inner
            .serialize_struct_variant(name, index, variant, length)?;
        self.extractor.borrow_mut().path.push(Step::Name(variant));
        Ok(Members::new(inner, self.extractor))
    }
}

/// Writes the members of an array or an object.
struct Members<'a, S> {
    inner: S,
    extractor: Shared<'a>,
    next_index: usize,
    /// Of a map's entry whose value comes next.
    key: String,
}

impl<'a, S> Members<'a, S> {
    fn new(inner: S, extractor: Shared<'a>) -> Self {
        Self {
            inner,
            extractor,
            next_index: 0,
            key: String::new(),
        }
    }

    fn next_item<'b, T: ?Sized>(&mut self, value: &'b T) -> Extracted<'b, T>
    where
        'a: 'b,
    {
        let step = Step::Index(self.next_index);
        self.next_index += 1;
        Extracted::at(step, value, self.extractor)
    }
}

/// Implements one of serde's traits for arrays, over the trait that `S` has.
macro_rules! array {
    ($outer:ident::$outer_method:ident => $inner:ident::$inner_method:ident) => {
        impl<S: ser::$inner> ser::$outer for Members<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            fn $outer_method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), S::Error> {
                let item = self.next_item(value);
                self.inner.$inner_method(&item)
            }

            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    };
}

array!(SerializeSeq::serialize_element => SerializeSeq::serialize_element);
array!(SerializeTuple::serialize_element => SerializeSeq::serialize_element);
array!(SerializeTupleStruct::serialize_field => SerializeSeq::serialize_element);
array!(SerializeTupleVariant::serialize_field => SerializeTupleVariant::serialize_field);

/// Implements one of serde's traits for objects with named fields.
macro_rules! object {
    ($name:ident) => {
        impl<S: ser::$name> ser::$name for Members<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                name: &'static str,
                value: &T,
            ) -> Result<(), S::Error> {
                if name.starts_with(RAW_VALUE_PREFIX) {
                    return self.inner.serialize_field(name, value);
                }
                let field = Extracted::at(Step::Name(name), value, self.extractor);
                self.inner.serialize_field(name, &field)
            }

            fn end(self) -> Result<S::Ok, S::Error> {
                self.inner.end()
            }
        }
    };
}

object!(SerializeStruct);
object!(SerializeStructVariant);

impl<S: ser::SerializeMap> ser::SerializeMap for Members<'_, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), S::Error> {
        self.key = match serde_json::to_value(key).map_err(S::Error::custom)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        self.inner.serialize_key(key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), S::Error> {
        let step = Step::Key(std::mem::take(&mut self.key));
        self.inner
            .serialize_value(&Extracted::at(step, value, self.extractor))
    }

    fn end(self) -> Result<S::Ok, S::Error> {
        self.inner.end()
    }
}
