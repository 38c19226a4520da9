//! Telling each workload how the other consumers of its changed config are getting on, for the canary.
//!
//! This only passes on what the plans say. Nothing here is stored, since all of it follows from the objects.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::ConfigKind,
    protocol::{Consumer, Trial},
    text::Text,
};

/// A namespace, a kind and a name.
type Object = (Text, ConfigKind, Text);

#[derive(Default)]
pub struct Consumers {
    /// What each family's latest plan said.
    said: HashMap<FamilyKey, Vec<Consumer>>,
    of_object: BTreeMap<Object, BTreeSet<FamilyKey>>,
}

/// What follows from a plan.
pub struct Noted {
    /// False if it rests on peers that have changed since, or that it was not shown.
    pub stands: bool,
    /// The other families that need a look.
    pub others: Vec<FamilyKey>,
}

impl Consumers {
    pub fn is_empty(&self) -> bool {
        self.said.is_empty()
    }

    pub fn families(&self) -> Vec<FamilyKey> {
        self.said.keys().cloned().collect()
    }

    pub fn failed(&self) -> impl Iterator<Item = &FamilyKey> {
        self.said.iter().filter(|(_, said)| has(said, Trial::Failed)).map(|(family, _)| family)
    }

    /// What the others have said about the objects of which this family last spoke. One that has proven its change
    /// needs none of that.
    pub fn peers_of(&self, family: &FamilyKey) -> Vec<Consumer> {
        let own = self.said.get(family).filter(|own| !has(own, Trial::Proven));
        own.map(|own| self.peers(family, own)).unwrap_or_default()
    }

    fn peers(&self, family: &FamilyKey, own: &[Consumer]) -> Vec<Consumer> {
        let objects = objects(family, own);
        let is_shared = |consumer: &&Consumer| objects.contains(&object(family, consumer));
        self.others(family, &objects)
            .into_iter()
            .flat_map(|other| &self.said[other])
            .filter(is_shared)
            .cloned()
            .collect()
    }

    fn others(&self, family: &FamilyKey, objects: &BTreeSet<Object>) -> BTreeSet<&FamilyKey> {
        objects
            .iter()
            .filter_map(|object| self.of_object.get(object))
            .flatten()
            .filter(|other| *other != family)
            .collect()
    }

    /// Takes in what a plan says that was made with these peers.
    ///
    /// Families are judged side by side, so two could each take themselves for the first. A plan that begins a trial
    /// therefore counts only if its peers are still as it saw them.
    pub fn note(&mut self, family: &FamilyKey, said: &[Consumer], seen: Option<&[Consumer]>) -> Noted {
        let before = self.said.get(family).map_or(&[][..], Vec::as_slice);
        if before == said {
            return Noted { stands: true, others: Vec::new() };
        }
        let was_shown_peers = !has(before, Trial::Proven) && objects(family, said).is_subset(&objects(family, before));
        let begins = said.iter().any(|it| it.trial == Trial::Running && it.heeds_peers) && !has(before, Trial::Running);
        let needs_peers = !has(said, Trial::Proven) && (begins || !was_shown_peers);
        if needs_peers && seen.is_some_and(|seen| seen != self.peers(family, said)) {
            // From now on it is shown the consumers of these objects.
            let unable = said.iter().map(|consumer| Consumer { trial: Trial::Unable, ..consumer.clone() });
            let others = if was_shown_peers { Vec::new() } else { self.replace(family, unable.collect()) };
            return Noted { stands: false, others };
        }
        Noted { stands: true, others: self.replace(family, said.to_vec()) }
    }

