//! The published chart, from a registry to enforcing, as docs/operate/install.md describes it.

use revkeeper_e2e::{Cluster, Namespace, Object, Registry, Write, eventually, manifest, names, until};
use serde_json::{Value, json};

const SIDECAR: &str = "system:serviceaccount:ops:revkeeper";

/// Serves the Secret `db` as it was when the pod started, and has a volume to overfill.
fn web(deployment: Value) -> Value {
    let tracking = manifest::tracking(deployment, "evict", &[("Secret", "db")]);
    manifest::probed(manifest::with_volume(tracking, json!({"name": "cache", "emptyDir": {"sizeLimit": "1Mi"}})))
}

fn evicted_by_the_kubelet(shop: &Namespace) -> Object {
    let pod = shop.serving("web:2").remove(0);
    shop.kubectl(&format!("exec {pod} -- dd if=/dev/zero of=/cache/full bs=1M count=2"));
    let dead = eventually("the kubelet to evict the pod", || shop.reread(&pod).filter(Object::is_dead));
    assert!(shop.kubectl(&format!("events --for {pod}")).contains("exceeds the limit"), "{dead:#?}");
    shop.await_complete("web");
    dead
}

fn demand_a_team_label(ops: &Namespace) {
    let object = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "team"}, "spec": spec});
    let resources = ["pods", "deployments", "services", "poddisruptionbudgets"];
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": resources});
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": ops.name}});
    let check = json!({"expression": "object.metadata.?labels.team.hasValue()", "message": "it has no team"});
    let constraints = json!({"resourceRules": [rule], "namespaceSelector": here});
    ops.apply(&object("ValidatingAdmissionPolicy", json!({"matchConstraints": constraints, "validations": [check]})));
    ops.apply(&object(
        "ValidatingAdmissionPolicyBinding",
        json!({"policyName": "team", "validationActions": ["Deny"]}),
    ));
    let attempt = || ops.try_kubectl("create deployment probe --image=probe:1 --dry-run=server");
    until("the label to be demanded", || attempt().stderr.contains("it has no team"));
}

fn sidecar_writes(shop: &Namespace) -> Vec<Write> {
    shop.writes().into_iter().filter(|write| write.user == SIDECAR).collect()
}

fn evictions(shop: &Namespace) -> Vec<String> {
    let done = sidecar_writes(shop).into_iter().filter(|write| write.is_eviction() && write.succeeded());
    let mut pods: Vec<String> = done.map(|write| write.name).collect();
    pods.sort();
    pods
}

#[test]
fn the_published_chart_reports_then_enforces_and_a_client_is_always_answered() {
    let cluster = Cluster::with_node();
    let (ops, shop) = (cluster.namespace("ops"), cluster.namespace("shop"));
    ops.kubectl("label namespace/ops pod-security.kubernetes.io/enforce=restricted");
    demand_a_team_label(&ops);
    let secret = |password: &str| manifest::config("Secret", "db", &json!({"password": password}));
    shop.install([secret("old"), manifest::service("web"), web(manifest::deployment("web", 2))]);
    let client = shop.client("web");

    let registry = Registry::start(&cluster, false);
    registry.publish();
    let release = format!("revkeeper {} -n ops", registry.chart());
    registry.helm(&format!("install {release} --set admission.enabled=false,commonLabels.team=platform")).succeeds();

    let upgrade = |values: Value| {
        let values = shop.file("values.json", &values.to_string());
        registry.helm(&format!("upgrade {release} --reset-then-reuse-values --values {}", values.display())).succeeds();
    };

    // The leftovers are a ReplicaSet whose Deployment came back with another selector, and an evicted pod.
    let (orphan, orphans) = (shop.replica_set("web:1"), shop.serving("web:1"));
    shop.kubectl("delete deployment/web --cascade=orphan");
    let successor = shop.deploy(&web(manifest::container(manifest::successor("web", 2), json!({"image": "web:2"}))));
    let evicted = evicted_by_the_kubelet(&shop);

    ops.await_complete("revkeeper");
    let digest = registry.oras(&format!("resolve {}/team/revkeeper:v{}", registry.host(), env!("CARGO_PKG_VERSION")));
    let digest = digest.succeeds().stdout;
    for pod in ops.pods() {
        let pulled = pod["status"]["containerStatuses"][0]["imageID"].as_str().unwrap();
        assert!(pod.image().ends_with(digest.trim()) && pulled.ends_with(digest.trim()), "{pod:#?}");
        let metrics = || ops.api().get(&format!("{}:8080/proxy/metrics", pod.path())).body;
        until("the orphan to be counted", || metrics().contains(r#"revkeeper_findings{rule="orphan-replicaset"} 1"#));
    }

    // New settings reach the running pods. With no waits left, only `enforce` holds them back.
    let logs = || ops.kubectl("logs -l app.kubernetes.io/name=revkeeper --tail=-1");
    upgrade(json!({"settings": manifest::eager()}));
    for leftover in [&orphan, &evicted] {
        until(&format!("{leftover} to be reported"), || logs().contains(&format!("would delete {leftover}")));
    }
    assert!(sidecar_writes(&shop).is_empty() && shop.keeps(&evicted) && orphans.iter().all(|pod| shop.keeps(pod)));

    // Only this namespace is labelled, which keeps the sidecar away from the other tests.
    shop.kubectl("label namespace/shop revkeeper/enforce=true");
    upgrade(
        json!({"enforce": true, "enforceNamespaceLabel": "revkeeper/enforce=true", "configTracking": {"enabled": true}}),
    );
    orphans.iter().chain([&evicted, &orphan]).for_each(|object| shop.await_gone(object));
    assert_eq!(evictions(&shop), names(&orphans));
    let deleted = |write: &Write| write.is("delete", "pods") && write.name == evicted.name() && write.succeeded();
    assert!(sidecar_writes(&shop).iter().any(deleted), "another program deleted {evicted}");

    ops.await_complete("revkeeper");
    until("the config to be recorded", || sidecar_writes(&shop).iter().any(|it| it.is("patch", "deployments")));
    let (stale, created) = (shop.serving("web:2"), shop.created("web"));
    let passwords = || shop.pods().iter().map(|pod| shop.fetch(pod, "/password").unwrap()).collect::<Vec<_>>();
    assert_eq!(passwords(), ["old", "old"]);
    shop.next_second();
    shop.apply(&secret("new"));
    shop.await_replaced(&successor, &stale);
    assert_eq!(passwords(), ["new", "new"]);

    // The sidecar has seen the new pods by the time it removes something younger than they are.
    let marker = shop.deploy(&manifest::deployment("marker", 1));
    shop.await_gone(&shop.orphan_pod(marker.name()));
    assert_eq!(shop.created("web"), created + 2, "each pod is replaced once");
    client.stop().assert_all_answered();
    assert!(ops.pods().iter().all(|pod| pod["status"]["containerStatuses"][0]["restartCount"] == 0));
    let attempt = format!("set image {} app=other:1 --as {SIDECAR}", shop.serving("web:2")[0]);
    shop.try_kubectl(&attempt).fails(1, "revkeeper may change no spec");
    // Findings about the other tests' pods quote refusals too.
    let is_refusal = |line: &str| line.contains("orbidden") && !line.contains(r#""level":"INFO""#);
    assert!(!logs().lines().any(is_refusal), "{}", logs());
}
