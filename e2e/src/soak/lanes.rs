//! The soak test's lanes, and the rounds that each plays.

use revkeeper_e2e_common::{
    lane::{
        Budget, Lane,
        Operation::{PatchConfig, Restart},
        Rules, Symptom, Workload,
        script::{self, Round, Round::*},
    },
    oracle::{Kind, Strategy},
};

use super::history::LANE_PREFIX;

/// The `settle` of the lanes whose pods fail on bad config, in seconds. Each dies well before that.
const SETTLE: i64 = 6;

pub struct Programme {
    pub lane: Lane,
    /// So that even the shortest run reaches these.
    pub opening: Vec<Round>,
    pub deck: Vec<Round>,
}

pub fn all() -> Vec<Programme> {
    churning().chain(calm()).chain(fragile()).collect()
}

/// Every rule is enforced and waits for nothing. Without any debounce, no round trip would end before it is recorded.
fn lane(name: &str, config: Kind, takes_all: bool, workloads: Vec<Workload>, settle: i64) -> Lane {
    let rules = Rules {
        debounce: 1,
        settle: Some(settle),
        enforces_all: true,
        cleanup_wait: Some(0),
        keep_newest: 0,
        ..Rules::default()
    };
    let namespace = format!("{LANE_PREFIX}{name}-{}", config.name().to_lowercase());
    Lane { namespace, config, takes_all, workloads, rules }
}

fn web(kind: Kind, replicas: usize) -> Workload {
    Workload::new("web", kind, replicas)
}

fn churning() -> impl Iterator<Item = Programme> {
    (0..4_u32).map(|number| {
        let workload =
            Workload { rolls_out: number % 2 == 1, ready_after: (number == 2).into(), ..web(Kind::Deployment, 3) };
        let lane = lane(&format!("churn-{number}"), Kind::ConfigMap, true, vec![workload], 0);
        Programme { lane, opening: Vec::new(), deck: vec![Churn] }
    })
}

fn calm() -> impl Iterator<Item = Programme> {
    use Kind::{ConfigMap, DaemonSet, Deployment, Secret, StatefulSet};
    let evicting = [
        ("deployment", false, web(Deployment, 5)),
        ("deployment-min-ready", false, Workload { min_ready: 2, ..web(Deployment, 3) }),
        ("stateful", true, web(StatefulSet, 5)),
        ("stateful-keys", false, web(StatefulSet, 5)),
        ("stateful-on-delete", false, Workload { strategy: Strategy::OnDelete, ..web(StatefulSet, 3) }),
        ("stateful-min-ready", false, Workload { min_ready: 1, ..web(StatefulSet, 2) }),
        ("daemon", true, web(DaemonSet, 4)),
        ("daemon-on-delete", true, Workload { strategy: Strategy::OnDelete, ..web(DaemonSet, 4) }),
    ];
    let recreating = Workload { strategy: Strategy::Recreate, allows_downtime: true, ..web(Deployment, 1) };
    let others = [
        (Secret, ("deployment-rollout", true, Workload { rolls_out: true, ..web(Deployment, 2) })),
        (Secret, ("deployment-recreate", false, recreating)),
        (Secret, ("stateful-rollout", false, Workload { rolls_out: true, ready_after: 1, ..web(StatefulSet, 2) })),
        (ConfigMap, ("daemon-rollout", true, Workload { rolls_out: true, min_ready: 1, ..web(DaemonSet, 4) })),
        (Secret, ("surge-single", false, Workload { ready_after: 1, ..web(Deployment, 1) })),
        (Secret, ("surge-several", false, Workload { surges: true, min_ready: 1, ..web(Deployment, 2) })),
    ];
    let with_both =
        evicting.into_iter().flat_map(|shape: (&str, bool, Workload)| [(Secret, shape.clone()), (ConfigMap, shape)]);
    with_both.chain(others).map(|(config, (name, takes_all, workload))| Programme {
        deck: script::calm_deck(&workload),
        opening: vec![Only(Restart), Only(PatchConfig)],
        lane: lane(name, config, takes_all, vec![workload], 0),
    })
}

fn fragile() -> impl Iterator<Item = Programme> {
    use Kind::{ConfigMap, DaemonSet, Deployment, Secret, StatefulSet};
    let dying = |name, kind, replicas: usize, seconds| Workload {
        symptom: Symptom::DiesAfter(seconds),
        budget: Some(Budget::MinAvailable(replicas.min(2))),
        ..Workload::new(name, kind, replicas)
    };
    let (deployment, stateful, single) =
        (dying("web", Deployment, 3, 3), dying("db", StatefulSet, 3, 2), dying("single", Deployment, 1, 3));
    // Its budget never lets its one pod be evicted while that is unready.
    let stuck = Workload { symptom: Symptom::NeverReady, budget: Some(Budget::MaxUnavailable(1)), ..single.clone() };
    let rolling =
        Workload { name: "worker".into(), replicas: 2, rolls_out: true, budget: single.budget, ..stuck.clone() };
    // In haste, an only pod could be from the second of the bad value. It would then stay, and none would ever fail.
    let unhurried = vec![Mistake, Mistake, Only(PatchConfig), Only(Restart), LostPod, Insistence, TightBudget];
    let usual = [&unhurried[1..], &[Haste, Haste]].concat();
    let shared = vec![single.clone(), deployment.clone(), stateful.clone(), rolling.clone()];
    let lanes = [
        ("fragile-deployment", Secret, vec![deployment], usual.clone()),
        ("fragile-stateful", ConfigMap, vec![stateful], usual.clone()),
        ("fragile-daemon", Secret, vec![dying("agent", DaemonSet, 4, 1)], usual),
        ("fragile-single", ConfigMap, vec![single], unhurried),
        ("fragile-stuck", Secret, vec![stuck], vec![LostPod, Mistake, Insistence]),
        ("fragile-rollout", Secret, vec![rolling], vec![UndoneRollout, Mistake, Only(PatchConfig)]),
        ("shared", Secret, shared, vec![Mistake, Only(PatchConfig), TightBudget]),
    ];
    lanes.into_iter().map(|(name, config, workloads, deck)| Programme {
        lane: lane(name, config, true, workloads, SETTLE),
        opening: vec![deck[0]],
        deck,
    })
}
