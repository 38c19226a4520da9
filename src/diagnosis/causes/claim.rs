//! A PersistentVolumeClaim that keeps a pod from being scheduled.

use super::recurring;
use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame},
    model::Pod,
    protocol::{Code, Fix, Lookup, Outlook},
    text::{between, clip},
};

/// `reasons` are the scheduler's.
pub fn of<'a>(inquiry: &mut Inquiry<'a, '_, '_>, pod: &'a Pod, reasons: &str) -> Option<Cause<'a>> {
    if let Some(name) = between(reasons, "persistentvolumeclaim \"", "\"") {
        let (state, fix) = match reasons.contains("being deleted") {
            true => ("is being deleted", "make it anew once it has gone".into()),
            false => ("does not exist", format!("create PersistentVolumeClaim {name}")),
        };
        let cause =
            Cause::in_pod(pod, Code::Claim, format!("its claim {name} {state}")).object("persistentvolumeclaim", name);
        let cause = cause.fixes([Fix::mend(fix), inquiry.edit("correct claimName")]).outlook(Outlook::Unlikely);
        return Some(cause.blame(Blame::Reference(name.into())));
    }
    let names = inquiry.pod_spec(pod).map_or(&*inquiry.workload.claims, |spec| &spec.claims);
    let mut states = Vec::new();
    for name in names.iter().take(4) {
        let lookup = Lookup::ClaimState { name: name.clone() };
        states.push((name, inquiry.read(lookup, "PersistentVolumeClaims", |found| found.claim_states.get(name))));
    }
    let (name, state) = states.into_iter().find(|(_, state)| state.is_none_or(|state| !state.is_bound))?;
    let events =
        state.and_then(|state| inquiry.snapshot.facts.found.events.get(&state.uid)).map_or(&[][..], Vec::as_slice);
    let with = |reasons: &[&str]| recurring(events.iter().filter(|event| reasons.contains(&&*event.reason)));
    let message = with(&["ProvisioningFailed", "VolumeMismatch"]).or(with(&["FailedBinding", "ExternalProvisioning"]));
    let (message, class) = (message.map(|event| &*event.message), state.and_then(|state| state.class.as_deref()));
    let unbound = |why: &str| {
        Cause::in_pod(pod, Code::Claim, format!("its claim {name} is not bound{why}"))
            .object("persistentvolumeclaim", name)
    };
    let anew = Fix::mend("make the claim anew with a class that exists");
    let cause = match (message, class) {
        (Some(message), Some(class)) if message.starts_with("storageclass") && message.ends_with("not found") => {
            unbound(&format!(", because StorageClass {class} does not exist"))
                .fixes([Fix::mend(format!("create StorageClass {class}")), anew])
                .shared(format!("StorageClass {class} does not exist"))
                .outlook(Outlook::Unlikely)
        }
        (Some(message), None) if message.contains("no storage class") => {
            unbound(": it names no StorageClass, there is no default one, and no PersistentVolume fits it")
                .fixes([Fix::mend("create a default StorageClass or a PersistentVolume for it"), anew])
        }
        (Some(message), _)
            if let Some(provisioner) =
                between(message, "provisioner '", "'").or(between(message, "provisioner \"", "\"")) =>
        {
            unbound(&format!(": it waits for provisioner {provisioner} to make a volume"))
                .fix(Fix::mend(format!("install or mend {provisioner}")))
                .shared(format!("provisioner {provisioner} makes no volumes"))
        }
        (Some(message), _) => {
            unbound(&format!(": {}", clip(message, 300))).fix(Fix::mend("mend what the message names"))
        }
        (None, Some(class)) => unbound("")
            .fix(Fix::mend(format!("provide a PersistentVolume of class {class} that fits its size and access mode"))),
        (None, None) => unbound("").fix(inquiry.describe(&format!("persistentvolumeclaim/{name}"))),
    };
    Some(cause.blame(Blame::Reference(name.to_string())))
}
