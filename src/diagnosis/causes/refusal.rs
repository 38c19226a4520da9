//! The API server refuses to create or delete what the workload needs.

use super::{own_pod, webhook};
use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame},
    family::Revision,
    model::{
        Event, Meta, Pod, is_object_name,
        template::{containers, nanos},
    },
    protocol::{Code, Fix, Lookup, Outlook},
    text::{between, clip},
};

const OF_RESOURCES: Blame = Blame::Only(&["resources"]);
/// A StatefulSet's name, a dash and a hash of ten characters have to fit in a label.
const LONGEST_NAME: usize = 52;

/// A controller's last refused request.
pub struct Refusal<'a> {
    /// `new pods cannot be created`.
    pub what: &'static str,
    /// The API server's words, without the name of the pod that was never made.
    pub message: &'a str,
    /// The object whose controller makes the request, and its kind.
    pub maker: (String, &'a Meta),
}

pub fn of_workload<'a>(inquiry: &mut Inquiry<'a, '_, '_>) -> Option<Cause<'a>> {
    let (health, workload) = (inquiry.health, inquiry.workload);
    let own = (workload.kind.singular(), &workload.meta);
    let is_refused = |event: &&Event| matches!(&*event.reason, "FailedCreate" | "FailedDelete");
    let (what, message, maker, event) = if let Some(refusal) =
        workload.progressing.as_ref().and_then(|it| it.refusal.as_ref())
    {
        ("its new ReplicaSet cannot be created", refusal, own, None)
    } else if let Some(trouble) = &workload.trouble {
        let what =
            if trouble.starts_with("FailedDelete") { "pods cannot be deleted" } else { "new pods cannot be created" };
        let sets = health.family.revisions().iter().filter_map(|revision| revision.replica_set);
        let maker =
            sets.into_iter().find(|set| set.total != set.desired).map_or(own, |set| ("replicaset".into(), &set.meta));
        let event = inquiry.events(maker.1).iter().find(is_refused);
        // The condition keeps the first refusal, and the Events have the latest.
        (what, event.map_or(trouble, |event| &event.message), maker, event)
    } else {
        // Only a Deployment has a condition for this. The other kinds leave an Event, which outlives its cause.
        let pods = || health.new.iter().chain(&health.old);
        let wanted = if workload.job.is_some() { 1 } else { workload.desired as usize };
        if workload.kind.uses_replica_sets() || pods().count() + health.leaving.len() >= wanted {
            return None;
        }
        let latest_pod = pods().chain(&health.dead).filter_map(|pod| pod.meta.created).max();
        let event =
            inquiry.events(&workload.meta).iter().find(|it| &*it.reason == "FailedCreate" && it.time >= latest_pod)?;
        ("new pods cannot be created", &event.message, own, Some(event))
    };
    let starts = [
        " is forbidden: ",
        " is invalid: ",
        "Internal error occurred: ",
        "failed error: ",
        "Error creating: ",
        "FailedCreate: ",
    ];
    let message = starts.iter().find_map(|start| message.split_once(start)).map_or(&**message, |(_, rest)| rest);
    let last_try =
        event.and_then(|event| event.time).map(|time| format!("its controller last tried {}", inquiry.when(time)));
    let cause = classify(inquiry, &Refusal { what, message, maker });
    let outlook = cause.outlook.unwrap_or(Outlook::Unlikely);
    Some(cause.evidence(last_try).outlook(outlook).since(workload.trouble_since))
}

