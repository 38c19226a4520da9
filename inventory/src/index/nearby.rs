//! Finding the few objects of a namespace that can be an orphan's neighbours, without a look at each of the others.

use std::collections::{BTreeSet, HashMap};

use revkeeper_policy::{
    model::{HASH_LABEL, Kind, Labels},
    protocol::Snapshot,
    text::Text,
};

use super::neighbours;

type Name = (Kind, Text);

#[derive(Default)]
pub struct Nearby {
    /// Each object is under one of the labels that its selector requires: the one that the fewest others require.
    by_label: HashMap<(Text, Text), Vec<Name>>,
    /// By the template hash that the selector requires, which a draining pod still has if it is relabelled.
    by_hash: HashMap<Text, Vec<Name>>,
    /// Those that require none.
    anywhere: Vec<Name>,
    /// Ownerless ReplicaSets and draining pods.
    by_maker: HashMap<Text, Vec<Name>>,
}

impl Nearby {
    pub fn new<'a>(selectors: Vec<(Name, &Labels)>, orphans: impl Iterator<Item = (Name, &'a str)>) -> Self {
        let (mut nearby, mut uses) = (Self::default(), HashMap::<_, usize>::new());
        selectors.iter().flat_map(|(_, labels)| labels.iter()).for_each(|label| *uses.entry(label).or_default() += 1);
        for (name, labels) in selectors {
            if let Some(hash) = labels.get(HASH_LABEL) {
                nearby.by_hash.entry(hash.into()).or_default().push(name.clone());
            }
            match labels.iter().min_by_key(|label| uses[label]) {
                Some(rarest) => nearby.by_label.entry(rarest.clone()).or_default().push(name),
                None => nearby.anywhere.push(name),
            }
        }
        orphans.for_each(|(name, maker)| nearby.by_maker.entry(maker.into()).or_default().push(name));
        nearby
    }

    /// All that bear on `family`, and perhaps some more.
    pub fn candidates(&self, family: &Snapshot) -> BTreeSet<Name> {
        let labels = BTreeSet::from_iter(neighbours::labels(family).flat_map(Labels::iter));
        let selecting = labels.into_iter().filter_map(|label| self.by_label.get(label));
        let draining = family.pods.iter().filter(|pod| pod.drained_from().is_some());
        let hashes = BTreeSet::from_iter(draining.filter_map(|pod| pod.meta.labels.get(HASH_LABEL)));
        let remade = hashes.into_iter().filter_map(|hash| self.by_hash.get(hash));
        let siblings = neighbours::origin(family).and_then(|(_, maker)| self.by_maker.get(maker));
        let named = neighbours::named(family).map(|(kind, name)| (kind, name.into()));
        selecting.chain(remade).chain(siblings).chain([&self.anywhere]).flatten().cloned().chain(named).collect()
    }
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::{
        model::{
            Object,
            read::{self, Placed},
        },
        protocol::Coverage,
        time::Time,
    };
    use serde_json::{Value, json};

    use super::*;
    use crate::Index;

    fn random(rng: &mut fastrand::Rng) -> Placed {
        let labels = |rng: &mut fastrand::Rng| {
            let pairs =
                ["app", "tier", "pod-template-hash"].map(|key| rng.bool().then(|| (key, rng.u8(..2).to_string())));
            Value::from_iter(pairs.into_iter().flatten())
        };
        let kind = rng.choice([Kind::Deployment, Kind::ReplicaSet, Kind::Service, Kind::Pod]).unwrap();
        let maker = rng.choice(["web", "api"]).unwrap();
        let name = if kind == Kind::Deployment { maker.into() } else { format!("{maker}-{}", rng.u8(..2)) };
        let draining = rng.bool().then(|| json!({"revkeeper/draining": format!("{maker}-{}/2", rng.u8(..2))}));
        let selector = if kind == Kind::Service { labels(rng) } else { json!({"matchLabels": labels(rng)}) };
        let object = json!({
            "metadata": {"namespace": "shop", "name": name, "uid": name, "labels": labels(rng), "annotations": draining},
            "spec": {"selector": selector, "template": {"metadata": {"labels": labels(rng)}}},
        });
        read::object(kind, &object).unwrap()
    }

    #[test]
    fn no_neighbour_is_missed_by_its_labels() {
        let mut found = 0;
        for seed in 0..100 {
            let (mut rng, mut index, mut all) = (fastrand::Rng::with_seed(seed), Index::default(), HashMap::new());
            for placed in std::iter::repeat_with(|| random(&mut rng)).take(20) {
                all.insert((placed.object.kind(), placed.object.meta().name.clone()), placed.object.clone());
                index.load(placed);
                let (mut workloads, mut sets, mut services, mut pods) = (vec![], vec![], vec![], vec![]);
                all.values().for_each(|object| match object {
                    Object::Workload(it) => workloads.push(it),
                    Object::ReplicaSet(it) => sets.push(it),
                    Object::Service(it) => services.push(it),
                    Object::Pod(it) => pods.push(it),
                });
                let families =
                    index.families().into_iter().map(|key| index.snapshot(&key, Time::default(), Coverage::Cluster));
                for mut family in families.filter(neighbours::has_orphans) {
                    let near = std::mem::take(&mut family.neighbours);
                    family.neighbours.drains = neighbours::drains(&family, pods.iter().copied());
                    let whole = neighbours::among(
                        &family,
                        workloads.iter().copied(),
                        sets.iter().copied(),
                        services.iter().copied(),
                    );
                    assert_eq!(near, whole, "seed {seed}");
                    found += whole.workloads.len().min(whole.orphans.len());
                }
            }
        }
        assert!(found > 10, "only {found} families had a Deployment and another orphan beside them");
    }
}
