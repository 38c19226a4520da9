//! From a pod's death to its deletion, with the wait at zero. It is part of `large`, whose cluster it uses.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use futures::StreamExt;
use http::Method;
use revkeeper_e2e::{Namespace, Object, RUNTIME, manifest};
use serde_json::json;

use crate::{Figure, Target, figure::percentile, large, timed};

/// Of each family in a namespace.
const DEATHS: usize = 10;
/// So that one sample's Event is not written during the next.
const GAP: Duration = Duration::from_millis(20);
/// A thousand a minute.
const CHANGE_EVERY: Duration = Duration::from_millis(60);
const ROUNDS: usize = 4;

pub fn measure(home: &Namespace) -> Vec<Figure> {
    let settings = manifest::merged(manifest::eager(), json!({"excludeNamespaces": ["team0", "team2"]}));
    let revkeeper = home.revkeeper().everywhere().restarting_everywhere().settings(&settings);
    let sidecar = revkeeper.start("--enforce --max-writes-per-second 0");
    large::await_first_plan(&sidecar);

    let calm = samples(home, [0, 1]);
    let is_over = AtomicBool::new(false);
    let busy = thread::scope(|scope| {
        scope.spawn(|| change_pods(home, 4..large::NAMESPACES, &is_over));
        let busy = samples(home, [2, 3]);
        is_over.store(true, Ordering::Relaxed);
        busy
    });
    sidecar.stop();
    vec![figure(&calm, "from death to deletion"), figure(&busy, "the same while 1,000 pods change each minute")]
}

fn change_pods(home: &Namespace, namespaces: Range<usize>, is_over: &AtomicBool) {
    let pods = namespaces.flat_map(large::families).map(|family| family.pod(0).path());
    for pod in pods.take_while(|_| !is_over.load(Ordering::Relaxed)) {
        let change = json!({"metadata": {"labels": {"changed": "true"}}});
        let (seconds, answer) = timed(|| home.api().call(Method::PATCH, &pod, Some(&change)));
        assert!(answer.is_success(), "{}", answer.body);
        thread::sleep(CHANGE_EVERY.saturating_sub(Duration::from_secs_f64(seconds)));
    }
}

/// Pods die in turn in two namespaces. A bare request deletes those of the first, and the sidecar those of the second.
fn samples(home: &Namespace, [bare, watched]: [usize; 2]) -> Vec<[f64; 2]> {
    let pods = format!("/api/v1/namespaces/team{watched}/pods");
    let now = home.api().get(&format!("{pods}?limit=1")).json()["metadata"]["resourceVersion"].take();
    let watch = format!("{pods}?watch=true&resourceVersion={}", now.as_str().expect("a version"));
    let mut events = RUNTIME.block_on(home.api().lines(Method::GET, &watch, ""));

    let doomed = |namespace| large::families(namespace).flat_map(|it| (0..DEATHS).map(move |number| it.pod(number)));
    let after_death = |pod: &Object, until_gone: &mut dyn FnMut()| {
        thread::sleep(GAP);
        home.kill(pod, "Evicted", 137);
        timed(until_gone).0 * 1000.0
    };
    (doomed(bare).zip(doomed(watched)))
        .map(|(ours, theirs)| {
            let mut delete = || assert!(home.api().call(Method::DELETE, &ours.path(), None).is_success());
            let is_gone = |event: &str| event.starts_with(r#"{"type":"DELETED""#) && event.contains(theirs.uid());
            let mut wait = || while !is_gone(&RUNTIME.block_on(events.next()).expect("the watch ended")) {};
            [after_death(&ours, &mut delete), after_death(&theirs, &mut wait)]
        })
        .collect()
}

fn figure(samples: &[[f64; 2]], what: &str) -> Figure {
    let p99 = |samples: &[[f64; 2]]| [0, 1].map(|way| percentile(samples.iter().map(|pair| pair[way]), 99));
    let ([bare, by_sidecar], rounds) = (p99(samples), Vec::from_iter(samples.chunks(samples.len() / ROUNDS).map(p99)));
    Figure::new("ms", ("one bare delete, p99", bare), (&format!("{what}, p99"), by_sidecar), Target::None)
        .with_noise_of(&rounds)
}
