//! Credentials that do not last, from a plugin or an OIDC provider of the test's own.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    routing::{get, post},
};
use http::header::CONTENT_TYPE;
use revkeeper_e2e::{Namespace, Output, RUNTIME, tools, until};
use serde_json::{Value, json};

use crate::support::{assert_contains, shop};

/// The administrator's kubeconfig, with this user in it.
fn kubeconfig(shop: &Namespace, user: Value) -> PathBuf {
    let mut config: Value = serde_json::from_slice(&fs::read(shop.cluster.kubeconfig()).unwrap()).unwrap();
    config["users"][0]["user"] = user;
    shop.file("kubeconfig", &config.to_string())
}

/// The token of an account that may read everything in the namespace.
fn token(shop: &Namespace) -> String {
    shop.kubectl("create serviceaccount reader");
    shop.kubectl(&format!(
        "create rolebinding reader --clusterrole=cluster-admin --serviceaccount={}:reader",
        shop.name
    ));
    let may = format!("auth can-i list pods --as system:serviceaccount:{}:reader", shop.name);
    until("the binding to hold", || shop.try_kubectl(&may).stdout.starts_with("yes"));
    shop.kubectl("create token reader").trim().into()
}

fn status(shop: &Namespace, kubeconfig: &Path) -> Output {
    shop.cluster.shell(&format!("KUBECONFIG={} revkeeper status -n {} </dev/null", kubeconfig.display(), shop.name))
}

/// Runs `status` with a plugin that gives these in turn, and then the last for ever. Also gives what each run was told.
fn with_plugin(shop: &Namespace, credentials: &[Value]) -> (Output, Vec<Value>) {
    let printed = |status| format!("{}\n", json!({"kind": "ExecCredential", "status": status}));
    let (answers, runs) =
        (shop.file("answers", &String::from_iter(credentials.iter().map(printed))), shop.file("runs", ""));
    let script =
        r#"PATH=/usr/bin:/bin; echo "$KUBERNETES_EXEC_INFO" >>"$RUNS"; head -n "$(wc -l <"$RUNS")" "$0" | tail -n 1"#;
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "/bin/sh",
        "args": ["-c", script, answers],
        "env": [{"name": "RUNS", "value": runs}],
        "interactiveMode": "IfAvailable",
        "provideClusterInfo": true,
    });
    let output = status(shop, &kubeconfig(shop, json!({"exec": exec})));
    (output, fs::read_to_string(runs).unwrap().lines().map(|line| line.parse().unwrap()).collect())
}

#[test]
fn a_plugin_runs_once_and_again_only_when_its_credential_has_expired_or_is_refused() {
    let shop = shop("plugin", 1);
    let good = json!({"token": token(&shop)});

    let (output, runs) = with_plugin(&shop, std::slice::from_ref(&good));
    output.succeeds().says("deployment/web");
    let [told] = &runs[..] else { panic!("it ran {} times", runs.len()) };
    assert_eq!(
        (&told["spec"]["interactive"], &told["spec"]["cluster"]["server"]),
        (&json!(false), &json!(shop.cluster.url()))
    );

    let [certificate, key] = shop.cluster.client_certificate();
    let mut without_rights = json!({"clientCertificateData": certificate, "clientKeyData": key});
    with_plugin(&shop, std::slice::from_ref(&without_rights)).0.fails(1, "rcgen self signed cert");
    without_rights["expirationTimestamp"] = json!("2020-01-01T00:00:00Z");
    for first in [json!({"token": "revoked"}), without_rights] {
        let (output, runs) = with_plugin(&shop, &[first, good.clone()]);
        output.succeeds().says("deployment/web");
        assert_eq!(runs.len(), 2);
    }
    with_plugin(&shop, &[json!({"token": "revoked"})]).0.fails(1, "does not accept these credentials");
}

#[test]
fn a_plugin_that_fails_is_named_and_what_it_printed_is_not_quoted() {
    let shop = Namespace::shared("plugin-faults");
    let faults = [
        (json!({"command": "no-such-login", "installHint": "Install it\nwith brew."}), "Install it with brew."),
        (json!({"command": "/bin/sh", "args": ["-c", "echo hunter2; exit 3"]}), "exit status: 3"),
        (json!({"command": "/bin/sh", "args": ["-c", r#"echo '{"status": "hunter2"}'"#]}), "printed no ExecCredential"),
        (json!({"command": "/bin/sh", "args": ["-c", r#"echo '{"status": {}}'"#]}), "neither a token nor"),
        (json!({"command": "/bin/sh", "interactiveMode": "Always"}), "no terminal"),
    ];
    for (exec, cause) in faults {
        let output = status(&shop, &kubeconfig(&shop, json!({"exec": exec}))).fails(1, cause);
        assert!(output.stderr.contains("credential plugin") && !output.stderr.contains("hunter2"), "{}", output.stderr);
    }
}

#[test]
fn a_refresh_token_that_oidc_replaces_is_saved_for_kubectl() {
    let shop = shop("oidc", 1);
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let issuer = format!("http://{}", listener.local_addr().unwrap());
    let (requests, endpoints) =
        (Arc::<Mutex<Vec<String>>>::default(), json!({"token_endpoint": format!("{issuer}/token")}));
    let (seen, tokens) =
        (requests.clone(), json!({"access_token": "a", "id_token": token(&shop), "refresh_token": "second"}));
    let refresh = move |form: String| {
        seen.lock().unwrap().push(form);
        std::future::ready(([(CONTENT_TYPE, "application/json")], tokens.to_string()))
    };
    let provider = Router::new().route("/.well-known/openid-configuration", get(endpoints.to_string()));
    let provider = RUNTIME.spawn(axum::serve(listener, provider.route("/token", post(refresh))).into_future());
    // Its claims are {"exp":1}.
    let config = json!({"idp-issuer-url": issuer, "client-id": "a", "id-token": "e30.eyJleHAiOjF9.e30", "refresh-token": "first"});
    let file = kubeconfig(&shop, json!({"auth-provider": {"name": "oidc", "config": config}}));

    let without_kubectl = shop.cluster.exec(&tools::revkeeper(), |it| {
        it.env("KUBECONFIG", &file).env("PATH", shop.cluster.path("empty")).arg("status")
    });
    without_kubectl.fails(1, "kubectl could not renew it");
    for _ in 0..2 {
        status(&shop, &file).succeeds().says("deployment/web");
    }

    assert_eq!(requests.lock().unwrap().len(), 1);
    assert_contains(&fs::read_to_string(&file).unwrap(), "refresh-token: second");
    provider.abort();
}
