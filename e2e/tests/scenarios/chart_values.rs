//! What the chart makes of its values.

use std::{collections::BTreeSet, fs};

use revkeeper_e2e::{Cluster, Namespace, Object, Release, tools, until};
use serde_json::{Value, json};

use crate::support::assert_contains;

/// For a test that creates the sidecar's Deployment. In the shared cluster, other tests would take that for an install.
fn apart(name: &str) -> Namespace {
    Cluster::start().namespace(name)
}

fn render(home: &Namespace, values: &Value) -> Vec<Value> {
    serde_saphyr::from_multiple(&Release::helm(home, "template revkeeper", values).succeeds().stdout).unwrap()
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects.iter().filter(|object| object["kind"] == kind).collect()
}

/// As `delete pods`.
fn permissions(objects: &[Value]) -> BTreeSet<String> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut permissions = BTreeSet::new();
    for rule in objects.iter().flat_map(|object| list(&object["rules"])) {
        for (verb, resource) in
            list(&rule["verbs"]).iter().flat_map(|verb| list(&rule["resources"]).into_iter().map(move |it| (verb, it)))
        {
            permissions.insert(format!("{} {}", verb.as_str().unwrap(), resource.as_str().unwrap()));
        }
    }
    permissions
}

#[test]
fn nodes_are_granted_while_the_drain_rule_is_on_and_to_an_install_for_some_namespaces_only_if_it_is_enforced() {
    let home = Namespace::shared("chart-nodes");
    let table = [("report", false, true), ("off", false, false), ("report", true, false), ("enforce", true, true)];
    for (mode, is_narrow, is_granted) in table {
        let namespaces = if is_narrow { json!(["shop"]) } else { json!([]) };
        let values =
            json!({"enforce": true, "namespaces": namespaces, "settings": {"rules": {"drain": {"mode": mode}}}});
        let granted = permissions(&render(&home, &values));
        assert_eq!(["get nodes", "watch nodes"].map(|it| granted.contains(it)), [is_granted; 2], "{values}");
        assert_eq!(granted.contains("watch poddisruptionbudgets"), mode != "off");
    }
}

#[test]
fn each_enforced_rule_adds_just_its_own_rights() {
    let home = Namespace::shared("chart-rights");
    let table = [
        ("dead-pod", "delete pods"),
        ("lingering-pod", "create pods/eviction"),
        ("surplus-history", "delete replicasets"),
        ("orphan-replicaset", "create pods/eviction, delete pods, delete replicasets, patch pods"),
        ("orphan-pod", "create pods/eviction"),
        ("dangling-owner", "create pods/eviction, delete pods, delete replicasets"),
        ("drain", "create pods/eviction, delete pods, get persistentvolumeclaims, patch pods"),
        ("restart", "create pods/eviction, delete pods, get persistentvolumeclaims, patch pods"),
        (
            "config-change",
            "create pods/eviction, delete pods, get persistentvolumeclaims, patch daemonsets, patch deployments, patch pods, patch statefulsets",
        ),
    ];
    let enforcing = |only: &str| {
        let mode = |rule| json!({"mode": if rule == only { "enforce" } else { "report" }});
        let rules: Value = table.iter().map(|&(rule, _)| (rule, mode(rule))).collect();
        permissions(&render(
            &home,
            &json!({"enforce": true, "configTracking": {"enabled": true}, "settings": {"rules": rules}}),
        ))
    };

    let base = enforcing("none");
    for (rule, added) in table {
        assert_eq!(enforcing(rule).difference(&base).cloned().collect::<Vec<_>>().join(", "), added, "{rule}");
    }
    let is_read = |right: &&String| ["get ", "list ", "watch "].iter().any(|verb| right.starts_with(verb));
    let writes: Vec<&String> = base.iter().filter(|right| !is_read(right)).collect();
    assert_eq!(
        writes,
        ["create events", "create leases", "create secrets", "patch events", "patch secrets", "update leases"]
    );
    let default = permissions(&render(&home, &json!({})));
    assert!(default.iter().all(|right| is_read(&right) && !right.ends_with("secrets")), "{default:?}");
    assert!(!permissions(&render(&home, &json!({"enforce": true}))).contains("get secrets"));
}

