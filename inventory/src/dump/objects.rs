//! Finding the objects in a document of any format: one object, a List, or an array of either.

use std::fmt;

use revkeeper_policy::{
    model::{
        Kind,
        read::{Placed, lenient},
    },
    protocol::Found,
    text::clip,
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::Value;

use super::{
    HOW, Sinks, Summary,
    head::{Head, Held, Role},
    logs::Logs,
    meter::{Meter, Metered},
    rest::{Rest, visit_scalars},
};
use crate::{
    index::Unwatched,
    ownership::{Other, Record, Type},
};

/// The most JSON that may wait for the `kind` of its list.
const MAX_HELD_BYTES: usize = 256 << 20;

pub struct Reading<'a> {
    sinks: Sinks<'a>,
    /// The type that the latest list gave its items.
    listed: Option<Type>,
    meter: &'a Meter,
    summary: Option<Summary>,
    /// The kind of the object that is being read.
    inside: Option<Kind>,
    /// Kept here because each parser rewords and shortens an error that passes through it.
    refusal: Option<String>,
    /// Whether the refusal is that this is no stored Kubernetes object at all.
    met_stranger: bool,
}

impl<'a> Reading<'a> {
    pub fn new(sinks: Sinks<'a>, meter: &'a Meter) -> Self {
        Self { sinks, listed: None, meter, summary: None, inside: None, refusal: None, met_stranger: false }
    }

    pub fn root<'de, D: Deserializer<'de>>(&mut self, document: D) -> Result<(), D::Error> {
        let document = Metered(document, self.meter);
        Node { reading: self, role: Role::Root, held: &mut Held::default() }.deserialize(document)
    }

    /// `None` if there was not even an empty list.
    pub fn summary(&self) -> Option<Summary> {
        self.summary
    }

    pub fn is_other_file(&self) -> bool {
        self.met_stranger && self.summary.is_none_or(|summary| summary.objects == 0)
    }

    pub fn add_logs(&mut self, logs: Logs) {
        if let Some(unwatched) = self.sinks.unwatched.as_deref_mut() {
            logs.give_to(unwatched);
        }
    }

    /// The cause to show for a parser's error.
    pub fn explain(&mut self, cause: String) -> String {
        let (Summary { objects, skipped }, cause) =
            (self.summary.unwrap_or_default(), self.meter.excess().unwrap_or(cause));
        self.refusal.take().unwrap_or(match self.inside {
            Some(kind) => format!("{cause} (in object {}, a {kind})", objects + skipped + 1),
            None => cause,
        })
    }

    fn refuse<E: Error>(&mut self, cause: String) -> E {
        E::custom(self.refusal.insert(cause))
    }

    fn type_for_record(&self, head: &Head) -> Option<Type> {
        let of = head.type_of_objects()?;
        let is_looked_up = Found::KINDS.contains(&&*of.kind) || Unwatched::config_kind(&of.kind).is_some();
        let is_unwatched = is_built_in(&of) && (is_looked_up || batch_kind(&of).is_some());
        (self.sinks.records.is_some() || (is_unwatched && self.sinks.unwatched.is_some())).then_some(of)
    }

    /// Reads an object of one of our kinds, and of any other only what a record needs, if one is wanted.
    fn object<'de, D: Deserializer<'de>>(
        &mut self,
        kind: Option<Kind>,
        named: Option<Type>,
        input: D,
    ) -> Result<(), D::Error> {
        self.inside = kind;
        match kind {
            Some(kind) => {
                let (placed, spec) = lenient::read(kind, input)?;
                self.deliver(placed, spec.as_ref()).map_err(|cause| self.refuse::<D::Error>(cause))?;
                self.summary.get_or_insert_default().objects += 1;
            }
            None => {
                match named.or_else(|| self.listed.clone()) {
                    Some(of) => self.other(of, input)?,
                    None => drop(input.deserialize_ignored_any(IgnoredAny)?),
                }
                self.summary.get_or_insert_default().skipped += 1;
            }
        }
        self.inside = None;
        self.meter.end_object();
        Ok(())
    }

    fn other<'de, D: Deserializer<'de>>(&mut self, of: Type, input: D) -> Result<(), D::Error> {
        let unwatched = if is_built_in(&of) { self.sinks.unwatched.as_deref_mut() } else { None };
        let record = match unwatched {
            Some(unwatched) if let Some(kind) = batch_kind(&of) => {
                let whole = Value::deserialize(input)?;
                // One without a UID is a manifest, which is passed over like any other kind's.
                if let Some((mut placed, template)) =
                    lenient::read(kind, &whole).ok().filter(|(it, _)| !it.object.meta().uid.is_empty())
                {
                    place(&mut placed);
                    template.iter().for_each(|template| unwatched.add_spec(&placed, template));
                    (self.sinks.objects)(placed).map_err(|cause| self.refuse::<D::Error>(cause))?;
                }
                Record::other(of, Other::deserialize(whole).map_err(D::Error::custom)?)
            }
            Some(unwatched) if Found::KINDS.contains(&&*of.kind) => {
                let whole = Value::deserialize(input)?;
                unwatched.add_whole(&of.kind, &whole);
                Record::other(of, Other::deserialize(whole).map_err(D::Error::custom)?)
            }
            Some(unwatched) if let Some(kind) = Unwatched::config_kind(&of.kind) => {
                let other = Other::deserialize(input)?;
                let config = other.as_config();
                let record = Record::other(of, other);
                record.inspect(|it| unwatched.add_config(it.namespace.clone(), kind, it.name().clone(), config))
            }
            _ => Record::other(of, Other::deserialize(input)?),
        };
        let delivered = self.sinks.records.as_mut().zip(record).map_or(Ok(()), |(sink, record)| sink(record));
        delivered.map_err(|cause| self.refuse(cause))
    }

