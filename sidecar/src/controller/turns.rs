//! Counting the workloads' claims to a turn, which the policy cannot do, since it sees one workload at a time.
//!
//! Nothing here is stored. A restart that is under way shows in its objects, and comes first in any process's count.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{model::Text, plan::Turn};

/// Config is read in the background, so the first claims are not all in at the first look.
const CALM_LOOKS: u8 = 2;

#[derive(Default)]
pub struct Turns {
    claims: HashMap<FamilyKey, Claim>,
    tickets: u64,
    /// Looks in a row that found claims, and no family waiting to be judged.
    calm_looks: u8,
}

struct Claim {
    turn: Turn,
    ticket: u64,
    is_granted: bool,
}

impl Turns {
    /// The pool in which it is this family's turn.
    pub fn of(&self, family: &FamilyKey) -> Option<Text> {
        self.claims.get(family).filter(|claim| claim.is_granted).map(|claim| claim.turn.pool.clone())
    }

    /// Takes in what a family's latest plan claims. Returns the families whose turn has come through that.
    pub fn note(&mut self, family: &FamilyKey, turn: Option<Turn>) -> Vec<FamilyKey> {
        let earlier = self.claims.remove(family);
        let had_turn = earlier.as_ref().is_some_and(|claim| claim.is_granted);
        if let Some(turn) = turn {
            self.tickets += 1;
            let same = earlier.filter(|claim| claim.turn.pool == turn.pool);
            let (ticket, is_granted) = same.map_or((self.tickets, false), |claim| (claim.ticket, claim.is_granted));
            self.claims.insert(family.clone(), Claim { turn, ticket, is_granted });
        }
        if had_turn && self.of(family).is_none() && self.calm_looks == CALM_LOOKS { self.grant() } else { Vec::new() }
    }

    /// To be called every second. Returns the families whose turn has come or gone.
    pub fn look(&mut self, is_caught_up: bool) -> Vec<FamilyKey> {
        if self.calm_looks < CALM_LOOKS {
            self.calm_looks = if is_caught_up && !self.claims.is_empty() { self.calm_looks + 1 } else { 0 };
        }
        if self.calm_looks == CALM_LOOKS { self.grant() } else { Vec::new() }
    }

    /// For when all claims are in. Returns the families whose turn has come or gone.
    pub fn grant(&mut self) -> Vec<FamilyKey> {
        let mut line: Vec<_> = self.claims.iter_mut().collect();
        line.sort_unstable_by_key(|(_, claim)| (Reverse((claim.turn.is_under_way, claim.is_granted)), claim.ticket));
        let (mut ahead, mut changed) = (BTreeMap::<Text, usize>::new(), Vec::new());
        for (family, claim) in line {
            let ahead = ahead.entry(claim.turn.pool.clone()).or_default();
            if std::mem::replace(&mut claim.is_granted, *ahead < claim.turn.limit) != claim.is_granted {
                changed.push(family.clone());
            }
            *ahead += 1;
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::model::Kind;

    use super::*;

    fn family(name: &str) -> FamilyKey {
        FamilyKey { namespace: "shop".into(), kind: Kind::Deployment, name: name.into() }
    }

    #[test]
    fn those_under_way_come_first_and_the_others_in_the_order_of_their_claims() {
        let mut turns = Turns::default();
        for (name, pool, is_under_way) in
            [("c", "one", false), ("a", "one", false), ("b", "one", true), ("d", "two", false)]
        {
            turns.note(&family(name), Some(Turn { pool: pool.into(), limit: 1, is_under_way }));
        }
        assert_eq!([turns.look(true), turns.look(false), turns.look(true)].concat(), []);
        assert_eq!(turns.look(true), [family("b"), family("d")]);
        assert_eq!(turns.note(&family("b"), None), [family("c")]);
        assert_eq!(turns.note(&family("c"), None), [family("a")]);
        assert_eq!(turns.of(&family("a")), Some("one".into()));
    }
}
