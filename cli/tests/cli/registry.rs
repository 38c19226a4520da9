//! Pulling as from a hosted registry, with tokens and separate storage, which docker-registry alone does not have.

use std::{fs, os::unix::fs::symlink, path::Path};

use axum::{
    Router,
    extract::Request,
    response::{IntoResponse, Redirect, Response},
};
use http::{StatusCode, header};
use revkeeper_policy::text::hex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{net::TcpListener, runtime::Runtime};

use crate::program::{DEAD_PODS, MODULE, Ran, command, scan};

/// `robot:secret`.
const LOGIN: &str = "cm9ib3Q6c2VjcmV0";

/// Returns its address, which the handler is also given.
fn serve(runtime: &Runtime, handle: impl Fn(&str, &str, &str) -> Response + Clone + Send + Sync + 'static) -> String {
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let own = address.clone();
    let router = Router::new().fallback(|request: Request| async move {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, 1000).await.unwrap();
        let authorization = head.headers.get(header::AUTHORIZATION).map_or("", |value| value.to_str().unwrap());
        handle(&own, format!("{} {}", head.uri, String::from_utf8_lossy(&body)).trim(), authorization)
    });
    runtime.spawn(axum::serve(listener, router).into_future());
    address
}

/// `public` is open to any token, `private` needs a login, and `loop` redirects for ever.
fn hosted(runtime: &Runtime) -> String {
    let module = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(MODULE)).unwrap();
    let digest = format!("sha256:{}", hex(ring::digest::digest(&ring::digest::SHA256, &module).as_ref()));
    let manifest = json!({"layers": [{"mediaType": "application/vnd.wasm.content.layer.v1+wasm", "digest": digest}]});
    let storage = serve(runtime, move |_, _, authorization| match authorization {
        "" => module.clone().into_response(),
        _ => (StatusCode::BAD_REQUEST, "the storage was sent the registry's token").into_response(),
    });
    serve(runtime, move |own, request, authorization| {
        let logged_in = authorization == format!("Basic {LOGIN}") || request.ends_with("&refresh_token=identity");
        let challenge = format!(r#"Bearer realm="http://{own}/token",service="a, b""#);
        match request {
            _ if request.contains("scope=repository%3Apublic%3Apull&service=a%2C+b") => {
                r#"{"token":"t"}"#.into_response()
            }
            _ if request.starts_with("/token") && logged_in => r#"{"access_token":"t"}"#.into_response(),
            "/v2/loop/manifests/v1" => Redirect::temporary(request).into_response(),
            _ if authorization != "Bearer t" => {
                (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
            }
            _ if request.contains("/manifests/") => manifest.to_string().into_response(),
            _ => Redirect::temporary(&format!("http://{storage}/signed")).into_response(),
        }
    })
}

/// With `config` as Docker's, and a credential helper `test` that answers from the file `get`.
fn pull(reference: &str, config: &Value) -> Ran {
    let home = TempDir::new().unwrap();
    fs::write(home.path().join("config.json"), config.to_string()).unwrap();
    // A helper is run as `docker-credential-NAME get`, so the shell itself can be one, with `get` as its script.
    symlink("/bin/sh", home.path().join("docker-credential-test")).unwrap();
    fs::write(home.path().join("get"), r#"read -r _; echo '{"Username": "robot", "Secret": "secret"}'"#).unwrap();
    let dump = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(DEAD_PODS);
    let mut command = command(&["--policy", &format!("registry://{reference}"), "--policy-plain-http", "-f"]);
    command.arg(dump).current_dir(home.path()).env("DOCKER_CONFIG", home.path()).env("PATH", home.path());
    command.output().unwrap().into()
}

#[test]
fn tokens_are_fetched_with_each_kind_of_credential_and_kept_from_the_storage() {
    let runtime = Runtime::new().unwrap();
    let host = hosted(&runtime);
    let plan = scan(&["-f", DEAD_PODS]).text();

    assert_eq!(pull(&format!("{host}/public:v1"), &json!({})).text(), plan);
    for config in [
        json!({"auths": {&host: {"auth": LOGIN}}}),
        json!({"auths": {&host: {"identitytoken": "identity"}}}),
        json!({"credHelpers": {&host: "test"}}),
    ] {
        assert_eq!(pull(&format!("{host}/private:v1"), &config).text(), plan, "{config}");
    }
}

#[test]
fn refusals_and_endless_redirects_are_named() {
    let runtime = Runtime::new().unwrap();
    let host = hosted(&runtime);
    let private = format!("{host}/private:v1");

    pull(&private, &json!({})).assert_failed(1, &["wants credentials", "config.json has none for it"]);
    pull(&private, &json!({"auths": {&host: {"identitytoken": "old"}}}))
        .assert_failed(1, &["refused your credentials"]);
    pull(&format!("{host}/loop:v1"), &json!({})).assert_failed(1, &["redirects more than 10 times"]);
    let with_password = pull(&format!("robot:hunter2@{private}"), &json!({}));
    with_password.assert_failed(2, &["credentials belong in Docker's config.json"]);
    assert!(!with_password.stderr.contains("hunter2"));
}