#[test]
fn the_roles_and_admission_follow_strategies_and_overrides() {
    let home = Namespace::shared("chart-overrides");
    let granted = |restart: Value, there: Value| {
        let rules = json!({"restart": restart, "orphan-replicaset": {"mode": "report"}});
        let settings = json!({"rules": rules, "overrides": [{"namespaces": ["team-*"], "rules": {"restart": there}}]});
        let all = permissions(&render(&home, &json!({"enforce": true, "settings": settings})));
        ["patch pods", "get persistentvolumeclaims", "patch deployments"].map(|it| all.contains(it))
    };
    assert_eq!(granted(json!({"strategy": "evict"}), json!({})), [false; 3]);
    assert_eq!(granted(json!({"strategy": "evict"}), json!({"strategy": "rollout"})), [false, false, true]);
    assert_eq!(granted(json!({"mode": "off"}), json!({"mode": "enforce"})), [true, true, false]);

    let window = json!({"days": ["Mon"], "from": "22:00", "to": "02:00", "timeZone": "Europe/Berlin"});
    let part = |mode| json!([{"selector": {"tier": "db"}, "rules": {"retired-pod": {"mode": mode}, "config-change": {"window": window}}}]);
    let objects = render(&home, &json!({"settings": {"overrides": part("enforce")}}));
    assert_eq!(of_kind(&objects, "ClusterAdmissionPolicy")[0]["spec"]["settings"]["overrides"], part("report"));
}

#[test]
fn one_settings_value_feeds_both_halves() {
    let home = Namespace::shared("chart-settings");
    let rules = json!({"dead-pod": {"after": "1h30m", "maxPerOwner": 2_000_000}, "restart": {"mode": false}});
    let values =
        json!({"enforce": true, "namespaces": ["shop"], "settings": {"excludeNamespaces": [], "rules": rules}});

    let objects = render(&home, &values);

    let file = of_kind(&objects, "ConfigMap")[0]["data"]["settings.json"].as_str().unwrap();
    let policy = &of_kind(&objects, "ClusterAdmissionPolicy")[0]["spec"];
    let rules = json!({"dead-pod": rules["dead-pod"], "restart": {"mode": "off"}, "config-change": {"mode": "off"}});
    assert_eq!(policy["settings"], json!({"excludeNamespaces": [], "rules": rules}));
    assert_eq!(serde_json::from_str::<Value>(file).unwrap(), policy["settings"]);
    let only_shop = json!([{"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["shop"]}]);
    assert_eq!(policy["namespaceSelector"]["matchExpressions"], only_shop);
    assert!(of_kind(&objects, "ClusterRole").is_empty());
}

#[test]
fn a_pattern_reaches_the_policy_and_stays_out_of_its_selector() {
    let excluded = json!(["preview-*", "kube-system"]);
    let objects = render(&Namespace::shared("chart-pattern"), &json!({"settings": {"excludeNamespaces": excluded}}));
    let policy = &of_kind(&objects, "ClusterAdmissionPolicy")[0]["spec"];
    assert_eq!(policy["settings"]["excludeNamespaces"], excluded);
    assert_eq!(policy["namespaceSelector"]["matchExpressions"][0]["values"], json!(["kube-system"]));
}

#[test]
fn the_disruption_budget_lets_one_replica_go_and_never_holds_a_lone_one() {
    let home = apart("chart-budget");
    let objects = render(&home, &json!({}));
    for kind in ["ServiceAccount", "PodDisruptionBudget"] {
        home.apply(of_kind(&objects, kind)[0]);
    }
    home.deploy(of_kind(&objects, "Deployment")[0]);
    until("the budget to count both", || home.list("PodDisruptionBudget")[0].count("disruptionsAllowed") == 1);
    home.crash_new_pods(true);

    let evict = |pod: &Object| {
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name()}});
        home.api().post(&format!("{}/eviction", pod.path()), &eviction).code
    };
    assert_eq!(home.pods().iter().map(evict).collect::<Vec<_>>(), [201, 429]);

    for sidecar in [json!({"replicas": 1}), json!({"disruptionBudget": false}), json!({"enabled": false})] {
        assert!(of_kind(&render(&home, &json!({"sidecar": sidecar})), "PodDisruptionBudget").is_empty(), "{sidecar}");
    }
}

