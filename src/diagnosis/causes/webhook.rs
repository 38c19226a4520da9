//! An admission webhook or policy that keeps pods from being created.

use super::refusal::Refusal;
use crate::{
    diagnosis::{Cause, Inquiry, cause::Blame},
    model::surroundings::Webhook,
    protocol::{Code, Fix, Lookup},
    text::{between, clip},
};

/// What is known of the webhook that has refused a pod.
enum Configured<'a> {
    Yes(&'a Webhook),
    No,
    Unknown,
}

fn look_up<'a>(inquiry: &mut Inquiry<'a, '_, '_>, name: &str) -> Configured<'a> {
    match inquiry.read(Lookup::Webhooks, "webhook configurations", |found| found.webhooks.as_deref()) {
        Some(all) => all.iter().find(|webhook| *webhook.name == *name).map_or(Configured::No, Configured::Yes),
        None => Configured::Unknown,
    }
}

pub fn down<'a>(inquiry: &mut Inquiry<'a, '_, '_>, refusal: &Refusal<'_>, name: &str) -> Cause<'a> {
    let Refusal { what, message, .. } = *refusal;
    let error = clip(message.rsplit_once("\": ").map_or(message, |(_, error)| error), 200);
    let service = Webhook::service_in(message);
    let configured = look_up(inquiry, name);
    let ready = service.and_then(|(namespace, service)| {
        let found = inquiry.look_up(Lookup::Endpoints { namespace: namespace.into(), service: service.into() });
        found.endpoints.get(&*format!("{namespace}/{service}"))
    });
    let configuration = match configured {
        Configured::No => {
            return refusal.overtaken(inquiry, &format!("webhook {name}, which was down, has since been removed"));
        }
        _ if error.contains("no endpoints") && ready.is_some_and(|ready| *ready > 0) => {
            return refusal.overtaken(inquiry, &format!("webhook {name}, which had no endpoints, has them now"));
        }
        Configured::Yes(webhook) => Some(&*webhook.configuration),
        Configured::Unknown => None,
    };
    let mend = match service {
        Some((namespace, service)) => format!("bring back the webhook's pods behind Service {service} in {namespace}"),
        None => "bring the webhook's server back".into(),
    };
    let mut cause =
        Cause::new(Code::WebhookDown, format!("{what}: admission webhook {name} cannot be called: {error}"))
            .fix(Fix::mend(mend))
            .fix(Fix::mend(format!(
                "if it is no longer wanted, delete {}",
                configuration.unwrap_or("its configuration")
            )));
    cause.objects.extend(configuration.map(String::from));
    cause.shared(format!("admission webhook {name} is down"))
}

pub fn denial<'a>(inquiry: &mut Inquiry<'a, '_, '_>, refusal: &Refusal<'_>) -> Cause<'a> {
    let Refusal { what, message, .. } = *refusal;
    if let Some(name) = between(message, "admission webhook \"", "\"")
        && matches!(look_up(inquiry, name), Configured::No)
    {
        return refusal.overtaken(inquiry, &format!("webhook {name}, which denied them, has since been removed"));
    }
    let words = Vec::from_iter(message.split_whitespace()).join(" ");
    let cause = Cause::new(Code::Denied, format!("{what}: {}", clip(&words, 600)));
    if what.contains("deleted") {
        return cause.fix(Fix::mend("change the policy or webhook that refuses it"));
    }
    cause
        .fixes([inquiry.edit("meet what the message asks for"), Fix::mend("change that policy")])
        .blame(Blame::Likely(&[]))
}
