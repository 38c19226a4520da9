//! `sweep` removes dead pods about as fast as the API server can delete them.

use futures::{StreamExt, stream};
use http::Method;
use revkeeper_e2e::{Cluster, Namespace, RUNTIME, stock::Family};

use crate::{Figure, Target, timed};

const FAMILIES: usize = 20;
const DEAD: usize = 100;
const CONNECTIONS: usize = 16;
const ROUNDS: usize = 5;

fn families(namespace: String) -> impl Iterator<Item = Family> {
    (0..FAMILIES).map(move |number| Family { dead: DEAD, ..Family::new(&namespace, &format!("web{number}")) })
}

pub fn measure() -> Vec<Figure> {
    let names = |round| ["bare", "sweep"].map(|way| format!("{way}-{round}"));
    let cluster = Cluster::bare((0..ROUNDS).flat_map(names).flat_map(families).flat_map(Family::objects));
    let rounds = Vec::from_iter((0..ROUNDS).map(|round| {
        let [first, second] = names(round).map(|name| cluster.namespace(&name));
        let seconds = [delete(&first), sweep(&second)];
        assert_eq!([first.count("Pod"), second.count("Pod")], [2 * FAMILIES as u64; 2], "only the serving pods stay");
        seconds
    }));
    let baseline = format!("{} bare deletes, {CONNECTIONS} at a time", FAMILIES * DEAD);
    vec![
        Figure::of_rounds("s", [&baseline, "sweep of as many dead pods, from its start"], &rounds, Target::Times(1.15))
            .held_at(1.35),
    ]
}

fn delete(namespace: &Namespace) -> f64 {
    let dead = |family: Family| (family.serving..family.serving + DEAD).map(move |number| family.pod(number).path());
    let (paths, revkeeper) = (Vec::from_iter(families(namespace.name.clone()).flat_map(dead)), namespace.revkeeper());
    let one = async |path: &String| assert!(revkeeper.api().send(Method::DELETE, path, None).await.is_success());
    timed(|| RUNTIME.block_on(stream::iter(&paths).for_each_concurrent(CONNECTIONS, one))).0
}

fn sweep(namespace: &Namespace) -> f64 {
    let revkeeper = namespace.revkeeper();
    timed(|| revkeeper.spawn("sweep --yes --max-writes-per-second 0").measure().0.succeeds()).0
}
