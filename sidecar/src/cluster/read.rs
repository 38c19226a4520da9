//! Getting and listing slim objects. Both are consistent reads: they see every write that finished before them.

use bytes::Bytes;
use revkeeper_inventory::protobuf;
use revkeeper_policy::{
    model::{Kind, Object, OwnerRef},
    wire::{self, Placed},
};
use serde::{Deserialize, Deserializer, de, de::DeserializeOwned};

use super::{Call, Client, Error};

/// A page of real pods is about 5 MB.
pub(super) const PAGE_SIZE: usize = 500;

impl Client {
    /// `None` only if the API server says that there is no such object.
    pub async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Object>, Error> {
        let call = Call::new("get", kind, Some(namespace)).name(name);
        match self.send(&call).await {
            Ok(json) => wire::from_json(kind, &json).map(|found| Some(found.object)).map_err(|e| call.unreadable(e)),
            Err(error) if error.shows_absent(name) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether a live read shows this owner absent, or with another UID. An owner that cannot be looked up is not.
    pub async fn is_gone(&self, namespace: &str, owner: &OwnerRef) -> Result<bool, Error> {
        let Some(kind) = owner.readable_kind() else { return Ok(false) };
        let found = self.get(kind, namespace, &owner.name).await?;
        Ok(found.is_none_or(|found| !found.meta().uid.is_empty() && found.meta().uid != owner.uid))
    }

    /// Hands the objects over a page at a time, and returns the resourceVersion to watch from.
    pub async fn list(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        labels: &str,
        take: impl FnMut(Vec<Placed>),
    ) -> Result<String, Error> {
        let decode = move |body: &Bytes| {
            if kind == Kind::Pod && protobuf::is_protobuf(body) {
                return protobuf::pod_page(body)?.pods();
            }
            de::DeserializeSeed::deserialize(PageOf(kind), &mut serde_json::Deserializer::from_slice(body))
                .map_err(|error| error.to_string())
        };
        let call = Call::new("list", kind, namespace).query("labelSelector", labels);
        // Templates stay JSON, so that fields newer than this program count towards their digests.
        self.pages(if kind == Kind::Pod { call.prefer_protobuf() } else { call }, decode, take).await
    }

    /// The same for objects that have no slim form.
    pub async fn each<T: DeserializeOwned + Send + 'static>(
        &self,
        call: Call<'_>,
        mut take: impl FnMut(T),
    ) -> Result<String, Error> {
        let decode = |json: &Bytes| {
            let Page { items, .. } = serde_json::from_slice(json).map_err(|error| error.to_string())?;
            Ok(items.unwrap_or_default())
        };
        self.pages(call, decode, |page| page.into_iter().for_each(&mut take)).await
    }

    /// The resourceVersion from which a watch shows only what happens from now on.
    pub async fn latest_version(&self, list: Call<'_>) -> Result<String, Error> {
        let call = list.query("limit", 1);
        self.page(&call).await.map(|(metadata, _)| metadata.resource_version)
    }

    async fn page(&self, call: &Call<'_>) -> Result<(ListMeta, Bytes), Error> {
        let body = self.send(call).await?;
        let metadata = if protobuf::is_protobuf(&body) {
            protobuf::pod_page(&body)
                .map(|page| ListMeta { resource_version: page.resource_version, r#continue: page.next })
        } else {
            let page = serde_json::from_slice::<Page<de::IgnoredAny>>(&body);
            page.map(|page| page.metadata).map_err(|error| error.to_string())
        };
        Ok((metadata.map_err(|error| call.unreadable(error))?, body))
    }

    /// Each page is decoded while the API server makes the next.
    async fn pages<T: Send + 'static>(
        &self,
        list: Call<'_>,
        decode: impl Fn(&Bytes) -> Result<Vec<T>, String> + Copy + Send + 'static,
        mut take: impl FnMut(Vec<T>),
    ) -> Result<String, Error> {
        let list = list.query("limit", PAGE_SIZE);
        let (mut metadata, mut body) = self.page(&list).await?;
        while !metadata.r#continue.is_empty() {
            let items = tokio::task::spawn_blocking(move || decode(&body));
            (metadata, body) = self.page(&list.clone().query("continue", &metadata.r#continue)).await?;
            take(items.await.unwrap_or_else(|error| Err(error.to_string())).map_err(|error| list.unreadable(error))?);
        }
        take(decode(&body).map_err(|error| list.unreadable(error))?);
        Ok(metadata.resource_version)
    }

    pub async fn list_all(&self, kind: Kind, namespace: &str, labels: &str) -> Result<Vec<Object>, Error> {
        let mut all = Vec::new();
        self.list(kind, Some(namespace), labels, |page| all.extend(page.into_iter().map(|item| item.object))).await?;
        Ok(all)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListMeta {
    resource_version: String,
    #[serde(default)]
    r#continue: String,
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: ListMeta,
    items: Option<Vec<T>>,
}

/// A list's items name no kind, so that has to be carried down to them.
struct PageOf(Kind);
struct ItemsOf(Kind);
struct ItemOf(Kind);

impl<'de> de::DeserializeSeed<'de> for PageOf {
    type Value = Vec<Placed>;
    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        input.deserialize_map(self)
    }
}

impl<'de> de::Visitor<'de> for PageOf {
    type Value = Vec<Placed>;
    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list")
    }
    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut items = None;
        while let Some(key) = map.next_key::<&str>()? {
            match key {
                "items" => items = Some(map.next_value_seed(ItemsOf(self.0))?),
                _ => drop(map.next_value::<de::IgnoredAny>()?),
            }
        }
        items.ok_or_else(|| de::Error::custom("it is not a list"))
    }
}

impl<'de> de::DeserializeSeed<'de> for ItemsOf {
    type Value = Vec<Placed>;
    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for ItemsOf {
    type Value = Vec<Placed>;
    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list's items")
    }
    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }
    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(ItemOf(self.0)).transpose()).collect()
    }
}

impl<'de> de::DeserializeSeed<'de> for ItemOf {
    type Value = Placed;
    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Placed, D::Error> {
        wire::read(self.0, input)
    }
}
