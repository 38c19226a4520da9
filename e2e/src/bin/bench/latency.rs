//! From a pod's death to its deletion, with the wait at zero. It is part of `large`, whose clusters it uses.

use std::{thread, time::Duration};

use futures::StreamExt;
use http::Method;
use revkeeper_e2e::{Namespace, Object, RUNTIME, manifest};
use serde_json::json;

use crate::{Figure, Target, figure::percentile, large, timed};

/// Of each family in a namespace.
const DEATHS: usize = 10;
/// So that one sample's Event is not written during the next.
const GAP: Duration = Duration::from_millis(20);

/// In milliseconds.
pub struct Samples {
    bare: Vec<f64>,
    sidecar: Vec<f64>,
}

/// Pods die in turn in two namespaces. The sidecar deletes those of one, and a bare request those of the other.
pub fn measure(home: &Namespace) -> Samples {
    let settings = manifest::merged(manifest::eager(), json!({"excludeNamespaces": ["team0"]}));
    let revkeeper = home.revkeeper().everywhere().restarting_everywhere().settings(&settings);
    let sidecar = revkeeper.start("--enforce --max-writes-per-second 0");
    large::await_first_plan(&sidecar);

    let pods = "/api/v1/namespaces/team1/pods";
    let now = home.api().get(&format!("{pods}?limit=1")).json()["metadata"]["resourceVersion"].take();
    let watch = format!("{pods}?watch=true&resourceVersion={}", now.as_str().expect("a version"));
    let mut events = RUNTIME.block_on(home.api().lines(Method::GET, &watch, ""));

    let doomed = |namespace| large::families(namespace).flat_map(|it| (0..DEATHS).map(move |number| it.pod(number)));
    let after_death = |pod: &Object, until_gone: &mut dyn FnMut()| {
        thread::sleep(GAP);
        home.kill(pod, "Evicted", 137);
        timed(until_gone).0 * 1000.0
    };
    let (bare, by_sidecar) = (doomed(0).zip(doomed(1)))
        .map(|(ours, theirs)| {
            let mut delete = || assert!(revkeeper.api().call(Method::DELETE, &ours.path(), None).is_success());
            let is_gone = |event: &str| event.starts_with(r#"{"type":"DELETED""#) && event.contains(theirs.uid());
            let mut wait = || while !is_gone(&RUNTIME.block_on(events.next()).expect("the watch ended")) {};
            (after_death(&ours, &mut delete), after_death(&theirs, &mut wait))
        })
        .unzip();
    sidecar.stop();
    Samples { bare, sidecar: by_sidecar }
}

pub fn figures(large: &Samples, small: &Samples) -> Vec<Figure> {
    let at = |samples: &[f64], percent| percentile(samples.iter().copied(), percent);
    let beside_bare = |percent| {
        let (baseline, what) = (format!("one bare delete, p{percent}"), format!("from death to deletion, p{percent}"));
        Figure::new(
            "ms",
            (&baseline, at(&large.bare, percent)),
            (&what, at(&large.sidecar, percent)),
            Target::Times(3.0),
        )
    };
    let beside_small = Figure::new(
        "ms",
        (
            &format!("p99 on a tenth of the cluster, where a bare delete's is {:.1}", at(&small.bare, 99)),
            at(&small.sidecar, 99),
        ),
        ("p99 on the whole", at(&large.sidecar, 99)),
        Target::Times(1.0),
    );
    vec![beside_bare(50), beside_bare(99), beside_small]
}
