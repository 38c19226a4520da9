//! Writing and watching through the API rather than kubectl.

use std::thread;

use serde_json::Value;

use crate::{
    namespace::Namespace,
    object::{Object, collection},
};

impl Namespace {
    /// Creates an object through the API, which is much cheaper than starting kubectl.
    #[track_caller]
    pub fn post(&self, manifest: &Value) -> Object {
        Object(self.api().post(&collection(manifest["kind"].as_str().expect("a kind"), &self.name), manifest).json())
    }

    /// How many objects of a kind there are, without reading them.
    #[track_caller]
    pub fn count(&self, kind: &str) -> u64 {
        let page = self.api().get(&format!("{}?limit=1", collection(kind, &self.name))).json();
        let listed = page["items"].as_array().map_or(0, Vec::len) as u64;
        listed + page["metadata"]["remainingItemCount"].as_u64().unwrap_or_default()
    }

    /// The watch events of these kinds since a resourceVersion. Takes a second.
    pub fn replay(&self, kinds: &[&str], since: &str) -> Vec<Value> {
        let path = |kind| format!("{}?watch=1&timeoutSeconds=1&resourceVersion={since}", collection(kind, &self.name));
        let lines: String = thread::scope(|scope| {
            let watches: Vec<_> = kinds.iter().map(|kind| scope.spawn(|| self.api().get(&path(kind)).body)).collect();
            watches.into_iter().map(|watch| watch.join().expect("a watch")).collect()
        });
        lines.lines().map(|line| serde_json::from_str(line).expect("a watch event")).collect()
    }
}
