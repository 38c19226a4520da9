//! Where a watch on ConfigMaps or Secrets starts, and whether its resourceVersions can be compared with those of pods.

use std::sync::OnceLock;

use revkeeper_policy::model::{ConfigKind, Kind};

use crate::cluster::{Call, Client, Error, Metadata, Resource, watch::Feed};

/// Changes from now on, as metadata.
#[derive(Clone, Copy)]
pub struct Changes<'a> {
    pub kind: ConfigKind,
    pub etcd: &'a Etcd,
    /// One in which pods may be listed.
    pub namespace: &'a str,
}

/// The etcd that has one kind of config. A very large cluster gives pods one of their own, with its own counter.
#[derive(Default)]
pub struct Etcd {
    has_pods_too: OnceLock<bool>,
}

impl Etcd {
    /// False until that is known.
    pub fn has_pods_too(&self) -> bool {
        self.has_pods_too.get() == Some(&true)
    }
}

impl Feed for Changes<'_> {
    type Item = Metadata;

    fn call<'a>(self, verb: &'static str, namespace: Option<&'a str>) -> Call<'a> {
        Call::new(verb, Resource::from(self.kind), namespace).metadata_only()
    }

    /// A list has its etcd's revision. So with one etcd, this one's lies between those of two lists of pods around it.
    async fn list(
        self,
        client: &Client,
        namespace: Option<&str>,
        _: impl FnMut(Vec<Metadata>) + Send,
    ) -> Result<String, Error> {
        let of_config = client.latest_version(self.call("list", namespace));
        if self.etcd.has_pods_too.get().is_some() {
            return of_config.await;
        }
        let of_pods = || client.latest_version(Call::new("list", Kind::Pod, Some(self.namespace)).metadata_only());
        let (before, version, after) = (of_pods().await?, of_config.await?, of_pods().await?);
        let numbers = [&before, &version, &after].map(|version| version.parse::<u64>().ok());
        self.etcd.has_pods_too.get_or_init(|| numbers[0].is_some() && numbers.is_sorted());
        Ok(version)
    }

    fn decode(self, json: &[u8]) -> serde_json::Result<(Metadata, String)> {
        Metadata::versioned(json)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cluster::fake::Fake;

    #[tokio::test]
    async fn config_shares_an_etcd_with_pods_only_if_its_version_lies_among_theirs() {
        for (of_pods, is_shared) in [("9", true), ("8", false), ("10", false), ("opaque", false)] {
            let (server, etcd) = (Fake::default(), Etcd::default());
            server.0.lock().refusals.push((
                "GET pods",
                200,
                json!({"metadata": {"resourceVersion": of_pods}, "items": []}),
            ));
            let changes = Changes { kind: ConfigKind::Secret, etcd: &etcd, namespace: "shop" };
            assert_eq!(changes.list(&server.client(), Some("shop"), drop).await.unwrap(), "9");
            assert_eq!(etcd.has_pods_too(), is_shared, "{of_pods}");
        }
    }
}
