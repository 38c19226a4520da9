//! Lists that show ever later moments, and yet arrive side by side.
//!
//! All pages of a list show the moment of its first. So the next list can begin as soon as that page has come.

use futures::{channel::oneshot, future::try_join_all};
use parking_lot::Mutex;
use revkeeper_inventory::{Index, ownership::Record};
use revkeeper_policy::model::{Kind, Role, read::Placed};
use tokio::sync::Semaphore;

use crate::cluster::{Client, Error, OnPage, Scope};

/// Each holds a page or two in memory.
const LISTS_AT_ONCE: usize = 2;

pub struct Lister<'a> {
    pub client: &'a Client,
    pub index: Mutex<&'a mut Index>,
    pub has_catalog: bool,
    pub progress: OnPage<'a>,
}

/// The records for a catalog, or the refusal of a kind that can be done without.
type Outcome = Result<Vec<Record>, Error>;

impl Lister<'_> {
    /// If one list expires, all have to be made again, or a later one would show an earlier moment.
    pub async fn list_in_order(&self, lists: &[(Kind, &Scope)]) -> Result<Vec<Outcome>, Error> {
        let (slots, mut last) = (&Semaphore::new(LISTS_AT_ONCE), None);
        let each = lists.iter().map(|&(kind, scope)| {
            let (begun, has_begun) = oneshot::channel::<()>();
            let before = last.replace(has_begun);
            async move {
                if let Some(before) = before {
                    _ = before.await;
                }
                let _slot = slots.acquire().await;
                let is_optional = kind == Kind::Service || kind.controls_pods_directly() || kind.role() == Role::Batch;
                match self.list(kind, scope, begun).await {
                    Err(refusal @ Error::Forbidden { .. }) if is_optional => Ok(Err(refusal)),
                    outcome => outcome.map(Ok),
                }
            }
        });
        try_join_all(Vec::from_iter(each)).await
    }

    /// `begun` is dropped at the first page. Nothing stays in the index from an earlier try.
    async fn list(&self, kind: Kind, scope: &Scope, begun: oneshot::Sender<()>) -> Outcome {
        let (listing, mut records, mut begun) = (self.index.lock().begin_listing(), Vec::new(), Some(begun));
        let plural = kind.plural();
        let insert = |page: Vec<Placed>| {
            begun.take();
            (self.progress)(page.len(), &plural);
            if self.has_catalog {
                records.extend(page.iter().map(|placed| Record::of(placed, None)));
            }
            let mut index = self.index.lock();
            page.into_iter().for_each(|placed| index.load(placed));
        };
        self.client.list(kind, scope.as_deref(), "", insert).await?;
        self.index.lock().end_listing(listing, kind, scope.as_deref());
        Ok(records)
    }
}
