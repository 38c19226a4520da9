//! The faults that are under way, and from them what each sidecar could see.

use std::time::Duration;

use revkeeper_e2e_common::{
    api::Api,
    oracle::{Sight, Span},
};
use revkeeper_world::Resource;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    cluster::Cluster,
    drains,
    process::{Fleet, Role},
    story::{Fault, Trouble, Who},
};

/// The seconds that a sidecar may take to have its watches and its Lease in order again, with every backoff at its longest.
const RECOVERY: i64 = 20;
/// A read that has failed for long is tried again within a minute, and so is one that got no answer.
const SLOW_RECOVERY: i64 = 65;
/// What a standby has missed before this many seconds has been recorded by the leader, or never will be.
const MEMORY: i64 = 600;
/// A process goes by evidence that it has read within five seconds, and it takes that long only in trouble.
const EVIDENCE_AGE: (Duration, Duration) = (Duration::from_millis(300), Duration::from_millis(5_100));

pub struct Faults {
    spells: Vec<Spell>,
    pub sight: Sight,
    /// The replica that last held the Lease, and the second in which it last renewed that.
    leader: (usize, i64),
    /// For each replica, when it was down or in trouble as the standby.
    missed: [Vec<Span>; 2],
}

struct Spell {
    /// `None` is every process.
    replica: Option<usize>,
    trouble: Trouble,
    until: Instant,
}

impl Spell {
    fn befalls(&self, role: Role) -> bool {
        self.replica.is_none_or(|replica| role == Role::Replica(replica))
    }
}

impl Faults {
    pub fn new(has_split_versions: bool) -> Self {
        let sight = Sight { has_split_versions, ..Sight::default() };
        Self { spells: Vec::new(), sight, leader: (0, 0), missed: Default::default() }
    }

    /// Each with its end.
    pub fn troubles(&self, role: Role) -> impl Iterator<Item = (Trouble, Instant)> {
        let now = Instant::now();
        self.spells.iter().filter(move |it| it.befalls(role) && now < it.until).map(|it| (it.trouble, it.until))
    }

    /// When a change that is made now shows in this process's watch.
    pub fn arrival(&self, role: Role, resource: Resource) -> Instant {
        let delayed = self.troubles(role).filter_map(|(trouble, until)| match trouble {
            Trouble::Lag(lagging, lag) if lagging == resource => Some(Instant::now() + Duration::from_millis(lag)),
            Trouble::Freeze => Some(until),
            _ => None,
        });
        delayed.max().unwrap_or_else(|| Instant::now() + Duration::from_millis(fastrand::u64(..4)))
    }

    /// How old the evidence for a write that this process sends now may rightly be.
    pub fn evidence_age(&self, role: Role) -> Duration {
        let slows_reads = |spell: &&Spell| !matches!(spell.trouble, Trouble::Lag(..) | Trouble::SkewDate(_));
        let is_recent = |spell: &Spell| spell.befalls(role) && Instant::now() < spell.until + EVIDENCE_AGE.1;
        if self.spells.iter().filter(slows_reads).any(is_recent) { EVIDENCE_AGE.1 } else { EVIDENCE_AGE.0 }
    }

    /// Notes that this replica has taken or renewed the Lease.
    pub fn note_lead(&mut self, replica: usize, now: i64) {
        let (leader, renewed) = std::mem::replace(&mut self.leader, (replica, now));
        if leader != replica || renewed == 0 {
            self.blind(renewed..=now + 3);
            let missed = std::mem::take(&mut self.missed[replica]);
            missed.into_iter().filter(|span| *span.end() >= now - MEMORY).for_each(|span| self.blind(span));
        }
    }

    /// Notes that this replica, or each, cannot be counted on to see what happens from now on for so many seconds.
    pub fn impair(&mut self, replica: Option<usize>, now: i64, seconds: i64) {
        match replica {
            Some(standby) if standby != self.leader.0 => self.missed[standby].push(now..=now + seconds + RECOVERY),
            _ => self.blind(now..=now + seconds + RECOVERY),
        }
    }

    fn blind(&mut self, span: Span) {
        self.sight.late.push(span.clone());
        self.sight.forgetful.push(span);
    }

    fn replica(&self, who: Who) -> Option<usize> {
        match who {
            Who::Leader => Some(self.leader.0),
            Who::Standby => Some(1 - self.leader.0),
            Who::All => None,
        }
    }
}

pub async fn befall(cluster: Cluster, fleet: Fleet, at: u64, fault: Fault) {
    sleep_until(cluster.instant(at)).await;
    let (now, lasting) = (cluster.now(), Duration::from_millis(fault.length()));
    let (second, seconds) = (now.as_second(), lasting.as_secs().cast_signed() + 1);
    if cluster.lock().is_traced {
        println!("{now:.3} {second} FAULT {fault:?}");
    }
    let replicas = |who| cluster.lock().faults.replica(who).map_or(0..2, |replica| replica..replica + 1);
    match fault {
        Fault::Crash { who, requests, .. } => replicas(who).for_each(|replica| fleet.crash(replica, requests, lasting)),
        Fault::Stop { who, .. } => replicas(who).for_each(|replica| fleet.stop(replica, lasting)),
        Fault::Rival { .. } => {
            cluster.lock().faults.impair(None, second, seconds);
            fleet.run_rival(sleep(lasting)).await;
        }
        Fault::Network { who, trouble, lasting } => cluster.change(|state| {
            let (replica, until) = (state.faults.replica(who), Instant::now() + Duration::from_millis(lasting));
            let spell = Spell { replica, trouble, until };
            let is_cut = |resource| trouble == Trouble::Down || trouble == Trouble::Forbid(resource);
            state.watches.cut(|role, resource| spell.befalls(role) && is_cut(resource));
            state.faults.spells.retain(|spell| Instant::now() < spell.until + EVIDENCE_AGE.1);
            state.faults.spells.push(spell);
            match trouble {
                Trouble::SkewDate(_) => {}
                Trouble::Lag(..) => state.faults.impair(replica, second, seconds),
                _ => state.faults.impair(replica, second, seconds + SLOW_RECOVERY),
            }
        }),
        Fault::ExpireWatches | Fault::CutWatches => cluster.change(|state| {
            if matches!(fault, Fault::ExpireWatches) {
                state.watches.expire()
            } else {
                state.watches.cut(|_, _| true)
            }
            state.faults.impair(None, second, 0);
        }),
        Fault::StallControllers { .. } => cluster.change(|state| state.world.controllers_stalled_until = now + lasting),
        Fault::CutOffNode { node, .. } => cluster.change(|state| state.world.cut_off_node(node, lasting)),
        Fault::Drain(drain) => drains::play(&cluster, &fleet, drain).await,
        Fault::FillNodes { .. } => cluster.change(|state| state.world.nodes_full_until = now + lasting),
    }
}
