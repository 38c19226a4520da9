//! The steps of each kind of write, in order. Each comment names the race that its step prevents.

use kube::api::PropagationPolicy;
use revkeeper_guards::{Subject, counts_towards_breaker};
use revkeeper_policy::{
    model::{Kind, Notice, OwnerRef, Pod, ReplicaSet},
    protocol::{Patch, Premise, SurgeStep, Target, UNHEALTHY_POD_HINT, Write},
    text::Text,
};

use super::{
    NotWritten, Outcome, Permission, Writer,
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
    pub async fn make(&self, write: &Write) -> Outcome {
        let family = self.live.family;
        let subject = family.subject(self.target).ok_or_else(confirm::unconfirmable)?;
        if let Some(patch) = write.patch() {
            return self.patch(&patch).await;
        }
        match (write, subject) {
            (Write::DeletePod, Subject::Pod(pod)) => self.delete_dead_pod(pod).await,
            (Write::EvictPod, Subject::Pod(pod)) => self.evict(pod).await,
            (Write::Surge(step), Subject::Pod(pod)) => self.change_controller(pod, step).await,
            (Write::GiveNotice { at }, Subject::Pod(_)) => self.give_notice(Notice { at: *at }).await,
            (Write::DeleteReplicaSet, Subject::ReplicaSet(set)) => self.delete_replica_set(set).await,
            (Write::DrainReplicaSet { origin }, Subject::ReplicaSet(set)) => self.drain(set, origin).await,
            // The guards pass nothing else.
            _ => Err(confirm::unconfirmable()),
        }
    }

    async fn change_controller(&self, pod: &Pod, step: &SurgeStep) -> Outcome {
        let family = self.live.family;
        let (controller, workload) =
            pod.meta.controller().zip(family.workload_of(pod)).ok_or_else(confirm::unconfirmable)?;
        let version = self.wait_and_confirm().await?;
        let call = match step {
            SurgeStep::Move { note } => {
                let deployment = family.snapshot.target(workload.kind, &workload.meta);
                requests::move_pod(self.target, &version, &controller.uid, &deployment, note)
            }
            SurgeStep::HandBack { to, note, surplus } => {
                // The cost comes first. Among Ready pods a ReplicaSet would otherwise remove one that shares a node.
                if let Some(surplus) = surplus.as_ref().filter(|surplus| *surplus != self.target) {
                    let sent = self.writer.send(&requests::set_lowest_cost(surplus), self.permission).await;
                    sent.map_err(|why| why.as_evidence(&surplus.name))?;
                }
                let is_surplus = surplus.as_ref() == Some(self.target);
                requests::hand_back(self.target, &version, &controller.uid, to, note.as_deref(), is_surplus)
            }
            SurgeStep::Release => {
                let is_of_family = |owner: &&OwnerRef| {
                    owner.known_kind().is_some_and(|kind| kind == Kind::ReplicaSet || kind == workload.kind)
                };
                requests::release(self.target, &version, pod.meta.owners.iter().filter(is_of_family))
            }
        };
        self.writer.send(&call, self.permission).await
    }

    async fn give_notice(&self, notice: Notice) -> Outcome {
        let version = self.wait_and_confirm().await?;
        self.writer.send(&requests::give_notice(self.target, &version, notice), self.permission).await
    }

    async fn delete_dead_pod(&self, pod: &Pod) -> Outcome {
        self.writer.pace.wait().await;
        // The pod needs no read: the precondition shows that it is still the dead pod that was judged.
        confirm::fresh(self.live.premises(self.rests_on)).await?;
        let call = requests::delete(self.target, &pod.meta.resource_version, PropagationPolicy::Background);
        self.writer.send(&call, self.permission).await
    }

    async fn evict(&self, pod: &Pod) -> Outcome {
        let is_counted = counts_towards_breaker(self.live.family, pod);
        let counted = if is_counted { vec![&self.target.uid] } else { Vec::new() };
        // A removal that the breaker would refuse takes no slot under the rate limit, and no read.
        self.writer.breaker.check(&counted)?;
        self.wait_and_confirm().await?;
        match self.writer.remove(&requests::evict(self.target), &counted, self.permission).await {
            Err(NotWritten::Blocked(why)) if !pod.ready => Err(NotWritten::Blocked(why + UNHEALTHY_POD_HINT)),
            outcome => outcome,
        }
    }

    async fn delete_replica_set(&self, set: &ReplicaSet) -> Outcome {
        // The garbage collector would take its live pods without an eviction.
        let live_pods = self.live.family.pods_of(&set.meta).filter(|pod| pod.is_live());
        let counted: Vec<&Text> = live_pods.map(|pod| &pod.meta.uid).collect();
        self.writer.breaker.check(&counted)?;
        let version = self.wait_and_confirm().await?;
        let call = requests::delete(self.target, &version, PropagationPolicy::Background);
        self.writer.remove(&call, &counted, self.permission).await
    }

    async fn drain(&self, set: &ReplicaSet, origin: &str) -> Outcome {
        let pods: Vec<&Pod> = self.live.family.pods_of(&set.meta).filter(|pod| !pod.meta.is_terminating()).collect();
        let first_live_pod = pods.iter().find(|pod| pod.is_live()).map(|pod| &pod.meta.uid);
        // A drain that could not go on would leave its pods without a controller.
        self.writer.breaker.check(first_live_pod.as_slice())?;
        let version = self.wait_and_confirm().await?;
        // The annotations come first. After the deletion, nothing else would tell a later process where the pods came from.
        for Pod { meta: pod, .. } in pods.into_iter().filter(|pod| pod.draining.as_deref() != Some(origin)) {
            let call = requests::annotate_draining(&self.target.namespace, pod, origin);
            self.writer.send(&call, self.permission).await.map_err(|why| why.as_evidence(&pod.name))?;
            self.writer.pace.wait().await;
        }
        // An adopter can appear while many pods are annotated. The pods have changed by now, through those very patches.
        let mut premises = self.rests_on.to_vec();
        premises.retain(|premise| !matches!(premise, Premise::NoOtherPods { .. }));
        confirm::fresh(self.live.premises(&premises)).await?;
        self.writer.send(&requests::delete(self.target, &version, PropagationPolicy::Orphan), self.permission).await
    }

    async fn patch(&self, patch: &Patch) -> Outcome {
        self.writer.pace.wait().await;
        // The workload is read first, since the precondition covers whatever happens to it after that.
        let version = self.live.unchanged(self.target).await?;
        confirm::fresh(self.live.premises(self.rests_on)).await?;
        self.writer.send(&requests::patch(self.target, &version, patch), self.permission).await
    }

    /// Returns the target's resourceVersion.
    async fn wait_and_confirm(&self) -> Result<Text, NotWritten> {
        // The wait comes before the reads, or they would be stale by the end of it.
        self.writer.pace.wait().await;
        confirm::fresh(async {
            self.live.premises(self.rests_on).await?;
            // The target is read last, as close to the write as can be: an eviction has no resourceVersion precondition.
            self.live.unchanged(self.target).await
        })
        .await
    }
}
