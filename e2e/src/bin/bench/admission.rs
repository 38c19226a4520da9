//! What the module costs Kubewarden, beside `e2e/accept-all`: its size, and a request that needs no read.

use std::fs;

use revkeeper_e2e::{Cluster, manifest::merged, stock::Family, tools};
use serde_json::{Value, json};

use crate::{Figure, Target, figure::medians, timed};

const ROUNDS: usize = 6;
const REQUESTS: usize = 500;
const POD_BYTES: usize = 9_000;

pub fn measure() -> Vec<Figure> {
    let modules = [tools::workspace().join("dist/accept-all.wasm"), tools::module()];
    let cluster = Cluster::bare([]);
    let servers = modules.each_ref().map(|module| cluster.serve(module, &json!({})).expect("a policy server"));
    let review = review();
    let round = |_| {
        medians((0..REQUESTS).map(|_| {
            servers.each_ref().map(|server| {
                let (seconds, (_, reply)) = timed(|| server.post("validate", &review));
                assert!(reply.contains(r#""allowed":true"#) && !reply.contains("warnings"), "{reply}");
                seconds * 1e6
            })
        }))
    };
    let rounds = Vec::from_iter((0..ROUNDS).map(round));
    let [least, size] = modules.map(|module| fs::metadata(module).expect("a built module").len() as f64 / 1000.0);
    let accept_all = "a module that accepts everything";
    vec![
        Figure::of_rounds("us", [accept_all, "the policy, on a 9 KB pod of a Job"], &rounds, Target::Times(1.15))
            .held_at(1.2),
        Figure::new("KB", (accept_all, least), ("dist/annotated-policy.wasm", size), Target::None),
    ]
}

fn review() -> Value {
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "report", "uid": "1", "controller": true});
    let new = json!({"metadata": {"ownerReferences": [owner]}, "status": {"phase": "Pending"}});
    let mut pod = (*Family::new("shop", "report").pod(0)).clone();
    pod["status"].take();
    pod = merged(pod, new);
    while pod.to_string().len() < POD_BYTES {
        let variables = pod["spec"]["containers"][0]["env"].as_array_mut().expect("variables");
        variables.push(json!({"name": format!("SETTING_{}", variables.len()), "value": "some value of usual length"}));
    }
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "namespace": "shop",
        "operation": "CREATE",
        "userInfo": {"username": "system:serviceaccount:kube-system:job-controller"},
        "object": pod,
    }})
}
