//! Reading nodes, for whether they are cordoned.

use revkeeper_policy::model::Node;

use super::{Call, Client, Error, Resource, client::BRIEF_RETRY_WINDOW, watch::Feed};

/// Most of a node is its list of images, so 500 of them would be several megabytes.
const PAGE_SIZE: usize = 100;

#[derive(Clone, Copy)]
pub struct Nodes;

impl Feed for Nodes {
    type Item = Node;

    fn call<'a>(self, verb: &'static str, _: Option<&'a str>) -> Call<'a> {
        Call::new(verb, Resource { api_version: "v1", plural: "nodes".into() }, None)
    }

    /// They come all at once.
    async fn list(
        self,
        client: &Client,
        _: Option<&str>,
        mut take: impl FnMut(Vec<Node>) + Send,
    ) -> Result<String, Error> {
        let (nodes, version) = client.pick(self.call("list", None).query("limit", PAGE_SIZE), Some).await?;
        take(nodes);
        Ok(version)
    }

    fn decode(self, json: &[u8]) -> serde_json::Result<(Node, String)> {
        let node: Node = serde_json::from_slice(json)?;
        let version = node.resource_version.to_string();
        Ok((node, version))
    }
}

impl Client {
    /// `None` only if the API server says that there is no such node.
    pub async fn node(&self, name: &str) -> Result<Option<Node>, Error> {
        match self.read(&Nodes.call("get", None).name(name).retry_within(BRIEF_RETRY_WINDOW)).await {
            Err(error) if error.shows_absent(name) => Ok(None),
            node => node.map(Some),
        }
    }

    pub async fn nodes(&self) -> Result<Vec<Node>, Error> {
        let mut all = Vec::new();
        Nodes.list(self, None, |nodes| all = nodes).await.map(|_| all)
    }
}
