//! What is on one node, for `status --node` and `restart --node`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{Kind, Node, Object, OwnerRef, Pod, read::Placed},
    text::{Text, nearest},
};
use revkeeper_sidecar::{
    cache::Cache,
    cluster::{Call, Client, Scope},
    config::DigestKey,
};

use super::source;
use crate::{failure::bad_input, listing::Listing};

const READS_AT_ONCE: usize = 8;

pub struct OnNode {
    /// It has the Deployments and StatefulSets in `workloads`, with all their pods.
    pub found: Listing,
    pub workloads: Vec<FamilyKey>,
    /// The other live pods, of which those with one controller are together.
    pub others: Vec<Group>,
}

pub struct Group {
    pub namespace: Text,
    pub pods: Vec<Pod>,
}

impl Group {
    /// Of the live ones among these pods, each of which comes with its namespace.
    pub fn all(pods: Vec<(Text, Pod)>) -> Vec<Self> {
        let mut groups = BTreeMap::<(Text, Text), Vec<Pod>>::new();
        for (namespace, pod) in pods.into_iter().filter(|(_, pod)| pod.is_live()) {
            let uid = real_controller(&pod).map_or(&pod.meta.uid, |controller| &controller.uid).clone();
            groups.entry((namespace, uid)).or_default().push(pod);
        }
        groups.into_iter().map(|((namespace, _), pods)| Self { namespace, pods }).collect()
    }

    pub fn controller(&self) -> Option<&OwnerRef> {
        self.pods.first()?.meta.controller()
    }

    /// The kind and name of its controller, or else of its one pod.
    pub fn subject(&self) -> (Text, Text) {
        let own = || ("Pod".into(), self.pods.first().map(|pod| pod.meta.name.clone()).unwrap_or_default());
        let controller = self.pods.first().and_then(real_controller);
        controller.map_or_else(own, |owner| (owner.kind.clone(), owner.name.clone()))
    }
}

/// A static pod names its node as its controller.
fn real_controller(pod: &Pod) -> Option<&OwnerRef> {
    pod.meta.controller().filter(|controller| &*controller.kind != "Node")
}

/// The error names a node that may have been meant.
pub async fn find(client: &Client, name: &str) -> Result<Node> {
    if let Some(node) = client.node(name).await? {
        return Ok(node);
    }
    let nodes = client.nodes().await.unwrap_or_default();
    let hint = nearest(name, nodes.iter().map(|node| &*node.name)).map(|near| format!("; did you mean {near}?"));
    Err(bad_input(format!("there is no node {name}{}", hint.unwrap_or_default())))
}

/// Its cost follows the pods on the node, and not the size of the cluster.
pub async fn read(client: &Client, node: &Node, scopes: &[Scope], key: DigestKey) -> Result<OnNode> {
    let mut pods = Vec::new();
    for scope in scopes {
        let call = Call::new("list", Kind::Pod, scope.as_deref())
            .query("fieldSelector", format!("spec.nodeName={}", node.name));
        for Placed { namespace, object } in client.gather(Kind::Pod, call).await? {
            if let Object::Pod(pod) = object {
                pods.push((namespace, pod));
            }
        }
    }
    let groups = Group::all(pods);
    let with_workload = async |group: Group| anyhow::Ok((workload_of(client, &group).await?, group));
    let groups: Vec<_> = futures::stream::iter(groups).map(with_workload).buffered(READS_AT_ONCE).try_collect().await?;

    let keys = Vec::from_iter(BTreeSet::from_iter(groups.iter().filter_map(|(key, _)| key.clone())));
    let mut cache = Cache::of_workloads(client, &keys, &[]).await?;
    source::check_namespaces(client, scopes, &cache.index).await?;
    cache.index.add_nodes([node.clone()]);
    let exists = |key: &FamilyKey| cache.index.get(&key.namespace, key.kind, &key.name).is_some();
    let others =
        groups.into_iter().filter(|(key, _)| !key.as_ref().is_some_and(exists)).map(|(_, group)| group).collect();
    let workloads = keys.into_iter().filter(exists).collect();
    Ok(OnNode { found: Listing::live(client, cache, key), workloads, others })
}

async fn workload_of(client: &Client, group: &Group) -> Result<Option<FamilyKey>> {
    let key = |kind, name: &Text| FamilyKey { namespace: group.namespace.clone(), kind, name: name.clone() };
    let Some(controller) = group.controller() else { return Ok(None) };
    Ok(match controller.known_kind() {
        Some(Kind::ReplicaSet) => {
            let set = client.get(Kind::ReplicaSet, &group.namespace, &controller.name).await?;
            set.and_then(|set| Some(key(Kind::Deployment, set.meta().controller_name(Kind::Deployment)?)))
        }
        Some(kind @ (Kind::Deployment | Kind::StatefulSet)) => Some(key(kind, &controller.name)),
        _ => None,
    })
}
