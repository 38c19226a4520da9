//! Finding the objects in a document of any format: one object, a List, or an array of either.

use std::{cell::Cell, fmt};

use revkeeper_policy::{
    model::Kind,
    text::clip,
    wire::{self, Placed},
};
use serde::{
    Deserializer,
    de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::Value;

use super::{
    HOW, Summary,
    head::{Head, Held, Role},
    rest::{Rest, visit_scalars},
};

/// The most JSON that may wait for the `kind` of its list.
const MAX_HELD_BYTES: usize = 256 << 20;

pub struct Reading<'a> {
    sink: &'a mut dyn FnMut(Placed) -> Result<(), String>,
    object_bytes: &'a Cell<u64>,
    summary: Option<Summary>,
    /// The kind of the object that is being read.
    inside: Option<Kind>,
    /// Kept here because each parser rewords and shortens an error that passes through it.
    refusal: Option<String>,
}

impl<'a> Reading<'a> {
    pub fn new(sink: &'a mut dyn FnMut(Placed) -> Result<(), String>, object_bytes: &'a Cell<u64>) -> Self {
        Self { sink, object_bytes, summary: None, inside: None, refusal: None }
    }

    pub fn root<'de, D: Deserializer<'de>>(&mut self, document: D) -> Result<(), D::Error> {
        Node { reading: self, role: Role::Root, held: &mut Held::default() }.deserialize(document)
    }

    /// `None` if there was not even an empty list.
    pub fn summary(&self) -> Option<Summary> {
        self.summary
    }

    /// The cause to show for a parser's error.
    pub fn explain(&mut self, cause: String) -> String {
        let Summary { objects, skipped } = self.summary.unwrap_or_default();
        self.refusal.take().unwrap_or(match self.inside {
            Some(kind) => format!("{cause} (in object {}, a {kind})", objects + skipped + 1),
            None => cause,
        })
    }

    fn refuse<E: Error>(&mut self, cause: String) -> E {
        E::custom(self.refusal.insert(cause))
    }

    /// Reads an object of one of our kinds, or passes over any other.
    fn object<'de, D: Deserializer<'de>>(&mut self, kind: Option<Kind>, input: D) -> Result<(), D::Error> {
        self.inside = kind;
        match kind {
            Some(kind) => {
                let placed = wire::read(kind, input)?;
                self.deliver(placed).map_err(|cause| self.refuse::<D::Error>(cause))?;
                self.summary.get_or_insert_default().objects += 1;
            }
            None => {
                input.deserialize_ignored_any(IgnoredAny)?;
                self.summary.get_or_insert_default().skipped += 1;
            }
        }
        self.inside = None;
        self.object_bytes.set(0);
        Ok(())
    }

    fn deliver(&mut self, mut placed: Placed) -> Result<(), String> {
        if placed.namespace.is_empty() {
            placed.namespace = "default".into();
        }
        let (kind, meta) = (placed.object.kind(), placed.object.meta());
        if meta.name.is_empty() {
            return Err(format!("a {kind} has no name, so this is a manifest and not a dump; {HOW}"));
        }
        let (namespace, name) = (placed.namespace.clone(), meta.name.clone());
        let title = || format!("{kind} {}/{}", clip(&namespace, 63), clip(&name, 253));
        // Nothing refers to a Service by its UID.
        if meta.uid.is_empty() && kind != Kind::Service {
            return Err(format!("{} has no uid, so this is a manifest and not a dump; {HOW}", title()));
        }
        (self.sink)(placed).map_err(|cause| format!("{}: {cause}", title()))
    }
}

struct Node<'r, 'a> {
    reading: &'r mut Reading<'a>,
    role: Role,
    held: &'r mut Held,
}

impl<'de> DeserializeSeed<'de> for Node<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kubernetes object or list")
    }

    visit_scalars!(|node| node.stray());

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let role = if let Role::Root = self.role { Role::Item } else { self.role };
        while items.next_element_seed(Node { reading: self.reading, role, held: self.held })?.is_some() {}
        self.reading.summary.get_or_insert_default();
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut head = Head::default();
        let before = self.reading.summary.unwrap_or_default().objects;
        while let Some(key) = map.next_key::<String>()? {
            let names_type = key == "apiVersion" || key == "kind";
            if let Some(kind) = head.object_kind(self.role).filter(|_| !names_type) {
                let rest = Rest::new(head.fields, key, map);
                return self.reading.object(kind, MapAccessDeserializer::new(rest));
            }
            let repeated = if key == "items" {
                let (role, mut held) = (head.role_of_items(), Held::default());
                map.next_value_seed(Items(Node { reading: self.reading, role, held: &mut held }))?;
                head.items.replace(held).is_some()
            } else {
                head.fields.insert(key.clone(), map.next_value()?).is_some()
            };
            if repeated {
                return Err(self.reading.refuse(format!("the key `{}` appears twice", clip(&key, 60))));
            }
        }
        let gave_objects = self.reading.summary.unwrap_or_default().objects > before;
        self.finish(head, gave_objects)
    }
}

impl Node<'_, '_> {
    fn stray<E: Error>(self) -> Result<(), E> {
        match self.role {
            Role::EarlyItem => self.held.strays = true,
            Role::ItemOf(None) => {}
            _ => return Err(self.reading.refuse(format!("this is not a Kubernetes object or list; {HOW}"))),
        }
        Ok(())
    }

    /// Deals with a map that was read to its end: a list, or an object that named its kind last or never.
    fn finish<E: Error>(self, mut head: Head, gave_objects: bool) -> Result<(), E> {
        if let Some(cause) = head.defect(self.role, gave_objects) {
            return Err(self.reading.refuse(cause));
        }
        let role = head.role_of_items();
        if let Some(held) = head.items.take().filter(|_| head.is_list()) {
            self.reading.summary.get_or_insert_default();
            if held.strays {
                Node { reading: self.reading, role, held: self.held }.stray::<E>()?;
            }
            return held.items.iter().try_for_each(|json| {
                let item: Value = serde_json::from_str(json).map_err(E::custom)?;
                Node { reading: self.reading, role, held: self.held }.deserialize(item).map_err(E::custom)
            });
        }
        let (kind, named) = (head.object_kind(self.role).flatten(), head.text("kind").is_some());
        let object = Value::Object(head.fields);
        if named || matches!(self.role, Role::ItemOf(_)) {
            return self.reading.object(kind, object).map_err(E::custom);
        }
        let json = object.to_string();
        self.held.bytes += json.len();
        self.held.items.push(json);
        self.reading.object_bytes.set(0);
        if self.held.bytes > MAX_HELD_BYTES {
            let limit = MAX_HELD_BYTES >> 20;
            return Err(self.reading.refuse(format!("over {limit} MiB of items have no kind; put the list's first")));
        }
        Ok(())
    }
}

/// The value of `items`, which Go writes as null when there are none.
struct Items<'r, 'a>(Node<'r, 'a>);

impl<'de> DeserializeSeed<'de> for Items<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_option(self)
    }
}

impl<'de> Visitor<'de> for Items<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        self.0.deserialize(input)
    }
}
