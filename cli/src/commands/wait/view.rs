//! What one round reads: the objects that are followed, and no more around them than their judgement needs.
//!
//! Each kind takes one watch in a namespace, however many objects are followed.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use revkeeper_policy::{
    model::{Kind, Object, Role, Route, Selector, Service, Workload, read::Placed},
    text::Text,
};
use revkeeper_sidecar::{
    cache::Cache,
    cluster::{Client, Error},
    planning::Known,
};
use serde::Deserialize;

use super::{
    feeds::{Feeds, Objects, Query, Seen, Sort},
    select::{Name, Subject},
};

const JOB_LABEL: &str = "job-name";

pub struct Reader {
    feeds: Feeds,
    /// Whether each kind could be read the first time. One that was refused then is left out from then on.
    may_read: BTreeMap<(Text, Sort), bool>,
}

#[derive(Default)]
pub struct View(BTreeMap<(Text, Sort), Objects>);

impl Reader {
    pub fn new(client: &Client) -> Self {
        Self { feeds: Feeds::new(client), may_read: BTreeMap::new() }
    }

    pub async fn read(&mut self, subjects: &[&Subject], is_sure: bool) -> Result<View, Error> {
        let mut view = View::default();
        let named = of_subjects(subjects);
        self.add(&mut view, &named, subjects, is_sure).await?;
        let members = of_members(subjects, &view);
        self.add(&mut view, &members, subjects, is_sure).await?;
        self.feeds.stop_others(|query| named.contains(query) || members.contains(query));
        Ok(view)
    }

    async fn add(
        &mut self,
        view: &mut View,
        queries: &[Query],
        subjects: &[&Subject],
        is_sure: bool,
    ) -> Result<(), Error> {
        let place = |query: &Query| (query.namespace.clone(), query.sort);
        let queries =
            Vec::from_iter(queries.iter().filter(|it| self.may_read.get(&place(it)) != Some(&false)).cloned());
        if !is_sure {
            self.feeds.watch(&queries);
        }
        let answers = join_all(queries.iter().map(|query| self.feeds.read(query, is_sure))).await;
        for (query, answer) in queries.iter().zip(answers) {
            let is_needed = matches!(query.sort, Sort::Of(Kind::Pod | Kind::ReplicaSet))
                || subjects.iter().any(|it| (it.name.namespace.clone(), it.name.sort) == place(query) && it.is_needed);
            let is_refused = matches!(answer, Err(Error::Forbidden { .. })) && !is_needed;
            if *self.may_read.entry(place(query)).or_insert(!is_refused) {
                view.0.entry(place(query)).or_default().extend(answer?);
            }
        }
        Ok(())
    }
}

fn of_subjects(subjects: &[&Subject]) -> Vec<Query> {
    let mut queries = BTreeMap::new();
    let mut ask = |namespace: &Text, sort: Sort, name: Option<&Text>| {
        let none =
            || Query { namespace: namespace.clone(), sort, labels: String::new(), names: Vec::new(), wants_all: false };
        let query = queries.entry((namespace.clone(), sort)).or_insert_with(none);
        query.names.extend(name.cloned());
        query.wants_all |= name.is_none();
    };
    for Subject { name: Name { namespace, sort, name }, is_judged, .. } in subjects {
        ask(namespace, *sort, Some(name));
        match sort {
            // Whether a Service is broken depends on what else it, and the other Services, select.
            Sort::Of(Kind::Service) => {
                Kind::WORKLOADS.into_iter().chain([Kind::Service]).for_each(|kind| ask(namespace, Sort::Of(kind), None))
            }
            Sort::Of(Kind::CronJob) if *is_judged => ask(namespace, Sort::Of(Kind::Job), None),
            _ => {}
        }
    }
    queries.into_values().collect()
}

fn of_members(subjects: &[&Subject], view: &View) -> Vec<Query> {
    let mut queries = Vec::new();
    let judged = || subjects.iter().filter(|subject| subject.is_judged);
    for namespace in BTreeSet::from_iter(judged().map(|subject| &subject.name.namespace)) {
        let here = Vec::from_iter(judged().filter(|subject| subject.name.namespace == *namespace));
        let selectors = |is_of: fn(Kind) -> bool| {
            let chosen = here.iter().filter(|subject| matches!(subject.name.sort, Sort::Of(kind) if is_of(kind)));
            Vec::from_iter(chosen.filter_map(|subject| selector(subject, view)))
        };
        let mut ask = |sort, labels: Option<String>| {
            let all = |labels| Query { namespace: namespace.clone(), sort, labels, names: Vec::new(), wants_all: true };
            queries.extend(labels.map(all));
        };
        ask(Sort::Of(Kind::Pod), covering(&selectors(|kind| kind.role() == Role::Workload)));
        ask(Sort::Of(Kind::Pod), covering(&selectors(|kind| kind.role() == Role::Batch)));
        ask(Sort::Of(Kind::ReplicaSet), covering(&selectors(Kind::uses_replica_sets)));
        // The few Events about one workload are cheaper to look up than all of a namespace's are to list.
        ask(Sort::Event, (here.len() > 1).then(String::new));
    }
    queries.dedup();
    queries
}

