//! Workloads with Reloader's annotations, and none of revkeeper's.

use revkeeper_e2e::{
    Namespace,
    manifest::{self, merged, with_volume},
    until,
};
use serde_json::{Value, json};

use crate::tracking::{change, records};

fn annotated(object: Value, annotations: &Value) -> Value {
    merged(object, json!({"metadata": {"annotations": annotations}}))
}

fn mounting(name: &str, secret: &str) -> Value {
    with_volume(manifest::deployment(name, 1), json!({"name": "config", "secret": {"secretName": secret}}))
}

#[test]
fn each_form_restarts_what_it_asks_for_once_and_nothing_else() {
    let shop = Namespace::shared("reloader-forms");
    let secret = |name, annotations| annotated(manifest::config("Secret", name, &json!({"key": "1"})), &annotations);
    shop.install([
        secret("plain", json!({})),
        secret("matching", json!({"reloader.stakater.com/match": "true"})),
        secret("ignored", json!({"reloader.stakater.com/ignore": "true"})),
    ]);
    let (auto, search) =
        (json!({"reloader.stakater.com/auto": "true"}), json!({"reloader.stakater.com/search": "true"}));
    let exclusion = merged(auto.clone(), json!({"secrets.exclude.reloader.stakater.com/reload": "plain"}));
    let following = shop.install([
        annotated(manifest::deployment("named", 1), &json!({"secret.reloader.stakater.com/reload": "plain"})),
        annotated(manifest::deployment("pattern", 1), &json!({"secret.reloader.stakater.com/reload": "pl.*,late-.+"})),
        annotated(mounting("found", "matching"), &search),
        merged(mounting("template", "plain"), json!({"spec": {"template": {"metadata": {"annotations": auto}}}})),
    ]);
    let others = shop.install([
        annotated(mounting("unmatched", "plain"), &search),
        annotated(mounting("partial", "plain"), &json!({"secret.reloader.stakater.com/reload": "la.*n"})),
        annotated(mounting("ignoring", "ignored"), &auto),
        annotated(mounting("excluding", "plain"), &exclusion),
    ]);
    let old = shop.pods();
    let settings = json!({"rules": {"config-change": {"debounce": "0s", "settle": "0s", "waveAndReloader": true}}});
    let revkeeper = shop.revkeeper().tracking().settings(&settings);
    let _sidecar = revkeeper.run("--enforce");
    until("four records", || revkeeper.workload_writes().iter().filter(|write| write.succeeded()).count() == 4);

    shop.next_second();
    for name in ["ignored", "plain", "matching"] {
        shop.patch(format!("secret/{name}"), &json!({"stringData": {"key": "2"}}));
    }
    following.iter().for_each(|workload| _ = shop.await_replaced(workload, &old));
    until("nothing to be left to do", || revkeeper.scan().is_empty());
    assert_eq!(following.each_ref().map(|workload| shop.created(workload.name())), [2; 4]);
    assert_eq!(others.map(|workload| shop.created(workload.name())), [1; 4]);

    let pattern = &following[1];
    shop.apply(&secret("late-1", json!({})));
    until("the new Secret to be followed", || records(&shop, pattern).len() == 2);
    let old = shop.pods();
    change(&shop, "Secret", "late-1", "2");
    shop.await_replaced(pattern, &old);

    shop.kubectl("annotate deployment/partial --overwrite secret.reloader.stakater.com/reload=tls-(");
    revkeeper.exec("scan -o wide").succeeds().says("tls-(").says("no regular expression");
}

#[test]
fn scan_reports_what_reloader_follows_and_revkeeper_does_not() {
    let shop = Namespace::shared("reloader-others");
    let auto = json!({"reloader.stakater.com/auto": "true"});
    let cron_job = |name: &str, own: &Value, of_pods: &Value| {
        let spec = json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": "job:1"}]});
        let job = json!({"spec": {"template": {"metadata": {"annotations": of_pods}, "spec": spec}}});
        json!({
            "apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": name, "annotations": own},
            "spec": {"schedule": "0 0 1 1 *", "suspend": true, "jobTemplate": job},
        })
    };
    let volume = json!({"driver": "secrets-store.csi.k8s.io", "volumeAttributes": {"secretProviderClass": "vault"}});
    shop.install([
        cron_job("backup", &auto, &json!({})),
        cron_job("declined", &json!({"reloader.stakater.com/auto": "false"}), &auto),
        cron_job("plain", &json!({}), &json!({})),
        cron_job("report", &json!({}), &json!({"secret.reloader.stakater.com/reload": "db"})),
        annotated(with_volume(manifest::deployment("web", 0), json!({"name": "secrets", "csi": volume})), &auto),
    ]);
    let settings = json!({"rules": {"config-change": {"waveAndReloader": true}}});

    let revkeeper = shop.revkeeper().viewing().settings(&settings);
    let scan = revkeeper.exec("scan -o wide").succeeds().says("cronjob/backup").says("SecretProviderClass vault");
    assert!(!scan.stderr.contains("go unseen"), "{}", scan.stderr);
    shop.kubectl("delete deployment/web");
    let found = revkeeper.exec("scan -o json --fail-on-findings").exits(3).json();
    assert_eq!(
        Vec::from_iter(found["notFollowed"].as_array().unwrap().iter().map(|it| &it["name"])),
        ["backup", "report"]
    );

    shop.revkeeper().settings(&settings).exec("scan").succeeds().says("annotations on CronJobs go unseen");
    let by_default = shop.revkeeper().exec("scan").succeeds();
    assert!(!by_default.stderr.contains("CronJobs"), "{}", by_default.stderr);
}
