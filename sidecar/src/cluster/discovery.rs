//! Every kind that the garbage collector looks after in a namespace, and the metadata of its objects.

use std::collections::HashSet;

use futures::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResource, APIResourceList};
use revkeeper_inventory::ownership::{Catalog, Other, Record, Type};
use revkeeper_policy::model::Kind;
use serde::{Deserialize, de::DeserializeOwned};

use super::{Call, Client, Error, OnPage, Relists, Scope, read::PAGE_SIZE};

const AT_ONCE: usize = 8;

/// A kind that the API server serves.
struct Served {
    api_version: String,
    resource: APIResource,
}

#[derive(Deserialize)]
struct Page {
    metadata: Position,
    items: Option<Vec<Other>>,
}

#[derive(Deserialize)]
struct Position {
    r#continue: Option<String>,
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

impl Served {
    fn of(&self) -> Type {
        Type::new(&self.api_version, &self.resource.kind)
    }

    fn is_collected(&self) -> bool {
        let can = |verb| self.resource.verbs.iter().any(|it| it == verb);
        self.resource.namespaced && !self.resource.name.contains('/') && can("list") && can("delete")
    }

    /// As kubectl and RBAC errors have it: `cronjobs.batch`.
    fn title(&self) -> String {
        format!("{}.{}", self.resource.name, self.of().group).trim_end_matches('.').into()
    }
}

impl Client {
    /// Also gives the kinds and API groups that could not be read, which may hide dependents.
    pub async fn catalog(&self, scopes: &[Scope]) -> Result<(Catalog, Vec<String>), Error> {
        self.catalog_with_progress(scopes, &|_, _| {}).await
    }

    pub async fn catalog_with_progress(
        &self,
        scopes: &[Scope],
        progress: OnPage<'_>,
    ) -> Result<(Catalog, Vec<String>), Error> {
        let (served, mut unread) = self.discover().await?;
        let mut catalog = Catalog::default();
        let list = async |served| (served, self.records(served, scopes, progress).await);
        let mut lists = futures::stream::iter(&served).map(list).buffered(AT_ONCE);
        while let Some((served, records)) = lists.next().await {
            served
                .resource
                .short_names
                .iter()
                .flatten()
                .chain([&served.resource.name])
                .for_each(|name| catalog.alias(name, served.of()));
            match records {
                Ok(records) => {
                    records.into_iter().for_each(|record| catalog.insert(record));
                    catalog.mark_whole(served.of());
                }
                Err(error @ (Error::Unauthorized { .. } | Error::Unreachable { .. })) => return Err(error),
                Err(_) => unread.push(served.title()),
            }
        }
        unread.sort();
        Ok((catalog, unread))
    }

    async fn discover(&self) -> Result<(Vec<Served>, Vec<String>), Error> {
        // kube's own discovery stops at the first group that is down, and drops the short names.
        let APIGroupList { groups } = self.read(&Call::under("get", "/apis", "", None)).await?;
        let versions = groups.into_iter().flat_map(|group| group.versions).map(|version| version.group_version);
        let ask = async |version: String| {
            let found = self.read::<APIResourceList>(&Call::under("get", &root(&version), "", None)).await;
            (version, found)
        };
        let mut answers = futures::stream::iter(["v1".into()].into_iter().chain(versions)).map(ask).buffered(AT_ONCE);
        let (mut served, mut unread, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        while let Some((version, answer)) = answers.next().await {
            // An aggregated API that is down, such as metrics, must not stop the rest.
            let Ok(APIResourceList { resources, .. }) = answer else {
                unread.push(version);
                continue;
            };
            let resources = resources.into_iter().map(|resource| Served { api_version: version.clone(), resource });
            served.extend(resources.filter(|it| it.is_collected() && seen.insert(it.of())));
        }
        Ok((served, unread))
    }

    async fn records(&self, served: &Served, scopes: &[Scope], progress: OnPage<'_>) -> Result<Vec<Record>, Error> {
        let mut relists = Relists::default();
        loop {
            match self.list_records(served, scopes, progress).await {
                Err(error) if relists.allow(&error) => {}
                outcome => return outcome,
            }
        }
    }

    async fn list_records(
        &self,
        served: &Served,
        scopes: &[Scope],
        progress: OnPage<'_>,
    ) -> Result<Vec<Record>, Error> {
        let (of, root) = (served.of(), root(&served.api_version));
        let mut records = Vec::new();
        for scope in scopes {
            // Whether a pod is live is not in its metadata.
            if of.is(Kind::Pod) {
                let take = |page: Vec<_>| {
                    progress(page.len(), &served.resource.name);
                    records.extend(page.iter().map(|placed| Record::of(placed, None)));
                };
                self.list(Kind::Pod, scope.as_deref(), "", take).await?;
                continue;
            }
            let mut next = Some(String::new());
            while let Some(position) = next {
                let call = Call::under("list", &root, &served.resource.name, scope.as_deref()).metadata_only();
                let page: Page = self.read(&call.query("limit", PAGE_SIZE).query("continue", position)).await?;
                let items = page.items.unwrap_or_default();
                progress(items.len(), &served.resource.name);
                records.extend(items.into_iter().filter_map(|item| Record::other(of.clone(), item)));
                next = page.metadata.r#continue.filter(|position| !position.is_empty());
            }
        }
        Ok(records)
    }

    /// A parser's message can quote its input, so only the place is passed on.
    pub async fn read<T: DeserializeOwned>(&self, call: &Call<'_>) -> Result<T, Error> {
        let json = self.send(call).await?;
        serde_json::from_slice(&json)
            .map_err(|error| call.unreadable(format!("unexpected at column {}", error.column())))
    }
}
