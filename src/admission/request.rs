//! Reading an admission request, no further than it takes to see what it would change.

use serde::Deserialize;
use serde_json::{Deserializer, Value, de::SliceRead, value::RawValue};

use crate::{
    admission::Error,
    model::{Kind, Object, Pod, read},
    pass::{Change, Scaled},
    protocol::{Question, Snapshot},
    text::Text,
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
    options: Option<Options>,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
    /// Present instead of all the above when the sidecar is asking.
    pub revkeeper: Option<Question<Box<Snapshot>>>,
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    propagation_policy: Option<String>,
    orphan_dependents: Option<bool>,
}

impl Request<'_> {
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }

    pub fn change(&self) -> Result<Option<Change>, Error> {
        let (Some(operation), Some(named)) = (&self.operation, &self.kind) else {
            return Err(Error::Request("the request has no operation or kind"));
        };
        let kind = Kind::WATCHED.into_iter().find(|kind| kind.group() == named.group && kind.name() == named.kind);
        let of_replica_set = self.resource.as_ref().is_some_and(|it| it.group == "apps" && it.kind == "replicasets");

        Ok(match (operation.as_str(), kind, self.sub_resource.as_deref().unwrap_or_default()) {
            // By far the commonest request. A pod that is yet to exist is judged by its metadata alone.
            ("CREATE", Some(Kind::Pod), "") if !self.user().is_empty() => {
                let meta = read::metadata(&mut parser(self.object)?).map_err(bad_object)?;
                Some(Change::CreatePod(Pod { meta, ..Pod::default() }))
            }
            ("CREATE", Some(kind @ (Kind::Pod | Kind::ReplicaSet)), "") => match read(kind, self.object)? {
                (object, _) if self.is_stored(&object) => Some(Change::Stored(object.into())),
                (Object::Pod(pod), _) => Some(Change::CreatePod(pod)),
                (Object::ReplicaSet(set), template) => Some(Change::CreateReplicaSet { set, template }),
                _ => None,
            },
            ("DELETE", Some(kind @ Kind::ReplicaSet), "") => match read(kind, self.old_object)?.0 {
                Object::ReplicaSet(set) => {
                    Some(Change::DeleteReplicaSet { set, user: self.user().into(), spares_pods: self.orphans() })
                }
                _ => None,
            },
            ("UPDATE", Some(kind @ Kind::ReplicaSet), "") if self.raises_replicas(1)? => {
                match read(kind, self.object)?.0 {
                    Object::ReplicaSet(set) => Some(Change::ScaleUp(Scaled::Directly(set.into()))),
                    _ => None,
                }
            }
            ("UPDATE", _, "scale") if of_replica_set && self.raises_replicas(0)? => Some(Change::ScaleUp(
                Scaled::ByName(self.name.clone().ok_or(Error::Request("the request has no name"))?),
            )),
            _ => None,
        })
    }

    fn user(&self) -> &str {
        self.user_info.as_ref().and_then(|user| user.username.as_deref()).unwrap_or_default()
    }

    fn orphans(&self) -> bool {
        self.options.as_ref().is_some_and(|options| {
            options.propagation_policy.as_deref() == Some("Orphan") || options.orphan_dependents == Some(true)
        })
    }

    fn is_stored(&self, object: &Object) -> bool {
        self.user().is_empty() && !object.meta().resource_version.is_empty()
    }

    /// `unset` is what absent replicas mean: one in a ReplicaSet, zero in a Scale.
    fn raises_replicas(&self, unset: i64) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Scalable {
            spec: Option<Spec>,
        }
        #[derive(Deserialize)]
        struct Spec {
            replicas: Option<i64>,
        }
        let replicas = |object: Option<&RawValue>| {
            let json = object.ok_or(Error::Request("the update lacks the object or the old object"))?.get().as_bytes();
            let object: Scalable = serde_json::from_slice(json).map_err(bad_object)?;
            Ok::<_, Error>(object.spec.and_then(|spec| spec.replicas).unwrap_or(unset))
        };
        Ok(replicas(self.object)? > replicas(self.old_object)?)
    }
}

/// The object, and its pod template if it has one.
fn read(kind: Kind, json: Option<&RawValue>) -> Result<(Object, Option<Value>), Error> {
    let (placed, template) = read::with_template(kind, &mut parser(json)?).map_err(bad_object)?;
    Ok((placed.object, template))
}

fn parser(object: Option<&RawValue>) -> Result<Deserializer<SliceRead<'_>>, Error> {
    Ok(Deserializer::from_slice(object.ok_or(Error::Request("the request has no object"))?.get().as_bytes()))
}

fn bad_object(error: serde_json::Error) -> Error {
    Error::json("the object", error)
}
