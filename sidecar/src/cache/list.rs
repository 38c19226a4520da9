//! Filling the cache from one round of lists, for the commands that do not keep watching.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use revkeeper_inventory::{FamilyKey, Index, ownership::Catalog};
use revkeeper_policy::{
    model::{Kind, Object, ObjectName, Role, read::Placed},
    protocol::Observed,
    text::Text,
};

use super::{Cache, lister::Lister};
use crate::cluster::{Client, Error, OnPage, Relists, Scope};

/// A kind that may not be listed, and without which the rest can still be judged.
pub struct Gap {
    pub kind: Kind,
    pub refusal: Error,
}

impl Cache {
    /// Fills `index`, with Jobs and CronJobs too if that keeps them.
    ///
    /// With a `catalog`, every object that is read goes there too, whether or not a rule could look at it.
    pub async fn list(
        client: &Client,
        scopes: &[Scope],
        index: Index,
        mut catalog: Option<&mut Catalog>,
        progress: OnPage<'_>,
    ) -> Result<(Self, Vec<Gap>), Error> {
        let batch = if index.keeps_jobs() { &Kind::BATCH[..] } else { &[] };
        let mut cache = Self { index, observed: Observed::Once, ..Self::with_fault(scopes, None) };
        // Dependents first: an owner or adopter that is made meanwhile is then seen, rather than missed.
        let kinds = [&[Kind::Pod, Kind::ReplicaSet][..], &Kind::WORKLOADS, &[Kind::Service], batch].concat();
        let lists = Vec::from_iter(kinds.iter().flat_map(|kind| scopes.iter().map(|scope| (*kind, scope))));
        let mut relists = Relists::default();
        let outcomes = loop {
            let lister =
                Lister { client, index: Mutex::new(&mut cache.index), has_catalog: catalog.is_some(), progress };
            match lister.list_in_order(&lists).await {
                Err(error) if relists.allow(&error) => {}
                outcomes => break outcomes?,
            }
        };

        let mut gaps = Vec::new();
        for ((kind, scope), outcome) in lists.into_iter().zip(outcomes) {
            match (outcome, &mut catalog) {
                (Ok(records), Some(catalog)) => records.into_iter().for_each(|record| catalog.insert(record)),
                (Ok(_), None) => {}
                (Err(refusal), _) => {
                    // A workload that is left out makes its pods unknown. Services that are would pass for none.
                    if kind == Kind::Service
                        && let Some(watch) = cache.watches.get_mut(scope).and_then(|watches| watches.get_mut(&kind))
                    {
                        watch.fault = Some(refusal.to_string());
                    }
                    gaps.push(Gap { kind, refusal });
                }
            }
        }
        if let Some(catalog) = catalog {
            let whole = kinds.into_iter().filter(|kind| gaps.iter().all(|gap| gap.kind != *kind));
            whole.for_each(|kind| catalog.mark_whole(kind.into()));
        }
        Ok((cache, gaps))
    }

    /// Whatever a caller has read by itself.
    pub fn of_objects(objects: impl IntoIterator<Item = Placed>) -> Self {
        let mut cache = Self { observed: Observed::Once, ..Self::with_fault(&[None], None) };
        cache.index.keep_jobs();
        objects.into_iter().for_each(|placed| cache.index.load(placed));
        cache
    }

    /// Only these workloads and what they select, so that the cost does not grow with their namespaces. The objects
    /// in `also` are read too, whatever their labels.
    pub async fn of_workloads(client: &Client, workloads: &[FamilyKey], also: &[ObjectName]) -> Result<Self, Error> {
        let mut cache = Self::of_objects([]);
        let mut families = futures::stream::iter(workloads).map(|key| read_family(client, key)).buffered(8);
        while let Some(objects) = families.try_next().await? {
            objects.into_iter().for_each(|placed| cache.index.load(placed));
        }
        for ObjectName { namespace, kind, name } in also {
            if let Some(object) = client.get(*kind, namespace, name).await? {
                cache.index.load(Placed { namespace: namespace.clone(), object });
            }
        }
        Ok(cache)
    }

    /// Adds the Services beside workloads that [`Self::of_workloads`] has read, and the other workloads only if one of
    /// those Services could select them too.
    pub async fn add_services(&mut self, client: &Client, workloads: &[FamilyKey]) -> Result<(), Error> {
        let workloads = || workloads.iter().filter(|key| key.kind.role() == Role::Workload);
        for namespace in BTreeSet::from_iter(workloads().map(|key| &key.namespace)) {
            self.load(namespace, client.list_all(Kind::Service, namespace, "").await?);
            let has_foreign_pods = self.index.families_in(namespace).iter().any(|key| workloads().all(|it| it != key));
            let may_share = |key: &FamilyKey| {
                let family = self.index.snapshot(key, client.now(), self.coverage);
                let own = family.workload.map(|workload| workload.selector.match_labels).unwrap_or_default();
                family.routes.iter().any(|route| has_foreign_pods || !route.service.selector.includes(&own))
            };
            if workloads().filter(|key| key.namespace == *namespace).any(may_share) {
                for kind in Kind::WORKLOADS {
                    let others = client.list_all(kind, namespace, "").await?;
                    let is_new = |object: &Object| self.index.get(namespace, kind, &object.meta().name).is_none();
                    self.load(namespace, others.into_iter().filter(is_new).collect());
                }
            }
        }
        Ok(())
    }

    fn load(&mut self, namespace: &Text, objects: Vec<Object>) {
        objects.into_iter().for_each(|object| self.index.load(Placed { namespace: namespace.clone(), object }));
    }
}

async fn read_family(client: &Client, FamilyKey { namespace, kind, name }: &FamilyKey) -> Result<Vec<Placed>, Error> {
    let Some(Object::Workload(workload)) = client.get(*kind, namespace, name).await? else { return Ok(Vec::new()) };
    let mut objects = Vec::new();
    let mut labels = Some(workload.selector.to_string());
    if *kind == Kind::CronJob {
        let jobs = client.list_all(Kind::Job, namespace, "").await?.into_iter();
        let its_own = jobs.filter(|job| job.meta().controller().is_some_and(|owner| owner.uid == workload.meta.uid));
        let latest = its_own.max_by_key(|job| job.meta().created);
        labels = if let Some(Object::Workload(job)) = &latest { Some(job.selector.to_string()) } else { None };
        objects.extend(latest);
    }
    let Some(labels) = labels else {
        return Ok(vec![Placed { namespace: namespace.clone(), object: Object::Workload(workload) }]);
    };
    objects.extend(client.list_all(Kind::Pod, namespace, &labels).await?);
    if kind.uses_replica_sets() {
        objects.extend(client.list_all(Kind::ReplicaSet, namespace, &labels).await?);
    }
    objects.push(Object::Workload(workload));
    Ok(objects.into_iter().map(|object| Placed { namespace: namespace.clone(), object }).collect())
}
