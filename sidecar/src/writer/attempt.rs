//! The steps of each kind of write, in order. Each comment names the race that its step prevents.

use kube::api::PropagationPolicy;
use revkeeper_policy::{
    lookup::UNHEALTHY_POD_HINT,
    model::{Meta, Text},
    plan::{Patch, Target},
    premise::Premise,
};

use super::{
    Handover, Operation, Outcome, Permission, Writer,
    confirm::{self, Live},
    requests,
};

/// One try at one write.
pub struct Attempt<'a> {
    pub writer: &'a Writer,
    pub live: Live<'a>,
    pub target: &'a Target,
    pub rests_on: &'a [Premise],
    pub permission: Permission<'a>,
}

impl Attempt<'_> {
    pub async fn make(&self, operation: &Operation) -> Result<(), Outcome> {
        match operation {
            Operation::DeleteDeadPod { version } => self.delete_dead_pod(version).await,
            Operation::Evict { is_counted, is_ready } => match self.evict(*is_counted).await {
                Err(Outcome::Blocked(why)) if !is_ready => Err(Outcome::Blocked(why + UNHEALTHY_POD_HINT)),
                outcome => outcome,
            },
            Operation::DeleteReplicaSet { live_pods } => self.delete_replica_set(live_pods).await,
            Operation::Drain { origin, unmarked, first_live_pod } => {
                self.drain(origin, unmarked, first_live_pod.as_ref()).await
            }
            Operation::Patch(patch) => self.patch(patch).await,
            Operation::Reown(handover) => self.reown(handover).await,
            Operation::Release { owners } => {
                let version = self.turn_and_confirm().await?;
                self.writer.send(&requests::release(self.target, &version, owners), self.permission).await
            }
        }
    }

    async fn reown(&self, handover: &Handover) -> Result<(), Outcome> {
        let version = self.turn_and_confirm().await?;
        // The cost comes first. Among Ready pods a ReplicaSet would otherwise remove one that shares a node.
        if let Some(surplus) = handover.surplus.as_ref().filter(|surplus| *surplus != self.target) {
            let marked = self.writer.send(&requests::mark_surplus(surplus), self.permission).await;
            marked.map_err(|outcome| outcome.as_evidence(&surplus.name))?;
        }
        self.writer.send(&requests::reown(self.target, &version, handover), self.permission).await
    }

    async fn delete_dead_pod(&self, version: &str) -> Result<(), Outcome> {
        self.writer.pace.turn().await;
        // The pod needs no read: the precondition shows that it is still the dead pod that was judged.
        confirm::fresh(self.live.premises(self.rests_on)).await?;
        self.writer.send(&requests::delete(self.target, version, PropagationPolicy::Background), self.permission).await
    }

    async fn evict(&self, is_counted: bool) -> Result<(), Outcome> {
        let counted = if is_counted { vec![&self.target.uid] } else { Vec::new() };
        // A removal that the breaker would refuse uses up no turn and no read.
        self.writer.breaker.check(&counted)?;
        self.turn_and_confirm().await?;
        self.writer.remove(&requests::evict(self.target), &counted, self.permission).await
    }

    async fn delete_replica_set(&self, live_pods: &[Text]) -> Result<(), Outcome> {
        let counted: Vec<&Text> = live_pods.iter().collect();
        self.writer.breaker.check(&counted)?;
        let version = self.turn_and_confirm().await?;
        let call = requests::delete(self.target, &version, PropagationPolicy::Background);
        self.writer.remove(&call, &counted, self.permission).await
    }

    async fn drain(&self, origin: &str, unmarked: &[Meta], first_live_pod: Option<&Text>) -> Result<(), Outcome> {
        // A drain that could not go on would leave its pods without a controller.
        self.writer.breaker.check(first_live_pod.as_slice())?;
        let version = self.turn_and_confirm().await?;
        // The marks come first. After the deletion, nothing else would tell a later process where the pods came from.
        for pod in unmarked {
            let call = requests::mark_draining(&self.target.namespace, pod, origin);
            self.writer.send(&call, self.permission).await.map_err(|outcome| outcome.as_evidence(&pod.name))?;
            self.writer.pace.turn().await;
        }
        // An adopter can appear while many pods are marked. The pods have changed by now, through those very marks.
        let mut premises = self.rests_on.to_vec();
        premises.retain(|premise| !matches!(premise, Premise::NoOtherPods { .. }));
        confirm::fresh(self.live.premises(&premises)).await?;
        self.writer.send(&requests::delete(self.target, &version, PropagationPolicy::Orphan), self.permission).await
    }

    async fn patch(&self, patch: &Patch) -> Result<(), Outcome> {
        self.writer.pace.turn().await;
        // The workload is read first, since the precondition covers whatever happens to it after that.
        let version = self.live.unchanged(self.target).await?;
        confirm::fresh(self.live.premises(self.rests_on)).await?;
        self.writer.send(&requests::patch(self.target, &version, patch), self.permission).await
    }

    /// Returns the target's resourceVersion.
    async fn turn_and_confirm(&self) -> Result<Text, Outcome> {
        // The wait comes before the reads, or they would be stale by the end of it.
        self.writer.pace.turn().await;
        confirm::fresh(async {
            self.live.premises(self.rests_on).await?;
            // The target is read last, as close to the write as can be: an eviction has no resourceVersion precondition.
            self.live.unchanged(self.target).await
        })
        .await
    }
}
