//! What a cause may quote, and the way back from ControllerRevisions.

use revkeeper_e2e::{Namespace, Object, eventually, manifest, until};
use serde_json::{Value, json};

/// Starts a rollout whose only new pod fails, and returns that pod.
fn failing_pod(shop: &Namespace, name: &str, container: &Value) -> Object {
    shop.deploy(&manifest::deployment(name, 1));
    shop.failed_rollout(name, 1);
    let pod = eventually("the pull to fail", || {
        shop.pods_of(name).into_iter().find(|pod| pod.condition("Ready")["status"] == "False")
    });
    let patch = json!({"status": {"containerStatuses": [container]}});
    shop.kubectl(&format!("patch {pod} --subresource=status --type=merge --patch-file={}", file(shop, &patch)));
    shop.miss_deadline(name);
    pod
}

fn file(shop: &Namespace, content: &Value) -> String {
    let path = shop.cluster.path("content.json");
    std::fs::write(&path, content.to_string()).unwrap();
    path.display().to_string()
}

#[test]
fn program_output_reaches_the_terminal_masked_and_the_log_and_events_not_at_all() {
    let shop = Namespace::shared("causes-output");
    let container = |state| json!({"name": "app", "image": "app", "imageID": "", "ready": false, "state": state});
    let exit = json!({"terminated": {"exitCode": 3, "message": "no answer from postgres://app:hunter2@db/shop"}});
    failing_pod(&shop, "web", &container(exit));
    let probed = failing_pod(&shop, "api", &container(json!({"running": {}})));
    shop.apply(&json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": "probe"},
        "type": "Warning", "count": 3, "reason": "Unhealthy", "message": "Readiness probe failed: login refused, password=hunter2",
        "involvedObject": {"kind": "Pod", "namespace": shop.name, "name": probed.name(), "uid": probed.uid()},
    }));

    let revkeeper = shop.revkeeper().viewing();
    let sidecar = revkeeper.run("--publish events");
    let path = format!("/api/v1/namespaces/{}/events?fieldSelector=source=revkeeper", shop.name);
    let events = || shop.api().get(&path).json().to_string();
    let causes = ["exited with code 3", "its readiness probe"];
    until("both causes to be published", || causes.iter().all(|cause| events().contains(cause)));
    for text in [events(), sidecar.stop().stderr] {
        assert!(causes.iter().all(|cause| text.contains(cause)), "{text}");
        assert!(!["hunter2", "no answer", "login refused"].iter().any(|output| text.contains(output)), "{text}");
    }

    let (web, api) = ("postgres://app:***@db/shop", "password=***");
    let commands = [
        ("status deploy/web", web),
        ("status deploy/api", api),
        ("scan -o json", web),
        ("explain deploy/web", web),
        ("wait deploy/web --grace 0s", web),
    ];
    for (command, masked) in commands {
        let shown = revkeeper.exec(command).says(masked);
        assert!(!shown.stdout.contains("hunter2") && !shown.stderr.contains("hunter2"), "{}", shown.stdout);
    }
}

#[test]
fn the_way_back_of_a_stateful_set_or_daemon_set_is_numbered_and_checked() {
    let shop = Namespace::shared("causes-history");
    let secret = shop.apply(&manifest::config("Secret", "old", &json!({"password": "1"})));
    for (kind, name) in [("StatefulSet", "db"), ("DaemonSet", "agent")] {
        let volume = json!({"name": "old", "secret": {"secretName": "old"}});
        shop.install([manifest::with_volume(manifest::workload(kind, name), volume)]);
        shop.apply(&manifest::container(manifest::workload(kind, name), json!({"image": "app:broken"})));
    }
    let workloads = ["statefulset/db", "daemonset/agent"];
    let viewer = shop.revkeeper_without_rights().viewing();
    for workload in workloads {
        let undo = format!("kubectl rollout undo {workload} -n causes-history --to-revision=1");
        until("the advice", || viewer.exec(&format!("status {workload}")).stdout.contains(&undo));
    }
    let thin = shop.revkeeper().restarting().exec("status statefulset/db").succeeds();
    let thin = thin.says("kubectl get controllerrevision/db-");
    assert_eq!(thin.stderr.matches("without its history").count(), 1, "{}", thin.stderr);

    shop.kubectl(&format!("delete {secret}"));
    shop.apply(&manifest::config("Secret", "other", &json!({"password": "2"})));
    let dump = shop.kubectl("get statefulsets,daemonsets,controllerrevisions,pods,secrets -o json");
    let dump = file(&shop, &serde_json::from_str(&dump).unwrap());
    let reader = viewer.tracking();
    for workload in workloads {
        for source in [String::new(), format!(" -f {dump} --complete")] {
            let status = reader.exec(&format!("status {workload}{source}")).succeeds();
            status.says("no way back, since revision 1 (").says("requires Secret old, which is gone");
        }
    }
}
