//! Getting and listing slim objects. Both are consistent reads: they see every write that finished before them.
//!
//! An object that cannot be decoded is no error. It comes marked as unreadable.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use revkeeper_inventory::protobuf;
use revkeeper_policy::model::{
    Kind, Object, OwnerRef,
    read::{Placed, lenient},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{Call, Client, Error, Metadata, Partial, Relists, client::BRIEF_RETRY_WINDOW};

/// A page of real pods is about 5 MB.
pub(super) const PAGE_SIZE: usize = 500;
const GETS_AT_ONCE: usize = 16;

impl Client {
    /// `None` only if the API server says that there is no such object.
    pub async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Object>, Error> {
        let call = Call::new("get", kind, Some(namespace)).name(name).retry_within(BRIEF_RETRY_WINDOW);
        match self.send(&call).await {
            Ok(json) => lenient::from_json(kind, &json).map(|found| Some(found.object)).map_err(|e| call.unreadable(e)),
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

    /// Hands the objects over a page at a time, and returns the resourceVersion to watch from. One may come twice.
    /// If the listing expires midway, it is for the caller to start again: see [`Relists`].
    pub async fn list(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        labels: &str,
        mut take: impl FnMut(Vec<Placed>),
    ) -> Result<String, Error> {
        let list = in_best_form(kind, Call::new("list", kind, namespace).query("labelSelector", labels));
        if kind != Kind::Pod {
            return self.pages(list, "", move |body| slim_page(kind, body), take).await;
        }
        let (ListMeta { resource_version, r#continue: mut next }, body) =
            self.page(&list.clone().query("limit", PAGE_SIZE)).await?;
        take(slim_page(kind, &body).map_err(|error| list.unreadable(error))?);
        if !next.is_empty() && protobuf::is_protobuf(&body) {
            next = self.large_pages(&list, next, &mut take).await;
        }
        if !next.is_empty() {
            self.pages(list, &next, move |body| slim_page(kind, body), take).await?;
        }
        Ok(resource_version)
    }

    /// All the objects of one whole listing.
    pub async fn gather(&self, kind: Kind, list: Call<'_>) -> Result<Vec<Placed>, Error> {
        let mut relists = Relists::default();
        loop {
            let mut all = Vec::new();
            match self
                .pages(in_best_form(kind, list.clone()), "", move |body| slim_page(kind, body), |page| all.extend(page))
                .await
            {
                Err(error) if relists.allow(&error) => {}
                outcome => return outcome.map(|_| all),
            }
        }
    }

    /// For objects that have no slim form: what `choose` makes of each in one whole listing, and the resourceVersion.
    pub async fn pick<T: DeserializeOwned + Send + 'static, U>(
        &self,
        list: Call<'_>,
        choose: impl Fn(T) -> Option<U>,
    ) -> Result<(Vec<U>, String), Error> {
        let decode = |json: &Bytes| {
            let Page { items } = serde_json::from_slice(json).map_err(|error| error.to_string())?;
            Ok(items.unwrap_or_default())
        };
        let mut relists = Relists::default();
        loop {
            let mut all = Vec::new();
            match self.pages(list.clone(), "", decode, |page| all.extend(page.into_iter().filter_map(&choose))).await {
                Err(error) if relists.allow(&error) => {}
                outcome => return outcome.map(|version| (all, version)),
            }
        }
    }

    /// Hands each object over once the listing is whole, and returns the resourceVersion to watch from.
    pub async fn each<T: DeserializeOwned + Send + 'static>(
        &self,
        call: Call<'_>,
        take: impl FnMut(T),
    ) -> Result<String, Error> {
        let (all, version) = self.pick(call, Some).await?;
        all.into_iter().for_each(take);
        Ok(version)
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
            serde_json::from_slice(&body).map(|Head { metadata }| metadata).map_err(|error| error.to_string())
        };
        Ok((metadata.map_err(|error| call.unreadable(error))?, body))
    }

    /// Each page is decoded while the API server makes the next.
    async fn pages<T: Send + 'static>(
        &self,
        list: Call<'_>,
        from: &str,
        decode: impl Fn(&Bytes) -> Result<Vec<T>, String> + Copy + Send + 'static,
        mut take: impl FnMut(Vec<T>),
    ) -> Result<String, Error> {
        let list = if list.has_query("limit") { list } else { list.query("limit", PAGE_SIZE) };
        let (mut metadata, mut body) = self.page(&list.clone().query("continue", from)).await?;
        while !metadata.r#continue.is_empty() {
            let items = tokio::task::spawn_blocking(move || decode(&body));
            (metadata, body) = self.page(&list.clone().query("continue", &metadata.r#continue)).await?;
            take(items.await.unwrap_or_else(|error| Err(error.to_string())).map_err(|error| list.unreadable(error))?);
        }
        take(decode(&body).map_err(|error| list.unreadable(error))?);
        Ok(metadata.resource_version)
    }

    /// For evidence, which goes stale, so it is retried only briefly. Siblings are much alike, and compress well.
    pub async fn list_all(&self, kind: Kind, namespace: &str, labels: &str) -> Result<Vec<Object>, Error> {
        let call = Call::new("list", kind, Some(namespace)).query("labelSelector", labels);
        let all = self.gather(kind, call.compressed().retry_within(BRIEF_RETRY_WINDOW)).await?;
        Ok(all.into_iter().map(|placed| placed.object).collect())
    }

    /// All of a kind in a namespace, as they are now. It lists only their metadata, and fetches just those objects that
    /// `cached` does not have at the same resourceVersion.
    pub async fn refresh_all(
        &self,
        kind: Kind,
        namespace: &str,
        cached: impl Fn(&str) -> Option<Object>,
    ) -> Result<Vec<Object>, Error> {
        let list = Call::new("list", kind, Some(namespace)).metadata_only().compressed();
        let (listed, _) =
            self.pick(list.retry_within(BRIEF_RETRY_WINDOW), |Partial { metadata }| Some(metadata)).await?;
        let (mut objects, mut changed) = (Vec::new(), Vec::new());
        for Metadata { name, uid, resource_version, .. } in listed {
            match cached(&name) {
                Some(object) if object.meta().uid == uid && object.meta().resource_version == resource_version => {
                    objects.push(object);
                }
                _ => changed.push(name),
            }
        }
        let fetches = Vec::from_iter(changed.iter().map(|name| self.get(kind, namespace, name)));
        let fetched: Vec<_> = futures::stream::iter(fetches).buffer_unordered(GETS_AT_ONCE).try_collect().await?;
        objects.extend(fetched.into_iter().flatten());
        Ok(objects)
    }
}

/// Templates stay JSON, so that fields newer than this program count towards their digests.
fn in_best_form(kind: Kind, list: Call<'_>) -> Call<'_> {
    if kind == Kind::Pod { list.prefer_protobuf() } else { list }
}

fn slim_page(kind: Kind, body: &Bytes) -> Result<Vec<Placed>, String> {
    if kind == Kind::Pod && protobuf::is_protobuf(body) {
        return protobuf::pod_page(body)?.pods();
    }
    slim_json_page(kind, body).map_err(|error| error.to_string())
}

fn slim_json_page(kind: Kind, body: &[u8]) -> serde_json::Result<Vec<Placed>> {
    let Page::<&RawValue> { items } = serde_json::from_slice(body)?;
    items.into_iter().flatten().map(|item| lenient::from_json(kind, item.get().as_bytes())).collect()
}

#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
struct Page<T> {
    /// It may be null, but an answer without it must not pass for an empty list.
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<T>>,
}

#[derive(Deserialize)]
struct Head {
    metadata: ListMeta,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListMeta {
    resource_version: String,
    #[serde(default)]
    r#continue: String,
}
