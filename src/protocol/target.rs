//! How a plan names an object.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    model::{Kind, ObjectName},
    text::Text,
};

/// An [`ObjectName`] with a UID, which tells the object from an earlier or later one of that name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Target {
    pub kind: Kind,
    pub namespace: Text,
    pub name: Text,
    pub uid: Text,
}

impl Target {
    pub fn new(ObjectName { namespace, kind, name }: ObjectName, uid: Text) -> Self {
        Self { kind, namespace, name, uid }
    }

    pub fn object_name(&self) -> ObjectName {
        ObjectName { namespace: self.namespace.clone(), kind: self.kind, name: self.name.clone() }
    }
}

/// As kubectl takes it: `pod/web-7cc558855f-x2x9k`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.singular(), self.name)
    }
}
