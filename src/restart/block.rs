//! Whether disruption budgets refuse a pod's eviction for good, and whether one more pod would change that.

use std::fmt;

use crate::{
    model::{Budget, Pod, Role},
    protocol::Snapshot,
    text::{Text, count, list},
};

/// Why no amount of waiting lets a pod be evicted.
#[derive(Clone)]
pub enum Block {
    /// It is under several budgets, which the API server refuses to weigh.
    Overlap(String),
    Uncounted(Text),
    /// The budget wants more pods than there are replicas.
    Unmet {
        budget: Text,
        wants: u32,
        replicas: u32,
    },
    /// The budget wants all the replicas.
    Tight {
        budget: Text,
        replicas: u32,
    },
    /// The pod is not ready, and the budget is not met.
    Unready(Text),
}

impl Block {
    pub fn of(pod: &Pod, snapshot: &Snapshot) -> Option<Self> {
        let budgets = snapshot.facts.found.budgets_over(pod);
        let first = budgets.first()?;
        if budgets.len() > 1 {
            return Some(Self::Overlap(list(budgets.iter().map(|budget| &*budget.name))));
        }
        if if pod.ready { first.allows_ready } else { first.allows_unready } {
            return None;
        }
        let Covered { own, others } = Covered::by(first, snapshot);
        let (budget, wants, replicas) = (first.name.clone(), first.wants, own.saturating_add(others));
        if first.is_uncounted {
            Some(Self::Uncounted(budget))
        } else if first.expected == 0 {
            // Its controller has yet to count.
            None
        } else if wants > replicas {
            Some(Self::Unmet { budget, wants, replicas })
        } else if !pod.ready {
            Some(Self::Unready(budget))
        } else {
            (wants == replicas).then_some(Self::Tight { budget, replicas })
        }
    }

    pub fn yields_to_surge(&self) -> bool {
        matches!(self, Self::Tight { .. } | Self::Unready(_))
    }

    /// What lets the pod go without a surge.
    pub fn fix(&self, pod: &Pod, snapshot: &Snapshot) -> String {
        let comes_back = snapshot.workload.as_ref().is_some_and(|workload| workload.kind.role() == Role::Workload);
        match self {
            Self::Overlap(_) => "change their selectors, so that only one of them covers it".into(),
            Self::Uncounted(budget) => format!("give PodDisruptionBudget {budget} a whole number as minAvailable"),
            Self::Unmet { budget, replicas, .. } => {
                format!("lower PodDisruptionBudget {budget}, so that it wants no more than {}", pods(*replicas))
            }
            Self::Tight { replicas: 1, .. } if comes_back => format!(
                "unless that changes, it has to go down in order to move; when that suits: {}kubectl delete pod/{} -n {}",
                cordon_first(pod, snapshot),
                pod.meta.name,
                snapshot.namespace
            ),
            Self::Tight { budget, .. } => {
                format!("if one pod can be spared, have PodDisruptionBudget {budget} allow one disruption")
            }
            Self::Unready(budget) => {
                format!("mend it, or set unhealthyPodEvictionPolicy: AlwaysAllow in PodDisruptionBudget {budget}")
            }
        }
    }
}

/// Completes "it can never be evicted, since ...".
impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overlap(names) => write!(f, "it is under more than one PodDisruptionBudget ({names})"),
            Self::Uncounted(budget) => {
                write!(f, "PodDisruptionBudget {budget} cannot tell how many pods there should be")
            }
            Self::Unmet { budget, wants, replicas } => {
                write!(f, "PodDisruptionBudget {budget} wants {}, and covers only {replicas}", pods(*wants))
            }
            Self::Tight { budget, replicas } => {
                write!(f, "PodDisruptionBudget {budget} wants {replicas} of {} available", pods(*replicas))
            }
            Self::Unready(budget) => {
                write!(f, "it is not ready, and PodDisruptionBudget {budget} lets no such pod go while it is short")
            }
        }
    }
}

/// What comes before a command that would otherwise have the replacement put on the same node.
pub fn cordon_first(pod: &Pod, snapshot: &Snapshot) -> String {
    let node = pod.node.as_ref().filter(|_| snapshot.facts.cordon_under(pod).is_none());
    node.map(|node| format!("kubectl cordon {node} && ")).unwrap_or_default()
}

fn pods(number: u32) -> String {
    count(number as usize, "pod")
}

/// How many pods a budget covers when the workload has all that it wants.
pub struct Covered {
    own: u32,
    /// Those of other workloads.
    pub others: u32,
}

impl Covered {
    /// A budget that counts pods also counts those that are dead or terminating, and those of a surge or a rollout.
    pub fn by(budget: &Budget, snapshot: &Snapshot) -> Self {
        let pods = || snapshot.pods.iter().filter(|pod| budget.selector.matches(&pod.meta.labels));
        let workload = snapshot.workload.as_ref().filter(|workload| workload.kind.role() == Role::Workload);
        // One that counts replicas takes all of a workload's, whichever of its pods it selects.
        let whole = workload.filter(|workload| !budget.counts_pods || budget.selector.matches(&workload.pod_labels));
        let number = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
        let own = whole.map_or_else(|| number(pods().filter(|pod| pod.is_live()).count()), |it| it.desired);
        let existing = number(pods().count() + snapshot.omitted.iter().map(|omitted| omitted.count).sum::<usize>());
        Self { own, others: budget.expected.saturating_sub(if budget.counts_pods { existing } else { own }) }
    }
}

/// The name of a budget over this pod that covers other workloads' pods too.
///
/// The room that a surge makes in it is anyone's, so a drain could spend it on another workload's only pod.
pub fn shared_budget<'a>(pod: &Pod, snapshot: &'a Snapshot) -> Option<&'a Text> {
    let mut budgets = snapshot.facts.found.budgets_over(pod).into_iter();
    budgets.find(|budget| Covered::by(budget, snapshot).others > 0).map(|budget| &budget.name)
}