fn classify<'a>(inquiry: &mut Inquiry<'a, '_, '_>, refusal: &Refusal<'_>) -> Cause<'a> {
    let Refusal { what, message, .. } = *refusal;
    let namespace = &*inquiry.snapshot.namespace;
    let told = |code| Cause::new(code, format!("{what}: {}", clip(message, 600)));
    let missing = [
        ("serviceaccount \"", "\"", "ServiceAccount"),
        ("no PriorityClass with name ", " ", "PriorityClass"),
        ("RuntimeClass \"", "\"", "RuntimeClass"),
    ];
    if let Some(name) = between(message, "failed calling webhook \"", "\"") {
        webhook::down(inquiry, refusal, name)
    } else if message.contains("denied the request") || message.contains("denied request") {
        webhook::denial(inquiry, refusal)
    } else if let Some(name) = between(message, "exceeded quota: ", ",") {
        over_quota(inquiry, refusal, name)
    } else if let Some(name) = between(message, "failed quota: ", ":") {
        told(Code::Quota)
            .object("resourcequota", name)
            .fix(inquiry.edit("set the requests and limits that it names"))
            .blame(OF_RESOURCES)
    } else if message.contains("violates PodSecurity") {
        let relax = Fix::mend(format!("relax the pod-security.kubernetes.io/enforce label of namespace {namespace}"));
        let fixes = [inquiry.edit("change the fields that it names"), relax];
        told(Code::PodSecurity).fixes(fixes).blame(Blame::Only(&["ecurityContext", "host", "volumes"]))
    } else if message.contains("usage per ")
        || message.contains("ratio per ")
        || message.contains("must be less than or equal to")
    {
        limit_range(inquiry, refusal)
    } else if let Some((kind, name)) =
        missing.iter().find_map(|(start, end, kind)| Some((*kind, between(message, start, end)?)))
    {
        let create = Fix::mend(format!("create {kind} {name}"));
        let create = match kind {
            "ServiceAccount" if is_object_name(name) => {
                create.by(inquiry.kubectl(&["create", "serviceaccount", name])).by(refusal.retry(inquiry))
            }
            _ => create,
        };
        let cause = Cause::new(Code::MissingObject, format!("{what}: {kind} {name} does not exist")).object(kind, name);
        cause.fixes([create, inquiry.edit("correct the name")]).blame(Blame::Reference(name.into()))
    } else if message.contains("no more than 63") && message.contains(&*inquiry.workload.meta.name) {
        let text = format!("{what}: its name is too long, so a label with a hash has more than 63 characters");
        let fix = inquiry.edit(format!("make it anew under a name of at most {LONGEST_NAME} characters"));
        Cause::new(Code::NameTooLong, text).fix(fix).outlook(Outlook::Never)
    } else if what.contains("deleted") {
        told(Code::Refused).fix(Fix::mend("change the policy or webhook that refuses it"))
    } else {
        told(Code::Refused)
            .fix(inquiry.edit("change the template, or the quota or policy that refuses it"))
            .blame(Blame::Likely(&[]))
    }
}

impl Refusal<'_> {
    /// A controller backs off for up to 17 minutes, and tries again at once when its object is written to.
    fn retry(&self, inquiry: &Inquiry<'_, '_, '_>) -> Vec<String> {
        let (kind, meta) = &self.maker;
        let annotation = format!("retry-after={}", meta.resource_version);
        inquiry.kubectl(&["annotate", "--overwrite", &format!("{kind}/{}", meta.name), &annotation])
    }

    /// `how` says what has changed since the last try.
    pub fn overtaken<'a>(&self, inquiry: &Inquiry<'a, '_, '_>, how: &str) -> Cause<'a> {
        let fixes =
            [Fix::mend("make its controller try again now").by(self.retry(inquiry)), Fix::mend("wait for up to 17m")];
        Cause::new(Code::RefusalOvertaken, format!("its pods were refused, and {how}"))
            .fixes(fixes)
            .outlook(Outlook::Open)
    }
}

