//! A rollout that was lately undone. The workload then looks healthy, although the release did not arrive.

use std::time::Duration;

use crate::{
    diagnosis::{Cause, Inquiry, change::described},
    model::template::{Stamp, differences},
    protocol::Code,
};

/// For so long after the undone rollout began.
const RECENT: Duration = Duration::from_secs(3600);

pub fn recent<'a>(inquiry: &mut Inquiry<'a, '_, '_>) -> Option<Cause<'a>> {
    let [current, undone, ..] = inquiry.health.family.revisions() else { return None };
    // A rollback gives the highest number to a revision that is older than the one before it.
    let began = undone.created.filter(|began| current.created.is_some_and(|first| first < *began))?;
    if current.standing.is_superseded() || undone.replica_set.is_none() || inquiry.snapshot.now >= began.plus(RECENT) {
        return None;
    }
    let templates = inquiry.template().zip(inquiry.template_of(undone));
    let found =
        templates.map(|(kept, tried)| differences(kept, tried, inquiry.snapshot.extras.values)).unwrap_or_default();
    let fields = described(found.iter().filter(|difference| Stamp::of(difference).is_none()), inquiry);
    let tried = Vec::from_iter(fields.iter().take(3).map(|field| &*field.text)).join("; ");
    let fact = (!tried.is_empty()).then(|| format!("that revision had: {tried}"));
    let text = format!("{} was rolled back, so it runs the template from before that", undone.short_title());
    Some(Cause::new(Code::RolledBack, text).evidence(fact))
}
