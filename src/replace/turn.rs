//! `maxWorkloads`, and since when a restart has not advanced.
//!
//! The policy sees one workload at a time, so it claims a turn, and the caller counts the claims.

use std::time::Duration;

use super::{LivePods, MAX_WORKLOADS};
use crate::{pass::Pass, plan::Turn, time::Time};

/// A restart that has not advanced for this long gives up its turn, so that the others come through in the end.
const PATIENCE: Duration = Duration::from_secs(600);

fn detail(pods_left: usize) -> String {
    format!("{pods_left} left")
}

impl LivePods<'_> {
    /// Notes that a restart is due, with this many pods to go. It counts as blocked until that changes.
    pub fn is_due(&self, pass: &mut Pass<'_>, pods_left: usize) {
        if pass.is_enforced() && !self.is_one_shot() {
            let since = pass.keep_timer(&self.workload.meta.uid, &detail(pods_left));
            pass.blocked_since(since);
        }
    }

    /// Whether the restart may go on now.
    pub fn take_turn(&self, pass: &mut Pass<'_>, pods_left: usize, is_under_way: bool) -> bool {
        let patience_ends = pass.timer_start(&self.workload.meta.uid, &detail(pods_left)).plus(PATIENCE);
        if let Some(turn) = turn(pass, is_under_way).filter(|_| self.now() < patience_ends) {
            if !pass.claim(turn) {
                return false;
            }
            pass.look_again(patience_ends);
        }
        self.is_due(pass, pods_left);
        true
    }

    /// A restart that began at `began` keeps its turn until its last replacement is available.
    pub fn keep_turn(&self, pass: &mut Pass<'_>, began: Time) {
        let is_unsettled = self.is_rolling() || self.available() < self.workload.desired as usize;
        let Some(turn) = turn(pass, true).filter(|_| is_unsettled && pass.plan().turn.is_none()) else { return };
        // The labels stay for good, and a later shortage has nothing to do with them.
        let is_recent = began <= self.now() && self.now() < began.plus(PATIENCE);
        if is_recent || self.family.snapshot.turn == Some(turn.pool) {
            self.take_turn(pass, 0, true);
        }
    }
}

/// `None` without a limit. Each override that sets one has a pool of its own.
fn turn(pass: &Pass<'_>, is_under_way: bool) -> Option<Turn> {
    let limit = Some(pass.settings.count(MAX_WORKLOADS)).filter(|limit| *limit > 0 && pass.is_enforced())?;
    let part = pass.settings.overridden_by(MAX_WORKLOADS).map(|at| format!("/{at}")).unwrap_or_default();
    Some(Turn { pool: format!("{}{part}", pass.rule().name).into(), limit, is_under_way })
}

pub fn waiting_for_turn(pass: &Pass<'_>) -> String {
    format!("it is not its turn (maxWorkloads is {})", pass.settings.count(MAX_WORKLOADS))
}