fn over_quota<'a>(inquiry: &mut Inquiry<'a, '_, '_>, refusal: &Refusal<'_>, name: &str) -> Cause<'a> {
    let Refusal { what, message, .. } = *refusal;
    let requested = between(message, "requested: ", ", used").unwrap_or_default();
    let requested: Vec<(&str, &str)> = requested.split(',').filter_map(|pair| pair.split_once('=')).collect();
    if let Some(quotas) = inquiry.read(Lookup::Quotas, "ResourceQuotas", |found| found.quotas.as_deref()) {
        let quota = quotas.iter().find(|quota| *quota.name == *name);
        let fits = |(resource, amount): &(&str, &str)| {
            let Some((quota, hard)) = quota.and_then(|quota| Some((quota, quota.hard.get(*resource)?))) else {
                return true;
            };
            let wanted = nanos(amount).zip(quota.used.get(*resource).and_then(|used| nanos(used)));
            wanted.zip(nanos(hard)).is_some_and(|((amount, used), hard)| amount.saturating_add(used) <= hard)
        };
        if !requested.is_empty() && requested.iter().all(fits) {
            return refusal.overtaken(inquiry, &format!("quota {name} has room for them now"));
        }
    }
    // An old pod makes room only for a new one that asks for no more.
    let old = inquiry.health.old.iter().find(|old| old.ready).filter(|_| what.contains("pods"));
    let resources = |template| Vec::from_iter(containers(template).map(|container| &container["resources"]));
    let is_same_size = old
        .and_then(|old| inquiry.template_for(old).zip(inquiry.template()))
        .is_some_and(|(old, new)| resources(old) == resources(new));
    let make_room = own_pod::make_room(inquiry).filter(|_| is_same_size);
    Cause::new(Code::Quota, format!("{what}: {}", clip(message, 400)))
        .object("resourcequota", name)
        .fixes(free_broken_revision(inquiry))
        .fix(Fix::mend(format!("raise ResourceQuota {name}, or free some of it")))
        .fixes(make_room)
        .shared(format!("ResourceQuota {name} in {} is used up", inquiry.snapshot.namespace))
        .blame(OF_RESOURCES)
}

/// While a Deployment is short of pods, its controller removes none, not even those of a revision that was undone.
fn free_broken_revision(inquiry: &Inquiry<'_, '_, '_>) -> Option<Fix> {
    let is_broken = |revision: &&Revision<'_>| {
        let mut pods = revision.live().map(|(pod, _)| pod).peekable();
        revision.standing.is_superseded() && pods.peek().is_some() && pods.all(Pod::does_no_work)
    };
    let revision = inquiry.health.family.revisions().iter().find(is_broken)?;
    let set = format!("replicaset/{}", revision.replica_set?.meta.name);
    let text = format!("free the quota that the broken pods of {} hold", revision.short_title());
    Some(Fix::mend(text).by(inquiry.kubectl(&["scale", &set, "--replicas=0"])))
}

fn limit_range<'a>(inquiry: &mut Inquiry<'a, '_, '_>, refusal: &Refusal<'_>) -> Cause<'a> {
    let Refusal { what, message, .. } = *refusal;
    let ranges =
        inquiry.read(Lookup::LimitRanges, "LimitRanges", |found| found.limit_ranges.as_deref()).unwrap_or_default();
    let above = between(message, "less than or equal to ", "]").and_then(|words| words.split_once(" limit of "));
    let range = match (above, ranges) {
        (Some((resource, _)), _) => ranges.iter().find(|range| range.defaults.contains_key(resource)),
        (None, [only]) => Some(only),
        (None, _) => None,
    };
    let title = range.map_or("a LimitRange".into(), |range| format!("LimitRange {}", range.name));
    // The API server would not have stored a template whose own request is above its own limit.
    let (text, fix) = match above {
        Some((resource, limit)) => {
            let request = between(message, "Invalid value: \"", "\"").unwrap_or_default();
            let text = format!(
                "{what}: {title} gives it a {resource} limit of {limit}, which is below its request of {request}"
            );
            (text, format!("set a {resource} limit of {request} or more"))
        }
        None => (
            format!("{what}: {title} refuses them: {}", clip(message, 400)),
            "bring its requests and limits within that".into(),
        ),
    };
    let cause =
        range.iter().fold(Cause::new(Code::LimitRange, text), |cause, range| cause.object("limitrange", &range.name));
    cause.fixes([inquiry.edit(fix), Fix::mend(format!("change {title}"))]).blame(OF_RESOURCES)
}
