//! Which server is reached, and by what way. The server and the proxy are stand-ins on loopback.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::Router;
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::{rand::SystemRandom, signature::Ed25519KeyPair};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream},
    runtime::Runtime,
};

use crate::program::{File, Ran, program, run};

/// An empty cluster, and a proxy that leads to it alone.
struct Network {
    server: String,
    proxy: String,
    tunnels: Arc<AtomicUsize>,
    runtime: Runtime,
}

impl Network {
    fn start() -> Self {
        let runtime = Runtime::new().unwrap();
        let [server, proxy] = [(); 2].map(|()| runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap());
        let (server_address, proxy_address) = (server.local_addr().unwrap(), proxy.local_addr().unwrap());
        let empty = Router::new().fallback(async || r#"{"metadata": {"resourceVersion": "1"}, "items": []}"#);
        runtime.spawn(axum::serve(server, empty).into_future());

        let tunnels = Arc::new(AtomicUsize::new(0));
        let count = tunnels.clone();
        runtime.spawn(async move {
            while let Ok((client, _)) = proxy.accept().await {
                count.fetch_add(1, Ordering::SeqCst);
                tokio::spawn(async move {
                    let (mut client, mut head) = (BufReader::new(client), String::new());
                    while client.read_line(&mut head).await? > "\r\n".len() {}
                    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                    copy_bidirectional(&mut client, &mut TcpStream::connect(server_address).await?).await
                });
            }
        });
        let [server, proxy] = [server_address, proxy_address].map(|address| format!("http://{address}"));
        Self { server, proxy, tunnels, runtime }
    }
}

fn kubeconfig(context: &str, cluster: &Value, user: &Value) -> File {
    let config = json!({
        "current-context": context,
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
    });
    File::with(config.to_string())
}

/// A cluster that names a certificate authority, so that this machine's are not loaded.
fn cluster(server: &str) -> Value {
    json!({"server": server, "certificate-authority-data": ""})
}

fn scan(kubeconfig: &str, environment: &[(&str, &str)]) -> Ran {
    run(program(&["scan"]).env("KUBECONFIG", kubeconfig).envs(environment.iter().copied()), "")
}

#[test]
fn missing_kubeconfigs_are_skipped_and_mistakes_are_named() {
    let network = Network::start();
    let [good, bad] = ["test", "typo"].map(|context| kubeconfig(context, &cluster(&network.server), &json!({})));

    assert!(scan(&format!("no-such:{}:no-such", good.path()), &[]).text().contains("nothing to do"));
    scan(bad.path(), &[]).assert_failed(1, &[bad.path(), "no context \"typo\""]);
    scan("no-such", &[]).assert_failed(1, &["no cluster is configured", "no-such"]);
}

#[test]
fn a_proxy_is_used_where_kubectl_uses_one() {
    let network = Network::start();
    let direct = kubeconfig("test", &cluster(&network.server), &json!({}));
    for exemptions in ["", ",a.example,, b.example,"] {
        scan(direct.path(), &[("HTTPS_PROXY", &network.proxy), ("NO_PROXY", exemptions)]).text();
    }
    assert_eq!(network.tunnels.load(Ordering::SeqCst), 0, "loopback needs no proxy");
    let garbled = [("HTTPS_PROXY", &*network.proxy), ("NO_PROXY", "a.example,<local>")];
    scan(direct.path(), &garbled).assert_failed(1, &["NO_PROXY", "<local>", "take that entry out"]);
}

#[test]
fn no_proxy_does_not_override_the_kubeconfigs_own_proxy() {
    let network = Network::start();
    let mut cluster = cluster(&network.server);
    cluster["proxy-url"] = json!(network.proxy);

    scan(kubeconfig("test", &cluster, &json!({})).path(), &[("NO_PROXY", "127.0.0.1")]).text();

    assert!(network.tunnels.load(Ordering::SeqCst) > 0);
}

#[test]
fn a_version_1_client_certificate_is_named_with_the_way_round() {
    let pem = |label, der: &[u8]| {
        let body = BASE64_STANDARD.encode(der);
        BASE64_STANDARD.encode(format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"))
    };
    // A certificate whose body starts with its serial number has no version field, which makes it version 1.
    let certificate = [0x30, 11, 0x30, 3, 0x02, 1, 1, 0x30, 0, 0x03, 2, 0, 0];
    let key = Ed25519KeyPair::generate_pkcs8(&SystemRandom::new()).unwrap();
    let user = json!({
        "client-certificate-data": pem("CERTIFICATE", &certificate),
        "client-key-data": pem("PRIVATE KEY", key.as_ref()),
    });
    let network = Network::start();

    let ran = scan(kubeconfig("test", &cluster(&network.server), &user).path(), &[]);

    ran.assert_failed(1, &["X.509 version 1", "kubectl create token", "kubectl proxy"]);
}

/// A server that gives each of its first connections to `spoil`, and passes the others on to an empty cluster.
fn flaky(network: &Network, spoilt: usize, spoil: fn(TcpStream) -> Option<TcpStream>) -> File {
    let listener = network.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, server) = (listener.local_addr().unwrap(), network.server.replace("http://", ""));
    network.runtime.spawn(async move {
        let mut held = Vec::new();
        while let Ok((mut client, _)) = listener.accept().await {
            if held.len() < spoilt {
                client.readable().await.unwrap();
                held.push(spoil(client));
            } else {
                let mut server = TcpStream::connect(&server).await.unwrap();
                tokio::spawn(async move { copy_bidirectional(&mut client, &mut server).await });
            }
        }
    });
    kubeconfig("test", &cluster(&format!("http://{address}")), &json!({}))
}

#[test]
fn a_read_is_tried_again_when_its_connection_is_reset_or_closed() {
    let network = Network::start();
    let reset = |_unread| None;
    let closed = |client: TcpStream| client.try_read(&mut [0; 4096]).ok().and(None);
    for spoil in [reset, closed] {
        let file = flaky(&network, 3, spoil);
        let ran = run(program(&["scan", "--no-installed"]).env("KUBECONFIG", file.path()), "");
        assert!(ran.text().contains("nothing to do"));
    }
}

#[test]
fn a_request_is_given_up_after_the_request_timeout() {
    let network = Network::start();
    let silent = flaky(&network, usize::MAX, Some);
    let ran = run(program(&["scan", "--no-installed", "--request-timeout=200ms"]).env("KUBECONFIG", silent.path()), "");
    ran.assert_failed(1, &["no answer in 0.2 s"]);
}