/// The labels that all pods of a subject have. A CronJob's have a key, with any value.
fn selector(subject: &Subject, view: &View) -> Option<BTreeMap<Text, Option<Text>>> {
    let selector = match subject.name.sort {
        Sort::Of(Kind::Job) => return Some([(JOB_LABEL.into(), Some(subject.name.name.clone()))].into()),
        Sort::Of(Kind::CronJob) => return Some([(JOB_LABEL.into(), None)].into()),
        _ => {
            view.get(&subject.name).map(|seen| &*seen.json).or(subject.manifest.as_ref())?.pointer("/spec/selector")?
        }
    };
    let labels = Selector::deserialize(selector).unwrap_or_default().match_labels;
    Some(labels.iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect())
}

/// A label selector for all that any of these selects, and as little else as one selector allows.
fn covering(selectors: &[BTreeMap<Text, Option<Text>>]) -> Option<String> {
    /// A request's line has a limit.
    const MOST_VALUES: usize = 30;
    let term = |key: &Text| {
        let values: BTreeSet<&Option<Text>> =
            selectors.iter().map(|selector| selector.get(key)).collect::<Option<_>>()?;
        let values: Option<Vec<&str>> = values.into_iter().map(Option::as_deref).collect();
        Some(match values.as_deref() {
            Some([value]) => format!("{key}={value}"),
            Some(values) if values.len() <= MOST_VALUES => format!("{key} in ({})", values.join(",")),
            _ => key.to_string(),
        })
    };
    Some(Vec::from_iter(selectors.first()?.keys().filter_map(term)).join(","))
}

impl View {
    pub fn get(&self, Name { namespace, sort, name }: &Name) -> Option<&Seen> {
        self.0.get(&(namespace.clone(), *sort))?.get(name)
    }

    /// False if its kind may not be read.
    pub fn covers(&self, name: &Name) -> bool {
        self.0.contains_key(&(name.namespace.clone(), name.sort))
    }

    fn all(&self) -> impl Iterator<Item = (&Text, &Seen)> {
        self.0.iter().flat_map(|((namespace, _), objects)| objects.values().map(move |seen| (namespace, seen)))
    }

    pub fn cache(&self) -> Cache {
        let placed = |(namespace, seen): (&Text, &Seen)| {
            Some(Placed { namespace: namespace.clone(), object: seen.slim.clone()? })
        };
        Cache::of_objects(self.all().filter_map(placed))
    }

    pub fn known(&self) -> Known {
        let mut known = Known::default();
        for ((namespace, _), events) in self.0.iter().filter(|((_, sort), _)| *sort == Sort::Event) {
            let by_uid = known.events.entry(namespace.clone()).or_default();
            for Seen { json, .. } in events.values() {
                by_uid
                    .entry(json["involvedObject"]["uid"].as_str().unwrap_or_default().into())
                    .or_default()
                    .push(json.clone());
            }
        }
        for (_, Seen { slim, json, .. }) in self.all().filter(|(_, seen)| seen.json["spec"]["template"].is_object()) {
            known.templated.extend(slim.as_ref().map(|object| (object.meta().uid.clone(), json.clone())));
        }
        known
    }

    fn workload(&self, name: &Name) -> Option<&Workload> {
        if let Some(Object::Workload(workload)) = &self.get(name)?.slim { Some(workload) } else { None }
    }

    /// A Service of the release that selects no workload is taken to be meant for the one of these that it is most like.
    pub fn stray<'n>(&self, service: &Name, workloads: &[&'n Name]) -> Option<(&'n Name, Route)> {
        let Some(Object::Service(found)) = &self.get(service)?.slim else { return None };
        let selects = |(namespace, seen): (&Text, &Seen)| {
            *namespace == service.namespace
                && matches!(&seen.slim, Some(Object::Workload(it)) if found.selects(&it.pod_labels))
        };
        if found.is_headless || found.selector.is_empty() || self.all().any(selects) {
            return None;
        }
        let near = workloads.iter().filter(|name| name.namespace == service.namespace);
        let near = near
            .filter_map(|name| Some((*name, self.workload(name)?)))
            .filter(|(_, it)| it.desired > 0 && it.job.is_none());
        let (name, _) = near.max_by_key(|(_, workload)| likeness(found, workload))?;
        Some((name, Route { service: found.clone(), others: Vec::new() }))
    }
}

fn likeness(service: &Service, workload: &Workload) -> (bool, usize, bool) {
    let shared = service.selector.iter().filter(|(key, value)| workload.pod_labels.get(key) == Some(value)).count();
    let has_port = service.ports.iter().any(|port| workload.ports.suggests(&port.target));
    (service.is_named_after(&workload.meta.name), shared, has_port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_selector_covers_several() {
        let cover = |selectors: &[&[(&str, &str)]]| {
            let labels = |pairs: &&[(&str, &str)]| {
                pairs.iter().map(|(key, value)| ((*key).into(), Some((*value).into()))).collect()
            };
            covering(&Vec::from_iter(selectors.iter().map(labels)))
        };
        let (web, api) =
            ([("app", "web"), ("release", "shop")], [("app", "api"), ("release", "shop"), ("tier", "back")]);
        assert_eq!(cover(&[&api]).unwrap(), "app=api,release=shop,tier=back");
        assert_eq!(cover(&[&api, &web]).unwrap(), "app in (api,web),release=shop");
        assert_eq!(cover(&[&web, &[("name", "db")]]).unwrap(), "");
        assert_eq!(cover(&[]), None);
    }
}
