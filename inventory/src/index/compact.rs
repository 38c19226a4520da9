//! What lets 150,000 pods fit: a small form for the ordinary ones, and one copy of each label key and value.

use std::{collections::HashSet, num::NonZeroU64, sync::Arc};

use revkeeper_policy::{
    model::{Labels, Meta, Object, OwnerRef, Phase, Pod},
    text::Text,
    time::Time,
};
use uuid::Uuid;

pub enum StoredPod {
    /// Owned, running and ready, with nothing else to say: nearly every pod.
    Serving {
        uid: Uuid,
        version: u64,
        created_version: Option<NonZeroU64>,
        /// In Unix seconds.
        created: u32,
        since: u32,
        labels: Labels,
        owners: Arc<[OwnerRef]>,
        node: Option<Text>,
    },
    Whole(Box<Pod>),
}

impl StoredPod {
    pub fn new(pod: Pod) -> Self {
        // Tried rather than assumed, so that nothing is lost when a pod gains a field.
        Self::small(&pod).filter(|small| small.pod(&pod.meta.name) == pod).unwrap_or_else(|| Self::Whole(pod.into()))
    }

    fn small(Pod { meta, since, created_version, node, .. }: &Pod) -> Option<Self> {
        let seconds = |time: Option<Time>| time?.unix().try_into().ok();
        meta.controller()?;
        Some(Self::Serving {
            uid: meta.uid.parse().ok()?,
            version: meta.resource_version.parse().ok()?,
            created_version: *created_version,
            created: seconds(meta.created)?,
            since: seconds(*since)?,
            labels: meta.labels.clone(),
            owners: meta.owners.clone(),
            node: node.clone(),
        })
    }

    pub fn pod(&self, name: &Text) -> Pod {
        match self {
            Self::Whole(pod) => (**pod).clone(),
            Self::Serving { uid, version, created_version, created, since, labels, owners, node } => {
                let [created, since] = [created, since].map(|seconds| Some(Time::from_unix((*seconds).into())));
                let meta = Meta {
                    name: name.clone(),
                    uid: uid.hyphenated().encode_lower(&mut Uuid::encode_buffer()).into(),
                    resource_version: version.to_string().into(),
                    created,
                    labels: labels.clone(),
                    owners: owners.clone(),
                    ..Meta::default()
                };
                Pod {
                    meta,
                    phase: Phase::Running,
                    ready: true,
                    since,
                    node: node.clone(),
                    created_version: *created_version,
                    ..Pod::default()
                }
            }
        }
    }

    /// Always there for a pod without a controller.
    pub fn whole(&self) -> Option<&Pod> {
        if let Self::Whole(pod) = self { Some(pod) } else { None }
    }

    pub fn node(&self) -> Option<&Text> {
        match self {
            Self::Serving { node, .. } => node.as_ref(),
            Self::Whole(pod) => pod.node.as_ref(),
        }
    }

    /// What it is likely to have in common with its siblings.
    pub fn common(&self) -> (&Labels, &Arc<[OwnerRef]>) {
        match self {
            Self::Serving { labels, owners, .. } => (labels, owners),
            Self::Whole(pod) => (&pod.meta.labels, &pod.meta.owners),
        }
    }
}

/// The label keys and values, and the names of nodes, that are in use.
#[derive(Default)]
pub struct Interner(HashSet<Text>);

impl Interner {
    /// Pods are left out: nearly all take a sibling's labels whole.
    pub fn share_in(&mut self, object: &mut Object) {
        let all = match object {
            Object::Workload(it) => vec![&mut it.meta.labels, &mut it.pod_labels, &mut it.selector.match_labels],
            Object::ReplicaSet(it) => vec![&mut it.meta.labels, &mut it.pod_labels, &mut it.selector.match_labels],
            Object::Service(it) => vec![&mut it.selector],
            Object::Pod(_) => Vec::new(),
        };
        all.into_iter().for_each(|labels| self.share(labels));
    }

    pub fn share(&mut self, labels: &mut Labels) {
        if !labels.is_empty() {
            *labels = labels.iter().map(|(key, value)| (self.intern(key), self.intern(value))).collect();
        }
    }

    pub fn intern(&mut self, text: &Text) -> Text {
        if let Some(known) = self.0.get(text) {
            return known.clone();
        }
        // Before growing, drop what no object holds any more, and leave room so that this stays rare.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|text| Arc::strong_count(text) > 1);
            self.0.reserve(self.0.len() / 2);
        }
        self.0.insert(text.clone());
        text.clone()
    }
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::model::{Kind, read};
    use serde_json::{Value, json};

    use super::*;

    const UID: &str = "0b1f6c1e-52a7-4d0c-9d53-7e4a8c2f10aa";

    type Change = fn(&mut Value);

    fn pod(change: Change) -> Pod {
        let owner =
            json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true});
        let time = "2026-01-31T09:30:00Z";
        let mut pod = json!({
            "metadata": {"name": "a", "uid": UID, "resourceVersion": "3", "creationTimestamp": time, "ownerReferences": [owner]},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": time}]},
        });
        change(&mut pod);
        let Object::Pod(pod) = read::object(Kind::Pod, pod).unwrap().object else { panic!("not a pod") };
        pod
    }

    #[test]
    fn only_an_ordinary_pod_is_stored_small_and_every_pod_comes_back_the_same() {
        let cases: [(bool, Change); 10] = [
            (true, |_| {}),
            (false, |pod| pod["metadata"]["labels"] = json!({"revkeeper/keep": "true"})),
            (false, |pod| pod["metadata"]["deletionTimestamp"] = json!("2026-02-01T00:00:00Z")),
            (false, |pod| pod["metadata"]["creationTimestamp"] = Value::Null),
            (false, |pod| pod["metadata"]["ownerReferences"] = Value::Null),
            (false, |pod| pod["metadata"]["uid"] = json!("no UUID")),
            (false, |pod| pod["metadata"]["uid"] = UID.to_uppercase().into()),
            (false, |pod| pod["metadata"]["resourceVersion"] = json!("03")),
            (false, |pod| pod["metadata"]["creationTimestamp"] = json!("2200-01-01T00:00:00Z")),
            (false, |pod| pod["status"]["phase"] = json!("Failed")),
        ];
        for (is_small, change) in cases {
            let (pod, stored) = (pod(change), StoredPod::new(pod(change)));
            assert_eq!((stored.whole().is_none(), stored.pod(&pod.meta.name)), (is_small, pod));
        }
    }

    #[test]
    fn words_that_nothing_holds_are_dropped() {
        let mut interner = Interner::default();
        let held = interner.intern(&"app".into());
        for revision in 0..10_000 {
            interner.intern(&revision.to_string().into());
        }
        assert!(interner.0.len() < 10 && Arc::ptr_eq(&held, &interner.intern(&"app".into())));
    }
}
