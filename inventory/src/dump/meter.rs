//! Limits on what a dump unfolds to. The size of the text does not bound that: an alias repeats a long string for a few
//! bytes, and a tiny map takes a hundred times its text.

use std::{cell::Cell, fmt};

use serde::de::{DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, Visitor};

use crate::decode::{MAX_ALIASED_BYTES, too_much_aliased};

/// The most keys and values that are read of one object. About as many fit in the 1.5 MiB that etcd stores.
const MAX_OBJECT_VALUES: u64 = 600_000;

#[derive(Default)]
pub struct Meter {
    /// Of the text, in all and since the last object ended.
    pub total_bytes: Cell<u64>,
    pub object_bytes: Cell<u64>,
    string_bytes: Cell<u64>,
    object_values: Cell<u64>,
}

impl Meter {
    pub fn end_object(&self) {
        self.object_bytes.set(0);
        self.object_values.set(0);
    }

    /// Why no more may be read.
    pub fn excess(&self) -> Option<String> {
        if self.object_values.get() > MAX_OBJECT_VALUES {
            return Some(format!("one object may have {MAX_OBJECT_VALUES} keys and values at most"));
        }
        (self.string_bytes.get() > self.total_bytes.get() + MAX_ALIASED_BYTES as u64).then(too_much_aliased)
    }

    fn count<E: Error>(&self, string_bytes: usize) -> Result<(), E> {
        self.object_values.update(|values| values + 1);
        self.string_bytes.update(|bytes| bytes + string_bytes as u64);
        self.excess().map_or(Ok(()), |cause| Err(E::custom(cause)))
    }
}

/// Any part of a deserializer, which counts all that is not skipped.
pub struct Metered<'a, T>(pub T, pub &'a Meter);

macro_rules! pass_on {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method($($argument,)* Metered(visitor, self.1))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Metered<'_, D> {
    type Error = D::Error;

    pass_on! {
        deserialize_any() deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_f32() deserialize_f64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_identifier()
        deserialize_bytes() deserialize_byte_buf() deserialize_option() deserialize_unit() deserialize_seq()
        deserialize_map() deserialize_tuple(length: usize) deserialize_unit_struct(name: &'static str)
        deserialize_newtype_struct(name: &'static str) deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_ignored_any(visitor)
    }
}

macro_rules! count {
    ($($method:ident($value:ident: $type:ty) => $bytes:expr),*) => {$(
        fn $method<E: Error>(self, $value: $type) -> Result<V::Value, E> {
            self.1.count($bytes)?;
            self.0.$method($value)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Metered<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    count! {
        visit_bool(it: bool) => 0, visit_i64(it: i64) => 0, visit_u64(it: u64) => 0, visit_f64(it: f64) => 0,
        visit_i128(it: i128) => 0, visit_u128(it: u128) => 0, visit_bytes(it: &[u8]) => it.len(),
        visit_str(it: &str) => it.len(), visit_borrowed_str(it: &'de str) => it.len(), visit_string(it: String) => it.len()
    }

    fn visit_unit<E: Error>(self) -> Result<V::Value, E> {
        self.1.count(0)?;
        self.0.visit_unit()
    }

    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.1.count(0)?;
        self.0.visit_none()
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(Metered(input, self.1))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, input: D) -> Result<V::Value, D::Error> {
        self.0.visit_newtype_struct(Metered(input, self.1))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.1.count(0)?;
        self.0.visit_seq(Metered(items, self.1))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.1.count(0)?;
        self.0.visit_map(Metered(map, self.1))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, variant: A) -> Result<V::Value, A::Error> {
        self.0.visit_enum(variant)
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Metered<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Metered(input, self.1))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Metered<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(Metered(seed, self.1))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Metered<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(Metered(seed, self.1))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(Metered(seed, self.1))
    }
}
