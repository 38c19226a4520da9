//! Serde plumbing: reading a map whose first keys have already been taken.

use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess};
use serde_json::{Map, Value};

/// The entries that were read ahead, then the key that was, then what is left of the map.
pub struct Rest<A> {
    ahead: serde_json::map::IntoIter,
    value: Option<Value>,
    key: Option<String>,
    map: A,
}

impl<A> Rest<A> {
    pub fn new(ahead: Map<String, Value>, key: String, map: A) -> Self {
        Self { ahead: ahead.into_iter(), value: None, key: Some(key), map }
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Rest<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        let (key, value) = self.ahead.next().unzip();
        self.value = value;
        match key.or_else(|| self.key.take()) {
            Some(key) => seed.deserialize(key.into_deserializer()).map(Some),
            None => self.map.next_key_seed(seed),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        match self.value.take() {
            Some(value) => seed.deserialize(value).map_err(A::Error::custom),
            None => self.map.next_value_seed(seed),
        }
    }
}

/// The methods of a visitor that treats null and every other scalar alike, and never looks at one.
macro_rules! visit_scalars {
    (|$visitor:ident| $result:expr) => {
        $crate::dump::visit_scalars!(
            $visitor, $result, visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64),
            visit_str(&str)
        );
    };
    ($visitor:ident, $result:expr, $($method:ident($($scalar:ty)?)),+) => {$(
        fn $method<E: serde::de::Error>(self $(, _: $scalar)?) -> Result<Self::Value, E> {
            let $visitor = self;
            $result
        }
    )+};
}
pub(crate) use visit_scalars;
