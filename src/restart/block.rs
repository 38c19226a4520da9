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
        let (budget, wants, replicas) = (first.name.clone(), first.wants, replicas_under(first, snapshot));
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
                format!("lower PodDisruptionBudget {budget}, so that it wants fewer than {}", pods(*replicas))
            }
            Self::Tight { replicas: 1, .. } if comes_back => format!(
                "it has to go down in order to move; when that suits: kubectl delete pod/{} -n {}",
                pod.meta.name, snapshot.namespace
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

fn pods(number: u32) -> String {
    count(number as usize, "pod")
}

/// How many healthy pods the budget covers when this workload has all that it wants.
///
/// A budget that counts pods also counts those that are dead or terminating, and those of a surge or a rollout.
pub fn replicas_under(budget: &Budget, snapshot: &Snapshot) -> u32 {
    if !budget.counts_pods {
        return budget.expected;
    }
    let covered = || snapshot.pods.iter().filter(|pod| budget.selector.matches(&pod.meta.labels));
    let covers_all = snapshot
        .workload
        .as_ref()
        .filter(|it| it.kind.role() == Role::Workload && budget.selector.matches(&it.pod_labels));
    let own = covers_all.map_or_else(|| covered().filter(|pod| pod.is_live()).count(), |it| it.desired as usize);
    let counted = covered().count() + snapshot.omitted.iter().map(|omitted| omitted.count).sum::<usize>();
    ((budget.expected as usize).saturating_sub(counted) + own).try_into().unwrap_or(u32::MAX)
}