    fn replace(&mut self, family: &FamilyKey, said: Vec<Consumer>) -> Vec<FamilyKey> {
        let earlier = self.said.remove(family).unwrap_or_default();
        let may_free_others = may_free_others(&earlier, &said);
        let before = objects(family, &earlier);
        let now = objects(family, &said);
        for dropped in before.difference(&now) {
            if self.of_object.get_mut(dropped).is_some_and(|families| families.remove(family) && families.is_empty()) {
                self.of_object.remove(dropped);
            }
        }
        for object in &now {
            self.of_object.entry(object.clone()).or_default().insert(family.clone());
        }
        if !said.is_empty() {
            self.said.insert(family.clone(), said);
        }
        // A canary that has failed names the others in its finding, so all that they say bears on it.
        let heeds = |consumer: &Consumer| consumer.heeds_peers && (may_free_others || consumer.trial == Trial::Failed);
        let looks = |other: &&FamilyKey| self.said[*other].iter().any(heeds);
        self.others(family, &(&before | &now)).into_iter().filter(looks).cloned().collect()
    }
}

fn has(consumers: &[Consumer], trial: Trial) -> bool {
    consumers.iter().any(|consumer| consumer.trial == trial)
}

/// Whether a workload that waits could now do otherwise. One more that is able to try only gives it more to wait for,
/// and telling each of a thousand consumers about each of the others would take a million looks.
fn may_free_others(before: &[Consumer], now: &[Consumer]) -> bool {
    let still_holds = |earlier: &Consumer, later: &Consumer| {
        (earlier.trial, earlier.changed, &earlier.name) == (later.trial, later.changed, &later.name)
            && later.gathers <= earlier.gathers
    };
    let has_stood_down = before
        .iter()
        .any(|earlier| earlier.trial != Trial::Unable && !now.iter().any(|later| still_holds(earlier, later)));
    let has_verdict = |later: &Consumer| matches!(later.trial, Trial::Proven | Trial::Failed);
    has_stood_down
        || now.iter().any(|later| has_verdict(later) && !before.iter().any(|earlier| still_holds(earlier, later)))
}

fn object(family: &FamilyKey, consumer: &Consumer) -> Object {
    (family.namespace.clone(), consumer.kind, consumer.name.clone())
}

fn objects(family: &FamilyKey, consumers: &[Consumer]) -> BTreeSet<Object> {
    consumers.iter().map(|consumer| object(family, consumer)).collect()
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::{model::Kind, protocol::Risk, time::Time};

    use super::*;

    fn family(namespace: &str, name: &str) -> FamilyKey {
        FamilyKey { namespace: namespace.into(), kind: Kind::Deployment, name: name.into() }
    }

    fn of_db(workload: &str, trial: Trial) -> Vec<Consumer> {
        let (workload, name) = (workload.into(), "db".into());
        vec![Consumer {
            workload,
            kind: ConfigKind::Secret,
            name,
            keys: None,
            changed: Time::default(),
            trial,
            gathers: None,
            heeds_peers: true,
        }]
    }

    #[test]
    fn of_two_that_are_judged_side_by_side_only_one_begins() {
        let (mut consumers, a, b) = (Consumers::default(), family("shop", "a"), family("shop", "b"));
        assert!(consumers.note(&a, &of_db("a", Trial::Running), Some(&[])).stands);
        assert!(!consumers.note(&b, &of_db("b", Trial::Running), Some(&[])).stands);

        let peers = consumers.peers_of(&b);
        assert_eq!(peers, of_db("a", Trial::Running));
        assert_eq!(consumers.note(&b, &of_db("b", Trial::Able(Risk::Evict)), Some(&peers)).others, []);
        assert_eq!(consumers.note(&a, &of_db("a", Trial::Proven), Some(&[])).others, [b]);
    }

    #[test]
    fn an_object_of_the_same_name_in_another_namespace_is_another_and_nothing_outlasts_its_family() {
        let (mut consumers, a, b) = (Consumers::default(), family("shop", "a"), family("blog", "b"));
        for family in [&a, &b] {
            assert!(consumers.note(family, &of_db(&family.name, Trial::Running), Some(&[])).stands);
        }
        for family in [&a, &b] {
            assert!(consumers.note(family, &[], Some(&[])).stands);
        }
        assert!(consumers.is_empty() && consumers.of_object.is_empty());
    }
}
