//! The simulated kubelet reports what the real one does.

use std::time::Duration;

use futures::StreamExt;
use http::Method;
use revkeeper_e2e::{
    BAD_CONFIG, Cluster, Namespace, Object, READY_AFTER_LABEL, RUNTIME,
    manifest::{self, merged},
};
use serde_json::{Value, json};
use tokio::time::timeout;

/// The first status since the pod's creation that has `value` at `pointer`. A watch misses none, however brief.
fn first_status(shop: &Namespace, pod: &Object, pointer: &str, value: impl Into<Value>) -> Value {
    let (value, version) = (value.into(), pod["metadata"]["resourceVersion"].as_str().unwrap());
    let query = format!("watch=true&resourceVersion={version}&fieldSelector=metadata.name={}", pod.name());
    let path = format!("/api/v1/namespaces/{}/pods?{query}", shop.name);
    let find = async {
        let mut events = shop.api().lines(Method::GET, &path, "").await;
        loop {
            let mut event: Value = serde_json::from_str(&events.next().await.expect("the watch ended")).unwrap();
            if event["object"]["status"].pointer(pointer) == Some(&value) {
                return event["object"]["status"].take();
            }
        }
    };
    let found = RUNTIME.block_on(async { timeout(Duration::from_secs(120), find).await });
    found.unwrap_or_else(|_| panic!("{pod} never had {value} at {pointer}"))
}

/// What is left without times, addresses and IDs.
fn outline(status: &Value) -> Value {
    let condition = |it: &Value| json!([it["type"], it["status"], it["reason"], it["message"]]);
    let state = |state: &Value| -> Value {
        let kinds = state.as_object().into_iter().flatten();
        kinds.map(|(kind, details)| json!([kind, details["reason"], details["exitCode"]])).collect()
    };
    let container = &status["containerStatuses"][0];
    json!({
        "pod": [status["phase"], status["reason"]],
        "conditions": status["conditions"].as_array().unwrap().iter().map(condition).collect::<Value>(),
        "container": [container["started"], container["ready"], state(&container["state"]), state(&container["lastState"])],
    })
}

/// Takes pods through each stage. The real kubelet runs their scripts, and the simulated one is told what happens.
fn stages(shop: &Namespace, is_real: bool) -> Vec<(&'static str, Value)> {
    let pod = |name: &str, script: &str| manifest::running(manifest::pod(name), script);
    let slow = json!({"metadata": {"labels": {READY_AFTER_LABEL: "600"}}});
    let volume = json!({"name": "cache", "emptyDir": {"sizeLimit": "1Mi"}});
    let overfilling = pod("evicted", "dd if=/dev/zero of=/cache/full bs=1M count=2; exec sleep 600");

    let ready = shop.apply(&manifest::probed(manifest::pod("ready")));
    let unready = shop.apply(&manifest::probed(merged(pod("unready", "exec sleep 600"), slow)));
    let broken = shop.apply(&manifest::container(manifest::pod("broken"), json!({"image": "web:broken"})));
    let evicted = shop.apply(&manifest::probed(manifest::with_volume(overfilling, volume)));
    shop.apply(&manifest::config("ConfigMap", "app", &json!({"key": BAD_CONFIG})));
    let configured =
        |name| manifest::with_volume(manifest::pod(name), json!({"name": "config", "configMap": {"name": "app"}}));
    let dying = shop.apply(&manifest::dying(configured("dying"), 5));
    let stuck = shop.apply(&manifest::never_ready(configured("stuck")));
    if !is_real {
        for pod in [&ready, &unready, &evicted, &dying, &stuck] {
            first_status(shop, pod, "/phase", "Running");
        }
        shop.kill(&shop.reread(&evicted).unwrap(), "Evicted", 137);
        shop.crash_new_pods(true);
    }
    let crashing = shop.apply(&pod("crashing", "exit 1"));

    let waiting = "/containerStatuses/0/state/waiting/reason";
    let mut stages = vec![
        ("ready", outline(&first_status(shop, &ready, "/containerStatuses/0/ready", true))),
        ("unready", outline(&first_status(shop, &unready, "/phase", "Running"))),
        ("pull failure", outline(&first_status(shop, &broken, waiting, "ImagePullBackOff"))),
        ("crash loop", outline(&first_status(shop, &crashing, waiting, "CrashLoopBackOff"))),
        ("never ready", outline(&first_status(shop, &stuck, "/phase", "Running"))),
        ("about to crash", outline(&first_status(shop, &dying, "/containerStatuses/0/ready", true))),
        ("crashed", outline(&first_status(shop, &dying, "/containerStatuses/0/state/terminated/exitCode", 1))),
        ("restarted", outline(&first_status(shop, &dying, "/containerStatuses/0/restartCount", 1))),
    ];
    shop.kubectl("delete pod/ready");
    stages.push(("deleted", outline(&first_status(shop, &ready, "/phase", "Succeeded"))));
    let mut ended = outline(&first_status(shop, &evicted, "/reason", "Evicted"));
    // The real kubelet races with the removal of an evicted container, and may no longer know how that ended.
    ended["container"].take();
    stages.push(("evicted", ended));
    stages
}

#[test]
fn the_simulated_kubelet_agrees_with_the_real_one_at_each_stage() {
    let real = stages(&Namespace::on_node("kubelet"), true);
    let simulated = stages(&Cluster::start().namespace("kubelet"), false);

    for ((stage, real), (_, simulated)) in real.iter().zip(&simulated) {
        assert_eq!(simulated.to_string(), real.to_string(), "{stage}: the simulated status is on the left");
    }
}