#[test]
fn mistakes_in_the_values_are_named() {
    let home = Namespace::shared("chart-mistakes");
    let rule = |name: &str, keys| json!({"settings": {"rules": {name: keys}}});

    for (values, cause) in [
        (json!({"module": ""}), "set `module`"),
        (json!({"module": "example.com/policy"}), "module"),
        (json!({"sidecar": {"image": {"repository": ""}}}), "set `sidecar.image.repository`"),
        (json!({"sidecar": {"evaluator": "policy-server"}}), "set `sidecar.policyServer.image`"),
        (json!({"sidecar": {"enabled": false}, "admission": {"enabled": false}}), "nothing to install"),
        (json!({"enfroce": true}), "enfroce"),
        (json!({"enforce": "false"}), "boolean"),
        (json!({"enforceNamespaceLabel": "a in (b)"}), "enforceNamespaceLabel"),
        (json!({"namespaces": ["team-*"]}), "namespaces"),
        (rule("dead-pods", json!({})), "settings.rules.dead-pods: unknown rule"),
        (rule("dead-pod", json!({"aftr": "1h"})), "settings.rules.dead-pod.aftr: unknown key"),
        (rule("dead-pod", json!({"after": 5})), "settings.rules.dead-pod.after: expected a duration"),
        (rule("dead-pod", json!({"mode": true})), "expected off, report or enforce"),
        (rule("restart", json!({"maxUnavailable": 0})), "expected a whole number above zero"),
        (rule("restart", json!({"surgeTimeout": "0s"})), "above zero"),
        (rule("config-change", json!({"window": {"from": "2am", "to": "05:00"}})), "window: expected a window"),
        (rule("config-change", json!({"window": {"from": "05:00", "to": "5:00"}})), "the same time"),
        (
            json!({"settings": {"overrides": [{"namespaces": ["a"], "rules": {"restart": {"strategy": "x"}}}]}}),
            "settings.overrides[0].rules.restart.strategy",
        ),
        (rule("config-change", json!({"mode": "enforce"})), "needs configTracking.enabled=true"),
        (rule("config-change", json!({"waveAndReloader": true})), "waveAndReloader needs configTracking.enabled=true"),
    ] {
        Release::helm(&home, "template revkeeper", &values).fails(1, cause);
    }
}

