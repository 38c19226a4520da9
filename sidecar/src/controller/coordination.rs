//! What the restarts of different workloads have to know of each other: whose turn it is, and how the canary fares.

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::protocol::{Grant, Peers, Plan, Snapshot};

use super::{
    consumers::{Consumers, Noted},
    turns::Turns,
};

/// Config is read in the background, so not every workload has been heard at the first look.
const CALM_LOOKS: u8 = 2;

#[derive(Default)]
pub struct Coordination {
    turns: Turns,
    consumers: Consumers,
    /// Looks in a row that found something to coordinate, and no family waiting to be judged.
    calm_looks: u8,
}

impl Coordination {
    fn has_heard_all(&self) -> bool {
        self.calm_looks == CALM_LOOKS
    }

    /// Answers the queries of a family whose writes are made, about its turn and its peers.
    pub fn inform(&self, family: &FamilyKey, snapshot: &mut Snapshot) {
        snapshot.facts.turn = Some(self.turns.of(family).map_or(Grant::NotGranted, Grant::Granted));
        let peers = if self.has_heard_all() { Peers::Known(self.consumers.peers_of(family)) } else { Peers::Pending };
        snapshot.facts.peers = Some(peers);
    }

    /// Takes in a family's plan for this snapshot.
    pub fn note(&mut self, family: &FamilyKey, snapshot: &Snapshot, plan: &Plan) -> Noted {
        let said = Vec::from_iter(plan.consumers().cloned());
        let mut noted = self.consumers.note(family, &said, snapshot.facts.known_peers());
        if noted.stands && self.turns.note(family, plan.turn().cloned()) && self.has_heard_all() {
            noted.others.extend(self.turns.grant());
        }
        noted
    }

    /// For a family that is not restarted, or gets no plan.
    pub fn forget(&mut self, family: &FamilyKey) -> Vec<FamilyKey> {
        self.note(family, &Snapshot::default(), &Plan::default()).others
    }

    pub fn failed_canaries(&self) -> Vec<FamilyKey> {
        self.consumers.failed().cloned().collect()
    }

    /// To be called every second. Returns the families that need a look.
    pub fn look(&mut self, is_caught_up: bool) -> Vec<FamilyKey> {
        if self.has_heard_all() {
            return self.turns.grant();
        }
        let is_needed = !self.turns.is_empty() || !self.consumers.is_empty();
        self.calm_looks = if is_caught_up && is_needed { self.calm_looks + 1 } else { 0 };
        if self.has_heard_all() { self.begin() } else { Vec::new() }
    }

    /// For when every family has been heard. Returns those that need a look.
    pub fn begin(&mut self) -> Vec<FamilyKey> {
        self.calm_looks = CALM_LOOKS;
        [self.turns.grant(), self.consumers.families()].concat()
    }
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::{
        model::Kind,
        protocol::{Query, Turn},
    };

    use super::*;

    fn family(name: &str) -> FamilyKey {
        FamilyKey { namespace: "shop".into(), kind: Kind::Deployment, name: name.into() }
    }

    fn claim(all: &mut Coordination, name: &str, pool: &str, is_under_way: bool) -> Vec<FamilyKey> {
        let turn = Turn { pool: pool.into(), limit: 1, is_under_way };
        let plan = Plan { queries: vec![Query::Turn(turn)], ..Plan::default() };
        all.note(&family(name), &Snapshot::default(), &plan).others
    }

    #[test]
    fn those_under_way_come_first_and_the_others_in_the_order_of_their_claims() {
        let mut all = Coordination::default();
        for (name, pool, is_under_way) in
            [("c", "one", false), ("a", "one", false), ("b", "one", true), ("d", "two", false)]
        {
            claim(&mut all, name, pool, is_under_way);
        }
        assert_eq!([all.look(true), all.look(false), all.look(true)].concat(), []);
        assert_eq!(all.look(true), [family("b"), family("d")]);
        assert_eq!(all.forget(&family("b")), [family("c")]);
        assert_eq!(all.forget(&family("c")), [family("a")]);
        assert_eq!(all.turns.of(&family("a")).map(|turn| turn.pool), Some("one".into()));
    }

    #[test]
    fn a_workloads_next_restart_goes_to_the_back_of_the_line() {
        let mut all = Coordination::default();
        claim(&mut all, "busy", "one", true);
        claim(&mut all, "other", "one", false);
        assert_eq!(all.begin(), [family("busy")]);
        assert_eq!(claim(&mut all, "busy", "one", false), [family("other")]);
    }
}
