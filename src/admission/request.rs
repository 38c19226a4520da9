//! Reading an admission request, no further than it takes to see what it would change.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    entry::unreadable,
    model::{Kind, Object, Pod, ReplicaSet, Text},
    wire,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    operation: Option<String>,
    kind: Option<Named>,
    resource: Option<Named>,
    sub_resource: Option<String>,
    namespace: Option<String>,
    name: Option<Text>,
    user_info: Option<User>,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
    /// Present instead of all the above when the sidecar is asking.
    #[serde(borrow)]
    pub revkeeper: Option<crate::entry::Question<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    group: String,
    #[serde(alias = "resource")]
    kind: String,
}

#[derive(Deserialize)]
struct User {
    username: Option<String>,
}

/// The requests that some rule may have an opinion on.
pub enum Change {
    CreatePod(Pod),
    CreateReplicaSet(ReplicaSet),
    ScaleUp(Scaled),
    /// No change at all: Kubewarden's audit scanner asks about an object that exists.
    Stored(Object),
}

pub enum Scaled {
    /// As it would be after the update.
    Directly(Box<ReplicaSet>),
    /// Through `/scale`, which gives only the name.
    ByName(Text),
}

impl Request<'_> {
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }

    pub fn change(&self) -> Result<Option<Change>, String> {
        let (Some(operation), Some(named)) = (&self.operation, &self.kind) else {
            return Err("the request has no operation or kind".into());
        };
        let kind = Kind::ALL.into_iter().find(|kind| kind.group() == named.group && kind.name() == named.kind);
        let of_replica_set = self.resource.as_ref().is_some_and(|it| it.group == "apps" && it.kind == "replicasets");

        Ok(match (operation.as_str(), kind, self.sub_resource.as_deref().unwrap_or_default()) {
            ("CREATE", Some(kind @ (Kind::Pod | Kind::ReplicaSet)), "") => match self.object(kind)? {
                object if self.is_stored(&object) => Some(Change::Stored(object)),
                Object::Pod(pod) => Some(Change::CreatePod(pod)),
                Object::ReplicaSet(set) => Some(Change::CreateReplicaSet(set)),
                _ => None,
            },
            ("UPDATE", Some(kind @ Kind::ReplicaSet), "") if self.raises_replicas(1)? => match self.object(kind)? {
                Object::ReplicaSet(set) => Some(Change::ScaleUp(Scaled::Directly(set.into()))),
                _ => None,
            },
            ("UPDATE", _, "scale") if of_replica_set && self.raises_replicas(0)? => {
                Some(Change::ScaleUp(Scaled::ByName(self.name.clone().ok_or("the request has no name")?)))
            }
            _ => None,
        })
    }

    fn object(&self, kind: Kind) -> Result<Object, String> {
        let json = self.object.ok_or("the request has no object")?.get().as_bytes();
        wire::from_json(kind, json).map(|placed| placed.object).map_err(|error| unreadable("the object", &error))
    }

    fn is_stored(&self, object: &Object) -> bool {
        let user = self.user_info.as_ref().and_then(|user| user.username.as_deref());
        user.is_none_or(str::is_empty) && !object.meta().resource_version.is_empty()
    }

    /// `unset` is what absent replicas mean: one in a ReplicaSet, zero in a Scale.
    fn raises_replicas(&self, unset: i64) -> Result<bool, String> {
        #[derive(Deserialize)]
        struct Scalable {
            spec: Option<Spec>,
        }
        #[derive(Deserialize)]
        struct Spec {
            replicas: Option<i64>,
        }
        let replicas = |object: Option<&RawValue>| {
            let json = object.ok_or("the update lacks the object or the old object")?.get().as_bytes();
            let object: Scalable = serde_json::from_slice(json).map_err(|error| unreadable("the object", &error))?;
            Ok::<_, String>(object.spec.and_then(|spec| spec.replicas).unwrap_or(unset))
        };
        Ok(replicas(self.object)? > replicas(self.old_object)?)
    }
}