#[test]
fn the_options_render_to_what_the_api_server_and_promtool_accept() {
    let home = apart("chart-options");
    let selected = json!({"enabled": true, "labels": {"release": "metrics"}});
    let values = json!({
        "configTracking": {"enabled": true, "existingSecret": "ours", "secretKey": "hmac"},
        "serviceMonitor": selected,
        "alerts": selected,
        "dashboard": {"enabled": true},
        "sidecar": {
            "evaluator": "registry",
            "registry": {"pullSecret": "login"},
            "image": {"digest": format!("sha256:{}", "0".repeat(64))},
            "imagePullSecrets": [{"name": "login"}],
            "nodeSelector": {"pool": "system"},
            "tolerations": [{"operator": "Exists"}],
            "podAnnotations": {"team": "platform"},
            "ipv6": true,
        },
    });
    Release::helm(&home, "lint --strict", &values).succeeds();
    let objects = render(&home, &values);

    let deployment = home.apply(of_kind(&objects, "Deployment")[0]);
    let service = home.apply(of_kind(&objects, "Service")[0]);
    let secrets = home.kubectl(&format!("get {deployment} -o jsonpath={{..secretName}},{{..items..key}}"));
    assert_eq!(secrets, "ours login,hmac .dockerconfigjson");
    assert!(of_kind(&objects, "Secret").is_empty());

    let (monitor, rules) = (of_kind(&objects, "ServiceMonitor")[0], of_kind(&objects, "PrometheusRule")[0]);
    assert_eq!(monitor["spec"]["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    for (key, value) in monitor["spec"]["selector"]["matchLabels"].as_object().unwrap() {
        assert_eq!(service.label(key), value.as_str());
    }
    assert!([monitor, rules].iter().all(|object| object["metadata"]["labels"]["release"] == "metrics"));
    for rule in rules["spec"]["groups"][0]["rules"].as_array().unwrap() {
        assert_contains(rule["expr"].as_str().unwrap(), r#"job="revkeeper", namespace="chart-options""#);
    }
    assert_contains(&deployment["spec"]["template"]["spec"]["containers"].to_string(), "--metrics-by-namespace");
    let mut maps = of_kind(&objects, "ConfigMap").into_iter();
    let dashboard = home.apply(maps.find(|map| map["metadata"]["labels"]["grafana_dashboard"] == "1").unwrap());
    assert_eq!(dashboard["data"]["revkeeper.json"].as_str().unwrap().parse::<Value>().unwrap()["title"], "revkeeper");
    let file = home.file("rules.yml", &rules["spec"].to_string());
    home.cluster.exec(&tools::packaging("promtool"), |it| it.args(["check", "rules"]).arg(&file)).succeeds();
}

#[test]
fn the_values_that_a_clusters_rules_demand_reach_every_object() {
    let home = apart("chart-conventions");
    let peers = json!([{"namespaceSelector": {"matchLabels": {"name": "monitoring"}}}]);
    let values = json!({
        "enforce": true,
        "fullnameOverride": "janitor",
        "configTracking": {"enabled": true},
        "commonLabels": {"team": "platform", "app.kubernetes.io/name": "other"},
        "serviceMonitor": {"enabled": true, "labels": {"team": "metrics"}},
        "sidecar": {
            "podLabels": {"tier": "system"},
            "env": [{"name": "HTTPS_PROXY", "value": "http://proxy:3128"}],
            "podSecurityContext": {"runAsUser": 4000},
            "securityContext": {"runAsGroup": 5000},
            "serviceAccount": {"annotations": {"role": "janitor"}},
            "topologySpreadConstraints": [{"topologyKey": "zone", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"}],
            "networkPolicy": {"enabled": true, "metricsFrom": peers},
        },
    });
    let objects = render(&home, &values);

    for object in &objects {
        let (name, labels) = (object["metadata"]["name"].as_str().unwrap(), &object["metadata"]["labels"]);
        let team = if object["kind"] == "ServiceMonitor" { "metrics" } else { "platform" };
        assert!(
            name.starts_with("janitor") && labels["team"] == team && labels["app.kubernetes.io/name"] == "revkeeper",
            "{object}"
        );
    }
    let [account, network, deployment] =
        ["ServiceAccount", "NetworkPolicy", "Deployment"].map(|kind| home.apply(of_kind(&objects, kind)[0]));
    let (pod, selector) = (&deployment["spec"]["template"], &deployment["spec"]["selector"]);
    let (labels, spec, container) = (&pod["metadata"]["labels"], &pod["spec"], &pod["spec"]["containers"][0]);
    assert_eq!(
        [&labels["team"], &labels["tier"], &account["metadata"]["annotations"]["role"]],
        ["platform", "system", "janitor"]
    );
    assert_eq!([&spec["securityContext"]["runAsUser"], &container["securityContext"]["runAsGroup"]], [4000, 5000]);
    assert_eq!(
        [&spec["securityContext"]["runAsNonRoot"], &container["securityContext"]["readOnlyRootFilesystem"]],
        [true; 2]
    );
    assert_eq!(container["env"], values["sidecar"]["env"]);
    assert_eq!(
        [&spec["topologySpreadConstraints"][0]["labelSelector"], &network["spec"]["podSelector"]],
        [selector; 2]
    );
    assert_eq!(network["spec"]["ingress"][0]["from"], peers);
    // Under another name, the Lease would come without its stop switch.
    assert_contains(&container["args"].to_string(), r#""--lease-name=revkeeper""#);
    let rules = of_kind(&objects, "Role").into_iter().flat_map(|role| role["rules"].as_array().unwrap());
    let named = BTreeSet::from_iter(
        rules.filter_map(|rule| rule["resourceNames"][0].as_str().zip(rule["resources"][0].as_str())),
    );
    assert_eq!(named, [("revkeeper", "leases"), ("revkeeper", "secrets")].into());

    Release::helm(&home, "install revkeeper", &json!({})).fails(1, "set admission.enabled=false");
}

#[test]
fn patches_are_limited_by_default_unless_the_install_is_for_some_namespaces() {
    let home = Namespace::shared("chart-patches");
    for (values, is_limited) in [
        (json!({}), false),
        (json!({"enforce": true}), true),
        (json!({"enforce": true, "sidecar": {"limitPatches": false}}), false),
        (json!({"enforce": true, "namespaces": ["shop"]}), false),
        (json!({"enforce": true, "namespaces": ["shop"], "sidecar": {"limitPatches": true}}), true),
    ] {
        assert_eq!(
            of_kind(&render(&home, &values), "ValidatingAdmissionPolicy").len(),
            usize::from(is_limited),
            "{values}"
        );
    }
}

#[test]
fn every_alert_fires_when_it_should_and_not_before() {
    let home = Namespace::shared("chart-alerts");
    let [rules, tests] = ["files", "tests"].map(|it| tools::workspace().join(format!("chart/{it}/alerts.yaml")));

    home.cluster.exec(&tools::packaging("promtool"), |it| it.args(["test", "rules"]).arg(&tests)).succeeds();

    let [rules, tests] = [rules, tests].map(|path| fs::read_to_string(path).unwrap());
    for (_, alert) in rules.lines().filter_map(|line| line.split_once("- alert: ")) {
        assert_contains(&tests, &format!("- alertname: {alert}\n"));
    }
}
