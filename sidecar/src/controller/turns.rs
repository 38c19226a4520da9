//! Counting the workloads' claims to a turn, which the policy cannot do, since it sees one workload at a time.
//!
//! Nothing here is stored. A restart that is under way shows in its objects, and comes first in any process's count.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{protocol::Turn, text::Text};

#[derive(Default)]
pub struct Turns {
    claims: HashMap<FamilyKey, Claim>,
    tickets: u64,
}

struct Claim {
    turn: Turn,
    ticket: u64,
    is_granted: bool,
}

impl Turns {
    pub fn is_empty(&self) -> bool {
        self.claims.is_empty()
    }

    /// The family's claim, if it is granted.
    pub fn of(&self, family: &FamilyKey) -> Option<Turn> {
        self.claims.get(family).filter(|claim| claim.is_granted).map(|claim| claim.turn.clone())
    }

    /// Takes in what a family's latest plan claims. Returns whether it has given up a turn.
    pub fn note(&mut self, family: &FamilyKey, turn: Option<Turn>) -> bool {
        let earlier = self.claims.remove(family);
        let had_turn = earlier.as_ref().is_some_and(|claim| claim.is_granted);
        if let Some(turn) = turn {
            self.tickets += 1;
            // A claim to begin, after one that was under way, is for the workload's next restart.
            let is_same =
                |claim: &Claim| claim.turn.pool == turn.pool && (turn.is_under_way || !claim.turn.is_under_way);
            let (ticket, is_granted) =
                earlier.filter(is_same).map_or((self.tickets, false), |claim| (claim.ticket, claim.is_granted));
            self.claims.insert(family.clone(), Claim { turn, ticket, is_granted });
        }
        had_turn && self.of(family).is_none()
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