    fn deliver(&mut self, mut placed: Placed, spec: Option<&Value>) -> Result<(), String> {
        place(&mut placed);
        let (kind, meta) = (placed.object.kind(), placed.object.meta());
        self.met_stranger = meta.uid.is_empty() && kind != Kind::Service;
        if meta.name.is_empty() {
            return Err(format!("a {kind} has no name, so this is a manifest and not a dump; {HOW}"));
        }
        let (namespace, name) = (placed.namespace.clone(), meta.name.clone());
        let title = || format!("{kind} {}/{}", clip(&namespace, 63), clip(&name, 253));
        // Nothing refers to a Service by its UID.
        if meta.uid.is_empty() && kind != Kind::Service {
            return Err(format!("{} has no uid, so this is a manifest and not a dump; {HOW}", title()));
        }
        if let Some((unwatched, spec)) = self.sinks.unwatched.as_deref_mut().zip(spec) {
            unwatched.add_spec(&placed, spec);
        }
        let template = spec.filter(|_| kind.uses_replica_sets() || kind == Kind::ReplicaSet);
        let record = self.sinks.records.as_mut().map(|sink| (sink, Record::of(&placed, template)));
        (self.sinks.objects)(placed).map_err(|cause| format!("{}: {cause}", title()))?;
        record.map_or(Ok(()), |(sink, record)| sink(record))
    }
}

fn place(placed: &mut Placed) {
    if placed.namespace.is_empty() {
        placed.namespace = "default".into();
    }
}

fn is_built_in(of: &Type) -> bool {
    let groups = ["", "apps", "batch", "policy", "events.k8s.io", "discovery.k8s.io", "admissionregistration.k8s.io"];
    groups.contains(&&*of.group)
}

fn batch_kind(of: &Type) -> Option<Kind> {
    Kind::BATCH.into_iter().find(|kind| of.is(*kind))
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
            if !names_type && let Some(kind) = head.object_kind(self.role) {
                let named = self.reading.type_for_record(&head);
                let rest = Rest::new(head.fields, key, map);
                return self.reading.object(kind, named, MapAccessDeserializer::new(rest));
            }
            let repeated = if key == "items" {
                let (role, mut held) = (head.role_of_items(), Held::default());
                self.reading.listed =
                    if role == Role::ItemOf(None) { self.reading.type_for_record(&head) } else { None };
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
            _ => {
                self.reading.met_stranger = true;
                return Err(self.reading.refuse(format!("this is not a Kubernetes object or list; {HOW}")));
            }
        }
        Ok(())
    }

    /// Deals with a map that was read to its end: a list, or an object that named its kind last or never.
    fn finish<E: Error>(self, mut head: Head, gave_objects: bool) -> Result<(), E> {
        if let Some(cause) = head.defect(self.role, gave_objects) {
            let has_objects =
                head.items.as_ref().is_some_and(|held| held.items.iter().any(|it| it.contains("\"uid\"")));
            self.reading.met_stranger = head.text("kind").is_none() && !has_objects;
            return Err(self.reading.refuse(cause));
        }
        let role = head.role_of_items();
        if let Some(held) = head.items.take()
            && head.is_list()
        {
            self.reading.summary.get_or_insert_default();
            self.reading.listed = self.reading.type_for_record(&head);
            if held.strays {
                Node { reading: self.reading, role, held: self.held }.stray::<E>()?;
            }
            return held.items.iter().try_for_each(|json| {
                let item: Value = serde_json::from_str(json).map_err(E::custom)?;
                Node { reading: self.reading, role, held: self.held }.deserialize(item).map_err(E::custom)
            });
        }
        let (kind, named) = (head.object_kind(self.role).flatten(), head.text("kind").is_some());
        let of = self.reading.type_for_record(&head);
        // A kind without a version is no stored object, and must not be taken for an item of an earlier list.
        if !matches!(self.role, Role::ItemOf(_)) {
            self.reading.listed = None;
        }
        let object = Value::Object(head.fields);
        if named || matches!(self.role, Role::ItemOf(_)) {
            return self.reading.object(kind, of, object).map_err(E::custom);
        }
        let json = object.to_string();
        self.held.bytes += json.len();
        self.held.items.push(json);
        self.reading.meter.end_object();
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
